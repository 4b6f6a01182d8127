"""Parquet, and Arrow files and streams."""

from typing import IO

import pyarrow as pa
from pydantic import TypeAdapter

from densitas.errors import InputError
from densitas.tables.names import folded, tidy_name
from densitas.tables.table import Reading, Table

_FLAT = b"densitas.flat"  # in the schema's metadata, the client marks a flat list so, with any labels that it has
_LABELS = TypeAdapter(list[str] | None)


def write_arrow(table: Table) -> bytes:
    """`table` as an Arrow stream, which `read` reads back as it was."""
    columns = [pa.array(cells, pa.large_string()) if isinstance(cells, list) else cells for cells in table.columns]
    metadata = {_FLAT: _LABELS.dump_json(table.labels)} if table.flat else None
    rows, sink = pa.table(columns, table.names or [""] * len(columns), metadata=metadata), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def read(file: IO[bytes], reading: Reading) -> Table:
    """Read Parquet, or an Arrow file or stream."""
    content = file.read()
    what = "Parquet" if content.startswith(b"PAR1") else "Arrow"
    open_arrow = pa.ipc.open_file if content.startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        table = _read_parquet(content, reading) if what == "Parquet" else open_arrow(content).read_all()
        reading.check_bytes(table.get_total_buffer_size())
        table.validate(full=True)
        mark = (table.schema.metadata or {}).get(_FLAT) if table.num_columns == 1 else None
        labels = _LABELS.validate_json(mark or "null")
        return Table(table.columns, table.column_names, bool(mark), labels if len(labels or ()) == len(table) else None)
    except (MemoryError, InputError):
        raise
    except (pa.ArrowException, OSError, EOFError, KeyError, ValueError) as error:
        reason = str(error).partition("\n")[0][:120]
        raise InputError(f"the {what} file is damaged or cut short ({reason!r}); send it again") from None


def _read_parquet(content: bytes, reading: Reading) -> pa.Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(content))
    schema = file.schema_arrow
    reading.check_shape(file.metadata.num_rows, len(schema))
    # Lists are never modelled and may be of any length, so they are not read. Nor is what a query does not need.
    needed = {"", *map(folded, reading.needed or map(tidy_name, schema.names))}
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    if len(wanted := [name for name in flat if folded(tidy_name(name)) in needed]) == len(schema):
        return file.read()
    table = file.read(wanted)
    unread = pa.nulls(len(table), pa.struct([]))
    return pa.table([table[name] if name in wanted else unread for name in schema.names], schema.names)
