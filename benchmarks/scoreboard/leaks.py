"""Leaks, and faults in order and in labels."""

from functools import partial
from io import BytesIO

import numpy as np
import pandas as pd

from benchmarks.scoreboard.case import cut, error, everywhere, warning
from benchmarks.scoreboard.simulated import readings, visits
from datacheck.testing import faults


def copies(change=None, shares=(0.02, 0.1, 0.5)):
    def build(d):
        share, changed = d.pick(*shares), change and partial(change, d)
        return list(faults.leaked_copies(d.data, changed, share=share, rng=d.rng))

    return build


def under_new_ids(d):
    table = pd.DataFrame(d.x).add_prefix("f").assign(label=d.y)
    train, test = faults.leaked_copies(table, rng=d.rng)
    ids = d.rng.permutation(d.size) + 10_000
    return [train.assign(id=ids[: len(train)]), test.assign(id=ids[len(train) :])]


def swapped(loop):
    return lambda d: [faults.aliased_swap(d.data, loop, rng=d.rng), {"validation_split": 0.2}]


def in_class_order(**options):
    return lambda d: [faults.sorted_by(d.data, d.y), options]


def at_random(make, **options):
    return lambda d: [*faults.random_split(make(d.rng, d.size), rng=d.rng), options]


def scaled_first(to_range):
    def build(d):
        train, test = faults.scaled_before_split(d.x, to_range=to_range)
        return [(train, d.y[: len(train)]), (test, d.y[len(train) :])]

    return build


def filled_in_later(d):
    refund = np.where(d.y, d.rng.lognormal(3, 1, d.size), 0)
    return (
        d.x.assign(reason=np.where(d.y, "left", "stayed"))
        if d.pick(0, 1)
        else d.x.assign(refund=refund)
    )


def rounded(d, x):
    """As a CSV export with four significant digits leaves them."""
    np.savetxt(file := BytesIO(), x, "%.4g")
    return np.loadtxt(BytesIO(file.getvalue()), ndmin=2)


RECIPES = [
    error("split-duplicates", "copies", "rich", copies()),
    warning("split-duplicates", "copies of plain rows", "plain", copies(shares=(0.3, 1))),
    warning("broken-shuffle", "aliased swap of plain rows", "plain", swapped("forward")),
    error("split-duplicates", "copies under new ids", "rows", under_new_ids),
    error(
        "split-duplicates",
        "oversampled, then split",
        "rich",
        lambda d: list(
            faults.random_split(faults.duplicated(d.data, share=0.3, rng=d.rng), rng=d.rng)
        ),
    ),
    *(
        error("broken-shuffle", f"aliased swap, {loop}", "rich", swapped(loop))
        for loop in ("forward", "backward", "anywhere")
    ),
    warning(
        "duplicate-samples",
        "repeats in one split",
        "rich",
        lambda d: faults.duplicated(d.data, share=d.pick(0.01, 0.1, 1), rng=d.rng),
    ),
    warning(
        "near-duplicates",
        "noisy images",
        "bytes",
        copies(lambda d, x: faults.jittered(x, d.pick(0.03, 0.1), rng=d.rng)),
    ),
    warning(
        "near-duplicates",
        "re-encoded images",
        "bytes",
        copies(lambda d, x: faults.reencoded(x, d.pick(60, 90), d.pick(1, 0.75, 2))),
    ),
    warning("near-duplicates", "mirrored images", "photos", copies(lambda d, x: x[:, :, ::-1])),
    warning(
        "near-duplicates",
        "jittered samples",
        "smooth",
        copies(lambda d, x: faults.jittered(x, d.pick(0.001, 0.01), rng=d.rng)),
    ),
    warning("near-duplicates", "rounded rows", "rows precise", copies(rounded)),
    warning(
        "near-duplicates",
        "respelt text",
        "text",
        copies(lambda d, x: faults.respelt(x, d.pick("case", "spaces", "stop"))),
    ),
    error("group-leakage", "declared groups", None, at_random(visits, group="patient_id")),
    warning("group-leakage", "undeclared groups", None, at_random(visits)),
    warning(
        "group-leakage",
        "unnamed groups",
        None,
        at_random(lambda r, n: visits(r, n).rename(columns={"patient_id": "k"})),
    ),
    error("time-leakage", "declared times", None, at_random(readings, time="time")),
    warning("time-leakage", "undeclared times", None, at_random(readings)),
    warning(
        "time-gaps",
        "missing hours",
        None,
        lambda d: [
            faults.missing_frames(readings(d.rng, d.size), share=d.pick(0, 0.05), rng=d.rng),
            {"time": "time"},
        ],
    ),
    error(
        "target-leakage",
        "the label as a column",
        "rows",
        everywhere(lambda d: faults.leaked_label(d.x, d.y)),
    ),
    warning(
        "target-leakage",
        "a noisy label as a column",
        "rows",
        everywhere(lambda d: faults.leaked_label(d.x, d.y, 0.05, rng=d.rng)),
    ),
    warning("target-leakage", "filled in after the outcome", "table", everywhere(filled_in_later)),
    warning("preprocessing-leakage", "standardised before the split", "rows", scaled_first(False)),
    warning("preprocessing-leakage", "0-1 before the split", "rows", scaled_first(True)),
    error(
        "correlated-batches",
        "class order, unshuffled",
        "classes",
        in_class_order(batch_size=64, shuffle_buffer=0),
    ),
    error(
        "correlated-batches",
        "class order, small buffer",
        "classes",
        in_class_order(batch_size=32, shuffle_buffer=20),
    ),
    warning(
        "class-balance", "the tail of sorted data", "classes", in_class_order(validation_split=0.2)
    ),
    *(
        warning(
            "misaligned-labels",
            f"shuffled {kind}",
            kind,
            lambda d: cut((d.x, faults.shuffled_labels(d.y, rng=d.rng))),
        )
        for kind in ("classes", "number")
    ),
    warning(
        "misaligned-labels",
        "labels off by a row or two",
        "classes",
        lambda d: cut((d.x, faults.offset_labels(d.y, d.pick(-1, 1, 2)))),
    ),
]
