"""How strange each row is, whether to flag it, and which cells to blame.

A row is measured in several ways (`signals`). Each measure becomes a tail probability among held-out rows, those are
combined into a score, and the score is calibrated on held-out rows again (`calibration`).
"""

import numpy as np

from densitas.answers import Outliers
from densitas.arrays import Floats
from densitas.columns import Points
from densitas.inference.outliers.blame import blame
from densitas.inference.outliers.calibration import Calibration
from densitas.inference.surprise import BLOCK_CELLS, IMPOSSIBLE
from densitas.inference.view import View
from densitas.numerics.parallel import SerialBlas
from densitas.schema.number import FARTHEST

__all__ = ["Calibration", "outliers"]


def outliers(view: View, calibration: Calibration, values: Floats, points: Points, rate: float) -> Outliers:
    """Judge each row. `values` has all the view's columns, and `points` is the rows as they were read."""
    scores, p_values = np.full((2, len(values)), np.nan)
    strange: list[list[str]] = [[] for _ in scores]
    with SerialBlas():
        for block in view.blocks(len(values), BLOCK_CELLS):
            rows = block.start + np.flatnonzero(~np.isnan(values[block]).all(axis=1))
            if not len(rows):
                continue
            x = values[rows].clip(-FARTHEST, FARTHEST)
            scores[rows], p_values[rows], cells = calibration.judge(view, x)
            if len(flagged := np.flatnonzero(p_values[rows] <= rate)):
                flagged = flagged[np.argsort(-scores[rows[flagged]])]
                their_cells = None if cells is None else cells[flagged]
                blamed = blame(view, calibration, x[flagged], their_cells, rate, len(rows) / len(values))
                for row, columns in zip(rows[flagged], blamed, strict=True):
                    strange[row] = [view.columns[j] for j in columns]
    for name, differs in points.off_constant.items():
        scores[differs], p_values[differs] = IMPOSSIBLE, 0.0
        for row in np.flatnonzero(differs):
            strange[row].insert(0, name)
    return Outliers(scores, p_values, p_values <= rate, strange)
