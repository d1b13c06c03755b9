"""Validation data that the model would read otherwise than the training data, or not at all."""

from collections.abc import Iterator
from typing import Any

from datacheck.checks.advice import pairings
from datacheck.findings import Finding
from datacheck.report import Report
from datacheck.training.gate import arrays
from datacheck.training.gate.feeds import Feed
from datacheck.training.gate.forward import facts_from
from datacheck.training.gate.rehearsal import overrides
from datacheck.training.hooks.batch import ROLES
from datacheck.wording import listed


def misfits(report: Report, model: Any, train: Feed, val: Feed) -> Iterator[Finding]:
    size = report.splits["val"].samples

    def finding(check: str, found: pairings.Mismatch) -> Finding:
        return Finding(check=check, split="val", count=size, total=size, **vars(found))

    for found in _moved_columns(train.form(), val.form()):
        yield finding("split-mismatch", found)
    # Keras would only raise after the first epoch.
    is_stock = not overrides(model, "test_step")
    if report.passed and is_stock and _layout(val) != _layout(train):
        facts = facts_from(model, val.batch)
        refusals = [pairings.refusal(facts.failure)] if facts.failure else []
        for found in (*refusals, *filter(None, map(pairings.of_shapes, facts.heads))):
            yield finding("output-loss-mismatch", found)


def _layout(feed: Feed) -> list[Any]:
    return [
        (path, tuple(getattr(leaf, "shape", ()))[1:])
        for path, leaf in arrays.leaves(feed.form()[:2])
    ]


def _moved_columns(train: arrays.Data, val: arrays.Data) -> Iterator[pairings.Mismatch]:
    for role, trained, held_out in zip(ROLES, train, val, strict=True):
        tables = dict(arrays.leaves(trained))
        for path, table in arrays.leaves(held_out):
            wanted, found = arrays.columns(tables.get(path)), arrays.columns(table)
            if wanted != found and sorted(wanted) == sorted(found):
                moved = [name for name, other in zip(wanted, found, strict=True) if name != other]
                keys = "".join(f"[{key!r}]" for key in path)
                yield pairings.Mismatch(
                    f"the columns {listed(moved)} stand in another order than in training",
                    "Keras reads a table by position, and takes no notice of its columns' names.",
                    f"{role}_val{keys} = {role}_val{keys}[list({role}{keys}.columns)]",
                )
