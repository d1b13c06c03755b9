"""A run from end to end, its folder, and carrying on from it."""

import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import datacheck
from datacheck.training.pipeline import display
from tests.pipeline import projects
from tests.pipeline.projects import curve, have_same_weights, members, noisy_line, read

#: All that has a state of its own, which a resumed run must restore.
RANDOM = {"model": "dense", "hidden": 8, "dropout": 0.3, "input_noise": 0.1, "epochs": 4}
FLIPPED = 390


def arrays():
    """Far from 0, so that a model needs its normalisation, and with one plainly wrong label."""
    x, y = noisy_line().values()
    x[FLIPPED, :2], y[FLIPPED] = (3, -3), 0
    return {"x": 10 * x + 50, "y": y}


def tables(**changes):
    return {"split": {"by": "time"}} | RANDOM | changes


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return projects.train(tmp_path_factory.mktemp("whole"), arrays(), **tables())


@pytest.fixture
def earlier(run, tmp_path):
    return shutil.copytree(run.folder, tmp_path / "runs/run-001")


def test_the_folder_holds_the_whole_account(run):
    record, audit = read(run.folder, "run"), read(run.folder, "audit")

    assert {path.name for path in run.folder.iterdir()} == {
        *("audit.json", "config.toml", "run.json", "history.json", "metrics.json"),
        *("splits.npz", "checkpoint-adam.npz", "predictions.csv", "model.keras", "report.html"),
    }
    page = (run.folder / "report.html").read_text("utf-8")
    assert all(part in page for part in ("The run finished", "best in epoch", "The audit passed"))
    for path in run.folder.glob("*.json"):
        assert json.loads(path.read_text())["version"] == 1
    for path in run.folder.glob("*.npz"):
        assert np.load(path)["version"] == 1
    assert (record["status"], audit["passed"]) == ("finished", True)
    assert record["digests"] == {name: split["digest"] for name, split in audit["splits"].items()}
    assert record["samples"] == {"train": 240, "val": 80, "test": 80}
    assert record["seeds"] == {"split": 0, "train": 0}
    assert {"datacheck", "python", "numpy", "tensorflow", "keras"} == set(record["versions"])
    assert record["config"]["train"]["dropout"] == 0.3
    assert audit["checks"]["output-loss-mismatch"]["status"] == "passed"
    assert members(run)["test"].tolist() == list(range(320, 400))


def test_the_model_is_scored_on_the_hold_out_beside_the_baseline(run):
    records, chances = projects.predictions(run)
    truth = arrays()["y"][records]

    assert (run.metrics["split"], run.metrics["beats_baseline"]) == ("test", True)
    assert run.metrics["model"]["accuracy"] == np.mean((chances[:, 0] >= 0.5) == truth) > 0.8
    assert run.metrics["validation"]["model"]["log_loss"] == pytest.approx(min(curve(run)), 1e-4)
    worst = read(run.folder, "metrics")["failures"][0]
    assert (worst["record"], worst["label"]) == (FLIPPED, 0)
    assert worst["file"].endswith("data.npz")


def test_the_saved_model_takes_raw_values_without_datacheck(run, tmp_path):
    records, chances = projects.predictions(run)
    np.save(tmp_path / "x.npy", arrays()["x"][records])
    script = (
        "import sys; sys.modules['datacheck'] = None; import keras, numpy as np; "
        "np.save('answers.npy', keras.saving.load_model(sys.argv[1])(np.load('x.npy')))"
    )

    subprocess.run(
        [sys.executable, "-c", script, run.folder / "model.keras"], cwd=tmp_path, check=True
    )

    assert np.load(tmp_path / "answers.npy") == pytest.approx(chances, abs=1e-5)


def test_an_interrupted_run_resumes_to_the_same_weights(run, train, tmp_path, monkeypatch):
    def interrupt(self, row, is_best):
        if row["epoch"] == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(display.Display, "epoch", interrupt)
        train(arrays(), **tables())
    first = tmp_path / "runs/run-001"
    assert read(first, "run")["status"] == "interrupted"
    assert not (first / "model.keras").exists()

    resumed = train(resume=True, **tables())

    assert read(resumed.folder, "run")["resumed_from"] == str(first)
    assert (curve(resumed), curve(resumed, "loss")) == (curve(run), curve(run, "loss"))
    assert have_same_weights(resumed, run)


def test_a_terminated_run_deletes_its_staged_data(configure, tmp_path):
    config = configure(noisy_line(), prepare={"function": "slow.py:wait"})
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "def wait(arrays):\n"
        "    pathlib.Path('begun').touch()\n"
        "    while not pathlib.Path('signalled').exists():\n"
        "        time.sleep(0.05)\n"
        "    return arrays"
    )
    command = [sys.executable, "-m", "datacheck", "train", config]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "begun").exists():
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        (tmp_path / "signalled").touch()

    assert process.returncode == 130
    assert read(tmp_path / "runs/run-001", "run")["status"] == "interrupted"
    assert not list(tmp_path.rglob(".staged*"))


@pytest.mark.parametrize(
    ("feature", "row", "split"), [("x", 5, "train"), ("y", 300, "val"), ("x", 399, "test")]
)
def test_changed_data_cannot_be_resumed(command, configure, earlier, feature, row, split):
    changed = arrays()
    changed[feature][row] = 1 - changed["y"][row] if feature == "y" else changed["x"][row] + 0.01

    status, _, err = command("train", configure(changed, **tables(epochs=9)), "--resume")

    assert status == 1
    assert f"the data of {split} changed after the audit" in err
    left = {path.name for path in earlier.with_name("run-002").iterdir()}
    assert left == {"audit.json", "config.toml", "run.json", "splits.npz", "report.html"}


def test_a_resumed_run_may_go_on_for_longer_but_change_nothing_else(command, configure, earlier):
    status, _, err = command("train", configure(arrays(), **tables(dropout=0.1)), "--resume")
    assert status == 2
    assert "dropout in [train] was 0.3, and is now 0.1" in err

    status, out, _ = command("train", "--resume", configure(**tables(epochs=5)))
    assert status == 0
    assert "resumed after epoch 4" in out
    assert len(read(earlier.with_name("run-002"), "history")["epochs"]["adam"]) == 5
    assert max(map(len, out.splitlines())) <= 80


def test_a_folder_that_cannot_be_resumed_is_named(train, earlier, tmp_path):
    def complaint(resume):
        with pytest.raises(datacheck.UsageError) as error:
            train(arrays(), resume=resume, **tables())
        return str(error.value)

    assert "is not the folder of a run" in complaint(tmp_path)
    (earlier / "checkpoint-adam.npz").write_bytes(b"cut short")
    assert "is damaged" in complaint(earlier)
    (earlier / "run.json").write_text('{"version": 2}')
    assert "has format version 2" in complaint(earlier)
    (earlier / "checkpoint-adam.npz").unlink()
    assert "nothing to resume" in complaint(True)
