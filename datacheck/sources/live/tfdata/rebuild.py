"""A pipeline built again without some of its steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf

from datacheck.sources.live.tfdata.steps import CUTTING, Step

#: Steps that change neither the samples nor their order.
_IDLE = ("Prefetch", "Cache", "Options", "AssertCardinality")


class CannotRebuild(Exception):
    pass


@dataclass(frozen=True)
class _Built:
    dataset: Any
    has_other_order: bool = False
    has_other_values: bool = False
    lacks_repeat: bool = False


def without(last: Step, is_unwanted: Callable[[Step], bool], same_members: bool = True) -> Any:
    """Raises CannotRebuild at an unknown step, or one that would then choose other samples."""

    def build(step: Step) -> _Built:
        inputs = [build(each) for each in step.inputs]
        pairs = zip(inputs, step.inputs, strict=True)
        if not is_unwanted(step) and all(new.dataset is old.dataset for new, old in pairs):
            return _Built(step.dataset)
        if not inputs:
            raise CannotRebuild
        built = _Built(
            inputs[0].dataset,
            any(each.has_other_order for each in inputs) or step.kind == "Shuffle",
            any(each.has_other_values for each in inputs),
            any(each.lacks_repeat for each in inputs),
        )
        if step.kind == "Repeat" and is_unwanted(step):
            return replace(built, lacks_repeat=True)
        if step.kind in ("Map", "PaddedBatch") and is_unwanted(step):
            return replace(built, has_other_values=True)
        if step.kind in (*_IDLE, "Shuffle") or (step.kind == "Take" and built.lacks_repeat):
            return built
        picks_others = (step.kind in (*CUTTING, "Zip") and built.has_other_order) or (
            step.kind == "Filter" and built.has_other_values
        )
        if is_unwanted(step) or (same_members and picks_others):
            raise CannotRebuild
        return replace(built, dataset=_applied(step, [each.dataset for each in inputs]))

    return build(last).dataset


def _applied(step: Step, inputs: list[Any]) -> Any:
    first = inputs[0]
    if step.kind == "Map":
        return first.map(step.function, num_parallel_calls=step.setting("num_parallel_calls"))
    if step.kind == "Filter":
        return first.filter(step.function)
    if step.kind == "Repeat":
        return first.repeat(step.setting("count"))
    if step.kind in (*CUTTING, "Batch", "Unbatch"):
        return getattr(first, step.method)(*step.arguments)
    if step.kind == "Concatenate":
        return first.concatenate(inputs[1])
    if step.kind == "Zip":
        return tf.data.Dataset.zip(tf.nest.pack_sequence_as(step.setting("datasets"), inputs))
    raise CannotRebuild
