"""From paths to sources: which files are data, in which format, and for which split."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from datacheck.errors import UsageError
from datacheck.options import Options, PathText
from datacheck.plugins import modules_in
from datacheck.sources.block import Block
from datacheck.sources.file import File, Match
from datacheck.sources.formats import eccc, images
from datacheck.sources.source import Damage, Source, read_shard
from datacheck.sources.splits import SPLITS, index_names
from datacheck.sources.walk import Entry, entries_under

#: So many files of one format are the data, however large a table lies beside them.
_COLLECTION = 8
#: The heads of further files are read again if they are needed, to bound memory.
_HEADS_KEPT = 20_000

Claims = dict[ModuleType, list[tuple[Entry, File]]]


def as_paths(data: object) -> list[str] | None:
    """The paths that the user gave, or None for an object. A list of strings may be either."""
    if isinstance(data, str | os.PathLike):
        return [os.fspath(data)]
    if not isinstance(data, list | tuple) or not data:
        return None
    if not all(isinstance(item, str | os.PathLike) for item in data):
        return None
    paths = [os.fspath(item) for item in data]
    looks_like_path = len(paths) == 1 or all(
        re.fullmatch(r"\S*(/\S*|\.\w+)", path) for path in paths
    )
    if len(paths) > 1 and not any(isinstance(item, PathText | os.PathLike) for item in data):
        looks_like_path &= not any(path.startswith(("http:", "https:")) for path in paths)
    is_text = not looks_like_path and not any(
        isinstance(item, PathText | os.PathLike) for item in data
    )
    return None if is_text and not os.path.lexists(paths[0]) else paths


def open_paths(
    paths: list[str], options: Options, split: str | None, passed_over: dict[str, str]
) -> list[Source]:
    """Open the data under the paths, as one split if that is given, and note what is not data."""
    found = {entry.path: entry for path in paths for entry in entries_under(path, passed_over)}
    by_split: dict[str | None, list[Entry]] = defaultdict(list)
    for entry in sorted(found.values(), key=lambda entry: entry.path.split(os.sep)):  # noqa: PTH206
        by_split[split or entry.split].append(entry)
    if None in by_split and _are_indices([e for name in by_split if name for e in by_split[name]]):
        by_split = {None: [entry for entries in by_split.values() for entry in entries]}

    sources: dict[str | None, list[Source]] = {}
    for name in sorted(by_split, key=lambda name: name is None):
        entries = by_split[name]
        if name is None and sources.get("train"):
            strays = (entry.path for entry in entries if not entry.is_named)
            passed_over |= dict.fromkeys(strays, "in no split")
            entries = [entry for entry in entries if entry.is_named]
        sources[name] = _open_split(entries, options, passed_over)
    if not any(sources.values()):
        raise UsageError(f"no file in {', '.join(paths)} has a format that datacheck reads")
    return [
        replace(source, split=source.split or (None if split else name))
        for name, opened in sources.items()
        for source in opened
    ]


def _are_indices(entries: list[Entry]) -> bool:
    """`train_idx.npy` and `test_idx.npy` are no splits themselves: they divide the other arrays."""
    if len(entries) > len(SPLITS) or not all(entry.path.endswith(".npy") for entry in entries):
        return False
    return 0 < len(entries) == len(index_names(Path(entry.path).stem for entry in entries))


def _open_split(
    entries: list[Entry], options: Options, passed_over: dict[str, str]
) -> list[Source]:
    claims, damaged = _claim(entries, options, passed_over)
    sources: list[Source] = []
    for reader in sorted(claims, key=lambda reader: _weight(claims[reader]), reverse=True):
        files = [file for _, file in claims[reader]]
        is_named = any(entry.is_named for entry, _ in claims[reader])
        if not sources or is_named:
            sources += _read(reader, files, options)
        elif opened := _read_if_related(reader, files, options, sources):
            sources += opened
        else:
            reason = f"not part of the {sources[0].format} data"
            passed_over |= {str(file.path): reason for file in files}
    if damaged:
        sources.append(Source("unreadable", [partial(iter, damaged)]))
    return sources


def _claim(
    entries: list[Entry], options: Options, passed_over: dict[str, str]
) -> tuple[Claims, list[Damage]]:
    matched: list[tuple[Entry, File, ModuleType, Match]] = []
    damaged = []
    pictures: Counter[str] = Counter()
    for entry in entries:
        # Once a suffix has proved true of a collection, only the scan opens the rest of it.
        suffix = entry.path[entry.path.rfind(".") :].lower()
        is_picture = pictures[suffix] >= _COLLECTION
        try:
            file = File.at(Path(entry.path), entry.folders, peek=not is_picture)
        except OSError as error:
            cause = "It is a broken link, or not a plain file, or this user may not read it."
            problem = f"it cannot be opened: {error.strerror}"
            damaged.append(Damage(entry.path, problem, cause=cause, fix="Mend it or move it away."))
            continue
        reader, match = (images, Match.CONTENT) if is_picture else _best_match(file, options)
        if reader is images and match == Match.CONTENT and suffix != ".gif":  # That may be radar.
            pictures[suffix] += suffix in images.EXTENSIONS
        if file.kept_head and len(matched) >= _HEADS_KEPT:
            file = replace(file, kept_head=None)
        matched.append((entry, file, reader, match))

    # A file too damaged to recognise is still named like the others.
    siblings = {}
    if any(found[3] < Match.CONTENT for found in matched):
        ranked = sorted(matched, key=lambda found: found[3])
        siblings = {_pattern(entry): reader for entry, _, reader, match in ranked if match}
    claims: Claims = defaultdict(list)
    for entry, file, reader, match in matched:
        if claimant := reader if match >= Match.CONTENT else siblings.get(_pattern(entry)):
            claims[claimant].append((entry, file))
        elif entry.is_named:
            raise UsageError(f"{entry.path} has no format that datacheck reads")
        else:
            passed_over[entry.path] = "not a known data format"
    return claims, damaged


def _best_match(file: File, options: Options) -> tuple[ModuleType, Match]:
    if options.radar == "eccc" and file.path.suffix.lower() == ".gif":
        return eccc, Match.DIALECT
    if images.match(file) == Match.CONTENT and not eccc.match(file):  # They come in great numbers.
        return images, Match.CONTENT
    matches = ((reader, reader.match(file)) for reader in modules_in("datacheck.sources.formats"))
    return max(matches, key=lambda found: found[1])


def _pattern(entry: Entry) -> str:
    return re.sub(r"\d+", "0", entry.path)


def _weight(claimed: list[tuple[Entry, File]]) -> tuple[bool, int, int]:
    is_named = any(entry.is_named for entry, _ in claimed)
    count = len(claimed) if len(claimed) >= _COLLECTION else 0
    return is_named, count, sum(file.size for _, file in claimed)


def _read(reader: ModuleType, files: list[File], options: Options) -> list[Source]:
    return [replace(source, files=files) for source in reader.read(files, options)]


def _read_if_related(
    reader: ModuleType, files: list[File], options: Options, main: list[Source]
) -> list[Source]:
    """Files in a second format are more of the same data only if they have its features."""
    try:
        opened = _read(reader, files, options)
    except UsageError:
        return []
    return opened if _feature_names(main) <= _feature_names(opened) else []


def _feature_names(sources: list[Source]) -> set[str]:
    items = (item for source in sources for shard in source.shards for item in read_shard(shard))
    return next((set(item.columns) for item in items if isinstance(item, Block)), set())
