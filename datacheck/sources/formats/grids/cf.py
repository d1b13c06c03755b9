"""Masks and unpacking under the CF conventions.

The answers are those of the netCDF4 library, except where it passes over a declaration whose
meaning is plain, or unpacks into integers.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.sources.formats.grids.catalogue import Variable

#: What netCDF leaves in cells that were never written. Bytes have too few values to spare one.
_DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}


@dataclass(frozen=True)
class Coding:
    """How stored numbers stand for values."""

    dtype: np.dtype[Any]  #: of the stored numbers, once `_Unsigned` is heeded
    fills: tuple[Any, ...] = ()
    low: Any = None
    high: Any = None
    scale: Any = None
    offset: Any = None

    @classmethod
    def of(cls, stored: np.dtype[Any], attrs: Mapping[str, Any], netcdf: bool = False) -> "Coding":
        stored = stored.newbyteorder("=")
        unsigned = stored.kind == "i" and str(attrs.get("_Unsigned")).lower() == "true"
        dtype = np.dtype(f"u{stored.itemsize}") if unsigned else stored

        def numbers(value: Any) -> list[Any]:
            """An attribute counts only if the variable can hold it, signed or not."""
            given = np.ravel(_rounded(value, stored))
            for spelling in (stored, dtype) if given.dtype.kind in "iuf" else ():
                with np.errstate(all="ignore"):
                    cast = given.astype(spelling)
                if np.array_equal(cast, given, equal_nan=True):
                    return list(cast.view(dtype))
            return []

        fills = numbers(attrs.get("_FillValue"))
        if netcdf and not fills and stored.str[1:] in _DEFAULT_FILLS:
            fills = numbers(stored.type(_DEFAULT_FILLS[stored.str[1:]]))
        limits = numbers(attrs.get("valid_range"))
        if len(limits) != 2:
            ends = (numbers(attrs.get(end)) for end in ("valid_min", "valid_max"))
            limits = [end[0] if end else None for end in ends]
        packing = [attrs.get("scale_factor"), attrs.get("add_offset")]
        if not all(isinstance(part, np.number | float | int | None) for part in packing):
            packing = [None, None]
        if all(isinstance(part, np.integer | int | None) for part in packing):
            # Whole numbers would wrap round, or cut floats short. CF advises doubles.
            packing = [
                None if part in (None, idle) else np.float64(part)
                for part, idle in zip(packing, (1, 0), strict=True)
            ]
        fills += numbers(attrs.get("missing_value"))
        return cls(dtype, tuple(dict.fromkeys(fills)), *limits, *packing)

    def outside(self, numbers: Array) -> list[Array]:
        tests = ((np.less, self.low), (np.greater, self.high))
        return [beyond(numbers, limit) for beyond, limit in tests if limit is not None]

    def mask(self, numbers: Array) -> Array | None:
        masks = [np.isnan(numbers) if fill != fill else numbers == fill for fill in self.fills]
        found = [mask for mask in masks + self.outside(numbers) if mask.any()]
        for mask in found[1:]:
            found[0] |= mask
        return found[0] if found else None

    def decode(self, stored: Array) -> Array:
        """Masked cells keep their stored number, unscaled: that is what dropping the mask shows."""
        values = numbers = native(stored).view(self.dtype)
        mask = self.mask(numbers)
        if self.scale not in (None, 1) or self.offset not in (None, 0):
            with np.errstate(all="ignore"):
                values = numbers if self.scale is None else numbers * self.scale
                values = np.asarray(values if self.offset is None else values + self.offset)
            if mask is not None:
                np.copyto(values, numbers, where=mask, casting="unsafe")
        elif self.scale is not None and self.offset is not None:
            values = numbers.astype(np.result_type(self.scale))
        return values if mask is None else np.ma.array(values, mask=mask)


def _rounded(value: Any, dtype: np.dtype[Any]) -> Any:
    """A number as an array of floats would hold it, since attributes are often doubles."""
    if dtype.kind != "f" or np.asarray(value).dtype.kind not in "iuf":
        return value
    with np.errstate(over="ignore"):
        return np.asarray(value, dtype)


def native(array: Array) -> Array:
    return np.asarray(array, array.dtype.newbyteorder("="))


def decoded(raw: Variable, netcdf: bool) -> Variable:
    """The variable as its attributes say that it is to be read."""
    if raw.dtype.kind in "iuf":
        coding = Coding.of(raw.dtype, raw.attrs, netcdf)
        return replace(raw, read=lambda *span: coding.decode(raw.read(*span)))
    if netcdf and raw.dtype == "S1" and len(raw.shape) > 1 and raw.shape[-1]:
        return replace(
            raw,
            dims=raw.dims[:-1],
            shape=raw.shape[:-1],
            dtype=np.dtype(f"S{raw.shape[-1]}"),
            read=partial(_strings, raw),
        )
    return raw


def _strings(characters: Variable, axis: int, start: int, stop: int) -> Array:
    letters = np.ascontiguousarray(characters.read(axis, start, stop))
    return letters.view(f"S{letters.shape[-1]}")[..., 0]


def attribute(value: Any) -> Any:
    """An attribute as text, a NumPy scalar or an array, however the file wraps it."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.reshape(-1)[0]
    return value.decode("utf-8", "replace").rstrip("\0") if isinstance(value, bytes) else value
