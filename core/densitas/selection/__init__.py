"""Model selection: the training rows and their folds, cross-validation, and stacking.

Like scikit-learn's `model_selection`, it sees an estimator only through the interface in `estimator.py`.
"""
