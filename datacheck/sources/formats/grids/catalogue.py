"""What a file of named arrays holds, described in the same way for every format."""

import re
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from datacheck.arrays import Array
from datacheck.radar.polar import Lowest
from datacheck.sources.source import Damage

if TYPE_CHECKING:
    from datacheck.sources.formats.grids.precedent import Precedent

#: `read(axis, start, stop)` gives that range of one axis, decoded and masked. Axis 0 of a scalar
#: gives the scalar.
Read = Callable[[int, int, int], Array]

#: A chunk is unpacked whole, so a larger one is refused.
MAX_CHUNK_BYTES = 4 << 30


class Unreadable(Exception):
    """Raised by a backend that can say what is wrong, in the words of a `Damage`."""

    def __init__(self, problem: str, byte: int | None = None, **advice: str) -> None:
        super().__init__(problem)
        self.at = None if byte is None else f"byte {byte:,}"
        self.advice: dict[str, Any] = advice


def damage_from(error: Exception, file: str | None, records: int = 1) -> Damage:
    if isinstance(error, Unreadable):
        return Damage(file, str(error), error.at, records, **error.advice)
    reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return Damage(file, f"it cannot be read: {reason.splitlines()[0]}", records=records)


@dataclass(frozen=True, eq=False)
class Variable:
    name: str  #: with its groups, as in `image1/image_data`
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Read
    attrs: Mapping[str, Any] = field(default_factory=dict)
    chunks: tuple[int, ...] | None = None  #: the cells that are stored together
    intact: int | None = None  #: how much of the first axis is left, if the file is cut short
    is_coordinate: bool = False  #: when the format says so outside the attributes
    file: str | None = None  #: when a catalogue joins several
    lowest: Lowest | None = None  #: if it is a polar scan of radar reflectivity

    @property
    def base_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def size(self) -> int:
        return prod(self.shape)

    def text(self, attribute: str) -> str:
        return str(self.attrs.get(attribute, ""))

    def whole(self) -> Array:
        return self.read(0, 0, self.shape[0] if self.shape else 1)


Named = dict[str, Variable]


@dataclass
class Catalogue:
    format: str
    variables: list[Variable] = field(default_factory=list)
    #: When several files are joined, the variables that a later file has too, such as the times.
    repeated: list[Variable] = field(default_factory=list, kw_only=True)
    time: np.datetime64 | None = None  #: of the whole file, from its attributes
    is_frame: bool = False  #: the format says that the file is one sample
    first_axis: bool = False  #: samples run along the first axis unless a better one is named
    has_splits: bool = True  #: whether names such as `x_train` may give splits
    sequential: bool = False  #: arrays can be read only once, from start to end
    precedent: "Precedent | None" = None  #: how the other splits are read
    passed_over: dict[str, str] = field(default_factory=dict)
    damage: list[Damage] = field(default_factory=list)


@dataclass(frozen=True)
class Stored:
    """A file, or a few that belong together, and how to open it."""

    path: str
    size: int
    open: Callable[[], AbstractContextManager[Catalogue]]


def require_small_chunks(name: str, chunks: tuple[int, ...] | None, dtype: np.dtype[Any]) -> None:
    if chunks and (size := prod(chunks) * dtype.itemsize) > MAX_CHUNK_BYTES:
        raise Unreadable(
            f"a chunk of {name} has {size:,} bytes, and the limit is {MAX_CHUNK_BYTES >> 30} GiB",
            cause="A chunk is unpacked whole, however little of it is read.",
            fix="Save it in smaller chunks.",
        )


def unnamed_dims(rank: int) -> tuple[str, ...]:
    return tuple(f"dim_{axis}" for axis in range(rank))


def is_unnamed(dim: str) -> bool:
    return re.fullmatch(r"(phony_)?dim_?\d+", dim) is not None


def along(axis: int, start: int, stop: int, rank: int) -> tuple[slice, ...]:
    return tuple(slice(start, stop) if n == axis else slice(None) for n in range(rank))
