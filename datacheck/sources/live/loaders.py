"""The kinds of loader, behind one face."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from functools import partial
from typing import Any

from datacheck.sources.live.tensors import is_a


@dataclass(frozen=True)
class Loader:
    format: str
    start: Callable[[], Iterator[Any]]  #: begins an epoch
    length: float | None = None  #: elements in an epoch; infinite for an endless loader
    is_batched: bool | None = None  #: None when only the first element can tell
    may_be_endless: bool = False


def is_loader(data: object) -> bool:
    if is_a(data, "tensorflow", "data.Dataset") or _is_indexed(data):
        return True
    if isinstance(data, list):
        return bool(data) and _is_element(data[0])
    is_stored = any(hasattr(data, name) for name in ("__array__", "shape", "schema", "keys"))
    is_plain = isinstance(data, str | bytes | tuple | range | set | frozenset)
    return isinstance(data, Iterable) and not is_stored and not is_plain


def loader_of(data: Any) -> Loader:
    start = partial(iter, data)
    if is_a(data, "tensorflow", "data.Dataset"):
        from datacheck.sources.live import tfdata

        return tfdata.loader_of(data)
    if is_a(data, "keras", "utils.PyDataset"):
        length = data.num_batches
        return Loader("Keras PyDataset", partial(_epoch, data), _or_endless(length), True)
    if is_a(data, "torch", "utils.data.DataLoader"):
        is_batched = data.batch_sampler is not None or None
        length = _length(data)
        return Loader("torch DataLoader", start, length, is_batched, length is None)
    if _is_indexed(data):
        return Loader("torch Dataset", partial(_indexed, data), len(data), False)
    if isinstance(data, itertools.cycle):
        return Loader("generator", start, math.inf)
    format = "generator" if isinstance(data, Iterator) else type(data).__name__
    return Loader(format, start, _length(data), may_be_endless=_length(data) is None)


def _is_indexed(data: object) -> bool:
    is_samples = is_a(data, "torch", "utils.data.Dataset") and not isinstance(data, Iterable)
    return is_samples or is_a(data, "keras", "utils.PyDataset")


def _is_element(item: Any) -> bool:
    """Whether a list's item is an `(x, y)` pair or a batch, and not one array or one row."""
    members = list(item.values()) if isinstance(item, Mapping) else item
    if not isinstance(members, list | tuple):
        return False
    shapes = [tuple(getattr(each, "shape", ())) for each in members]
    if isinstance(item, tuple):
        return len(item) <= 3 and (any(shapes) or any(isinstance(x, Mapping) for x in item))
    return all(shapes) and len({shape[0] for shape in shapes}) == 1 < len(set(shapes))


def _length(data: object) -> int | None:
    try:
        return len(data) if isinstance(data, Sized) else None
    except TypeError:  # A DataLoader over a stream.
        return None


def _or_endless(length: int | None) -> float:
    return math.inf if length is None else length


def _indexed(data: Any) -> Iterator[Any]:
    return (data[index] for index in range(len(data)))


def _epoch(data: Any) -> Iterator[Any]:
    """With the calls that Keras makes round an epoch."""
    data.on_epoch_begin()
    for index in itertools.count() if data.num_batches is None else range(data.num_batches):
        yield data[index]
    data.on_epoch_end()
