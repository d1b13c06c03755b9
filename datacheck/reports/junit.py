"""The report as JUnit XML: a test case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from datacheck.findings import Finding
from datacheck.report import CheckResult, Report
from datacheck.reports import summary
from datacheck.reports.groups import by_check, leading, left_out
from datacheck.wording import clipped, visible

_MOST_GROUPS, _MOST_LINES = 20, 50


def render(report: Report) -> str:
    suite = Element("testsuite", name="datacheck")
    properties = SubElement(suite, "properties")
    SubElement(properties, "property", name="verdict", value=visible(report.verdict))
    findings = by_check(report)
    for name, result in report.checks.items():
        case = SubElement(suite, "testcase", classname="datacheck", name=visible(name))
        _tell(case, result, findings[name], report.strict)
    if unused := summary.unused_waivers(report):
        SubElement(suite, "system-out").text = "\n".join(map(visible, unused))

    totals = {"tests": str(len(report.checks)), "time": f"{report.seconds:.3f}"}
    for total, outcome in {"failures": "failure", "errors": "error", "skipped": "skipped"}.items():
        totals[total] = str(len(suite.findall(f"testcase/{outcome}")))
    suite.attrib |= totals
    root = Element("testsuites", totals, name="datacheck")
    root.append(suite)
    indent(root)
    # In a CI log these would start commands. A parser reads the references as the same text.
    document = tostring(root).decode().replace("::", "&#58;&#58;").replace("##", "&#35;&#35;")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'


def _tell(case: Element, result: CheckResult, findings: list[Finding], strict: bool) -> None:
    blocking = [finding for finding in findings if finding.blocks(strict)]
    reason = visible(result.reason or "")
    if blocking:
        first, more = blocking[0], f" (and {len(blocking) - 1:,} more)" * (len(blocking) > 1)
        message = visible(clipped(f"{first.subject}: {first.message}", 1000)) + more
        SubElement(case, "failure", message=message, type=first.severity).text = _text(blocking)
    if result.is_unfinished:
        SubElement(case, "error", message=reason, type=result.status).text = reason
    elif result.status == "skipped" and not blocking:
        SubElement(case, "skipped", message=reason)
    if others := [finding for finding in findings if not finding.blocks(strict)]:
        SubElement(case, "system-out").text = _text(others)


def _text(findings: list[Finding]) -> str:
    groups, rest = leading(findings, _MOST_GROUPS)
    parts = [[f"{group.kind} {group.subject}", *group.text(_MOST_LINES)] for group in groups]
    parts += [[left_out(rest)]] if rest else []
    return "\n\n".join("\n".join(map(visible, lines)) for lines in parts)
