"""One split's data in three forms: for Keras, for the audit, and as a batch for a forward pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import keras

from datacheck.errors import UsageError
from datacheck.options import Options
from datacheck.sources import live
from datacheck.sources.live.loaders import is_loader, loader_of
from datacheck.training.gate import arrays
from datacheck.training.gate.randomness import RandomState, undisturbed

_USUAL_BATCH = 32


@dataclass(frozen=True)
class Feed:
    data: tuple[Any, Any, Any]  #: x, y and sample_weight, for Keras
    audited: object
    batch: Callable[[], Any]
    samples: int | None = None  #: of arrays
    batch_size: int | None = None  #: of arrays
    steps: int | None = None  #: where the audit stopped reading a loader that may have more

    @classmethod
    def of(cls, data: tuple[Any, Any, Any], options: Options) -> Feed:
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
    def _of_arrays(cls, data: tuple[Any, Any, Any], options: Options) -> Feed:
        audited, samples = arrays.for_audit(*data), arrays.count(data[0])
        kept = math.floor(samples * (1.0 - options.validation_split))
        implied = math.ceil(kept / options.steps) if options.steps else _USUAL_BATCH
        size = options.batch_size or max(1, implied)
        batch = partial(arrays.first_batch, keras.utils.pack_x_y_sample_weight(*data), size)
        return cls(data, audited, batch, samples, size)

    @classmethod
    def _of_loader(cls, loader: Any, twin: Any, options: Options) -> Feed:
        # An epoch of fewer steps goes on from where the last one stopped, so it all gets used.
        if (loader_of(twin).length or math.inf) < math.inf:
            options = replace(options, steps=None)
        if not isinstance(twin, Iterator):
            with undisturbed():
                source = live.read(twin, options)
            return cls((loader, None, None), source, partial(_first, twin), steps=options.steps)

        is_spare, state = twin is not loader, RandomState()
        audited, replayed = (twin, loader) if is_spare else live.replayable(loader)
        first: list[Any] = []
        source = live.read(_noting_first(audited, first), options)
        # A replayed generator must go on from the random numbers that it has drawn already.
        if is_spare:
            state.restore()
        return cls((replayed, None, None), source, lambda: first[0], steps=options.steps)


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


def _first(loader: Any) -> Any:
    with undisturbed():
        return next(loader_of(loader).start())


def _noting_first(batches: Iterator[Any], first: list[Any]) -> Iterator[Any]:
    for batch in batches:
        if not first:
            first.append(deepcopy(batch))  # The generator may fill the same buffer again.
        yield batch
