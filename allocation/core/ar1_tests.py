"""P-values for joint tests under AR(1) errors, by simulating the whole procedure.

In a short series ρ is estimated so badly that no F distribution will do (chapter 11). The
statistics do not depend on B, so each draw is only noise, and all are fitted at once on a
grid of ρ.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, signal

from .ar1 import EDGE, first_row_term, highest_rho
from .linalg import Array, each_equation, square_root
from .small_samples import DRAWS, SEED, PValue, simulated

# In a longer series, ρ is known well enough.
MOST_ROWS = 1000
SOURCE = f"a simulation of {DRAWS} samples"


class Series(NamedTuple):
    """What to simulate: regressors that are about orthonormal, and the errors' Σ and ρ."""

    X: Array
    sigma: Array
    rho: float


class Fitted(NamedTuple):
    """Each draw's unrestricted fit of m − 1 equations at one ρ, in the orthonormal basis X T."""

    rho: float
    T: Array
    C: Array
    products: Array


def wald(series: Series, imposed: Array, df: float, statistic: float, tested: Array) -> PValue:
    """Each draw has its covariance at its own ρ of the restricted likelihood."""
    (n, k), m = series.X.shape, len(series.sigma)
    both, imposed = _kept(np.vstack([imposed, tested]), m), _kept(imposed, m)
    drawn = []
    for fits in _fits(series, _grid(series, highest_rho(n)), len(both)):
        heights, statistics = [], []
        for fit in fits:
            products = _restricted(fit, imposed)
            known, log_det = _miss(fit, imposed, products)[1:]
            height = first_row_term(fit.rho, m) + (m - 1) * np.linalg.slogdet(fit.T)[1]
            heights.append(height - ((n - k) * np.linalg.slogdet(products)[1] + log_det) / 2)
            statistics.append(df * (_miss(fit, both, products)[1] - known))
        drawn.append(np.take_along_axis(np.array(statistics), np.argmax(heights, 0)[None], 0)[0])
    return simulated(statistic, np.hstack(drawn), SOURCE)


def likelihood_ratio(
    series: Series, imposed: Array, statistic: float, tested: Array, tests_rho: bool
) -> PValue:
    """Each draw is maximised over ρ twice, unless the hypothesis says that ρ is 0."""
    n, m = len(series.X), len(series.sigma)
    both, imposed = _kept(np.vstack([imposed, tested]), m), _kept(imposed, m)

    def loglik(fit: Fitted, R: Array) -> Array:
        return first_row_term(fit.rho, m) - n / 2 * np.linalg.slogdet(_restricted(fit, R))[1]

    drawn = []
    for fits in _fits(series, _grid(series, EDGE), len(both)):
        free = np.max([loglik(fit, imposed) for fit in fits], axis=0)
        under = [loglik(fit, both) for fit in fits if fit.rho == 0 or not tests_rho]
        drawn.append(2 * (free - np.max(under, axis=0)))
    return simulated(statistic, np.hstack(drawn), SOURCE)


def _grid(series: Series, edge: float) -> Array:
    """Estimates of arcsin ρ have about one spread whatever ρ is, and they fall short of it."""
    (n, k), m, edge = series.X.shape, len(series.sigma), max(edge, abs(series.rho))
    steps = np.arange(-20, 13) / (2 * np.sqrt((n - k) * (m - 1)))
    angles = np.clip(np.arcsin(series.rho) + steps, -np.arcsin(edge), np.arcsin(edge))
    return np.unique(np.sin(angles))


def _kept(R: Array, m: int) -> Array:
    """Restate restrictions as independent ones on the first m − 1 equations."""
    by_equation = R.reshape(len(R), m, R.shape[1] // m)
    rows = (by_equation[:, :-1] - by_equation[:, -1:]).reshape(len(R), R.shape[1] // m * (m - 1))
    return linalg.orth(rows.T, 1e-8).T if len(R) else rows


def _fits(series: Series, grid: Array, restrictions: int) -> Iterator[list[Fitted]]:
    """Yield the fits of a batch of draws. Their cross-products are quadratic in ρ."""
    (n, k), rng = series.X.shape, np.random.default_rng(SEED)
    root = square_root(series.sigma[:-1, :-1])
    size = max(n * (k + len(root)), restrictions**2, len(grid) * k * len(root))
    for batch in np.array_split(np.arange(DRAWS), min(1 + DRAWS * size // 2**22, DRAWS)):
        noise = rng.standard_normal((len(batch), n, len(root))) @ root
        noise[:, 0] /= np.sqrt(1 - series.rho**2)
        U = signal.lfilter([1], [1, -series.rho], noise, axis=1)
        pairs = [_by_power(*pair) for pair in ((series.X, series.X), (series.X, U), (U, U))]
        fits = []
        for rho in grid:
            XX, XU, UU = (now - rho * across + rho**2 * inner for now, across, inner in pairs)
            T = np.linalg.inv(np.linalg.cholesky(XX)).T
            C = (T.T @ XU).swapaxes(1, 2)
            fits.append(Fitted(rho, T, C, UU - C @ C.swapaxes(1, 2)))
        yield fits


def _by_power(A: Array, B: Array) -> tuple[Array, Array, Array]:
    At = A.swapaxes(-1, -2)
    across = At[..., 1:] @ B[..., :-1, :] + At[..., :-1] @ B[..., 1:, :]
    return At @ B, across, At[..., 1:-1] @ B[..., 1:-1, :]


def _miss(fit: Fitted, R: Array, products: Array) -> tuple[Array, Array, Array]:
    """With `products` for Σ, give the shift that meets R, its Wald form, and log det R V R′."""
    draws, kept, k = fit.C.shape
    G = each_equation(R, fit.T).reshape(len(R), kept, k)
    pairs = np.einsum("rik,sjk->ijrs", G, G, optimize=True).reshape(kept**2, len(R) ** 2)
    V = (products.reshape(draws, -1) @ pairs).reshape(draws, len(R), len(R))
    miss = fit.C.reshape(draws, -1) @ G.reshape(len(R), kept * k).T
    multipliers = np.linalg.solve(V, miss[:, :, None])[:, :, 0]
    shift = products @ (multipliers @ G.reshape(len(R), kept * k)).reshape(fit.C.shape)
    return shift, np.sum(miss * multipliers, axis=1), np.linalg.slogdet(V)[1]


def _restricted(fit: Fitted, R: Array) -> Array:
    """The residuals' cross-products under R. A few rounds of GLS all but reach the maximum."""
    products = fit.products
    for _ in range(3 if len(R) else 0):
        shift = _miss(fit, R, products)[0]
        products = fit.products + shift @ shift.swapaxes(1, 2)
    return products
