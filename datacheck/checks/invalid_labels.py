"""Labels and weights that the loss cannot take.

**Why it matters.** A class number beyond the output's width stops training on a CPU and gives NaN
on a GPU. A fractional one is cut to a whole number. A label of 2, 255 or -1 makes a binary
cross-entropy fall without limit, and a negative weight rewards the model for being wrong.

**What it finds.** In every sample: labels outside the output's width or the loss's range,
fractional classes, one-hot labels for a sparse loss and the reverse, text, and sample or class
weights that are negative, not finite or all zero. These are warnings: rows for a categorical loss
that do not sum to 1, zeros for a percentage error, a class weight for a class that cannot occur,
and labels that a Keras mask may be hiding. Soft labels, `ignore_class` and labels with no weight
pass.

**Limit.** It needs a model, so it runs in `fit` and `train`. What a custom loss takes is not known.

**When to waive it.** The labels are counts, given to a categorical loss on purpose.
"""

from collections.abc import Hashable, Iterator
from math import inf, isfinite

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice import heads, labels
from datacheck.checks.advice.pairings import is_misencoded
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.model_facts import ROUNDING, Head, ModelFacts
from datacheck.scan.cells.tally import Tally
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block, Column
from datacheck.sources.parts import WEIGHT
from datacheck.wording import listed, part_of

RANK = 120

#: Half-precision soft labels sum to 1 only this nearly.
_SUM_ROUNDING = 0.02


def measure(block: Block, plan: Plan) -> heads.Counts:
    tallies: dict[Hashable, Tally] = {}
    if plan.model is None:
        return tallies, block.size
    for at, head in heads.known_heads(plan.model):
        if _may_be_faulty(head) and (column := heads.labels_in(block, head, plan)) is not None:
            for fault, flags in _faults(head, column):
                tallies[at, fault] = heads.tally(flags, column)
    for name, column in block.columns.items():
        if _is_weight(name) and column.kind == "number":
            is_sound = np.isfinite(column.values) & (column.values >= 0)
            tallies[name] = heads.tally(~is_sound, column)
    return tallies, block.size


def judge(scan: Scan) -> Iterator[Finding]:
    model = heads.model_of(scan)
    for split in scan.splits.values():
        tallies = heads.merged(split.measured("invalid-labels"))
        for at, head in heads.known_heads(model):
            name = heads.label_name(head, scan.plan)
            if advice := _wholly_wrong(head, split, scan.training, name):
                yield _finding(split, name, advice)
                continue
            for fault in labels.FAULTS:
                if found := tallies.get((at, fault)):
                    low, high = heads.label_span(split, name)
                    if fault == "zero margin" and low >= 0:
                        continue
                    advice = labels.advise(fault, head, low, high)
                    yield _finding(split, name, advice, found)
        for name in filter(_is_weight, split.features):
            values = split.features[name].values
            if found := tallies.get(name):
                yield _finding(split, name, labels.BAD_WEIGHTS, found)
            elif values.count and values.zeros == values.count and name == WEIGHT:
                yield _finding(split, name, labels.NO_WEIGHTS)
    yield from _class_weights(scan, model)
    if not heads.known_heads(model):
        raise heads.no_known_head(model)


def _is_weight(name: str) -> bool:
    return f"{name}.".startswith(f"{WEIGHT}.")


def _may_be_faulty(head: Head) -> bool:
    """With one unit for many classes, the fault is the model's."""
    if head.is_categorical:
        return head.width != 1 and not is_misencoded(head)
    return head.label_range != (-inf, inf) or "percentage" in head.loss


def _faults(head: Head, column: Column) -> Iterator[tuple[labels.Fault, Array]]:
    values, (low, high) = column.values, head.label_range
    values = values if values.dtype.kind == "f" and values.itemsize > 2 else values.astype(float)
    if head.is_sparse:
        counts = values != head.arguments.get("ignore_class", 0)
        is_fractional = values != np.floor(values)
        yield "class", counts & ~is_fractional & ((values < low) | (values > high))
        yield "fraction", is_fractional
    elif head.wants == "margins":
        # Keras turns 0 into -1 only in a batch that holds nothing but 0 and 1.
        yield "margin", (np.abs(values) != 1) & (values != 0)
        yield "zero margin", values == 0
    elif "percentage" in head.loss:
        yield "zero", values == 0
    else:
        is_outside = (values < low - ROUNDING) | (values > high + ROUNDING)
        yield "range", is_outside
        is_stacked = column.offsets is None and values.ndim == len(head.shape) > 1
        if head.loss.startswith("categorical") and head.wants != "values" and is_stacked:
            axis = head.class_axis
            is_off = np.abs(values.sum(axis, keepdims=True) - 1) > _SUM_ROUNDING
            is_off &= ~is_outside.any(axis, keepdims=True)
            yield "sum", np.broadcast_to(is_off, values.shape)


def _wholly_wrong(
    head: Head, split: Split, training: Split, name: str | None
) -> labels.Advice | None:
    if not split.size or (split is not training and head.has_text_labels):
        return None
    if split is training:
        if head.has_text_labels:
            return labels.text(head)
        return labels.misencoded(head) if is_misencoded(head) else None
    if name not in split.features or name not in training.features or is_misencoded(head):
        return None
    shapes = [[n for n in each.features[name].shape if n != 1] for each in (split, training)]
    if len(shapes[0]) == len(shapes[1]) or None in shapes[0] + shapes[1]:
        return None
    return labels.unlike_training(split.features[name].shape, training.features[name].shape)


def _finding(
    split: Split, name: str | None, advice: labels.Advice, found: Tally | None = None
) -> Finding:
    samples = np.arange(split.size) if found is None else found.samples
    return Finding(
        severity=advice.severity,
        split=split.name,
        feature=name,
        count=len(samples),
        total=split.size,
        samples=samples,
        message=f"{part_of(len(samples), split.size, 'sample')} have {advice.what}",
        where=place(split, samples[0], found.first_cell) if found else None,
        cause=advice.cause,
        fix=advice.fix,
    )


def _class_weights(scan: Scan, model: ModelFacts) -> Iterator[Finding]:
    weights = model.class_weight or {}
    classifiers = [h for h in model.heads if h.wants in ("probabilities", "logits")]
    classes = range(max(2, classifiers[0].width or 0)) if classifiers else weights
    bad = [key for key, value in weights.items() if not (isfinite(value) and value >= 0)]
    stray = [key for key in weights if key not in classes]
    if classifiers and not any(weights.get(key, 1) for key in classes):
        yield _finding(scan.training, "class_weight", labels.NO_CLASS_WEIGHTS)
    if not (keys := bad or stray):
        return
    what = "negative or not finite" if bad else "for no class that the output has"
    yield Finding(
        severity="error" if bad else "warning",
        split=scan.training.name,
        feature="class_weight",
        count=len(keys),
        total=len(weights),
        message=f"class_weight at {listed(map(str, keys))} is {what}",
        cause="A class with no samples divides by zero when weights are worked out from counts."
        if bad
        else "Keras counts classes from 0, and gives a weight of 1 to any that is not named.",
        fix=f"class_weight = {{k: w for k, w in class_weight.items() if k not in {keys}}}",
    )
