"""A training run, from the plain data of its `run.json`, `history.json` and `metrics.json`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from datacheck.reports.groups import MARKS
from datacheck.reports.html import charts
from datacheck.reports.html.markup import Child, Html, section, table, tag
from datacheck.wording import brief, clipped, counted

_MOST_ROWS, _MOST_FAILURES, _MOST_LINES = 20, 25, 20
_TITLES = {"log_loss": "log loss", "relative_rmse": "RMSE / label deviation", "r2": "R²"}
_TITLES |= {"rmse": "RMSE", "mae": "MAE", "false_alarms": "false alarms"}
_COLUMNS = ("hits", "misses", "false_alarms", "recall", "precision", "rmse", "mae", "bias", "r2")

Figures = dict[str, Any]


def render(record: Figures, history: Figures, metrics: Figures) -> Child:
    """A run that ended early has no metrics, and perhaps no history."""
    trials = {trial["optimizer"]: trial for trial in metrics.get("trials", ())}
    epochs = history.get("epochs", {})
    curves = [_curves(name, rows, trials.get(name, {})) for name, rows in epochs.items() if rows]
    parts: list[Child] = [_outcome(record, metrics)]
    if curves:
        parts.append(section("Training", "the loss by epoch", tag("div.grid.wide", curves)))
    if metrics:
        about = f"{counted(metrics['samples'], 'sample')} of {metrics['split']}"
        about += ", which also chose the epoch" * (metrics["split"] == "val")
        cards = tag("div.grid.wide", _scores(metrics), _spread(metrics))
        parts.append(section("Evaluation", about, cards, _failures(metrics)))
    return parts


def _outcome(record: Figures, metrics: Figures) -> Html:
    status, beats = record["status"], metrics.get("beats_baseline")
    kind = "error" if status != "finished" else "warning" if beats is False else "passed"
    told = f"was {status}" if status in ("refused", "stopped", "interrupted") else status
    lines = (record.get("reason") or "").splitlines()[:_MOST_LINES]
    if beats is not None:
        lines.append(f"The model {'beats' if beats else 'does not beat'} a trivial baseline.")
    if len(metrics.get("trials", ())) > 1:
        lines.append(f"Of the optimizers, {metrics['optimizer']} did best on val and was kept.")
    title = tag("h1", tag(f"span.mark.{kind}", MARKS[kind]), f"The run {told}")
    return tag(f"header.verdict.headline.{kind}", title, tag("div", (tag("p", n) for n in lines)))


def _curves(optimizer: str, rows: list[Figures], trial: Figures) -> Html:
    keys = {"train": "loss", "val": "val_loss"}
    series = {split: np.array([row[key] for row in rows], float) for split, key in keys.items()}
    best = int(series["val"].argmin())
    note = f"best in epoch {rows[best]['epoch']}: {brief(series['val'][best])}"
    ends = [f"epoch {row['epoch']}" for row in (rows[0], rows[-1])]
    notices = [*trial.get("notices", ()), *filter(None, [trial.get("stopped")])]
    return tag(
        "div.card",
        tag("h3", optimizer, tag("small", note)),
        charts.lines(series, ends if len(rows) > 1 else ["", ends[0], ""], "the loss", best),
        charts.legend({split: split for split in series}),
        (tag("p.quiet", notice.splitlines()[0]) for notice in notices[:_MOST_LINES]),
    )


def _scores(metrics: Figures) -> Html:
    sides = {"model": metrics["model"], "baseline": metrics["baseline"]}
    if metrics["split"] != "val":
        sides["model on val"] = metrics["validation"]["model"]
    overall = (
        [_TITLES.get(key, key), *(_figure(side[key]) for side in sides.values())]
        for key in metrics["model"]
    )
    outputs = list(metrics["outputs"].items())
    keys = [key for key in _COLUMNS if key in outputs[0][1]]
    rows = ([clipped(n, 60), *(_figure(row[k]) for k in keys)] for n, row in outputs[:_MOST_ROWS])
    return tag(
        "div.card",
        tag("h3", "Scores"),
        table(["", *sides], overall, ".rows"),
        table(["", *(_TITLES.get(key, key) for key in keys)], rows, ".rows"),
        _more(len(outputs) - _MOST_ROWS),
    )


def _spread(metrics: Figures) -> Html:
    histogram = metrics["histogram"]
    edges = histogram["edges"]
    bands = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    if "errors" in histogram:
        title, note = "Errors", "in deviations of the training labels"
        bands = [f"under {edges[0]:g}", *bands, f"over {edges[-1]:g}"]
        counts, legend = {"train": histogram["errors"]}, None
    else:
        title = "Answers"
        note = f"by the probability of {'yes' if metrics['task'] == 'binary' else 'their class'}"
        counts = {"good": histogram["right"], "fault": histogram["wrong"]}
        legend = charts.legend({"right": "good", "wrong": "fault"})
    most = max(1, *map(max, counts.values()))
    rows = (
        (band, {style: (each[at] / most, f"{each[at]:,}") for style, each in counts.items()})
        for at, band in enumerate(bands)
        if any(each[at] for each in counts.values())
    )
    return tag("div.card", tag("h3", title, tag("small", note)), charts.meters(rows), legend)


def _failures(metrics: Figures) -> Html:
    count, failures = metrics["failure_count"], metrics["failures"][:_MOST_FAILURES]
    title, what = "Confident failures", "firm and wrong"
    if metrics["task"] == "regression":
        title, what = (
            "Largest errors",
            f"off by over {metrics['histogram']['edges'][-1]:g} deviations",
        )

    def rows() -> Iterator[list[Child]]:
        for each in failures:
            figures = (_figure(each[key]) for key in ("output", "label", "prediction"))
            yield [tag("code", each["where"]), *figures]

    note = f"{counted(count, 'answer is', 'answers are')} {what}. Such labels are often wrong."
    answer = "answer" if metrics["task"] == "classes" else "output"
    return tag(
        "div.card",
        tag("h3", title),
        tag("p.quiet", note if count else f"No answer is {what}."),
        table(["sample", answer, "label", "prediction"], rows(), ".rows") if count else None,
        _more(len(metrics["failures"]) - len(failures)),
    )


def _more(count: int) -> Html | None:
    return tag("p.quiet", f"And {count:,} more in metrics.json.") if count > 0 else None


def _figure(value: str | float | None) -> str:
    if isinstance(value, str):
        return clipped(value, 60)
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else brief(value)
