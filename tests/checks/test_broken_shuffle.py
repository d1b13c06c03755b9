import random

import numpy as np
import pytest

from datacheck import audit
from tests.findings import found, mended, only


def swapped(x, partner):
    x = x.copy()
    for i in range(len(x)):
        j = partner(i)
        tmp = x[i]
        x[i] = x[j]
        x[j] = tmp
    return x


def python_shuffled(x):
    x = x.copy()
    random.Random(0).shuffle(x)
    return x


def test_a_forward_swap_leaks_four_fifths_of_validation(rng):
    source = rng.normal(size=(20_000, 12))
    x = swapped(source, lambda i: rng.integers(i, len(source)))

    report = audit(x, validation_split=0.2)

    leak, shuffle = only(report, "split-duplicates"), only(report, "broken-shuffle")
    seen = {row.tobytes() for row in x[:16_000]}
    assert leak.count == sum(row.tobytes() in seen for row in x[16_000:])
    assert leak.count / leak.total == pytest.approx(0.8, abs=0.02)
    assert "broken shuffle" in leak.cause
    assert (shuffle.severity, shuffle.count) == ("error", 20_000 - len(np.unique(x, axis=0)))
    assert "aliased swap" in shuffle.cause
    assert "later row" in shuffle.cause
    assert "a[[i, j]] = a[[j, i]]" in shuffle.fix
    assert audit(mended(shuffle, x=source)["x"], validation_split=0.2).findings == []


@pytest.mark.parametrize("size", [300, 5000])
@pytest.mark.parametrize(
    ("shuffle", "named"),
    [
        (lambda x, rng: python_shuffled(x), "random.shuffle"),
        (lambda x, rng: swapped(x, lambda i: rng.integers(len(x))), "any row"),
        (lambda x, rng: swapped(x, lambda i: rng.integers(i + 1)), "earlier row"),
    ],
)
def test_each_loop_is_named(rng, shuffle, named, size):
    x = shuffle(rng.normal(size=(size, 6)), rng)

    assert named in only(audit(x), "broken-shuffle").cause


def test_a_later_correct_shuffle_does_not_hide_it(rng):
    x = rng.permutation(python_shuffled(rng.normal(size=(3000, 6))))

    assert only(audit(x[:2000], x[2000:2500], x[2500:]), "broken-shuffle").split is None


def test_only_the_training_split_was_shuffled(rng):
    report = audit(python_shuffled(rng.normal(size=(2000, 6))), rng.normal(size=(100, 6)))

    assert only(report, "broken-shuffle").split == "train"


@pytest.mark.parametrize("size", [60, 300, 5000])
@pytest.mark.parametrize("draws", [1, 1.6, 2.5])
def test_sampling_with_replacement_is_not_a_broken_shuffle(size, draws):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        report = audit(rng.normal(size=(size, 6))[rng.integers(size, size=int(draws * size))])

        assert found(report, "broken-shuffle") == []
        assert found(report, "duplicate-samples")


@pytest.mark.parametrize("rare", [0.05, 0.1, 0.15, 0.2, 0.3])
def test_class_balanced_sampling_is_not_one_either(rng, rare):
    x, y = rng.normal(size=(4000, 6)), rng.random(4000) < rare
    weights = np.where(y, 1 / rare, 1 / (1 - rare))
    drawn = rng.choice(4000, 4000, p=weights / weights.sum())

    assert found(audit((x[drawn], y[drawn])), "broken-shuffle") == []


PLAIN = {
    "one number": lambda rng: rng.permutation(np.linspace(0, 1, 1000))[:, None],
    "two ids": lambda rng: np.c_[np.divmod(rng.choice(60 * 90, 1000, replace=False), 90)],
    "mostly zeros": lambda rng: rng.poisson(1.5 / np.arange(5, 125) ** 0.7, (1000, 120)),
}


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("is_forward", [True, False])
def test_plain_rows_show_the_swap_by_their_order(rng, name, is_forward):
    source = PLAIN[name](rng)
    x = swapped(source, lambda i: rng.integers(i, 1000)) if is_forward else python_shuffled(source)

    finding = only(audit(x, validation_split=0.2), "broken-shuffle")

    # Wide rows have more ways to look like a trend, which leaves a warning.
    assert finding.severity == "error" or name == "mostly zeros"
    assert ("later row" if is_forward else "random.shuffle") in finding.cause
    assert all((x[:copy] == x[copy]).all(axis=1).any() for copy in finding.samples)
    assert finding.count == pytest.approx(500, abs=50)
    assert found(audit(mended(finding, x=source)["x"]), "broken-shuffle") == []


def test_a_swap_of_sorted_numbers_could_be_a_trend_so_it_warns():
    x = python_shuffled(np.linspace(0, 1, 1000)[:, None])

    assert only(audit(x), "broken-shuffle").severity == "warning"


@pytest.mark.parametrize("step", [1 / 100, 1 / 200, 1 / 400])
def test_rounded_readings_are_no_swap(rng, step):
    def checked(readings):
        return audit((readings / step).round()[:, None], select=["broken-shuffle"])

    noise = rng.normal(size=1000)

    assert checked(noise).findings == checked(np.sort(noise)).findings == []
    assert checked(noise * np.linspace(1, 0.1, 1000)).passed
