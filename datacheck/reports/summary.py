"""What every format for people says round the findings, as text that has yet to be made safe."""

from pathlib import PurePath

from datacheck.report import FeatureFacts, Report
from datacheck.reports.groups import KINDS, by_check, kind_of
from datacheck.wording import counted, listed

_MOST_REASONS, _MOST_SKIPPED = 8, 12


def contents(report: Report, name: str) -> str:
    """Of a split, to follow the number of its samples."""
    split = report.splits[name]
    parts = [counted(len(split.features), "feature"), listed(split.formats)]
    parts += [counted(split.files, "file")] if split.files else []
    if name in report.loader_seconds:
        parts.append(f"{report.loader_seconds[name]:,.1f} s in the loader itself")
    return ", ".join(filter(None, parts))


def notes(report: Report) -> list[tuple[str, str]]:
    """On what was read, each after its topic."""
    found = []
    if candidates := " or ".join(report.label_candidates):
        found.append(("no label", f"if it is {candidates}, name it with --label"))
    reasons: dict[str, list[str]] = {}
    for what, reason in report.passed_over.items():
        is_path = PurePath(what).suffix and len(PurePath(what).parts) > 1
        reasons.setdefault(reason, []).append(PurePath(what).name if is_path else what)
    passed_over = [f"{listed(names, 3)}: {reason}" for reason, names in reasons.items()]
    if len(passed_over) > _MOST_REASONS:
        passed_over[_MOST_REASONS:] = ["more, which --format json lists"]
    return found + [("passed over", text) for text in passed_over]


def checks_run(report: Report) -> dict[str, list[str]]:
    """By the worst kind of finding, worst first."""
    findings, ran = by_check(report), {kind: list[str]() for kind in KINDS}
    for name, result in report.checks.items():
        if result.status in ("passed", "failed"):
            ran[kind_of(findings[name])].append(name)
    return {kind: names for kind, names in ran.items() if names}


def checks_skipped(report: Report) -> list[tuple[str, str]]:
    """The names that share a reason, and the reason."""
    reasons: dict[str, list[str]] = {}
    for name, result in report.checks.items():
        if result.status == "skipped" and not result.required:
            reasons.setdefault(result.reason or "", []).append(name)
    return [
        (", ".join(names) if len(names) <= _MOST_SKIPPED else listed(names, 3), reason)
        for reason, names in reasons.items()
    ]


def checks_unfinished(report: Report) -> list[str]:
    return [
        f"{name} {'crashed' if result.status == 'crashed' else 'could not run'}: {result.reason}"
        for name, result in report.checks.items()
        if result.is_unfinished
    ]


def checks_tally(report: Report) -> str:
    ran = sum(map(len, checks_run(report).values()))
    unfinished = len(checks_unfinished(report))
    counts = {"ran": ran, "skipped": len(report.checks) - ran - unfinished}
    counts["could not run"] = unfinished
    return ", ".join(f"{count} {what}" for what, count in counts.items() if count)


def unused_waivers(report: Report) -> list[str]:
    scopes = ("/".join(filter(None, [w.split, w.feature])) for w in report.unused_waivers)
    return [
        f"The waiver for {waiver.check}{scope and f' on {scope}'} covers no finding."
        for waiver, scope in zip(report.unused_waivers, scopes, strict=True)
    ]


def feature_kinds(report: Report) -> dict[str | None, str]:
    """The worst kind of finding on each feature that has any, worst first."""
    kinds: dict[str | None, str] = {}
    for finding in report.findings:
        kinds.setdefault(finding.feature, kind_of([finding]))
    return kinds


def notable(report: Report, features: dict[str, FeatureFacts], most: int) -> list[str]:
    """Those with a role, then those with the worst findings, then the first: in their own order."""
    ranks = {name: rank for rank, name in enumerate(feature_kinds(report))}
    urgent = sorted(features, key=lambda n: (features[n].role == "input", ranks.get(n, len(ranks))))
    chosen = set(urgent[:most])
    return [name for name in features if name in chosen]


def type_of(facts: FeatureFacts) -> str:
    shape = "×".join("?" if axis is None else str(axis) for axis in facts.shape)
    shape = f"×{shape}" if len(facts.shape) == 1 else shape
    return f"{'time' if facts.dtype.startswith('datetime') else facts.dtype} {shape}".strip()
