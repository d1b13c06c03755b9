"""Real sources: those that scikit-learn ships, and those in the folder DATACHECK_REAL_DATA."""

import os
from functools import cache
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
from PIL import Image
from sklearn import datasets

from benchmarks.scoreboard.case import Source
from datacheck import radar
from datacheck.testing.faults.picking import take

FOLDER = Path(os.environ.get("DATACHECK_REAL_DATA", ""))
IS_AT_HAND = "DATACHECK_REAL_DATA" in os.environ


def drawn(load):
    load = cache(load)
    return lambda rng, size: take(load(), rng.permutation(len(load()[1]))[:size])


def shipped(load):
    return drawn(lambda: load(return_X_y=True))


def rows_of(path):
    rows = pd.read_csv(FOLDER / path, header=None).drop_duplicates().to_numpy()
    return rows[:, :-1], rows[:, -1].astype(int)


@cache
def mnist():
    x, y = rows_of("controls/mnist_5k.csv.gz")
    return x.astype("u1").reshape(-1, 28, 28), y


def cifar():
    classes = sorted(FOLDER.glob("cifar10_cifair/train/*"))
    files = [file for folder in classes for file in sorted(folder.iterdir())[:150]]
    return np.stack([Image.open(file) for file in files]), np.arange(len(files)) // 150


def adult():
    table = pd.read_csv(FOLDER / "adult/adult-train.csv", header=None, skipinitialspace=True)
    table = table[(table != "?").all(axis=1)].drop_duplicates(list(range(14))).add_prefix("c")
    return table.drop(columns="c14"), (table["c14"] == ">50K").to_numpy(int)


@cache
def air_quality():
    """The sensors' hourly readings, without the hours that lack any."""
    table = pd.read_csv(FOLDER / "air_quality/AirQualityUCI.csv", sep=";", decimal=",")
    rows = table.filter(regex="PT08|^T$|RH").dropna().to_numpy(float)
    return rows[(rows != -200).all(axis=1)]


@cache
def infrared():
    [path] = FOLDER.glob("goes16_abi/*M3C13*")
    with netCDF4.Dataset(path) as file:
        return file["Rad"][:].filled()


@cache
def frames():
    """Two days of radar levels, at every fourth scan."""
    files = sorted(FOLDER.glob("radar_eccc_casgo_48h/**/cappi/*.gif"))[::4]
    return np.concatenate([radar.read(file)[0].reshape(1, 480, 480) for file in files])


def photograph(rng):
    return datasets.load_sample_image(str(rng.choice(["china.jpg", "flower.jpg"])))


SOURCES = [
    Source("digits", shipped(datasets.load_digits), "array rich classes"),
    Source("breast cancer", shipped(datasets.load_breast_cancer), "array rows smooth rich classes"),
    Source(
        "diabetes",
        drawn(lambda: datasets.load_diabetes(return_X_y=True, scaled=False)),
        "array rich number",
    ),
    *(
        Source(name, drawn(load), traits, warns, is_real=True)
        for name, load, traits, warns in [
            ("MNIST", mnist, "array rich bytes classes", ""),
            (
                "flat MNIST",
                lambda: (mnist()[0].reshape(-1, 784) / np.float32(255), mnist()[1]),
                "array rich classes",
                "",
            ),
            # Barz and Denzler found near-duplicates within CIFAR-10's training set too.
            ("CIFAR-10", cifar, "array rich bytes photos classes", "near-duplicates"),
            (
                "white wine",
                lambda: rows_of("wine_quality/winequality-white.csv"),
                "array rows smooth rich units number",
                "near-duplicates",
            ),
            (
                "Pima",
                lambda: rows_of("pima/pima-indians-diabetes.csv"),
                "array rich classes",
                "fill-values",
            ),
            ("Adult, with its cap", adult, "plain table classes", "fill-values"),
        ]
    ),
]
