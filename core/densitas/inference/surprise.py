"""How improbable a row is under a density, and each of its cells given the rest, in nats.

Numbers are measured behind a warp that makes each about standard normal. So units do not matter, and a skewed column's
long tail is no stranger than its short one. A point mass counts by its probability, however high its density.
"""

from typing import NamedTuple

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.densities.mixture import Mixture
from densitas.densities.warp import Warp
from densitas.inference.view import View

IMPOSSIBLE = 1e300  # the surprise of a row outside the bounds
UNREACHED = IMPOSSIBLE / 10  # that of a row within them where the density is 0, as between compact kernels
BLOCK_CELLS = 200_000  # that callers score or sum at once: each takes some hundred bytes of working memory
EVERY_ROW = -np.inf  # the screen that every row passes
# Leaving out a state costs a pass, and another for each so many of its values. Past so many passes, rows are screened.
_STATES_PER_PASS, _MOST_STATE_PASSES = 10, 8
# So are those of a model whose cells cost more than this, if its columns are few enough for one to sway the whole row.
_MOST_UNSCREENED_NS, _MOST_SCREENED_COLUMNS = 30_000, 16
_SCREENED_SHARE, _SCREENING_ROWS = 0.15, 500  # of rows pass the screen, as judged on this many


class Surprises(NamedTuple):
    """For n rows of d columns."""

    log_density: Floats  # (n,), as `View.log_density` gives it
    rows: Floats  # (n,)
    cells: Floats | None  # (n, d), with NaN for a blank


def choose_screen(view: View, warp: Warp | None, values: Floats) -> float | None:
    """The `screen` for `surprises` that a model can afford, from some held-out rows.

    All numbers' cells together cost about three passes, but each state's costs one or more. Any density but a
    mixture would need a marginal for each column.
    """
    if len(view.columns) < 2 or not all(isinstance(part, Mixture) for part in view.density.parts):
        return None
    is_dear = view.density.derivatives_cost > _MOST_UNSCREENED_NS and len(view.columns) <= _MOST_SCREENED_COLUMNS
    if not is_dear and (1 + view.schema.state_sizes / _STATES_PER_PASS).sum() <= _MOST_STATE_PASSES:
        return EVERY_ROW
    return float(np.quantile(surprises(view, warp, values[:_SCREENING_ROWS]).rows, 1 - _SCREENED_SHARE))


def surprises(
    view: View, warp: Warp | None, values: Floats, screen: float | None = None, own: Ints | None = None
) -> Surprises:
    """Of each row's observed cells.

    Args:
        view, warp: The density, and the warp behind which numbers are measured.
        values: The rows.
        screen: None for no cells' surprises, or `EVERY_ROW`. Otherwise they are found only in rows whose own surprise
            is greater, and that have all their states, which are dear to sum out; and in rows with a value that was
            never seen. Other rows' cells get −∞.
        own: If these are training rows: their numbers, so that each loses its own kernel.
    """
    schema, density = view.schema, view.density
    batch, terms = schema.encode(values)
    if own is None:
        latent = view.batch_log_density(batch)
    else:
        latent = density.combine(batch, lambda part, x: part.log_density_without_own(x, own))
    log_density, (numbers, states) = latent + terms.sum(axis=1), schema.places.T
    has_state = states >= 0
    lacks_state = np.isnan(batch[:, states[has_state]])  # a blank, or a value that was never seen
    terms[:, has_state] = np.where(lacks_state, terms[:, has_state], 0)  # a point mass's width does not count
    with np.errstate(invalid="ignore", divide="ignore"):
        log_jacobian = 0.0 if warp is None else warp.forward(batch)[1]
        rows = np.fmin(log_jacobian - latent - terms.sum(axis=1), UNREACHED)
        rows[terms.min(axis=1) == -np.inf] = IMPOSSIBLE
        if screen is None:
            return Surprises(log_density, rows, None)
        cells = np.full(values.shape, -np.inf)
        passes_screen = (screen == EVERY_ROW) | ((rows > screen) & ~lacks_state.any(axis=1))
        has_unseen = (lacks_state & ~np.isnan(values[:, has_state])).any(axis=1)
        if len(chosen := np.flatnonzero(passes_screen | has_unseen)):
            parts = _batch_surprises(view, warp, batch[chosen], latent[chosen])
            found = parts[:, numbers] + parts[:, states] - terms[chosen]
            cells[chosen] = np.where(terms[chosen] == -np.inf, IMPOSSIBLE, np.nan_to_num(found, posinf=0, neginf=0))
    return Surprises(log_density, rows, np.where(np.isnan(values), np.nan, cells))


def _batch_surprises(view: View, warp: Warp | None, batch: Floats, log_density: Floats) -> Floats:
    """Of each cell of a batch, and then a column of zeros, for a column that has no number or no state."""
    parts = np.zeros((len(batch), batch.shape[1] + 1))
    parts[:, :-1] = view.density.log_densities_without_each(batch) - log_density[:, None]
    if warp is not None:
        derivatives = np.ones((len(batch), 3, view.density.n_numbers))
        warp.forward(batch, derivatives)
        parts[:, : view.density.n_numbers] += np.log(derivatives[:, 0])
    return parts
