"""The rules of one feature, less those that the scan's summary already settles."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from datacheck.arrays import Array
from datacheck.rules.breach import Breach, Rule, described, shortened
from datacheck.rules.cells import Cells
from datacheck.rules.declared import INTERVALS, Field, builtin_name, is_cell_wise
from datacheck.rules.frames import failing
from datacheck.scan.cells.feature import Feature
from datacheck.scan.cells.values import EXTREMES
from datacheck.sources.block import Block

NOT_NULLABLE = "not nullable"
_EXACT_INTEGERS = 2.0**53


def rules_of(name: str, field: Field, feature: Feature | None, size: int) -> Iterator[Rule]:
    """pandera's own row-wise ones. `feature` is None for one that was read but not audited."""

    def rule(text: str, find: Callable[[Cells], Array], is_warning: bool = False) -> Rule:
        return Rule(text, partial(_in_cells, name, field, text, find, is_warning), (name,), True)

    is_typed = feature is not None and field.dtype.surely_holds(feature)
    if not is_typed:
        yield rule(f"dtype {field.dtype.native}", lambda cells: cells.misfits)
    yield from shape_and_gaps(name, field, feature, size)
    for check in filter(is_cell_wise, field.checks):
        if not (feature and is_typed and _surely_passes(check, feature, field)):
            yield rule(described(check), partial(_failing_cells, check), check.raise_warning)


def shape_and_gaps(name: str, field: Field, feature: Feature | None, size: int) -> Iterator[Rule]:
    if field.shape is not None and not (feature and _fits(feature.shape, field.shape)):
        text = f"shape {list(field.shape)}"
        yield Rule(text, partial(_misshapen, name, field.shape, text), (name,), True)
    most = field.max_missing if field.says("nullable") else 0
    if most < 1 and (feature is None or _most_gaps(feature) / size > most):
        text = f"max_missing {most:g}" if field.says("nullable") else NOT_NULLABLE
        yield Rule(text, partial(_gaps, name, field, text), (name,), True, most * size + 1e-9)


def _surely_passes(check: Any, feature: Feature, field: Field) -> bool:
    """Give pandera values that stand for all: every distinct one, or an interval's two ends."""
    if feature.infinite or (_most_gaps(feature) and not check.ignore_na):
        return False
    if feature.kinds == {"text"} and feature.categories.counts is not None:
        words = [word.decode(errors="backslashreplace") for word in feature.categories.counts]
        words += field.words if feature.missing.count else []
        return not words or bool(check(pd.Series(words)).check_passed)
    if feature.kinds != {"number"} or len(feature.dtypes) > 1:
        return False
    values = list(feature.values.extremes())
    if len(values) >= 2 * EXTREMES and builtin_name(check) not in INTERVALS:
        return False
    dtype = np.dtype(feature.dtype.replace("float16", "float32"))
    if dtype.kind != "f" and max(map(abs, values), default=0) >= _EXACT_INTEGERS:
        return False
    return bool(check(pd.Series(values).astype(dtype)).check_passed)


def _most_gaps(feature: Feature) -> int:
    not_numbers = feature.non_finite.count - feature.infinite
    return feature.missing.count + feature.masked.count + not_numbers


def _failing_cells(check: Any, cells: Cells) -> Array:
    values = cells.present if check.ignore_na else cells.full
    if not len(values):
        return np.empty(0, np.int64)
    return np.asarray(values.index[failing(check(values).check_output, values.index)])


def _in_cells(
    name: str,
    field: Field,
    rule: str,
    find: Callable[[Cells], Array],
    is_warning: bool,
    block: Block,
) -> Iterator[Breach]:
    if name in block.columns and len(places := find(cells := Cells.of(block, name, field))):
        yield breach_at(cells, places, name, rule, is_warning)


def breach_at(cells: Cells, places: Array, name: str, rule: str, is_warning: bool) -> Breach:
    value = cells.present.get(places[0], cells.raw.iloc[places[0]])
    seen = shortened(repr(value) if isinstance(value, str) else value, 40)
    seen = "no value" if cells.gaps[places[0]] else seen
    return Breach(name, rule, cells.samples(places), cells.cell(places[0]), seen, is_warning)


def _gaps(name: str, field: Field, rule: str, block: Block) -> Iterator[Breach]:
    cells = Cells.of(block, name, field)
    places, missing = np.flatnonzero(cells.gaps), cells.column.missing
    samples = cells.samples(places)
    if missing is not None:  # A ragged sample that is missing has no cells.
        samples = np.union1d(samples, np.flatnonzero(missing))
    if len(samples):
        is_cell = missing is None or not missing[samples[0]]
        yield Breach(name, rule, samples, cells.cell(places[0]) if is_cell else (), "no value")


def _misshapen(
    name: str, wanted: tuple[int | None, ...], rule: str, block: Block
) -> Iterator[Breach]:
    column = Cells.of(block, name).column
    if _fits(column.shape, wanted):
        return
    present = range(block.size) if column.missing is None else np.flatnonzero(~column.missing)
    shapes = {int(row): () if column.is_text else column.sample(int(row)).shape for row in present}
    if rows := [row for row, shape in shapes.items() if not _fits(shape, wanted)]:
        yield Breach(name, rule, np.array(rows), seen=f"shape {list(shapes[rows[0]])}")


def _fits(shape: tuple[int | None, ...], wanted: tuple[int | None, ...]) -> bool:
    if {shape, wanted} <= {(), (1,)}:
        return True
    sides = zip(wanted, shape, strict=False)
    return len(shape) == len(wanted) and all(want in (None, side) for want, side in sides)
