"""The queries on leftovers, the only files that are ever deleted. Each runs in its caller's transaction.

A file is listed from just before it is written until a model holds it, and again from when the model lets it go until
it is deleted. So a crash loses track of no file, and a file that this database never knew of is never touched.
"""

import time
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from densitas_service.records import UNFINISHED
from densitas_service.storage.files import model_of
from densitas_service.storage.schema import leftovers, models

# How long a writer has to hand its file to a model. Longer than any upload may take; a crash's files stay as long.
WRITING_SECONDS = 15 * 60
_LET_GO = 0.0  # the due time of a file that its model has let go: in the past on every machine's clock


class Leftover(NamedTuple):
    """A listed file. Until `due_at` its writer may be at work. `checksum` is that of its model's artifact, if any."""

    key: str
    due_at: float
    checksum: str | None


def add(connection: sa.Connection, key: str, grace_seconds: float = 0.0) -> None:
    """List a file, to be deleted once `grace_seconds` have passed."""
    due_at = time.time() + grace_seconds if grace_seconds else _LET_GO
    insert = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(leftovers)
    insert = insert.values(key=key, model_id=model_of(key), due_at=due_at)
    connection.execute(insert.on_conflict_do_update(index_elements=["key"], set_={"due_at": due_at}))


def remove(connection: sa.Connection, key: str) -> None:
    """Take a file off the list, as it is gone or a model holds it."""
    connection.execute(leftovers.delete().where(leftovers.c.key == key))


def of_model(connection: sa.Connection, model_id: str) -> list[Leftover]:
    """One model's leftovers that may be deleted, due or not."""
    return _deletable(connection, leftovers.c.model_id == model_id)


def due(connection: sa.Connection, moment: float) -> list[Leftover]:
    """Those that may be deleted at `moment`."""
    return _deletable(connection, leftovers.c.due_at <= moment)


def _deletable(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Leftover]:
    # An unfinished model's artifact may be waiting for its commit. So may a failed one's have been, when this database
    # was copied from another in which the fit then ended well. That one stays until its model is deleted.
    settled = sa.func.coalesce(models.c.status, "deleted").not_in([*UNFINISHED, "failed"])
    query = sa.select(leftovers.c.key, leftovers.c.due_at, models.c.checksum)
    query = query.outerjoin(models, models.c.id == leftovers.c.model_id)
    rows = connection.execute(query.where(condition, settled | (leftovers.c.due_at == _LET_GO)))
    return [Leftover(*row) for row in rows]
