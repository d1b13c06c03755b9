"""Find labels that have a file of their own, as `y_train.csv` is beside `X_train.csv`."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.discovery import open_paths
from datacheck.sources.row_for_row import with_labels
from datacheck.sources.source import Source
from datacheck.sources.splits import split_of

_LABELS = {"y", "label", "labels", "target", "targets"}
_INPUTS = {"x", "data", "input", "inputs", "feature", "features", "values", "images", "imgs"}
_FORMATS = ("CSV", "Parquet", "Arrow IPC", "Excel", "JSON", "NumPy (.npy)")
_MOST_FILES = 1000


@dataclass
class LabelFiles:
    options: Options
    passed_over: dict[str, str]
    _labels: dict[str, Source] = field(default_factory=dict)  #: by the file of their inputs

    def set_aside(self, source: Source) -> list[Source]:
        """The source without its files of labels, which were taken for more samples."""
        if not source.format.startswith(_FORMATS) or len(source.files) > _MOST_FILES:
            return [source]
        paths = [str(file.path) for file in source.files]
        pairs = _pairs(paths, [*self.passed_over][:_MOST_FILES])
        if source.stored and set(pairs.values()) & set(paths):
            return [source]  # Arrays are paired by their own reader.
        labels = {path: each for path in pairs for each in self._labels_in(pairs[path])}
        if not labels:
            return [source]
        self._labels |= labels
        like = {re.sub(r"\d+", "", path) for path in labels}
        inputs = [path for path in paths if source.stored or re.sub(r"\d+", "", path) in like]
        self.passed_over |= dict.fromkeys(paths, "neither the inputs nor their labels")
        for path in (*inputs, *map(pairs.__getitem__, labels)):
            self.passed_over.pop(path, None)
        if inputs == paths:
            return [source]
        opened = open_paths(inputs, self.options, "data", self.passed_over)
        return [replace(each, split=source.split) for each in opened]

    def joined(self, source: Source) -> Source:
        paths = (str(file.path) for file in source.files if self._labels)
        labels = {path: self._labels[path] for path in paths if path in self._labels}
        return with_labels(source, labels, self.options) if labels else source

    def _labels_in(self, path: str) -> list[Source]:
        try:
            opened = open_paths([path], self.options, "data", {})
        except UsageError:
            return []
        return [each for each in opened if each.format.startswith(_FORMATS)]


def _pairs(paths: list[str], others: list[str]) -> dict[str, str]:
    """For each file of inputs, the one whose name differs only in saying that it holds labels."""
    found: dict[object, list[str]] = {}
    for path in filter(lambda path: _words(path) & _LABELS, dict.fromkeys(paths + others)):
        found.setdefault(_key(path), []).append(path)
    if any("z" in _words(path) for path in paths):  # x, y and z are axes.
        return {}
    inputs = [path for path in paths if not _words(path) & _LABELS]
    return {path: found[_key(path)][0] for path in inputs if len(found.get(_key(path), ())) == 1}


def _words(path: str) -> frozenset[str]:
    name = split_of(Path(path).name.partition(".")[0])[1]
    return frozenset(re.findall(r"[a-z]+|\d+", name.lower()))


def _key(path: str) -> object:
    name = Path(path).name
    numbers = re.findall(r"\d+", name.partition(".")[0])
    return Path(path).parent, split_of(name)[0], _words(path) - _LABELS - _INPUTS, *numbers
