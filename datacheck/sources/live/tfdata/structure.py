"""The arrangements of steps that spoil a split, a pairing or a shuffle."""

import os
import re
from collections.abc import Hashable
from dataclasses import replace

import tensorflow as tf

from datacheck.sources.live.tfdata.buffers import largest_buffer
from datacheck.sources.live.tfdata.steps import BATCHING, CUTTING, EXPANDING, Step
from datacheck.sources.loader_facts import Buffer, Call, Cut, Stale, Structure, Zipped


def structure_of(last: Step) -> Structure:
    directory, files = _directory(last)
    return Structure(
        cut=_cut(last),
        zipped=_zipped(last),
        stale=_stale(last),
        largest_buffer=largest_buffer(last),
        sample_buffer=_sample_buffer(last),
        directory=directory,
        files=files,
    )


def _cut(last: Step) -> Cut | None:
    for cut in (step for step in last.walk() if step.kind in CUTTING):
        [source], count = cut.inputs, cut.arguments[0]
        keeps_all = {"Take": count < 0 or count >= source.length >= 0, "Skip": count == 0}
        if keeps_all.get(cut.kind, count == 1):
            continue
        # A cache fixes the order, and after a repeat a cut only sets the length of an epoch.
        for step in source.walk(until=("Cache", "Repeat")):
            if step.reshuffles:
                is_cached = cut not in last.walk(until=("Cache",))
                return Cut(_shuffle_call(step, source), cut.call, cut.kind == "Skip", is_cached)
    return None


def _shuffle_call(shuffle: Step, last: Step) -> Call:
    """Keras adds a shuffle that the user never wrote."""
    for step in last.walk():
        if (name := _maker(step)) and step.inputs[0].dataset is shuffle.dataset:
            return replace(shuffle.call, text=f"{name}(...)")
    return shuffle.call


def _maker(step: Step) -> str | None:
    module = getattr(step.function, "__module__", None) or ""
    found = re.fullmatch(r"keras\..*\.(image|text|audio)_dataset_utils", module)
    return f"{found[1]}_dataset_from_directory" if found else None


def _directory(last: Step) -> tuple[Call | None, frozenset[bytes]]:
    for step in last.walk(until=(*CUTTING, "Filter", "TakeWhile")):
        if name := _maker(step):
            slices = [each for each in step.walk() if each.kind == "TensorSlice"]
            paths = [each for each in slices if each.specs[0].dtype == tf.string]
            files = [file for each in paths for file in each.setting("tensors")[0].numpy()]
            return Call(f"{name}(...)", step.call.place), frozenset(map(os.path.abspath, files))
    return None, frozenset()


def _zipped(last: Step) -> Zipped | None:
    for step in (each for each in last.walk() if each.kind == "Zip"):
        branches = [each for each in step.inputs if _is_half_of_a_pair(each)]
        is_matched = len({each.length for each in branches}) == 1
        # Two readers of one shuffle get successive epochs of it.
        read = [
            id(each.dataset) for branch in branches for each in branch.walk() if each.reshuffles
        ]
        if is_matched and (len(set(map(_order, branches))) > 1 or len(set(read)) < len(read)):
            calls = [each.call for branch in branches for each in branch.walk() if each.shuffles]
            are_alike = len({tuple(each.specs) for each in branches}) == 1
            call = Call("Dataset.zip(...)", step.call.place)
            return Zipped(call, tuple(dict.fromkeys(calls)), are_alike)
    return None


def _is_half_of_a_pair(branch: Step) -> bool:
    """Not samples with labels of their own, as for mixup, nor a stream of seeds or noise."""
    steps = list(branch.walk())
    is_counter = steps[-1].kind == "Tensor" and not any(each.kind in EXPANDING for each in steps)
    is_noise = steps[-1].kind == "Random" or (
        steps[-1].kind == "Range" and any(each.is_random for each in steps)
    )
    return not isinstance(branch.dataset.element_spec, tuple) and not (is_noise or is_counter)


def _order(branch: Step) -> Hashable:
    """Equal for branches that give their samples in the same order."""
    orders = []
    for step in (each for each in branch.walk() if each.shuffles):
        seeds = int(step.setting("seed")), int(step.setting("seed2"))
        which = seeds if any(seeds) else id(step.dataset)
        size = min(each for each in (*step.arguments, step.length, 1 << 62) if each >= 0)
        orders.append((size, which, step.reshuffles))
    return tuple(orders)


def _stale(last: Step) -> Stale | None:
    found = Stale("unshuffled")
    step, holds_batches = last, True
    while True:
        holds_batches &= step.kind not in EXPANDING
        if step.kind == "Cache":
            shuffle = next((each for each in step.walk() if each.reshuffles), None)
            if shuffle and found.reason != "batched":
                return Stale("cached", _shuffle_call(shuffle, step), step.call)
            return found
        if step.reshuffles:
            batch = next((each for each in step.walk() if each.kind in BATCHING), None)
            if not (batch and holds_batches and step.is_batched):
                return None
            found = Stale("batched", step.call, batch.call)
        elif step.shuffles and found.reason == "unshuffled":
            found = Stale("frozen", step.call)
        if step.kind == "DirectedInterleave" or step.calls("Shuffle|GeneratorDataset"):
            return None
        if not step.inputs:
            return found
        # Batches that are batched again were windows.
        holds_batches &= step.kind not in BATCHING
        step = step.inputs[0]


def _sample_buffer(last: Step) -> Buffer | None:
    for step in last.walk(until=EXPANDING):
        if step.shuffles and not step.is_batched:
            return Buffer(_shuffle_call(step, last), step.arguments[0])
    return None
