"""Parquet, and Arrow files and streams."""

import pyarrow as pa
from pydantic import BaseModel, ValidationError

from densitas.errors import InputError
from densitas.tables.names import folded, tidy_name
from densitas.tables.table import Reading, Table

_SHAPE = b"densitas.shape"


class _Shape(BaseModel):
    """What a table may be and an Arrow schema may not, which the client puts in the schema's metadata."""

    named: bool = True
    flat: bool = False
    labels: list[str] | None = None


def write_arrow(table: Table) -> bytes:
    """`table` as an Arrow stream, which `read_arrow_file` reads back as it was."""
    columns = [pa.array(cells, pa.large_string()) if isinstance(cells, list) else cells for cells in table.columns]
    shape = _Shape(named=table.names is not None, flat=table.flat, labels=table.labels).model_dump_json()
    rows = pa.table(columns, table.names or [""] * len(columns), metadata={_SHAPE: shape})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def read_arrow_file(content: bytes, reading: Reading) -> Table:
    """Read Parquet, or an Arrow file or stream."""
    is_parquet = content.startswith(b"PAR1")
    try:
        table = (_read_parquet if is_parquet else _read_ipc)(content, reading)
        reading.check_bytes(table.get_total_buffer_size())
        table.validate(full=True)
        shape = _Shape.model_validate_json((table.schema.metadata or {}).get(_SHAPE, "{}"))
        flat = shape.flat and table.num_columns == 1
        labels = shape.labels if len(shape.labels or ()) == len(table) else None
        return Table(table.columns, table.column_names if shape.named else None, flat, labels)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, EOFError, KeyError, UnicodeDecodeError, ValidationError) as error:
        reason = str(error).partition("\n")[0][:120]
        what = "Parquet" if is_parquet else "Arrow"
        raise InputError(f"the {what} file is damaged or cut short ({reason!r}); send it again") from None


def _read_parquet(content: bytes, reading: Reading) -> pa.Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    schema = file.schema_arrow
    # Not RowGroupMetaData.column, which aborts the process if the file is damaged.
    groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    reading.check_shape(rows := sum(group.num_rows for group in groups), len(schema))
    reading.check_bytes(sum(group.total_byte_size for group in groups))
    # Lists are never modelled and may be of any length, so they are not read. Nor is what a query does not need.
    needed = set(map(folded, reading.needed or map(tidy_name, schema.names)))
    read = [
        field.name
        for field in schema
        if not pa.types.is_nested(field.type) and (not field.name or folded(tidy_name(field.name)) in needed)
    ]
    fixed = [field.type for field in schema if field.name in read and pa.types.is_primitive(field.type)]
    reading.check_bytes(rows * sum(kind.bit_width for kind in fixed if kind != pa.null()) // 8)
    if len(read) == len(schema):
        return file.read()
    table, unread = file.read(read), pa.nulls(rows, pa.struct([]))
    return pa.table([table[name] if name in read else unread for name in schema.names], schema.names)


def _read_ipc(content: bytes, reading: Reading) -> pa.Table:
    if content.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(content)
        source = map(reader.get_batch, range(reader.num_record_batches))
    else:
        source = reader = pa.ipc.open_stream(content)
    batches, rows, size = [], 0, 0
    for batch in source:
        reading.check_shape(rows := rows + len(batch), batch.num_columns)
        reading.check_bytes(size := size + batch.get_total_buffer_size())
        batches.append(batch)
    return pa.Table.from_batches(batches, reader.schema)
