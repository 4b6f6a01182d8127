"""KDE: a kernel on each row."""

from densitas.estimators.kde.estimator import KdeEstimator

__all__ = ["KdeEstimator"]
