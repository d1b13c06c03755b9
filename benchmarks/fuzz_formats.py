"""Fuzz the readers of netCDF-3, NumPy, GIF, CSV and JSON Lines, and audit what they let through.

    python -m benchmarks.fuzz_formats [CPU_SECONDS [SEED]]

Every memory access of the scan's kernels is checked. Failing files are kept.
"""

import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

# numba's cache does not tell checked kernels from unchecked ones, so these get their own.
CACHE = tempfile.TemporaryDirectory()
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=CACHE.name)

import datacheck  # noqa: E402
from tests.fuzzing import TOKENS, mutated, read_soundly, seeds  # noqa: E402

AUDITED_SHARE = 0.2


def edit(rng: random.Random) -> tuple[int, int, bytes]:
    new = rng.randbytes(1) if rng.random() < 0.6 else rng.choice(TOKENS)
    return rng.randrange(10**6), rng.choice([len(new)] * 6 + [0, 1, 4, 10**6]), new


def audit_soundly(path: Path) -> None:
    with suppress(datacheck.UsageError):
        for name, result in datacheck.audit(path, workers=1).checks.items():
            assert result.status != "crashed", f"{name}: {result.reason}"


def main(seconds: float = 120, seed: float = 0) -> int:
    rng, folder, totals = random.Random(seed), Path(tempfile.mkdtemp()), Counter[str]()
    while time.process_time() < seconds:
        name, sound = rng.choice(list(seeds().items()))
        path = folder / f"{totals['files']}-{name}"
        path.write_bytes(mutated(sound, [edit(rng) for _ in range(rng.choice([1, 1, 2, 5]))]))
        is_audited = rng.random() < AUDITED_SHARE
        totals.update(files=1, audited=is_audited)
        try:
            read_soundly(path)
            if is_audited:
                audit_soundly(path)
            path.unlink()
        except Exception as error:
            totals.update(failed=1)
            print(path, traceback.extract_tb(error.__traceback__)[-1], repr(error), flush=True)
    print(", ".join(f"{totals[name]:,} {name}" for name in ("files", "audited", "failed")))
    return bool(totals["failed"])


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
