"""The queries on aliases. Each runs in its caller's transaction."""

import re
import time
from datetime import UTC, datetime

import sqlalchemy as sa

from densitas.errors import InputError
from densitas_service.errors import NotFoundError
from densitas_service.records import Alias
from densitas_service.storage.catalog import NAME
from densitas_service.storage.schema import aliases


def check_name(name: str) -> None:
    """Raise `InputError` unless `name` may be an alias."""
    if not NAME.fullmatch(name):
        raise InputError("an alias is 1 to 64 letters, digits, '.', '_' or '-', and starts with a letter or a digit")
    if re.fullmatch(r"[0-9a-fA-F]{32}", name.replace("-", "")):
        raise InputError("an alias cannot look like a model's id (32 hexadecimal digits); choose another name")


def _select(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Alias]:
    rows = connection.execute(sa.select(aliases).where(*conditions).order_by(aliases.c.name))
    return [Alias(row.name, row.model_id, datetime.fromtimestamp(row.updated_at, UTC)) for row in rows]


def every(connection: sa.Connection) -> list[Alias]:
    """All of them, by name."""
    return _select(connection)


def pointing_to(connection: sa.Connection, model_id: str) -> list[Alias]:
    """Those of one model, by name."""
    return _select(connection, aliases.c.model_id == model_id)


def get(connection: sa.Connection, name: str) -> Alias:
    """One alias, or `NotFoundError`."""
    if NAME.fullmatch(name) and (found := _select(connection, aliases.c.name == name)):
        return found[0]
    raise NotFoundError(f"there is no alias {name[:80]!r}")


def put(connection: sa.Connection, name: str, model_id: str) -> Alias:
    """Make an alias, or move it."""
    delete(connection, name)
    connection.execute(aliases.insert().values(name=name, model_id=model_id, updated_at=time.time()))
    return get(connection, name)


def delete(connection: sa.Connection, name: str) -> None:
    """Remove an alias, if it exists."""
    connection.execute(aliases.delete().where(aliases.c.name == name))
