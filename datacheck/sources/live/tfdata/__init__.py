"""tf.data pipelines. Imported only when the user has given one."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import tensorflow as tf

from datacheck.options import Options
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.live.code import definition
from datacheck.sources.live.loaders import Loader
from datacheck.sources.live.tfdata.rebuild import CannotRebuild, without
from datacheck.sources.live.tfdata.steps import Step
from datacheck.sources.live.tfdata.structure import structure_of
from datacheck.sources.loader_facts import Structure


def loader_of(dataset: Any, options: Options | None) -> Loader:
    last = Step(dataset)
    structure = structure_of(last)
    if (buffer := structure.largest_buffer) and buffer.is_too_large:
        return replace(_unshuffled(last, options), structure=structure, has_own_batches=False)
    epoch = partial(_epoch, last, options, structure)
    return replace(_with_stages(last, options), structure=structure, epoch=epoch)


def _epoch(last: Step, options: Options | None, structure: Structure) -> Loader | None:
    """An endless pipeline without its repeats."""
    try:
        loader = _with_stages(
            Step(without(last, lambda step: step.repeats, keeps_order=True)), options
        )
    except Exception:  # The user's functions are traced again, and may refuse a short batch.
        return None
    return replace(loader, format=f"{loader.format} (without repeat)", structure=structure)


def _unshuffled(last: Step, options: Options | None) -> Loader:
    """For a pipeline that would exhaust memory if it were run."""
    try:
        dataset = without(last, lambda step: step.kind == "Shuffle", same_members=False)
        passed_over = {"the shuffle": "its buffer does not fit in memory"}
    except CannotRebuild:
        dataset = [step for step in last.walk() if step.kind == "Shuffle"][-1].inputs[0].dataset
        passed_over = {"the steps from the first shuffle on": "a buffer does not fit in memory"}
    return replace(_with_stages(Step(dataset), options), passed_over=passed_over)


def _with_stages(last: Step, options: Options | None) -> Loader:
    steps = list(last.walk())[::-1]
    maps = [each for each in steps if each.kind == "Map" or each.is_random]
    fixed = next((at for at, each in enumerate(maps) if each.is_random), len(maps))

    def stage(depth: int) -> Loader:
        later = {id(each.dataset) for each in maps[depth:]}
        dataset = without(last, lambda step: step.repeats or id(step.dataset) in later)
        return _loader(Step(dataset), options)

    stages: dict[Hashable, Callable[[], Loader]] = {
        tuple(each.signature for each in maps[:depth]): partial(stage, depth)
        for depth in (range(fixed, -1, -1) if maps else ())
    }
    loader = _loader(last, options)
    return replace(
        loader, stages=stages, lap=partial(stage, len(maps)) if loader.is_repeated else None
    )


def _loader(last: Step, options: Options | None) -> Loader:
    steps = list(last.walk())
    runs_python = any(step.runs_python for step in steps)
    is_fixed = all(
        type(spec) is tf.TensorSpec and spec.shape.is_fully_defined() for spec in last.specs
    )
    # Samples are read far faster in batches.
    regroups = last.is_batched is False and is_fixed and bool(options and not options.steps)
    if regroups:
        cells = sum(spec.shape.num_elements() for spec in last.specs)
        has_text = any(spec.dtype == tf.string for spec in last.specs)
        size = min(32 if has_text else 1024, BLOCK_BYTES // (8 * cells + 1) + 1)
        last = Step(last.dataset.batch(size))
    generator = next(filter(None, (step.generator for step in steps)), None)
    return Loader(
        owner=generator,
        code=definition(generator),
        format="tf.data (not batched)" if regroups else "tf.data",
        library="tf.data",
        start=partial(iter, last.dataset),
        length=math.inf if last.is_endless else last.length if last.length >= 0 else None,
        may_be_endless=any(
            step.kind == "TakeWhile" or step.calls("(Generator|Repeat)Dataset") for step in steps
        ),
        is_batched=last.is_batched,
        has_own_batches=not regroups,
        is_random=any(step.is_random for step in steps) or (None if runs_python else False),
        is_repeated=any(step.repeats or step.calls("RepeatDataset") for step in steps),
        may_drop=any(step.setting("drop_remainder") for step in steps) or runs_python,
    )
