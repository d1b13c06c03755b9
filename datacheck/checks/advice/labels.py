"""Why labels that a loss cannot take came to be, and how to mend them."""

from dataclasses import dataclass, replace
from math import inf
from typing import Literal, get_args

from datacheck.findings import Severity
from datacheck.model_facts import Head, Shape
from datacheck.wording import brief

Fault = Literal["class", "fraction", "range", "sum", "margin", "zero margin", "zero"]
FAULTS: tuple[Fault, ...] = get_args(Fault)


@dataclass(frozen=True)
class Advice:
    what: str  #: completes "these samples have"
    cause: str
    fix: str
    severity: Severity = "error"


BAD_WEIGHTS = Advice(
    "a weight that is negative or not finite",
    "A negative weight rewards the model for being wrong, and a NaN poisons the step.",
    "is_sound = np.isfinite(sample_weight) & (sample_weight >= 0)\n"
    "sample_weight = np.where(is_sound, sample_weight, 0)",
)
NO_WEIGHTS = Advice(
    "a weight of zero",
    "The loss is zero whatever the model says. Fractions may have been cast to integers.",
    "sample_weight = None",
)
NO_CLASS_WEIGHTS = replace(NO_WEIGHTS, fix="class_weight = None")


def advise(fault: Fault, head: Head, low: float, high: float) -> Advice:
    """`low` and `high` are the labels' extremes."""
    y = head.label_code
    if fault == "class":
        return _class(head, low, high)
    if fault == "fraction":
        return Advice(
            "a fractional class",
            "Keras cuts the fraction off. The labels were scaled, interpolated in a resize, or are "
            "a quantity, which needs a regression loss.",
            f"# Resize masks by nearest neighbour. If these are classes all the same:\n"
            f"{y} = np.clip(np.rint({y}), 0, {head.label_range[1]})",
        )
    if fault == "sum":
        advice = Advice(
            f"labels that do not sum to 1, as {head.loss} expects",
            "One-hot coding gives a row of zeros for a class beyond its depth, and such a row "
            "teaches nothing. Several classes at once need a sigmoid and a binary loss.",
            _dropping(head, f"abs(np.sum({y}, axis={head.class_axis}) - 1) > 0.02"),
            "warning",
        )
    elif fault == "zero":
        advice = Advice(
            f"a label of zero, by which {head.loss} divides",
            "Keras divides by 1e-7 instead, so these samples outweigh all the rest.",
            head.compiled_with("mean_absolute_error"),
            "warning",
        )
    elif fault in ("margin", "zero margin"):
        advice = Advice(
            f"labels other than -1 and 1, which {head.loss} takes",
            "Keras reads 0 and 1 as -1 and 1, but only in a batch that holds nothing else.",
            f"# For two classes:\n{y} = np.where({y} > {brief((low + high) / 2)}, 1, -1)",
        )
    else:
        advice = _range(head, low, high)
    return replace(advice, severity="warning") if head.is_masked else advice


def _class(head: Head, low: float, high: float) -> Advice:
    y, last = head.label_code, head.label_range[1]
    span = f"The labels run from {brief(low)} to {brief(high)}"
    if (low, high) == (1, last + 1):
        cause, fix = f"{span}, but Keras counts classes from 0.", f"{y} = {y} - 1"
    elif (low == -1 and high <= last) or (high == 255 > last + 1 and low >= 0):
        mark = int(low if low < 0 else high)
        cause = f"{span}, and {mark} often marks a sample or a pixel that has no label."
        fix = head.compiled_with(ignore_class=mark)
    else:
        cause = f"{span}: the last layer has too few units, or some labels are not classes."
        fix = (
            f"# If these are real classes, give the last layer {int(high) + 1:,} units. If not:\n"
            if high > last
            else ""
        ) + _dropping(head, f"({y} < 0) | ({y} > {last})")
    return Advice(f"a class outside 0 to {last}, the units of the output", cause, fix)


def _range(head: Head, low: float, high: float) -> Advice:
    y, (least, most) = head.label_code, head.label_range
    cause = f"The labels run from {brief(low)} to {brief(high)}"
    if most == inf:
        what = f"negative labels, which {head.loss} cannot take"
        fix = "# For a signed quantity, use mean_squared_error. If they mark gaps:\n"
        return Advice(what, f"{cause}.", fix + _dropping(head, f"{y} < 0"))
    what = f"labels outside {least} to {most}, the range of {head.loss}"
    fix = (
        f"# If {brief(low)} and {brief(high)} stand for no and yes, rescale every split alike.\n"
        f"{y} = ({y} - {low:g}) / {high - low or 1:g}\n"
        "# If they mark gaps, give them no weight. More classes need a categorical loss."
    )
    return Advice(
        what, f"{cause}. Beyond its range the loss has no floor.", fix.replace("- -", "+ ")
    )


def _dropping(head: Head, bad_cells: str) -> str:
    y = head.label_code
    return (
        f"keep = ~np.reshape({bad_cells}, (len({y}), -1)).any(axis=1)\n"
        "x, y = keras.tree.map_structure(lambda each: each[keep], (x, y))"
    )


def misencoded(head: Head) -> Advice:
    kept = {key: head.arguments[key] for key in ("from_logits", "axis") if key in head.arguments}
    cause = "A sparse loss takes class numbers, and the others take a one-hot row."
    if head.is_sparse:
        fix = head.compiled_with(head.loss.removeprefix("sparse_"), **kept)
        return Advice(f"one-hot labels, but {head.loss} takes class numbers", cause, fix)
    y = head.label_code
    fix = (
        head.compiled_with(f"sparse_{head.loss}", **kept)
        if "crossentropy" in head.loss
        else f"{y} = keras.utils.to_categorical({y}, {head.width})"
    )
    return Advice(f"class numbers, but {head.loss} takes one-hot labels", cause, fix)


def text(head: Head) -> Advice:
    y = head.label_code
    return Advice(
        f"text for labels, but {head.loss} takes numbers",
        "Keras does not turn the names of classes into numbers.",
        f"# Number every split with the same `classes`.\n"
        f"classes, {y} = np.unique({y}, return_inverse=True)",
    )


def unlike_training(shape: Shape, trained: Shape) -> Advice:
    return Advice(
        f"labels shaped {shape}, where training's are {trained}",
        "One split's labels were one-hot coded or reshaped, and the other's were not.",
        "# Pass the labels of every split through the same code.",
    )
