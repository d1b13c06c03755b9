"""The report as JSON. Later releases add keys, and change `version` if one changes its meaning."""

import json
from dataclasses import asdict
from typing import Any

from datacheck.findings import Finding
from datacheck.report import Report

VERSION = 1
_MOST_SAMPLES = 1000


def render(report: Report) -> str:
    document = {
        "version": VERSION,
        "passed": report.passed,
        "verdict": report.verdict,
        "label": report.label,
        "splits": {
            name: vars(split) | {"features": {k: vars(v) for k, v in split.features.items()}}
            for name, split in report.splits.items()
        },
        "passed_over": report.passed_over,
        "checks": {
            name: {"status": result.status} | ({"reason": result.reason} if result.reason else {})
            for name, result in report.checks.items()
        },
        "findings": [_finding(finding) for finding in report.findings],
        "unused_waivers": [asdict(waiver) for waiver in report.unused_waivers],
    }
    # In a CI log, `##[` would start a command. A parser reads the escape as the same text.
    return json.dumps(document, allow_nan=False).replace("##", r"\u0023\u0023") + "\n"


def _finding(finding: Finding) -> dict[str, Any]:
    fields = {k: v for k, v in vars(finding).items() if k not in ("evidence", "partners")}
    return fields | {"samples": finding.samples[:_MOST_SAMPLES].tolist()}
