"""Gather many small arrays into one, without holding everything twice."""

import ctypes
import platform
from collections.abc import Iterator
from typing import TypeVar

Run = TypeVar("Run")
#: Freed memory is handed back after about this many samples.
_STRIDE = 2_500_000


def releasing(runs: list[Run], samples: int) -> Iterator[Run]:
    """Empty the list from its start. glibc would keep the memory that small arrays free."""
    step = max(1, len(runs) * _STRIDE // max(1, samples))
    trims = samples > _STRIDE and platform.libc_ver()[0] == "glibc"
    runs.reverse()
    while runs:
        yield runs.pop()
        if trims and len(runs) % step == 0:
            ctypes.CDLL(None).malloc_trim(0)
