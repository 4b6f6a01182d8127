"""What a fit reports about itself. Plain data: the library, the model file and HTTP share these shapes."""

from typing import Any

from pydantic import BaseModel, Field

from densitas.columns import Description
from densitas.options import Criterion


class PointMass(BaseModel, frozen=True):
    """A much-repeated value in a continuous column, which keeps its own share of the probability.

    `mass` is the share of the rows at `value`. The density there is its probability over `width`.
    """

    column: str
    value: float
    mass: float = Field(description="The share of the rows at this value")
    width: float = Field(description="The density at the value is its probability over this")


class Summary(BaseModel, frozen=True):
    """What the fit chose and noticed.

    `params` say what the model holds, and can be given back to a fit by the same `method`. `bounds` has the lower and
    upper bound of each bounded column, with None for an open side.
    """

    method: str
    params: dict[str, Any] = Field(description="What the model holds. They can be given back to a fit")
    bounds: dict[str, tuple[float | None, float | None]]
    point_masses: list[PointMass]
    warnings: list[str]


def all_warnings(description: Description, summary: Summary | None) -> list[str]:
    """Those from reading the table and, once it has ended, from the fit."""
    return list(dict.fromkeys(description.warnings + (summary.warnings if summary else [])))


class Candidate(BaseModel, frozen=True):
    """One row of the cross-validation table: a `method` with its `params`.

    `score` is the table's criterion on held-out rows, and `weight` is the candidate's share of the final model.
    """

    method: str
    params: dict[str, Any]
    score: float | None = Field(description="The criterion on held-out rows; null if the candidate was dropped")
    log_likelihood: float | None = Field(None, description="The mean held-out log-density, where it was computed")
    base_log_likelihood: float | None = Field(None, description="For sme and ame: the same of the base alone, untilted")
    weight: float = Field(0.0, description="The candidate's share of the final model")
    note: str | None = Field(None, description="Why the candidate has no weight, where its score does not show it")


class CrossValidationTable(BaseModel, frozen=True):
    """Every candidate that was tried, and how it did on held-out rows."""

    criterion: Criterion
    folds: int
    candidates: list[Candidate]
    choice: Candidate = Field(description="The candidate with the most weight")


class FitMetrics(BaseModel, frozen=True):
    """Figures from the fit. The held-out ones are null when the rows are too few.

    Compare models by `log_likelihood`, the mean log-density to expect of fresh rows, within `log_likelihood_se`. `cv`
    is the table of candidates, if there was a search.
    """

    cv: CrossValidationTable | None
    log_likelihood: float | None = Field(description="The mean log-density of held-out rows; higher is better")
    log_likelihood_se: float | None = Field(None, description="The standard error of log_likelihood")
    score_objective: float | None = Field(description="The mean ½|∇log p|² + Δlog p of held-out rows; lower is better")
    log_partition: float | None = Field(description="log Z, for sme and ame")
    log_partition_se: float | None = Field(description="The standard error of log Z")
    fit_seconds: float


class PointMetrics(BaseModel, frozen=True):
    """Figures on the caller's complete rows: their mean `log_likelihood` and `score_objective`.

    `correlation`, `mse` and `kl` compare with the true density, if it was given. `difference` is the gain in mean
    log-likelihood over the model `against`, if there was one, within `standard_error`.
    """

    rows: int = Field(description="The rows scored; those with a missing value are skipped")
    log_likelihood: float | None = Field(description="Null if a row is outside the bounds")
    score_objective: float | None
    correlation: float | None = None
    mse: float | None = None
    kl: float | None = None
    difference: float | None = Field(None, description="The mean log-likelihood less that of the model `against`")
    standard_error: float | None = Field(None, description="Of the difference, from the same rows under both models")
