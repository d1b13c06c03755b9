import numpy as np
import pandas as pd
import pytest

from datacheck import audit
from tests.fields import photographs
from tests.findings import found, mended, only

TWICE = {
    "to 0-1": lambda x: x / 255,
    "to -1 to 1": lambda x: x / 127.5 - 1,
    "by channel": lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
}


@pytest.mark.parametrize("name", TWICE)
def test_pictures_that_were_scaled_twice(rng, name):
    pixels = photographs(rng, 40)
    x = TWICE[name](pixels / 255).astype("f4")

    finding = only(audit(x), "value-scale")

    assert finding.severity == "warning"
    assert np.allclose(mended(finding, x=x)["x"], TWICE[name](pixels), atol=1e-3)
    assert audit(TWICE[name](pixels)).findings == []


def test_one_scaled_picture_among_raw_ones(rng):
    x = photographs(rng, 50).astype("f4")
    x[31] /= 255

    finding = only(audit(x), "value-scale")

    assert (finding.samples.tolist(), finding.count) == ([31], 32 * 32 * 3)
    assert audit(mended(finding, x=x)["x"]).findings == []


def test_a_column_that_the_scaler_missed(rng):
    x = rng.normal(size=(300, 6))
    x[:, 4] = rng.normal(5e4, 1e4, 300)

    finding = only(audit(x), "value-scale")

    assert "column 4" in finding.message
    assert audit(mended(finding, x=x)["x"]).findings == []


def test_the_limit_of_float16(rng):
    x = rng.uniform(3e4, 6e4, (100, 300)).astype("f2")

    assert found(audit(mended(only(audit(x), "value-scale"), x=x)["x"]), "value-scale") == []


LOOK_ALIKES = {
    "bytes": lambda rng: photographs(rng, 30),
    "resized bytes": lambda rng: photographs(rng, 30) * 0.5 + photographs(rng, 30) * 0.5,
    "pascals": lambda rng: rng.normal(1e5, 500, (50, 12, 12)),
    "humidity": lambda rng: rng.gamma(4, 2e-4, (50, 12, 12)),
    "heavy tails": lambda rng: np.column_stack([rng.normal(size=(900, 5)), rng.pareto(0.5, 900)]),
    "a raw table": lambda rng: pd.DataFrame(rng.normal(size=(200, 5)) * [1, 1, 1, 1, 1e5]),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_look_alikes_pass(rng, name):
    assert found(audit(LOOK_ALIKES[name](rng)), "value-scale") == []


def under_a_model(x, before=None, after=None, **policy):
    keras = pytest.importorskip("keras")
    from datacheck.auditing import run_audit
    from datacheck.options import Options
    from datacheck.training.gate import model_facts

    layers = keras.layers
    steps = {
        "rescale": layers.Rescaling(1 / 255, **policy),
        "normalise": layers.Normalization(axis=None, mean=120, variance=2500),
        "batch": layers.BatchNormalization(),
        None: layers.Identity(**policy),
    }
    stack = [steps[before], layers.Flatten(), layers.Dense(2), *([steps[after]] if after else [])]
    model = keras.Sequential([keras.Input(x.shape[1:]), *stack])
    model.compile("sgd", "mse")
    facts = model_facts(model, x[:4], np.zeros((4, 2)))
    return found(run_audit({"train": x}, Options(), [], facts), "value-scale")


@pytest.mark.parametrize(
    ("divisor", "before", "after", "words"),
    [
        (1, None, None, "first weights"),
        (255, "rescale", None, "divides them by 255"),
        (1, "rescale", None, None),
        (1, "normalise", None, None),
        (1, None, "batch", None),
        (255, None, None, None),
    ],
)
def test_the_model_decides_which_scale_is_right(rng, divisor, before, after, words):
    x = photographs(rng, 30, 8, 8)

    findings = under_a_model(x if divisor == 1 else x / divisor, before, after)

    assert [words in each.message for each in findings] == ([True] if words else [])
    for each in findings:
        assert under_a_model(mended(each, x=x / divisor)["x"], before, after) == []


def test_a_cast_to_float16_comes_before_the_rescaling(rng):
    [finding] = under_a_model(rng.uniform(0, 6e4, (30, 9)), "rescale", dtype="mixed_float16")

    assert "float16" in finding.message
