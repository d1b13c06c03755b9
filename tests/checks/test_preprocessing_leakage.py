import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only

CHECK = "preprocessing-leakage"


def standard(x, seen, axis=0):
    return ((x - seen.mean(axis)) / seen.std(axis)).astype("f4")


def ranged(x, seen, axis=0):
    return (x - seen.min(axis)) / np.ptp(seen, axis)


@pytest.mark.parametrize(
    ("scale", "shape", "axis"),
    [
        (standard, (6,), 0),
        (standard, (1,), 0),
        (standard, (400,), 0),
        (standard, (8, 8, 3), (0, 1, 2)),
        (standard, (8, 8, 3), None),
        (ranged, (12,), 0),
    ],
)
def test_a_scaler_that_saw_val_is_a_warning_and_the_fix_passes(rng, scale, shape, axis):
    raw = rng.gamma(3, size=(500, *shape))
    fair, leaky = scale(raw, raw[:400], axis), scale(raw, raw, axis)

    finding = only(audit(leaky[:400], leaky[400:]), CHECK)

    assert (finding.severity, finding.split, finding.count) == ("warning", "val", 100)
    assert audit(fair[:400], fair[400:]).checks[CHECK].status == "passed"
    assert found(audit(fair[:400], fair[400:]), CHECK) == []
    fixed = mended(finding, x_train=leaky[:400], x_val=leaky[400:])
    assert audit(fixed["x_train"], fixed["x_val"]).findings == []


def test_a_rounded_table_under_validation_split(rng):
    rows = pd.DataFrame(rng.gamma(3, size=(500, 3)), columns=list("abc"))
    rows[["a", "c"]] = ((rows - rows.mean()) / rows.std())[["a", "c"]].round(4)

    finding = only(audit(rows, validation_split=0.2), CHECK)

    assert finding.message == "a and c were standardised on train and val together"
    assert audit(mended(finding, df=rows)["df"], validation_split=0.2).findings == []


def test_wide_rows_with_constant_columns(rng):
    raw = rng.gamma(3, size=(500, 400))
    x = np.hstack([standard(raw, raw), np.zeros((500, 37))])

    assert only(audit(x[:400], x[400:], select=CHECK), CHECK).count == 100


def test_a_split_with_its_own_scaler(rng):
    train, val, test = (rng.gamma(3, size=(size, 4)) for size in (400, 100, 100))

    report = audit(standard(train, train), standard(val, train), standard(test, test))

    assert only(report, CHECK).message == "x was standardised on test alone"


def each_by_itself(rng):
    x = rng.normal(size=(500, 8, 8))
    return (x - x.mean((1, 2), keepdims=True)) / x.std((1, 2), keepdims=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: pd.DataFrame(rng.normal(size=(500, 600))),
        lambda rng: rng.random((500, 20)).round(3),
        lambda rng: rng.normal(0.5, 0.15, (500, 20)).clip(0, 1),
        lambda rng: rng.permuted(np.tile([[-1.0], [1.0]], (250, 8)), axis=0),
        lambda rng: rng.permutation(np.linspace(0, 1, 500))[:, None] * [1, 7, 9] + [0, 0, 1],
        each_by_itself,
    ],
    ids=["normal", "shares", "clipped", "a design", "a grid", "each by itself"],
)
def test_look_alikes_pass(rng, make):
    x = make(rng)

    assert found(audit(x[:250], x[250:], select=CHECK), CHECK) == []


def test_a_season_that_peaks_after_training_is_no_scaler():
    phase = np.linspace(-1.7, 1.9, 8000)[:, None]

    assert audit(np.sin(phase), validation_split=0.2, select="preprocessing-leakage").findings == []
