"""What each feature holds. The files do not say, so the first records that have it decide."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from datacheck.arrays import Array
from datacheck.sources import pixels
from datacheck.sources.formats.tfrecord import tensors
from datacheck.sources.formats.tfrecord.parser import MIXED, Cells, Table
from datacheck.sources.formats.tfrecord.wire import BYTES, FLOATS, NO_KIND

Content = Literal["text", "binary", "image", "tensor"]

_VALUES_TO_JUDGE_BY = 64


@dataclass(frozen=True)
class Feature:
    name: str
    kind: int
    is_scalar: bool  #: so that an empty list means a missing value
    content: Content = "text"
    dtype: str | None = None  #: of its tensors


@dataclass
class Schema:
    """Shared by the shards of a source, so that all of them hold a feature to one kind."""

    names: dict[tuple[bytes, bool], str] = field(default_factory=dict)
    _owners: dict[str, tuple[bytes, bool]] = field(default_factory=dict)
    _kinds: dict[str, int] = field(default_factory=dict)
    _features: dict[str, Feature] = field(default_factory=dict)

    def feature(self, table: Table, cells: Cells) -> Feature:
        name = self._name(cells)
        if name in self._features:
            return self._features[name]
        votes = np.bincount(cells.kinds)[BYTES:MIXED]
        if votes.any():
            self._kinds.setdefault(name, BYTES + int(votes.argmax()))
        kind = self._kinds.get(name, NO_KIND)
        rows = np.flatnonzero((cells.kinds == kind) & (cells.sizes > 0))
        longest = cells.sizes[rows].max(initial=0) // (1 if kind == FLOATS else 2)
        feature = Feature(name, kind, is_scalar=bool(longest <= 1) and not cells.is_list)
        values = _first_strings(table, cells.starts[rows]) if kind == BYTES else []
        if not len(values if kind == BYTES else rows):  # Nothing to judge by yet.
            return feature
        if values:
            feature = _with_content(feature, values)
        return self._features.setdefault(name, feature)

    def _name(self, cells: Cells) -> str:
        key = cells.name, cells.is_list
        if key not in self.names:
            name = cells.name.decode(errors="backslashreplace")
            # A context feature and a feature list may have the same name.
            while self._owners.setdefault(name, key) != key:
                name += " (list)" if cells.is_list else " (context)"
            self.names[key] = name
        return self.names[key]


def _first_strings(table: Table, starts: Array) -> list[memoryview]:
    offsets, sizes = table.tape[starts].view(np.uint32), table.tape[starts + 1]
    chosen = np.flatnonzero(sizes)[:_VALUES_TO_JUDGE_BY]
    return [table.data[offsets[i] :][: sizes[i]].data for i in chosen]


def _with_content(feature: Feature, values: list[memoryview]) -> Feature:
    if 2 * sum(pixels.format_of(value) is not None for value in values) >= len(values):
        return replace(feature, content="image")
    dtypes = list(filter(None, map(tensors.dtype_of, values)))
    if 2 * len(dtypes) >= len(values):
        return replace(feature, content="tensor", dtype=max(dtypes, key=dtypes.count))
    # Text in a legacy encoding is not UTF-8 either, but it is free of control characters.
    heads = np.frombuffer(b"".join(value[:4096] for value in values), np.uint8)
    is_control = (heads < 9) | ((heads > 13) & (heads < 27))
    is_foreign = heads.tobytes().decode(errors="replace").count("\ufffd") > len(heads) / 4
    return replace(feature, content="binary") if is_control.any() or is_foreign else feature
