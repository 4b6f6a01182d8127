"""The queries on models and counters. Each runs in its caller's transaction."""

import json
import re
import time
from collections.abc import Collection
from datetime import UTC, datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel

from densitas.columns import Description
from densitas.options import FitOptions
from densitas.reports import Summary
from densitas_service.errors import NotFoundError
from densitas_service.records import UNFINISHED, Marks, Page, Record, Status
from densitas_service.storage import leftovers
from densitas_service.storage.files import artifact_key, rows_key
from densitas_service.storage.schema import aliases, counters, deployment, models

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
"""What an id or an alias may be."""


def encode(value: BaseModel) -> str:
    """The JSON text that a column holds. It keeps NaN and infinities."""
    return json.dumps(value.model_dump())


def encode_marks(marks: Marks, description: Description) -> dict[str, Any]:
    """The values of the columns that hold a model's marks, and of the text that a search looks in."""
    label, tags = marks.label or None, marks.tags or {}
    texts = [label or "", *(f"{key}={value}" for key, value in tags.items()), *description.names]
    return {
        "labels": json.dumps({"label": label, "tags": tags}),
        "search_text": _folded("\n".join(texts)),
        "expose_rows": bool(marks.expose_rows),
    }


def _folded(text: str) -> str:
    return text.casefold().replace("\0", "")  # Postgres refuses NUL


def _record(row: sa.RowMapping) -> Record:
    labels = json.loads(row["labels"])
    return Record(
        id=row["id"],
        status=row["status"],
        fraction=row["fraction"],
        stage=row["stage"],
        options=FitOptions.model_validate(json.loads(row["options"])),
        description=Description.model_validate(json.loads(row["description"])),
        summary=Summary.model_validate(json.loads(row["summary"])) if row["summary"] else None,
        error=row["error"],
        created_at=datetime.fromtimestamp(row["created_at"], UTC),
        finished_at=datetime.fromtimestamp(row["finished_at"], UTC) if row["finished_at"] else None,
        label=labels.get("label"),
        tags=labels.get("tags", {}),
        expose_rows=row["expose_rows"],
        holds_rows=row["holds_rows"],
    )


def deployment_id(connection: sa.Connection) -> str:
    """The name of this database's folder in the storage."""
    return str(connection.execute(sa.select(deployment.c.id)).scalar_one())


def count(connection: sa.Connection, counter: str, amount: int = 1) -> int:
    """Add to a counter, and return it. Its row stays locked, so transactions that begin with this take turns."""
    update = counters.update().where(counters.c.name == counter).values(value=counters.c.value + amount)
    return int(connection.execute(update.returning(counters.c.value)).scalar_one())


def totals(connection: sa.Connection) -> dict[str, int]:
    """Every counter, by name."""
    return {row.name: row.value for row in connection.execute(sa.select(counters))}


@cache
def _by_name(columns: tuple[str, ...]) -> sa.Select[*tuple[Any, ...]]:
    """Built once: callers that wait for a fit ask many times a second, and building it costs more than running it."""
    name = sa.bindparam("name", type_=sa.String)
    target = sa.select(aliases.c.model_id).where(aliases.c.name == name).scalar_subquery()
    return sa.select(*(models.c[columns] if columns else models.c)).where(models.c.id == sa.func.coalesce(target, name))


def find(connection: sa.Connection, name: str, *columns: str) -> sa.RowMapping:
    """Some or all columns of the model whose id or alias is `name`."""
    if NAME.fullmatch(name) and (row := connection.execute(_by_name(columns), {"name": name}).mappings().first()):
        return row
    raise NotFoundError(f"there is no model or alias {name[:80]!r}")


def get(connection: sa.Connection, name: str) -> Record:
    """The record of the model whose id or alias is `name`, or `NotFoundError`."""
    return _record(find(connection, name))


def page(connection: sa.Connection, limit: int, before: int | None, status: Status | None, search: str) -> Page:
    """Models that match each word of `search`, newest first, whose number in that order is under `before`."""
    words = _folded(search).split()
    query = sa.select(models).where(*(models.c.search_text.contains(word, autoescape=True) for word in words))
    if before is not None:
        query = query.where(models.c.number < before)
    if status is not None:
        query = query.where(models.c.status == status)
    rows = connection.execute(query.order_by(models.c.number.desc()).limit(limit + 1)).mappings().all()
    cursor = str(rows[limit - 1]["number"]) if len(rows) > limit else None
    return Page([_record(row) for row in rows[:limit]], cursor)


def exposures(connection: sa.Connection, ids: Collection[str]) -> dict[str, bool]:
    """The `expose_rows` of each of these models that exists."""
    query = sa.select(models.c.id, models.c.expose_rows).where(models.c.id.in_(ids))
    return {row.id: row.expose_rows for row in connection.execute(query)}


def unfinished(connection: sa.Connection) -> list[str]:
    """The ids of the queued and running models, in the order of their acceptance."""
    query = sa.select(models.c.id).where(models.c.status.in_(UNFINISHED)).order_by(models.c.number)
    return list(connection.scalars(query))


def queue_length(connection: sa.Connection) -> int:
    """How many fits have yet to start."""
    return connection.execute(sa.select(sa.func.count()).where(models.c.status == "queued")).scalar_one()


def census(connection: sa.Connection) -> dict[Status, tuple[int, float]]:
    """For each status, the number of models and when the oldest was accepted."""
    query = sa.select(models.c.status, sa.func.count(), sa.func.min(models.c.created_at)).group_by(models.c.status)
    return {status: (number, oldest) for status, number, oldest in connection.execute(query)}


def with_key(connection: sa.Connection, idempotency_key: str) -> sa.RowMapping | None:
    """The id, the options and the request's fingerprint of the model that was posted with this key, if any."""
    query = sa.select(*models.c["id", "options", "fingerprint"]).where(models.c.idempotency_key == idempotency_key)
    return connection.execute(query).mappings().first()


def insert(connection: sa.Connection, **values: Any) -> None:
    """Add a queued model."""
    connection.execute(
        models.insert(), {"status": "queued", "stage": "queued", "fraction": 0.0, "created_at": time.time(), **values}
    )


def update_any(connection: sa.Connection, model_id: str, **values: Any) -> None:
    """Update a model, whatever its status."""
    connection.execute(models.update().where(models.c.id == model_id).values(**values))


def update_unfinished(connection: sa.Connection, model_id: str, **values: Any) -> bool:
    """Update a model unless it has ended or is gone. A fit may run twice, or after a cancel: the first end stands."""
    update = models.update().where(models.c.id == model_id, models.c.status.in_(UNFINISHED)).values(**values)
    return connection.execute(update).rowcount == 1


def finish(connection: sa.Connection, model_id: str, status: Status, **values: Any) -> bool:
    """End a fit, which makes its rows a leftover. False if it had already ended, or is gone."""
    ended = update_unfinished(connection, model_id, status=status, stage=status, finished_at=time.time(), **values)
    if ended:
        count(connection, status)
        leftovers.add(connection, rows_key(model_id))
    return ended


def delete(connection: sa.Connection, model_id: str) -> None:
    """Delete a model, which makes its files leftovers."""
    deleted = connection.execute(models.delete().where(models.c.id == model_id).returning(models.c.checksum))
    checksum = deleted.scalar_one()
    leftovers.add(connection, artifact_key(model_id, checksum) if checksum else rows_key(model_id))
