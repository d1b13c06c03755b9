"""Finite values that become infinity when Keras or the model casts them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from datacheck.checks.advice import code
from datacheck.findings import Finding
from datacheck.model_facts import ModelFacts
from datacheck.options import Options
from datacheck.report import CheckResult, Report
from datacheck.scan.tally import Tally
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Shard, read_shard
from datacheck.training.gate.arrays import input_of
from datacheck.waivers import Waiver, waived
from datacheck.wording import brief, counted, part_of

CHECK = "non-finite"


def with_overflows(
    report: Report,
    given: Mapping[str | None, object],
    options: Options,
    waivers: list[Waiver],
    model: ModelFacts,
) -> Report:
    """The report's extremes say whether there are any, so sound data is not read again."""
    added = [waived(each, waivers) for each in _findings(report, given, options, model)]
    if not added:
        return report
    has_failed = any(each.blocks(report.strict) for each in added)
    return replace(
        report,
        findings=sorted(
            [*added, *report.findings], key=lambda f: (bool(f.waived), f.severity != "error")
        ),
        checks=report.checks | ({CHECK: CheckResult("failed")} if has_failed else {}),
        unused_waivers=[w for w in report.unused_waivers if not any(map(w.covers, added))],
    )


def _findings(
    report: Report, given: Mapping[str | None, object], options: Options, model: ModelFacts
) -> Iterator[Finding]:
    for split, facts in report.splits.items():
        for name, feature in facts.features.items():
            if not isinstance(feature.low, float) or not isinstance(feature.high, float):
                continue
            is_input = feature.role in ("input", "identifier")
            holder = input_of(name, list(model.casts)) if is_input else None
            dtype = tf.as_dtype(model.casts.get(holder or "", keras.config.floatx()))
            largest = max(-feature.low, feature.high)
            if not _overflows(np.array(largest), dtype):
                continue
            tally, cells = _count(Dataset.open(given, options).shards(split), name, dtype)
            if not tally.count:
                continue
            variable = code.variable(name)
            yield Finding(
                check=CHECK,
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


def _overflows(values: np.ndarray, dtype: tf.DType) -> np.ndarray:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.isinf(values.astype(dtype.as_numpy_dtype)) & np.isfinite(values))


def _count(shards: list[Shard], name: str, dtype: tf.DType) -> tuple[Tally, int]:
    tally, samples, cells = Tally(), 0, 0
    for block in (item for shard in shards for item in read_shard(shard)):
        if isinstance(block, Block):
            if (column := block.columns.get(name)) is not None:
                tally.extend(Tally.of_cells(_overflows(column.values, dtype), column), samples)
                cells += column.values.size
            samples += block.size
    return tally, cells
