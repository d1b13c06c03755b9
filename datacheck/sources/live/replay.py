"""Audit a generator that runs only once, and still train on every batch."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np

from datacheck.sources.live.spool import Spool
from datacheck.sources.live.tensors import is_a


def replayable(batches: Iterator[Any]) -> tuple[Iterator[Any], Iterator[Any]]:
    """Two generators: one for the audit, and one to use after it, which starts from the beginning.

    What the first has yielded waits on disk, and comes back in the same types.
    """
    spool, kept = Spool(), deque[Callable[[], Any]]()

    def for_audit() -> Iterator[Any]:
        for batch in batches:
            kept.append(_keep(batch, spool))
            yield batch

    def for_training() -> Iterator[Any]:
        while kept:
            yield kept.popleft()()
        # `yield from` would close the user's generator along with this one.
        for batch in batches:  # noqa: UP028
            yield batch

    return for_audit(), for_training()


def _keep(value: Any, spool: Spool) -> Callable[[], Any]:
    kind = type(value)
    if isinstance(value, dict):
        entries = {key: _keep(each, spool) for key, each in value.items()}
        emptied = value.copy()
        emptied.clear()
        return lambda: emptied | {key: read() for key, read in entries.items()}
    if isinstance(value, list | tuple):
        items = [_keep(each, spool) for each in value]
        return lambda: getattr(kind, "_make", kind)(read() for read in items)
    if isinstance(value, np.ma.MaskedArray):
        parts = _keep((value.data, value.mask, value.fill_value), spool)
        return lambda: np.ma.array(
            **dict(zip(("data", "mask", "fill_value"), parts(), strict=True))
        )
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return spool.keep(value)
    if is_a(value, "tensorflow", "Tensor"):
        array, dtype = _keep(np.asarray(value), spool), value.dtype
        return lambda: sys.modules["tensorflow"].constant(array(), dtype)
    if is_a(value, "tensorflow", "RaggedTensor", "SparseTensor"):
        tf = sys.modules["tensorflow"]
        spec = tf.type_spec_from_value(value)
        parts = _keep(tf.nest.flatten(value, expand_composites=True), spool)
        return lambda: tf.nest.pack_sequence_as(spec, parts(), expand_composites=True)
    if is_a(value, "torch", "Tensor") and not (value.is_sparse or value.is_nested):
        torch, dtype, shape, device = sys.modules["torch"], value.dtype, value.shape, value.device
        raw = spool.keep(value.detach().contiguous().view(-1).view(torch.uint8).numpy(force=True))
        return lambda: torch.from_numpy(raw()).view(dtype).reshape(shape).to(device)
    copy = deepcopy(value)
    return lambda: copy
