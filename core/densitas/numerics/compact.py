"""Sums of product kernels that are 0 beyond a half-width. A k-d tree finds the few that reach a point.

The tree is complete and is stored as a heap: node k has the children 2k and 2k + 1, and the root is node 1. Its leaves
are held column by column, and each loop runs along a leaf in SIMD lanes.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import Polynomial

from densitas.arrays import Floats, Ints
from densitas.numerics.compiled import compiled, in_order
from densitas.numerics.parallel import for_blocks

_MOST_LEAF_ROWS = 128  # smaller leaves fit a point's reach more closely, but take longer to find
_LANES = 16  # a leaf's rows are a multiple of this, so that its loops have no scalar remainder
_SCALE_ROWS = 256  # from which each column's scale is taken, to choose where to split
_NO_COLUMN = -1
_UNIFORM, _TRIANGULAR, _EPANECHNIKOV, _BIWEIGHT = range(4)

Tail = tuple[float, ...]


@dataclass(frozen=True)
class CompactKernel:
    """A symmetric density K on (−1, 1).

    Attributes:
        code: What the compiled loops know it by.
        profile: K(u)/K(0), for u from 0 to 1.
        draw: Takes a generator and a shape, and gives samples.
    """

    code: int
    profile: Polynomial
    draw: Callable[[np.random.Generator, tuple[int, ...]], Floats]

    @cached_property
    def peak(self) -> float:
        """K(0)."""
        return float(0.5 / self.profile.integ()(1))

    @cached_property
    def half_width(self) -> float:
        """How far it reaches when it is scaled to a standard deviation of 1."""
        return float((2 * self.peak * (self.profile * Polynomial([0, 0, 1])).integ()(1)) ** -0.5)

    @cached_property
    def tail(self) -> Tail:
        """The coefficients of v to v⁵ in the probability within v of an end."""
        coefficients = (self.profile(Polynomial([1, -1])) * self.peak).integ().coef[1:]
        return tuple(np.pad(coefficients, (0, 5 - len(coefficients))).tolist())

    def density(self, u: Floats) -> Floats:
        """K at each u."""
        return np.where(np.abs(u) < 1, self.peak * self.profile(np.minimum(np.abs(u), 1)), 0)


KERNELS = {
    "epanechnikov": CompactKernel(_EPANECHNIKOV, Polynomial([1, 0, -1]), lambda rng, n: 2 * rng.beta(2, 2, n) - 1),
    "triangular": CompactKernel(_TRIANGULAR, Polynomial([1, -1]), lambda rng, n: rng.triangular(-1, 0, 1, n)),
    "uniform": CompactKernel(_UNIFORM, Polynomial([1]), lambda rng, n: rng.uniform(-1, 1, n)),
    "biweight": CompactKernel(_BIWEIGHT, Polynomial([1, 0, -1]) ** 2, lambda rng, n: 2 * rng.beta(3, 3, n) - 1),
}


def sum_cost(cells: int) -> float:
    """Rough nanoseconds of one sum, for kernels of a usual width on centres with that many cells in all."""
    return 300 + cells / 12


class KernelTree(NamedTuple):
    """Weighted kernels, each narrowed by its own rate.

    In column j, kernel a gives the factor rateₐ·K(u)/K(0), with u = (xⱼ − centreₐⱼ)·rateₐ/half_widthⱼ. A column in
    which x is NaN gives none.
    """

    centres: Floats  # (leaves, d, rows)
    weights: Floats  # (leaves, rows): 0 for the rows that only fill a leaf
    rates: Floats  # (leaves, rows)
    boxes: Floats  # (nodes, 2, d): the least and the greatest centre under each node
    least_rates: Floats  # (nodes,)
    total_weights: Floats  # (nodes,)
    has_rates: bool

    @classmethod
    def of(cls, centres: Floats, weights: Floats, rates: Floats | None) -> Self:
        """Arrange the (n, d) `centres`, by halving each node along its widest column, in units of their scales."""
        n = len(centres)
        depth = max(0, math.ceil(math.log2(n / _MOST_LEAF_ROWS)))
        order = np.arange(2**depth * _LANES * math.ceil(n / 2**depth / _LANES))[None]
        columns = np.ascontiguousarray(centres.T)
        scales = np.maximum(
            np.diff(np.quantile(columns[:, :: 1 + n // _SCALE_ROWS], [0.1, 0.9], axis=1), axis=0).T, 1e-100
        )
        for _ in range(depth):
            held = columns.take(order, axis=1, mode="wrap")
            widest = held[(np.ptp(held, axis=2) / scales).argmax(axis=0), np.arange(len(order))]
            halves = np.argpartition(widest, order.shape[1] // 2, axis=1)
            order = np.take_along_axis(order, halves, axis=1).reshape(2 * len(order), -1)
        held = np.ascontiguousarray(columns.take(order, axis=1, mode="wrap").transpose(1, 0, 2))
        held_weights = np.where(order < n, weights[order % n], 0.0)
        held_rates = np.ones(order.shape) if rates is None else rates[order % n]
        boxes = np.stack([_heap(np.minimum, held.min(axis=2)), _heap(np.maximum, held.max(axis=2))], axis=1)
        least_rates, totals = _heap(np.minimum, held_rates.min(axis=1)), _heap(np.add, held_weights.sum(axis=1))
        return cls(held, held_weights, held_rates, boxes, least_rates, totals, rates is not None)

    def sums(self, kernel: CompactKernel, half_widths: Floats, x: Floats, cumulative: int = _NO_COLUMN) -> Floats:
        """The weighted sum of the kernels at each row. In the column `cumulative`, the factor is the kernel's cdf."""
        out, x = np.empty(len(x)), np.ascontiguousarray(x)
        for_blocks(
            lambda rows: _sums(self, kernel.code, kernel.tail, 1 / half_widths, x[rows], cumulative, out[rows]),
            len(x),
            sum_cost(self.centres.size),
        )
        return out

    def derivatives(self, kernel: CompactKernel, half_widths: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
        """`sums`, and its first and second derivatives along each column. A kink adds nothing."""
        (n, d), x = x.shape, np.ascontiguousarray(x)
        out = np.zeros((n, 2 * d + 1))
        for_blocks(
            lambda rows: _derivatives(self, kernel.code, kernel.tail, 1 / half_widths, x[rows], out[rows]),
            n,
            4 * sum_cost(self.centres.size),
        )
        return out[:, -1], out[:, :d], out[:, d:-1]


def _heap(combine: np.ufunc, of_leaves: Floats) -> Floats:
    """A value for every node, from the leaves' values. There is no node 0, so the root's stands in."""
    levels = [of_leaves]
    while len(levels[0]) > 1:
        levels.insert(0, combine(levels[0][::2], levels[0][1::2]))
    return np.concatenate([levels[0], *levels])


@compiled
def _find_leaves(
    tree: KernelTree, is_flat: bool, inverse_widths: Floats, x: Floats, cumulative: int, found: Ints
) -> tuple[int, float]:
    """Write into `found` the leaves that must be summed for the point x.

    Returns their number, and the weight of the nodes that need not be, since their every factor is 1. `is_flat` says
    that a kernel's factor is 1 wherever it reaches.
    """
    boxes, least_rates, first_leaf = tree.boxes, tree.least_rates, len(tree.weights)
    node, count, whole_weight = 1, 0, 0.0
    while node:
        is_reached = is_whole = True
        for j in range(len(x)):
            if not math.isnan(x[j]):
                scale = inverse_widths[j] * least_rates[node]
                most, least = (x[j] - boxes[node, 0, j]) * scale, (x[j] - boxes[node, 1, j]) * scale  # of u
                is_reached &= (most > -1) & ((least < 1) | (j == cumulative))
                is_whole &= least >= 1 if j == cumulative else is_flat & (least > -1) & (most < 1)
        if is_reached and is_whole:
            whole_weight += tree.total_weights[node]
        elif is_reached and node < first_leaf:
            node *= 2
            continue
        elif is_reached:
            found[count] = node - first_leaf
            count += 1
        while node % 2:  # on to the next node that is not under this one
            node //= 2
        node += node > 0
    return count, whole_weight


@in_order
def _profile(code: int, u: float) -> float:
    """K(u)/K(0)."""
    if code == _UNIFORM:
        return 1.0 if abs(u) < 1 else 0.0
    height = 1 - abs(u) if code == _TRIANGULAR else 1 - u * u
    height = height if height > 0 else 0.0
    return height * height if code == _BIWEIGHT else height


@in_order
def _relative_derivatives(code: int, u: float) -> tuple[float, float]:
    """K′(u)/K(u) and K″(u)/K(u), or 0 where K is."""
    if code == _UNIFORM or not abs(u) < 1:
        return 0.0, 0.0
    if code == _TRIANGULAR:
        return -np.sign(u) / (1 - abs(u)), 0.0
    inverse = 1 / (1 - u * u)
    if code == _EPANECHNIKOV:
        return -2 * u * inverse, -2 * inverse
    return -4 * u * inverse, (12 * u * u - 4) * inverse * inverse


@compiled
def _plain_sum(tree: KernelTree, code: int, inverse_widths: Floats, x: Floats, leaves: Ints, terms: Floats) -> float:
    """The usual case: every rate is 1, x has no NaN, and no column is cumulative. It saves two passes over a leaf."""
    centres, weights, last, total = tree.centres, tree.weights, len(x) - 1, 0.0
    for leaf in leaves:
        for j in range(last):
            here, scale = x[j], inverse_widths[j]
            for a in range(len(terms)):
                terms[a] = (terms[a] if j else weights[leaf, a]) * _profile(code, (here - centres[leaf, j, a]) * scale)
        here, scale = x[last], inverse_widths[last]
        for a in range(len(terms)):
            total += (terms[a] if last else weights[leaf, a]) * _profile(code, (here - centres[leaf, last, a]) * scale)
    return total


@compiled
def _fill_terms(
    tree: KernelTree, code: int, tail: Tail, inverse_widths: Floats, x: Floats, cumulative: int, leaf: int, out: Floats
) -> float:
    """Write each of a leaf's kernels at x into `out`, and return their sum."""
    centres, weights, rates, total = tree.centres, tree.weights, tree.rates, 0.0
    for a in range(len(out)):
        out[a] = weights[leaf, a]
    for j in range(len(x)):
        here, scale = x[j], inverse_widths[j]
        if j == cumulative:
            for a in range(len(out)):
                u = (here - centres[leaf, j, a]) * scale * rates[leaf, a]
                v = 1 - abs(u) if abs(u) < 1 else 0.0
                beyond = v * (tail[0] + v * (tail[1] + v * (tail[2] + v * (tail[3] + v * tail[4]))))
                out[a] *= beyond if u < 0 else 1 - beyond
        elif not math.isnan(here):
            for a in range(len(out)):
                out[a] *= rates[leaf, a] * _profile(code, (here - centres[leaf, j, a]) * scale * rates[leaf, a])
    for a in range(len(out)):
        total += out[a]
    return total


@compiled
def _sums(
    tree: KernelTree, code: int, tail: Tail, inverse_widths: Floats, x: Floats, cumulative: int, out: Floats
) -> None:
    leaves, terms = np.empty(len(tree.weights), np.int64), np.empty(tree.weights.shape[1])
    for i in range(len(x)):
        point, is_plain = x[i], not tree.has_rates and cumulative == _NO_COLUMN
        for value in point:
            is_plain &= not math.isnan(value)
        count, total = _find_leaves(
            tree, code == _UNIFORM and not tree.has_rates, inverse_widths, point, cumulative, leaves
        )
        if is_plain:
            total += _plain_sum(tree, code, inverse_widths, point, leaves[:count], terms)
        else:
            for leaf in leaves[:count]:
                total += _fill_terms(tree, code, tail, inverse_widths, point, cumulative, leaf, terms)
        out[i] = total


@compiled
def _derivatives(tree: KernelTree, code: int, tail: Tail, inverse_widths: Floats, x: Floats, out: Floats) -> None:
    """Add to `out` each point's first derivatives, its second ones, and its sum."""
    centres, rates, d = tree.centres, tree.rates, x.shape[1]
    leaves, terms = np.empty(len(rates), np.int64), np.empty(rates.shape[1])
    is_flat, cumulative = False, _NO_COLUMN
    for i in range(len(x)):
        point = x[i]
        count, _ = _find_leaves(tree, is_flat, inverse_widths, point, cumulative, leaves)
        for leaf in leaves[:count]:
            out[i, 2 * d] += _fill_terms(tree, code, tail, inverse_widths, point, cumulative, leaf, terms)
            for j in range(d):
                here, scale = point[j], inverse_widths[j]
                first = second = 0.0
                for a in range(0 if math.isnan(here) else len(terms)):
                    rate = scale * rates[leaf, a]
                    slope, bend = _relative_derivatives(code, (here - centres[leaf, j, a]) * rate)
                    first += terms[a] * slope * rate
                    second += terms[a] * bend * rate * rate
                out[i, j] += first
                out[i, d + j] += second
