"""The tables as they are now. A change here needs a revision in migrations/versions; a test compares the two."""

import sqlalchemy as sa

MIGRATION_LOCK = 0x64656E73
"""The Postgres advisory lock under which the tables are changed."""

metadata = sa.MetaData()

models = sa.Table(
    "models",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("number", sa.BigInteger, nullable=False, unique=True),  # the order of acceptance
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("fraction", sa.Double, nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    # JSON as text: Postgres's JSON types refuse NaN and NUL.
    sa.Column("options", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("summary", sa.Text),
    sa.Column("error", sa.Text),
    sa.Column("checksum", sa.String(64)),  # the artifact's SHA-256
    sa.Column("idempotency_key", sa.String(64), unique=True),
    sa.Column("fingerprint", sa.String(64)),
    # Seconds since the epoch: SQLite drops time zones.
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("finished_at", sa.Double),
    sa.Column("labels", sa.Text, nullable=False, server_default="{}"),  # the label and the tags, as JSON
    # Those and the columns' names, in one letter case: SQLite can ignore only ASCII's.
    sa.Column("search_text", sa.Text, nullable=False, server_default=""),
    sa.Column("expose_rows", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("holds_rows", sa.Boolean),  # the artifact's own flag, known once the model is ready
    sa.Index("models_by_status", "status", "number"),
)

aliases = sa.Table(
    "aliases",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("model_id", sa.String(32), sa.ForeignKey("models.id"), nullable=False, index=True),
    sa.Column("updated_at", sa.Double, nullable=False),
)

# Where each alias has pointed, its present model included. The earlier ones may have been deleted.
alias_moves = sa.Table(
    "alias_moves",
    metadata,
    sa.Column("name", sa.String(64), primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),  # the order of one alias's moves
    sa.Column("model_id", sa.String(32), nullable=False),
    sa.Column("updated_at", sa.Double, nullable=False),
    sa.Column("is_rollback", sa.Boolean, nullable=False),
)

# Totals that only grow: accepted, ready, failed, cancelled, fit_milliseconds, and revision (what caches must hear of).
counters = sa.Table(
    "counters",
    metadata,
    sa.Column("name", sa.String(32), primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

# Files that no model holds, and when each may be deleted. See leftovers.py.
leftovers = sa.Table(
    "leftovers",
    metadata,
    sa.Column("key", sa.String(128), primary_key=True),
    sa.Column("model_id", sa.String(32), nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
)

# One row. Its id names this database's folder in the object store, so that databases can share a bucket.
deployment = sa.Table("deployment", metadata, sa.Column("id", sa.String(32), primary_key=True))
