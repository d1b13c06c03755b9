"""Folders whose splits cannot be audited as they lie."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.sources.source import Damage, Source
from datacheck.sources.splits import split_of

#: Of files that surely hold data, in a format that is not read.
_UNREAD = (
    *(".pkl", ".pickle", ".joblib", ".pt", ".pth", ".mat", ".rds", ".sav", ".dta", ".orc", ".avro"),
    *(".zip", ".tar", ".tgz", ".7z", ".rar", ".gz", ".bz2", ".xz", ".zst", ".json"),
)
_FOLD = re.compile(r"(?<![a-z])(?:k?fold|cv)[-_= ]?\d+", re.I)


def unread_splits(
    splits: Mapping[str, list[Source]], paths: list[str], strays: Mapping[str, str]
) -> list[Source]:
    """A split that is there but could not be read must not pass as absent."""
    return (
        [*_unread_files(splits, strays), *_unread_folders(splits, paths)] if len(paths) == 1 else []
    )


def _unread_files(
    splits: Mapping[str, list[Source]], strays: Mapping[str, str]
) -> Iterator[Source]:
    """Those that are named as another split's is."""
    firsts = (source.files[0].path for each in splits.values() for source in each if source.files)
    names = {(path.parent, _name(path)[1]) for path in firsts if _name(path)[0]}
    for path in (Path(stray) for stray in strays if stray.lower().endswith(_UNREAD)):
        split, rest = _name(path)
        if split and split not in splits and (path.parent, rest) in names:
            yield _unread(path, split, "it has no format that datacheck reads")


def _unread_folders(splits: Mapping[str, list[Source]], paths: list[str]) -> Iterator[Source]:
    tops = (Path(path) for path in paths if "train" in splits and Path(path).is_dir())
    for folder in (folder for top in tops for folder in top.glob("*/")):
        split, rest = split_of(folder.name)
        if split and not rest and split not in splits:
            names = [file.name.lower() for file in folder.rglob("[!.]*") if file.is_file()]
            if all(name.endswith(_UNREAD) for name in names):
                yield _unread(folder, split, "it holds no file of a format that datacheck reads")


def require_one_fold(splits: Mapping[str, list[Source]]) -> None:
    """Together, the folds of a cross-validation have every sample on both sides."""
    ends = [
        [str(file.path) for source in sources for file in source.files[:1] + source.files[-1:]]
        for sources in splits.values()
    ]
    folds = [{fold for path in paths for fold in _FOLD.findall(path)[-1:]} for paths in ends]
    shared = sorted({fold for each in folds[1:] for fold in each & folds[0]})
    if len(shared) > 1:
        raise UsageError(
            f"these are the folds of a cross-validation ({shared[0]} to {shared[-1]}), which share "
            "their samples: audit one fold at a time"
        )


def _unread(path: Path, split: str, problem: str) -> Source:
    cause = "It is named like a split, but was left empty or saved otherwise than the others."
    fix = "Unpack it or save it as they are. If it is no split, move it away."
    damage = Damage(str(path), problem, cause=cause, fix=fix)
    return Source("unreadable", [partial(iter, [damage])], split)


def _name(path: Path) -> tuple[str | None, str]:
    return split_of(path.name.partition(".")[0])
