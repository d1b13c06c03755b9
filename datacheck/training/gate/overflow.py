"""Finite values that become infinity when Keras or the model casts them."""

from collections.abc import Iterator, Mapping

import keras
import numpy as np
import tensorflow as tf

from datacheck.checks.advice import code
from datacheck.findings import Finding
from datacheck.model_facts import ModelFacts, input_of
from datacheck.options import Options
from datacheck.report import Report
from datacheck.scan.cells.tally import Tally
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Shard, read_shard
from datacheck.wording import brief, counted, part_of


def overflows(
    report: Report, given: Mapping[str | None, object], options: Options, model: ModelFacts
) -> Iterator[Finding]:
    """The report's extremes say whether there are any, so sound data is not read again."""
    for split, facts in report.splits.items():
        for name, feature in facts.features.items():
            if not isinstance(feature.low, float) or not isinstance(feature.high, float):
                continue
            is_input = feature.role in ("input", "identifier")
            holder = input_of(name, list(model.casts)) if is_input else None
            dtype = tf.as_dtype(model.casts.get(holder or "", keras.config.floatx()))
            largest = max(-feature.low, feature.high)
            if not _is_too_large(np.array(largest), dtype):
                continue
            tally, cells = _count(Dataset.open(given, options).shards(split), name, dtype)
            if not tally.count:
                continue
            variable = code.variable(name)
            yield Finding(
                check="non-finite",
                severity="error",
                split=split,
                feature=name,
                count=tally.count,
                total=cells,
                samples=tally.samples,
                message=f"{part_of(tally.count, cells, 'cell')} become infinite when cast to "
                f"{dtype.name}, in {counted(len(tally.samples), 'sample')}",
                where=f"{split} sample {tally.samples[0]}",
                cause=f"They reach {brief(largest)}, and {dtype.name} ends at "
                f"{brief(float(dtype.max))}. The cast comes before any layer can rescale them.",
                fix="# If they are real values, scale every split before the model gets it.\n"
                f"{variable} = {variable} / {largest:.3g}",
            )


def _is_too_large(values: np.ndarray, dtype: tf.DType) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.isinf(values.astype(dtype.as_numpy_dtype)) & np.isfinite(values))


def _count(shards: list[Shard], name: str, dtype: tf.DType) -> tuple[Tally, int]:
    tally, samples, cells = Tally(), 0, 0
    for block in (item for shard in shards for item in read_shard(shard)):
        if isinstance(block, Block):
            if (column := block.columns.get(name)) is not None:
                tally.extend(Tally.of_cells(_is_too_large(column.values, dtype), column), samples)
                cells += column.values.size
            samples += block.size
    return tally, cells
