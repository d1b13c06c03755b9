"""Arrow IPC files and streams, which Feather and Hugging Face's `save_to_disk` write."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.file import File, Match
from datacheck.sources.source import SHARD_BYTES, Damage, Shard, Source

if TYPE_CHECKING:
    import pyarrow as pa

FILE_SIGNATURE = b"ARROW1\0\0"
#: It opens every message. After the length comes the small offset of a flatbuffer root.
STREAM_SIGNATURE = b"\xff\xff\xff\xff"
SUFFIXES = (".arrow", ".arrows", ".feather", ".ipc")


def match(file: File) -> Match:
    stream = file.head.startswith(STREAM_SIGNATURE) and file.head[8:12] in (
        b"\x10\0\0\0",
        b"\4\0\0\0",
    )
    if stream or file.head.startswith(FILE_SIGNATURE):
        return Match.CONTENT
    return Match.NAME if file.path.suffix.lower() in SUFFIXES else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    import pyarrow as pa

    from datacheck.sources import arrow

    shards: list[Shard] = []
    passed_over: dict[str, str] = {}
    for file in files:
        try:
            with pa.OSFile(str(file.path)) as stream:
                reader = _open(file, stream)
                index = arrow.pandas_index(reader.schema, options)
                passed_over |= arrow.passed_over(reader.schema, index)
                count = getattr(reader, "num_record_batches", None)
        except (pa.ArrowException, OSError, ValueError) as error:
            problem = f"the schema cannot be read ({arrow.reason(error)})"
            shards.append(partial(iter, [Damage(str(file.path), problem)]))
            continue
        if count is None:
            shards.append(partial(_read, file, index, None))
        else:
            step = max(1, count * SHARD_BYTES // file.size)
            runs = [range(count)[start : start + step] for start in range(0, count, step)]
            shards += [partial(_read, file, index, run) for run in runs]
    return [Source("Arrow IPC", shards, passed_over=passed_over)]


def _open(file: File, stream: pa.NativeFile) -> Any:
    import pyarrow as pa

    return (pa.ipc.open_file if file.head.startswith(FILE_SIGNATURE) else pa.ipc.open_stream)(
        stream
    )


def _read(file: File, index: tuple[str, ...], run: range | None) -> Iterator[Block | Damage]:
    """Read these batches of a file, or all of a stream."""
    import pyarrow as pa

    from datacheck.sources import arrow

    with pa.OSFile(str(file.path)) as stream:
        reader = _open(file, stream)
        for number in run or itertools.count():
            try:
                batch = reader.get_batch(number) if run else reader.read_next_batch()
                batch.validate(full=True)  # Its offsets come straight from the file.
                for item in arrow.blocks(batch, str(file.path), index):
                    yield (
                        replace(item, at=f"record batch {number:,}, {item.at}")
                        if isinstance(item, Damage)
                        else item
                    )
            except StopIteration:
                return
            except (pa.ArrowException, OSError) as error:
                problem = f"the rows cannot be read ({arrow.reason(error)})"
                yield Damage(str(file.path), problem, f"record batch {number:,}")
                if not run:  # A stream has no index from which to find the next batch.
                    return
