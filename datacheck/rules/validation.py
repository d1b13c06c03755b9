"""Hold one split against a schema."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from datacheck.rules import columns, grids
from datacheck.rules.breach import Breach, Rule, described, shortened
from datacheck.rules.declared import Field, Schema, is_cell_wise, is_row_wise
from datacheck.rules.frames import pandas_frame
from datacheck.rules.own import Runner, index_of, validated
from datacheck.rules.reading import Reading
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import listed


def fields_of(schema: Schema, scan: Scan, split: Split) -> list[tuple[str, Field]]:
    inputs = [name for name in split.features if scan.plan.is_input(name)]
    return schema.bound(split.features, inputs)


class Validation:
    def __init__(self, schema: Schema, scan: Scan, split: Split) -> None:
        self._reading = Reading(split, scan.options.memory_limit)
        self.refusals = self._reading.refusals
        self._schema, self._scan, self._split = schema, scan, split
        self._declared = fields_of(schema, scan, split)
        self._bound = [
            (name, field)
            for name, field in self._declared
            if name in split.features or not (scan.plan.is_audited(name) or field.says("regex"))
        ]
        self._sources = scan.dataset.splits[split.name]

    def breaches(self) -> Iterator[Breach]:
        # A split that was cut from an object is not that object.
        sources = [] if self._scan.dataset.is_cut else self._sources
        runner = Runner(self._schema, dict(self._bound), sources)
        if self._schema.is_opaque:
            yield from self._reading.whole([Rule("the schema", runner.everything, None, False)])
            yield from self._reading.by_block(list(self._own_rules()))
            return
        yield from self._grid_layout() if self._schema.library == "xarray" else self._table_layout()
        rules = list(self._rules(runner))
        yield from self._reading.by_block([rule for rule in rules if rule.is_row_wise])
        yield from self._reading.whole([rule for rule in rules if not rule.is_row_wise])

    def _own_rules(self) -> Iterator[Rule]:
        """Those that pandera does not know. Whether a column is nullable is left to it."""
        for name, field in self._bound:
            rules = columns.shape_and_gaps(
                name, field, self._split.features.get(name), self._split.size
            )
            yield from (rule for rule in rules if rule.name != columns.NOT_NULLABLE)

    def _rules(self, runner: Runner) -> Iterator[Rule]:
        schema, split = self._schema, self._split
        for name, field in self._bound:
            yield from columns.rules_of(name, field, split.features.get(name), split.size)
            if field.says("unique"):
                apply = partial(runner.unique, (name,), field.says("report_duplicates"))
                yield Rule(f"unique on {name}", apply, (name,), False)
        own = [(name, each) for name, field in self._bound for each in field.checks]
        checks: list[tuple[str | None, Any]] = [each for each in own if not is_cell_wise(each[1])]
        for subject, check in checks + [(None, check) for check in schema.checks]:
            by_row = is_row_wise(check)
            groups = check.groupby or ()
            needs = None if subject is None or callable(groups) else (subject, *map(str, groups))
            apply = partial(
                (replace(runner, sources=[]) if by_row else runner).check, check, subject
            )
            yield Rule(
                described(check) + (f" on {subject}" if subject else ""), apply, needs, by_row
            )
        unique = [] if schema.is_lone else schema.says("unique") or []
        unique = [unique] if isinstance(unique, str) else unique
        for keys in unique if all(isinstance(each, list) for each in unique) else [unique]:
            names = tuple(map(str, keys))
            apply = partial(runner.unique, names, schema.says("report_duplicates"))
            yield Rule(f"unique on {listed(names)}", apply, names, False)

    def _table_layout(self) -> Iterator[Breach]:
        schema, features, passed_over = (
            self._schema,
            self._split.features,
            self._scan.dataset.passed_over,
        )
        bound = dict(self._bound)
        for name, field in self._declared:
            if name in passed_over and name not in bound:
                self.refusals.append(f"{name} was passed over: {passed_over[name]}")
            elif name not in bound and field.says("required", True):
                yield Breach(name, "required", seen="the data has no such feature")
        levels = getattr(schema.says("index"), "indexes", None) or [schema.says("index")]
        in_index = [level.name for level in levels if level and level.name in features]
        for name in features if schema.says("strict") is True else ():
            if name not in bound and name not in in_index:
                yield Breach(name, "strict", seen="the schema does not name this feature")
        wanted = [name for name in bound if name in features]
        if schema.says("ordered") and (order := [n for n in features if n in bound]) != wanted:
            yield Breach(None, "ordered", seen=shortened(f"the order is {', '.join(order)}"))
        if schema.says("index") is not None:
            yield from self._index([level.name for level in levels])

    def _index(self, names: list[str | None]) -> Iterator[Breach]:
        from pandera.pandas import DataFrameSchema

        native, index = DataFrameSchema(index=self._schema.native.index), index_of(self._sources)
        native.coerce = self._schema.native.coerce
        if index is None and names == [None]:
            index = pd.RangeIndex(self._split.size)  # As pandas would read the file.
        if index is not None:
            rows = index if len(index) == self._split.size else None
            yield from validated(native, pd.DataFrame(index=index), rows)
            return
        keys = tuple(map(str, names))

        def apply(block: Block) -> Iterator[Breach]:
            frame = pandas_frame(block, {}).set_index(list(keys))
            return validated(native, frame, frame.index)

        yield from self._reading.whole([Rule("the index", apply, keys, False)])

    def _grid_layout(self) -> Iterator[Breach]:
        schema, split = self._schema, self._split
        fields = {name: field for name, field in self._bound if name in split.features}
        # Arrays that take no memory stand in for data that is not xarray's.
        blanks = {
            name: np.broadcast_to(0.0, [split.size, *(side or 0 for side in feature.shape)])
            for name, feature in split.features.items()
        }
        native = grids.layout_of(schema, fields)
        found: dict[object, Breach] = {}
        for data in list(grids.originals(self._sources)) or [
            grids.labelled(blanks, fields, schema)
        ]:
            name = self._declared[0][0] if schema.is_lone else None
            if name is not None and name not in data:
                yield Breach(name, "required", seen="the data has no such feature")
                return
            for breach in validated(native, data if name is None else data[name]):
                found.setdefault((breach.feature, breach.rule, breach.seen), breach)
        yield from found.values()
