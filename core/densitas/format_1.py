"""Opening the model files of the first release: their parts, as the present format has them."""

import json
from typing import Any

import numpy as np

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.inference.drift import Reference, dropped_share
from densitas.schema import NumberColumn, Schema


def upgrade(parts: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had only numbers, with their bounds, and any member but a mixture held training rows."""
    summary, description = json.loads(parts["summary"]), Description.model_validate_json(parts["description"])
    columns = []
    for name in description.names:
        lower, upper = summary["bounds"].get(name, (None, None))
        bounds = -np.inf if lower is None else lower, np.inf if upper is None else upper
        columns.append(NumberColumn(bounds, limits=bounds))
    schema = Schema(tuple(columns))
    methods = {member["method"] for member in summary["params"].get("members", [summary])}
    return parts | {
        "options": json.dumps({"method": summary["method"], "bounds": summary["bounds"]}),  # the file kept no more
        "labels": "{}",
        "schema": schema,
        "holds_rows": methods != {"mixture"},
        "reference": _reference(schema, description, parts["sample_rows"]),
    }


def _reference(schema: Schema, description: Description, rows: Floats) -> Reference:
    """Format 1 kept no summaries for drift, but the rows that it kept to plot are a fair sample."""
    weights = np.ones(len(rows))
    if len(rows) > description.rows:  # they were drawn by weight, with replacement, and a repeat is no new evidence
        rows, counts = np.unique(rows, axis=0, return_counts=True)
        weights = counts.astype(np.float64)
    return Reference.of(schema, rows, weights, dropped_share(description))
