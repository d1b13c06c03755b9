"""What a pipeline's shuffle buffers would hold, found without filling them."""

import math
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from datacheck.sources.live.tfdata.steps import Step
from datacheck.sources.loader_facts import Buffer

_PROBED = 8
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory() -> float:
    limits = [math.inf]
    with suppress(AttributeError, ValueError):  # Windows has no sysconf.
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits)


def largest_buffer(last: Step) -> Buffer | None:
    """Earliest first, since measuring a buffer runs the steps before it."""
    buffers = []
    for step in reversed([each for each in last.walk() if each.kind == "Shuffle"]):
        with suppress(tf.errors.OpError):  # The pass will meet the same error, and report it.
            buffers.append(_buffer(step))
        if buffers and buffers[-1].is_too_large:
            break
    return max(buffers, key=lambda each: each.bytes, default=None)


def _buffer(shuffle: Step) -> Buffer:
    [source], [size] = shuffle.inputs, shuffle.arguments
    # A negative size asks for the whole dataset.
    held = min(each if each >= 0 else math.inf for each in (size, source.length))
    each, room = max(1.0, _element_bytes(source)), memory()
    if held * each > room / 2 and source.length < 0 and room < math.inf:
        enough = int(min(held, room // each + 1))
        if source.is_endless:
            held = held if held < math.inf else enough
        elif (found := _count(source.dataset.take(enough))) < enough or held == math.inf:
            held = found
    return Buffer(shuffle.call, int(held if held < math.inf else 0), held * each, room)


def _count(dataset: Any) -> int:
    return int(dataset.reduce(np.int64(0), lambda count, _: count + 1))


def _element_bytes(step: Step) -> float:
    is_fixed = all(
        type(spec) is tf.TensorSpec and spec.shape.is_fully_defined() and spec.dtype.is_numeric
        for spec in step.specs
    )
    if is_fixed:
        return float(sum(spec.shape.num_elements() * spec.dtype.size for spec in step.specs))
    sizes = [
        sum(map(_bytes, filter(tf.is_tensor, tf.nest.flatten(element, expand_composites=True))))
        for element in step.dataset.take(_PROBED)
    ]
    return float(np.mean(sizes or [0]))


def _bytes(tensor: Any) -> int:
    if tensor.dtype == tf.string:
        return int(np.sum(tf.strings.length(tensor)))
    return int(tf.size(tensor)) * int(tensor.dtype.size)
