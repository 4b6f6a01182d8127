"""From rows and options to a fitted model: preparation, the estimators, and cross-validation."""
