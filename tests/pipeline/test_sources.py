"""The pipeline trains on whatever the audit reads."""

import h5py
import netCDF4
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import datacheck
from datacheck.radar import simulate
from tests import tfrecords
from tests.pipeline.projects import noisy_line, predictions, read
from tests.radar.frames import save_frame


def table():
    x, y = noisy_line().values()
    # Sixty-fourths survive every format's spelling of a number.
    return pd.DataFrame(np.round(64 * x) / 64, columns=list("abcd")).assign(y=y)


def write_hdf5(frame, path):
    with h5py.File(path, "w") as file:
        file.update({name: column.to_numpy() for name, column in frame.items()})


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "arrow": lambda frame, path: frame.to_feather(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "tfrecord": lambda frame, path: tfrecords.write(path, frame.to_dict("records")),
    "h5": write_hdf5,
}


@pytest.fixture(scope="module")
def answers():
    return {}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_table_gives_the_same_model_in_every_format(train, tmp_path, answers, ending):
    WRITERS[ending](table(), tmp_path / f"table.{ending}")

    run = train(data={"paths": f"table.{ending}"}, split={"by": "time"}, inputs=list("abcd"))

    assert run.metrics["beats_baseline"]
    found = predictions(run)[1]
    assert found == pytest.approx(answers.setdefault("first", found), abs=1e-5)


def test_text_classes_categories_prose_and_gaps(train, tmp_path, rng):
    kinds = rng.choice(["hail", "rain", "snow"], 400)
    blurred = np.where(rng.random((2, 400)) < 0.6, kinds, rng.choice(kinds, (2, 400)))
    frame = table().drop(columns="y").assign(label=kinds, sky=blurred[0])
    words = rng.choice(list("abcdefghijkl"), (400, 5))
    frame["note"] = [f"{' '.join(w)}, {kind}!" for w, kind in zip(words, blurred[1], strict=True)]
    frame.loc[::7, "a"] = None
    frame.to_csv(tmp_path / "t.csv", index=False)

    run = train(data={"paths": "t.csv", "nullable": "a"}, class_weights={"hail": 3})

    assert list(run.metrics["outputs"]) == ["hail", "rain", "snow"]
    assert run.metrics["model"]["accuracy"] > 0.6
    import keras

    loaded = keras.saving.load_model(run.folder / "model.keras")
    sample = {name: np.float32([np.nan if name == "a" else 0]) for name in "abcd"}
    sample |= {"sky": np.array(["snow"], object), "note": np.array(["Unheard-of Snow."], object)}
    assert loaded.predict_on_batch(sample).argmax() == 2


@pytest.mark.parametrize("choice", [{"drop": "answer,c"}, {"features": "a,b,d"}])
def test_features_that_are_left_out_reach_neither_the_audit_nor_the_model(train, tmp_path, choice):
    frame = table().assign(answer=lambda frame: frame.y, c=np.nan)
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")

    run = train(data={"paths": "t.csv", "nullable": "c", "delimiter": ";"} | choice, epochs=1)

    assert list(read(run.folder, "run")["model"]["inputs"]) == ["a", "b", "d"]


@pytest.fixture
def images(tmp_path, rng):
    for number in range(120):
        name, side = ("dark", "light")[number % 2], 12 + number % 3
        pixels = rng.integers(0, 200, (side, side, 3)) + 50 * (name == "light")
        (folder := tmp_path / "images" / name).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(folder / f"{number}.png")


def test_image_folders_that_are_read_class_by_class_are_refused(train, images):
    data = {"paths": "images", "shuffle_buffer": 2}

    with pytest.raises(datacheck.AuditFailed, match="correlated-batches"):
        train(data=data, split={"shuffle": False}, batch_size=16)


def test_image_folders_of_several_sizes_train_a_cnn(train, images):
    run = train(
        data={"paths": "images"},
        model="cnn",
        shapes={"image": [8, 8, 3]},
        filters=4,
        hidden=4,
        batch_size=8,
        learning_rate=0.01,
    )

    assert run.metrics["beats_baseline"]
    assert "images/" in (run.folder / "predictions.csv").read_text().splitlines()[1]


def test_masked_netcdf_is_refused_until_it_is_filled(command, configure, tmp_path, rng):
    grids = np.ma.masked_greater(rng.normal(size=(200, 5, 6)), 2.5)
    with netCDF4.Dataset(tmp_path / "grids.nc", "w") as file:
        for name, size in zip(("time", "row", "column"), grids.shape, strict=True):
            file.createDimension(name, size)
        file.createVariable("ref", "f4", ("time", "row", "column"), fill_value=-999)[:] = grids
        file.createVariable("label", "i4", ("time",))[:] = grids.data[:, -1].mean(axis=1) > 0
    tables = {"data": {"paths": "grids.nc"}, "model": "lstm", "lstm_units": 4, "hidden": 8}

    status, out, _ = command("train", configure(**tables))
    assert status == 1
    assert "error masked-values" in out
    assert 'fill = { "ref" = "mean" }' in out

    status, out, _ = command("train", configure(prepare={"fill": {"ref": "mean"}}, **tables))
    assert status == 0
    assert read(tmp_path / "runs/run-002", "metrics")["beats_baseline"]


def test_radar_gifs_lose_their_phantom_rain_before_a_function_makes_labels(train, tmp_path):
    clean = np.zeros((30, 480, 480), np.uint8)
    for number, frame in enumerate(clean):
        frame[20:40, 20 : 40 + 3 * number] = 3
        frame[250:270, 230:250] = 4 * (number % 2)
    levels = simulate.with_phantom_rain(clean, slice(0, None, 2), station=(239, 240))
    for number, frame in enumerate(levels):
        save_frame(tmp_path / f"gifs/2024071100{number:02}_CASGO.gif", frame)
    (tmp_path / "make.py").write_text(
        "def samples(arrays):\n"
        "    [frames] = (each for each in arrays.values() if each.ndim == 3)\n"
        "    wet = frames[:, 250:270, 230:250].any(axis=(1, 2))\n"
        "    return {'x': frames[:, :40].mean(axis=(1, 2)) + wet / 20, 'y': wet}"
    )

    run = train(
        data={"paths": "gifs"},
        prepare={"remove_phantom_rain": True, "function": "make.py:samples"},
        epochs=1,
    )

    counts = run.metrics["outputs"]["y"]
    assert (counts["hits"] + counts["misses"], run.metrics["samples"]) == (3, 6)


def test_real_tfrecords_of_digits(train, real_data):
    data = {"paths": str(real_data / "tfrecord_mnist"), "label": "image_class"}

    run = train(data=data, learning_rate=0.01)

    assert run.metrics["model"]["accuracy"] > 0.75 > 0.2 > run.metrics["baseline"]["accuracy"]
