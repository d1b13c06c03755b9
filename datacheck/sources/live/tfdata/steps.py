"""The steps of a tf.data pipeline, read without running it.

TensorFlow's public view of a pipeline is a graph that embeds every array in it, so this reads the
private attributes of the dataset objects. No other module does.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import tensorflow as tf

_BATCHING = ("Batch", "PaddedBatch", "DenseToSparseBatch", "MapAndBatch", "Rebatch")
_STORED = ("TensorSlice", "SparseTensorSlice", "Range", "TFRecord", "TextLine", "FixedLengthRecord")


class Step:
    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        name = type(dataset).__name__.strip("_").removesuffix("V2").removesuffix("Dataset")
        self.kind = name.removeprefix("Parallel")  #: "Shuffle", "Take", "Map"

    @cached_property
    def inputs(self) -> list[Step]:
        inputs = self.dataset._inputs()
        # The first input of `sample_from_datasets` only chooses among the others.
        return [Step(each) for each in inputs[self.kind == "DirectedInterleave" :]]

    def walk(self) -> Iterator[Step]:
        """This step and all that feed it."""
        yield self
        for step in self.inputs:
            yield from step.walk()

    def setting(self, name: str) -> Any:
        value = getattr(self.dataset, f"_{name}", None)
        return tf.get_static_value(value) if tf.is_tensor(value) else value

    @cached_property
    def operations(self) -> list[Any]:
        """Of the functions that the step calls, at any depth."""
        graphs = [each.function.graph for each in self.dataset._functions()]
        return [operation for graph in graphs for operation in graph.get_operations()]

    @property
    def is_endless(self) -> bool:
        if (length := int(self.dataset.cardinality())) != tf.data.UNKNOWN_CARDINALITY:
            return bool(length == tf.data.INFINITE_CARDINALITY)
        if self.kind == "TakeWhile" or (self.kind == "Take" and self.setting("count") >= 0):
            return False
        if self.kind == "Repeat" and self.setting("count") < 0:
            return True
        inner = {each.type: each for each in self.operations}
        if "RepeatDataset" in inner and not {"TakeDataset", "TakeWhileDataset"} & inner.keys():
            return bool(tf.get_static_value(inner["RepeatDataset"].inputs[1]) == -1)
        ends_with_first = self.kind == "Zip" or self.setting("stop_on_empty_dataset")
        return (all if ends_with_first else any)(step.is_endless for step in self.inputs)

    @property
    def is_batched(self) -> bool | None:
        """None where the structure does not tell."""
        if self.kind in _BATCHING:
            return True
        if self.kind in (*_STORED, "Unbatch"):
            return False
        if self.kind in ("FlatMap", "Interleave", "GroupByWindow"):
            batches = any("Batch" in each.type for each in self.operations)
            if batches and self.inputs[0].kind == "Window":
                return False  # Each window becomes one sample.
            reads = any(each.type.startswith(_STORED) for each in self.operations)
            return True if batches else False if reads else None
        return self.inputs[0].is_batched if self.inputs else None
