"""The options of a fit: one model for the library, HTTP and the command."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from densitas.columns.options import ColumnOptions
from densitas.errors import InputError

Method = Literal["auto", "kde", "sme", "ame", "mixture"]
Criterion = Literal["log_likelihood", "score_objective"]
Covariance = Literal["full", "tied", "diagonal"]


def _plain(value: Any) -> Any:
    """NumPy arrays and scalars, and pandas series, as Python's lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _expects(description: str) -> WrapValidator:
    """One plain complaint for a union, in place of one for each of its branches."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(_plain(value))
        except ValidationError:
            raise ValueError(f"must be {description}") from None

    return WrapValidator(validate)


# The range keeps squares and fourth powers within a float.
Positive = Annotated[float, Field(ge=1e-60, le=1e60, strict=True)]
Count = Annotated[int, Field(ge=1, le=100_000, strict=True)]
Positives = Annotated[list[Positive], Field(min_length=1, fail_fast=True)]
Grid = Annotated[Positive | Positives, _expects("a positive number (1e-60 to 1e60), or a list of them")]

_PARAMS_OF: dict[Method, tuple[str, ...]] = {
    "auto": (),
    "kde": ("bandwidth", "bandwidth_matrix", "adaptive"),
    "sme": ("s", "lambda", "centres", "base"),
    "ame": ("s", "lambda", "centres", "base", "penalty"),
    "mixture": ("components", "covariance", "dof"),
}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True)


class GaussianBase(_Options):
    """The base measure q₀ = N(mean, variance·I), in the data's units."""

    mean: Annotated[float, Field(ge=-1e60, le=1e60)] = 0.0
    variance: Positive = 100.0


class Params(_Options):
    """A method's parameters. A number is fixed, a list is the grid to cross-validate, and a missing one is searched."""

    bandwidth: Annotated[
        Positive | Positives | Literal["scott", "silverman"] | None,
        _expects('a positive number (1e-60 to 1e60), a list of them, "scott" or "silverman"'),
    ] = Field(None, description="kde: the kernel's standard deviation, or a rule")
    bandwidth_matrix: Annotated[list[list[float]] | None, BeforeValidator(_plain)] = Field(
        None, description="kde: the kernel's covariance H"
    )
    adaptive: bool | None = Field(None, description="kde: widen the kernels where rows are sparse")
    s: Grid | None = Field(None, description="sme, ame: the kernel is exp(−s|x − y|²)")
    lambda_: Grid | None = Field(None, alias="lambda", description="sme, ame: the penalty's weight")
    centres: Count | None = Field(None, description="sme, ame: restrict the tilt to this many centres")
    base: Annotated[
        Literal["auto"] | GaussianBase | None, _expects('"auto", or {"mean": a number, "variance": a positive number}')
    ] = Field(None, description="sme, ame: the base measure, fitted by default")
    penalty: Literal["rkhs", "ridge"] | None = Field(None, description="ame: λ‖f‖² (the default), or λ|α|²")
    components: Annotated[
        Count | Annotated[list[Count], Field(min_length=1)] | None, _expects("a positive count, or a list of them")
    ] = Field(None, description="mixture: the number of components")
    covariance: Covariance | None = Field(None, description="mixture: the form of the components' covariances")
    dof: Annotated[float, Field(ge=1, le=1e6)] | None = Field(
        None, description="mixture: the Student-t components' degrees of freedom"
    )

    def grids(self) -> list[list[float] | list[int]]:
        """The lists of values to cross-validate."""
        return [grid for grid in (self.bandwidth, self.s, self.lambda_, self.components) if isinstance(grid, list)]

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class CrossValidation(_Options):
    folds: int = Field(5, ge=2, le=100)
    criterion: Criterion = "log_likelihood"


class FitOptions(ColumnOptions):
    """Everything about a fit but its rows."""

    method: Method = "auto"
    params: Params = Params()
    bounds: dict[str, tuple[float | None, float | None]] = Field(
        default_factory=dict, description="Each bounded column's [lower, upper]; null leaves a side open"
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

    @field_validator("params", "bounds", "cv", mode="before")
    @classmethod
    def _null_is_the_default(cls, value: Any) -> Any:
        return {} if value is None else value

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        allowed = _PARAMS_OF[self.method]
        for name in self.params.given():
            if name not in allowed:
                owners = " or ".join(method for method, names in _PARAMS_OF.items() if name in names)
                raise ValueError(f"params.{name} does not apply to method {self.method}; set method to {owners}")
        if self.params.bandwidth is not None and self.params.bandwidth_matrix is not None:
            raise ValueError("give params.bandwidth or params.bandwidth_matrix, not both")
        for name, (lower, upper) in self.bounds.items():
            if lower is not None and upper is not None and lower >= upper:
                raise ValueError(f"bounds.{name}: the lower bound must be under the upper one")
        return self

    @property
    def transforms(self) -> bool:
        """Whether the columns are scaled and warped, and their ties spread."""
        if self.transform is not None:
            return self.transform == "auto"
        params = self.params
        in_data_units = (params.bandwidth, params.bandwidth_matrix, params.s)
        return all(value is None for value in in_data_units) and not isinstance(params.base, GaussianBase)

    @property
    def is_fixed(self) -> bool:
        """Whether the method's own parameters are all given, so that none of them needs a search."""
        params = self.params
        needs: dict[Method, list[object]] = {
            "kde": [params.bandwidth if params.bandwidth_matrix is None else 1],
            "sme": [params.s, params.lambda_],
            "ame": [params.s, params.lambda_],
            "mixture": [params.components],
        }
        return not any(value is None or isinstance(value, list) for value in needs.get(self.method, [None]))

    @property
    def has_grid(self) -> bool:
        return bool(self.params.grids())
