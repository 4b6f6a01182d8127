"""The types of parameter that several methods share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from densitas.errors import InputError
from densitas.estimators.lookup import method_of
from densitas.selection.estimator import Estimator, Member

_MOST_MEMBERS = 64  # several times what a search reports


def expects(description: str) -> WrapValidator:
    """One plain complaint for a union, in place of one for each of its branches."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"must be {description}") from None

    return WrapValidator(validate)


# The range keeps squares and fourth powers within a float.
Positive = Annotated[float, Field(ge=1e-60, le=1e60, strict=True)]
Positives = Annotated[list[Positive], Field(min_length=1, fail_fast=True)]
PositiveGrid = Annotated[Positive | Positives, expects("a positive number (1e-60 to 1e60), or a list of them")]
Count = Annotated[int, Field(ge=1, le=100_000, strict=True)]
ClusterSize = Annotated[
    Annotated[int, Field(ge=3, le=100_000, strict=True)] | None,
    Field(description="Centre the kernels on the means of clusters of at least this many rows, so that no row is kept"),
]
MemberList = Annotated[
    Annotated[list[dict[str, Any]], Field(min_length=1, max_length=_MOST_MEMBERS)] | None,
    Field(description="Each member's method, weight and own parameters, as a model reports them"),
]


def read_members(listed: Sequence[Mapping[str, Any]], method: str | None = None) -> list[Member]:
    """The members that `listed` spells out, with weights that sum to 1. With a `method`, all must be of that one."""
    members = []
    for place, entry in enumerate(listed):
        params, within = dict(entry), ("members", str(place))
        name, weight = params.pop("method", method), params.pop("weight", None)
        if (
            not isinstance(name, str)
            or name != (method or name)
            or type(weight) not in (int, float)
            or not 0 < weight < 1e9
        ):
            raise InputError(
                f"members.{place} needs a positive weight, and {f'the method {method}' if method else 'a method'}"
            )
        estimator = method_of(name, params, within)
        if not isinstance(estimator, Estimator) or not estimator.is_complete:
            raise InputError(f"members.{place} must give one value for each of its parameters, and for its warp")
        members.append(Member(estimator.replace(warp=estimator.warp or "none"), weight))
    if len({member.estimator.warp == "none" for member in members}) > 1:
        raise InputError('members: either all have the warp "none", or none has')
    total = sum(member.weight for member in members)
    return [Member(estimator, weight / total) for estimator, weight in members]


def write_members(members: Sequence[Member]) -> list[dict[str, Any]]:
    """The inverse of `read_members`, heaviest first."""
    ranked = sorted(members, key=lambda member: -member.weight)
    return [{"method": estimator.method, "weight": weight, **estimator.params()} for estimator, weight in ranked]
