"""Mixtures of Student-t components, with a tree over any categories and point masses."""

from densitas.estimators.mixture.estimator import MixtureEstimator

__all__ = ["MixtureEstimator"]
