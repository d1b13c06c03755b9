"""The steps of a tf.data pipeline, read without running it.

TensorFlow's public view of a pipeline is a graph that embeds every array in it, so this reads the
private attributes of the dataset objects. No other module does.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property
from inspect import getclosurevars
from typing import Any

import tensorflow as tf

from datacheck.sources.live.tfdata.sites import SITES
from datacheck.sources.loader_facts import Call

BATCHING = ("Batch", "PaddedBatch", "DenseToSparseBatch", "MapAndBatch", "Rebatch")
CUTTING = ("Take", "Skip", "Shard")
EXPANDING = ("FlatMap", "Interleave", "Unbatch")
_STORED = ("TensorSlice", "SparseTensorSlice", "Range", "TFRecord", "TextLine", "FixedLengthRecord")
_RANDOM = re.compile("Random|TruncatedNormal|Multinomial|SampleDistorted")
_ARGUMENTS = {
    "Shuffle": ["buffer_size"],
    "Take": ["count"],
    "Skip": ["count"],
    "Shard": ["num_shards", "index"],
    "Batch": ["batch_size"],
    "PaddedBatch": ["batch_size"],
}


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

    def walk(self, until: tuple[str, ...] = ()) -> Iterator[Step]:
        """This step and all that feed it, latest first, but none beyond a step of these kinds."""
        yield self
        for step in self.inputs if self.kind not in until else []:
            yield from step.walk(until)

    def setting(self, name: str) -> Any:
        value = getattr(self.dataset, f"_{name}", None)
        return tf.get_static_value(value) if tf.is_tensor(value) else value

    @property
    def arguments(self) -> list[int]:
        return [int(self.setting(name)) for name in _ARGUMENTS.get(self.kind, [])]

    @property
    def method(self) -> str:
        return re.sub("(?<=.)(?=[A-Z])", "_", self.kind).lower()

    @property
    def call(self) -> Call:
        called, place = SITES.get(self.dataset, (self.method, None))
        if called != self.method:  # As when `list_files` adds a shuffle.
            return Call(f"{called}(...)", place)
        return Call(f".{self.method}({', '.join(map(str, self.arguments))})", place)

    @property
    def length(self) -> int:
        """Negative if it is infinite or unknown."""
        return int(self.dataset.cardinality())

    @property
    def specs(self) -> list[Any]:
        specs = tf.nest.flatten(self.dataset.element_spec)
        return [spec for spec in specs if hasattr(spec, "shape")]

    @property
    def function(self) -> Any:
        """The user's own, of a map or a filter."""
        return next((each._func for each in self.dataset._functions()), None)

    @property
    def generator(self) -> Any:
        """The function that was given to `from_generator`."""
        if self.kind != "FlatMap" or not self.calls("GeneratorDataset"):
            return None
        with suppress(KeyError, AttributeError, TypeError, ValueError):
            finalize = getclosurevars(self.function).nonlocals["finalize_fn"]
            return getclosurevars(finalize).nonlocals["generator_state"]._generator
        return None

    @cached_property
    def operations(self) -> list[Any]:
        """Of the functions that the step calls, at any depth."""
        graphs = [each.function.graph.as_graph_def() for each in self.dataset._functions()]
        nested = [each.node_def for graph in graphs for each in graph.library.function]
        return [node for nodes in [*(graph.node for graph in graphs), *nested] for node in nodes]

    def calls(self, pattern: str | re.Pattern[str]) -> bool:
        return any(re.search(pattern, op) for op in {each.op for each in self.operations})

    @property
    def signature(self) -> Hashable:
        """Equal for two maps that do the same, however they were written."""
        constants = [each.attr["value"] for each in self.operations if each.op == "Const"]
        kinds = tuple(each.op for each in self.operations)
        return kinds, hash(tuple(each.SerializeToString() for each in constants))

    @property
    def is_random(self) -> bool:
        """Whether a sample's values depend on chance, or on the batch that it lands in."""
        return self.pads or self.calls(_RANDOM)

    @property
    def pads(self) -> bool:
        is_bucketed = self.kind == "GroupByWindow" and self.calls("PaddedBatchDataset")
        return is_bucketed or self.kind == "PaddedBatch"

    @property
    def repeats(self) -> bool:
        """Samples, and not a constant that is zipped with them."""
        if self.kind != "Repeat" or self.setting("count") == 1:
            return False
        return self.inputs[0].kind != "Tensor" or any(spec.shape.rank for spec in self.specs)

    @property
    def runs_python(self) -> bool:
        return self.calls("PyFunc|GeneratorDataset")

    @property
    def shuffles(self) -> bool:
        return self.kind == "Shuffle" and self.setting("buffer_size") != 1 and self.length != 1

    @property
    def reshuffles(self) -> bool:
        return self.shuffles and self.setting("reshuffle_each_iteration") is not False

    @property
    def is_endless(self) -> bool:
        if self.length != tf.data.UNKNOWN_CARDINALITY:
            return bool(self.length == tf.data.INFINITE_CARDINALITY)
        if self.kind == "TakeWhile" or (self.kind == "Take" and self.setting("count") >= 0):
            return False
        if self.kind == "Repeat" and self.setting("count") < 0:
            return True
        if self.calls("RepeatDataset") and not self.calls("Take(While)?Dataset"):
            graphs = [each.function.graph for each in self.dataset._functions()]
            inner = [each for graph in graphs for each in graph.get_operations()]
            counts = [each.inputs[1] for each in inner if each.type == "RepeatDataset"]
            if any(tf.get_static_value(count) == -1 for count in counts):
                return True
        ends_with_first = self.kind == "Zip" or self.setting("stop_on_empty_dataset")
        return (all if ends_with_first else any)(step.is_endless for step in self.inputs)

    @property
    def is_batched(self) -> bool | None:
        """None where the structure does not tell."""
        if self.kind in BATCHING:
            return True
        shapes = [spec.shape for spec in self.specs]
        lengths = {shape[0] for shape in shapes if shape.rank} - {None}
        if any(shape.rank == 0 for shape in shapes) or len(lengths) > 1:
            return False
        if self.kind in (*_STORED, "Unbatch"):
            return False
        if self.kind in ("FlatMap", "Interleave", "GroupByWindow"):
            if self.calls("Batch.*Dataset"):
                return self.inputs[0].kind != "Window"  # Each window becomes one sample.
            return False if self.calls(f"^({'|'.join(_STORED)})Dataset") else None
        return self.inputs[0].is_batched if self.inputs else None
