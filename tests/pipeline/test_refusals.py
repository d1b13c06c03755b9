"""Whatever is refused leaves no model, and says why."""

import re
import subprocess
import sys

import numpy as np
import pytest

import datacheck
from datacheck.checks import catalogue
from datacheck.training.pipeline import DataChanged, display
from datacheck.training.pipeline.feed import Feed
from tests.pipeline.projects import noisy_line, read

RELU = """
from keras import layers
def build(inputs, outputs):
    return layers.Dense(outputs, "relu")(inputs["x"])
"""


def with_nan():
    arrays = noisy_line()
    arrays["x"][::40, 2] = np.nan
    return arrays


def weights_in(folder):
    return [*folder.rglob("*.keras"), *folder.rglob("checkpoint*"), *folder.rglob(".staged*")]


def failed(folder):
    checks = read(folder, "audit")["checks"]
    return {name for name, result in checks.items() if result["status"] == "failed"}


def test_bad_data_exits_1_whatever_is_ignored_and_never_loads_tensorflow(configure, tmp_path):
    config = configure(with_nan(), data={"ignore": "non-finite", "select": "fill-values"})

    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "datacheck", "train", config],
        capture_output=True,
        text=True,
    )

    assert run.returncode == 1
    assert "training was refused" in run.stderr
    assert "| tensorflow" not in run.stderr
    assert weights_in(tmp_path) == []
    folder = tmp_path / "runs/run-001"
    assert (read(folder, "run")["status"], failed(folder)) == ("refused", {"non-finite"})


def test_a_finding_points_into_the_users_own_file(train):
    arrays = noisy_line()
    arrays["x"][123, 2] = np.inf

    with pytest.raises(datacheck.AuditFailed) as refusal:
        train(arrays)

    assert "data.npz, record 123" in refusal.value.report.findings[0].where


def test_a_refused_runs_page_names_leaked_pairs_by_the_users_own_records(train, tmp_path):
    arrays = noisy_line()
    np.savez(tmp_path / "a.npz", **{k: v[:300] for k, v in arrays.items()})
    np.savez(tmp_path / "b.npz", **{k: v[290:] for k, v in arrays.items()})
    data = {"paths": None, "train": "a.npz", "val": "b.npz"}

    with pytest.raises(datacheck.AuditFailed):
        train(data=data, split={"val": None, "test": None})

    page = (tmp_path / "runs/run-001/report.html").read_text("utf-8")
    records = [int(n) for n in re.findall(r'title="[^"]*npz, record (\d+)', page)]
    assert "The run was refused" in page
    assert np.subtract(records[1::2], records[::2]).tolist() == [290] * 4


def test_a_model_that_does_not_fit_its_loss_is_refused(command, configure, tmp_path):
    (tmp_path / "net.py").write_text(RELU)

    status, _, _ = command("train", configure(noisy_line(), model="net.py:build", logits=True))

    assert (status, failed(tmp_path / "runs/run-001")) == (1, {"output-loss-mismatch"})
    assert weights_in(tmp_path) == []


def test_a_crashed_check_keeps_the_gate_shut(command, configure, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue()["fill-values"], "judge", lambda scan: 1 / 0)

    status, out, _ = command("train", configure(noisy_line()))

    assert status == 2
    assert "fill-values could not run" in out
    assert weights_in(tmp_path) == []


def test_a_waived_nan_is_stopped_by_the_guard(command, configure, tmp_path):
    arrays = noisy_line()
    arrays["x"][::10, 2] = np.nan

    status, _, err = command("train", configure(arrays, waive=["non-finite"]))

    folder = tmp_path / "runs/run-001"
    assert (status, read(folder, "run")["status"]) == (1, "stopped")
    assert "training was stopped" in err
    assert weights_in(tmp_path) == []
    assert list((folder / "bad-batches").iterdir())
    assert read(folder, "run")["waivers"][0]["reason"] == "On purpose."


def _schema(folder, **limits):
    rules = "".join(
        f"  {name}: {{in_range: {{min_value: {-limit}, max_value: {limit}}}}}\n"
        for name, limit in limits.items()
    )
    (folder / "schema.yaml").write_text(f"schema_type: dataframe\ncolumns:\n{rules}")
    return {"schema": "schema.yaml"}


@pytest.mark.parametrize("others", [{}, {"z": np.linspace(0, 1, 400) ** 2}], ids=["one", "two"])
def test_the_guard_holds_inputs_to_the_schemas_ranges(train, tmp_path, monkeypatch, others):
    epoch = Feed.epoch

    def spoilt(feed, number):
        return ([x * 100 if number else x, *rest] for x, *rest in epoch(feed, number))

    monkeypatch.setattr(Feed, "epoch", spoilt)
    with pytest.raises(datacheck.NumericsError, match="outside") as caught:
        train(noisy_line() | others, data=_schema(tmp_path, x=9))

    assert (caught.value.phase, caught.value.step) == ("input", 8)


@pytest.mark.parametrize("leaving_out", [{"drop": "z"}, {"features": "x"}], ids=str)
def test_a_schema_judges_a_feature_that_is_left_out(train, tmp_path, leaving_out):
    arrays = noisy_line() | {"z": np.random.default_rng(1).normal(size=400)}

    with pytest.raises(datacheck.AuditFailed, match="in_range") as refusal:
        train(arrays, data=_schema(tmp_path, z=1) | leaving_out)
    run = train(data=_schema(tmp_path, z=9) | leaving_out, epochs=1)

    assert sum(each.count for each in refusal.value.report.findings) == sum(abs(arrays["z"]) > 1)
    assert list(read(run.folder, "run")["model"]["inputs"]) == ["x"]


def test_a_waived_range_is_not_held(train, tmp_path):
    run = train(noisy_line(), data=_schema(tmp_path, x=1), waive=["schema"], epochs=1)

    assert [each.check for each in run.report.findings if each.waived] == ["schema"] * 3


def test_data_that_changes_between_the_audit_and_training_is_refused(train, tmp_path, monkeypatch):
    arrays = noisy_line()

    def change_one_value(*_):
        for block in tmp_path.rglob("train-*.block"):
            content = block.read_bytes()
            value = next(v for v in map(np.float32.tobytes, arrays["x"][:, 0]) if v in content)
            block.write_bytes(content.replace(value, np.float32(0.5).tobytes()))

    monkeypatch.setattr(display.Display, "training", change_one_value)
    with pytest.raises(DataChanged, match="train changed after its audit"):
        train(arrays)

    assert weights_in(tmp_path) == []


def test_a_shuffle_buffer_larger_than_memory_is_never_filled(train, monkeypatch):
    monkeypatch.setattr("datacheck.training.pipeline.admission._BUFFER_BYTES", 100)
    monkeypatch.setattr("datacheck.sources.live.tfdata.buffers.memory", lambda: 1000)

    with pytest.raises(datacheck.UsageError, match="shuffle_buffer of 1,280,000 would hold"):
        train(noisy_line(), data={"shuffle_buffer": 1_280_000})


@pytest.mark.parametrize(
    ("tables", "complaint"),
    [
        ({"optimiser": "adam"}, "did you mean 'optimizer'"),
        ({"optimizer": "lion"}, "optimizer must be sgd"),
        ({"epochs": 0}, "epochs must be a whole number, 1 or more"),
        ({"dropout": 1.5}, "dropout must be a fraction"),
        ({"clip_norm": 1, "clip_value": 1}, "not both"),
        ({"optimizer": "sgd", "epsilon": 0.1}, "sgd has no epsilon"),
        ({"model": "missing.py:build"}, "cannot load missing.py"),
        ({"model": "lstm"}, "needs an input shaped (steps, features)"),
        ({"inputs": "z"}, "unknown feature 'z'"),
        ({"outputs": ["a", "b"]}, "outputs must be 1 distinct name"),
        ({"class_weights": {"1": 2}}, "class_weights is for classes"),
        ({"shapes": {"x": [3, 3]}}, "x"),
        ({"data": {"paths": "."}}, "lies inside the data"),
        ({"data": {"paths": "absent.npz"}}, "absent.npz"),
        ({"data": {"batch_size": 8}}, "different values of batch_size"),
        ({"split": {"val": 0}}, "training needs a val split"),
        ({"split": {"tset": 0.1}}, "did you mean 'test'"),
        ({"waive": ["non-finit"]}, "did you mean 'non-finite'"),
    ],
)
def test_a_mistake_in_the_config_gets_one_line(command, configure, tmp_path, tables, complaint):
    status, _, err = command("train", configure(noisy_line(100), **tables))

    assert (status, err.count("\n")) == (2, 1)
    assert complaint in err
    assert weights_in(tmp_path) == []


def test_there_must_be_a_label_that_varies(train):
    x = noisy_line()["x"]
    with pytest.raises(datacheck.UsageError, match="no label"):
        train({"x": x})
    with pytest.raises((datacheck.UsageError, datacheck.AuditFailed)):
        train({"x": x, "y": np.zeros((len(x), 3))})


def test_values_that_float32_cannot_hold_are_reported(train):
    arrays = noisy_line()
    x = arrays.pop("x").astype(float)

    with pytest.raises(datacheck.AuditFailed) as refusal:
        train(arrays | {"huge": 1e39 * (9 + x[:, 2:]), "seconds": 1.7e9 + 20 * x[:, 1]})

    found = {(each.check, each.feature, each.severity) for each in refusal.value.report.findings}
    assert found >= {("non-finite", "huge", "error"), ("value-scale", "seconds", "warning")}


def test_an_embedding_never_gets_normalised_indices(train, tmp_path):
    (tmp_path / "own.py").write_text(
        "from keras import Sequential, layers\n"
        "def build():\n"
        "    parts = [layers.Embedding(9, 2), layers.Flatten(), layers.Dense(1, 'sigmoid')]\n"
        "    return Sequential(parts)"
    )
    x = np.random.default_rng(0).integers(0, 10, (200, 8))
    arrays = {"x": x, "y": x.sum(axis=1) > 36}

    with pytest.raises(datacheck.UsageError, match='normalise = "none"'):
        train(arrays, model="own.py:build")
    with pytest.raises(datacheck.AuditFailed) as refusal:
        train(arrays, model="own.py:build", normalise="none")

    assert "outside the 9 rows" in refusal.value.report.findings[0].message
