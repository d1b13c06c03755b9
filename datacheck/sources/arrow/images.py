"""Binary columns that hold encoded images, as their pixels."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from datacheck.arrays import Array
from datacheck.sources import pixels
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.source import Damage

#: Enough samples that a broken image or two does not make the column look like text.
PROBES = 8


def decoded(block: Block, first_row: int) -> Iterator[Block | Damage]:
    """The block with its images decoded, cut again because pixels take more room."""
    names = [name for name, column in block.columns.items() if _holds_images(column)]
    if not names:
        yield block
        return
    file = block.files[0] if block.files else None
    images: dict[str, list[Array | None]] = {name: [] for name in names}
    start = held = 0
    for row in range(block.size):
        for name, found in images.items():
            column, image = block.columns[name], None
            if column.missing is None or not column.missing[row]:
                try:
                    image = pixels.decode(column.sample(row).data)
                    held += image.nbytes
                except ValueError as error:
                    yield Damage(file, f"in column {name}, {error}", f"row {first_row + row:,}", 0)
            found.append(image)
        if held >= BLOCK_BYTES or row == block.size - 1:
            rows = np.arange(start, row + 1)
            columns = {
                name: stack(images[name]) if name in images else column.take(rows)
                for name, column in block.columns.items()
            }
            yield replace(block.slice(start, row + 1), columns=columns)
            images, start, held = {name: [] for name in names}, row + 1, 0


def stack(samples: list[Array | None]) -> Column:
    """One array per sample, or None where it is missing."""
    missing = np.array([sample is None for sample in samples])
    model = next(
        (np.asarray(sample) for sample in samples if sample is not None), np.zeros(0, np.uint8)
    )
    blank = np.zeros_like(model)
    column = Column.stack([blank if sample is None else sample for sample in samples])
    return replace(column, missing=missing if missing.any() else None)


def _holds_images(column: Column) -> bool:
    if not column.is_text or not column.tabular:
        return False
    rows = range(len(column)) if column.missing is None else np.flatnonzero(~column.missing)
    heads = (column.sample(row)[:32].tobytes() for row in rows[:PROBES])
    return any(b"\0" in head and pixels.format_of(head) for head in heads)
