"""Whether one model can take another's place behind an alias."""

from densitas.columns import Column
from densitas.tables.names import listed, shown
from densitas_service.records import Record


def obstacle(old: Record, new: Record, has_query_key: bool) -> str | None:
    """Why `new` could not answer the queries that `old` does, or None if it could."""
    before, after = old.description, new.description
    if lacking := [name for name in before.names if name not in after.by_name]:
        return f"it has no column {listed(lacking)}"
    for column in before.columns:
        if change := _change(column, after.by_name[column.name]):
            return f"its column {shown(column.name)} {change}"
    # A query that has none of a model's categories is answered over its numbers, so the first ones may be added.
    needed = after.names if before.category_names else after.number_names
    if added := [name for name in needed if name not in before.by_name]:
        return f"it also needs the column {listed(added)}"
    if needed != before.names:
        return f"its columns come in another order ({listed(needed)}), so rows without names would be misread"
    if has_query_key and new.withholds_answers and not old.withholds_answers:
        return "it is a sum over its training rows, so it refuses the query-only key until you set its expose_rows"
    return None


def _change(old: Column, new: Column) -> str | None:
    if old.kind != new.kind:
        return f"is a {new.kind}, not a {old.kind}"
    if old.timestamp and not new.timestamp:
        return f"is not read from the timestamp {shown(old.timestamp)}"
    if old.unit and new.unit and old.unit != new.unit:
        return f"is in {shown(new.unit)}, not {shown(old.unit)}"
    return None
