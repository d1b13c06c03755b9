"""One split's data in three forms: for Keras, for the audit, and as a batch for a forward pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import keras

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources import live
from datacheck.sources.live.loaders import Loader, is_loader, loader_of
from datacheck.sources.source import Source
from datacheck.training.gate import arrays
from datacheck.training.gate.randomness import RandomState, undisturbed
from datacheck.training.gate.renaming import renamed
from datacheck.training.hooks.batch import model_names, unpack

_USUAL_BATCH = 32


@dataclass(frozen=True)
class Feed:
    data: arrays.Data  #: for Keras
    batch: Callable[[], Any]
    source: Source | None = None  #: of a loader
    steps: int | None = None  #: where the audit stopped reading a loader that may have more
    samples: int | None = None  #: of arrays
    batch_size: int | None = None  #: of arrays

    @classmethod
    def of(cls, data: arrays.Data, options: Options) -> Feed:
        """`options` has this split's `steps`, and fit's own `batch_size` if it was given."""
        x, y, sample_weight = data
        twin = None
        if callable(x) and not _is_loader(x):
            x, twin = _built(x)
            if isinstance(x, tuple) and y is None and sample_weight is None:
                x, y, sample_weight = keras.utils.unpack_x_y_sample_weight(x)
        if not _is_loader(x):
            return cls._of_arrays((x, y, sample_weight), options)
        if y is not None or sample_weight is not None:
            raise UsageError("a loader yields its own labels and weights: pass it as x alone")
        return cls._of_loader(x, x if twin is None else twin, options)

    @classmethod
    def _of_arrays(cls, data: arrays.Data, options: Options) -> Feed:
        arrays.require_arrays(data)
        samples = arrays.count(data[0])
        kept = math.floor(samples * (1.0 - options.validation_split))
        implied = math.ceil(kept / options.steps) if options.steps else _USUAL_BATCH
        size = options.batch_size or max(1, implied)
        batch = partial(arrays.first_batch, keras.utils.pack_x_y_sample_weight(*data), size)
        return cls(data, batch, samples=samples, batch_size=size)

    @classmethod
    def _of_loader(cls, loader: Any, twin: Any, options: Options) -> Feed:
        # An epoch of fewer steps goes on from where the last one stopped, so it all gets used.
        kind = loader_of(twin)
        if _is_finite(kind):
            options = replace(options, steps=None)
        if not isinstance(twin, Iterator):
            with undisturbed():
                source = live.read(twin, options)
            return cls((loader, None, None), cache(partial(_first, kind)), source, options.steps)

        is_spare, state = twin is not loader, RandomState()
        audited, replayed = (twin, loader) if is_spare else live.replayable(loader)
        first: list[Any] = []
        source = live.read(_noting_first(audited, first), options)
        # A replayed generator must go on from the random numbers that it has drawn already.
        if is_spare:
            state.restore()
        return cls((replayed, None, None), lambda: first[0], source, options.steps)

    def form(self) -> arrays.Data:
        """How its inputs, labels and weights are nested."""
        if self.source is None:
            return self.data
        try:
            return unpack(self.batch())
        except Exception:  # The audit says what is wrong with this loader.
            return None, None, None


def for_audit(model: Any, feeds: Mapping[str, Feed]) -> dict[str | None, object]:
    """Keras goes by position where the audit goes by name, so the splits are named alike."""
    train = feeds["train"].form()
    if "val" not in feeds:
        return {"train": feeds["train"].source or arrays.for_audit(train, train)}
    x, y, weights = feeds["val"].form()
    inputs, outputs = model_names(model)
    val = (
        arrays.nested_like(x, train[0], inputs),
        arrays.nested_like(y, train[1], outputs),
        arrays.nested_like(weights, train[1], outputs),
    )
    if source := feeds["val"].source:
        names = _new_names(x, train[0], inputs, arrays.input_name)
        names |= _new_names(y, train[1], outputs, partial(arrays.member_name, source.label))
        source = renamed(source, names)
    return {
        "train": feeds["train"].source or arrays.for_audit(train, val),
        "val": source or arrays.for_audit(val, train),
    }


def _new_names(
    member: Any, template: Any, names: list[str], name_at: Callable[[arrays.Path], str]
) -> dict[str, str | None]:
    """What each array of `member` is called once it is nested like `template`, if it is kept."""
    own = [name_at(path) for path, _ in keras.tree.flatten_with_path(member)]
    if len(own) != len(arrays.leaves(member)):
        return {}
    moved = arrays.nested_like(keras.tree.pack_sequence_as(member, own), template, names)
    return dict.fromkeys(own) | {old: name_at(path) for path, old in arrays.leaves(moved)}


def _is_finite(loader: Loader) -> bool:
    if loader.length is None:
        return not (loader.may_be_endless or loader.is_repeated)
    return loader.length < math.inf


def _is_loader(data: Any) -> bool:
    return not keras.tree.is_nested(data) and is_loader(data)


def _built(build: Callable[[], Any]) -> tuple[Any, Any]:
    """The data and, if it is a loader, a twin from the same seeds for the audit to use up."""
    before = RandomState()
    data = build()
    if not _is_loader(data):
        return data, None
    with undisturbed():
        before.restore()
        return data, build()


def _first(loader: Loader) -> Any:
    with undisturbed():
        return next(loader.start())


def _noting_first(batches: Iterator[Any], first: list[Any]) -> Iterator[Any]:
    for batch in batches:
        if not first:
            first.append(deepcopy(batch))  # The generator may fill the same buffer again.
        yield batch
