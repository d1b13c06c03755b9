"""When glibc keeps freed memory, and when it hands it back. Other allocators are left alone."""

import ctypes
import platform
from collections.abc import Iterator
from typing import TypeVar

Run = TypeVar("Run")
#: Freed memory is handed back after about this many samples.
_STRIDE = 2_500_000
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def keep_heap() -> None:
    """For the whole process: reuse the memory of one block for the next, with no page faults."""
    if platform.libc_ver()[0] == "glibc":
        for setting, megabytes in ((_TRIM_THRESHOLD, 128), (_TOP_PAD, 16), (_MMAP_THRESHOLD, 32)):
            ctypes.CDLL(None).mallopt(setting, megabytes << 20)


def releasing(runs: list[Run], samples: int) -> Iterator[Run]:
    """Empty the list from its start, so that gathering small arrays does not hold them twice."""
    step = max(1, len(runs) * _STRIDE // max(1, samples))
    trims = samples > _STRIDE and platform.libc_ver()[0] == "glibc"
    runs.reverse()
    while runs:
        yield runs.pop()
        if trims and len(runs) % step == 0:
            ctypes.CDLL(None).malloc_trim(0)
