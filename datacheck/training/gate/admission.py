"""The audit of what `fit` will see, with what only the gate can know added to its report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from datacheck.auditing import run_audit
from datacheck.errors import UsageError
from datacheck.findings import Finding
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.report import CheckResult, Report
from datacheck.training.gate.axes import stray_softmaxes
from datacheck.training.gate.feeds import Feed, for_audit
from datacheck.training.gate.forward import facts_from
from datacheck.training.gate.overflow import overflows
from datacheck.training.gate.validation import misfits
from datacheck.waivers import Waiver, waived


def audit(
    model: Any,
    feeds: Mapping[str, Feed],
    arguments: Mapping[str, Any],
    options: Options,
    waivers: list[Waiver],
) -> tuple[Report, ModelFacts]:
    train, class_weight = feeds["train"], _class_weight(arguments.get("class_weight"))
    facts = replace(facts_from(model, train.batch), class_weight=class_weight)
    # An input that the model never reads can do no harm, but could make a leaked sample look new.
    options = replace(options, drop=facts.unused, label=None if facts.labels else options.label)
    if train.samples is not None:
        shuffle = arguments.get("shuffle", True)
        buffer = train.samples if shuffle and shuffle != "batch" else 0
        options = replace(options, batch_size=train.batch_size, shuffle_buffer=buffer)

    given = for_audit(model, feeds)
    report = run_audit(given, options, waivers, facts)
    added = [*overflows(report, given, options, facts), *stray_softmaxes(report, facts)]
    if "val" in feeds:
        added += misfits(report, model, train, feeds["val"])
    return replace(
        amended(report, added, waivers),
        passed_over=report.passed_over | dict.fromkeys(facts.unused, "the model does not read it"),
        unchecked="; ".join(filter(None, [report.unchecked, _unchecked(facts)])) or None,
    ), facts


def _class_weight(given: Any) -> dict[int, float] | None:
    try:
        return None if given is None else {int(k): float(each) for k, each in given.items()}
    except (AttributeError, TypeError, ValueError):
        raise UsageError(
            f"class_weight must be a dict from class numbers to weights, not {given!r}"
        ) from None


def amended(report: Report, found: Iterable[Finding], waivers: list[Waiver]) -> Report:
    added = [waived(each, waivers) for each in found]
    failed = {each.check: CheckResult("failed") for each in added if each.blocks(report.strict)}
    findings = [*added, *report.findings]
    return replace(
        report,
        findings=sorted(findings, key=lambda each: (bool(each.waived), each.severity != "error")),
        checks=report.checks | failed,
        unused_waivers=[each for each in report.unused_waivers if not any(map(each.covers, added))],
    )


def _unchecked(model: ModelFacts) -> str | None:
    if model.failure or (model.heads and all(head.family for head in model.heads)):
        return None
    reason = "a loss is not one that datacheck knows" if model.heads else model.unseen
    return f"{reason}, so outputs and labels were not fully checked"
