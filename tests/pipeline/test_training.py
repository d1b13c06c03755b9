"""What is fitted, on which samples, and with which settings."""

import numpy as np
import pytest

import datacheck
from datacheck.training.pipeline.settings import OPTIMIZERS
from datacheck.training.pipeline.stream import batched, shuffled
from tests.pipeline.projects import curve, members, noisy_line, predictions, read


def layers_of(run, kind):
    return [layer for layer in run.model.layers if type(layer).__name__ == kind]


def test_nothing_is_fitted_on_val_or_test(train, tmp_path):
    def run_with(held_out, city):
        arrays = noisy_line()
        x, y, cities = arrays["x"].astype(float), arrays["y"], np.array(["Oslo", "Rome"])
        cities = cities[y ^ (x[:, 2] > 0.5)]
        x[::25, 0] = np.nan
        x[240:], cities[240::9] = held_out(x[240:], y[240:]), city
        rows = [",".join(map(str, [*a, b, c])) for a, b, c in zip(x, cities, y, strict=True)]
        (tmp_path / "t.csv").write_text("\n".join(["a,b,c,d,city,y", *rows]).replace("nan", ""))
        return train(
            data={"paths": "t.csv"},
            prepare={"fill": {"a": "mean"}},
            split={"by": "time"},
            keep_features=3,
            epochs=1,
        )

    plain = run_with(lambda x, y: x, "Oslo")
    # In this one, d tells more of the label than any other column, but only outside training.
    other = run_with(lambda x, y: x + 0.2 + np.outer(y - 0.5, [0, 0, 0, 3]), "Bern")

    for key in ("fills", "model"):
        assert read(plain.folder, "run")[key] == read(other.folder, "run")[key]
    assert set(read(plain.folder, "run")["model"]["selected"]) == {"a", "b", "city"}
    sample = {name: np.float32([1, -2]) for name in "ab"}
    sample["city"] = np.array(["Bern", "Rome"], object)
    assert np.array_equal(*(run.model.predict_on_batch(sample) for run in (plain, other)))
    assert curve(plain) != curve(other)


def test_the_best_epoch_is_kept_and_training_stops_early(train):
    arrays = noisy_line(200)
    arrays["x"] = np.hstack([arrays["x"], np.random.default_rng(1).normal(size=(200, 30))])

    run = train(arrays, model="dense", epochs=50, patience=3, learning_rate=0.01)

    losses, val = curve(run), members(run)["val"]
    assert len(losses) == np.argmin(losses) + 1 + 3
    chances = run.model.predict_on_batch(arrays["x"][val])[:, 0]
    loss = -np.log(np.where(arrays["y"][val], chances, 1 - chances)).mean()
    assert loss == pytest.approx(min(losses), 1e-3)
    assert loss < 0.99 * losses[-1]
    [normalisation] = layers_of(run, "Normalization")
    mean = arrays["x"][members(run)["train"]].mean(axis=0)
    assert np.ravel(normalisation.mean) == pytest.approx(mean, abs=1e-5)


def test_all_optimizers_are_compared_in_a_table(command, configure, tmp_path):
    config = configure(noisy_line(), optimizer="all", learning_rate=None, batch_size=8)

    status, out, _ = command("train", config)

    metrics, history = (read(tmp_path / "runs/run-001", name) for name in ("metrics", "history"))
    losses = {trial["optimizer"]: trial["val_loss"] for trial in metrics["trials"]}
    assert (status, tuple(losses), len(set(losses.values()))) == (0, OPTIMIZERS, 7)
    assert metrics["optimizer"] == min(losses, key=losses.get)
    assert metrics["validation"]["model"]["log_loss"] == pytest.approx(min(losses.values()), 1e-4)
    table = out[out.index("Optimizers") : out.index("Evaluation")].splitlines()
    for name, epochs in history["epochs"].items():
        assert epochs[-1]["val_loss"] < epochs[0]["val_loss"]
        assert any(name in row.split() and f"{losses[name]:.4f}" in row for row in table)


def test_an_optimizer_that_blows_up_loses_the_comparison(train):
    x = noisy_line()["x"]
    arrays = {"x": x, "y": x[:, 0] + np.random.default_rng(1).normal(size=len(x))}

    run = train(arrays, optimizer=["sgd", "adam"], learning_rate=1000, batch_size=8, epochs=1)

    assert [bool(trial["stopped"]) for trial in run.metrics["trials"]] == [True, False]
    assert run.metrics["optimizer"] == "adam"


def test_each_setting_reaches_the_model(train, monkeypatch):
    compiled = []
    monkeypatch.setattr(
        "datacheck.training.models.assembly.finished", lambda m, *_: compiled.append(m) or m
    )
    settings = {"epsilon": 0.01, "clip_norm": 2, "l1": 0.001, "l2": 0.01, "dropout": 0.25}

    run = train(
        noisy_line(), model="dense", initialiser="he_normal", input_noise=0.1, epochs=1, **settings
    )

    [optimizer] = [model.optimizer for model in compiled]
    assert float(optimizer.learning_rate) == pytest.approx(0.05)
    assert (optimizer.epsilon, optimizer.global_clipnorm) == (0.01, 2)
    dense = layers_of(run, "Dense")
    assert [layer.units for layer in dense] == [64, 32, 1]
    assert {type(layer.kernel_initializer).__name__ for layer in dense} == {"HeNormal"}
    assert [layer.rate for layer in layers_of(run, "Dropout")] == [0.25, 0.25]
    assert [layer.stddev for layer in layers_of(run, "GaussianNoise")] == [0.1]
    kernels = np.concatenate([np.ravel(layer.kernel) for layer in dense])
    penalty = 0.001 * abs(kernels).sum() + 0.01 * (kernels**2).sum()
    plain = run.metrics["validation"]["model"]["log_loss"]
    assert curve(run)[0] - plain == pytest.approx(penalty, 1e-3)


def test_a_miss_weight_trades_false_alarms_for_fewer_misses(train):
    arrays = noisy_line(800)
    arrays["x"] = arrays["x"][:, :1]
    arrays["y"] = np.stack([arrays["y"]] * 2, axis=1)

    metrics = train(arrays, miss_weight=[1, 10], outputs=["even", "wary"], epochs=6).metrics

    even, wary = metrics["outputs"].values()
    assert wary["misses"] < even["misses"] / 3
    assert wary["false_alarms"] > even["false_alarms"]
    assert metrics["beats_baseline"]


def test_a_regression_answers_in_the_labels_own_units(train):
    x = noisy_line()["x"]
    y = 1000 + 50 * (x[:, 0] + x[:, 1]) + np.random.default_rng(1).normal(0, 25, len(x))

    run = train({"x": x, "y": y}, epochs=6)

    records, answers = predictions(run)
    rmse = np.sqrt(np.mean((answers[:, 0] - y[records]) ** 2))
    assert run.metrics["outputs"]["y"]["rmse"] == pytest.approx(rmse, 1e-3)
    assert rmse < 32 < run.metrics["outputs"]["y"]["baseline"]["rmse"]


def test_a_model_of_ones_own_may_import_its_neighbours_and_end_in_logits(train, tmp_path):
    (tmp_path / "own_width.py").write_text("UNITS = 5")
    (tmp_path / "net.py").write_text(
        "import keras, own_width\n"
        "def build():\n"
        "    Dense = keras.layers.Dense\n"
        "    return keras.Sequential([Dense(own_width.UNITS, 'tanh'), Dense(1)])"
    )

    run = train(noisy_line(), model="net.py:build", logits=True)

    assert run.metrics["beats_baseline"]
    assert 0 < predictions(run)[1].min() < predictions(run)[1].max() < 1


def test_a_model_function_that_fails_is_named(train, tmp_path):
    (tmp_path / "net.py").write_text("def build(inputs):\n    return inputs['z']")

    with pytest.raises(datacheck.UsageError, match=r"net\.py:build raised KeyError"):
        train(noisy_line(), model="net.py:build")


@pytest.mark.parametrize("buffer", [1, 7, 100, 1000])
def test_the_stream_keeps_each_sample_with_its_label_and_reads_only_a_buffer_ahead(rng, buffer):
    numbers, read_so_far, seen = np.arange(500), [], []

    def parts():
        for part in np.array_split(numbers, 23):
            read_so_far.extend(part)
            yield [part, -part]

    for x, y in batched(shuffled(parts(), buffer, 16, rng), 16):
        assert np.array_equal(x, -y)
        assert len(x) == min(16, 500 - len(seen))
        seen.extend(x)
        assert len(read_so_far) - len(seen) <= buffer + 22 + 16

    assert sorted(seen) == list(numbers)
    assert (seen == list(numbers)) == (buffer == 1)


def test_the_units_of_inputs_and_labels_do_not_matter(train):
    x = noisy_line()["x"].astype(float)
    y = x[:, 0] - x[:, 1] + np.random.default_rng(1).normal(0, 0.5, len(x))

    run = train({"x": x * [1e-12, 1e22, 1, 1], "y": 1e-10 * y}, epochs=5)

    assert run.metrics["model"]["relative_rmse"] < 0.5 * run.metrics["baseline"]["relative_rmse"]
