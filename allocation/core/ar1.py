"""Exact maximum likelihood for errors with one autoregressive coefficient ρ.

The first row is drawn from the stationary distribution, so it enters times √(1 − ρ²), beside the
quasi-differences of the others (Beach and MacKinnon, 1979).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import optimize

from ..errors import AllocationError
from .gls import Solution, times_root
from .least_squares import Regression
from .linalg import Array, triangle

EDGE = 0.9999
# The likelihood can have several peaks. The grid is finest near ±1, where they crowd, and avoids
# 0 and ±1, where a column can vanish.
INSIDE = [*np.linspace(0.05, 0.85, 9), 0.9, 0.94, 0.97, 0.99, 0.997, EDGE]
OUTSIDE = [1.001, 1.02, 1.1, 1.3, 2.0]
# Here the exact likelihood always slopes inwards.
ALMOST_ONE = 1 - 1e-12


class Profile(NamedTuple):
    """The best fit at one ρ, with the log-likelihood there (less a constant) and its slope."""

    rho: float
    regression: Regression
    solution: Solution
    height: float
    slope: float


def search(
    Y: Array, X: Array, weights: Array | None, solve: Callable[[Array], tuple[Regression, Solution]]
) -> tuple[Profile, Profile]:
    """Maximise the likelihood over ρ, and the restricted likelihood, in one pass over the data.

    `solve` fits the model, given the triangle of the transformed [X Y].
    """
    (n, m), k = Y.shape, X.shape[1]
    R = triangle([X[1:], Y[1:], X[:-1], Y[:-1]], None if weights is None else weights[1:])
    first_weight = 1.0 if weights is None else weights[0]
    first = np.append(X[0], Y[0]) * np.sqrt(first_weight)

    def profile(rho: float, exact: bool = True) -> Profile:
        # `falls` is minus the derivative of `rows` in ρ.
        rows, falls = R[:, : k + m] - rho * R[:, k + m :], R[:, k + m :]
        if exact:
            root = np.sqrt(1 - rho**2)
            rows, falls = np.vstack([root * first, rows]), np.vstack([rho / root * first, falls])
        regression, solution = solve(triangle([rows]))
        to_residuals = np.vstack([-solution.B, np.eye(m)])[:, :-1]
        both = triangle([rows @ to_residuals, falls @ to_residuals])[: m - 1]
        own, lagged = both[:, : m - 1], both[:, m - 1 :]
        height = -n * np.log(np.abs(own.diagonal())).sum()
        slope = n * np.linalg.solve(own, lagged).trace()
        if exact:
            height += first_weight * first_row_term(rho, m)
            slope -= first_weight * (m - 1) * rho / (1 - rho**2)
        return Profile(rho, regression, solution, height, slope)

    _require_stationary(partial(profile, exact=False))
    best = _highest(profile, [*INSIDE, ALMOST_ONE])
    return best, profile(_least_biased(profile, best.rho, n))


def _least_biased(profile: Callable[[float], Profile], likeliest: float, n: int) -> float:
    """Estimating B soaks up some of every slow swing, so the likelihood's own ρ is too low."""

    def slope(rho: float) -> float:
        step = 1e-4 * (1 - abs(rho))
        above, below = (_restricted_height(profile(rho + h)) for h in (step, -step))
        return (above - below) / step

    low, high = max(likeliest - 0.3, -EDGE), max(highest_rho(n), likeliest)
    if slope(high) >= 0:
        return high
    return low if slope(low) <= 0 else optimize.brentq(slope, low, high, xtol=1e-10)


def highest_rho(n: int) -> float:
    """Past this, errors outlast the sample, and the data say nothing about their level."""
    return 1 - 1 / n


def _restricted_height(at: Profile) -> float:
    """Add half the log-determinant of the covariance of the free coefficients (chapter 11)."""
    T, G, root = at.regression.T, at.solution.G, triangle([at.solution.E])
    free = (len(root) - 1) * np.log(np.abs(T.diagonal())).sum()
    free += len(T) * np.log(np.abs(root.diagonal()[:-1])).sum()
    imposed = np.diagonal(np.linalg.qr(times_root(G, root).T, mode="r")) if len(G) else 1
    return at.height + free - np.log(np.abs(imposed)).sum() - at.solution.log_scale


def first_row_term(rho: float, m: int) -> float:
    """What the first row's larger variance adds to the log-likelihood."""
    return float((m - 1) / 2 * np.log1p(-(rho**2)))


def _require_stationary(given_first_row: Callable[[float], Profile]) -> None:
    """The exact likelihood peaks inside (−1, 1) even for explosive errors. That of the later rows,
    given the first, is free to peak outside."""
    outer = [sign * rho for rho in (EDGE, *OUTSIDE) for sign in (1, -1)]
    if all(rho * given_first_row(rho).slope < 0 for rho in outer):
        return
    rho = _highest(given_first_row, INSIDE + OUTSIDE).rho
    if abs(rho) > EDGE:
        raise AllocationError(
            f"Given the first row, the likelihood is highest at rho = {rho:.3g}, outside (-1, 1), "
            "so the errors do not look stationary. Model the changes from row to row (total=0), "
            "or add terms."
        )


def _highest(profile: Callable[[float], Profile], positive_grid: list[float]) -> Profile:
    grid = np.append(-np.flip(positive_grid), positive_grid)
    rising = np.array([profile(rho).slope > 0 for rho in grid])
    peaks = [grid[0]] if not rising[0] else []
    for i in np.flatnonzero(rising[:-1] & ~rising[1:]):
        low, high = grid[i : i + 2]
        if low < 1 < high or low < -1 < high:
            peaks.append(max(low, high, key=abs))
        else:
            peaks.append(optimize.brentq(lambda rho: profile(rho).slope, low, high, xtol=1e-13))
    if rising[-1]:
        peaks.append(grid[-1])
    return max((profile(float(rho)) for rho in peaks), key=lambda peak: peak.height)


def transformed(A: Array, rho: float, rows: slice | Array = slice(None)) -> Array:
    """Transform some rows, so that their errors are independent with one covariance."""
    places = np.arange(*rows.indices(len(A))) if isinstance(rows, slice) else rows
    found = A[rows] - rho * A[places - 1]
    found[places == 0] = np.sqrt(1 - rho**2) * A[0]
    return found
