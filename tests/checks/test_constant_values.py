import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.fields import photographs
from tests.findings import found, mended, only


@pytest.mark.parametrize("value", [0, 7.5])
def test_a_dead_column_is_named_and_dropped(rng, value):
    x = rng.normal(size=(300, 6))
    x[:, 2] = value

    finding = only(audit(x), "constant-values")

    assert (finding.severity, finding.count, finding.total) == ("warning", 300, 1800)
    assert finding.message == f"all 300 samples hold only {value} in column 2"
    assert audit(mended(finding, x=x)["x"]).findings == []


def test_a_dead_channel(rng):
    x = photographs(rng, 30) * np.array([1, 0, 1], "u1")

    assert only(audit(x), "constant-values").message.endswith("in channel 1")


def test_columns_of_a_table(rng):
    df = pd.DataFrame({"a": rng.normal(size=200), "b": 0, "country": "US"})

    findings = found(audit(df), "constant-values")

    assert {each.feature for each in findings} == {"b", "country"}
    assert list(mended(findings[0], df=df)["df"]) == ["a"]


def test_a_split_that_a_cast_erased(rng):
    x = photographs(rng, 60) / 256

    assert only(audit(x[:35], x[35:].astype("u1")), "constant-values").split == "val"


def test_one_live_cell_is_enough(rng):
    x = rng.normal(size=(9000, 4)) * [1, 0, 1, 1]
    x[8000, 1] = 1

    assert found(audit(x), "constant-values") == []


LOOK_ALIKES = {
    "an unused category": lambda rng: np.eye(4)[rng.integers(3, size=200)],
    "an unused class": lambda rng: (rng.normal(size=(200, 3)), np.eye(3)[np.arange(200) % 2]),
    "an intercept": lambda rng: np.column_stack([np.ones(200), rng.normal(size=(200, 3))]),
    "opaque alpha": lambda rng: np.insert(photographs(rng, 30), 3, 255, axis=-1),
    "a flag with gaps": lambda rng: pd.DataFrame({"a": range(90), "b": ["yes", None] * 45}),
    "few samples": lambda rng: rng.normal(size=(8, 3)) * [1, 0, 1],
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_pass(rng, name):
    assert found(audit(LOOK_ALIKES[name](rng)), "constant-values") == []


@pytest.mark.parametrize("shape", [(-1, 64), (-1, 8, 8)])
def test_the_blank_borders_of_digits_pass(shape):
    digits = pytest.importorskip("sklearn.datasets").load_digits().data

    assert found(audit(digits.reshape(shape)), "constant-values") == []


def test_an_attention_mask_is_not_constant(rng):
    mask = np.where(np.arange(16) < rng.integers(4, 17, (100, 1)), 0, -np.inf)

    assert found(audit(mask[:, 4:]), "constant-values") == []
