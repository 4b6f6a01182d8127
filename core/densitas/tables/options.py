"""Options that say how a table is read."""

from pydantic import BaseModel


class ReadOptions(BaseModel, extra="forbid", frozen=True, allow_inf_nan=False):
    """How to read rows, for a fit or a query. Each option is found from the data unless it is given."""
