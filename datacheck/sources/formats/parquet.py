"""Parquet files, and folders of them that are partitioned as in `year=2020/`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from datacheck.options import Options
from datacheck.sources.block import Block
from datacheck.sources.file import File, Match
from datacheck.sources.source import SHARD_BYTES, Damage, Shard, Source

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

#: Decoding through a buffer is as fast as a memory map, holds less, and survives a shrinking file.
READ_BUFFER_BYTES = 1 << 16
PROBE_ROWS = 8
#: A column that is being decoded holds a page and a dictionary, which for a short one are more
#: than its values. So a wide, short row group is decoded whole, this many columns at a time.
COLUMNS_AT_ONCE, SHORT_COLUMN_BYTES = 64, 256 << 10
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def match(file: File) -> Match:
    if file.path.name in ("_metadata", "_common_metadata"):  # Copies of other files' footers.
        return Match.NONE
    if file.head.startswith(b"PAR1") and b"\0" in file.head:  # Text could start with these letters.
        return Match.CONTENT
    return Match.NAME if file.path.suffix.lower() in (".parquet", ".pq", ".parq") else Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    from datacheck.sources import arrow

    shards: list[Shard] = []
    passed_over: dict[str, str] = {}
    types: dict[str, pa.DataType] = {}
    schema, index, untyped = None, tuple[str, ...](), dict[int, str]()
    for file, partition in zip(files, _partitions(files), strict=True):
        try:
            with pq.ParquetFile(pa.OSFile(str(file.path))) as parquet:
                footer = parquet.metadata
                if schema is None or not schema.equals(parquet.schema_arrow, check_metadata=True):
                    schema = parquet.schema_arrow
                    index = arrow.pandas_index(schema, options)
                    passed_over |= arrow.passed_over(schema, index)
                    fields, null = [*zip(schema.names, schema.types, strict=True)], pa.null()
                    types |= {name: kind for name, kind in fields if kind != null}
                    untyped = {at: name for at, (name, kind) in enumerate(fields) if kind == null}
        except (pa.ArrowException, OSError, ValueError) as error:
            problem = f"the footer cannot be read ({arrow.reason(error)})"
            shards.append(partial(iter, [Damage(str(file.path), problem, f"byte {file.size:,}")]))
            continue
        added = {name: value for name, value in partition.items() if name not in schema.names}
        part = _Part(file.path, footer, index, added, untyped, types)
        shards += [partial(part.read, *run) for run in _runs(footer)]
        listed = sum(footer.row_group(group).num_rows for group in range(footer.num_row_groups))
        if listed < footer.num_rows:
            problem = f"the footer counts {footer.num_rows:,} rows, and its row groups {listed:,}"
            lost = Damage(str(file.path), problem, records=footer.num_rows - max(listed, 0))
            shards.append(partial(iter, [lost]))
    return [Source("Parquet", shards, passed_over=passed_over)]


@dataclass(frozen=True)
class _Part:
    path: Path
    footer: pq.FileMetaData
    index: tuple[str, ...]
    partition: dict[str, pa.Scalar]
    untyped: dict[int, str]  #: by position, the columns that are wholly null in this file
    types: dict[str, pa.DataType]  #: from all files, for those

    def read(self, groups: range, first_row: int) -> Iterator[Block | Damage]:
        import pyarrow as pa

        from datacheck.sources import arrow
        from datacheck.sources.arrow.images import decoded

        end = first_row
        for group in groups:
            rows, problem = self.footer.row_group(group).num_rows, "it ends early"
            end += rows
            try:
                for batch in self._batches(group):
                    block = arrow.block(self._completed(batch), str(self.path), self.index)
                    yield from decoded(block, end - rows)
                    rows -= batch.num_rows
            except (pa.ArrowException, OSError) as error:
                problem = arrow.reason(error)
            if rows > 0:
                problem = f"row group {group} cannot be read ({problem})"
                yield Damage(str(self.path), problem, f"row {end - rows:,}", rows)

    def _completed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        import pyarrow as pa

        for position, name in self.untyped.items():
            if name in self.types:
                batch = batch.set_column(position, name, pa.nulls(batch.num_rows, self.types[name]))
        for name, value in self.partition.items():
            batch = batch.append_column(name, pa.repeat(value, batch.num_rows))
        return batch

    def _batches(self, group: int) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from datacheck.sources import arrow

        # Asking `about.column()` for exact sizes would abort the process on a corrupt footer.
        about = self.footer.row_group(group)
        stored, columns = about.total_byte_size, about.num_columns
        row_bytes = max(stored / max(about.num_rows, 1), 8 * columns)
        # A lone row group cannot be cut into shards, but its columns decode side by side.
        alone = self.footer.num_row_groups == 1 and stored > 2 * SHARD_BYTES
        with pa.OSFile(str(self.path)) as stream:
            parquet = pq.ParquetFile(
                stream,
                metadata=self.footer,
                pre_buffer=False,
                buffer_size=READ_BUFFER_BYTES,
                page_checksum_verification=True,
                coerce_int96_timestamp_unit="us",  # Nanoseconds wrap round after the year 2262.
            )
            if any(map(pa.types.is_nested, self.types.values())):  # Lists can pack a thousandfold.
                for probe in islice(
                    parquet.iter_batches(PROBE_ROWS, [group], use_threads=False), 1
                ):
                    row_bytes = max(row_bytes, probe.nbytes / PROBE_ROWS)
            elif (
                columns > max(4 * COLUMNS_AT_ONCE, stored / SHORT_COLUMN_BYTES)
                and row_bytes * about.num_rows <= max(2 * stored, arrow.room_for(columns))
                and columns == len(parquet.schema_arrow)
            ):
                yield from _whole(parquet, group, alone)
                return
            rows = arrow.rows_per_block(row_bytes, columns)
            yield from parquet.iter_batches(rows, [group], use_threads=alone)


def _whole(parquet: pq.ParquetFile, group: int, is_threaded: bool) -> list[pa.RecordBatch]:
    import pyarrow as pa

    # Columns are asked for by number, since names may repeat.
    every, arrays = range(parquet.metadata.num_columns), []
    for start in every[::COLUMNS_AT_ONCE]:
        some = every[start : start + COLUMNS_AT_ONCE]
        arrays += parquet.reader.read_row_group(group, some, is_threaded).columns
    return list(pa.Table.from_arrays(arrays, schema=parquet.schema_arrow).to_batches())


def _runs(footer: pq.FileMetaData) -> Iterator[tuple[range, int]]:
    """Consecutive row groups that fill a shard, and the number of rows before them."""
    start = size = before = rows = 0
    for group in range(footer.num_row_groups):
        size += footer.row_group(group).total_byte_size
        rows += footer.row_group(group).num_rows
        if size >= SHARD_BYTES or group == footer.num_row_groups - 1:
            yield range(start, group + 1), before
            start, size, before = group + 1, 0, rows


def _partitions(files: list[File]) -> list[dict[str, pa.Scalar]]:
    """The values that each file's folders give. A key holds integers if it does so everywhere."""
    import pyarrow as pa

    from datacheck.sources import arrow

    pairs = ([name.partition("=") for name in file.folders] for file in files)
    found = [{unquote(k): unquote(v) for k, equals, v in parts if k and equals} for parts in pairs]
    textual = {
        key
        for keys in found
        for key, value in keys.items()
        if value != NULL_PARTITION and not re.fullmatch(r"-?[0-9]{1,18}", value)
    }

    def scalar(key: str, value: str) -> pa.Scalar:
        text = pa.nulls(1, pa.string()) if value == NULL_PARTITION else arrow.strings([value])
        return (text if key in textual else text.cast(pa.int64()))[0]

    return [{key: scalar(key, value) for key, value in keys.items()} for keys in found]
