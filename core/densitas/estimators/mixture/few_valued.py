"""Whether a numeric column of few values is better modelled as states or as a number.

As states, each value has exactly its own probability, but nothing is learnt from their order. As a number, the column
can drive another in a straight line, as a count or a designed grid does. Small mixtures on held-out rows decide.
"""

import numpy as np

from densitas.arrays import Floats
from densitas.estimators.mixture.runs import has_too_many_gaps, run_em
from densitas.numerics.em import Covariance
from densitas.numerics.parallel import parallel_map
from densitas.numerics.statistics import log_sum_exp
from densitas.selection.folds import k_folds
from densitas.selection.preparation import Preparation
from densitas.selection.rows import Rows

_ALWAYS_STATES = 2  # values, which have no order to learn from
_TRIAL_ROWS, _HELD_OUT_ROWS, _FOLDS = 1800, 600, 3  # enough to see a gain of a few hundredths of a nat
_MOST_SINGLE_TRIALS = 8  # columns that are tried one at a time. More are tried only all together
_ROWS_PER_COMPONENT = (400, 40)  # of the two mixtures whose average is scored: a simple one and a rich one
# What a number must gain over states, whose probabilities sum to exactly 1: nats a row, and in all.
_LEAST_GAIN, _LEAST_TOTAL_GAIN = 0.02, 3.0
# From this many values a number may lose instead, since their order is worth more to predictions than the joint score
# shows. The most is about twice the noise in that score, on a small table of tight clusters.
_FEWEST_ORDERED, _LEAST_WORTH_OF_ORDER, _MOST_WORTH_OF_ORDER = 6, 0.05, 0.5


def choose_schema(preparation: Preparation) -> Rows:
    """The training rows, with each few-valued column modelled in the way that suits it."""
    numbers = preparation.numbers if preparation.transforms else {}
    few = frozenset(j for j, number in numbers.items() if number.is_few_valued)
    doubtful = [j for j in sorted(few) if numbers[j].n_values > _ALWAYS_STATES]
    if not doubtful:
        return preparation.rows(masses_are_states=True, all_states=few)
    n = len(preparation.values)
    some = np.sort(np.random.default_rng(preparation.seed).choice(n, min(n, _TRIAL_ROWS), replace=False))
    least_gain = max(_LEAST_GAIN, _LEAST_TOTAL_GAIN / min(n, _HELD_OUT_ROWS))
    bonuses = dict.fromkeys(doubtful, -least_gain)
    if len(numbers) > len(few) and (ordered := [j for j in doubtful if numbers[j].n_values >= _FEWEST_ORDERED]):
        as_numbers = preparation.rows(masses_are_states=True, all_states=few - set(ordered), some=some)
        bonuses |= zip(ordered, _worth_of_order(as_numbers, ordered).tolist(), strict=True)
    scores: dict[frozenset[int], float] = {}

    def attempt(*choices: frozenset[int]) -> None:
        new = [states for states in dict.fromkeys(choices) if states not in scores]
        trials = [preparation.rows(masses_are_states=True, all_states=states, some=some) for states in new]
        for states, score in zip(new, parallel_map(_held_out_score, trials), strict=True):
            scores[states] = score + sum(bonuses[j] for j in few - states)

    singles = doubtful if len(doubtful) <= _MOST_SINGLE_TRIALS else []
    attempt(few, few - set(doubtful), *(few - {j} for j in singles))
    attempt(few - {j for j in singles if scores[few - {j}] > scores[few]})
    return preparation.rows(masses_are_states=True, all_states=max(scores, key=scores.__getitem__))


def _worth_of_order(rows: Rows, columns: list[int]) -> Floats:
    """In nats, what each of `columns` adds to the rest of them in a linear regression of the other numbers."""
    covariance, own = rows.warped("power").gaussian.pooled_covariance, rows.source.schema.places[columns, 0]
    given_all, given_own = np.diag(np.linalg.inv(covariance))[own], np.diag(np.linalg.inv(covariance[np.ix_(own, own)]))
    information = (np.log(given_all / given_own) - (len(covariance) - len(own)) / len(rows)) / 2  # less chance's share
    return np.asarray((_LEAST_WORTH_OF_ORDER + information.clip(0)).clip(max=_MOST_WORTH_OF_ORDER))


def _held_out_score(rows: Rows) -> float:
    total = weight = 0.0
    for fold in k_folds(rows, _FOLDS)[: int(np.ceil(_FOLDS * _HELD_OUT_ROWS / len(rows)))]:
        warped = fold.train.warped("power")
        sizes = [1 + len(fold.train) // per_component for per_component in _ROWS_PER_COMPONENT]
        form: Covariance = "diagonal" if has_too_many_gaps(fold.train, 10 * sizes[-1]) else "full"
        latents = [warped.with_background(run_em(warped, size, form, None)) for size in sizes]
        log_densities = log_sum_exp(np.array([warped.unwarp(latent).log_density(fold.test.x) for latent in latents]))
        total += fold.share * float(fold.test.weights @ (log_densities + rows.source.log_terms[fold.test.index]))
        weight += fold.share
    return total / weight
