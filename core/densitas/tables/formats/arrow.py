"""Parquet, Arrow files and streams, and frames that offer Arrow's interface, such as polars'."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from densitas.errors import InputError
from densitas.tables.formats.memory import fill_column, read_memory
from densitas.tables.table import Reading, Table, Texts

_PARQUET_BYTES = {"BOOLEAN": 1, "INT64": 8, "DOUBLE": 8, "INT96": 12}
_FILE_MAGIC = b"ARROW1\0\0"
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def read_arrow_file(content: bytes, reading: Reading) -> Table:
    is_parquet = content.startswith(b"PAR1")
    try:
        source = (_read_parquet if is_parquet else _read_ipc)(pa.py_buffer(content), reading)
        source.validate(full=True)
        reading.check_bytes(sum(map(_decoded_bytes, source.columns)))
        return _from_table(source, reading)
    except (pa.ArrowException, OSError, EOFError, KeyError, struct.error, UnicodeDecodeError) as error:
        reason = str(error).partition("\n")[0][:120]
        what = "Parquet" if is_parquet else "Arrow"
        raise InputError(f"the {what} file is damaged or cut short ({reason!r}); send it again") from None


def read_arrow_object(data: Any, reading: Reading) -> Table:
    column = pa.chunked_array(data) if hasattr(data, "__arrow_c_stream__") else pa.chunked_array([pa.array(data)])
    if pa.types.is_struct(column.type):
        return _from_table(pa.Table.from_arrays(column.flatten(), [field.name for field in column.type]), reading)
    if reading.flat_is_row or pa.types.is_nested(column.type):
        return read_memory(column.to_pylist(), reading)
    table = _from_table(pa.table([column], ["values"]), reading)
    table.names = [data.name] if getattr(data, "name", None) else None
    return table


def _read_parquet(buffer: pa.Buffer, reading: Reading) -> pa.Table:
    import pyarrow.parquet as pq

    # Not RowGroupMetaData.column, which aborts the process if the file is damaged.
    metadata = pq.read_metadata(pa.BufferReader(buffer))
    schema = metadata.schema.to_arrow_schema()
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    rows = sum(group.num_rows for group in groups)
    reading.check_shape(rows, len(schema))
    reading.check_bytes(sum(group.total_byte_size for group in groups))
    # Runs and dictionaries compress too. So sizes are also worked out from the types, strings stay in their
    # dictionaries until they are measured, and lists, which may be of any length, are not read.
    leaves = [metadata.schema.column(index) for index in range(metadata.num_columns)]
    reading.check_bytes(rows * sum(max(leaf.length, _PARQUET_BYTES.get(leaf.physical_type, 4)) for leaf in leaves))
    strings = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    columns = None if len(flat) == len(schema) else flat
    try:
        table = pq.ParquetFile(pa.BufferReader(buffer), metadata=metadata, read_dictionary=strings).read(columns)
    except OSError:  # delta-encoded strings cannot be read as dictionaries
        batches, size = [], 0
        for batch in pq.ParquetFile(pa.BufferReader(buffer), metadata=metadata).iter_batches(256, columns=columns):
            batches.append(batch)
            reading.check_bytes(size := size + batch.get_total_buffer_size())
        table = pa.Table.from_batches(batches, batches[0].schema if batches else schema)
    if columns is None:
        return table
    nothing = pa.nulls(len(table), pa.struct([]))
    return pa.table([table[name] if name in flat else nothing for name in schema.names], schema.names)


def _read_ipc(buffer: pa.Buffer, reading: Reading) -> pa.Table:
    """Read an Arrow file or stream, once its buffers' sizes are known, which pyarrow does not tell."""
    is_file = buffer[: len(_FILE_MAGIC)].to_pybytes() == _FILE_MAGIC
    size = 0
    for message in _listed_messages(buffer) if is_file else pa.ipc.MessageReader.open_stream(buffer):
        if message.type in ("record batch", "dictionary"):
            size += sum(_buffer_sizes(message))
            reading.check_bytes(size)
    return (pa.ipc.open_file if is_file else pa.ipc.open_stream)(buffer).read_all()


class _Flatbuffer:
    """Enough of the format to follow File.fbs and Message.fbs in Arrow's specification. 0 is an absent member."""

    def __init__(self, content: pa.Buffer) -> None:
        self.content = content
        self.root = self._read("I", 0)

    def member(self, table: int, slot: int) -> int:
        slots = table - self._read("i", table)
        offset = self._read("H", slots + 4 + 2 * slot) if 4 + 2 * slot < self._read("H", slots) else 0
        return offset and table + offset + self._read("I", table + offset)

    def structs(self, vector: int, code: str) -> Iterator[tuple[int, ...]]:
        for index in range(vector and self._read("I", vector)):
            yield struct.unpack_from(code, self.content, vector + 4 + struct.calcsize(code) * index)

    def _read(self, code: str, at: int) -> int:
        return int(struct.unpack_from("<" + code, self.content, at)[0])


def _listed_messages(file: pa.Buffer) -> Iterator[pa.Message]:
    (length,) = struct.unpack_from("<I", file, len(file) - 10)
    footer = _Flatbuffer(file[max(0, len(file) - 10 - length) :])
    for slot in (2, 3):  # the dictionaries, then the record batches
        for offset, _, _ in footer.structs(footer.member(footer.root, slot), "<Qi4xq"):
            yield pa.ipc.read_message(file[min(offset, len(file)) :])


def _buffer_sizes(message: pa.Message) -> Iterator[int]:
    """A compressed buffer starts with its full size."""
    metadata = _Flatbuffer(message.metadata)
    batch = metadata.member(metadata.root, 2)
    if message.type == "dictionary":
        batch = metadata.member(batch, 1)
    is_compressed = metadata.member(batch, 3)
    for offset, length in metadata.structs(metadata.member(batch, 2), "<qq"):
        yield max(0, length, struct.unpack_from("<q", message.body, offset)[0] if is_compressed and length > 0 else 0)


def _is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind))


def _decoded_bytes(column: pa.ChunkedArray) -> int:
    """A column's size with each of its strings written out, though a dictionary or a view stores it once."""
    size = 0
    for chunk in column.chunks:
        if pa.types.is_dictionary(chunk.type) and _is_text(chunk.type.value_type):
            size += pc.sum(_lengths(chunk.dictionary).take(chunk.indices)).as_py() or 0
        elif _is_text(chunk.type):
            size += pc.sum(_lengths(chunk)).as_py() or 0
    return size


def _lengths(strings: pa.Array) -> pa.Array:
    if not pa.types.is_string_view(strings.type):
        return pc.binary_length(strings)
    views = np.frombuffer(strings.buffers()[1] or b"", np.uint32, 4 * len(strings), 16 * strings.offset)
    return pa.array(views[::4])  # each view is 16 bytes, and starts with its length


def _from_table(source: pa.Table, reading: Reading) -> Table:
    reading.check_shape(*source.shape)
    table = Table(np.empty(source.shape), source.column_names)
    for index, column in enumerate(source.columns):
        kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
        if _is_text(kind):
            table.values[:, index] = np.nan
            table.texts[index] = _texts_of(_strings(column))
        elif (numbers := _numbers(column, kind)) is not None:
            fill_column(table, index, numbers)
            if pa.types.is_boolean(kind):
                table.types[index] = "boolean"
            elif pa.types.is_timestamp(kind) or pa.types.is_date(kind):
                table.types[index] = "time"
        else:
            table.values[:, index] = np.nan
            table.types[index] = "other"
    return table


def _texts_of(column: pa.ChunkedArray) -> Texts:
    if not column.null_count:
        return Texts(np.arange(len(column)), column)
    return Texts(np.flatnonzero(column.is_valid().to_numpy()), column.drop_null())


def _strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pa.large_string()
    if not pa.types.is_dictionary(column.type):
        return column.cast(text)
    return pa.chunked_array([chunk.dictionary.cast(text).take(chunk.indices) for chunk in column.chunks], text)


def _numbers(column: pa.ChunkedArray, kind: pa.DataType) -> Any:
    """The column as floats, with times in seconds; None if its type is not numeric."""
    types = pa.types
    if types.is_date(kind):
        column = column.cast(kind).cast(kind := pa.timestamp("ms"))
    if types.is_timestamp(kind) or types.is_duration(kind):
        ticks = column.cast(kind).cast(pa.int64()).cast(pa.float64(), safe=False)
        return ticks.to_numpy() / _TICKS_PER_SECOND[kind.unit]
    is_numeric = (types.is_floating, types.is_integer, types.is_decimal, types.is_boolean, types.is_null)
    if any(test(kind) for test in is_numeric):
        return column.cast(kind).cast(pa.float64(), safe=False).to_numpy()
    return None
