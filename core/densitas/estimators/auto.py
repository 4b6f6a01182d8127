"""The default method: every estimator, tried on the same folds, and stacked."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import model_validator

from densitas.columns import Description
from densitas.errors import InputError
from densitas.estimators.mixture.few_valued import choose_schema
from densitas.estimators.params import MemberList, read_members, write_members
from densitas.selection.cross_validation import CrossValidator
from densitas.selection.estimator import Estimator, Member, MemoryNeed, Method, Result
from densitas.selection.preparation import Preparation
from densitas.selection.rows import Rows

_FIRST_SHARE = 0.75  # of the search's time, roughly, that the first estimator takes


class Auto(Method):
    """A weighted average of whatever does best on held-out rows. No member holds a training row."""

    method: ClassVar[str] = "auto"
    models_whole_table: ClassVar[bool] = True

    members: MemberList = None

    @cached_property
    def given_members(self) -> list[Member] | None:
        return None if self.members is None else read_members(self.members)

    @model_validator(mode="after")
    def _check_members(self) -> Self:
        _ = self.given_members
        return self

    @property
    def is_fixed(self) -> bool:
        return False

    @property
    def stacks(self) -> bool:
        return True

    @property
    def wants_transform(self) -> bool | None:
        return self.given_members[0].estimator.wants_transform if self.given_members else None

    def check(self, description: Description, transforms: bool) -> None:
        for estimator, _ in self.given_members or ():
            estimator.check(description, transforms)

    def memory_needs(self, n_rows: int, n_columns: int, folds: int, folds_at_once: int) -> Iterator[MemoryNeed]:
        for estimator, _ in self.given_members or ():
            yield from estimator.memory_needs(n_rows, n_columns, folds, folds_at_once)

    def prepare(self, preparation: Preparation) -> Rows:
        return choose_schema(preparation)

    def search(self, cv: CrossValidator) -> list[Result]:
        is_plain = cv.rows.is_plain
        if self.given_members:
            estimators = [estimator for estimator, _ in self.given_members]
            if unfit := [one.method for one in estimators if not (is_plain or one.models_whole_table)]:
                raise InputError(f"params.members: {unfit[0]} cannot model categories, point masses or missing cells")
            return cv.evaluate(estimators)
        kinds = [kind for kind in Method.registry.values() if issubclass(kind, Estimator)]
        kinds = [kind for kind in kinds if is_plain or kind.models_whole_table]
        results: list[Result] = []
        start = 0.0
        for place, kind in enumerate(kinds):
            end = _FIRST_SHARE + (1 - _FIRST_SHARE) * place / (len(kinds) - 1) if len(kinds) > 1 else 1.0
            results, start = results + kind().compete(cv.within(start, end), results), end
        return results

    def report(self, members: Sequence[Member]) -> dict[str, Any]:
        return {"members": write_members(members)}
