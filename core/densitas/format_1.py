"""Opening the model files of the first release: their parts, as the present format has them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.columns import Description
from densitas.densities.warp import Warp
from densitas.inference.drift import Reference, dropped_share
from densitas.inference.outliers.blame import column_quantiles
from densitas.inference.outliers.calibration import Calibration, OwnRows, Standard
from densitas.inference.outliers.signals import CONTROL_ROWS, Gauge
from densitas.inference.outliers.tails import ScoreTail
from densitas.schema import NumberColumn, Schema
from densitas.stored import Stored


@dataclass(frozen=True, eq=False)
class _Calibration(Stored, kind="calibration"):
    """Format 1's, in which a row's surprise was its only outlier signal."""

    warp: Warp | None
    scores: Floats
    survival: Floats
    hashes: Ints
    numbers: Ints
    own_scores: Floats

    def upgraded(self, rows: Floats) -> Calibration:
        """The same scores and p-values. Some of the training `rows` stand in for draws from the model."""
        return Calibration(
            gauge=Gauge(self.warp, None, rows[:CONTROL_ROWS]),
            screen=None,
            typical=np.array([np.median(self.scores)]),
            complete=Standard(None, (), ScoreTail(self.scores, self.survival)),
            partial=None,
            own=OwnRows(self.hashes, self.numbers, self.own_scores[:, None]),
            quantiles=column_quantiles(rows),
        )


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
        "calibration": parts["calibration"] and parts["calibration"].upgraded(parts["sample_rows"]),
        "reference": _reference(schema, description, parts["sample_rows"]),
    }


def _reference(schema: Schema, description: Description, rows: Floats) -> Reference:
    """Format 1 kept no summaries for drift, but the rows that it kept to plot are a fair sample."""
    weights = np.ones(len(rows))
    if len(rows) > description.rows:  # they were drawn by weight, with replacement, and a repeat is no new evidence
        rows, counts = np.unique(rows, axis=0, return_counts=True)
        weights = counts.astype(np.float64)
    return Reference.of(schema, rows, weights, dropped_share(description), None)
