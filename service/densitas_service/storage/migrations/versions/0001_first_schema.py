"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Create the tables, with every counter at 0."""
    op.create_table(
        "models",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False, unique=True),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("fraction", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("stage", "options", "description")),
        *(sa.Column(name, sa.Text) for name in ("summary", "error")),
        sa.Column("checksum", sa.String(64)),
        sa.Column("idempotency_key", sa.String(64), unique=True),
        sa.Column("fingerprint", sa.String(64)),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
    )
    op.create_index("models_by_status", "models", ["status", "number"])
    op.create_table(
        "aliases",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("model_id", sa.String(32), sa.ForeignKey("models.id"), nullable=False, index=True),
        sa.Column("updated_at", sa.Double, nullable=False),
    )
    op.create_table("deployment", sa.Column("id", sa.String(32), primary_key=True))
    counters = op.create_table(
        "counters",
        sa.Column("name", sa.String(32), primary_key=True),
        sa.Column("value", sa.BigInteger, nullable=False),
    )
    names = ("accepted", "ready", "failed", "cancelled", "fit_milliseconds", "revision")
    op.bulk_insert(counters, [{"name": name, "value": 0} for name in names])
