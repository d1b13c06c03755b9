"""Small data sets, and the config files that train on them."""

import csv
import json

import numpy as np
from rich.console import Console

import datacheck

QUIET = Console(quiet=True)


def noisy_line(samples=400, seed=0):
    """Four columns, of which the first two decide the label."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(samples, 4)).astype("float32")
    return {"x": x, "y": (x[:, 0] - x[:, 1] + rng.normal(0, 0.5, samples) > 0).astype(int)}


def configure(folder, arrays=None, *, data=(), prepare=(), split=(), waive=(), **settings):
    if arrays is not None:
        np.savez(folder / "data.npz", **arrays)
    quick = {"model": "linear", "epochs": 3, "batch_size": 32, "learning_rate": 0.05}
    tables = {
        "data": {"paths": "data.npz"} | dict(data),
        "prepare": dict(prepare),
        "split": {"val": 0.2, "test": 0.2} | dict(split),
        "train": quick | settings,
    }
    tables = [(f"[{title}]", table) for title, table in tables.items()]
    tables += [("[[waive]]", {"check": check, "reason": "On purpose."}) for check in waive]
    lines = [line for title, table in tables for line in (title, *_entries(table))]
    (folder / "datacheck.toml").write_text("\n".join(lines))
    return folder / "datacheck.toml"


def train(folder, arrays=None, resume=False, **tables):
    return datacheck.train(configure(folder, arrays, **tables), resume=resume, console=QUIET)


def read(folder, name):
    return json.loads((folder / f"{name}.json").read_text())


def members(run):
    with np.load(run.folder / "splits.npz") as splits:
        return dict(splits)


def predictions(run):
    """The hold-out's records, and the answers for them."""
    with (run.folder / "predictions.csv").open() as file:
        rows = np.array([row[1:] for row in csv.reader(file)][1:], float)
    return rows[:, 0].astype(int), rows[:, 1:]


def curve(run, key="val_loss", optimizer="adam"):
    return [row[key] for row in read(run.folder, "history")["epochs"][optimizer]]


def have_same_weights(one, other):
    pairs = zip(one.model.get_weights(), other.model.get_weights(), strict=True)
    return all(np.array_equal(*pair) for pair in pairs)


def _entries(table):
    return [f"{json.dumps(k)} = {_value(v)}" for k, v in table.items() if v is not None]


def _value(value):
    return f"{{ {', '.join(_entries(value))} }}" if isinstance(value, dict) else json.dumps(value)
