"""A report's fixes, pasted in order, leave nothing to find, however the data is held."""

import numpy as np
import pandas as pd
import pytest

import datacheck
from tests.fields import photographs
from tests.findings import found, mended, only

SIZE, COLUMNS = 400, ["age", "pay (gross)", "class", "heat", "damp", "glare"]
#: For each layout: the rows of each split as the user holds it, and the audit's options.
LAYOUTS = {
    "one": ({"": slice(None)}, {}),
    "cut": ({"": slice(None)}, {"validation_split": 0.25}),
    "three": ({"train": slice(240), "val": slice(240, 320), "test": slice(320, None)}, {}),
    "cut and test": ({"train": slice(320), "test": slice(320, None)}, {"validation_split": 0.25}),
}


def held(form, split, x, y):
    """The variables of one split, and the way from variables to what the audit takes."""
    suffix, df = f"_{split}" if split else "", split or "df"
    index = np.random.default_rng(0).permutation(len(y))  # As train_test_split leaves it.
    table = pd.DataFrame(np.ma.filled(x, np.nan), index, COLUMNS)
    if form == "table":
        return {df: table.assign(label=np.ma.filled(y, np.nan))}, lambda scope: scope[df]
    if form == "table and y":
        own = {df: table, f"y{suffix}": pd.Series(np.ma.filled(y, np.nan), index)}
        own[f"sample_weight{suffix}"] = np.linspace(1, 2, len(y))
    elif form == "dict":
        own = {f"in_a{suffix}": x[:, :3], f"in_b{suffix}": x[:, 3:], f"y{suffix}": y}
        a, b, label = own
        return own, lambda scope: ({"in/a": scope[a], "in/b": scope[b]}, scope[label])
    else:
        own = {f"x{suffix}": x, f"y{suffix}": y}
    return own, lambda scope: tuple(scope[name] for name in own)


def spoilt(value, of_label=False):
    def spoil(x, y):
        cells = np.ma.array(y if of_label else x)
        cells[(slice(3, None, 13),) if of_label else (slice(3, None, 13), [0, 4])] = value
        cells = cells if value is np.ma.masked else cells.data
        return (x, cells) if of_label else (cells, y)

    return spoil


def copied(exact, near):
    def spoil(x, y):
        for start, source in (250, 0), (340, 30):
            x[start:][:exact], y[start:][:exact] = x[source:][:exact], y[source:][:exact]
            late, early = (slice(at + 10, at + 10 + near) for at in (start, source))
            x[late], y[late] = x[early] * (1 + 1e-6), y[early]
        return x, y

    return spoil


def column(values):
    def spoil(x, y):
        x[:, 4] = values(x, y)
        return x, y

    return spoil


def sorted_by_class(x, y):
    y = np.digitize(x[:, 3] + x[:, 2], [-0.7, 1.1]).astype(float)
    return x[y.argsort(kind="stable")], np.sort(y)


COPIES = {"split-duplicates", "duplicate-samples"}
#: The checks that report each fault, and whether it needs several splits.
FAULTS = {
    "masked": (spoilt(np.ma.masked), {"masked-values", "missing-values"}, False),
    "nan": (spoilt(np.nan), {"non-finite", "missing-values"}, False),
    "inf": (spoilt(np.inf), {"non-finite"}, False),
    "placeholder": (spoilt(-9999), {"fill-values"}, False),
    "masked label": (spoilt(np.ma.masked, True), {"masked-values", "missing-values"}, False),
    "nan label": (spoilt(np.nan, True), {"non-finite", "missing-values"}, False),
    "inf label": (spoilt(np.inf, True), {"non-finite"}, False),
    "placeholder label": (spoilt(-9999, True), {"fill-values"}, False),
    "copies": (copied(8, 0), COPIES, False),
    "both copies": (copied(8, 3), {*COPIES, "near-duplicates"}, True),
    "constant": (column(lambda x, y: 7), {"constant-values"}, False),
    "giveaway": (column(lambda x, y: y), {"target-leakage"}, False),
    "drift": (column(lambda x, y: x[:, 4] + 1.5 * (np.arange(SIZE) >= 320)), {"drift"}, True),
    "offset": (lambda x, y: (x, np.roll(y, 1)), {"misaligned-labels"}, False),
    "sorted": (sorted_by_class, {"class-balance"}, True),
}


def cases():
    """Each fault meets every form and every layout, though not in every pairing."""
    for at, (fault, (*_, needs_splits)) in enumerate(FAULTS.items()):
        layouts = list(LAYOUTS)[needs_splits:]
        for step, form in enumerate(["arrays", "dict", "table", "table and y"]):
            yield fault, form, layouts[(at + step) % len(layouts)]


@pytest.mark.parametrize(("fault", "form", "layout"), list(cases()))
def test_pasting_every_fix(rng, fault, form, layout):
    (spoil, checks, _), (rows, options) = FAULTS[fault], LAYOUTS[layout]
    x = rng.normal([40, 5e4, 0, 0, 0, 0], [10, 1e4, 1, 1, 1, 1], (SIZE, 6))
    x, y = spoil(x, (x[:, 2] + x[:, 3] + rng.normal(0, 0.5, SIZE) > 0).astype(float))
    scope, getters = {}, {}
    for split, own in rows.items():
        variables, getters[split or "train"] = held(form, split, x[own], y[own])
        scope |= variables

    def audit():
        data = {split: get(scope) for split, get in getters.items()}
        return datacheck.audit(**data, **options, shuffle_buffer=SIZE)

    report = audit()
    assert report.findings and {each.check for each in report.findings} <= checks
    scope = pasted(report, **scope)
    if any("as validation_data" in each.fix for each in report.findings):
        options = {}
        getters = {split: held(form, split, x, y)[1] for split in {"train", "val", *getters}}

    assert [(each.check, each.message) for each in audit().findings] == []


def pasted(report, **variables):
    scope = {"np": np, "datacheck": datacheck, **variables}
    for fix in dict.fromkeys(each.fix for each in report.findings):
        exec(fix, scope)
    return scope


@pytest.mark.parametrize("sides", [[9] * 6, range(9, 15)])
def test_a_list_of_masked_samples_is_filled_before_its_masks_are_lost(rng, sides):
    x = [np.ma.masked_equal(np.where(np.eye(n), 1e20, rng.random((n, n))), 1e20) for n in sides]

    assert datacheck.audit(pasted(datacheck.audit(x), x=x)["x"]).findings == []


def test_copies_in_another_width_of_float(rng):
    x = rng.normal(size=(100, 9)).astype("f4")
    x_train, x_val = x[:80], x[70:].astype("f8")

    scope = pasted(datacheck.audit(x_train, x_val), x_train=x_train, x_val=x_val)

    assert len(scope["x_train"]) == 70


def test_a_list_of_texts_is_no_table(rng):
    x = [" ".join(map(str, row)) for row in rng.integers(1000, size=(60, 9))]
    given = {"x_train": x[:45], "y_train": np.arange(45) % 2, "x_val": x[40:]}

    scope = pasted(datacheck.audit((given["x_train"], given["y_train"]), x[40:]), **given)

    assert (list(scope["x_train"]), len(scope["y_train"])) == (x[:40], 40)


def test_every_spelling_of_a_gap(rng):
    df = pd.DataFrame({"a": rng.random(40), "kind": [*"ab" * 18, "null", " ?", None, "#N/A"]})
    df["label"] = ["?", None, *"pq" * 19]

    after = pasted(datacheck.audit(df), df=df)["df"]

    assert len(after) == 38
    assert datacheck.audit(after).findings == []


def test_a_column_that_is_empty_in_one_split(rng):
    df = pd.DataFrame(rng.normal(size=(90, 4)), columns=[*"abcd"])
    df.loc[:69, "a"], df.loc[70:, "b"] = np.nan, np.nan
    given = {"train": df[:70].copy(), "test": df[70:].copy()}

    scope = pasted(datacheck.audit(**given), **given)

    assert datacheck.audit(scope["train"], test=scope["test"]).passed


@pytest.mark.parametrize("train_divisor", [255, 255**2])
def test_each_split_is_scaled_back_once(rng, train_divisor):
    x = photographs(rng, 80, 16, 16)
    given = {"x_train": x[:50] / train_divisor, "x_val": x[50:] / 255**2}

    scope = pasted(datacheck.audit(*given.values()), **given)

    assert np.allclose(np.concatenate([scope[name] for name in given]), x / 255)


def test_a_swap_is_mended_for_a_table_and_its_labels(rng):
    df, rows = pd.DataFrame(rng.normal(size=(300, 5))), np.arange(300)
    for i in range(300):
        rows[i] = rows[rng.integers(i, 300)]
    y = df[0] > 0

    scope = mended(only(datacheck.audit((df.iloc[rows], y[rows])), "broken-shuffle"), df=df, y=y)

    assert np.array_equal(scope["df"][0] > 0, scope["y"])


def test_placeholders_are_not_found_again_as_other_faults(rng):
    x = rng.normal(size=(900, 8))
    y = (x[:, 0] + x[:, 1] + rng.normal(size=900) > 0).astype(int)
    x[:600][rng.random((600, 8)) < 0.3], x[:, 7], y[850:] = -9999, -9999, -9999

    report = datacheck.audit((x[:600], y[:600]), (x[600:], y[600:]))

    assert {each.check for each in report.findings} == {"fill-values"}
    assert report.checks["class-balance"].status == "skipped"


def test_columns_that_a_split_lacks_are_one_gap(rng):
    df = pd.DataFrame(rng.normal(size=(90, 6)), columns=[*"abcdef"])

    [finding] = found(datacheck.audit(df[:60], df[60:][[*"abc"]]), "missing-values")

    assert "d, e and f" in finding.message


@pytest.mark.parametrize("first", [200, 250])
def test_labels_beside_a_table_are_spelt_another_way_from_some_row_on(rng, first):
    df = pd.DataFrame(rng.normal(size=(300, 4)))
    y = pd.Series(np.where(df[0] + df[1] > 0, "yes", "no"))
    y[first:] += "."
    given = {"train": df[:200], "y_train": y[:200], "val": df[200:], "y_val": y[200:]}

    report = datacheck.audit((df[:200], y[:200]), (df[200:], y[200:]))

    assert [(f.check, f.count) for f in report.findings] == [("split-mismatch", 300 - first)]
    assert set(pasted(report, **given)["y_val"]) == {"yes", "no"}


def test_columns_of_whole_numbers_and_flags_stay_so(rng):
    counts, flags = [*range(58), -9999, None], [*(rng.random(59) < 0.5), None]
    df = pd.DataFrame({"a": rng.random(60), "n": counts, "flag": flags}).convert_dtypes()

    after = pasted(datacheck.audit(df), df=df.copy())["df"]

    assert after.dtypes.equals(df.dtypes)
    assert datacheck.audit(after).findings == []


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize(("check", "bad"), [("fill-values", -9999), ("non-finite", np.inf)])
def test_evaluation_data_is_filled_from_training_alone(rng, check, bad, as_table, columns):
    centres = 50 * np.arange(1, columns + 1)
    train, test = rng.normal(centres, 1, (400, columns)), rng.normal(centres + 5, 1, (200, columns))
    train[:5, 0] = test[:10, 0] = bad
    if as_table:
        train, test = pd.DataFrame(train), pd.DataFrame(test)
    report = datacheck.audit(train=train, test=test)
    [finding] = [each for each in found(report, check) if each.split == "test"]

    scope = mended(finding, train=train, test=test, x_train=train, x_test=test)

    filled = np.asarray(scope["test" if as_table else "x_test"])[:10, 0]
    assert filled == pytest.approx(50, abs=0.5)
