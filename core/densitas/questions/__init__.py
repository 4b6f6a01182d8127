"""The questions that a model answers, each declared once: its options, its answer and its cost.

The HTTP routes, the OpenAPI file, the client and the command are all made from these declarations. To add a question,
give `densitas.Model` its method, subclass `Question`, and list it here. Nothing in this package imports Numba or SciPy.
"""

from typing import Any

from densitas.questions.base import PictureQuestion, Query, Question
from densitas.questions.density import Density, Score
from densitas.questions.distribution import Cdf, Quantile, Sample
from densitas.questions.drift import Drift
from densitas.questions.metrics import MetricsOfFit, MetricsOnPoints
from densitas.questions.outliers import FindOutliers
from densitas.questions.prediction import Impute, Predict
from densitas.questions.shape import DensityGrid, Modes, Plot

DENSITY = Density()
SCORE = Score()
OUTLIERS = FindOutliers()
DRIFT = Drift()
PREDICT = Predict()
IMPUTE = Impute()
FIT_METRICS = MetricsOfFit()
POINT_METRICS = MetricsOnPoints()
SAMPLE = Sample()
CDF = Cdf()
QUANTILE = Quantile()
GRID = DensityGrid()
MODES = Modes()
PLOT = Plot()

QUESTIONS: tuple[Question[Any, Any], ...] = (
    DENSITY,
    SCORE,
    OUTLIERS,
    DRIFT,
    PREDICT,
    IMPUTE,
    FIT_METRICS,
    POINT_METRICS,
    SAMPLE,
    CDF,
    QUANTILE,
    GRID,
    MODES,
    PLOT,
)

__all__ = ["QUESTIONS", "PictureQuestion", "Query", "Question"]
