"""The figures of an evaluation, drawn for a terminal of 80 columns."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil

from rich.console import Group, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from datacheck.reports.terminal.text import Hanging, heading, plain
from datacheck.training.evaluation.scores import ERROR_EDGES, FIRM, Figures
from datacheck.wording import brief, counted, percent

_MOST_ROWS, _MOST_CLASSES, _MOST_FAILURES, _BAR = 20, 10, 5, 22
_BASELINES = {
    "binary": "each output's frequency in training",
    "classes": "the classes' frequencies in training",
    "regression": "the mean of the training labels",
}
_WEIGHTED = "  Both lean as the loss's weights ask; the log loss is taken with that undone."
_TITLES = {"log_loss": "log loss", "relative_rmse": "RMSE / label deviation"}


def renderable(figures: Figures) -> RenderableType:
    note = f"{counted(figures['samples'], 'sample')} of {figures['split']}"
    if figures["split"] == "val":
        note += ", which also chose the epoch: there is no test split"
    is_regression = figures["task"] == "regression"
    return Group(
        *heading("Evaluation", note),
        _beside_baseline(figures),
        Text(f"  The baseline always answers with {_BASELINES[figures['task']]}.", "dim"),
        *([Text(_WEIGHTED, "dim")] if figures["is_weighted"] else []),
        Text(),
        *(_numbers(figures) if is_regression else _answers(figures)),
        *_failures(figures),
    )


def table(
    titles: Sequence[str], rows: Iterable[Sequence[str | Text]], justify: JustifyMethod = "right"
) -> RenderableType:
    """Names on the left, and figures that are never cut short."""
    grid = Table(box=None, pad_edge=False, header_style="dim")
    grid.add_column(plain(titles[0]), overflow="fold")
    for title in titles[1:]:
        grid.add_column(plain(title), justify=justify, no_wrap=True)
    for row in rows:
        grid.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    return Padding(grid, (0, 0, 0, 2), expand=False)


def _beside_baseline(figures: Figures) -> RenderableType:
    columns = {"model": figures["model"], "baseline": figures["baseline"]}
    if figures["split"] != "val":
        columns["model on val"] = figures["validation"]["model"]
    return table(
        ["", *columns],
        (
            [_TITLES.get(name, name), *(f"{each[name]:.4f}" for each in columns.values())]
            for name in figures["model"]
        ),
    )


def _answers(figures: Figures) -> Iterator[RenderableType]:
    counts = ("hits", "misses", "false_alarms", "correct_rejections")
    rates = ("recall", "specificity", "precision")
    titles = ["TP", "FN", "FP", "TN", *rates]
    yield from _outputs(
        titles,
        [
            [name, *(f"{row[key]:,}" for key in counts), *(_rate(row[key]) for key in rates)]
            for name, row in figures["outputs"].items()
        ],
    )
    if 0 < len(confusion := figures.get("confusion", ())) <= _MOST_CLASSES:
        names = list(figures["outputs"])
        yield from heading("Confusion", "labels down, answers across")
        yield table(
            ["", *(name[: 64 // len(names) - 2] for name in names)],
            (
                [name, *(Text(f"{n}", "green" if i == at else "") for i, n in enumerate(row))]
                for at, (name, row) in enumerate(zip(names, confusion, strict=True))
            ),
        )
    yield from _probabilities(figures)


def _probabilities(figures: Figures) -> Iterator[RenderableType]:
    edges, right, wrong = (figures["histogram"][key] for key in ("edges", "right", "wrong"))
    bands = [f"{low:.2f} to {high:.2f}" for low, high in pairwise(edges)]
    bands[0], bands[-1] = f"firm, < {FIRM[0]}", f"firm, > {FIRM[1]}"
    rows = list(zip(bands, _bars(right, "green"), _bars(wrong, "red"), strict=True))
    firm, what = [0, -1], "of yes"
    if figures["task"] == "classes":
        firm, what = [-1], "of the chosen class"
        rows = rows[next(at for at in range(len(rows)) if right[at] or wrong[at]) :]
    yield from heading("Predictions", f"by the probability {what}; each side has its own scale")
    yield table(["", "right", "wrong"], rows, "left")
    sure, mistaken = (sum(counts[at] for at in firm) for counts in (right, wrong))
    summary = f"  Of the answers, {percent(sure + mistaken, sum(right) + sum(wrong))} are firm"
    yield Text(
        f"{summary}, and {percent(sure, sure + mistaken)} of those are right."
        if sure + mistaken
        else "  No answer is firm."
    )


def _numbers(figures: Figures) -> Iterator[RenderableType]:
    def cells(row: Figures) -> list[str]:
        sizes = (each[key] for key in ("rmse", "mae") for each in (row, row["baseline"]))
        return [*map(brief, sizes), brief(row["bias"]), _rate(row["r2"])]

    yield from _outputs(
        ["RMSE", "baseline", "MAE", "baseline", "bias", "R²"],
        [[name, *cells(row)] for name, row in figures["outputs"].items()],
    )
    edges = figures["histogram"]["edges"]
    bands = [f"{low:g} to {high:g}" for low, high in pairwise(edges)]
    bands = [f"under {edges[0]:g}", *bands, f"over {edges[-1]:g}"]
    yield from heading("Errors", "prediction less label, in deviations of the training labels")
    bars = _bars(figures["histogram"]["errors"], "cyan")
    yield table(["", "answers"], zip(bands, bars, strict=True), "left")


def _outputs(titles: list[str], rows: list[list[str]]) -> Iterator[RenderableType]:
    yield table(["", *titles], rows[:_MOST_ROWS])
    if len(rows) > _MOST_ROWS:
        yield Text(f"  and {len(rows) - _MOST_ROWS:,} more in metrics.json", "dim")


def _failures(figures: Figures) -> Iterator[RenderableType]:
    count, kind = figures["failure_count"], figures["task"]
    title, what = "Confident failures", "firm and wrong"
    if kind == "regression":
        title, what = "Largest errors", f"off by over {ERROR_EDGES[-1]:g} deviations"
    advice = f"{counted(count, 'answer')} {what}; such labels are often wrong"
    yield from heading(title, advice if count else f"no answer is {what}")
    for failure in figures["failures"][:_MOST_FAILURES]:
        label, output, prediction = failure["label"], failure["output"], failure["prediction"]
        if kind == "classes":
            said = f"labelled {label}, but {output} at {prediction:.3f}"
        else:
            shown = f"{prediction:.3f}" if kind == "binary" else brief(prediction)
            said = f"{output} is labelled {brief(label)}, but predicted {shown}"
        yield Hanging(Text("  "), plain(said))
        yield Hanging(Text("    "), plain(failure["where"], "dim"))
    if count > _MOST_FAILURES:
        kept = len(figures["failures"])
        yield Text(
            f"  metrics.json lists {'all' if kept == count else 'the worst'} {kept:,}", "dim"
        )


def _bars(counts: Sequence[int], style: str) -> list[Text]:
    """Any count above zero shows."""
    most = max(1, *counts)
    digits, bars = len(f"{most:,}"), ("█" * ceil(_BAR * count / most) for count in counts)
    return [
        Text.assemble(f"{count:{digits},} ", (bar, style))
        for count, bar in zip(counts, bars, strict=True)
    ]


def _rate(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
