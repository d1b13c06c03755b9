"""One look at training: what a run of consecutive batches shows, folded as they arrive."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from datacheck.training.hooks.batch import unpack
from datacheck.training.watch.probe import Reading

ENOUGH_ROWS = 512
FEWEST_ROWS = 16
MOST_BATCHES = 32
REPEATS = 5
DEAD_SHARE = 0.9
# As a share of the labels' spread. A healthy network's outputs vary by more from its first step.
CONSTANT = 1e-5


class Look:
    """A healthy model shows its health in one batch, so only a suspect one costs more."""

    def __init__(self, read: Callable[[Any], Reading | None], *, compare_losses: bool) -> None:
        self.batches = 0
        self.repeats = 0  # how many batches in a row, in one epoch, were the same
        self.outputs: list[NDArray[Any]] = []  # for each, the latest mean of each unit
        self.peaks: dict[str, NDArray[Any]] = {}
        self._read = read  # gives None for a model that has no forward pass
        self._blind = False
        self._compare_losses = compare_losses
        self._rows = 0
        self._distinct_rows: set[bytes] = set()
        self._label_spreads: list[float] = []
        self._output_spreads: dict[int, float] = {}
        self._losses = np.zeros(2)
        self._previous: tuple[int, bytes] | None = None
        self._varied = False

    def add(self, batch: Any, epoch: int) -> None:
        self.batches += 1
        if not self._varied:
            identity = epoch, _digest(_arrays(batch))
            self._varied = self._previous not in (None, identity)
            self.repeats += not self._varied
            self._previous = identity
        if self._needs_rows():
            if reading := self._read(batch):
                self._fold(batch, reading)
            else:
                self._blind = True

    @property
    def done(self) -> bool:
        settled = self._varied or self.repeats >= REPEATS
        return self.batches >= MOST_BATCHES or (settled and not self._needs_rows())

    @property
    def telling(self) -> bool:
        """Whether the inputs differed enough that a sound model would respond."""
        return len(self._distinct_rows) >= FEWEST_ROWS

    def dead_layers(self) -> dict[str, tuple[int, int]]:
        """For each layer that is nearly all dead, its dead units and all its units."""
        counts = {name: (int((peak <= 0).sum()), peak.size) for name, peak in self.peaks.items()}
        return {name: (dead, n) for name, (dead, n) in counts.items() if dead >= DEAD_SHARE * n}

    def constant_outputs(self) -> dict[int, float]:
        """For each output that stays put while the labels vary, how little it moves."""
        scale = min(max(self._label_spreads, default=1.0), 1.0)
        return {i: each for i, each in self._output_spreads.items() if each < CONSTANT * scale}

    def skill(self) -> float | None:
        """The share of a constant answer's loss that the model avoids."""
        loss, baseline = self._losses
        return float(1 - loss / baseline) if baseline > 0 and self.telling else None

    def _needs_rows(self) -> bool:
        if self._blind or self._rows >= ENOUGH_ROWS:
            return False
        suspect = self._compare_losses or self.dead_layers() or self.constant_outputs()
        return not self._output_spreads or bool(suspect)

    def _fold(self, batch: Any, reading: Reading) -> None:
        x, y, _ = unpack(batch)
        inputs = [array for array in _arrays(x) if array.ndim]
        count = min(map(len, inputs), default=0)
        self._rows += count
        rows: set[bytes] = set()
        for row in range(min(count, ENOUGH_ROWS)):
            if len(rows) < FEWEST_ROWS:
                rows.add(_digest([array[row : row + 1] for array in inputs]))
        self._distinct_rows |= rows

        # The weights move between batches, so only rows of one batch can be compared.
        if len(rows) > 1:
            self.outputs = [np.atleast_1d(output.means) for output in reading.outputs]
            for index, output in enumerate(reading.outputs):
                spread = max(float(output.spread), self._output_spreads.get(index, 0.0))
                self._output_spreads[index] = spread
            spreads = [_spread(labels) for labels in _arrays(y) if labels.dtype.kind in "biuf"]
            self._label_spreads += [min(spreads)] if spreads else []
            if reading.losses and any(spreads):
                self._losses += [float(np.mean(loss)) for loss in reading.losses]

        for name, tensor in reading.peaks.items():
            peak = np.atleast_1d(tensor)
            before = self.peaks.get(name, peak)
            self.peaks[name] = np.maximum(peak, before) if peak.shape == before.shape else peak


def _spread(labels: NDArray[Any]) -> float:
    """How far the labels differ from row to row."""
    if labels.ndim == 0 or labels.size == 0:
        return 0.0
    return float(np.nan_to_num(np.ptp(labels.astype(np.float64), axis=0)).max())


def _arrays(structure: Any) -> list[NDArray[Any]]:
    leaves = tf.nest.flatten(structure, expand_composites=True)
    return [np.asarray(leaf) for leaf in leaves if leaf is not None]


def _digest(arrays: list[NDArray[Any]]) -> bytes:
    digest = hashlib.sha1(usedforsecurity=False)
    for array in arrays:
        digest.update(repr(array.tolist()).encode() if array.dtype == object else array.tobytes())
    return digest.digest()
