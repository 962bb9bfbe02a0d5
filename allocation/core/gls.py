"""Restricted GLS on a compressed regression: the engine of SUR, 3SLS and AR(1).

With common regressors the unrestricted estimate c is OLS or 2SLS. Restrictions G c = g move it by

    −(Σ ⊗ I) G′ λ,    where    [G (Σ ⊗ I) G′] λ = G c − g.

The singular Σ is never inverted, so no equation is dropped and none has to be recovered. The
move adds up because Σ ι = 0. Σ is held as a `root`, any m × m matrix with root′ root ∝ Σ.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ..errors import AllocationError, ConvergenceError, listing
from .least_squares import Regression
from .linalg import NEGLIGIBLE, Array, each_equation, triangle

TOLERANCE = 1e-11
PLAIN_ITERATIONS = 50


@dataclass(frozen=True)
class Solution:
    """A restricted estimate.

    Attributes:
        B: The coefficients.
        E: The compressed residuals.
        root: root′ root is n times the Σ that weighted the last step.
        G: The restrictions on c, as orthonormal rows.
        log_scale: The log-determinant of the matrix that turns G into R (I ⊗ T).
    """

    B: Array
    E: Array
    root: Array
    G: Array
    log_scale: float = 0.0

    def sigma(self, divisor: float) -> Array:
        """The Σ that weighted the last step."""
        return self.root.T @ self.root / divisor

    def bread(self) -> Array | None:
        """The matrix that takes errors in the unrestricted c to errors in this one, unless I."""
        if not len(self.G):
            return None
        # NumPy's routines, since the products that follow would wait for SciPy's threads.
        U, upper = np.linalg.qr(times_root(self.G, self.root).T)
        moves = times_root(U.T, self.root.T).T
        return np.eye(len(U)) - moves @ np.linalg.solve(upper.T, self.G)


def times_root(G: Array, root: Array) -> Array:
    """Return G (root′ ⊗ I)."""
    return (root @ G.reshape(len(G), len(root), -1)).reshape(G.shape)


def require_rank(regression: Regression, equations: Sequence[str], n: int) -> None:
    """Refuse residuals that are singular in more ways than adding-up explains."""
    k, m = regression.C.shape
    singular_values = np.linalg.svd(regression.E, compute_uv=False)
    rank = np.sum(singular_values > NEGLIGIBLE * regression.Y_lengths.max())
    if rank < m - 1:
        exact = listing(np.array(equations)[regression.fitted_exactly])
        raise AllocationError(
            f"The residuals have rank {rank}, and SUR on {m} equations needs {m - 1}. With {k} "
            f"terms that takes at least {k + m - 1} rows (there are {n:,}), and no share that the "
            f"terms or the other shares fix exactly{f', as they do {exact}' if exact else ''}. "
            "Merge shares, or use ols."
        )


def least_squares_root(m: int, drop: int | None = None) -> Array:
    """The root for which GLS is least squares: on all m equations, or on all but one."""
    if drop is None:
        return np.eye(m) - 1 / m
    root = np.eye(m)
    root[:, drop] -= 1  # The dropped equation's error is minus the sum of the others.
    return root


class _Shifts:
    """Finds the shift in C that meets the restrictions, for one Σ after another."""

    def __init__(self, G: Array, miss: Array) -> None:
        self.G, self.miss = G, miss

    def exact(self, root: Array) -> Array:
        """Factorise G (Σ ⊗ I) G′, which is the costly part, and solve for λ."""
        weighted = times_root(self.G, root).T
        packed = lapack.dgeqrt(min(32, len(self.G)), weighted, overwrite_a=True)[0]
        self.factor = np.asfortranarray(packed[: len(self.G)])
        self.multipliers = lapack.dpotrs(self.factor, self.miss)[0]
        return self._shift(root)

    def approximate(self, root: Array) -> Array:
        """Improve λ with the last factorisation, for as long as that works well."""
        gap = self._gap(self._shift(root))
        self.multipliers += lapack.dpotrs(self.factor, gap)[0]
        shift = self._shift(root)
        remaining = self._gap(shift)
        return shift if remaining @ remaining < 0.01 * (gap @ gap) else self.exact(root)

    def _shift(self, root: Array) -> Array:
        return (root @ (self.multipliers @ self.G).reshape(len(root), -1)).T @ root

    def _gap(self, shift: Array) -> Array:
        return self.miss - self.G @ shift.ravel(order="F")


def solve(
    regression: Regression, R: Array, q: Array, root: Array, iterate: bool, maxiter: int
) -> Solution:
    """Impose R b = q with the weights of `root`. Then re-estimate Σ: once, or until it settles."""
    T, C, Q, E = regression.T, regression.C, regression.Q, regression.E
    if not len(R):
        return Solution(regression.B, E, triangle([E]), R)
    U, upper = linalg.qr(each_equation(R, T).T, mode="economic", check_finite=False)
    G, g = np.ascontiguousarray(U.T), lapack.dtrtrs(upper, q, trans=1)[0]
    shifts, noise = _Shifts(G, G @ C.ravel(order="F") - g), 1e-15 * np.abs(C).max()

    shift = shifts.exact(root)
    for iteration in range(maxiter):
        if iteration >= PLAIN_ITERATIONS:
            shift = _leap(shift, shifts, regression)
            shifts.exact(triangle([E + Q @ shift]))
        root = triangle([E + Q @ shift])
        previous, shift = shift, shifts.approximate(root)
        if not iterate or np.abs(shift - previous).max() <= TOLERANCE * np.abs(shift).max() + noise:
            shift = shifts.exact(root)
            return Solution(
                T @ (C - shift), E + Q @ shift, root, G, np.log(np.abs(upper.diagonal())).sum()
            )
    raise ConvergenceError(
        f"The estimates did not converge in maxiter={maxiter} iterations. Raise maxiter, or "
        "check that the data do not reject the restrictions outright."
    )


def _leap(start: Array, shifts: _Shifts, regression: Regression) -> Array:
    """Extrapolate from two steps, as far as det Σ keeps falling (Varadhan and Roland's SQUAREM).

    Under restrictions that are far from true, plain steps creep along a ridge.
    """

    def root(shift: Array) -> Array:
        return triangle([regression.E + regression.Q @ shift])

    def log_determinant(shift: Array) -> float:
        return float(np.log(np.abs(root(shift).diagonal()[:-1])).sum())

    first = shifts.exact(root(start))
    second = shifts.exact(root(first))
    step, bend, to_beat = first - start, second - 2 * first + start, log_determinant(second)
    reach = min(np.linalg.norm(step) / (np.linalg.norm(bend) + 1e-300), 1e8)
    while reach > 1:
        leap = start + 2 * reach * step + reach**2 * bend
        if log_determinant(leap) <= to_beat + 1e-12:
            return leap
        reach /= 2
    return second
