"""Images and radar frames: a file each, so only a mended one is more than copied."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image

from datacheck.options import Options
from datacheck.radar import eccc
from datacheck.repair.writers.part import Copy, Part, Records, joined, save
from datacheck.sources.source import Source


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    kind = Picture if source.format == "images" else Frame
    return [kind((path,), size) for path, size in sizes.items()]


class Picture(Records):
    def read(self) -> Iterator[pa.Table]:
        yield pa.table({"record": pa.array([self.files[0].read_bytes()], pa.large_binary())})

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        save(target(self.files[0]), (joined(table[0]) for table in copies[0].rows))

    def mended(self, record: bytes, values: dict[str, Any]) -> bytes:
        old, pixels, encoded = Image.open(BytesIO(record)), values.get("image"), BytesIO()
        if pixels is not None and old.format in ("PNG", "TIFF", "BMP"):
            new = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
            if (new.mode, new.size) == (old.mode, old.size):
                new.save(encoded, old.format, tiffinfo=getattr(old, "tag_v2", {}))
                return encoded.getvalue()
        raise self.cannot_mend(
            next(iter(values)), "saving it would change other pixels, so drop the sample instead"
        )


class Frame(Picture):
    def mended(self, record: bytes, values: dict[str, Any]) -> bytes:
        """Echo that is gone takes the map's commonest colour, as what it covered is not known."""
        image, encoded = Image.open(BytesIO(record)), BytesIO()
        before, after = eccc.decode(self.files[0], insist=True), values["levels"]
        if (after[after != before] != 0).any():
            raise self.cannot_mend("levels", "echo can only be removed from a radar picture")
        indices = np.array(image)
        area = indices[:, : eccc.SIDE]
        area[after != before] = np.bincount(area[1:-1, 1:-1][before[1:-1, 1:-1] == 0]).argmax()
        image.frombytes(indices.tobytes())
        image.save(encoded, "GIF", optimize=False)
        return encoded.getvalue()
