"""The list of files to delete."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    """Add the table, empty: nothing is known of the files that are already stored."""
    op.create_table(
        "leftovers",
        sa.Column("key", sa.String(128), primary_key=True),
        sa.Column("model_id", sa.String(32), nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        # The table keeps its pages when it empties, so that a delete can add to it on a full disk.
        op.execute("ALTER TABLE leftovers SET (vacuum_truncate = false)")
