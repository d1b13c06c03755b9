import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.signal import lfilter

from datacheck import audit
from tests.fields import photographs
from tests.findings import errors, found, mended, only

CHECKS = "split-mismatch,drift"


def normalised(x):
    return (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


def measurements(rng, size):
    return rng.normal([40, 170, 98_000, 0.004], [12, 9, 900, 0.001], (size, 4))


def mends(train, val):
    """The finding, and `val` after its fix, which must leave nothing to find."""
    [finding] = audit(train, val, select=CHECKS).findings
    scope = mended(finding, x_train=train, x_val=val, train=train, val=val.copy())
    after = scope["val" if isinstance(val, pd.DataFrame) else "x_val"]
    assert (finding.check, finding.severity, finding.split) == ("split-mismatch", "error", "val")
    assert audit(train, after, select=CHECKS).findings == []
    return finding, after


PICTURES = {
    "0-255 for 0-1": (lambda x: x / 255, lambda x: x),
    "0-1 for 0-255": (lambda x: x, lambda x: x / 255),
    "0-1 for -1 to 1": (lambda x: x / 127.5 - 1, lambda x: x / 255),
    "0-255 for -1 to 1": (lambda x: x / 127.5 - 1, lambda x: x),
    "-1 to 1 for 0-1": (lambda x: x / 255, lambda x: x / 127.5 - 1),
    "masks": (lambda x: (x > 128) * 1, lambda x: (x > 128) * 255),
    "BGR": (lambda x: x, lambda x: x[..., ::-1]),
    "BGR, then normalised": (normalised, lambda x: normalised(x[..., ::-1])),
    "channels first": (lambda x: x, lambda x: np.moveaxis(x, -1, 1)),
    "flat": (lambda x: x, lambda x: x.reshape(len(x), -1)),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_are_restored(rng, name):
    (right, wrong), x = PICTURES[name], photographs(rng, 200, 20, 20)

    finding, after = mends(right(x[:140]), wrong(x[140:]))

    assert finding.count == 60
    assert np.allclose(after, right(x[140:]), atol=1e-4)


def test_two_pictures_are_enough_to_show_a_range(rng):
    x = photographs(rng, 42)

    mends(x[:40] / 255, x[40:])


def test_pictures_of_many_sizes_are_read_again(rng):
    x = [each[: 12 + at % 5] for at, each in enumerate(photographs(rng, 160, 16, 20))]

    finding = only(audit(x[:100], [each[..., ::-1] for each in x[100:]]), "split-mismatch")

    assert "BGR" in finding.cause


ARRAYS = {
    "metres": lambda x: x / [1, 100, 1, 1],
    "every column times 1,000": lambda x: x * 1000,
    "the largest column alone": lambda x: x * [1, 1, 1000, 1],
    "an odd factor": lambda x: x * [1, 1, 1, 473],
    "another order": lambda x: x[:, [1, 0, 2, 3]],
    "standardised alone": lambda x: (x - x.mean(0)) / x.std(0),
}


@pytest.mark.parametrize("name", ARRAYS)
def test_columns_of_an_array(rng, name):
    mends(measurements(rng, 400), ARRAYS[name](measurements(rng, 100)))


def people(rng, size):
    return pd.DataFrame(
        {
            "age": rng.integers(18, 90, size),
            "warmth": rng.normal(12, 6, size),
            "city": rng.choice(["New York", "Oslo"], size),
            "label": rng.choice(["<=50K", ">50K"], size),
        }
    )


TABLES = {
    "kelvin": lambda df: df.assign(warmth=df.warmth + 273.15),
    "Fahrenheit": lambda df: df.assign(warmth=df.warmth * 1.8 + 32),
    "names swapped": lambda df: df.rename(columns={"age": "warmth", "warmth": "age"}),
    "a full stop": lambda df: df.assign(label=df.label + "."),
    "snake case": lambda df: df.replace("New York", "new_york"),
}


@pytest.mark.parametrize("name", TABLES)
def test_columns_of_a_table(rng, name):
    mends(people(rng, 600), TABLES[name](people(rng, 300)))


def test_only_the_respelt_rows_are_counted(rng):
    val = TABLES["snake case"](people(rng, 100))

    finding = only(audit(people(rng, 300), val), "split-mismatch")

    assert finding.samples.tolist() == np.flatnonzero(val.city == "new_york").tolist()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda df: df.drop(columns="age"),
        lambda df: df.assign(city=(df.city == "Oslo") * 1),
        lambda df: df.replace({"<=50K": "low", ">50K": "high"}),
    ],
)
def test_another_form(rng, spoil):
    assert (
        only(audit(people(rng, 300), spoil(people(rng, 99))), "split-mismatch").severity == "error"
    )


@pytest.mark.parametrize(("classes", "spoil"), [(5, lambda y: y + 1), (2, lambda y: 2 * y - 1)])
def test_classes_numbered_apart(rng, classes, spoil):
    x, y = rng.normal(size=(500, 3)), rng.integers(classes, size=500)

    finding = only(audit((x[:400], y[:400]), (x[400:], spoil(y[400:]))), "split-mismatch")

    assert np.array_equal(mended(finding, y_val=spoil(y[400:]))["y_val"], y[400:])


@pytest.mark.parametrize(("classes", "is_shifted"), [("ac", True), ("abd", True), ("ab", False)])
def test_class_folders_that_number_a_class_differently(rng, tmp_path, classes, is_shifted):
    for split, names in (("train", "abc"), ("val", classes)):
        for name in names:
            (tmp_path / split / name).mkdir(parents=True)
            for at, image in enumerate(photographs(rng, 3, 8, 8)):
                Image.fromarray(image).save(tmp_path / split / name / f"{at}.png")

    findings = found(audit(tmp_path), "split-mismatch")

    assert [each.severity for each in findings] == ["error"] * is_shifted
    for each in findings:
        mended(each)
        assert found(audit(tmp_path), "split-mismatch") == []


def halves(x):
    return x[: len(x) * 3 // 4], x[len(x) * 3 // 4 :]


LOOK_ALIKES = {
    "growth": lambda rng: halves(np.exp(np.linspace(0, 18, 800) + rng.normal(0, 0.1, 800))),
    "shuffled growth": lambda rng: [
        rng.permutation(np.exp(np.linspace(start, start + 7, 400))) for start in (0, 7)
    ],
    "a large shift": lambda rng: (rng.normal(size=(400, 4)), rng.normal(40, 1, (100, 4))),
    "a wider spread": lambda rng: (rng.normal(size=(400, 4)), rng.normal(2, 3, (100, 4))),
    "a dry spell": lambda rng: [
        rng.gamma(1, 2, (90, 9, 9)) * (rng.random((90, 9, 9)) < wet) for wet in (0.5, 0.002)
    ],
    "bright blue skies": lambda rng: (
        photographs(rng, 99),
        photographs(rng, 99)[..., ::-1] // 2 + 120,
    ),
    "a trailing axis": lambda rng: (rng.random((50, 9, 9)), rng.random((20, 9, 9, 1))),
    "no test labels": lambda rng: (people(rng, 200), people(rng, 50).drop(columns="label")),
    "signs": lambda rng: [pd.DataFrame({"a": rng.random(99), "b": g}) for g in ("A+", "A-")],
    "sorted classes": lambda rng: [(rng.random((99, 3)), y + np.arange(99) % 2) for y in (0, 2)],
    "padded to the longest": lambda rng: [
        rng.random((40, n, 3)) * (np.arange(n) < rng.integers(2, n, (40, 1)))[..., None]
        for n in (30, 24)
    ],
    "whole scenes": lambda rng: (photographs(rng, 30, 16, 16), photographs(rng, 9, 48, 48)),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_are_no_error(rng, name):
    assert errors(audit(*LOOK_ALIKES[name](rng), select=CHECKS)) == []


@pytest.mark.parametrize("seed", range(12))
def test_a_site_or_a_period_of_another_size_is_no_mismatch(seed):
    rng = np.random.default_rng(seed)
    sites = rng.lognormal(3, 2, (6, 4)).repeat(50, axis=0) * rng.lognormal(0, 0.3, (300, 4))
    growth = np.exp(np.linspace(0, rng.uniform(1, 25, 3), 1500) + rng.normal(0, 0.5, (1500, 3)))

    for x, at in ((sites, 250), (growth, 750)):
        assert errors(audit(rng.permutation(x[:at]), x[at:], select=CHECKS)) == []


@pytest.mark.parametrize("options", [{"group": "site"}, {"drop": "site"}])
def test_a_small_site_is_not_surely_in_celsius(rng, options):
    site = np.arange(4).repeat(200)
    flow = np.array([17, 38, 50, 1])[site] * rng.lognormal(0, 0.3, 800)
    df = pd.DataFrame({"site": site, "flow": flow})

    assert errors(audit(df[:600], df[600:], select=CHECKS, **options)) == []


@pytest.mark.parametrize("unnamed", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("bare", ["train", "val"])
def test_columns_without_names_are_matched_by_position(rng, bare, unnamed):
    x = measurements(rng, 400)
    arrays = {"train": x[:300], "val": x[295:]}
    given = {name: pd.DataFrame(each, columns=list("abcd")) for name, each in arrays.items()}
    given[bare] = unnamed(arrays[bare])

    [finding] = audit(**given).findings

    assert (finding.check, finding.count) == ("split-duplicates", 5)
    kept = mended(finding, **given)["train"]
    assert audit(unnamed(kept.values) if bare == "train" else kept, given["val"]).findings == []


def test_an_array_of_another_width_is_named_as_the_cause(rng):
    x = measurements(rng, 400)
    train, val = pd.DataFrame(x[:300], columns=list("abcd")), x[300:, :3]

    [finding] = audit(train, val).findings

    assert finding.message.endswith("an array of 3 columns, where training is a table of 4 inputs")
    assert audit(train, val, label="d").passed
    assert [*audit(train, (val, x[300:, 3]), label="d").splits["val"].features] == [*"abcd"]


def test_a_loader_s_arrays_beside_a_table_are_no_error_and_no_pass(rng):
    x = measurements(rng, 400)
    train = pd.DataFrame(x[:300], columns=list("abcd"))

    report = audit(train, iter([x[300:]]))

    [finding] = report.findings
    assert (finding.check, finding.severity, report.passed) == ("split-mismatch", "warning", False)
    assert audit(mended(finding, train=train)["x_train"], iter([x[300:]])).passed


@pytest.mark.parametrize("name", [*ARRAYS, *TABLES])
def test_a_fix_under_validation_split_names_what_the_user_holds(rng, name):
    if name in ARRAYS:
        held = {"x": np.vstack([measurements(rng, 600), ARRAYS[name](measurements(rng, 200))])}
    else:
        held = {"df": pd.concat([people(rng, 600), TABLES[name](people(rng, 200))])}
    [(variable, data)], options = held.items(), {"validation_split": 0.25, "select": CHECKS}

    finding = only(audit(data, **options), "split-mismatch")

    assert audit(mended(finding, **held)[variable], **options).findings == []


def test_one_odd_factor_proves_nothing_where_other_columns_differ_severalfold(rng):
    train, val = rng.lognormal(3, 0.3, (600, 3)), rng.lognormal(3, 0.3, (200, 3)) * [37, 5, 0.2]

    assert errors(audit(train, val, select=CHECKS)) == []


def test_names_that_differ_in_case_or_spaces(rng):
    train = pd.DataFrame(measurements(rng, 300), columns=["sea level", *"bcd"])
    val = pd.DataFrame(measurements(rng, 100), columns=["Sea_Level", "b ", *"cd"])

    finding = only(audit(train, val), "split-mismatch")

    assert audit(train, mended(finding, val=val)["val"]).findings == []


def test_a_standardised_split_whose_neighbours_are_alike(rng):
    hours = np.arange(300)[:, None]
    x = np.array([7, 30, 140, 11]) * (1 + 0.1 * np.sin(hours / 9 + rng.uniform(0, 6, 4)))
    x *= rng.normal(1, 0.01, x.shape)
    train, val = x[:240], (x[240:] - x[:240].mean(axis=0)) / x[:240].std(axis=0)

    finding = only(audit(train, val, select=CHECKS), "split-mismatch")

    assert finding.severity == "error"
    assert errors(audit(train, mended(finding, x_train=train, x_val=val)["x_val"])) == []


@pytest.mark.parametrize("seed", [2, 386, 429])
def test_windows_of_three_like_sensors_are_not_swapped_colours(seed):
    series = lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=(1500, 3)), axis=0)
    splits = (sliding_window_view(part, 12, 0).swapaxes(1, 2) for part in np.split(series, [1200]))

    assert audit(*splits, select="split-mismatch").findings == []
