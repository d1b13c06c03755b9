"""Environment Canada's radar GIFs: one frame of levels per file."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from datacheck.arrays import Array
from datacheck.options import Options
from datacheck.radar import eccc
from datacheck.sources.block import Block, Column
from datacheck.sources.file import File, Match
from datacheck.sources.source import Damage, Source

FRAMES_PER_SHARD = 32
STRAY = ("A picture of another kind lies among the radar frames.", "Move it out of the data.")


def match(file: File) -> Match:
    return Match.DIALECT if eccc.is_frame(file.path, file.head) else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    paths = [file.path for file in files]
    shards = [
        partial(_frames, paths[start : start + FRAMES_PER_SHARD], options.radar == "eccc")
        for start in range(0, len(paths), FRAMES_PER_SHARD)
    ]
    return [Source("Environment Canada radar", [*shards], station=options.station or eccc.STATION)]


def _frames(paths: list[Path], insist: bool) -> Iterator[Block | Damage]:
    frames: list[tuple[Path, Array]] = []
    for path in paths:
        try:
            frames.append((path, eccc.decode(path, insist=insist)))
        except eccc.BadFrame as problem:
            yield from _block(frames)
            frames = []
            advice = STRAY if isinstance(problem, eccc.OtherPicture) else (None, None)
            yield Damage(str(path), str(problem), cause=advice[0], fix=advice[1])
    yield from _block(frames)


def _block(frames: list[tuple[Path, Array]]) -> Iterator[Block]:
    if frames:
        paths, levels = zip(*frames, strict=True)
        times = np.array([eccc.time_of(path) for path in paths])
        yield Block({"levels": Column(np.stack(levels))}, len(paths), tuple(map(str, paths)), times)
