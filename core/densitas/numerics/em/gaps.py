"""Unobserved numbers in EM, which are marginalised exactly.

With precision P, unobserved columns m and residual r, the conditional mean is r_m = −P_mm⁻¹·P_mo·r_o. The distance of
the completed row is the marginal distance of the observed cells, and log|Σ_oo| = log|Σ| + log|P_mm|. The M step adds
the conditional covariance P_mm⁻¹ to the scatter.
"""

import math

import numpy as np

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled
from densitas.numerics.em.arrays import DIAGONAL, Numbers
from densitas.numerics.triangular import factorise, invert_factored


@compiled
def fill_gaps(
    block: Floats, rows: Ints, numbers: Numbers, precision: Floats, form: int, resp: Floats, out: Floats, work: Floats
) -> None:
    """Put conditional means in the gaps of `block`, the (d, len(rows)) residuals of `rows` about one component.

    For the E step, `resp` is empty, and ½·log|P_mm| is subtracted from each row's entry in `out`. For the M step,
    `resp` times P_mm⁻¹ is added to `out`, a flattened d × d scatter matrix.
    """
    d, size = block.shape
    patterns, gaps = numbers.patterns, numbers.gaps
    for j in range(d):
        if form == DIAGONAL:  # the observed cells say nothing of a gap
            log_root, variance = 0.5 * math.log(precision[j, j]), 1 / precision[j, j]
            for a in range(size):
                if block[j, a] != block[j, a]:
                    out[j * d + j if len(resp) else a] += resp[a] * variance if len(resp) else -log_root
        for a in range(size):
            block[j, a] = block[j, a] if block[j, a] == block[j, a] else 0.0
    if form == DIAGONAL:
        return
    slopes = np.dot(precision, block, work[3, : block.size].reshape(d, size))
    factor, covariance = work[0, : d * d].reshape(d, d), work[1, : d * d].reshape(d, d)
    start = 0
    while start < size:
        pattern, stop = patterns[rows[start]], start + 1
        while stop < size and patterns[rows[stop]] == pattern:
            stop += 1
        m = d - int(numbers.n_observed[rows[start]])
        for i in range(m):
            for j in range(i + 1):
                factor[i, j] = precision[gaps[pattern, i], gaps[pattern, j]]
        factorise(factor, m)
        log_root = total_resp = 0.0
        if len(resp):
            for a in range(start, stop):
                total_resp += resp[a]
        elif m:
            for i in range(m):
                log_root += math.log(factor[i, i])
            for a in range(start, stop):
                out[a] -= log_root
        invert_factored(factor, m, covariance)
        for i in range(m):
            for j in range(m):
                target, source, entry = gaps[pattern, i], gaps[pattern, j], covariance[i, j]
                for a in range(np.uint64(start), np.uint64(stop)):
                    block[target, a] -= entry * slopes[source, a]
                if len(resp):
                    out[target * d + source] += total_resp * entry
        start = stop
