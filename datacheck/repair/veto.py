"""The veto list: samples, groups and files that no split may use."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.repair.survey import Survey
from datacheck.scan.cells.feature import hashes_of
from datacheck.sources.block import Column


def vetoed(survey: Survey, veto: Path | tuple[str, ...]) -> Array:
    """Flags the samples named, and their copies. An entry that names nothing is an error."""
    flags, finder = np.zeros(survey.size, bool), _Finder(survey)
    for entry in _lines(veto) if isinstance(veto, Path) else veto:
        if not len(found := finder.find(entry)):
            raise UsageError(f"the veto list has {entry!r}, which is no sample, group or file here")
        flags[found] = True
    samples, firsts = survey.twins
    flags[samples[np.isin(firsts, firsts[flags[samples]])]] = True
    return flags


def _lines(file: Path) -> list[str]:
    try:
        lines = [line.strip() for line in file.read_text("utf-8-sig").splitlines()]
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read the veto list: {error}") from None
    return [line for line in lines if line and not line.startswith("#")]


class _Finder:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey

    def find(self, entry: str) -> Array:
        ways = {"sample": self._samples, "group": self._group, "file": self._files}
        kind, _, rest = entry.partition(":")
        if kind in ways:
            return ways[kind](rest.strip())
        # A number could be a group or a sample, so with groups it is never taken for a sample.
        found = self._samples(entry) if self._survey.groups is None else self._group(entry)
        return found if len(found) else self._files(entry)

    def _samples(self, entry: str) -> Array:
        found = re.fullmatch(r"(\d+)(?:-(\d+))?", entry)
        if found is None or int(found[2] or found[1]) >= self._survey.size:
            return np.empty(0, np.int64)
        return np.arange(int(found[1]), int(found[2] or found[1]) + 1)

    def _group(self, entry: str) -> Array:
        if self._survey.groups is None:
            raise UsageError("the veto list names a group, but no group is declared")
        spellings = [Column.text([entry.encode()])]
        for kind in ("i8", "f8", "M8[us]"):
            with suppress(ValueError, OverflowError):
                spellings.append(Column(np.array([entry]).astype(kind)))
                break
        order, groups = self._by_group
        hashes = [hashes_of(spelling)[0] for spelling in spellings]
        runs = [slice(groups.searchsorted(h), groups.searchsorted(h, "right")) for h in hashes]
        return np.concatenate([order[run] for run in runs])

    def _files(self, entry: str) -> Array:
        """By name, by the end of the path, or by a pattern for either."""
        entry, tails = Path(entry).as_posix(), self._by_tail
        names = [entry] if entry in tails else [name for name in tails if fnmatchcase(name, entry)]
        runs = [np.arange(*run) for name in names for run in tails[name]]
        return np.concatenate([np.empty(0, np.int64), *runs])

    @cached_property
    def _by_group(self) -> tuple[Array, Array]:
        assert self._survey.groups is not None
        order = np.argsort(self._survey.groups)
        return order, self._survey.groups[order]

    @cached_property
    def _by_tail(self) -> dict[str, list[tuple[int, int]]]:
        tails: dict[str, list[tuple[int, int]]] = {}
        for name, span in self._survey.spans.items():
            origins = self._survey.scan.splits[name].origins
            starts = [span.start + start for start in origins.starts] + [span.stop]
            for file, start, stop in zip(origins.files, starts, starts[1:], strict=False):
                parts = Path(file).absolute().as_posix().split("/") if file else []
                for depth in range(len(parts)):
                    tails.setdefault("/".join(parts[depth:]), []).append((start, stop))
        return tails
