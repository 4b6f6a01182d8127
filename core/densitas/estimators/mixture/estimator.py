"""The mixture's parameters, its fit, and its rules for size and memory."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from densitas.columns import Description
from densitas.densities.mixture import Mixture
from densitas.errors import InputError
from densitas.estimators.mixture.few_valued import choose_schema
from densitas.estimators.mixture.runs import MOST_ROWS, run_em
from densitas.estimators.mixture.search import most_components, search_mixtures
from densitas.estimators.params import Count, MemberList, expects, read_members, write_members
from densitas.numerics.em import MANY_COMPONENTS, Covariance
from densitas.numerics.parallel import parallel_map
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Member, MemoryNeed, Result
from densitas.selection.preparation import Preparation
from densitas.selection.rows import Rows, WarpedRows

# The restarts and the components that a model's mixtures share, by their weights. Each restart smooths the average,
# and each component slows every query. Restarts matter less as the rows grow, and cost more.
_RESTARTS, _COMPONENTS, _ROWS_FOR_ALL_RESTARTS, _FEWEST_RESTARTS_SHARE = 24, 3000, 3000, 0.15
# Restarts differ less in fewer columns, so a narrow table gets fewer components. That costs under 0.02 nats.
_COMPONENTS_PER_COLUMN, _FEWEST_COMPONENTS = 300, 1500
_GROWTH, _MOST_GROWTH = 0.45, 25  # the best size grows as this power of the rows, up to that many times the rows
_TRIES = 5  # starts, of which the likeliest is kept, when the caller asks for one mixture of a given size
_FEWEST_COMPONENT_ROWS = 3  # on average. With fewer, a component's mean would give a training row away
_JUDGED_ROWS = 20_000  # on which they are compared
_NATS_PER_LOG_COMPONENT = 3.0  # over all rows, that a richer mixture must gain


class MixtureEstimator(Estimator):
    """Student-t mixtures. By default, an average over sizes, warps and random starts."""

    method: ClassVar[str] = "mixture"
    models_whole_table: ClassVar[bool] = True
    grid_fields: ClassVar[tuple[str, ...]] = ("components",)

    components: Annotated[
        Count | Annotated[list[Count], Field(min_length=1)] | None, expects("a positive count, or a list of them")
    ] = Field(None, description="The number of components")
    covariance: Covariance | None = Field(
        None, description="The form of the scale matrices. local is full, with each shrunk toward its neighbours'"
    )
    dof: Annotated[float, Field(ge=1, le=1e6)] | None = Field(None, description="The components' degrees of freedom")
    restarts: Annotated[int, Field(ge=1, le=1000, strict=True)] | None = Field(
        None, description="Average this many runs of EM, each with its own components"
    )
    tries: Annotated[int, Field(ge=1, le=100, strict=True)] | None = Field(
        None, description="For each restart, keep the likeliest of this many runs of EM"
    )
    members: MemberList = None

    @cached_property
    def given_members(self) -> list[Member] | None:
        return None if self.members is None else read_members(self.members, self.method)

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        if self.given_members and self.model_fields_set != {"members"}:
            raise ValueError("give members alone, with the other parameters inside each")
        return self

    @property
    def _size(self) -> int:
        assert isinstance(self.components, int)
        return self.components

    def fit(self, rows: WarpedRows) -> Mixture:
        tries, restarts = self.tries or 1, self.restarts or 1
        covariance = self.covariance or "diagonal"
        runs = parallel_map(lambda run: run_em(rows, self._size, covariance, self.dof, run), range(restarts * tries))
        if tries > 1:
            z, weights = rows.draw(_JUDGED_ROWS)
            runs = [max(runs[i::restarts], key=lambda run: weights @ run.log_density(z)) for i in range(restarts)]
        return Mixture.join(runs, [1] * restarts)

    def prepare(self, preparation: Preparation) -> Rows:
        return choose_schema(preparation)

    @property
    def is_complete(self) -> bool:
        return super().is_complete and self.covariance is not None

    @property
    def stacks(self) -> bool:
        return self.components is None

    @property
    def wants_transform(self) -> bool | None:
        return self.given_members[0].estimator.wants_transform if self.given_members else super().wants_transform

    def _as_asked(self) -> Self:
        """A caller who names a size gets one mixture of that size, unless they ask for restarts too."""
        return (
            self if self.components is None or self.restarts else self.replace(restarts=1, tries=self.tries or _TRIES)
        )

    def without_search(self, rows: Rows, can_search: bool) -> Estimator | None:
        """A given size still leaves the warp and the form to choose, unless the rows are too few for that."""
        if not self.is_fixed or (can_search and (rows.source.transforms or self.covariance is None)):
            return None
        return self._as_asked().replace(warp=self.warp or rows.plain_warp, covariance=self.covariance or "diagonal")

    def search(self, cv: CrossValidator) -> list[Result]:
        if self.given_members:
            return cv.evaluate([estimator for estimator, _ in self.given_members])
        return search_mixtures(cv, self._as_asked(), self.components, self.covariance)

    def compete(self, cv: CrossValidator, rivals: Sequence[Result]) -> list[Result]:
        return self.search(cv)

    def report(self, members: Sequence[Member]) -> dict[str, Any]:
        return {"members": write_members(members)} if self.stacks else super().report(members)

    @property
    def complexity(self) -> float:
        return _NATS_PER_LOG_COMPONENT * math.log(self._size / 3)

    def for_weight(self, weight: float, rows: Rows) -> Self:
        if self._size > (most := max(1, int(rows.effective_size / _FEWEST_COMPONENT_ROWS))):
            return self.replace(components=most).for_weight(weight, rows)
        if weight == 0:
            return self.replace(restarts=1, tries=None)
        if self.restarts is not None:
            return self
        restarts = _RESTARTS * min(1, math.sqrt(_ROWS_FOR_ALL_RESTARTS / len(rows)) + _FEWEST_RESTARTS_SHARE)
        components = min(max(_COMPONENTS_PER_COLUMN * rows.x.shape[1], _FEWEST_COMPONENTS), _COMPONENTS)
        wanted = round(weight * min(restarts, components / self._size))
        return self.replace(restarts=1 if self._size == 1 and rows.n_states < 3 else max(1, wanted))

    def grown(self, ratio: float, rows: Rows) -> Self:
        """The richer mixture that `ratio` times as many rows might bear."""
        size = min(round(self._size * min(ratio, _MOST_GROWTH) ** _GROWTH), _COMPONENTS // 2, most_components(rows))
        return self.replace(components=max(size, self._size))

    def for_more_rows(self, ratio: float, rows: Rows) -> list[Estimator]:
        grown = self.grown(ratio, rows)
        return [self] if grown == self else [self, grown]

    @property
    def is_rich(self) -> bool:
        """Whether it has so many components that they follow the density's shape, and not its clusters."""
        return self._size > MANY_COMPONENTS

    def check(self, description: Description, transforms: bool) -> None:
        if self.components is not None and np.max(self.components) > description.rows:
            raise InputError(f"params.components cannot be more than the {description.rows} rows")
        for estimator, _ in self.given_members or ():
            estimator.check(description, transforms)

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        for estimator, _ in self.given_members or ():
            yield from estimator.memory_needs(n_rows, n_columns, folds, folds_at_once)
        if self.components is not None:
            size, copies = int(np.max(self.components)), folds + (self.restarts or 1) * (self.tries or 1)
            # Four matrices for each component that is kept, and at worst six numbers for each pair in a run.
            floats = size * (4 * copies * n_columns**2 + 6 * min(n_rows, MOST_ROWS) * folds_at_once)
            yield MemoryNeed(f"{size:,} components need", floats, "lower params.components, or leave it out")
