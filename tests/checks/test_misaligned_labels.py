import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only

CHECK = "misaligned-labels"


def table(rng, size=600):
    y = rng.integers(4, size=size)
    return rng.normal(rng.normal(size=(4, 8))[y]), y


def soft(rng):
    x = rng.normal(size=(600, 5))
    share = 1 / (1 + np.exp(-x[:, 3] - rng.normal(size=600)))
    return x, np.column_stack([share, 1 - share])


def xor(rng):
    x = rng.normal(size=(600, 6))
    return x, x[:, 1] * x[:, 4] > 0


def reviews(rng):
    y, words = rng.integers(2, size=600), rng.integers(900, size=(600, 8)).astype(str)
    return [" ".join([*row, ["dull", "fine"][each]]) for row, each in zip(words, y, strict=True)], y


def ragged_textures(rng):
    y, noises = rng.integers(2, size=300), [rng.normal(size=200 + n) for n in range(300)]
    return [
        (x + each * np.roll(x, 1)) / (1 + each) ** 0.5 for x, each in zip(noises, y, strict=True)
    ], y


def categories(rng):
    x = rng.integers(2, size=(3000, 3))
    return x, x.sum(axis=1) % 2 ^ (rng.random(3000) < 0.2)


@pytest.mark.parametrize("make", [table, soft, xor, reviews, ragged_textures, categories])
def test_only_permuted_labels_are_a_warning(rng, make):
    x, y = make(rng)

    finding = only(audit((x, rng.permutation(y)), select=CHECK), CHECK)

    assert (finding.severity, finding.count) == ("warning", len(y))
    assert "offset" not in finding.message
    assert found(audit((x, y), select=CHECK), CHECK) == []


@pytest.mark.parametrize("offset", [1, -1, 2])
def test_an_offset_is_named_and_the_fix_passes(rng, offset):
    x, y = table(rng, 150)
    y = np.roll(y, offset)

    finding = only(audit((x, y)), CHECK)

    assert f"offset of {abs(offset)}" in finding.message
    fixed = mended(finding, x=x, y=y)
    report = audit((fixed["x"], fixed["y"]))
    assert (report.checks[CHECK].status, report.findings) == ("passed", [])


def test_the_fix_for_one_table_of_two(rng):
    x, y = table(rng)
    rows = pd.DataFrame(x).assign(label=y)
    train, val = rows[:400], rows[400:].assign(label=np.roll(y[400:], 1))

    finding = only(audit(train, val), CHECK)

    assert finding.split == "val"
    assert audit(train, mended(finding, val=val)["val"]).findings == []


def test_val_alone_is_judged_against_as_few_training_samples(rng):
    x, y = table(rng)

    finding = only(audit((x[:450], y[:450]), (x[450:], rng.permutation(y[450:]))), CHECK)

    assert finding.split == "val"


def test_a_row_dropped_on_one_side(rng):
    x, y = table(rng, 1000)

    finding = only(audit((np.delete(x, 600, axis=0), y[:-1])), CHECK)

    assert "last quarter" in finding.message
    assert "1 row later" in finding.message


def test_many_rows_dropped_on_one_side(rng):
    x, y = table(rng, 3000)

    finding = only(audit((np.delete(x, np.arange(1200, 2000, 50), axis=0), y[:-16])), CHECK)

    assert "in the last quarter, the inputs predict them no better" in finding.message


@pytest.mark.parametrize(("size", "signal"), [(2000, 0.3), (40_000, 0.08)])
def test_weak_signal_passes_even_in_a_small_val(rng, size, signal):
    x = rng.normal(size=(size, 12))
    y = signal * x[:, 5] + rng.logistic(size=size) > 0

    assert found(audit((x[200:], y[200:]), (x[:200], y[:200]), select=CHECK), CHECK) == []


def test_a_lag_of_pure_noise_is_not_taken_for_an_offset(rng):
    returns = rng.normal(size=801)
    x = np.column_stack([returns[:-1], rng.normal(size=800)])

    assert found(audit((x, returns[1:]), select=CHECK), CHECK) == []


def test_gaps_in_the_labels_do_not_fake_an_offset(rng):
    y = [["a", "b", None][each] for each in rng.integers(3, size=500)]

    assert "offset" not in only(audit((rng.normal(size=(500, 400)), y)), CHECK).message


def test_too_few_samples_are_no_pass(rng):
    report = audit((rng.normal(size=(100, 4)), rng.integers(2, size=100)))

    assert report.checks[CHECK].status == "skipped"


def test_numbered_users_and_films_are_linked_to_their_ratings(rng):
    x = rng.integers([100, 180], size=(1500, 2))
    y = rng.normal(size=100)[x[:, 0]] + rng.normal(size=180)[x[:, 1]] + rng.normal(size=1500)

    assert audit((x, y), select="misaligned-labels").findings == []
    assert len(audit((x, rng.permutation(y)), select="misaligned-labels").findings) == 1


@pytest.mark.parametrize("kind", [int, str])
def test_ids_that_seldom_recur_in_the_draw_are_linked_too(rng, kind):
    x = rng.integers([5000, 10_000], size=(20_000, 2))
    taste = rng.normal(0, 0.5, 10_000)[x].sum(axis=1) + rng.normal(size=20_000)
    ids, y = pd.DataFrame(x).astype(kind), (3.5 + taste / 1.3).round().clip(1, 5)

    assert audit((ids, y), select=CHECK).findings == []
    assert "no better" in only(audit((ids, rng.permutation(y)), select=CHECK), CHECK).message


def test_a_small_set_is_judged_unless_its_class_is_rare(rng):
    x, y = table(rng, 220)

    assert audit((x, y), select=CHECK).findings == []
    assert only(audit((x, rng.permutation(y))), CHECK).count == 220
    assert audit((x, rng.random(220) < 0.15)).checks[CHECK].status == "skipped"


def test_a_hint_of_a_link_in_a_small_set_is_seldom_a_warning(rng):
    def warnings():
        x = rng.normal(size=(300, 10))
        y = 0.25 * x[:, :4].sum(axis=1) + rng.logistic(size=300) > 0
        return len(audit((x, y), validation_split=0.2, select=CHECK).findings)

    assert sum(warnings() for _ in range(20)) <= 5
