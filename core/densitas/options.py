"""The options of a fit: one model for the library, HTTP and the command.

Each method checks its own `params`: see `densitas.estimators`.
"""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, field_validator, model_validator

from densitas.columns.options import ColumnOptions
from densitas.errors import InputError

Criterion = Literal["log_likelihood", "score_objective"]


class CrossValidation(BaseModel, extra="forbid", frozen=True):
    """How candidates are compared."""

    folds: int = Field(5, ge=2, le=100)
    criterion: Criterion = "log_likelihood"
    groups: str | None = Field(None, description="A column whose equal values share a fold. It is not modelled")


class FitOptions(ColumnOptions):
    """Everything about a fit but its rows."""

    method: str = Field("auto", description="The estimator")
    params: dict[str, Any] = Field(
        default_factory=dict,
        description="The method's parameters. A number is fixed, a list is the grid to cross-validate, "
        "and a missing one is searched for",
    )
    bounds: dict[str, tuple[float | None, float | None]] = Field(
        default_factory=dict, description="Each bounded column's [lower, upper]; null leaves a side open"
    )
    periods: dict[str, tuple[float, float]] = Field(
        default_factory=dict, description="The [start, end] of each column that wraps round, such as [0, 360]"
    )
    transform: Literal["auto", "none"] | None = Field(
        None, description="auto scales, warps and spreads ties. The default, unless a parameter is in the data's units"
    )
    cv: CrossValidation = CrossValidation()
    seed: int = Field(0, ge=0, lt=2**63)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        """Validate `options`, raising `InputError`."""
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise InputError.from_validation(error) from None

    @field_validator("params", "bounds", "periods", "cv", mode="before")
    @classmethod
    def _null_is_the_default(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("params")
    @classmethod
    def _plain_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        """Without nulls, and with NumPy's arrays and scalars as Python's lists and numbers."""
        plain = ((name, value.tolist() if hasattr(value, "tolist") else value) for name, value in params.items())
        return {name: value for name, value in plain if value is not None}

    @model_validator(mode="after")
    def _check_intervals(self) -> Self:
        for name, (lower, upper) in self.bounds.items():
            if lower is not None and upper is not None and lower >= upper:
                raise ValueError(f"bounds.{name}: the lower bound must be under the upper one")
        for name, (start, end) in self.periods.items():
            if not 0 < end - start < 1e100:
                raise ValueError(f"periods.{name}: the start must be under the end, as in [0, 360]")
        return self
