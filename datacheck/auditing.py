"""The audit: open the data, scan it once, run the checks, and report."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from types import ModuleType
from typing import TYPE_CHECKING, Any

from datacheck.checks import Skipped, catalogue, require_known, schema
from datacheck.checks.advice.dividing import with_names
from datacheck.checks.advice.loaders import Hidden, loaders_of
from datacheck.config import Config
from datacheck.errors import UsageError
from datacheck.findings import Finding
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.report import CheckResult, Report
from datacheck.reports.progress import progress_on_terminal
from datacheck.scan.facts import label_candidates, split_facts
from datacheck.scan.runner import Scan
from datacheck.scan.upstream import upstream_scan
from datacheck.sources.dataset import Dataset
from datacheck.waivers import Waiver, waived
from datacheck.wording import listed

if TYPE_CHECKING:
    from datacheck.rules.declared import Schema

_UPSTREAM = "Samples were compared and numbered before augmentation, padding and repeats."


def audit(
    train: object = None,
    val: object = None,
    test: object = None,
    *,
    waive: Sequence[Mapping[str, Any]] = (),
    config: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Report:
    """Check every sample of the data, and return the report.

    Each split is a path, or anything that `model.fit` takes. A lone argument may name its own
    splits, as a folder with `train/` and `test/` does. `options` are those of the command line,
    with underscores, and override the `config` file's. Raises `UsageError` if the audit cannot
    be done.
    """
    settings = Config() if config is None else Config.load(config)
    return run_audit(
        given_splits(train, val, test) or settings.paths,
        Options.parse(settings.options | options),
        settings.waivers + Waiver.parse_all(waive),
    )


def given_splits(train: object, val: object, test: object) -> dict[str | None, object]:
    named = {"train": train, "val": val, "test": test}
    given: dict[str | None, object] = {k: data for k, data in named.items() if data is not None}
    return {None: train} if list(given) == ["train"] else given


def run_audit(
    given: Mapping[str | None, object],
    options: Options,
    waivers: list[Waiver],
    model: ModelFacts | None = None,
) -> Report:
    """`given` has paths or objects by split, as for `Dataset.open`."""
    scan, report = scan_and_report(given, options, waivers, model)
    scan.close()
    return report


def scan_and_report(
    given: Mapping[str | None, object],
    options: Options,
    waivers: list[Waiver],
    model: ModelFacts | None = None,
) -> tuple[Scan, Report]:
    started, chosen = time.perf_counter(), chosen_checks(options, waivers)
    if not given:
        raise UsageError("there is nothing to audit: give a path, or name one in datacheck.toml")
    measures = {name: check.measure for name, check in chosen.items() if hasattr(check, "measure")}
    declared = schema.load(options.schema)
    rescan = partial(
        Scan.of, options=options, measures=measures, progress=lambda *_: None, model=model
    )
    with progress_on_terminal() as progress:
        scan = Scan.of(Dataset.open(given, options), options, measures, progress, model)
        upstream = cache(partial(upstream_scan, scan, rescan))
        report = report_of(scan, chosen, waivers, "it was not selected", upstream, declared)
        scan.dataset.require_unchanged()
    return scan, replace(report, seconds=time.perf_counter() - started)


def chosen_checks(options: Options, waivers: list[Waiver]) -> dict[str, ModuleType]:
    require_known([*options.select, *options.ignore, *(waiver.check for waiver in waivers)])
    chosen = {
        name: check
        for name, check in catalogue().items()
        if name in (options.select or [name]) and name not in options.ignore
    }
    if not chosen:
        raise UsageError("select and ignore leave no check to run")
    return chosen


def report_of(
    scan: Scan,
    chosen: dict[str, ModuleType],
    waivers: list[Waiver],
    why_no_other: str,
    upstream: Callable[[], Scan | None] = lambda: None,
    declared: Schema | None = None,
) -> Report:
    ranges = schema.adopt(scan, declared or schema.load(scan.options.schema))
    # No choice of checks turns data that was not read into a pass.
    if any(split.damage or not split.size for split in scan.splits.values()):
        chosen = chosen | {"unreadable-data": catalogue()["unreadable-data"]}
    outcomes = {
        name: _run(name, check, scan, waivers, upstream)
        if name in chosen
        else (CheckResult("skipped", why_no_other), [])
        for name, check in catalogue().items()
    }
    findings = [finding for _, found in outcomes.values() for finding in found]
    findings = [replace(each, fix=with_names(scan, each.fix)) for each in findings]
    results = {name: result for name, (result, _) in outcomes.items()}
    return Report(
        splits={name: split_facts(scan, split) for name, split in scan.splits.items()},
        checks=results,
        findings=sorted(findings, key=lambda each: (bool(each.waived), each.severity != "error")),
        label=scan.plan.label,
        label_candidates=[] if scan.plan.label else label_candidates(scan),
        passed_over=scan.dataset.passed_over,
        unused_waivers=[
            waiver
            for waiver in waivers
            if waiver.check in chosen and not any(map(waiver.covers, findings))
        ],
        unchecked=_unchecked(scan, results, [name for name in results if name not in chosen]),
        loader_seconds={name: facts.seconds for name, facts in loaders_of(scan).items()},
        ranges=ranges,
        nullable=scan.options.nullable,
        strict=scan.options.strict,
        origins={name: split.origins for name, split in scan.splits.items()},
    )


def _run(
    name: str,
    check: ModuleType,
    scan: Scan,
    waivers: Iterable[Waiver],
    upstream: Callable[[], Scan | None] = lambda: None,
) -> tuple[CheckResult, list[Finding]]:
    findings: list[Finding] = []
    try:
        if name != "unreadable-data" and not any(split.size for split in scan.splits.values()):
            raise Skipped("no sample could be read")
        findings.extend(waived(replace(each, check=name), waivers) for each in check.judge(scan))
    except Skipped as skipped:
        has_failed = any(finding.blocks(scan.options.strict) for finding in findings)
        if isinstance(skipped, Hidden) and (plain := upstream()):
            result, found = _run(name, check, plain, waivers)
            if result.status == "failed" or (not has_failed and (found or not findings)):
                return result, [replace(each, cause=f"{each.cause} {_UPSTREAM}") for each in found]
        if not has_failed:  # What it warned of before it stopped does not make it a pass.
            is_required = skipped.required or name in scan.options.select
            return CheckResult("skipped", str(skipped), is_required), findings
    except UsageError:
        raise
    except Exception as error:
        return CheckResult("crashed", f"{type(error).__name__}: {error}"), findings
    findings.sort(key=lambda each: -each.count / max(1, each.total))
    has_failed = any(finding.blocks(scan.options.strict) for finding in findings)
    return CheckResult("failed" if has_failed else "passed"), findings


def _unchecked(scan: Scan, results: Mapping[str, CheckResult], left_out: list[str]) -> str | None:
    lacks = {}
    if scan.plan.label is None:
        lacks["no label was found"] = "labels"
    if len(scan.splits) == 1:
        lacks["there is one split"] = "leakage"
    elif not any(map(scan.plan.is_input, scan.plan.traits)):
        lacks["there are no inputs"] = "leakage"
    elif results["split-duplicates"].status == "skipped" and any(
        facts.is_augmented for facts in loaders_of(scan).values()
    ):
        lacks["a loader's samples may change from pass to pass"] = "leakage"
    clauses = []
    if lacks:
        verb = "was" if list(lacks.values()) == ["leakage"] else "were"
        clauses.append(f"{listed(lacks)}, so {listed(lacks.values())} {verb} not checked")
    loaders = loaders_of(scan).items()
    if parts := [f"{facts.part_read} of {name}" for name, facts in loaders if facts.part_read]:
        clauses.append(f"only {listed(parts)} were read")
    if left_out:
        clauses.append(f"{listed(left_out, 2)} did not run")
    return "; ".join(clauses) or None
