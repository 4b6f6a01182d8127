"""One run of EM on the training rows."""

import numpy as np

from densitas.densities.mixture import Mixture
from densitas.densities.mixture_fitting import fit_mixture
from densitas.numerics.em import Covariance
from densitas.numerics.states.tree import Tree
from densitas.selection.rows import Rows, WarpedRows

MOST_ROWS = 180_000  # in one run, which bounds its time and memory. Each restart draws its own
_MOST_ROWS_OF_ONE = 1_000_000  # for a single component, which has no restarts to share the rows among
# About a quarter of a second of one run. More rows than these do not count, since all work then grows with them.
_MOST_GAP_WORK, _ROWS_THAT_COUNT, _PAIRS_PER_ROW = 2e7, 3000, 5
_TREE_NOISE = 0.5  # the standard deviation of the logarithm of the factor on each edge's gain, in a restart


def _tree(rows: Rows, run: int, rng: np.random.Generator) -> Tree | None:
    """The first run has the best tree. Later ones have nearly as good ones, so that their average has more edges."""
    if not rows.n_states:
        return None
    if run == 0:
        return rows.best_tree
    noise = np.tril(rng.normal(0, _TREE_NOISE, rows.edge_gains.shape))
    preference = rows.source.schema.state_sizes * rng.lognormal(0, _TREE_NOISE, rows.n_states)
    return rows.tree(rows.edge_gains * np.exp(noise + noise.T), preference)


def has_too_many_gaps(rows: Rows, components: int) -> bool:
    """Whether so many numbers are unobserved in a row that a run with correlations would take too long.

    Each pair of a row and a component costs the cube of the row's gaps. Without correlations, gaps cost nothing.
    """
    gaps = np.isnan(rows.x[:: 1 + len(rows) // 1000, : rows.n_numbers]).sum(axis=1)
    work = float((gaps**3.0).mean()) * (min(components, _PAIRS_PER_ROW) + components / 10)
    return work * min(len(rows), _ROWS_THAT_COUNT) > _MOST_GAP_WORK


def run_em(warped: WarpedRows, components: int, covariance: Covariance, dof: float | None, run: int = 0) -> Mixture:
    """The mixture that the `run`-th random start leads to."""
    rows = warped.rows
    z, weights = warped.draw(MOST_ROWS if components > 1 else _MOST_ROWS_OF_ONE, run, components)
    rng = rows.rng(components, run, *f"{warped.kind} {covariance}".encode())
    guesses_gaps = rows.has_gaps and components > 1 and rows.n_numbers > 1 and not has_too_many_gaps(rows, 1)
    tree, gaussian = _tree(rows, run, rng), warped.gaussian if guesses_gaps else None
    return fit_mixture(z, weights, components, rng, covariance, dof, rows.source.resolutions, tree, gaussian)
