"""The audited data as the model gets it. All that is fitted here sees the training split alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import ceil, prod
from typing import Any

import numpy as np

from datacheck.errors import UsageError
from datacheck.repair import Staged
from datacheck.report import Report
from datacheck.sources.block import Block
from datacheck.sources.parts import WEIGHT
from datacheck.sources.source import Shard
from datacheck.training.pipeline import cells
from datacheck.training.pipeline.features import Range, declared_ranges, features_of
from datacheck.training.pipeline.selection import select
from datacheck.training.pipeline.settings import Settings
from datacheck.training.pipeline.stream import Rows, batched, shuffled
from datacheck.training.pipeline.target import Target

#: Bounds on a batch that needs no gradient.
_MOST_CELLS, _MOST_SAMPLES = 1 << 21, 4096


class Feed:
    def __init__(self, staged: Staged, report: Report, settings: Settings) -> None:
        self._shards, self._settings, options = staged.shards, settings, staged.options
        self._is_shuffled = staged.is_shuffled
        self.sizes = {name: split.samples for name, split in report.splits.items()}
        self._buffer = min(options.shuffle_buffer or 0, self.sizes["train"])
        self._is_weighted = WEIGHT in report.splits["train"].features
        self.target = Target(report, settings)
        self.features, self.left_out = features_of(report, settings, options.nullable)
        for block in self.blocks("train"):
            self.target.learn(block)
            for feature in self.features:
                feature.learn(block)
        self.target.settle()
        self.task = self.target.task
        empty = [each for each in self.features if each.kind == "words" and not each.vocabulary]
        self.left_out |= {each.name: "it has no value in training" for each in empty}
        self.features = [each for each in self.features if each not in empty]
        if not self.features:
            raise UsageError("no feature is left for the model to read")
        self._declared = declared_ranges(report, settings)
        self.selected: dict[str, float] | None = None
        if settings.keep_features:
            self.features, self.selected = select(
                self.features, self.task, self.in_order("train"), settings.keep_features
            )

    @property
    def ranges(self) -> dict[str, Range]:
        """What a schema declares for the model's inputs, by the guard's names for them."""
        return {
            f"x[{each.key!r}]" if len(self.features) > 1 else "x": self._declared[each.name]
            for each in self.features
            if each.kind == "numbers" and each.name in self._declared
        }

    def blocks(self, split: str) -> Iterator[Block]:
        return _blocks(self._shards[split])

    def in_order(self, split: str) -> Iterator[Rows]:
        return batched(map(self._rows, self.blocks(split)), self._large_batch)

    def epoch(self, number: int) -> Iterator[Rows]:
        """Its order follows from the seed and its number, so a resumed run gets the same."""
        shards, size = list(self._shards["train"]), self._settings.batch_size
        if not self._buffer:
            return batched(map(self._rows, _blocks(shards)), size)
        rng = np.random.default_rng([self._settings.seed, number])
        if self._is_shuffled:  # Otherwise the order matters, and is the one that was audited.
            shards = [shards[at] for at in rng.permutation(len(shards))]
        return batched(shuffled(map(self._rows, _blocks(shards)), self._buffer, size, rng), size)

    def steps(self, split: str) -> int:
        size = self._settings.batch_size if split == "train" else self._large_batch
        return ceil(self.sizes[split] / size)

    def for_keras(self, rows: Rows) -> tuple[Any, Any, Any]:
        *inputs, labels, weights = rows
        x = {each.key: values for each, values in zip(self.features, inputs, strict=True)}
        return x if len(x) > 1 else inputs[0], labels, self.target.weights(labels, weights)

    def describe(self) -> dict[str, Any]:
        """What a user of the saved model must know."""
        inputs = {each.key: {"dtype": each.dtype, "shape": each.shape} for each in self.features}
        return {
            "task": self.task.kind,
            "inputs": inputs,
            "outputs": self.task.names,
            "left_out": self.left_out,
            "selected": self.selected,
        }

    @property
    def _large_batch(self) -> int:
        width = self.task.width + sum(prod(each.shape) for each in self.features)
        return max(self._settings.batch_size, min(_MOST_SAMPLES, _MOST_CELLS // width))

    def _rows(self, block: Block) -> Rows:
        weights = cells.numbers(block, WEIGHT, ()) if self._is_weighted else np.ones(block.size)
        return [*(each.read(block) for each in self.features), self.target.read(block), weights]


def _blocks(shards: Iterable[Shard]) -> Iterator[Block]:
    """Damage gets this far only with a waiver."""
    return (item for shard in shards for item in shard() if isinstance(item, Block))
