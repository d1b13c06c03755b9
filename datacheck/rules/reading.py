"""Read a split again for the rules that need its samples."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from datacheck.arrays import Array
from datacheck.rules.breach import Breach, Rule, shortened
from datacheck.rules.cells import joined
from datacheck.scan.split import Split
from datacheck.sources.block import Block
from datacheck.wording import listed, size_of


@dataclass
class Reading:
    _split: Split
    _limit: float  #: of the bytes that whole columns may take
    refusals: list[str] = field(default_factory=list)  #: why rules could not run

    def _can_read_for(self, rules: Sequence[Rule]) -> bool:
        if rules and not self._split.shards:
            self.refusals.append(
                f"{rules[0].name} needs a second read, which this data does not allow"
            )
        return bool(rules and self._split.shards)

    def by_block(self, rules: Sequence[Rule]) -> Iterator[Breach]:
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

    def whole(self, rules: Sequence[Rule]) -> Iterator[Breach]:
        """Rules share one reading if their columns fit in memory together."""
        if not self._can_read_for(rules):
            return
        needs = [rule.needs for rule in rules]
        names = None if None in needs else {name for each in needs for name in each or ()}
        limit, size, blocks = self._limit, 0, []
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
                yield from self.whole([rule for rule in rules if rule.needs == each])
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
            if rule.needs is not None:
                kept = {name: block.columns[name] for name in rule.needs if name in block.columns}
                if len(kept) < len(set(rule.needs)) and not rule.is_row_wise:
                    raise LookupError(f"the data lacks {listed(set(rule.needs) - kept.keys())}")
                needed = Block(kept, block.size)
            results.append(list(rule.apply(needed)))
        except (Exception, SystemExit) as error:
            results.append(f"{rule.name} raised {type(error).__name__}: {shortened(error)}")
    return results
