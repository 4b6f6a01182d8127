"""Labels, tags and search; whether a model's rows may be exposed; and where each alias has pointed."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Stored models get no label, can be found by their columns, and expose no rows. A history starts at its alias."""
    op.add_column("models", sa.Column("labels", sa.Text, nullable=False, server_default="{}"))
    op.add_column("models", sa.Column("search_text", sa.Text, nullable=False, server_default=""))
    op.add_column("models", sa.Column("expose_rows", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("models", sa.Column("holds_rows", sa.Boolean))
    op.create_table(
        "alias_moves",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("model_id", sa.String(32), nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("is_rollback", sa.Boolean, nullable=False),
    )
    op.execute("INSERT INTO alias_moves SELECT name, 1, model_id, updated_at, false FROM aliases")

    connection = op.get_bind()
    update = sa.text("UPDATE models SET search_text = :text, holds_rows = :holds_rows WHERE id = :id")
    for model_id, description, summary in connection.execute(
        sa.text("SELECT id, description, summary FROM models")
    ).all():
        names = "\n".join(column["name"] for column in json.loads(description)["columns"])
        text = names.casefold().replace("\0", "")
        connection.execute(update, {"id": model_id, "text": text, "holds_rows": _holds_rows(summary)})


def _holds_rows(summary: str | None) -> bool | None:
    """In a model of format 1, any member but a mixture is a sum over training rows."""
    if summary is None:
        return None
    chosen = json.loads(summary)
    return any(member["method"] != "mixture" for member in chosen["params"].get("members", [chosen]))
