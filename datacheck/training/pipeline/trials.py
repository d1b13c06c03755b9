"""Train with each optimizer that was asked for, and keep the best by validation loss."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from datacheck.errors import NumericsError
from datacheck.training.models.optimizers import learning_rate
from datacheck.training.pipeline import loop
from datacheck.training.pipeline.checkpoint import Checkpoint
from datacheck.training.pipeline.display import Display
from datacheck.training.pipeline.feed import Feed
from datacheck.training.pipeline.folder import checkpoint_name, write_json
from datacheck.training.pipeline.job import Job

#: A bad value here is the data's fault, so no other optimizer would do better.
_DATA_PHASES = ("input", "label", "sample_weight")


def train_best(
    build: Callable[[str], Any], feed: Feed, job: Job, folder: Path, display: Display
) -> tuple[Any, dict[str, Any]]:
    """The best model, and an account of the training."""
    settings = job.settings
    checkpoints = {
        name: Checkpoint.load((job.earlier or folder) / checkpoint_name(name))
        for name in settings.optimizer
    }

    def save(name: str) -> None:
        checkpoints[name].save(folder / checkpoint_name(name))
        curves = {optimizer: each.history for optimizer, each in checkpoints.items()}
        write_json(folder / "history.json", {"epochs": curves})

    for name in (name for name, checkpoint in checkpoints.items() if checkpoint.history):
        save(name)
    trials, models, errors = [], {}, []
    for name, checkpoint in checkpoints.items():
        rate = learning_rate(name, settings)
        trial: dict[str, Any] = {"optimizer": name, "learning_rate": rate, "stopped": None}
        trials.append(trial)
        display.training(name, rate, len(checkpoint.history))
        model = build(name)
        try:
            trial["notices"] = loop.fit(
                model, feed, settings, checkpoint, partial(save, name), folder, display
            )
        except NumericsError as error:
            errors.append(error)
            if error.phase in _DATA_PHASES or len(errors) == len(checkpoints):
                raise
            trial["stopped"] = str(error)
            display.note(f"stopped at {str(error).splitlines()[0]}")
            continue
        best, epochs = checkpoint.best_epoch, len(checkpoint.history)
        trial |= {"val_loss": best["val_loss"], "best_epoch": best["epoch"], "epochs": epochs}
        trial["seconds"] = round(sum(row["seconds"] for row in checkpoint.history), 3)
        early = "stopped early, and " if epochs < settings.epochs else ""
        display.note(f"{early}kept the weights of epoch {best['epoch']}")
        models[name] = model

    winner = min(models, key=lambda name: checkpoints[name].best_epoch["val_loss"])
    if len(trials) > 1:
        display.comparison(trials, winner)
    account = {"optimizer": winner, "val_loss": checkpoints[winner].best_epoch["val_loss"]}
    return models[winner], account | {"trials": trials}
