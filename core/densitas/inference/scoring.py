"""A model's figures on the caller's rows."""

import numpy as np

from densitas.arrays import Floats
from densitas.errors import InputError
from densitas.inference.view import View
from densitas.reports import PointMetrics


def point_metrics(view: View, x: Floats, true_density: Floats | None, rival: Floats | None) -> PointMetrics:
    """Figures on the complete rows of `x`. `rival` holds another model's log-density of each row.

    The correlation and the KL divergence assume that the rows were drawn from the true density.
    """
    complete = ~np.isnan(x).any(1) if rival is None else ~np.isnan(x).any(1) & ~np.isnan(rival)
    if not complete.any():
        raise InputError("there is no row to score: every row has a missing value, or none was sent")
    derivatives = view.derivatives(x[complete])
    log_p = derivatives.value
    with np.errstate(all="ignore"):
        objective = derivatives.score_objective().mean() if view.numbers else np.nan
        figures = {"log_likelihood": log_p.mean(), "score_objective": objective}
        if rival is not None:
            gains = log_p - rival[complete]
            figures["difference"] = gains.mean()
            figures["standard_error"] = np.sqrt(((gains - gains.mean()) ** 2).mean() / np.float64(len(gains) - 1))
        if true_density is not None:
            if len(true_density) != len(x) or not (np.isfinite(true_density) & (true_density >= 0)).all():
                raise InputError(f"true_density must be one finite number, 0 or more, for each of the {len(x)} points")
            truth = true_density[complete]
            p, p0 = np.exp(log_p - log_p.max()), truth / truth.max()
            figures["correlation"] = p @ p0 / np.sqrt((p @ p) * (p0 @ p0))
            figures["mse"] = ((np.exp(log_p) - truth) ** 2).mean()
            figures["kl"] = (np.log(truth) - log_p).mean()
    return PointMetrics(rows=len(log_p), **{name: float(v) if np.isfinite(v) else None for name, v in figures.items()})
