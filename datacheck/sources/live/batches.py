"""What a loader yields, as blocks that own their memory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.live.joining import Joined, copied, joined_batches, joined_blocks
from datacheck.sources.live.tensors import Ragged, plain
from datacheck.sources.named_arrays import unequal_lengths
from datacheck.sources.parts import block_of, take_apart
from datacheck.sources.source import Damage

Path = tuple[object, ...]


class Unpacker:
    """The first element settles how all are read, so that a short last batch cannot mislead."""

    def __init__(self, options: Options, is_batched: bool | None) -> None:
        self.is_batched = is_batched
        self.label: str | None = None
        self.sizes: list[int] = []  #: of the batches
        self.is_padded = False  #: batches differ in the shape that they give all their samples
        self._options = options
        self._has_two_inputs = False
        self._holds_samples: dict[Path, bool] = {}
        self._shapes: dict[Path, tuple[int, ...]] = {}

    def blocks(self, elements: Iterable[Any]) -> Iterator[Block | Damage]:
        batches = joined_batches(map(self._as_batch, elements))
        return joined_blocks(item for batch in batches for item in self._unpack(batch))

    def _as_batch(self, element: Any) -> tuple[Any, ...]:
        members = _members(_converted(element))
        if self.is_batched is None:
            self.is_batched = _is_batch(members)
        if not self.sizes:
            self._has_two_inputs = type(element) is list and _ends_in_classes(members)
        if self._has_two_inputs:
            members = members[:2], members[2]
        if not self.is_batched:
            self.sizes.append(1)
            return tuple(map(_batch_of_one, members))
        size = _length(members[1]) if len(members) > 1 else None
        batch = tuple(self._batch(each, (at,), size) for at, each in enumerate(members))
        if size := min(map(_rows, batch)):
            self.sizes.append(size)
        return batch

    def _unpack(self, batch: tuple[Any, ...]) -> Iterator[Block | Damage]:
        parts, self.label = take_apart(batch, self._options)
        sizes = {name: part.size for name, part in parts.items()}
        if size := min(sizes.values(), default=0):
            columns = block_of(parts, 0, size).columns
            if not isinstance(batch, Joined):
                columns = {name: copied(column) for name, column in columns.items()}
            yield Block(columns, size)
        if damage := unequal_lengths(sizes):
            yield damage

    def _batch(self, value: Any, path: Path, size: int | None) -> Any:
        """Several inputs become a tuple, and several samples a list."""
        if isinstance(value, np.ndarray):
            if path[0] == 0 and value.ndim > 1 and len(value) > 1:
                self.is_padded |= self._shapes.setdefault(path, value.shape[1:]) != value.shape[1:]
            return value
        if isinstance(value, Mapping):
            return {key: self._batch(value[key], (*path, key), size) for key in value}
        if type(value) not in (list, tuple):
            return value
        if path not in self._holds_samples:
            self._holds_samples[path] = _holds_samples(value, size)
        if self._holds_samples[path] and _are_records(value):
            return {key: [each[key] for each in value] for key in value[0]}
        if self._holds_samples[path]:
            return list(value)
        return tuple(self._batch(each, (*path, at), size) for at, each in enumerate(value))


def _rows(member: Any) -> int:
    """Of a batch's shortest array."""
    if type(member) in (dict, tuple):
        return min(map(_rows, member.values() if type(member) is dict else member), default=0)
    return _length(member) or 0


def _converted(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, Mapping):
        return {key: _converted(value[key]) for key in value if value[key] is not None}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_converted, value))
    return plain(value)


def _members(element: Any) -> tuple[Any, ...]:
    """Inputs, then any labels and weights. torch gives them as a list."""
    is_listed = type(element) is list and any(hasattr(each, "shape") for each in element)
    if (isinstance(element, tuple) or is_listed) and 1 <= len(element) <= 3:
        return tuple(each for each in element if each is not None)
    return (element,)


def _ends_in_classes(members: tuple[Any, ...]) -> bool:
    """As torch's `[tokens, mask, labels]` does, where Keras would give weights."""
    if len(members) != 3 or not all(isinstance(each, np.ndarray) for each in members):
        return False
    _, second, last = members
    is_whole = last.ndim == 1 and last.dtype.kind in "iu"
    return bool(second.ndim > 1 and is_whole and len(np.unique(last)) < len(last))


def _are_records(samples: Any) -> bool:
    """A dict of arrays for each sample, as the targets of a detector are."""
    is_alike = all(type(each) is dict and each.keys() == samples[0].keys() for each in samples)
    return is_alike and any(map(np.ndim, samples[0].values() if samples else ()))


def _length(value: Any) -> int | None:
    """How many samples this holds if it is a batch. None for a scalar."""
    if isinstance(value, np.ndarray):
        return len(value) if value.ndim else None
    if isinstance(value, Mapping):
        return next(map(_length, value.values()), None)
    if type(value) in (list, tuple) and not _holds_samples(value, None):
        return _length(value[0])
    if isinstance(value, list | tuple):
        return len(value)
    return next(iter(getattr(value, "shape", ())), None)


def _holds_samples(items: Any, size: int | None) -> bool:
    """A list is one array for each input, as in Keras, or else one item for each sample."""
    lengths = set(map(_length, items))
    if len(lengths) != 1 or None in lengths:
        return True
    if size is not None and (len(items) == size) != (size in lengths):
        return len(items) == size
    is_alike = len({getattr(each, "shape", None) for each in items}) == 1
    return is_alike and (isinstance(items, list) and (len(items) > 4 or type(items[0]) is list))


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        for each in value.values():
            yield from _leaves(each)
    else:
        yield value


def _is_batch(members: tuple[Any, ...]) -> bool:
    leaves = [leaf for member in members for leaf in _leaves(member)]
    lengths = [_length(leaf) for leaf in leaves]
    if None in lengths:
        return False
    listed = [len(leaf) for leaf in leaves if isinstance(leaf, list | tuple)]
    if len(set(lengths)) > 1 and lengths[-1] not in listed:
        raise UsageError(
            f"the arrays that the loader yields together have {lengths[0]:,} and "
            f"{next(each for each in lengths if each != lengths[0]):,} rows: if they are one "
            "sample, batch the loader; if they are a batch, its arrays are out of step"
        )
    if len(leaves) == 1 and getattr(leaves[0], "ndim", 0) == 1 and leaves[0].dtype.kind in "biuf":
        raise UsageError(
            "the loader yields flat arrays, which may be samples or batches: "
            "yield batches shaped (samples, features)"
        )
    return True


def _batch_of_one(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _batch_of_one(value[key]) for key in value}
    if isinstance(value, Ragged):
        return Ragged([np.concatenate(value or [[]])])
    if isinstance(value, tuple):
        return tuple(map(_batch_of_one, value))
    if isinstance(value, np.ndarray) and value.dtype == object and value.size:
        return np.array(value.tolist())[None]
    if isinstance(value, bytes | str):
        return [value]
    return np.asanyarray(value)[None]
