"""Parquet and Arrow IPC, with their schema, its metadata and the compression kept."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from datacheck.options import Options
from datacheck.repair.writers.part import Copy, Part, Patch, replaced
from datacheck.sources import arrow
from datacheck.sources.file import File
from datacheck.sources.formats.arrow_ipc import FILE_SIGNATURE
from datacheck.sources.formats.parquet import PROBE_ROWS, READ_BUFFER_BYTES
from datacheck.sources.source import Source

_WIDTHS = {"INT32": 4, "FLOAT": 4, "INT64": 8, "DOUBLE": 8}


def parts(source: Source, sizes: Mapping[Path, int], options: Options) -> list[Part]:
    kind = Parquet if source.format == "Parquet" else Ipc
    return [kind((path,), size, kind.open(path).schema) for path, size in sizes.items()]


@dataclass(eq=False)
class _Table(Part):
    schema: pa.Schema

    @property
    def kind(self) -> Hashable:
        """A row cannot leave its partition, as its folder's name holds one of its values."""
        return self.schema.remove_metadata(), *(p for p in self.files[0].parent.parts if "=" in p)

    @staticmethod
    @abstractmethod
    def open(path: Path) -> pa.RecordBatchReader: ...

    def read(self) -> Iterator[pa.Table]:
        plain = pa.schema(map(_without_views, self.schema))
        for batch in filter(len, self.open(self.files[0])):
            step = arrow.rows_per_block(batch.nbytes / len(batch), batch.num_columns)
            for start in range(0, len(batch), step):
                yield _as(plain, pa.Table.from_batches([batch.slice(start, step)]))

    def patched(self, rows: pa.Table, patches: Sequence[Patch]) -> pa.Table:
        names, columns = arrow.distinct(rows.schema.names), rows.columns
        for patch in patches:
            try:
                columns = _patched(names, columns, patch.feature, patch)
            except (KeyError, pa.ArrowException) as error:
                why = f"its type cannot take the new values ({error})"
                why = "the file has no such column" if type(error) is KeyError else why
                raise self.cannot_mend(patch.feature, why) from error
        return pa.Table.from_arrays(columns, schema=rows.schema)


def _without_views(field: pa.Field) -> pa.Field:
    """Polars writes text as views, from which Arrow cannot take rows."""
    kind, types = field.type, pa.types
    if types.is_string_view(kind) or types.is_binary_view(kind):
        kind = pa.large_string() if types.is_string_view(kind) else pa.large_binary()
    elif types.is_dictionary(kind):
        values = _without_views(field.with_type(kind.value_type)).type
        kind = pa.dictionary(kind.index_type, values, kind.ordered)
    elif types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif types.is_large_list(kind):
        kind = pa.large_list(_without_views(kind.value_field))
    elif types.is_list(kind) or types.is_fixed_size_list(kind):
        kind = pa.list_(_without_views(kind.value_field), getattr(kind, "list_size", -1))
    return field.with_type(kind)


def _as(schema: pa.Schema, rows: Any) -> Any:
    return rows if rows.schema.equals(schema) else rows.cast(schema)


def _patched(names: list[str], columns: list[Any], feature: str, patch: Patch) -> list[Any]:
    """A feature is a column or, as `a.b` is, a field within one."""
    columns = list(columns)
    if feature in names:
        old = columns[at := names.index(feature)]
        columns[at] = replaced(old, patch.rows, _array(patch, old.type))
        return columns
    for at, (name, column) in enumerate(zip(names, columns, strict=True)):
        if feature.startswith(f"{name}.") and pa.types.is_struct(column.type):
            inner = feature.removeprefix(f"{name}.")
            fields = _patched(column.type.names, column.flatten(), inner, patch)
            is_null = column.is_null().to_numpy().copy()
            is_null[patch.rows] = False
            children = [field.combine_chunks() for field in fields]
            struct = pa.StructArray.from_arrays(children, None, column.type, pa.array(is_null))
            columns[at] = pa.chunked_array([struct])
            return columns
    raise KeyError(feature)


def _array(patch: Patch, kind: pa.DataType) -> pa.Array:
    values = patch.column.values
    if isinstance(kind, pa.FixedShapeTensorType):
        storage = pa.array(list(values.reshape(len(values), -1)), kind.storage_type)
        return pa.ExtensionArray.from_storage(kind, storage)
    if patch.column.offsets is not None or values.ndim > 1:
        array = pa.array([np.asarray(value).tolist() for value in patch.values()])
    else:
        array = pa.array(values)
    if pa.types.is_dictionary(kind):
        array = array.cast(kind.value_type).dictionary_encode()
    return array.cast(kind)


class Parquet(_Table):
    @staticmethod
    def open(path: Path) -> pa.RecordBatchReader:
        settings = {"buffer_size": READ_BUFFER_BYTES, "coerce_int96_timestamp_unit": "us"}
        file = pq.ParquetFile(pa.OSFile(str(path)), pre_buffer=False, **settings)
        probe = next(file.iter_batches(PROBE_ROWS))
        rows = arrow.rows_per_block(probe.nbytes / probe.num_rows, probe.num_columns)
        return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches(rows))

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        [copy], footer = copies, pq.read_metadata(self.files[0])
        chunks = [footer.row_group(0).column(at) for at in range(footer.num_columns)]
        codec, kinds = chunks[0].compression, {chunk.physical_type for chunk in chunks}
        # Trying a dictionary on measurements takes most of the time, and saves nothing.
        coded = [
            chunk.path_in_schema
            for chunk in chunks
            if chunk.total_uncompressed_size
            < chunk.num_values * _WIDTHS.get(chunk.physical_type, inf)
        ]
        with pq.ParquetWriter(
            target(self.files[0]),
            self.schema,
            compression=codec if codec in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4") else "NONE",
            use_dictionary=coded,
            use_deprecated_int96_timestamps="INT96" in kinds,
        ) as writer:
            for table in copy.rows:
                writer.write_table(_as(self.schema, table))


class Ipc(_Table):
    @staticmethod
    def open(path: Path) -> pa.RecordBatchReader:
        if not _is_ipc_file(path):
            return pa.ipc.open_stream(pa.OSFile(str(path)))
        file = pa.ipc.open_file(pa.OSFile(str(path)))
        batches = map(file.get_batch, range(file.num_record_batches))
        return pa.RecordBatchReader.from_batches(file.schema, batches)

    def write(self, copies: Sequence[Copy], target: Callable[[Path], Path]) -> None:
        [copy] = copies
        new = pa.ipc.new_file if _is_ipc_file(self.files[0]) else pa.ipc.new_stream
        deltas = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
        with new(str(target(self.files[0])), self.schema, options=deltas) as writer:
            known: dict[int, pa.Array] = {}
            for batch in (batch for table in copy.rows for batch in table.to_batches()):
                columns = [_recoded(column, known, at) for at, column in enumerate(batch.columns)]
                writer.write_batch(_as(self.schema, pa.record_batch(columns, schema=batch.schema)))


def _recoded(column: pa.Array, known: dict[int, pa.Array], at: int) -> pa.Array:
    """An IPC file may add to a column's dictionary, but never replace it."""
    if not pa.types.is_dictionary(column.type):
        return column
    own = column.dictionary
    if own.equals(known.setdefault(at, own)):
        return column
    known[at] = pa.concat_arrays([known[at], own.filter(pc.invert(pc.is_in(own, known[at])))])
    codes = pc.index_in(own, known[at]).take(column.indices).cast(column.type.index_type)
    return pa.DictionaryArray.from_arrays(codes, known[at], ordered=column.type.ordered)


def _is_ipc_file(path: Path) -> bool:
    return File.at(path).head.startswith(FILE_SIGNATURE)
