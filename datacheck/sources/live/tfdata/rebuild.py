"""A pipeline built again without some of its steps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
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


def without(
    last: Step,
    is_unwanted: Callable[[Step], bool],
    same_members: bool = True,
    keeps_order: bool = False,
) -> Any:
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
        if (step.kind == "Map" or step.pads) and is_unwanted(step):
            return replace(built, has_other_values=True)
        is_idle = step.kind in _IDLE or (step.kind == "Shuffle" and not keeps_order)
        if is_idle or (step.kind == "Take" and built.lacks_repeat):
            return built
        datasets = [each.dataset for each in inputs]
        picks_others = (
            (step.kind in (*CUTTING, "Zip") and built.has_other_order)
            or (step.kind == "Filter" and built.has_other_values)
            # Without its repeat, the shorter side would cut off the longer.
            or (step.kind == "Zip" and built.lacks_repeat and not _are_as_long(datasets))
        )
        is_mixture = step.kind == "DirectedInterleave"
        if is_unwanted(step) or (same_members and picks_others) or (keeps_order and is_mixture):
            raise CannotRebuild
        return replace(built, dataset=_applied(step, datasets))

    return build(last).dataset


def _are_as_long(datasets: list[Any]) -> bool:
    lengths = {Step(each).length for each in datasets} - {int(tf.data.INFINITE_CARDINALITY)}
    return len(lengths) == 1 and min(lengths) >= 0


def _applied(step: Step, inputs: list[Any]) -> Any:
    first = inputs[0]
    if step.kind == "Map":
        return first.map(step.function, num_parallel_calls=step.setting("num_parallel_calls"))
    if step.kind in ("Filter", "FlatMap"):
        return getattr(first, step.method)(step.function)
    if step.kind == "Interleave":
        return first.interleave(step.function, *map(step.setting, ("cycle_length", "block_length")))
    if step.kind == "Shuffle":
        return first.shuffle(*step.arguments, reshuffle_each_iteration=step.reshuffles)
    if step.kind == "PaddedBatch":
        shapes = tf.nest.map_structure(lambda spec: spec.shape[1:], step.dataset.element_spec)
        return first.padded_batch(*step.arguments, shapes, step.setting("padding_values"))
    if step.kind == "Repeat":
        return first.repeat(step.setting("count"))
    if step.kind in (*CUTTING, "Batch", "Unbatch"):
        return getattr(first, step.method)(*step.arguments)
    if step.kind in ("Concatenate", "DirectedInterleave"):
        return reduce(tf.data.Dataset.concatenate, inputs)
    if step.kind == "Zip":
        return tf.data.Dataset.zip(tf.nest.pack_sequence_as(step.setting("datasets"), inputs))
    raise CannotRebuild
