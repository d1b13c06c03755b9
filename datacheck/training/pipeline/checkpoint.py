"""Where training stands after an epoch: all that it takes to carry on as if never stopped."""

from __future__ import annotations

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.errors import UsageError
from datacheck.training.pipeline.folder import VERSION, replacing


@dataclass
class Checkpoint:
    history: list[dict[str, Any]] = field(default_factory=list)  #: a row for each epoch
    latest: list[Array] = field(default_factory=list)  #: weights, random states and the optimizer
    best: list[Array] = field(default_factory=list)  #: weights at the lowest validation loss

    @property
    def best_epoch(self) -> dict[str, Any]:
        return min(self.history, key=lambda row: row["val_loss"])

    def is_done(self, epochs: int, patience: int) -> bool:
        done = len(self.history)
        is_stale = done and patience and done - self.best_epoch["epoch"] >= patience
        return done >= epochs or bool(is_stale)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {
            f"{part}.{index}": array
            for part in ("latest", "best")
            for index, array in enumerate(getattr(self, part))
        }
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez(file, version=VERSION, history=json.dumps(self.history), **arrays)

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """An empty one if there is no such file."""
        if not path.exists():
            return cls()
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                latest, best = (
                    [arrays[name] for name in arrays.files if name.startswith(part)]
                    for part in ("latest", "best")
                )
                return cls(json.loads(str(arrays["history"])), latest, best)
        except (KeyError, ValueError, zipfile.BadZipFile) as error:
            raise UsageError(f"{path} is damaged: {error}") from None
