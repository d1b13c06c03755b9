"""Values that do not fit a type that the model casts them to, or an Embedding's table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from datacheck.checks.advice import code
from datacheck.findings import Finding, Severity
from datacheck.model_facts import ModelFacts, input_of
from datacheck.options import Options
from datacheck.report import FeatureFacts, Report
from datacheck.scan.cells.tally import Tally
from datacheck.sources.block import Block
from datacheck.sources.dataset import Dataset
from datacheck.sources.source import Shard, read_shard
from datacheck.wording import brief, counted, part_of


@dataclass(frozen=True)
class _Limit:
    check: str
    breaks: Callable[[np.ndarray], np.ndarray]
    effect: str
    cause: str
    fix: str
    severity: Severity = "error"
    shows_in_extremes: bool = True


def overflows(
    report: Report, given: Mapping[str | None, object], options: Options, model: ModelFacts
) -> Iterator[Finding]:
    """The report's extremes say whether there are any, so sound data is seldom read again."""
    for split, facts in report.splits.items():
        for name, feature in facts.features.items():
            if not isinstance(feature.low, float) or not isinstance(feature.high, float):
                continue
            ends = np.array([feature.low, feature.high])
            is_input = feature.role in ("input", "identifier")
            holder = (input_of(name, list(model.entries)) if is_input else None) or ""
            narrowest = model.casts.get(holder, keras.config.floatx())
            limits = [_of_cast(name, ends, narrowest), *_of_rounding(name, feature, narrowest)]
            if holder in model.embeddings:
                limits.append(_of_embedding(ends, *model.embeddings[holder]))
            if holder in model.integers:
                limits += _of_integers(ends, feature.dtype, model.integers[holder])
            for limit in limits:
                if limit.shows_in_extremes and not limit.breaks(ends).any():
                    continue
                tally, cells = _count(Dataset.open(given, options).shards(split), name, limit)
                if tally.count:
                    yield Finding(
                        check=limit.check,
                        severity=limit.severity,
                        split=split,
                        feature=name,
                        count=tally.count,
                        total=cells,
                        samples=tally.samples,
                        message=f"{part_of(tally.count, cells, 'cell')} {limit.effect}, "
                        f"in {counted(len(tally.samples), 'sample')}",
                        where=f"{split} sample {tally.samples[0]}",
                        cause=limit.cause,
                        fix=limit.fix,
                    )


def _of_cast(name: str, ends: np.ndarray, narrowest: str) -> _Limit:
    dtype, largest, variable = tf.as_dtype(narrowest), np.abs(ends).max(), code.variable(name)

    def breaks(values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(np.isinf(values.astype(dtype.as_numpy_dtype)) & np.isfinite(values))

    return _Limit(
        "non-finite",
        breaks,
        f"become infinite when cast to {dtype.name}",
        f"They reach {brief(largest)}, and {dtype.name} ends at {brief(float(dtype.max))}. "
        "The cast comes before any layer can rescale them.",
        "# If they are real values, scale every split before the model gets it.\n"
        f"{variable} = {variable} / {largest:.3g}",
    )


def _of_rounding(name: str, feature: FeatureFacts, narrowest: str) -> Iterator[_Limit]:
    """Values far from zero, such as times in seconds, whose differences the cast wipes out."""
    dtype, mean, variable = tf.as_dtype(narrowest), feature.mean or 0, code.variable(name)
    if not feature.dtype.startswith("float") or abs(mean) > float(dtype.max):
        return
    step = float(np.spacing(dtype.as_numpy_dtype(abs(mean))))
    if 0 < (deviation := feature.deviation or 0) < step and abs(mean) > step:
        yield _Limit(
            "value-scale",
            lambda values: np.abs(values - values.astype(dtype.as_numpy_dtype)) > deviation / 2,
            f"are rounded to steps of {brief(step)} when cast to {dtype.name}",
            f"Their deviation is only {brief(deviation)}, so the model can hardly tell them apart. "
            "The cast comes before any layer can centre them.",
            f"# In every split:\n{variable} = {variable} - {mean!r}",
            "warning",
            shows_in_extremes=False,
        )


def _of_integers(ends: np.ndarray, stored: str, narrowest: str) -> Iterator[_Limit]:
    """Identifiers that are then hashed may wrap, and a measurement may be binned on purpose."""
    dtype = tf.as_dtype(narrowest)
    cause = (
        f"They run from {brief(ends[0])} to {brief(ends[1])}, and the model reads only that cast."
    )
    yield _Limit(
        "output-loss-mismatch",
        lambda values: (values <= dtype.min - 1.0) | (values >= dtype.max + 1.0),
        f"are out of range when cast to {dtype.name}",
        cause,
        "# Where the model is defined, give this input a dtype that holds its values.",
        "error" if dtype.size < 4 else "warning",
    )
    if stored.startswith("float"):
        yield _Limit(
            "output-loss-mismatch",
            lambda values: np.abs(values) > np.abs(np.trunc(values)),
            f"lose their fractions when cast to {dtype.name}",
            cause,
            "# Indices must not be scaled. For anything else, give the model a float input.",
            "error" if np.abs(ends).max() <= 1 else "warning",
            shows_in_extremes=False,
        )


def _of_embedding(ends: np.ndarray, layer: str, rows: int) -> _Limit:
    """Keras counts a negative index from the table's end."""
    return _Limit(
        "output-loss-mismatch",
        lambda values: (values >= rows) | (values < -rows),
        f"lie outside the {counted(rows, 'row')} of the Embedding {layer!r}",
        f"The indices run from {ends[0]:.0f} to {ends[1]:.0f}. On a CPU, TensorFlow stops when it "
        "meets such an index. On a GPU it gives zeros in silence.",
        f"# Where the model is defined, give {layer!r} a row for each index: "
        f"input_dim={max(ends[1] + 1, -ends[0]):.0f}",
    )


def _count(shards: list[Shard], name: str, limit: _Limit) -> tuple[Tally, int]:
    tally, samples, cells = Tally(), 0, 0
    for block in (item for shard in shards for item in read_shard(shard)):
        if isinstance(block, Block):
            if (column := block.columns.get(name)) is not None:
                tally.extend(Tally.of_cells(limit.breaks(column.values), column), samples)
                cells += column.values.size
            samples += block.size
    return tally, cells
