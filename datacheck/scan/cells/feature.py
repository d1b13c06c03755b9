"""The summary of one feature, and the pass over a column that feeds it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache
from math import prod

import numpy as np

from datacheck.arrays import Array, frozen
from datacheck.scan.cells.samples import PROFILE, fold_scalars, fold_tensors, seal
from datacheck.scan.cells.tally import Tally
from datacheck.scan.cells.text import Categories, hash_text, profile_text
from datacheck.scan.cells.values import Values
from datacheck.sources.block import Column, Kind

#: Cells are widened to float64 a piece at a time, so that every later loop finds them in cache,
#: and one set of compiled loops serves every stored type.
_PIECE = 1 << 16
_EXACT_INTEGERS = 2.0**53
_NO_SALT, _NO_SCALES = np.uint64(0), np.zeros((1, 2 + PROFILE))


@dataclass
class Feature:
    """Sample numbers count from the start of the run of samples that this summarises."""

    size: int = 0
    cells: int = 0
    kinds: set[Kind] = field(default_factory=set)
    dtypes: set[str] = field(default_factory=set)
    shape: tuple[int | None, ...] = ()
    tabular: bool = False
    values: Values = field(default_factory=Values.empty)  #: for times, microseconds
    categories: Categories = field(default_factory=Categories)
    missing: Tally = field(default_factory=Tally)
    absent: int = 0  #: of the missing, those whose file or record does not name the feature
    masked: Tally = field(default_factory=Tally)
    hidden: Values = field(default_factory=Values.empty)  #: what lies under the mask
    non_finite: Tally = field(default_factory=Tally)  #: under the mask too
    infinite: int = 0

    @property
    def kind(self) -> Kind:
        return min(self.kinds, default="number")

    @property
    def dtype(self) -> str:
        return " or ".join(sorted(self.dtypes)) or "empty"

    def add(self, column: Column, scales: Array, salt: np.uint64, profile: Array) -> Array:
        """Take in the next samples and add to their profile. Returns their hashes."""
        missing: Array | None
        if column.is_text:
            hashes, missing = hash_text(column)
            self.categories.add(column, hashes, missing)
            profile_text(hashes, profile)
        else:
            hashes, missing = self._add_numbers(column, scales, profile)
        seal(hashes, salt)
        size, lacking = len(hashes), 0 if missing is None else np.count_nonzero(missing)
        if missing is not None and lacking:
            hashes[missing] = 0
            self.missing.extend(Tally.of_samples(np.flatnonzero(missing)), self.size)
        self.tabular |= column.tabular
        if lacking < size:
            dtype = "text" if column.is_text else _name_of(column.values.dtype)
            self._add_type({column.kind}, {dtype}, column.shape)
        self.size += size
        self.cells += size if column.is_text else column.values.size
        return hashes

    def pad_to(self, size: int) -> None:
        """Count the samples that did not name the feature as missing."""
        if size > self.size:
            self.missing.extend(Tally.of_samples(np.arange(size - self.size)), self.size)
            self.absent += size - self.size
            self.size = size

    def extend(self, later: Feature) -> None:
        self.missing.extend(later.missing, self.size)
        self.masked.extend(later.masked, self.size)
        self.non_finite.extend(later.non_finite, self.size)
        self.values.merge(later.values)
        self.hidden.merge(later.hidden)
        self.categories.merge(later.categories)
        if later.kinds:
            self._add_type(later.kinds, later.dtypes, later.shape)
        self.tabular |= later.tabular
        self.size += later.size
        self.cells += later.cells
        self.absent += later.absent
        self.infinite += later.infinite

    def _add_type(self, kinds: set[Kind], dtypes: set[str], shape: tuple[int | None, ...]) -> None:
        if self.kinds and len(shape) != len(self.shape):
            shape = (None,)
        elif self.kinds and shape != self.shape:
            shape = tuple(
                new if new == old else None for new, old in zip(shape, self.shape, strict=True)
            )
        self.shape = shape
        self.kinds |= kinds
        self.dtypes |= dtypes

    def _add_numbers(
        self, column: Column, scales: Array, profile: Array
    ) -> tuple[Array, Array | None]:
        values, missing = column.values, column.missing
        void = None if column.missing is None else void_cells(column)
        if column.kind == "time":
            values = values.astype("datetime64[us]", copy=False).view(np.int64)
            void = np.isnat(column.values) | (False if void is None else void)
            missing = np.zeros(len(column), bool) if missing is None else missing.copy()
            missing[Tally.of_cells(void, column).samples] = True
        mask = column.mask if void is None or column.mask is None else column.mask & ~void
        blank = mask if void is None else void if mask is None else mask | void

        found = self.values if len(self.values.lanes) == len(scales) else Values.empty(len(scales))
        hashes, not_finite = _fold(values, blank, column, scales, found, profile)
        if found is not self.values:
            self.values.merge(found)
        if blank is not None:
            not_finite -= int(np.count_nonzero(blank))
        if mask is not None:
            self.masked.extend(Tally.of_cells(mask, column), self.size)
            not_finite += _add_masked(values, mask, self.hidden)
        if not_finite:
            bad = ~np.isfinite(values) if void is None else ~np.isfinite(values) & ~void
            if column.tabular:
                missing = np.isnan(values) | (False if missing is None else missing)
                bad &= ~missing
            self.non_finite.extend(Tally.of_cells(bad, column), self.size)
            self.infinite += int(np.count_nonzero(np.isinf(values[bad])))
        if values.dtype.kind in "iu" and max(-found.low, found.high) >= _EXACT_INTEGERS:
            hashes += _rounding_hashes(values, blank, column)
        return hashes, missing


@cache
def _name_of(dtype: np.dtype[np.generic]) -> str:
    """NumPy takes as long to spell this as the scan does for a thousand cells."""
    return dtype.name


def hashes_of(column: Column, salt: np.uint64 = _NO_SALT) -> Array:
    """The hashes that the scan gives these samples; zero for a missing one."""
    return Feature().add(column, _NO_SCALES, salt, np.zeros((PROFILE, len(column)), np.float32))


def void_cells(column: Column) -> Array:
    """Flags the cells that belong to missing samples, and so mean nothing."""
    if column.missing is None:
        return np.zeros(column.values.shape, bool)
    if column.values.ndim == 1 and column.offsets is None:
        return column.missing
    return np.repeat(column.missing, np.diff(column.bounds)).reshape(column.values.shape)


def _fold(
    values: Array, blank: Array | None, column: Column, scales: Array, into: Values, profile: Array
) -> tuple[Array, int]:
    """Each sample's hash, and how many cells were blank or not finite."""
    lanes, not_finite = len(scales), 0
    rows = values.reshape(-1, lanes)
    is_scalar = column.offsets is None and prod(values.shape[1:]) == lanes
    # A hash starts from the sample's length, as zeros add nothing to it.
    if is_scalar:
        hashes = np.empty(len(rows), np.uint64)
        hashes.fill(lanes)
    else:
        hashes, bounds = np.diff(column.bounds).astype(np.uint64), column.bounds // lanes
    if is_counted := values.dtype == np.uint8 and blank is None and len(rows) > 2 * _PIECE:
        into.add_bytes(rows)
    step = max(1024, _PIECE // lanes)
    for start in range(0, len(rows), step):
        cells = rows[start : start + step].T.astype(np.float64, order="C", copy=blank is not None)
        if blank is not None:
            np.copyto(cells, np.nan, where=blank.reshape(-1, lanes)[start : start + step].T)
        cells = frozen(cells)
        not_finite += 0 if is_counted else into.add(cells)
        if is_scalar:
            fold_scalars(cells, start, scales, hashes, profile, np.empty(cells.shape[1], "f4"))
        else:
            first = int(bounds.searchsorted(start, "right")) - 1
            fold_tensors(cells, start, bounds, first, scales, hashes, profile)
    return hashes, not_finite


def _add_masked(values: Array, mask: Array, hidden: Values) -> int:
    cells, flags = values.reshape(-1), mask.reshape(-1)
    pieces = (slice(start, start + _PIECE) for start in range(0, len(cells), _PIECE))
    return sum(hidden.add(cells[at][flags[at]].astype(np.float64)[None]) for at in pieces)


def _rounding_hashes(values: Array, blank: Array | None, column: Column) -> Array:
    """A hash of the low bits that float64 drops from very large integers; zero if it drops none."""
    low_bits = (values & 0xFFF).astype(np.int64)
    dropped = (low_bits - np.mod(values.astype(np.float64), 0x1000).astype(np.int64)) & 0xFFF
    dropped = dropped if blank is None else np.where(blank, 0, dropped)
    profile = np.zeros((PROFILE, len(column)), np.float32)
    hashes, _ = _fold(dropped, None, column, _NO_SCALES, Values.empty(), profile)
    return np.asarray((hashes - np.diff(column.bounds).astype(np.uint64)) * np.uint64(3))
