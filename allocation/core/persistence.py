"""What residuals would be like if the errors were AR(1): the working model of HAC errors.

Errors with correlations Ω leave residuals with covariance MΩM, so the mean and the variance of the
Newey–West estimate are known (chapter 11). Only a short series has any n × n matrix.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, signal

from .ar1 import highest_rho
from .leverage import Leverage
from .linalg import Array, lengths
from .scores import CovarianceType, Scores

SHORT = 1000


class Persistence:
    """An AR(1) for all the equations, with the ρ that explains the residuals' autocorrelation.

    Attributes:
        correction: Multiplies the scores, so that the meat is unbiased under that AR(1).
        corrected: The scores, so multiplied.
    """

    def __init__(self, scores: Scores, cov_type: CovarianceType) -> None:
        self._scores, self._cov_type = scores, cov_type
        by_row = Leverage(scores, cov_type)
        self.hidden, self.hidden_by_unit = by_row.hidden, by_row.hidden_by_unit
        E, Q = scores.weighted(slice(None), cov_type.weights)
        self.rho = _matching_rho(E, Q)
        Y = _times_omega(Q, self.rho)
        target = Q.T @ Y
        Y -= Q @ (target / 2)  # Now MΩM = Ω − Q Y′ − Y Q′.
        mean = _mean_of_meat(Q, Y, self.rho, cov_type.lags) + self.hidden[0].T @ self.hidden[0]
        self.correction = _power(target, 0.5) @ _power(mean, -0.5)
        self.corrected = replace(scores, to_Q=scores.to_Q @ self.correction.T)
        self._short = (Q, Y) if len(Q) <= SHORT else None

    def df(self, L: Array) -> Array:
        """Satterthwaite's degrees of freedom, for quantities in the form that `Leverage` takes."""
        if self._short is None:
            return self._by_stretch.df(L)
        (Q, Y), run = self._short, self._cov_type.lags + 1
        of_residuals = linalg.toeplitz(self.rho ** np.arange(len(Q))) - Q @ Y.T - Y @ Q.T
        found = np.empty(len(L))
        for i, A in enumerate(L @ self.correction @ Q.T):
            P = _run_sums(_run_sums(of_residuals * (A.T @ A), run).T, run)
            found[i] = P.trace() ** 2 / (np.sum(P**2) + 1e-300)
        return np.maximum(found, 1)

    @cached_property
    def _by_stretch(self) -> Leverage:
        """Bartlett's kernel is about as noisy as clustering by stretches of this length."""
        n, squared = len(self._cov_type.row_labels), self.rho**2
        length = 2 * (self._cov_type.lags + 1) / 3 + 2 * squared / (1 - squared)
        stretches = np.arange(n) // int(np.clip(round(length), 1, n // 2))
        return Leverage(self._scores, replace(self._cov_type, groups=(stretches,)))


def _matching_rho(E: Array, Q: Array) -> float:
    """Residuals are less persistent than errors. Find the ρ at which they would be as observed."""
    (n, k), size = Q.shape, lengths(E)
    varies = size > 1e-12 * size.max()
    if not varies.any():
        return 0.0
    observed = np.mean(np.einsum("ij,ij->j", E[1:], E[:-1])[varies] / size[varies] ** 2)
    if k < 3e-3 * n * (1 - abs(observed)):  # The fit takes next to nothing.
        return float(observed)
    DQ = signal.convolve(Q, [[0.5], [0], [0.5]], "same", "direct")
    Z = 2 * DQ - Q @ (Q.T @ DQ)

    def excess(rho: float) -> float:
        Y = _times_omega(Q, rho)
        return ((n - 1) * rho - np.vdot(Z, Y)) / (n - np.vdot(Q, Y)) - observed

    # Near the edge the expected autocorrelation can turn back, so take the nearest crossing.
    start = np.clip(observed, -highest_rho(n), highest_rho(n))
    direction = 1 if excess(start) < 0 else -1
    for rho in start + (direction * highest_rho(n) - start) * np.array([0.2, 0.5, 0.8, 1]):
        if direction * excess(rho) > 0:
            return optimize.brentq(excess, start, rho, xtol=1e-10)
    return float(rho)


def _times_omega(Q: Array, rho: float) -> Array:
    """Sum the past of each column, and then its future."""
    Y = signal.lfilter([1], [1, -rho], Q, axis=0)
    Y[:-1] += signal.lfilter([rho], [1, -rho], Q[:0:-1], axis=0)[::-1]
    return Y


def _mean_of_meat(Q: Array, Y: Array, rho: float, most: int) -> Array:
    """Sum κ_st (MΩM)_st q_s q_t′, lag by lag. In a long series, far lags stand for several."""
    lags = np.arange(most + 1)
    if len(Q) > SHORT and most > 64:
        lags = np.unique(np.append(0, np.geomspace(1, most, 100).round())).astype(int)
    edges = np.concatenate([[0], (lags[1:] + lags[:-1]) / 2, [most + 0.5]])
    half = np.zeros((Q.shape[1],) * 2)
    for h, weight in zip(lags, np.diff(edges) * (1 - lags / (most + 1)), strict=True):
        early, late = slice(len(Q) - h), slice(h, None)
        taken = np.einsum("ij,ij->i", Q[early], Y[late]) + np.einsum("ij,ij->i", Y[early], Q[late])
        half += weight * (Q[early].T * (rho**h - taken)) @ Q[late]
    return half + half.T


def _run_sums(A: Array, run: int) -> Array:
    """Sum the rows of A over every run of periods that touches the sample."""
    running = np.pad(A, [(run, run - 1), (0, 0)]).cumsum(axis=0)
    return running[run:] - running[:-run]


def _power(A: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(A)
    return vectors * np.maximum(values, 1e-12 * values.max()) ** exponent @ vectors.T
