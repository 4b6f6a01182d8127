"""The two score-matching estimators. Each gives f for every λ at once; docs/methods.md has the formulas."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, lapack, solve_triangular

from densitas.arrays import Floats, Ints
from densitas.densities.expansion import Expansion
from densitas.numerics.kernel import kernel_matrices
from densitas.numerics.krylov import solve_shifted
from densitas.numerics.parallel import for_blocks

_RANK_TOLERANCE = 1e-12  # within which a basis function is a sum of the others, and is left out
_BLOCK_ROWS = 1024  # whose kernel matrices are held at once
_TILE_PAIRS = 40_000  # of rows, in one product with G: they fit the L2 cache
MOST_STEPS, MOST_BASIS_FLOATS = 1500, 2**26  # of one Lanczos run, which bound its time and memory
_FEWEST_STEPS = 100  # that the memory limit may cut a run to
_SEARCH_STEPS = MOST_STEPS // 4  # a λ that needs more is too small to win
_FINAL_TOLERANCE, _SEARCH_TOLERANCE = 1e-12, 1e-6  # on the relative residual that the Lanczos recurrence reports
_MOST_RESIDUAL = 1e-8  # the true one of a final solve, which rounding can leave above the recurrence's


@dataclass(frozen=True)
class Problem:
    """The rows that a tilt is fitted to, and the base's gradient at each."""

    x: Floats  # (n, d)
    weights: Floats  # (n,), summing to 1
    base_gradients: Floats  # (n, d): ∇ log q₀

    def blocks(self, centres: Floats, s: float) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """For each block of rows: K and D against the centres, and (x − centre)·∇ log q₀."""
        for start in range(0, len(self.x), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            x, gradients = self.x[rows] - centres[0], self.base_gradients[rows]
            drift = (x * gradients).sum(1)[:, None] - gradients @ (centres - centres[0]).T
            yield rows, *kernel_matrices(self.x[rows], centres, s), drift


def exact_sme(problem: Problem, s: float, lambdas: Floats, precise: bool) -> list[Expansion | None]:
    """SME over the whole kernel space, for each λ; None where the solve does not converge.

    The nd × nd matrix G is never formed. A solve that is not `precise` is only good enough to compare candidates.
    """
    (n, d), weights = problem.x.shape, problem.weights[:, None]
    x = problem.x - np.median(problem.x, axis=0)
    x_and_one = np.column_stack([x, np.ones(n)])
    kernel, distances = kernel_matrices(x, x, s)

    def differences(sums: Floats) -> Floats:
        """Σ_b M_ab·(X_a − X_b), from M·[X, 1]."""
        return x * sums[:, d:] - sums[:, :d]

    def times_g(b: Floats) -> Floats:
        """G·β, for an (n, d) β."""
        right = np.vstack([b.T, -np.einsum("ij,ij->i", x, b)])
        plain, sums = np.empty((n, d)), np.empty((n, d + 1))

        def work(rows: slice) -> None:
            along = x_and_one[rows] @ right  # (X_a − X_b)·B_b
            along *= kernel[rows]
            np.matmul(along, x_and_one, out=sums[rows])
            np.matmul(kernel[rows], b, out=plain[rows])

        for_blocks(work, n, n * d / 5, max(32, _TILE_PAIRS // n))
        return 2 * s * plain - 4 * s**2 * differences(sums)

    distances *= -2 * s
    distances += d + 2
    distances *= kernel
    h = 4 * s**2 * differences(distances @ (x_and_one * weights)) + times_g(weights * problem.base_gradients)
    del distances

    # (W·G + λ)·β = W·h/λ, made symmetric by β = √W·γ/λ
    roots = np.sqrt(weights)
    right_side = (roots * h).ravel()

    def product(vector: Floats) -> Floats:
        return (roots * times_g(roots * vector.reshape(n, d))).ravel()

    def residual(gamma: Floats, lam: float) -> float:
        return float(np.linalg.norm(product(gamma) + lam * gamma - right_side))

    tolerance = _FINAL_TOLERANCE if precise else _SEARCH_TOLERANCE
    steps = min(MOST_STEPS if precise else _SEARCH_STEPS, max(MOST_BASIS_FLOATS // x.size, _FEWEST_STEPS))
    functions: list[Expansion | None] = []
    for lam, gamma in zip(lambdas, solve_shifted(product, right_side, lambdas, tolerance, steps), strict=True):
        if gamma is None or (precise and residual(gamma, lam) > _MOST_RESIDUAL * np.linalg.norm(right_side)):
            functions.append(None)
            continue
        slopes = 2 * s * (roots * gamma.reshape(n, d) - weights * problem.base_gradients) / lam
        share = problem.weights / lam
        functions.append(Expansion(problem.x, s, 2 * s * d * share, slopes, -4 * s**2 * share))
    return functions


def sme_at_centres(problem: Problem, centres: Floats, s: float, lambdas: Floats) -> list[Expansion | None]:
    """SME in the span of φ_jp = k(x, Z_j)·(x − Z_j)_p (Sutherland, Strathmann, Arbel and Gretton 2018)."""
    m, d = centres.shape
    between, apart = kernel_matrices(centres, centres, s)
    steps = centres[:, None] - centres  # [j, l] = Z_j − Z_l
    gram = (np.eye(d) / (2 * s) - steps[..., :, None] * steps[..., None, :]) * between[..., None, None]
    kept, factor = _independent(gram.transpose(0, 2, 1, 3).reshape(m * d, m * d))
    centre, axis = np.divmod(kept, d)

    # With the rows' weights W, the kernels K, the basis functions T and the squared distances D, the objective's
    # quadratic term A is made of KᵀWK, KᵀWT, TᵀWT and (T∘D)ᵀWT. Its linear term is b.
    kk, kt, b = np.zeros((m, m)), np.zeros((m, len(kept))), np.zeros(len(kept))
    tt, tdt = np.zeros((2, len(kept), len(kept)))
    for rows, kernel, distances, drift in problem.blocks(centres, s):
        roots = np.sqrt(problem.weights[rows])
        kernel *= roots[:, None]
        t = kernel[:, centre] * (problem.x[rows][:, axis] - centres[centre, axis])
        kk += kernel.T @ kernel
        kt += kernel.T @ t
        tt += t.T @ t
        tdt += (t * distances[:, centre]).T @ t
        b += roots @ (t * (4 * s**2 * distances - 2 * s * (d + 2) - 2 * s * drift)[:, centre])
        b += (kernel.T @ (roots[:, None] * problem.base_gradients[rows]))[centre, axis]
    pairs = np.ix_(centre, centre)
    half = 2 * s**2 * tdt - 2 * s * (tt + steps[centre, :, axis][:, centre] * kt[centre])
    a = kk[pairs] * (axis[:, None] == axis) + half + half.T - 2 * s**2 * apart[pairs] * tt

    functions: list[Expansion | None] = []
    for alpha in _minimisers(a, b, factor, lambdas):
        slopes = np.zeros((m, d))
        slopes[centre, axis] = alpha
        functions.append(Expansion(centres, s, np.zeros(m), slopes, np.zeros(m)))
    return functions


def ame(problem: Problem, centres: Floats, s: float, lambdas: Floats, ridge: bool) -> list[Expansion | None]:
    """A sum of kernels at the `centres`, penalised by its norm in the kernel's space or, if `ridge`, by |α|²."""
    factor = None
    if not ridge:
        kept, factor = _independent(kernel_matrices(centres, centres, s)[0])
        centres = centres[kept]
    m, d = centres.shape
    # KᵀWK and (K∘D)ᵀWK, of which the objective's quadratic term A is made; and its linear term.
    kk, kdk, b = np.zeros((m, m)), np.zeros((m, m)), np.zeros(m)
    for rows, kernel, distances, drift in problem.blocks(centres, s):
        roots = np.sqrt(problem.weights[rows])
        kernel *= roots[:, None]
        kk += kernel.T @ kernel
        kdk += (kernel * distances).T @ kernel
        b += roots @ (kernel * (4 * s**2 * distances - 2 * s * d - 2 * s * drift))
    a = 2 * s**2 * (kdk + kdk.T - kernel_matrices(centres, centres, s)[1] * kk)
    return [Expansion.of_kernels(centres, s, alpha) for alpha in _minimisers(a, b, factor, lambdas)]


def _independent(gram: Floats) -> tuple[Ints, Floats]:
    """The basis functions that are not, to rounding, sums of the others, and their Gram matrix's Cholesky factor."""
    factor, pivots, rank, _ = lapack.dpstrf(gram, lower=1, tol=_RANK_TOLERANCE * gram[0, 0])
    return pivots[:rank].astype(np.int64) - 1, np.tril(factor[:rank, :rank])


def _minimisers(a: Floats, b: Floats, factor: Floats | None, lambdas: Floats) -> Floats:
    """α = −(A + λ·L·Lᵀ)⁻¹·b for each λ, from one eigendecomposition. No `factor` L stands for the identity."""
    if factor is not None:
        a = solve_triangular(factor, solve_triangular(factor, a, lower=True).T, lower=True)
    eigenvalues, vectors = eigh(a, driver="evd")
    if factor is not None:
        vectors = solve_triangular(factor, vectors, lower=True, trans="T")
    return np.asarray(-(b @ vectors / (np.abs(eigenvalues) + lambdas[:, None])) @ vectors.T)
