"""An output whose activation, range or shape is not what its loss expects.

**Why it matters.** Keras trains such a model without a word. A ReLU on logits can never say that a
class is less likely than even, and has no gradient where it tries. Raw logits in a loss that wants
probabilities are clipped. Shapes that broadcast compare each label with the wrong outputs.

**What it finds.** From one forward pass, however the model was written: a ReLU on logits, also just
before a softmax or a sigmoid; probabilities given as logits, or squashed twice; logits given as
probabilities; a softmax or a categorical loss over one unit; a softmax along the wrong axis; shapes
that differ after Keras has mended what it can; and a model that cannot take a batch at all. From
every input: indices beyond an `Embedding`'s rows, and values that a cast to an integer type spoils.
From every label: targets that the output cannot reach, an error when they hold 1% of the labels'
variance and else a warning. Pairings that train but cap or skew the predictions, such as tanh on
logits, are warnings.

**Limit.** It needs a model, so it runs in `fit` and `train`. Of a custom loss, it checks what any
cross-entropy inside it is given, and that (n,) is not set against (n, 1).

**When to waive it.** The shapes are meant to broadcast, as for several guesses at one target.
"""

from collections.abc import Hashable, Iterator
from math import inf, isfinite

import numpy as np

from datacheck.checks.advice import heads, pairings
from datacheck.checks.advice.pairings import Mismatch
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.model_facts import ROUNDING, Head
from datacheck.scan.cells.tally import Tally
from datacheck.scan.plan import Plan
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import brief, part_of

RANK = 130

_NOTABLE_SHARE = 0.01


def measure(block: Block, plan: Plan) -> tuple[heads.Counts, dict[int, float]]:
    """For each head, the labels out of its reach, and the squared error that they leave."""
    tallies: dict[Hashable, Tally] = {}
    errors = {}
    for at, head in heads.known_heads(plan.model):
        low, high = head.ending.low, head.ending.high
        is_bounded = _is_regression(head) and (low, high) != (-inf, inf)
        if not (is_bounded or _shares_out(head)):
            continue
        if (labels := heads.labels_in(block, head, plan)) is None or labels.mask is None:
            continue
        values = labels.values.astype(np.float64)
        least, most = head.label_range
        is_invalid = labels.mask | (values < least - ROUNDING) | (values > most + ROUNDING)
        beyond = np.where(is_invalid, 0, np.maximum(0, np.maximum(low - values, values - high)))
        if is_bounded:
            tallies[at] = heads.tally(beyond > ROUNDING * min(1, high - low), labels)
            errors[at] = float(np.vdot(beyond, beyond))
        elif labels.offsets is None and values.ndim > 1:
            rows = values.sum(axis=-1, keepdims=True) > 1.5
            tallies[at] = heads.tally(rows & (values > 0), labels)
    return (tallies, block.size), errors


def judge(scan: Scan) -> Iterator[Finding]:
    model, size = heads.model_of(scan), scan.training.size

    def about_model(found: Mismatch, feature: str | None = None) -> Finding:
        return Finding(
            split=scan.training.name, feature=feature, count=size, total=size, **vars(found)
        )

    if model.failure and size:
        yield about_model(pairings.refusal(model.failure))
    for at, head in enumerate(model.heads):
        name = heads.label_name(head, scan.plan)
        found = pairings.of_shapes(head) or pairings.of_activation(head)
        if found and found.severity == "error":
            yield about_model(found, name)
            continue
        splits = scan.splits.values()
        beyond = [each for split in splits for each in _unreachable(split, at, head, name)]
        yield from beyond
        if found and not (beyond and _shares_out(head)):
            yield about_model(found, name)
    yield from map(about_model, dict.fromkeys(filter(None, map(pairings.of_use, model.uses))))
    if not heads.known_heads(model):
        raise heads.no_known_head(model)


def _is_regression(head: Head) -> bool:
    return head.wants in ("values", "rates") and not head.is_categorical


def _shares_out(head: Head) -> bool:
    """A softmax under a loss that judges each unit alone."""
    is_softmax = head.ending.activation == "softmax" and head.ending.units == head.shape[-1]
    return is_softmax and head.loss.startswith("binary")


def _unreachable(split: Split, at: int, head: Head, name: str | None) -> Iterator[Finding]:
    measured = split.measured("output-loss-mismatch")
    if (found := heads.merged([counts for counts, _ in measured]).get(at)) is None:
        return
    ending, samples = head.ending, found.samples
    output = pairings.described(ending)
    if _shares_out(head):
        is_error, what = True, f"several classes at once, which {output} cannot give"
        cause = "A softmax shares a total of 1 among the classes. Independent ones need a sigmoid."
        fix = pairings.without(ending, head.compiled_with(from_logits=True))
    else:
        features = [split.features[key].values for key in heads.label_features(split, name)]
        variance = sum(each.count * each.deviation**2 for each in features)
        is_error = sum(errors.get(at, 0) for _, errors in measured) >= _NOTABLE_SHARE * variance
        low, high = heads.label_span(split, name)
        limits = (("below", ending.low), ("above", ending.high))
        beyond = " or ".join(f"{side} {brief(end)}" for side, end in limits if isfinite(end))
        what = f"labels {beyond}, where {output} cannot go"
        cause = f"The labels run from {brief(low)} to {brief(high)}, and so must the output."
        fix = pairings.without(ending)
    yield Finding(
        severity="error" if is_error and not head.is_masked else "warning",
        split=split.name,
        feature=name,
        count=len(samples),
        total=split.size,
        samples=samples,
        message=f"{part_of(len(samples), split.size, 'sample')} have {what}",
        where=place(split, samples[0], found.first_cell),
        cause=cause,
        fix=fix,
    )
