import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only

CHECK = "target-leakage"


def task(rng, size=400, width=5, classes=2):
    y = rng.integers(classes, size=size)
    return rng.normal(0.6 * y[:, None], size=(size, width)), y


@pytest.mark.parametrize(
    ("leak", "severity"),
    [
        (lambda rng, y: y, "error"),
        (lambda rng, y: 0.3 - 7 * y, "error"),
        (lambda rng, y: np.where(y, "left", "stayed"), "error"),
        (lambda rng, y: rng.normal(y, 0.1), "warning"),
        (lambda rng, y: y ^ (np.arange(len(y)) % 90 == 7), "warning"),
        (lambda rng, y: np.where(y, rng.random(len(y)), np.nan), "warning"),
        (lambda rng, y: np.array(list("abcdef"))[y + 2 * rng.integers(3, size=len(y))], "warning"),
    ],
    ids=["copy", "rescaled", "renamed", "noisy", "nearly", "gaps", "finer"],
)
def test_a_column_of_a_table_and_the_fix(rng, leak, severity):
    x, y = task(rng)
    rows = pd.DataFrame(x).assign(outcome=leak(rng, y), label=y)

    finding = only(audit(rows), CHECK)

    assert (finding.severity, finding.feature, finding.count) == (severity, "outcome", 400)
    assert audit(mended(finding, df=rows)["df"]).findings == []


@pytest.mark.parametrize("width", [5, 3000])
@pytest.mark.parametrize(
    ("label", "leak"),
    [
        (lambda y: y, lambda y: y),
        (lambda y: y + np.linspace(0, 3, 200), lambda y: y + np.linspace(0, 3, 200)),
        (lambda y: np.eye(3)[y], lambda y: y),
        (lambda y: y, lambda y: np.eye(3)[y]),
        (lambda y: np.eye(3)[y] * 0.9 + np.sin(np.arange(600)).reshape(-1, 3),) * 2,
    ],
    ids=["classes", "a quantity", "one-hot label", "one-hot copy", "several quantities"],
)
def test_columns_of_an_array_and_the_fix(rng, label, leak, width):
    x, y = task(rng, 200, width, 3)
    leaky = np.column_stack([x[:, :2], leak(y), x[:, 2:]])

    finding = only(audit((leaky, label(y)), select=CHECK), CHECK)

    assert (finding.severity, finding.message[:7]) == ("error", "x[:, 2]")
    assert np.array_equal(mended(finding, x=leaky)["x"], x)


def test_a_window_that_reaches_its_target(rng):
    windows = np.lib.stride_tricks.sliding_window_view(rng.normal(size=(300, 2)).cumsum(0), 9, 0)

    assert only(audit((windows, windows[:, 1, -1])), CHECK).message.startswith("x[:, 1, 8] equals")
    assert found(audit((windows[..., :-1], windows[:, 1, -1])), CHECK) == []


def test_a_copy_is_confirmed_on_every_sample(rng):
    x, y = task(rng, 30_000)
    x[:, 1] = y
    x[12_345, 1] = 1 - y[12_345]

    finding = only(audit((x, y), select=CHECK), CHECK)

    assert (finding.severity, finding.count) == ("warning", 29_999)


def test_a_class_too_rare_for_the_draw(rng):
    x, y = rng.normal(size=(60_000, 3)), np.arange(60_000) % 2000 == 0
    x[:, 1] = y

    assert only(audit((x, y), select=CHECK), CHECK).severity == "error"


def lagged(rng, series, order=slice(None)):
    x = np.column_stack([series[:-1], rng.normal(size=(len(series) - 1, 3))])
    return x[order], series[1:][order]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: lagged(rng, rng.normal(size=9000).cumsum()),
        lambda rng: lagged(rng, rng.normal(size=9000).cumsum(), rng.permutation(8999)),
        lambda rng: lagged(rng, np.arange(900) // 100 % 2),
        lambda rng: lagged(rng, np.arange(40_000) // 15_000 % 2),
        lambda rng: (x := rng.normal(size=(400, 6)), x),
        lambda rng: ((x := rng.integers(50, size=(400, 9)))[:, :-1], x[:, 1:]),
        lambda rng: (x := rng.normal(size=(400, 6)), x[:, 0] > 0),
        lambda rng: (rng.normal(9 * (y := np.arange(400) % 2)[:, None], size=(400, 6)), y),
    ],
    ids=["lag", "shuffled lag", "state", "slow state", "autoencoder", "next token", "toy", "easy"],
)
def test_look_alikes_pass(rng, make):
    assert found(audit(make(rng), select=CHECK), CHECK) == []
