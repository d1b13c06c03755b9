"""Find the bad cells of a block, and mend them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.checks import fill_values, phantom_rain
from datacheck.errors import UsageError
from datacheck.repair.blocks import blank
from datacheck.repair.settings import EVERY
from datacheck.scan.cells.feature import void_cells
from datacheck.scan.cells.text import hash_text
from datacheck.scan.plan import Plan
from datacheck.sources.block import Block, Column
from datacheck.wording import counted


@dataclass(frozen=True)
class Edit:
    """A feature after mending."""

    column: Column
    changed: Array  #: a flag for each of its values or, for text, each of its samples


@dataclass
class Mender:
    """Mends blocks from any thread, and counts what it changes."""

    fills: Mapping[str, Any] = field(default_factory=dict)  #: a value, or one for each lane
    placeholders: Mapping[str, Sequence[float]] = field(default_factory=dict)
    #: Placeholders that the audit proved, each with a flag for the lanes in which it is one.
    proven: Mapping[str, Mapping[float, Array]] = field(default_factory=dict)
    radar: Plan | None = None  #: says where phantom rain is to be removed
    like: Mapping[str, Column] = field(default_factory=dict)  #: to fill features a block lacks
    filled: Counter[str] = field(default_factory=Counter)
    dried: Counter[str] = field(default_factory=Counter)
    _lock: Lock = field(default_factory=Lock)

    def bad(self, name: str, column: Column) -> Array:
        """Flags what is masked, missing, not finite or a placeholder."""
        if column.is_text:
            return hash_text(column)[1]
        flags = void_cells(column) | ~np.isfinite(column.values) | self._stands_in(name, column)
        return np.asarray(flags if column.mask is None else flags | column.mask)

    def edits(self, block: Block) -> dict[str, Edit]:
        """The features that change."""
        edits, filled, dried = {}, Counter[str](), Counter[str]()
        for name, value in self.fills.items():
            column = block.columns.get(name)
            if name in self.like and (column is None or column.kind != self.like[name].kind):
                column = blank(self.like[name], block.size)
            if column is not None and (bad := self.bad(name, column)).any():
                edits[name] = Edit(_filled(name, column, bad, value), bad)
                filled[name] = int(np.count_nonzero(bad))
        if self.radar is not None:
            columns = block.columns | {name: edit.column for name, edit in edits.items()}
            for name, false in phantom_rain.false_echo(columns, self.radar).items():
                if count := int(np.count_nonzero(false)):
                    values = np.where(false, 0, columns[name].values)
                    changed = false | edits[name].changed if name in edits else false
                    edits[name] = Edit(replace(columns[name], values=values), changed)
                    dried[name] = count
        with self._lock:
            self.filled += filled
            self.dried += dried
        return edits

    def mended(self, block: Block) -> Block:
        """Placeholders that have no fill are masked, so that nothing takes them for values."""
        columns = block.columns | {name: edit.column for name, edit in self.edits(block).items()}
        for name, column in columns.items():
            if name not in self.fills and np.any(flags := self._stands_in(name, column)):
                key = "missing" if column.tabular else "mask"
                known = getattr(column, key)
                columns[name] = replace(column, **{key: flags if known is None else flags | known})
        return replace(block, columns=columns)

    @property
    def notes(self) -> list[str]:
        return [
            f"filled {counted(self.filled[name], 'cell')} of {name} with {_shown(value)}"
            for name, value in self.fills.items()
            if self.filled[name]
        ] + [
            f"removed {counted(count, 'pixel')} of phantom rain from {name}"
            for name, count in sorted(self.dried.items())
        ]

    def _stands_in(self, name: str, column: Column) -> Any:
        if column.kind != "number":
            return False
        flags: Any = name in self.proven and fill_values.holds(self.proven[name], column.values)
        with np.errstate(over="ignore"):
            for value in (*self.placeholders.get(name, ()), *self.placeholders.get(EVERY, ())):
                flags = flags | (column.values == value)
        return flags


def samples_with(column: Column, flags: Array) -> Array:
    """From flags such as `Mender.bad` gives, one for each sample that has any."""
    if column.is_text:
        return flags
    if column.offsets is None:
        return np.asarray(flags.reshape(len(column), -1).any(axis=1))
    return np.diff(np.flatnonzero(flags).searchsorted(column.offsets)) > 0


def _filled(name: str, column: Column, bad: Array, value: Any) -> Column:
    if column.is_text:
        both = Column.concat([column, Column.text([str(value).encode()])])
        return replace(both.take(np.where(bad, len(column), np.arange(len(column)))), missing=None)
    fill = _as_type(name, value, column.values.dtype)
    lanes = np.size(fill) if column.values.size % np.size(fill) == 0 else 1
    values = np.where(bad.reshape(-1, lanes), fill, column.values.reshape(-1, lanes))
    # A missing sample of no known length has no cells to fill.
    empty = None if column.missing is None else column.missing & (np.diff(column.bounds) == 0)
    return replace(column, values=values.reshape(bad.shape), mask=None, missing=empty)


def _as_type(name: str, value: Any, dtype: np.dtype[Any]) -> Array:
    try:
        wanted = np.asarray(value, dtype if dtype.kind == "M" else np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            cast = wanted.astype(dtype)
        if np.isfinite(cast).all() and (dtype.kind == "f" or (cast == wanted).all()):
            return cast
    except ValueError:
        pass
    raise UsageError(f"{name} holds {dtype.name}, so it cannot be filled with {value!r}")


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return value
    values = [f"{each:.6g}" for each in np.ravel(value).tolist()]
    return ", ".join(values[:8]) + (", ..." if len(values) > 8 else "")
