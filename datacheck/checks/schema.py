"""Data that breaks a rule of your pandera schema.

**Why it matters.** Only you know that a humidity lies between 0 and 100, that a column has five
categories, or that heavy rain implies rain. Data can break such a rule and look sound in every
other way.

**What it finds.** With `--schema`, every sample that breaks a rule: a type, shape, range, category,
gap, or a check of your own. `datacheck schema` writes a first schema for you to edit. A check with
`raise_warning` gives a warning, and any other an error.

**Limit.** A rule that is not known to be row-wise needs whole columns in memory. Past
`--memory-limit` it cannot run, and the audit does not pass.

**When to waive it.** Seldom: if the rule is wrong, change the schema.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from datacheck.checks import Skipped
from datacheck.checks.advice import code, dividing
from datacheck.checks.advice.places import place
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.scan.split import Split
from datacheck.wording import part_of

if TYPE_CHECKING:
    from datacheck.rules.breach import Breach
    from datacheck.rules.declared import Schema

RANK = 60

Ranges = dict[str, tuple[float | None, float | None]]


def load(given: object) -> Schema | None:
    """Called before the scan, so that a slip in the file is told at once."""
    if given is None:
        return None
    from datacheck.rules.declared import Schema

    return Schema.load(given)


def adopt(scan: Scan, schema: Schema | None) -> Ranges:
    """Put the schema and its nullable columns among the scan's options, and give its ranges."""
    if schema is None:
        return {}
    from datacheck.rules.validation import fields_of

    fields = [
        (name, field)
        for split in scan.splits.values()
        for name, field in (fields_of(schema, scan, split) if split.size else ())
        if name in split.features
    ]
    nullable = [*scan.options.nullable, *(name for name, field in fields if field.says("nullable"))]
    options = replace(scan.options, schema=schema, nullable=tuple(dict.fromkeys(nullable)))
    scan.plan = replace(scan.plan, options=options)
    ranges = {name: field.range for name, field in fields if field.range != (None, None)}
    return {} if schema.is_opaque else ranges


def judge(scan: Scan) -> Iterator[Finding]:
    if (schema := scan.options.schema) is None:
        raise Skipped("no schema was given")
    from datacheck.rules.validation import Validation

    refusals = []
    for split in (split for split in scan.splits.values() if split.size):
        validation = Validation(schema, scan, split)
        yield from (_finding(scan, split, breach) for breach in validation.breaches())
        refusals += validation.refusals
    if refusals:
        raise Skipped("; ".join(list(dict.fromkeys(refusals))[:3]), required=True)


def _finding(scan: Scan, split: Split, breach: Breach) -> Finding:
    count, seen = len(breach.samples), breach.seen
    if count:
        message = f"{part_of(count, split.size, 'sample')} break the rule: {breach.rule}"
        message += f"; the first has {seen}" if seen else ""
    else:
        message = f"the split breaks the rule: {breach.rule}" + (f"; {seen}" if seen else "")
    is_all = count in (0, split.size)
    return Finding(
        severity="warning" if breach.is_warning else "error",
        split=split.name,
        feature=breach.feature,
        count=count or split.size,
        total=split.size,
        samples=breach.samples,
        message=message,
        where=place(split, breach.samples[0], breach.cell) if count else None,
        cause="The data is made in another way than the schema describes, or the schema is stale."
        if is_all
        else "These samples are wrong at their source, or the rule is too strict.",
        fix="# Mend the code that makes the data, or else change the rule."
        if is_all
        else _fix(scan, split),
    )


def _fix(scan: Scan, split: Split) -> str:
    path = scan.options.schema.path
    schema = "schema" if path is None else repr(path)
    advice = "# If the rule is right, mend the source or leave the samples out.\n"
    arrays = (f"{name!r}: {dividing.own(scan, split, name)}" for name in split.features)
    data = dividing.table(scan, split) if code.is_table(scan) else f"{{{', '.join(arrays)}}}"
    if beside := [name for name in dividing.beside_table(scan) if name in split.features]:
        data = f"({', '.join([data, *(dividing.own(scan, split, name) for name in beside)])})"
    return f"{advice}keep = datacheck.schema.valid_rows({data}, {schema})\n" + dividing.kept(
        scan, dividing.holder(scan, split)
    )
