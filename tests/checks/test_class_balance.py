import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.findings import found, mended, only

CHECK = "class-balance"
CODES = {
    "numbers": lambda y: y,
    "a column of floats": lambda y: y[:, None] * 1.0,
    "text": lambda y: np.array(["ant", "bee", "cat", "dog"])[y],
    "one-hot": lambda y: np.eye(4)[y],
    "soft": lambda y: 0.8 * np.eye(4)[y] + 0.05,
}


def labelled(rng, y):
    return rng.normal(size=(len(y), 3)), np.asarray(y)


@pytest.mark.parametrize("code", CODES.values(), ids=CODES)
def test_the_tail_of_sorted_data_is_an_error_and_the_fix_passes(rng, code):
    y = np.repeat([0, 1, 2, 3], 100)
    x, y = rng.normal(y[:, None], size=(400, 3)), code(y)

    finding = only(audit((x, y), validation_split=0.3), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("error", list(range(20, 120)))
    assert "validation_split" in finding.cause
    fixed = mended(finding, x=x, y=y)
    assert audit((fixed["x"], fixed["y"]), validation_split=0.3).findings == []


def test_the_fixes_move_a_label_that_is_given_beside_a_table(rng):
    y = pd.Series(np.repeat([0, 1, 2], 200), index=np.arange(600)[::-1])
    df = pd.DataFrame(rng.normal(y.to_numpy()[:, None], size=(600, 2)), columns=["u", "v"])
    splits = {"train": df[:400], "val": df[400:], "y_train": y.iloc[:400], "y_val": y.iloc[400:]}

    cut = mended(only(audit((df, y), validation_split=0.4), CHECK), df=df, y=y)
    given = mended(only(audit((df[:400], y.iloc[:400]), (df[400:], y.iloc[400:])), CHECK), **splits)

    assert audit((cut["df"], cut["y"]), validation_split=0.4).findings == []
    report = audit((given["train"], given["y_train"]), (given["val"], given["y_val"]))
    assert found(report, CHECK) == found(report, "misaligned-labels") == []


def test_a_class_that_evaluation_lacks_is_a_warning_and_the_fix_passes(rng):
    rows = pd.DataFrame({"label": np.repeat(["a", "b", "c"], 200)})
    rows[["u", "v"]] = rng.normal(np.arange(600)[:, None] // 200, size=(600, 2))

    finding = only(audit(rows[:500], test=rows[500:]), CHECK)

    assert finding.severity == "warning"
    assert finding.message == "test has no sample of class 'a' and 'b', 80% of train"
    fixed = mended(finding, train=rows[:500], test=rows[500:])
    report = audit(fixed["train"], test=fixed["test"])
    assert (report.passed, found(report, CHECK)) == (True, [])


@pytest.mark.parametrize(
    ("share", "size", "count"), [(0.1, 500, 1), (0.45, 20_000, 0), (0.2, 10, 0)]
)
def test_a_shift_must_be_both_large_and_significant(rng, share, size, count):
    train, val = labelled(rng, np.arange(20_000) % 2), labelled(rng, np.arange(size) < share * size)

    assert len(found(audit(train, val, select=CHECK), CHECK)) == count


def test_a_tag_that_training_lacks(rng):
    train, val = (labelled(rng, rng.random((size, 5)) < 0.3) for size in (400, 100))
    train[1][:, 2] = False

    assert only(audit(train, val), CHECK).count == val[1][:, 2].sum()


@pytest.mark.parametrize(
    ("train", "val"),
    [
        ([0] * 200 + [1] * 60 + [2] * 12 + [3] * 2, [0] * 50 + [1] * 15 + [2, 2, 5]),
        (np.arange(400) // 6 + 50, np.arange(100) // 6 + 120),
        (np.linspace(0, 1, 400), np.linspace(1, 2, 100)),
        ([-1, 1] * 200, [-1, 1] * 50),
        ([0, 1] * 200, [-1] * 100),
        (["no", "yes"] * 200, ["no.", "yes."] * 50),
    ],
    ids=["counts", "a rising count", "a quantity", "margins", "withheld", "respelt"],
)
def test_look_alikes_pass(rng, train, val):
    assert found(audit(labelled(rng, train), labelled(rng, val)), CHECK) == []


def test_a_stray_in_a_long_tail_is_a_warning(rng):
    train, val = ["a"] * 200 + ["b"] * 50 + ["c"], ["a"] * 50 + ["b"] * 12 + ["d"]

    finding = only(audit(labelled(rng, train), labelled(rng, val)), CHECK)

    assert (finding.severity, finding.samples.tolist()) == ("warning", [62])


@pytest.mark.parametrize("is_one_hot", [True, False])
def test_labels_that_mark_no_class(rng, is_one_hot):
    x = rng.normal(size=(600, 4))
    noisy = x + rng.normal(size=x.shape)
    y = np.eye(4)[noisy.argmax(axis=1)] if is_one_hot else (noisy > 0) * 1
    train, test = (x[:500], y[:500]), (x[500:], 0 * y[500:])

    [finding] = audit(train, test=test).findings

    assert (finding.check, finding.split, finding.count) == (CHECK, "test", 100)
    assert "withheld" in finding.cause
    assert audit(train, test=x[500:]).findings == []
    assert len(audit(train, test=test, ignore=CHECK).findings) == 1


def test_a_few_samples_may_all_lack_rare_tags(rng):
    x, y = rng.normal(size=(2010, 4)), (rng.random((2010, 4)) < 0.02) * 1

    assert found(audit((x[10:], y[10:]), (x[:10], 0 * y[:10])), CHECK) == []
