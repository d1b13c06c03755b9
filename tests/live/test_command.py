import json
import sys
from pathlib import Path

import pytest

LOADERS = """\
import numpy as np
import tensorflow as tf

rng = np.random.default_rng(0)
print("loading")


def rows(count):
    pairs = rng.random((count, 12), "float32"), rng.integers(0, 2, count)
    return tf.data.Dataset.from_tensor_slices(pairs)


def splits():
    dataset = rows(300).shuffle(300)
    return dataset.skip(60).batch(30), dataset.take(60).batch(30)


def train():
    return rows(300).shuffle(300).batch(30)


def val():
    return rows(60).batch(30)


def nothing():
    pass


def leaves():
    raise SystemExit(0)


other = train
"""


@pytest.fixture(autouse=True)
def module(command, monkeypatch):
    import tensorflow  # noqa: F401

    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("feeding.py").write_text(LOADERS)
    yield
    sys.modules.pop("feeding", None)


def test_a_function_that_returns_splits(command):
    status, out, _ = command("audit", "feeding.py:splits", "--format", "json")

    [finding] = [each for each in json.loads(out)["findings"] if each["check"] == "unstable-split"]
    assert status == 1 and "`.shuffle(300)` (feeding.py:14)" in finding["message"]


@pytest.mark.parametrize(
    "arguments",
    ["--train feeding.py:other --val feeding.py:val", "feeding.py:train feeding.py:val", ""],
)
def test_a_function_for_each_split(command, arguments):
    Path("datacheck.toml").write_text('[data]\ntrain = "feeding.py:train"\nval = "feeding.py:val"')

    status, out, _ = command("audit", *arguments.split())

    assert status == 0 and " ".join(out.split()).count("s in the loader itself") == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("feeding.py:trian", "train"),
        ("absent.py:train", "there is no file absent.py"),
        ("feeding.py:nothing", "returned None"),
        ("feeding.py:leaves", "SystemExit at feeding.py:31"),
        ("feeding.py:rows", "TypeError"),
        ("feeding.py:rng", "does not hold samples"),
        ("--train feeding.py:train --train feeding.py:other", "its own split"),
        ("feeding.py:train --validation-split 0.2", "give a val loader"),
    ],
)
def test_bad_usage(command, arguments, words):
    status, out, err = command("audit", *arguments.split())

    assert (status, out) == (2, "") and words in " ".join(err.split())


def test_a_module_that_was_edited_is_loaded_again(command, tmp_path):
    for value, status in (("1.5", 0), ("nan", 1)):
        (tmp_path / "edited.py").write_text(
            f"from numpy import array, nan\ndef data(): return array([[0.5, 2], [3, {value}]])"
        )

        assert command("audit", "edited.py:data")[0] == status
