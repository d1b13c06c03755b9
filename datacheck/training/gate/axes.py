"""A softmax along another axis than the classes', as in code ported from channels-first."""

from collections.abc import Iterator

from datacheck.checks.advice.pairings import described
from datacheck.findings import Finding
from datacheck.model_facts import ModelFacts
from datacheck.report import Report


def stray_softmaxes(report: Report, model: ModelFacts) -> Iterator[Finding]:
    for head in model.heads:
        units, width = head.ending.units or 1, head.width or 1
        if not head.is_categorical or head.ending.is_pooled or width == 1:
            continue
        # Several softmaxes side by side may make up the width.
        if units in head.shape and width % units:
            yield Finding(
                check="output-loss-mismatch",
                severity="error",
                split="train",
                count=report.splits["train"].samples,
                total=report.splits["train"].samples,
                message=f"{described(head.ending)} runs along an axis of {units:,}, "
                f"but {head.loss} has its {width:,} classes on axis {head.class_axis}",
                cause="The outputs are shared out among places or samples, so they do not say "
                "which class is the likeliest.",
                fix="# Where the model is defined, take the softmax along the classes: "
                f"axis={head.class_axis}",
            )
