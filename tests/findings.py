"""Pick findings out of a report, and run the fixes that they print."""

import numpy as np

import datacheck


def found(report, check):
    assert report.is_complete, report.checks
    return [finding for finding in report.findings if finding.check == check]


def only(report, check):
    [finding] = found(report, check)
    return finding


def errors(report):
    assert report.is_complete, report.checks
    return [finding for finding in report.findings if finding.severity == "error"]


def mended(finding, **variables):
    """The variables after the finding's fix has run on them."""
    scope = {"np": np, "datacheck": datacheck, **variables}
    exec(finding.fix, scope)
    return scope
