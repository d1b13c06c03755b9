"""The kinds of loader, behind one face."""

from __future__ import annotations

import dis
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from datacheck.options import Options
from datacheck.sources.live.code import definition
from datacheck.sources.live.tensors import is_a
from datacheck.sources.loader_facts import Call, Library, Structure


@dataclass(frozen=True, kw_only=True)
class Loader:
    format: str
    library: Library = "python"
    start: Callable[[], Iterator[Any]]  #: begins an epoch
    runs_once: bool = False
    length: float | None = None  #: elements in an epoch; infinite for an endless loader
    may_be_endless: bool = False
    is_batched: bool | None = None  #: None when only the first element can tell
    has_own_batches: bool = True  #: they are those that training gets
    is_random: bool | None = None  #: in its values; None when only a second pass can tell
    is_repeated: bool = False
    may_drop: bool = True  #: a short last batch
    owner: Any = None  #: what holds its arrays
    code: Call | None = None
    workers: int = 0
    structure: Structure = field(default_factory=Structure)
    passed_over: dict[str, str] = field(default_factory=dict)
    lap: Callable[[], Loader] | None = None  #: each sample once, in any order
    epoch: Callable[[], Loader | None] = lambda: None  #: of an endless loader, in its own order
    stages: Mapping[Hashable, Callable[[], Loader]] = field(default_factory=dict)


def is_loader(data: object) -> bool:
    if is_a(data, "tensorflow", "data.Dataset") or is_a(data, "keras", "utils.PyDataset"):
        return True
    if is_a(data, "torch", "utils.data.Dataset"):
        return True
    if isinstance(data, list):
        return bool(data) and _is_element(data[0])
    is_stored = any(hasattr(data, name) for name in ("__array__", "shape", "schema", "keys"))
    is_plain = isinstance(data, str | bytes | tuple | range | set | frozenset)
    return isinstance(data, Iterable) and not is_stored and not is_plain


def loader_of(
    data: Any, options: Options | None = None, again: Callable[[], Any] | None = None
) -> Loader:
    """With an audit's `options`, it may be read in a way that suits the audit better.

    `again` builds the data anew, which gives a generator its second pass.
    """
    if is_a(data, "tensorflow", "data.Dataset"):
        from datacheck.sources.live import tfdata

        return tfdata.loader_of(data, options)
    if is_a(data, "torch", "utils.data.DataLoader", "utils.data.Dataset"):
        from datacheck.sources.live import pytorch

        return pytorch.loader_of(data) if options is None else pytorch.for_audit(data)
    if is_a(data, "keras", "utils.PyDataset"):
        return Loader(
            format="Keras PyDataset",
            library="keras",
            start=partial(_epoch, data),
            length=math.inf if data.num_batches is None else data.num_batches,
            is_batched=True,
            owner=data,
            code=definition(data.__getitem__),
        )
    if isinstance(data, Iterator):
        epochs = itertools.chain([data], iter(again, None) if again else [])
        return Loader(
            format="generator",
            start=partial(next, epochs),
            runs_once=again is None,
            length=math.inf if _never_returns(data) else None,
            may_be_endless=True,
            owner=data,
            code=definition(data),
        )
    is_stored = isinstance(data, list)
    return Loader(
        format=type(data).__name__,
        start=partial(iter, data),
        runs_once=is_stored,
        length=length_of(data),
        may_be_endless=length_of(data) is None,
        is_random=False if is_stored else None,
        owner=None if is_stored else data,
        code=definition(data.__iter__),
    )


def length_of(data: object) -> int | None:
    try:
        return len(data) if isinstance(data, Sized) else None
    except TypeError:  # A DataLoader over a stream.
        return None


def _never_returns(iterator: Any) -> bool:
    """Python compiles no return after a `while True` that has no way out."""
    if (code := getattr(iterator, "gi_code", None)) is None:
        return isinstance(iterator, itertools.cycle)
    ways_out = ("RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS")
    return not any(each.opname in ways_out for each in dis.Bytecode(code))


def _is_element(item: Any) -> bool:
    """Whether a list's item is an `(x, y)` pair or a batch, and not one array or one row."""
    members = list(item.values()) if isinstance(item, Mapping) else item
    if not isinstance(members, list | tuple):
        return False
    shapes = [tuple(getattr(each, "shape", ())) for each in members]
    if isinstance(item, tuple):
        return len(item) <= 3 and (any(shapes) or any(isinstance(x, Mapping) for x in item))
    return all(shapes) and len({shape[0] for shape in shapes}) == 1 < len(set(shapes))


def _epoch(data: Any) -> Iterator[Any]:
    """With the calls that Keras makes round an epoch."""
    data.on_epoch_begin()
    try:
        for index in itertools.count() if data.num_batches is None else range(data.num_batches):
            yield data[index]
    finally:
        data.on_epoch_end()
