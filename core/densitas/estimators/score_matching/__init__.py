"""SME and AME: a base measure, tilted by score matching."""

from densitas.estimators.score_matching.estimator import AmeEstimator, SmeEstimator

__all__ = ["AmeEstimator", "SmeEstimator"]
