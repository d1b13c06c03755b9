"""What a run prints as it goes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.text import Text

from datacheck.report import Report
from datacheck.reports import terminal
from datacheck.reports.terminal.text import Hanging, heading, plain
from datacheck.training.evaluation import show
from datacheck.training.evaluation.scores import Figures
from datacheck.training.pipeline.feed import Feed
from datacheck.wording import counted, listed

_TASKS = {"binary": "yes or no", "classes": "one class", "regression": "a number"}
_VERDICTS = {
    True: "the model beats its baseline",
    False: "the model does not beat its baseline",
    None: "the held-out labels never vary, so the model cannot be judged",
}


class Display:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._is_live = console.is_terminal and not console.quiet

    def busy(self, doing: str) -> AbstractContextManager[object]:
        return self._console.status(doing) if self._is_live else nullcontext()

    def audit(self, prepared: list[str], report: Report) -> None:
        if prepared:
            self._print(Text("Prepared", "bold underline"), *map(_note, prepared), Text())
        terminal.show(report, self._console)

    def model(self, name: str, weights: int, feed: Feed) -> None:
        task = feed.task
        notes = [
            f"reads {listed(each.name for each in feed.features)}",
            f"answers with {_TASKS[task.kind]}: {listed(task.names)}",
            *(f"leaves out {name}: {why}" for name, why in feed.left_out.items()),
        ]
        if feed.selected:
            notes.append(f"selection kept {listed(feed.selected, 8)}")
        self._print(*heading("Model"), _note(f"{name}, {counted(weights, 'weight')}"))
        self._print(*map(_note, notes))

    def training(self, optimizer: str, rate: float, done: int) -> None:
        resumed = f", resumed after epoch {done}" if done else ""
        self._print(*heading("Training", f"{optimizer} at a learning rate of {rate:g}{resumed}"))
        self._print(Text(f"  epoch {'loss':>10} {'val loss':>10} {'seconds':>8}", "dim"))

    @contextmanager
    def progress(self, steps: int) -> Iterator[Callable[[int], None]]:
        """Yields a function that takes the number of steps done in this epoch."""
        columns = " ", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
        bar = Progress(*columns, console=self._console, transient=True)
        with bar if self._is_live else nullcontext():
            task = bar.add_task("", total=steps)
            yield (
                lambda done: bar.reset(task) if done == steps else bar.update(task, completed=done)
            )

    def epoch(self, row: Mapping[str, Any], is_best: bool) -> None:
        line = "  {epoch:5} {loss:10.4f} {val_loss:10.4f} {seconds:8.1f}".format(**row)
        self._print(Text.assemble(line, ("  best so far" if is_best else "", "green")))

    def note(self, text: str) -> None:
        self._print(_note(text))

    def comparison(self, trials: Iterable[Mapping[str, Any]], best: str) -> None:
        def cells(trial: Mapping[str, Any]) -> list[str | Text]:
            name = Text(trial["optimizer"], "bold green" if trial["optimizer"] == best else "")
            row: list[str | Text] = [name, f"{trial['learning_rate']:g}"]
            if trial["stopped"]:
                return [*row, Text("blew up", "red"), "-", "-", "-"]
            figures = f"{trial['val_loss']:.4f} {trial['best_epoch']} {trial['epochs']}"
            return [*row, *figures.split(), f"{trial['seconds']:.1f}"]

        titles = ["optimizer", "learning rate", "val loss", "best epoch", "epochs", "seconds"]
        self._print(*heading("Optimizers", f"from the same first weights; {best} is kept"))
        self._print(show.table(titles, map(cells, trials)))

    def evaluation(self, figures: Figures, model: Path) -> None:
        lead = Text("✓ ", "green") if figures["beats_baseline"] else Text("! ", "yellow")
        verdict = _VERDICTS[figures["beats_baseline"]]
        self._print(show.renderable(figures), Text())
        self._print(Hanging(lead, plain(f"{verdict}; it is in {model}")))

    def _print(self, *parts: RenderableType) -> None:
        for part in parts:
            self._console.print(part)


def _note(text: str) -> Hanging:
    return Hanging(Text("  "), plain(text))
