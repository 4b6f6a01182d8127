import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.selection.helpers import training_rows

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 3, n),
    "heavy": lambda rng, n: rng.standard_cauchy(n),
    "flat": lambda rng, n: rng.random(n),
    "far modes": lambda rng, n: rng.normal(size=n) + 1e6 * (np.arange(n) % 2),
    "binary": lambda rng, n: np.arange(n) % 3 == 0,
    "zeros": lambda rng, n: rng.exponential(size=n) * (np.arange(n) % 2),
    "sentinel": lambda rng, n: np.where(np.arange(n) % 3, rng.normal(size=n), -999),
    "censored": lambda rng, n: np.r_[0, rng.normal(size=n).clip(-1, 1)],
}


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(list(COLUMNS)),
    st.sampled_from(["linear", "power", "quantile"]),
    st.sampled_from([5, 12, 60, 900]),
    st.sampled_from([(False, False), (True, False), (False, True), (True, True)]),
    st.sampled_from([1e-20, 1, -1e20]),
    st.booleans(),
)
def test_a_warp_rises_and_inverts(column, kind, n, bounded, unit, masses_are_states):
    x = COLUMNS[column](np.random.default_rng(n), n) * float(unit)
    bounds = {"x0": (x.min() if bounded[0] else None, x.max() if bounded[1] else None)}
    rows = training_rows(x, masses_are_states, bounds=bounds)
    warp, ordered = rows.warped(kind).warp, np.sort(rows.x[~np.isnan(rows.x[:, 0]), 0])
    lower, upper, _, lower_inset, upper_inset = warp.edges[0]
    inner = ordered[(ordered > lower + lower_inset) & (ordered < upper - upper_inset), None]
    assert len(inner) >= 0.97 * len(ordered) - 4  # the density is flat across the insets, so they must be all but empty
    as_sent = rows.source.schema.encode(x[:, None])[0][:, :1]
    assert np.isfinite(np.column_stack(warp.forward(as_sent[~np.isnan(as_sent[:, 0])]))).all()
    z = warp.forward(inner)[0]
    assert (np.diff(z[:, 0]) >= 0).all()
    assert warp.inverse(z) == pytest.approx(inner, rel=1e-5, abs=1e-3 * min(np.ptp(x), abs(unit)))
