import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import errors, found, mended, only

FLOAT_MAX = float(np.finfo("f4").max)


@pytest.mark.parametrize(
    "value", [-9999, -999.9, -200, 65535, -32768, 1e20, 9.96921e36, FLOAT_MAX, -1.0737418e9]
)
@pytest.mark.parametrize("share", [0.001, 0.74])
def test_placeholders_are_counted_and_mended(rng, value, share):
    x = rng.uniform(0, 12, (40, 20, 20)).astype("f4")
    bad = rng.random(x.shape) < share
    x[bad] = value

    finding = only(audit(x), "fill-values")

    assert (finding.severity, finding.count) == ("error", bad.sum())
    assert finding.samples.tolist() == np.flatnonzero(bad.any(axis=(1, 2))).tolist()
    assert audit(mended(finding, x=x)["x"]).findings == []


@pytest.mark.parametrize("value", [-9999, 1e20])
def test_one_cell_of_a_usual_placeholder_is_enough(rng, value):
    x = rng.normal(280, 10, (100, 300))
    x[42, 7] = value

    assert only(audit(x), "fill-values").where == "data sample 42, cell [7]"


def test_several_placeholders_at_both_ends(rng):
    x = rng.normal(size=(100, 300))
    x[:3, 0], x[:4, 1], x[:5, 2] = -9999, -999, 1e20

    assert only(audit(x), "fill-values").count == 12


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, columns=list("abc"))])
def test_proven_in_one_column_and_so_in_all_where_it_lies_outside(rng, wrap):
    x = np.column_stack(
        [rng.uniform(0, 12, 500), rng.uniform(0, 2700, 500), rng.uniform(-900, 900, 500)]
    )
    x[:20] = -200
    data = wrap(x)

    findings = found(audit(data), "fill-values")

    assert sum(finding.count for finding in findings) == 40
    scope = mended(findings[0], x=data, df=data)
    assert errors(audit(scope["df" if len(findings) > 1 else "x"])) == []


def test_a_small_split_is_judged_with_the_rest(rng):
    train, val = rng.uniform(0, 12, (200, 300)), rng.uniform(0, 12, (5, 300))
    train[:9, 0] = val[2, 0] = -200

    assert {each.split: each.count for each in errors(audit(train, val))} == {"train": 9, "val": 1}


LOOK_ALIKES = {
    "saturated pixels": lambda rng: rng.normal(200, 60, (50, 16, 16, 3)).clip(0, 255).astype("u1"),
    "binary image": lambda rng: (rng.random((50, 16, 16)) < 0.3).astype("u1") * 255,
    "zero-heavy counts": lambda rng: (
        rng.poisson(0.05, (2000, 20)) * rng.integers(1, 900, (2000, 20))
    ),
    "clipped audio": lambda rng: rng.normal(0, 15000, (20, 4000)).clip(-32768, 32767).astype("i2"),
    "heavy tails": lambda rng: rng.pareto(0.8, (5000, 30)).round(),
    "banknotes": lambda rng: rng.choice([5, 10, 20, 50, 100, 200, 500, 1000], (999, 2)),
    "prices": lambda rng: rng.choice([9, 19, 49, 99, 199, 499, 999], (999, 2)),
    "huge quantities": lambda rng: 10 ** rng.uniform(18, 31, (500, 4)),
    "-1 as a class": lambda rng: (rng.normal(size=(200, 4)), rng.choice([-1, 1], 200)),
    "ignored tokens": lambda rng: (
        rng.normal(size=(200, 4)),
        rng.choice([-100, *range(9)], (200, 300)),
    ),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_pass(rng, name):
    report = audit(LOOK_ALIKES[name](rng))

    assert errors(report) == []
    assert name == "prices" or found(report, "fill-values") == []


def test_a_cap_is_a_warning(rng):
    gain = np.where(rng.random(5000) < 0.005, 99999, rng.exponential(5000, 5000).round())

    assert (
        only(
            audit(pd.DataFrame({"a": rng.normal(size=5000), "gain": gain})), "fill-values"
        ).severity
        == "warning"
    )


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_zeros_that_mean_missing_are_mended_and_counted_zeros_kept(rng, wrap):
    x = np.column_stack(
        [rng.poisson(1, 600), rng.normal(72, 12, 600), *(15 + rng.exponential(90, (2, 600)))]
    )
    x[:40, 1] = x[:200, 2] = 0
    x[rng.random(600) < 0.3, 3] = 0
    data = wrap(x.copy())

    findings = found(audit(data), "fill-values")

    assert {each.severity for each in findings} == {"warning"}
    assert sum(each.count for each in findings) == 240
    after = np.asarray(mended(findings[0], x=data, df=data)["df" if len(findings) > 1 else "x"])
    assert after[:, 1:3].all()
    assert np.array_equal(after[:, [0, 3]], x[:, [0, 3]])


def test_nines_at_the_end_of_a_long_tail_are_no_error():
    gains = np.array([*[0] * 280, *np.geomspace(500, 15_000, 17).round(), *[99_999] * 3])
    prices = np.repeat([4.99, 9.99, 19.99, 29.99, 49.99, 99.99, 149, 199, 299, 499, 999], 20)

    assert only(audit(gains[:, None]), "fill-values").severity == "warning"
    assert found(audit(prices[:, None]), "fill-values") == []


def test_one_amount_that_happens_to_lie_near_a_types_limit_passes():
    claims = np.array([*np.geomspace(5, 15_000, 40).round(), 32_765])

    assert found(audit(claims[:, None]), "fill-values") == []
