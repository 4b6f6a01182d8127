import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from densitas.numerics.compiled import exp2, log

seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(st.floats(-1000, 1000))
def test_exp2_matches_the_library(x):
    assert exp2(x) == pytest.approx(2.0**x, rel=3e-15, abs=0)


@seeded
@given(st.floats(1e-300, 1e300))
def test_log_matches_the_library(x):
    assert log(x) == pytest.approx(math.log(x), rel=3e-15, abs=1e-15)


def test_exp2_stops_short_of_subnormals():
    assert exp2(-math.inf) == exp2(-1e300) == pytest.approx(2.0**-1000, rel=3e-15, abs=0)
