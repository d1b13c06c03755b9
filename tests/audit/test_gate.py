"""What passes and what does not: waivers, choices of checks, and crashes."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from datacheck import AuditFailed, Finding, UsageError, audit, checks
from datacheck.checks import non_finite


@pytest.fixture
def faulty(rng):
    x = rng.normal(size=(20, 5))
    x[:2, 0] = np.nan
    return x


@pytest.mark.parametrize(
    ("scope", "passes"),
    [
        ({}, True),
        ({"feature": "x", "split": "data", "max_count": 2, "max_share": 0.02}, True),
        ({"feature": "y"}, False),
        ({"split": "val"}, False),
        ({"max_count": 1}, False),
        ({"max_share": 0.019}, False),
    ],
)
def test_a_waiver_covers_only_its_scope(faulty, scope, passes):
    report = audit(faulty, waive=[{"check": "non-finite", "reason": "Meant.", **scope}])

    assert report.passed is passes
    assert report.findings[0].waived == ("Meant." if passes else None)
    assert len(report.unused_waivers) == (not passes)


@pytest.mark.parametrize(
    ("waiver", "message"),
    [
        ({"check": "non-finite"}, "written reason"),
        ({"check": "non-finite", "reason": " "}, "written reason"),
        ({"check": "nonfinite", "reason": "r"}, "did you mean 'non-finite'"),
        ({"check": "non-finite", "reason": "r", "max_shar": 1}, "did you mean 'max_share'"),
    ],
)
def test_a_bad_waiver_is_refused(faulty, waiver, message):
    with pytest.raises(UsageError, match=message):
        audit(faulty, waive=[waiver])


def test_the_verdict_says_what_went_unchecked(rng, faulty):
    assert audit(rng.normal(size=(9, 3))).verdict == (
        "passed; no label was found and there is one split, so labels and leakage were not checked"
    )
    assert "non-finite did not run" in audit(faulty, ignore="non-finite").verdict


def test_strict_fails_on_warnings(rng):
    x = rng.normal(size=(50, 5))[[*range(50), 0]]

    assert audit(x).passed
    assert not audit(x, strict=True).passed


def test_a_selected_check_that_cannot_run_is_no_pass(rng):
    assert not audit(rng.normal(size=(9, 3)), select="split-duplicates").passed


@pytest.mark.parametrize("stage", ["judge", "measure"])
def test_a_crash_is_no_pass(rng, monkeypatch, stage):
    monkeypatch.setattr(non_finite, "judge", lambda scan: scan.training.measured("non-finite")[:0])
    monkeypatch.setattr(non_finite, stage, lambda *_: 1 / 0, raising=False)

    report = audit(rng.normal(size=(9, 3)))

    assert report.checks["non-finite"].status == "crashed"
    assert not report.passed


def test_raise_for_errors(faulty):
    with pytest.raises(AuditFailed, match="non-finite, data/x: 2 of 100 cells") as caught:
        audit(faulty).raise_for_errors()

    assert not pickle.loads(pickle.dumps(caught.value)).report.passed


@pytest.fixture
def install(monkeypatch):
    def install(name, **members):
        entry = SimpleNamespace(name=name, load=lambda: SimpleNamespace(**members))
        monkeypatch.setattr(checks, "entry_points", lambda group: [entry])
        checks.catalogue.cache_clear()

    yield install
    checks.catalogue.cache_clear()


@pytest.mark.parametrize(("severity", "status"), [("warning", "skipped"), ("error", "failed")])
def test_a_check_that_stops_half_way_has_not_passed(install, severity, status):
    def judge(scan):
        yield Finding(
            severity=severity, split="data", count=1, total=9, message="", cause="", fix=""
        )
        raise checks.Skipped("the rest is ragged")

    install("half-way", judge=judge)

    report = audit(np.arange(9.0))

    assert report.checks["half-way"].status == status
    assert [finding.check for finding in report.findings] == ["half-way"]
    assert ("ragged" in repr(report)) == (status == "skipped")


def test_a_check_from_an_entry_point(install):
    def judge(scan):
        negative = sum(scan.training.measured("no-negatives"))
        yield Finding(
            severity="error", split="data", count=negative, total=9, message="", cause="", fix=""
        )

    install(
        "no-negatives", judge=judge, measure=lambda block, _: (block.columns["x"].values < 0).sum()
    )

    [finding] = audit(np.arange(9.0) - 4).findings

    assert (finding.check, finding.count) == ("no-negatives", 4)
