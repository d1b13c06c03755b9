"""Put mended values into stored arrays, packed as their attributes say."""

from collections.abc import Sequence

import numpy as np

from datacheck.arrays import Array
from datacheck.repair.writers.arrays.members import MASK, Member
from datacheck.repair.writers.part import Patch
from datacheck.sources.formats.grids.cf import Coding


def mend(members: Sequence[Member], arrays: Sequence[Array], patch: Patch) -> None:
    """Raises ValueError, with a clause, if the file cannot hold the new values."""
    member, array = _find(members, arrays, patch.feature)
    rows, changed = array[patch.rows], patch.column.mask
    if changed is None:
        words = [word.encode() if rows.dtype.kind == "S" else word for word in patch.values()]
        if rows.ndim > 1 or (new := np.array(words, rows.dtype)).tolist() != words:
            raise ValueError(f"an array of {rows.dtype} cannot hold that text")
        array[patch.rows] = new
        return
    if changed.size != rows.size or rows.dtype.kind not in "biufM":
        raise ValueError(f"it is stored as {rows.dtype}, so drop these samples instead")
    values = patch.column.values[changed]
    rows[changed.reshape(rows.shape)] = _packed(values, rows.dtype, member)
    array[patch.rows] = rows
    for other, mask in zip(members, arrays, strict=True):
        if other.feature == MASK:
            mask[patch.rows] &= ~changed.reshape(rows.shape)


def _find(members: Sequence[Member], arrays: Sequence[Array], feature: str) -> tuple[Member, Array]:
    for member, array in zip(members, arrays, strict=True):
        if member.feature == feature:
            return member, array
        field = feature if member.feature == "x" else feature.removeprefix(f"{member.feature}.")
        if field in (array.dtype.names or ()):
            return member, array[field]
    raise ValueError("it is not stored sample by sample")


def codes_taken(member: Member, patch: Patch) -> set[str]:
    """The attributes whose code for no data is a new value, as 0 is where it meant no lightning.

    Every cell that held the code is filled, so the copy can do without them.
    """
    keys = member.attrs.keys() & {"_FillValue", "missing_value"}
    if not keys or member.dtype.kind not in "iuf" or patch.column.mask is None:
        return set()
    numbers = _numbers(
        patch.column.values[patch.column.mask], Coding.of(member.dtype, member.attrs)
    )
    signs = {"_Unsigned": member.attrs.get("_Unsigned")}
    codings = {key: Coding.of(member.dtype, {key: member.attrs[key], **signs}) for key in keys}
    return {key for key, coding in codings.items() if coding.mask(numbers) is not None}


def _numbers(values: Array, coding: Coding) -> Array:
    if coding.scale is None and coding.offset is None:
        return values
    numbers = (values.astype(np.float64) - (coding.offset or 0)) / (coding.scale or 1)
    return np.asarray(numbers if coding.dtype.kind == "f" else numbers.round())


def _packed(values: Array, dtype: np.dtype[np.generic], member: Member) -> Array:
    if dtype.kind not in "iuf":
        return values
    coding = Coding.of(dtype, {k: v for k, v in member.attrs.items() if k not in member.retired})
    numbers = _numbers(values, coding)
    with np.errstate(invalid="ignore"):
        packed = numbers.astype(coding.dtype)
    unfit = (packed != numbers) & (dtype.kind != "f")
    if (masked := coding.mask(packed)) is not None or unfit.any():
        value = values[(unfit if masked is None else masked).argmax()]
        raise ValueError(f"{value:g} is outside the range that it can store")
    return packed.view(dtype.newbyteorder("="))
