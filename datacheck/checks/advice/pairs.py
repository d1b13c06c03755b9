"""Leaked samples beside their partners, read again for the page."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

import numpy as np

from datacheck.arrays import Array
from datacheck.checks.advice.places import place
from datacheck.findings import Pairs, Sample
from datacheck.scan.runner import Scan
from datacheck.sources.block import TEXT_SEPARATOR, Block, Column
from datacheck.wording import clipped

_MOST_PAIRS, _MOST_FIELDS, _MOST_CHARACTERS = 4, 16, 600
#: A sample with up to this many cells is written out, and a larger one is drawn.
_MOST_WRITTEN = 16
_SIDE, _MOST_PLANES, _LONGEST_SERIES = 256, 4, 4096

_are_wanted = ContextVar("pairs are wanted", default=True)


@contextmanager
def wanted(is_wanted: bool) -> Iterator[None]:
    """Only a page shows pairs, so a caller who will make none can spare the read."""
    token = _are_wanted.set(is_wanted)
    try:
        yield
    finally:
        _are_wanted.reset(token)


def side_by_side(scan: Scan, caption: str, samples: Array, partners: Array) -> Pairs | None:
    """Both are numbered through the splits, and each sample's best partner comes first."""
    if not _are_wanted.get():
        return None
    # Few blocks need reading again for the pairs whose partners come first.
    best = np.unique(samples, return_index=True)[1]
    chosen = best[np.unique(partners[best], return_index=True)[1][:_MOST_PAIRS]]
    pairs = np.column_stack([samples[chosen], partners[chosen]])
    read = dict(_read(scan, np.unique(pairs)))
    shown = tuple((read[a], read[b]) for a, b in pairs.tolist() if a in read and b in read)
    return Pairs(caption, shown) if shown else None


def _read(scan: Scan, samples: Array) -> Iterator[tuple[int, Sample]]:
    plan = scan.plan
    # The label and the identifiers come first, as it is in these that copies may differ.
    names = sorted(plan.traits, key=lambda n: plan.is_compared(n) and n not in scan.identifiers)
    tensors = [name for name in names if plan.traits[name].shape and plan.is_compared(name)]
    look = partial(_contents, list(dict.fromkeys([*tensors[:1], *names[:_MOST_FIELDS]])))
    contents = [each for _, found in scan.revisit(look, samples) for each in found]
    for sample, content in zip(samples.tolist(), contents, strict=False):
        yield sample, Sample(place(*scan.locate(sample)), *content)


def _contents(
    names: list[str], block: Block, places: Array
) -> list[tuple[Array | None, dict[str, str]]]:
    found = []
    for at in places.tolist():
        tensors, fields = [], {}
        for name in names:
            column = block.columns.get(name)
            if column is None or (column.missing is not None and column.missing[at]):
                fields[name] = "(no value)"
            elif column.kind == "number" and column.sample(at).size > _MOST_WRITTEN:
                tensors.append(column.sample(at))
            else:
                fields[name] = clipped(_written(column, at), _MOST_CHARACTERS)
        found.append((_thinned(tensors[0]) if tensors else None, fields))
    return found


def _written(column: Column, at: int) -> str:
    cells = column.sample(at).reshape(-1)[: 4 * _MOST_CHARACTERS]
    if column.is_text:
        text = np.ma.getdata(cells).tobytes().replace(TEXT_SEPARATOR, b" | ")
        return text.decode(errors="backslashreplace")
    return ", ".join(map(str, cells))


def _thinned(cells: Array) -> Array:
    """A copy, which keeps no block alive."""
    if cells.ndim == 1:
        return cells[:: -(-len(cells) // _LONGEST_SERIES)].copy()
    grid = np.argsort(cells.shape, kind="stable")[-2:]
    step = -(-max(cells.shape) // _SIDE)
    kept = (
        slice(None, None, step if side > _SIDE // 8 else 1) if axis in grid else slice(_MOST_PLANES)
        for axis, side in enumerate(cells.shape)
    )
    return cells[tuple(kept)].copy()
