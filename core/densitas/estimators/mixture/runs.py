"""One run of EM on the training rows."""

import numpy as np

from densitas.densities.mixture import Mixture
from densitas.densities.mixture_fitting import fit_mixture
from densitas.numerics.em import Covariance
from densitas.numerics.states.tree import Tree
from densitas.selection.rows import Rows, WarpedRows

MOST_ROWS = 180_000  # in one run, which bounds its time and memory. Each restart draws its own
_MOST_ROWS_OF_ONE = 1_000_000  # for a single component, which has no restarts to share the rows among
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


def run_em(warped: WarpedRows, components: int, covariance: Covariance, dof: float | None, run: int = 0) -> Mixture:
    """The mixture that the `run`-th random start leads to."""
    rows = warped.rows
    z, weights = warped.draw(MOST_ROWS if components > 1 else _MOST_ROWS_OF_ONE, run, components)
    rng = rows.rng(components, run, *f"{warped.kind} {covariance}".encode())
    return fit_mixture(z, weights, components, rng, covariance, dof, rows.source.resolutions, _tree(rows, run, rng))
