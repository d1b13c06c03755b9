"""Score the saved model on the hold-out, and trace each sample to its file and record."""

from __future__ import annotations

import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import NumericsError
from datacheck.repair import Staged
from datacheck.reports.samples import csv_cell
from datacheck.training.evaluation.scores import Figures, Scores
from datacheck.training.evaluation.task import MOST_OUTPUTS
from datacheck.training.pipeline.admission import place
from datacheck.training.pipeline.feed import Feed
from datacheck.training.pipeline.folder import replacing


def evaluate(model: Any, feed: Feed, staged: Staged, folder: Path) -> Figures:
    """Also writes each sample's predictions, unless it has very many."""
    task, split = feed.task, "test" if "test" in feed.sizes else "val"
    listed = task.names if task.width <= MOST_OUTPUTS else ()
    with (
        replacing(folder / "predictions.csv") as path,
        path.open("w", newline="", encoding="utf-8") as file,
    ):
        table = csv.writer(file)
        table.writerow(["file", "record", *map(csv_cell, listed)])

        def write(first: int, predictions: Array) -> None:
            samples = enumerate(predictions[:, : len(listed)].astype(str).tolist(), first)
            for sample, row in samples:
                name, record = staged.locate(split, sample)
                table.writerow([name and csv_cell(name), record, *row])

        figures = _score(model, feed, staged, split, write)
    for failure in figures["failures"]:
        sample = failure.pop("sample")
        failure["file"], failure["record"] = staged.locate(split, sample)
        failure["where"] = place(staged, split, sample)
    # A model that does far better on val than on the hold-out has been told the answers.
    on_val = figures if split == "val" else _score(model, feed, staged, "val")
    validation = {key: on_val[key] for key in ("samples", "model", "baseline")}
    return {"split": split, "validation": validation} | figures


def _score(
    model: Any,
    feed: Feed,
    staged: Staged,
    split: str,
    keep: Callable[[int, Array], None] = lambda *_: None,
) -> Figures:
    task = feed.task
    scores = Scores.of(task)
    for rows in feed.in_order(split):
        x, labels, _ = feed.for_keras(rows)
        predictions = np.reshape(model.predict_on_batch(x), (len(labels), task.width))
        flat = labels.reshape(len(labels), -1)
        if (is_bad := ~np.isfinite(np.hstack([predictions, flat])).all(axis=1)).any():
            where = place(staged, split, scores.samples + int(is_bad.argmax()))
            raise NumericsError(f"a label or prediction of {split} is not finite, at {where}")
        if task.kind != "classes":
            labels = flat * task.deviation + task.mean if task.kind == "regression" else flat
        keep(scores.samples, predictions)
        scores.add(labels, predictions)
    return scores.figures()
