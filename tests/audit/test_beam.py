import apache_beam as beam
import numpy as np
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from datacheck import UsageError, audit
from datacheck.beam import Audit

WAIVE = [
    {"check": name, "reason": "seen"} for name in ("masked-values", "fill-values", "non-finite")
]
REPORTS = []


def keep(report):
    REPORTS.append(report)


def run(examples, **options):
    with beam.Pipeline(FnApiRunner()) as pipeline:
        pipeline | beam.Create(examples) | Audit(**options) | beam.Map(keep)
    return REPORTS.pop()


def summary(report):
    return [(each.check, each.feature, each.count, each.total) for each in report.findings]


@pytest.fixture
def patches(rng):
    return np.ma.array(rng.normal(250, 20, (300, 12, 12)).astype("f4"), mask=False)


def test_mean_and_deviation(patches):
    report = run([{"ref": each, "label": int(each[0, 0] > 250), "tag": "a"} for each in patches])

    facts = report.splits["data"].features["ref"]
    assert (report.passed, report.label, report.splits["data"].samples) == (True, "label", 300)
    assert (facts.mean, facts.deviation) == pytest.approx((patches.mean(), patches.std()), 1e-5)
    assert report.checks["split-duplicates"].status == "skipped"
    assert "did not run" in report.verdict


def test_a_mask_fails_the_pipeline(patches):
    patches[299, 3, 4] = np.ma.masked

    with pytest.raises(Exception, match=r"masked-values, data/ref: 1 of 43,200 cells"):
        run([{"ref": each} for each in patches])


def test_the_findings_are_those_of_an_audit(patches):
    patches[5:9, :2], patches[200, 1], patches[100:130, 4, :3] = np.ma.masked, np.nan, -9999

    report = run(list(patches), waive=WAIVE)

    assert len(report.findings) == 3
    assert summary(report) == summary(
        audit(patches, waive=WAIVE, select=[w["check"] for w in WAIVE])
    )


def test_examples_that_lack_a_feature(patches):
    examples = [{"ref": each, "label": 1 if at % 100 else None} for at, each in enumerate(patches)]

    with pytest.raises(Exception, match=r"missing-values, data/label: 3 of 300"):
        run(examples)


def test_no_examples_is_no_pass():
    with pytest.raises(Exception, match="data has no samples"):
        run([])


@pytest.mark.parametrize(
    "example", [lambda x: (x, 1), lambda x: {"in": {"ref": x}}, lambda x: beam.Row(ref=x)]
)
def test_masks_are_seen_in_any_form_of_example(patches, example):
    patches[7, 3, 4] = np.ma.masked

    with pytest.raises(Exception, match=r"masked-values, data/\S+: 1 of 2,880 cells"):
        run([example(each) for each in patches[:20]])


@pytest.mark.parametrize("asked", [{"select": "split-duplicates"}, {"station": (6, 6)}])
def test_what_cannot_be_checked_is_refused(asked):
    with pytest.raises(UsageError, match="cannot be checked"):
        Audit(**asked)
