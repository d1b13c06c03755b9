"""Rows lost and doubled by a shuffle that swaps them through a NumPy view.

**Why it matters.** `tmp = a[i]; a[i] = a[j]; a[j] = tmp` swaps the items of a list. For an array
with two or more axes `tmp` is a view, so row `i` is overwritten and row `j` doubled. Half of the
data is lost, and the copies land on both sides of any later split, so validation scores soar.
`a[i], a[j] = a[j], a[i]` and `random.shuffle(a)` do the same.

**What it finds.** The swap's own pattern: how many rows occur once, twice and three times, and at
which end the copies gather. It must fit far better than sampling with replacement does. `count` is
the number of rows lost.

**Limit.** It needs about a hundred rows. Rows as plain as one number, two ids or mostly zeros need
about 300, still in the order in which a forward loop or `random.shuffle` left them, and most of
them must have been distinct. For those it is only a warning under 800 rows, with text, or if
their values follow a trend, which can leave the same pattern.

**When to waive it.** You resampled on purpose, with weights that happen to give the same pattern.
"""

from collections.abc import Iterator

from datacheck.checks.advice import loaders, twins
from datacheck.checks.advice.swaps import aliased_swaps
from datacheck.findings import Finding
from datacheck.scan.runner import Scan
from datacheck.wording import part_of

RANK = 60


def judge(scan: Scan) -> Iterator[Finding]:
    twins.require_inputs(scan)
    loaders.require_one_lap(scan)
    for swap in aliased_swaps(scan):
        split, _ = scan.locate(swap.span.start)
        yield Finding(
            severity="error" if swap.is_sure else "warning",
            split=split.name if len(swap.span) == split.size else None,
            count=len(swap.copies),
            total=len(swap.span),
            samples=swap.copies - swap.span.start,
            message=f"{part_of(len(swap.copies), swap.rows, 'row')} were lost, "
            "overwritten by copies of other rows",
            where=twins.pair(scan, swap.copies[0], swap.original),
            cause=f"An aliased swap, in {swap.loop}. In `tmp = a[i]; a[i] = a[j]; a[j] = tmp`, "
            "tmp is a view of row i, not a copy, so both rows end as row j."
            + ("" if swap.is_sure else " Or rows this plain recur by chance, along a trend."),
            fix=f"{twins.shuffle_fix(scan)}\n# In a loop, the right line is: a[[i, j]] = a[[j, i]]",
        )
