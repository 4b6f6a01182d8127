"""The queries on aliases. Each runs in its caller's transaction."""

import re
import time
from datetime import UTC, datetime

import sqlalchemy as sa

from densitas.errors import InputError
from densitas_service.errors import NotFoundError
from densitas_service.records import Alias, Move
from densitas_service.storage.catalog import NAME
from densitas_service.storage.schema import alias_moves, aliases

_MOVES_KEPT = 100  # of each alias: months of daily retraining, in an answer that stays small


def check_name(name: str) -> None:
    """Raise `InputError` unless `name` may be an alias."""
    if not NAME.fullmatch(name):
        raise InputError("an alias is 1 to 64 letters, digits, '.', '_' or '-', and starts with a letter or a digit")
    if re.fullmatch(r"[0-9a-fA-F]{32}", name.replace("-", "")):
        raise InputError("an alias cannot look like a model's id (32 hexadecimal digits); choose another name")


def _select(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Alias]:
    rows = connection.execute(  # in one statement, so that a move cannot come between an alias and its history
        sa.select(aliases, alias_moves)
        .outerjoin(alias_moves, alias_moves.c.name == aliases.c.name)
        .where(*conditions)
        .order_by(aliases.c.name, alias_moves.c.number.desc())
    )
    found: dict[str, Alias] = {}
    for name, model_id, updated_at, _, number, target, moved_at, is_rollback in rows:
        alias = found.setdefault(name, Alias(name, model_id, datetime.fromtimestamp(updated_at, UTC), []))
        if number is not None:
            alias.history.append(Move(target, datetime.fromtimestamp(moved_at, UTC), is_rollback))
    return list(found.values())


def every(connection: sa.Connection) -> list[Alias]:
    """All of them, by name."""
    return _select(connection)


def pointing_to(connection: sa.Connection, model_id: str) -> list[Alias]:
    """Those of one model, by name."""
    return _select(connection, aliases.c.model_id == model_id)


def find(connection: sa.Connection, name: str) -> Alias | None:
    """One alias, if it exists."""
    return next(iter(_select(connection, aliases.c.name == name)), None) if NAME.fullmatch(name) else None


def get(connection: sa.Connection, name: str) -> Alias:
    """One alias, or `NotFoundError`."""
    if found := find(connection, name):
        return found
    raise NotFoundError(f"there is no alias {name[:80]!r}")


def put(connection: sa.Connection, name: str, model_id: str, is_rollback: bool = False) -> Alias:
    """Make an alias, or move it, and add that to its history."""
    target, is_own = {"name": name, "model_id": model_id, "updated_at": time.time()}, alias_moves.c.name == name
    connection.execute(aliases.delete().where(aliases.c.name == name))
    connection.execute(aliases.insert().values(target))
    number = 1 + (connection.scalar(sa.select(sa.func.max(alias_moves.c.number)).where(is_own)) or 0)
    connection.execute(alias_moves.insert().values(**target, number=number, is_rollback=is_rollback))
    connection.execute(alias_moves.delete().where(is_own, alias_moves.c.number <= number - _MOVES_KEPT))
    return get(connection, name)


def delete(connection: sa.Connection, name: str) -> None:
    """Remove an alias and its history, if it exists."""
    for table in (aliases, alias_moves):
        connection.execute(table.delete().where(table.c.name == name))
