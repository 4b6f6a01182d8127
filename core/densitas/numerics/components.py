"""Every Student-t component of a mixture at a block of rows, with unobserved (NaN) cells marginalised.

Components are held in tiles. One matrix product whitens a block of rows for a whole tile, and every loop after it
runs along the tile's components in SIMD lanes.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from densitas.arrays import Bools, Floats, Ints
from densitas.numerics.compiled import compiled, exp, log, on_demand, student_exponent

_TILE_FLOATS = 1024  # of whitened residuals, for one row: a block of rows then stays in the L2 cache
_LANES = 16  # a tile's width is a multiple of this, so that its loops leave no scalar remainder
_FARTHEST = 1e300  # squared distance
_NO_TERM = -1e308  # the log-density of a tile's padding
_NEGLIGIBLE = -400.0  # nats under the largest term. Smaller terms become 0, which spares later products from subnormals
_LARGEST_LOG_RATIO = 600.0  # whose exponential can still be summed


class Tiles(NamedTuple):
    """A mixture's numeric parameters. There are T tiles of B components, in d columns."""

    centre: Floats  # (d,), taken off each row first, so that an offset costs no digits
    whitenings: Floats  # (T, d, d·B): entry [t, j, i·B + b] is W[i, j], where the precision P is WᵀW
    whitened_means: Floats  # (T, d, B): W·(mean − centre)
    log_peaks: Floats  # (T, d + 1, B): log(weight × |W| × the t's constant in that many observed columns)
    dofs: Floats  # (T, B)
    is_diagonal: Bools  # (T,): whether none of the tile's components has a correlation, so that gaps are cheap
    precisions: Floats  # as `whitenings`, for P. It is empty until `with_precisions`
    weighted_means: Floats  # (T, d, B): P·(mean − centre)

    @classmethod
    def of(cls, log_weights: Floats, means: Floats, whitenings: Floats, dofs: Floats) -> "Tiles":
        """Lay out K components, from their inverse Cholesky factors."""
        size, d = means.shape
        count = math.ceil(size / max(_LANES, _TILE_FLOATS // max(d, 1)))
        width = size if count == 1 else _LANES * math.ceil(size / count / _LANES)
        taken = np.minimum(np.arange(math.ceil(size / width) * width), size - 1).reshape(-1, width)
        centre = means[log_weights.argmax()]
        log_peaks = (log_weights + np.log(np.einsum("kii->ki", whitenings)).sum(1))[:, None] + log_constants(dofs, d)
        log_peaks = log_peaks[taken]
        log_peaks.reshape(-1, d + 1)[size:] = _NO_TERM
        whitened_means = np.einsum("kij,kj->ki", whitenings, means - centre)
        matrices = np.ascontiguousarray(whitenings[taken].transpose(0, 3, 2, 1)).reshape(len(taken), d, d * width)
        means, log_peaks = (np.ascontiguousarray(part.swapaxes(1, 2)) for part in (whitened_means[taken], log_peaks))
        is_diagonal, nothing = (np.count_nonzero(whitenings, axis=(1, 2)) == d)[taken].all(axis=1), np.empty((0, 0, 0))
        return cls(centre.copy(), matrices, means, log_peaks, dofs[taken], is_diagonal, nothing, nothing)

    def with_precisions(self) -> "Tiles":
        """With what derivatives and unobserved cells need."""
        (count, width), d = self.dofs.shape, len(self.centre)
        transposed = np.ascontiguousarray(self.whitenings.reshape(count, d, d, width).transpose(0, 3, 1, 2))
        precisions = np.ascontiguousarray((transposed @ transposed.swapaxes(2, 3)).transpose(0, 2, 3, 1))
        weighted_means = np.ascontiguousarray(np.einsum("tbji,tib->tjb", transposed, self.whitened_means))
        return self._replace(precisions=precisions.reshape(count, d, d * width), weighted_means=weighted_means)


def log_constants(dofs: Floats, d: int) -> Floats:
    """(K, d + 1): the logarithm of each component's normalising constant in 0, 1, … d columns."""
    distinct, index = np.unique(dofs, return_inverse=True)
    dof, columns = np.where(np.isinf(distinct), 1, distinct)[:, None], np.arange(d + 1)
    student = gammaln((dof + columns) / 2) - gammaln(dof / 2) - columns / 2 * np.log(dof * np.pi)
    return np.where(np.isinf(distinct)[:, None], -columns / 2 * math.log(2 * math.pi), student)[index]


@compiled
def _centred(x: Floats, centre: Floats) -> tuple[Floats, Ints]:
    """x − centre with 0 in each gap; and each row's unobserved columns, and then their count."""
    n, d = len(x), len(centre)
    centred, gaps = np.empty((n, d)), np.empty((n, d + 1), np.int64)
    for i in range(n):
        m = 0
        for j in range(d):
            is_gap = x[i, j] != x[i, j]
            centred[i, j] = 0.0 if is_gap else x[i, j] - centre[j]
            if is_gap:
                gaps[i, m], m = j, m + 1
        gaps[i, d] = m
    return centred, gaps


@on_demand
def _marginalise(z: Floats, tiles: Tiles, t: int, gaps: Ints, factor: Floats, shift: Floats) -> None:
    """Move a row's unobserved cells to their conditional means, in each component of tile t.

    `z`, (d, B), is its whitened residual, and is updated. `shift[:m]` gets the moves, and `shift[-1]` ½·log|P_mm|.
    `factor` gets the Cholesky factor of P_mm, with its diagonal inverted.
    """
    (d, width), m = z.shape, gaps[-1]
    whitening, precision = tiles.whitenings[t].reshape(d, d, width), tiles.precisions[t].reshape(d, d, width)
    for b in range(width):
        shift[d, b] = 0.0
    if tiles.is_diagonal[t]:
        for i in range(m):
            j = gaps[i]
            for b in range(width):
                factor[i, i, b] = 1 / whitening[j, j, b]
                shift[i, b], z[j, b] = -z[j, b] * factor[i, i, b], 0.0
                shift[d, b] += log(whitening[j, j, b])
        return
    for i in range(m):
        for j in range(i + 1):
            for b in range(width):
                factor[i, j, b] = precision[gaps[i], gaps[j], b]
            for k in range(j):
                for b in range(width):
                    factor[i, j, b] -= factor[i, k, b] * factor[j, k, b]
            if j < i:
                for b in range(width):
                    factor[i, j, b] *= factor[j, j, b]
        for b in range(width):
            factor[i, i, b] = 1 / math.sqrt(max(factor[i, i, b], 1e-15 * precision[gaps[i], gaps[i], b]))
            shift[d, b] -= log(factor[i, i, b])
            shift[i, b] = 0.0
        for j in range(gaps[i], d):
            for b in range(width):
                shift[i, b] -= whitening[gaps[i], j, b] * z[j, b]
        for k in range(i):
            for b in range(width):
                shift[i, b] -= factor[i, k, b] * shift[k, b]
        for b in range(width):
            shift[i, b] *= factor[i, i, b]
    for i in range(m - 1, -1, -1):
        for k in range(i + 1, m):
            for b in range(width):
                shift[i, b] -= factor[k, i, b] * shift[k, b]
        for b in range(width):
            shift[i, b] *= factor[i, i, b]
        for j in range(gaps[i], d):
            for b in range(width):
                z[j, b] += whitening[gaps[i], j, b] * shift[i, b]


@compiled
def _tile_terms(
    whitened: Floats, gaps: Ints, tiles: Tiles, t: int, factor: Floats, shift: Floats, distances: Floats, terms: Floats
) -> None:
    """For some rows in tile t, from their centred values times the whitenings: their squared distances, (n, B), and
    each component's weighted log-density, which is added to that tile's part of `terms`."""
    n, d, width = whitened.shape
    means, log_peaks, dofs, first = tiles.whitened_means[t], tiles.log_peaks[t], tiles.dofs[t], np.uint64(t * width)
    for i in range(n):
        m = gaps[i, d]
        for b in range(width):
            distances[i, b] = 0.0
        if m:
            for j in range(d):
                for b in range(width):
                    whitened[i, j, b] -= means[j, b]
            _marginalise(whitened[i], tiles, t, gaps[i], factor, shift)
            for j in range(d):
                for b in range(width):
                    distances[i, b] += whitened[i, j, b] ** 2
            for b in range(np.uint64(width)):
                terms[i, first + b] -= shift[d, b]
        else:
            for j in range(d):
                for b in range(width):
                    distances[i, b] += (whitened[i, j, b] - means[j, b]) ** 2
        for b in range(np.uint64(width)):
            distances[i, b] = min(distances[i, b], _FARTHEST)
            terms[i, first + b] += log_peaks[d - m, b] - student_exponent(distances[i, b], dofs[b], d - m)


@compiled
def _room(gaps: Ints, width: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Buffers for the whitened rows, their distances, and `_marginalise`'s factor and shift."""
    n, d, m = len(gaps), gaps.shape[1] - 1, 0
    for i in range(n):
        m = max(m, gaps[i, d])
    return np.empty((n, d, width)), np.empty((n, width)), np.empty((m, m, width)), np.empty((d + 1, width))


@compiled
def _project(centred: Floats, matrices: Floats, out: Floats) -> None:
    if out.size:
        np.dot(centred, matrices, out.reshape(len(out), matrices.shape[1]))


@compiled
def add_log_terms(x: Floats, tiles: Tiles, terms: Floats) -> None:
    """Add each component's log(weight × density) to `terms`, (n, T·B). Columns of `x` past the d-th are ignored."""
    centred, gaps = _centred(x, tiles.centre)
    whitened, distances, factor, shift = _room(gaps, tiles.dofs.shape[1])
    for t in range(len(tiles.dofs)):
        _project(centred, tiles.whitenings[t], whitened)
        _tile_terms(whitened, gaps, tiles, t, factor, shift, distances, terms)


@compiled
def _inverse_diagonal(factor: Floats, m: int, g: int, solved: Floats, out: Floats) -> None:
    """Entry g of the diagonal of P_mm⁻¹, from `_marginalise`'s factor L: the squared length of column g of L⁻¹."""
    for b in range(len(out)):
        solved[g, b], out[b] = factor[g, g, b], factor[g, g, b] ** 2
    for i in range(g + 1, m):
        for b in range(len(out)):
            solved[i, b] = 0.0
        for k in range(g, i):
            for b in range(len(out)):
                solved[i, b] -= factor[i, k, b] * factor[i, i, b] * solved[k, b]
        for b in range(len(out)):
            out[b] += solved[i, b] ** 2


@compiled
def condition(x: Floats, tiles: Tiles, lines: Ints, terms: Floats, locations: Floats, squared_scales: Floats) -> None:
    """`add_log_terms`; and some gaps' conditional locations and squared scales, each (those gaps, T·B).

    `lines`, (n, d), has each such gap's line in those, and −1 for any other cell.
    """
    centred, gaps = _centred(x, tiles.centre)
    d, width = centred.shape[1], tiles.dofs.shape[1]
    whitened, distances, factor, shift = _room(gaps, width)
    solved, variances = np.empty((d, width)), np.empty(width)
    for t in range(len(tiles.dofs)):
        _project(centred, tiles.whitenings[t], whitened)
        dofs, first = tiles.dofs[t], np.uint64(t * width)
        for i in range(len(x)):
            row, m = slice(i, i + 1), gaps[i, d]
            _tile_terms(whitened[row], gaps[row], tiles, t, factor, shift, distances, terms[row])
            for g in range(m):
                line, centre = lines[i, gaps[i, g]], tiles.centre[gaps[i, g]]
                if line < 0:
                    continue
                _inverse_diagonal(factor, g + 1 if tiles.is_diagonal[t] else m, g, solved, variances)
                for b in range(np.uint64(width)):
                    locations[line, first + b] = centre + shift[g, b]
                    widening = 1 + (distances[0, b] - (d - m)) / (dofs[b] + (d - m))
                    squared_scales[line, first + b] = variances[b] * widening


@compiled
def responsibilities(terms: Floats, out: Floats) -> None:
    """Write the logarithm of each row's sum of exponentials to `out`, and turn `terms` into shares of that sum."""
    for i in range(len(terms)):
        top, total = _NO_TERM, 0.0
        for k in range(terms.shape[1]):
            top = terms[i, k] if terms[i, k] > top else top
        for k in range(terms.shape[1]):
            terms[i, k] = exp(terms[i, k] - top) if terms[i, k] - top > _NEGLIGIBLE else 0.0
            total += terms[i, k]
        for k in range(terms.shape[1]):
            terms[i, k] *= 1 / total
        out[i] = top + math.log(total)


@compiled
def _observed_precision(
    slopes: Floats, tiles: Tiles, t: int, gaps: Ints, factor: Floats, shift: Floats, diagonal: Floats
) -> None:
    """For one row, after `_marginalise`: turn `slopes` from P·(x − centre) into the marginal's P·(x − mean), and
    write the diagonal of the marginal's precision, P_jj − P_jm·P_mm⁻¹·P_mj. Each is (d, B)."""
    (d, width), m = slopes.shape, 0 if tiles.is_diagonal[t] else gaps[-1]
    precision, means, solved = tiles.precisions[t].reshape(d, d, width), tiles.weighted_means[t], np.empty((m, width))
    for j in range(d):
        for b in range(width):
            slopes[j, b] -= means[j, b]
            diagonal[j, b] = precision[j, j, b]
        for i in range(m):
            for b in range(width):
                slopes[j, b] += precision[gaps[i], j, b] * shift[i, b]
                solved[i, b] = precision[gaps[i], j, b]
            for k in range(i):
                for b in range(width):
                    solved[i, b] -= factor[i, k, b] * solved[k, b]
            for b in range(width):
                solved[i, b] *= factor[i, i, b]
                diagonal[j, b] -= solved[i, b] ** 2


@compiled
def average_over_components(x: Floats, tiles: Tiles, terms: Floats, leaves_out: bool, out: Floats) -> None:
    """Sums over the components, of the density's derivatives or of its values with one cell left out.

    `terms`, (n, T·B), holds what to add to each component's log-density. `out` is (n, 2·d + 1), and gets the
    log-density last. Before it come the gradient and the diagonal of the Hessian; or, if `leaves_out`, first the
    log-density of the row without each cell in turn. Entries for unobserved cells mean nothing.
    """
    centred, gaps = _centred(x, tiles.centre)
    (n, d), width = centred.shape, tiles.dofs.shape[1]
    whitened, distances, factor, shift = _room(gaps, width)
    slopes, diagonal, resp, per_component = (
        np.empty((n, d, width)),
        np.empty((d, width)),
        np.empty(width),
        np.empty((2, width)),
    )
    tops = np.full(n, _NO_TERM)
    for i in range(n):
        for j in range(2 * d + 1):
            out[i, j] = 0.0
    for t in range(len(tiles.dofs)):
        _project(centred, tiles.whitenings[t], whitened)
        _project(centred, tiles.precisions[t], slopes)
        dofs, log_peaks = tiles.dofs[t], tiles.log_peaks[t]
        for i in range(n):
            row, observed = slice(i, i + 1), d - gaps[i, d]
            _tile_terms(whitened[row], gaps[row], tiles, t, factor, shift, distances, terms[row])
            _observed_precision(slopes[i], tiles, t, gaps[i], factor, shift, diagonal)
            own, top = terms[i, t * width : (t + 1) * width], tops[i]
            for b in range(width):
                top = own[b] if own[b] > top else top
            for j in range(2 * d + 1):  # the sums so far were relative to the largest term so far
                out[i, j] *= math.exp(tops[i] - top)
            tops[i], total = top, 0.0
            for b in range(width):
                resp[b] = exp(own[b] - top) if own[b] - top > _NEGLIGIBLE else 0.0
                total += resp[b]
            out[i, 2 * d] += total
            if leaves_out:
                for b in range(width):
                    per_component[0, b] = own[b] - top + student_exponent(distances[0, b], dofs[b], observed)
                    per_component[0, b] += log_peaks[max(observed - 1, 0), b] - log_peaks[observed, b]
                for j in range(d):
                    total = 0.0
                    for b in range(width):
                        rest = max(distances[0, b] - slopes[i, j, b] ** 2 / diagonal[j, b], 0.0)
                        term = (
                            per_component[0, b]
                            - 0.5 * log(diagonal[j, b])
                            - student_exponent(rest, dofs[b], observed - 1)
                        )
                        total += exp(min(term, _LARGEST_LOG_RATIO))
                    out[i, j] += total
                continue
            for b in range(width):
                per_component[0, b] = 1.0 if dofs[b] == np.inf else (dofs[b] + observed) / (dofs[b] + distances[0, b])
                per_component[1, b] = 1 + 2 / (dofs[b] + observed)
            for j in range(d):
                first = second = 0.0
                for b in range(width):
                    slope = -per_component[0, b] * slopes[i, j, b]
                    first += resp[b] * slope
                    second += resp[b] * (slope * slope * per_component[1, b] - per_component[0, b] * diagonal[j, b])
                out[i, j] += first
                out[i, d + j] += second
    for i in range(n):
        total = out[i, 2 * d]
        for j in range(d):
            out[i, j] = tops[i] + math.log(out[i, j]) if leaves_out else out[i, j] / total
            out[i, d + j] = out[i, d + j] / total - out[i, j] ** 2
        out[i, 2 * d] = tops[i] + math.log(total)
