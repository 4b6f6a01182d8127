"""Parquet, and Arrow files and streams."""

import pyarrow as pa

from densitas.errors import InputError
from densitas.tables.names import folded, tidy_name
from densitas.tables.table import Reading, Table


def read_arrow_file(content: bytes, reading: Reading) -> Table:
    """Read Parquet or Arrow. Columns that are all called "" have no names."""
    is_parquet = content.startswith(b"PAR1")
    try:
        table = (_read_parquet if is_parquet else _read_ipc)(content, reading)
        reading.check_bytes(table.get_total_buffer_size())
        table.validate(full=True)
        return Table(table.columns, table.column_names if any(table.column_names) else None)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, EOFError, KeyError, UnicodeDecodeError) as error:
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
