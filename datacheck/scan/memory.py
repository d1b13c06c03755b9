"""Gather many small arrays into one, without holding everything twice."""

from collections.abc import Iterator
from typing import TypeVar

Run = TypeVar("Run")
#: Freed memory is handed back after about this many samples.
_STRIDE = 2_500_000


def releasing(runs: list[Run], samples: int) -> Iterator[Run]:
    """Empty the list from its start. The allocator would otherwise keep what small arrays free."""
    step = max(1, len(runs) * _STRIDE // max(1, samples))
    runs.reverse()
    while runs:
        if samples > _STRIDE and len(runs) % step == 0:
            import pyarrow as pa

            pa.default_memory_pool().release_unused()
            pa.system_memory_pool().release_unused()
        yield runs.pop()
