"""What an estimator must supply, and all that cross-validation, stacking and the service know of it.

As in scikit-learn, an estimator is its parameters. A number is fixed, a list is a grid, and None is to be searched
for. A search makes copies in which every parameter is one value, and only those are fitted. To add an estimator,
subclass `Estimator`, name its `method`, and write `fit`. Importing its module registers it.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from densitas.arrays import Floats
from densitas.columns import Description
from densitas.densities.base import Density
from densitas.selection.preparation import Preparation
from densitas.selection.rows import Rows, WarpedRows
from densitas.selection.warps import WarpKind

if TYPE_CHECKING:
    from densitas.selection.cross_validation import CrossValidator


class Member(NamedTuple):
    """A fully specified estimator, and its share of a model."""

    estimator: "Estimator"
    weight: float


class MemoryNeed(NamedTuple):
    """Memory that grows faster than the table does."""

    cause: str  # such as "300 centres need"
    floats: float
    advice: str


@dataclass(frozen=True, eq=False)
class Result:
    """How a fully specified estimator did on the folds."""

    estimator: "Estimator"
    score: float  # the criterion on held-out rows, signed so that higher is better
    log_likelihoods: Floats | None  # of each held-out row, one fold after another, if they were computed
    fitted: Callable[[], Sequence[Density]]  # gives what it fitted to each fold's warped rows
    refine: Callable[[], "Result"] | None = None  # if the score is only rough: gives a proper one, or raises FitError
    rejection: str | None = None  # why it cannot be used
    base_log_likelihood: float | None = None  # the mean on the same rows of a density that it only adjusts

    def rejected(self, why: str, keeps_score: bool = False) -> Self:
        """The same result, barred from the model."""
        barred = replace(self, refine=None, rejection=why)
        return barred if keeps_score else replace(barred, score=-np.inf, log_likelihoods=None)


def best(results: Sequence[Result]) -> Result:
    """The result with the highest score."""
    return max(results, key=lambda result: result.score)


class Method(BaseModel, ABC):
    """What a user can name as a fit's `method`. Its fields are the fit's `params`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, serialize_by_alias=True, validate_by_name=True
    )

    registry: ClassVar[dict[str, type["Method"]]] = {}
    method: ClassVar[str]
    models_whole_table: ClassVar[bool] = False  # whether it takes categories and gaps, or only complete numeric rows
    grid_fields: ClassVar[tuple[str, ...]] = ()  # the parameters that may be lists, and that need a search if None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "method" in vars(cls):
            Method.registry[cls.method] = cls

    @property
    def grids(self) -> dict[str, list[Any]]:
        """The lists of values to cross-validate."""
        return {name: value for name in self.grid_fields if isinstance(value := getattr(self, name), list)}

    @property
    def is_fixed(self) -> bool:
        """Whether each of its `grid_fields` is one value, so that two rows are enough to fit it."""
        return not self.grids and all(getattr(self, name) is not None for name in self.grid_fields)

    @property
    def wants_transform(self) -> bool | None:
        """True or False if its parameters say whether the columns are to be warped; None if they leave that open."""
        return None

    @property
    def in_data_units(self) -> bool:
        """Whether a parameter is in the data's units, so that by default the data is left as it was sent."""
        return False

    def takes_rows_as_sent(self, transforms: bool) -> bool:
        """Whether it is asked for the textbook's estimate, or its plain cross-validation, with no repeats merged."""
        return not (transforms or self.models_whole_table) and (self.is_fixed or bool(self.grids))

    @property
    def widest_kernel(self) -> float:
        """The longest distance, in the data's units, over which its parameters smooth the rows."""
        return 0.0

    def check(self, description: Description, transforms: bool) -> None:
        """Raise `InputError` if the parameters do not suit the table."""

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        """What its parameters would need, if that may be more than a machine has."""
        yield from ()

    def prepare(self, preparation: Preparation) -> Rows:
        """The training rows, under the schema that suits it."""
        return preparation.rows(masses_are_states=self.models_whole_table)

    def without_search(self, rows: Rows, can_search: bool) -> "Estimator | None":
        """The one estimator that its parameters spell out; None if there is something to cross-validate."""
        return None

    @abstractmethod
    def search(self, cv: "CrossValidator") -> list[Result]:
        """Try candidates on the folds of `cv`."""

    @property
    def stacks(self) -> bool:
        """Whether its candidates are averaged, with weights from held-out rows, or only the best is taken."""
        return False

    @property
    def given_members(self) -> list[Member] | None:
        """The model's members, if its parameters list them."""
        return None

    def grow(self, estimator: "Estimator", ratio: float, rows: Rows) -> list["Estimator"]:
        """What to try on all `rows`, given a winner on 1/`ratio` of them. A value that the user gave stays."""
        is_pinned = self.grids or self.is_fixed or self.given_members
        return [estimator] if is_pinned else estimator.for_more_rows(ratio, rows)

    def report(self, members: Sequence[Member]) -> dict[str, Any]:
        """The `params` of a model of these members: what it holds, in a form that a fit takes."""
        return members[0].estimator.params()


class Estimator(Method):
    """A method that fits one density."""

    # Nats over all rows that the best of its candidates may gain by luck. If it is not None, the method joins a stack
    # only if it adds more than that, and enough to be worth its cost in every query.
    luck: ClassVar[float | None] = None
    validation_rows: ClassVar[int] = 2000  # on which its held-out figures are found, when there is no search
    is_lazy: ClassVar[bool] = False  # whether fitting it costs nothing, since it only keeps the rows
    may_fail: ClassVar[bool] = False  # whether its final fit can raise `FitError` though its folds did not

    warp: WarpKind | None = Field(None, description="How each column is warped first. It implies transform auto")

    @abstractmethod
    def fit(self, rows: WarpedRows) -> Density:
        """A density of `rows.z`. Every parameter is one value. It may raise `FitError`."""

    def replace(self, **params: Any) -> Self:
        """A copy with other values for some parameters."""
        return self.model_copy(update=params)

    def params(self) -> dict[str, Any]:
        """Its parameters, as a fit takes them."""
        is_implied = self.warp == "none" and self.in_data_units
        return self.model_dump(exclude_none=True, exclude={"warp"} if is_implied else None)

    @property
    def is_complete(self) -> bool:
        """Whether its parameters leave nothing to choose, so that it can be a listed member of a model."""
        return self.is_fixed and (self.warp is not None or self.in_data_units)

    @property
    def warp_kind(self) -> WarpKind:
        """Its `warp`, once that is settled."""
        assert self.warp is not None
        return self.warp

    @property
    def wants_transform(self) -> bool | None:
        return None if self.warp is None else self.warp != "none"

    def without_search(self, rows: Rows, can_search: bool) -> "Estimator | None":
        return self.replace(warp=self.warp or rows.plain_warp) if self.is_fixed else None

    def search(self, cv: "CrossValidator") -> list[Result]:
        """By default: every combination of its grids' values, behind every warp."""
        names, grids = [*self.grids, "warp"], [*self.grids.values(), cv.warp_kinds(self.warp)]
        candidates = [self.replace(**dict(zip(names, values, strict=True))) for values in itertools.product(*grids)]
        return cv.evaluate(candidates)

    def compete(self, cv: "CrossValidator", rivals: Sequence[Result]) -> list[Result]:
        """Its entries for the method `auto`, given those of the estimators before it. None may hold training rows."""
        return [result] if not (result := best(self.search(cv))).estimator.keeps_rows else []

    @property
    def keeps_rows(self) -> bool:
        """Whether its density is a sum over training rows, from which they could be recovered."""
        return False

    @property
    def complexity(self) -> float:
        """Nats over all rows that it must gain to be preferred. With few rows, some rich candidate wins by luck."""
        return 0.0

    def for_weight(self, weight: float, rows: Rows) -> Self:
        """The version to fit for that share of the final model. A share of 0 stands for a fit to one fold."""
        return self

    def for_more_rows(self, ratio: float, rows: Rows) -> list["Estimator"]:
        """The versions that might suit all `rows`, which are `ratio` times as many as it was chosen on."""
        return [self]

    def cost_at(self, rows: Rows) -> float:
        """Rough nanoseconds for one log-density once it is fitted to `rows`, if that grows with them."""
        return 1.0

    def would_fail_with(self, failed: "Estimator") -> bool:
        """Whether it is bound to fail, given that another did."""
        return self == failed

    def log_partition(self, density: Density) -> tuple[float, float] | None:
        """log Z and its standard error, if the `density` that it fitted had to be normalised."""
        return None
