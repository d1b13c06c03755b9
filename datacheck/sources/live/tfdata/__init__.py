"""tf.data pipelines. Imported only when the user has given one."""

import math
from functools import partial
from typing import Any

import tensorflow as tf

from datacheck.sources.live.loaders import Loader
from datacheck.sources.live.tfdata.steps import Step


def loader_of(dataset: Any) -> Loader:
    last = Step(dataset)
    length = int(dataset.cardinality())
    return Loader(
        "tf.data",
        partial(iter, dataset),
        math.inf if last.is_endless else length if length >= 0 else None,
        _is_batched(last),
        any(step.kind in ("Generator", "TakeWhile") for step in last.walk()),
    )


def _is_batched(last: Step) -> bool | None:
    shapes = [spec.shape for spec in tf.nest.flatten(last.dataset.element_spec) if spec is not None]
    if any(shape.rank == 0 for shape in shapes):
        return False
    if len({shape[0] for shape in shapes if shape.rank} - {None}) > 1:
        return False
    return last.is_batched
