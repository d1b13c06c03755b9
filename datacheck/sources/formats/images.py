"""Image files, one sample each, labelled by their class folders or by their masks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from datacheck.arrays import Array
from datacheck.options import Options
from datacheck.sources import pixels
from datacheck.sources.block import BLOCK_BYTES, Block, Column
from datacheck.sources.file import File, Match
from datacheck.sources.masks import Pairs, holds_inputs, pairs_among
from datacheck.sources.source import Damage, Shard, Source

MAX_FILE_BYTES = 2 << 30
EXTENSIONS = (".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".gif", ".bmp", ".tif", ".tiff", ".webp")

#: Decoding costs far more than reading, so these shards are smaller than those of other formats.
_SHARD_BYTES = 4 << 20
_SHARD_FILES = 1024


def match(file: File) -> Match:
    if pixels.format_of(file.head):
        return Match.CONTENT
    return Match.NAME if file.path.name.lower().endswith(EXTENSIONS) else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    if pairs := pairs_among(files):
        return [_with_masks(pairs)]
    depth = class_depth(files)
    passed_over = {}
    if depth is not None:
        strays = (file for file in files if len(file.folders) <= depth)
        passed_over = {str(file.path): "it lies outside the class folders" for file in strays}
        files = [file for file in files if len(file.folders) > depth]
    shards: list[Shard] = [partial(_read_files, group, depth) for group in _groups(files)]
    label = None if depth is None else "label"
    return [Source("images", shards, label=label, passed_over=passed_over)]


def _with_masks(pairs: Pairs) -> Source:
    groups = _groups(pairs.images)
    if not pairs.masks:
        shards: list[Shard] = [partial(_read_files, group, None) for group in groups]
        return Source("images", shards, passed_over=pairs.passed_over)
    shards = [partial(_read_pairs, [(f, pairs.masks.get(f.path)) for f in own]) for own in groups]
    no_copy = "images cannot be copied with their masks: move or delete each pair yourself"
    return Source(
        "images with masks", shards, label="mask", passed_over=pairs.passed_over, no_copy=no_copy
    )


def class_depth(files: list[File]) -> int | None:
    """Which of a file's folders names its class: the first in which the files differ."""
    depth = 0
    while True:
        names = [file.folders[depth] for file in files if len(file.folders) > depth]
        if 2 * len(names) <= len(files):
            return None
        if len(set(names)) > 1:
            return depth
        is_last = 2 * sum(len(file.folders) > depth + 1 for file in files) <= len(files)
        if is_last and not holds_inputs(names[0]):
            return depth
        depth += 1


def _groups(files: list[File]) -> Iterator[list[File]]:
    start = size = 0
    for stop, file in enumerate(files, 1):
        size += file.size
        if size >= _SHARD_BYTES or stop - start == _SHARD_FILES or stop == len(files):
            yield files[start:stop]
            start, size = stop, 0


def _read_files(files: list[File], depth: int | None) -> Iterator[Block | Damage]:
    pending: list[tuple[File, Array]] = []
    size = 0
    for file in files:
        image = _read_file(file)
        if not isinstance(image, Damage):
            pending.append((file, image))
            size += image.nbytes
        if pending and (isinstance(image, Damage) or size >= BLOCK_BYTES or file is files[-1]):
            yield _block(pending, depth)
            pending, size = [], 0
        if isinstance(image, Damage):
            yield image


def _read_pairs(pairs: list[tuple[File, File | None]]) -> Iterator[Block | Damage]:
    masks = {str(image.path): mask for image, mask in pairs}
    for item in _read_files([image for image, _ in pairs], None):
        if isinstance(item, Damage):
            yield item
            continue
        read = [_read_mask(path, masks[path]) for path in item.files]
        start = 0
        for is_lost, run in groupby(read, lambda mask: isinstance(mask, Damage)):
            own: list[Any] = list(run)
            if is_lost:
                yield from own
            else:
                block = item.slice(start, start + len(own))
                yield replace(block, columns=block.columns | {"mask": Column.stack(own)})
            start += len(own)


def _read_mask(image: str, mask: File | None) -> Array | Damage:
    if mask is not None:
        return _read_file(mask)
    cause = "A loader that pairs the two folders in order gives later images the wrong masks."
    return Damage(image, "it has no mask", cause=cause, fix="Add its mask, or move it away.")


def _read_file(file: File) -> Array | Damage:
    if not file.size:
        return Damage(str(file.path), "the file is empty")
    if file.size > MAX_FILE_BYTES:
        return Damage(str(file.path), f"the file has {file.size:,} bytes, over the limit of 2 GiB")
    try:
        return pixels.decode(_contents(file))
    except OSError as error:
        problem = f"the file cannot be read: {error.strerror}"
        cause = "This user may not read it, or its storage failed."
        return Damage(str(file.path), problem, cause=cause, fix="Mend it or move it away.")
    except ValueError as error:
        return Damage(str(file.path), str(error))


def _contents(file: File) -> bytes:
    """In three system calls, not the seven of `read_bytes`: each makes the threads change turns."""
    descriptor = os.open(file.path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
    try:
        contents = b""
        while len(contents) < file.size and (more := os.read(descriptor, file.size)):
            contents += more
        return contents
    finally:
        os.close(descriptor)


def _block(pending: list[tuple[File, Array]], depth: int | None) -> Block:
    files, images = zip(*pending, strict=True)
    is_uniform = len({image.shape for image in images}) == 1
    columns = {"image": Column(np.array(images)) if is_uniform else Column.stack(images)}
    if depth is not None:
        columns["label"] = Column.text([os.fsencode(file.folders[depth]) for file in files])
    return Block(columns, len(files), tuple(str(file.path) for file in files))
