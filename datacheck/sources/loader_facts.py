"""What was seen of a live loader, beyond its samples."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from datacheck.arrays import Array

if TYPE_CHECKING:
    from datacheck.sources.source import Source

Library = Literal["tf.data", "keras", "torch", "python"]
#: The same data, read another way when a check asks for it.
Reading = Callable[[], "Source"]


@dataclass(frozen=True)
class Call:
    """A piece of the user's code."""

    text: str  #: ".shuffle(1000)"
    place: str | None = None  #: "loaders.py:17"

    def __str__(self) -> str:
        return f"`{self.text}`" + (f" ({self.place})" if self.place else "")


def among(hashes: Array, others: Array) -> Array:
    """`np.isin`, in a tenth of its time."""
    if not len(others):
        return np.zeros(len(hashes), bool)
    others = np.sort(others)
    return np.asarray(others[others.searchsorted(hashes).clip(max=len(others) - 1)] == hashes)


@dataclass(frozen=True)
class Pass:
    """One epoch, as a few numbers for each sample in the order of arrival."""

    inputs: Array  #: hashes
    labels: Array  #: hashes; zero for none
    levels: Array  #: the sum of the inputs' means
    sizes: Array  #: of the batches
    is_cut: bool  #: `steps` ended it
    may_drop: bool  #: the loader may leave out a short last batch

    @cached_property
    def most_dropped(self) -> int:
        is_even = self.may_drop and len(set(self.sizes.tolist())) == 1
        return int(self.sizes[0]) - 1 if is_even else 0

    def new_since(self, earlier: Pass) -> Array:
        """The samples that the earlier pass lacks, unless a dropped last batch explains them."""
        if np.array_equal(np.sort(self.inputs), np.sort(earlier.inputs)):
            return np.empty(0, np.int64)
        new = np.flatnonzero(~among(self.inputs, earlier.inputs))
        # Had d of n + d been dropped, about d n / (n + d) would be new.
        size, dropped = len(self.inputs), self.most_dropped
        most = min(dropped, dropped * size / max(1, size + dropped) + dropped**0.5)
        # What is left of a shuffled pass has moved. What augmentation spares has not.
        has_moved = size == len(earlier.inputs) and (
            np.mean(self.inputs == earlier.inputs) < 1 - len(new) / size - 1e-9
        )
        return new[:0] if len(new) <= most and has_moved else new


@dataclass(frozen=True)
class Cut:
    """A `take`, `skip` or `shard` of what is shuffled anew on every pass."""

    shuffle: Call
    cut: Call
    is_skip: bool
    is_cached: bool  #: a later cache keeps what the first pass picked


@dataclass(frozen=True)
class Zipped:
    """Datasets that were zipped after their orders had parted."""

    zip: Call
    shuffles: tuple[Call, ...]
    are_alike: bool  #: of one type and shape, as unpaired images are


@dataclass(frozen=True)
class Stale:
    """Why epochs may be alike."""

    reason: Literal["cached", "batched", "frozen", "unshuffled"]
    shuffle: Call | None = None
    other: Call | None = None  #: the cache or the batch


@dataclass(frozen=True)
class Buffer:
    call: Call
    size: int  #: elements
    bytes: float = 0.0  #: of those that it would really hold, at least
    memory: float = 0.0  #: of the machine

    @property
    def is_too_large(self) -> bool:
        return self.bytes > self.memory


@dataclass(frozen=True, kw_only=True)
class Structure:
    """What a tf.data pipeline's steps say, or a torch loader's sampler."""

    cut: Cut | None = None
    sampler: Call | None = None  #: one that draws other samples in every epoch
    zipped: Zipped | None = None
    stale: Stale | None = None
    largest_buffer: Buffer | None = None
    sample_buffer: Buffer | None = None  #: the last one that shuffles single samples
    directory: Call | None = None  #: `image_dataset_from_directory` or its kin
    files: frozenset[bytes] = frozenset()  #: which that call chose


@dataclass(frozen=True, kw_only=True)
class LoaderFacts:
    #: The samples came in these batches, in the order that training gets them. Else None.
    batch_size: int | None
    #: Values change from pass to pass, or nothing shows that they do not, so copies may be hidden.
    is_augmented: bool = False
    hider: str = "random augmentation"  #: what changes them, as far as can be told
    is_padded: bool = False  #: each batch to its own length
    part_read: str | None = None  #: "the first 10 batches", if `steps` may have left samples out
    is_repeated: bool = False  #: by design, a pass may hold a sample more than once
    library: Library = "python"
    code: Call | None = None  #: where samples are made
    workers: int = 0  #: that each run the whole of `code`
    passes: tuple[Pass, ...] = ()
    structure: Structure = field(default_factory=Structure)
    overwritten: Call | None = None  #: an array of the loader's that every pass changes, and where
    seconds: float = 0.0  #: spent in the loader's own code
    lap: Reading | None = None  #: each sample once, where it `is_repeated`
    #: Before random augmentation, latest first. Equal keys mean the same transforms so far.
    stages: Mapping[Hashable, Reading] = field(default_factory=dict)

    @property
    def orderer(self) -> Call | None:
        """`code`, unless it is a torch sampler that sets the order."""
        is_indexed = self.library == "torch" and self.code and "__getitem__" in self.code.text
        return None if is_indexed else self.code
