"""Hold one split against a schema."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from datacheck.arrays import Array
from datacheck.rules import columns, grids
from datacheck.rules.breach import Breach, Rule, described, shortened
from datacheck.rules.cells import joined
from datacheck.rules.declared import Field, Schema, is_row_wise
from datacheck.rules.frames import pandas_frame
from datacheck.rules.own import Runner, index_of, validated
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import listed, size_of


def fields_of(schema: Schema, scan: Scan, split: Split) -> list[tuple[str, Field]]:
    inputs = [name for name in split.features if scan.plan.is_input(name)]
    return schema.bound(split.features, inputs)


class Validation:
    def __init__(self, schema: Schema, scan: Scan, split: Split) -> None:
        self.refusals: list[str] = []  #: why rules could not run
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
            yield from self._whole([Rule("the schema", runner.everything, None, False)])
            return
        yield from self._grid_layout() if self._schema.library == "xarray" else self._table_layout()
        rules = list(self._rules(runner))
        yield from self._by_block([rule for rule in rules if rule.is_row_wise])
        yield from self._whole([rule for rule in rules if not rule.is_row_wise])

    def _rules(self, runner: Runner) -> Iterator[Rule]:
        schema, split = self._schema, self._split
        for name, field in self._bound:
            yield from columns.rules_of(name, field, split.features.get(name), split.size)
            if field.says("unique"):
                apply = partial(runner.unique, (name,), field.says("report_duplicates"))
                yield Rule(f"unique on {name}", apply, (name,), False)
            for check in (check for check in field.checks if not is_row_wise(check)):
                groups = check.groupby or ()
                needs = None if callable(groups) else (name, *map(str, groups))
                apply = partial(runner.check, check, name)
                yield Rule(f"{described(check)} on {name}", apply, needs, False)
        for check in schema.checks:
            by_row = is_row_wise(check) and schema.library != "xarray"
            apply = partial((replace(runner, sources=[]) if by_row else runner).check, check, None)
            yield Rule(described(check), apply, None, by_row)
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

        yield from self._whole([Rule("the index", apply, keys, False)])

    def _grid_layout(self) -> Iterator[Breach]:
        schema, split = self._schema, self._split
        fields = {name: field for name, field in self._bound if name in split.features}
        # Arrays that take no memory stand in for data that is not xarray's.
        blanks = {
            name: np.broadcast_to(0.0, [split.size, *(side or 0 for side in feature.shape)])
            for name, feature in split.features.items()
        }
        native, found = grids.layout_of(schema, fields), {}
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

    def _can_read_for(self, rules: Sequence[Rule]) -> bool:
        if rules and not self._split.shards:
            self.refusals.append(
                f"{rules[0].name} needs a second read, which this data does not allow"
            )
        return bool(rules and self._split.shards)

    def _by_block(self, rules: Sequence[Rule]) -> Iterator[Breach]:
        if not self._can_read_for(rules):
            return
        found: list[list[Breach]] = [[] for _ in rules]
        refused = {}
        for start, results in self._split.revisit(partial(_apply_all, rules)):
            for index, result in enumerate(results):
                if isinstance(result, str):
                    refused[index] = result
                else:
                    found[index] += [replace(b, samples=b.samples + start) for b in result]
        self.refusals += refused.values()
        for rule, breaches in zip(rules, found, strict=True):
            if breaches:
                samples = np.concatenate([breach.samples for breach in breaches])
                if len(samples) > rule.allowance or not len(samples):
                    yield replace(breaches[0], samples=samples)

    def _whole(self, rules: Sequence[Rule]) -> Iterator[Breach]:
        """Rules share one reading if their columns fit in memory together."""
        if not self._can_read_for(rules):
            return
        needs = [rule.needs for rule in rules]
        names = None if None in needs else {name for each in needs for name in each or ()}
        limit, size, blocks = self._scan.options.memory_limit, 0, []
        for _, block in self._split.revisit(partial(_copy, names)):
            blocks.append(block)
            arrays = (
                a for column in block.columns.values() for a in (column.values, column.offsets)
            )
            if (size := size + sum(each.nbytes for each in arrays if each is not None)) > limit:
                break
        else:
            whole = joined(blocks)
            blocks.clear()
            for result in _apply_all(rules, whole):
                if isinstance(result, str):
                    self.refusals.append(result)
                else:
                    yield from result
            return
        blocks.clear()
        if len(set(needs)) > 1:
            for each in dict.fromkeys(needs):
                yield from self._whole([rule for rule in rules if rule.needs == each])
            return
        self.refusals.append(
            f"whole columns are needed for {listed(rule.name for rule in rules)}, and those of "
            f"{self._split.name} exceed {size_of(limit)}: raise --memory-limit"
        )


def _copy(names: set[str] | None, block: Block, _: Array) -> Block:
    """A view would keep all of the reader's buffer."""
    kept = {name: each for name, each in block.columns.items() if names is None or name in names}
    return Block(deepcopy(kept), block.size)


def _apply_all(rules: Sequence[Rule], block: Block, _: object = None) -> list[list[Breach] | str]:
    """Each rule's breaches, or why it could not run."""
    results: list[list[Breach] | str] = []
    for rule in rules:
        try:
            needed = block
            if rule.needs is not None and not rule.is_row_wise:
                needed = Block({name: block.columns[name] for name in rule.needs}, block.size)
            results.append(list(rule.apply(needed)))
        except (Exception, SystemExit) as error:
            results.append(f"{rule.name} raised {type(error).__name__}: {shortened(error)}")
    return results
