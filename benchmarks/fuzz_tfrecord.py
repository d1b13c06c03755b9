"""Fuzz the TFRecord reader with every memory access of its kernels checked.

    python -m benchmarks.fuzz_tfrecord [SECONDS [SEED]]

Payloads are mutated before they are framed, so that they pass the checksums and reach the parser.
Some files are then mutated as a whole, compressed or cut into shards. A failing file is kept.
"""

import gzip
import io
import os
import random
import sys
import tempfile
import time
import zlib
from collections import Counter
from pathlib import Path

# numba's cache does not tell checked kernels from unchecked ones, so these get their own.
CACHE = tempfile.TemporaryDirectory()
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=CACHE.name)

import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

from datacheck.sources.formats import tfrecord  # noqa: E402
from datacheck.sources.formats.tfrecord import blocks, columns, parser  # noqa: E402
from tests.reading import read_files  # noqa: E402
from tests.tfrecords import entry, example, field, frame, header, sequence_example  # noqa: E402

TOKENS = [b"\0", b"\x7f", b"\x80", b"\xff" * 9 + b"\x01", b"\xff" * 11, b"\x0b", b"\x0c", b"\x0a\0"]


def seeds() -> list[bytes]:
    png = io.BytesIO()
    Image.new("RGB", (2, 2)).save(png, "PNG")
    tensor = b"\x08\x01" + field(2, field(2, b"\x08\x02")) + field(4, bytes(8))
    unpacked = entry("f", field(2, b"\x0d1234" * 3)) + entry("i", field(3, b"\x08\x96\x01" * 3))
    return [
        example({"f": [0.5] * 40, "i": [1, -1, 300], "s": ["a", "bc"], "a much longer key": None}),
        sequence_example({"i": 1}, {"steps": [[1.0, 2.0]] * 3, "words": ["a", ["b", "c"]]}),
        example({"image": png.getvalue(), "tensor": tensor, "f": 1.0}),
        example({"tensor": [tensor, tensor]}),
        field(1, unpacked) + b"\x4b\x08\x01\x4c",
    ]


def mutate(data: bytes, rng: random.Random) -> bytes:
    mutant = bytearray(data)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 5])):
        at, start = rng.randint(0, len(mutant)), rng.randint(0, len(data))
        if rng.random() < 0.6:  # Every length stays true, so the parser gets further.
            mutant[at : at + 1] = rng.randbytes(1)
        else:
            claim = header(rng.getrandbits(rng.randint(1, 64)))
            pieces = [b"", rng.choice(TOKENS), data[start : start + 20], claim]
            mutant[at : at + rng.choice([0, 1, 10, len(data)])] = rng.choice(pieces)
    return bytes(mutant)


def check(path: Path, payloads: list[bytes], rng: random.Random) -> Counter[str]:
    sound = b"".join(map(frame, payloads))
    sound = rng.choice([bytes, bytes, gzip.compress, zlib.compress])(sound)
    content = mutate(sound, rng) if rng.random() < 0.5 else sound
    path.write_bytes(content)
    blocks.SHARD_BYTES = rng.choice([300, 1 << 20])
    parser.BLOCK_BYTES = rng.choice([rng.randint(2, 200), 1 << 20])  # A short tape fills up.
    read = read_files(tfrecord, path)
    lost = sum(damage.records for damage in read.damage)
    assert content != sound or read.size + lost == len(payloads)
    for block in read.blocks:
        for column in block.columns.values():
            assert len(column) == block.size
            assert column.bounds[-1] == column.values.size
    return Counter(files=1, written=len(payloads), read=read.size, damaged=lost)


def bounds_are_checked() -> bool:
    data, one = np.zeros(8, np.uint8), np.ones(1, np.uint32)
    try:
        columns._gather(data[:4], one, one, 4, data)
    except IndexError:
        return True
    return False


def main(seconds: float = 120, seed: float = 0) -> None:
    assert bounds_are_checked()
    rng, sound, totals = random.Random(seed), seeds(), Counter[str]()
    path = Path(tempfile.mkdtemp()) / "fuzz.tfrecord"
    print(f"writing to {path}")
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        count = rng.choice([1, 5, 100])
        totals += check(path, [mutate(rng.choice(sound), rng) for _ in range(count)], rng)
    path.unlink()
    path.parent.rmdir()
    print("no failure:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
