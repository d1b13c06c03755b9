"""Read every byte once, on one core, and do nothing with it."""

import sys
from pathlib import Path

buffer = bytearray(1 << 20)
for path in Path(sys.argv[1]).rglob("*.*"):
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass
