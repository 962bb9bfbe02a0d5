"""Ordinary and two-stage least squares, read from one triangle."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import AllocationError, listing
from .linalg import NEGLIGIBLE, Array, Labels, blocks, invert, lengths, rows_of, triangle
from .scores import Rows, Scores


@dataclass(frozen=True)
class Regression:
    """A regression on orthonormal regressors, compressed to a few rows.

    Attributes:
        T: Makes the regressors orthonormal: Q = X T, after projection on any instruments.
        C: The coefficients on Q, so that B = T C.
        Q: The compressed rows of X T.
        E: The compressed residuals. Each column has the length of the real one. If the equations
            were fitted `jointly`, the cross-products of the columns are the real ones too.
        to_Q: Turns rows of Z, or of X if there is no Z, into rows of Q.
        Y_lengths: The length of each left side, against which rounding noise is judged.
        first_stage: The triangle's columns for X, if there are instruments. Its top rows, one for
            each instrument, are the projection of X on them.
    """

    T: Array
    C: Array
    Q: Array
    E: Array
    to_Q: Array
    Y_lengths: Array
    first_stage: Array | None = None

    @property
    def B(self) -> Array:
        """The coefficients on X."""
        return self.T @ self.C

    @property
    def fitted_exactly(self) -> Array:
        """Mark the equations whose residuals are only rounding noise."""
        return lengths(self.E) <= NEGLIGIBLE / 100 * self.Y_lengths


def ordinary(Y: Array, X: Array, weights: Array | None, terms: Labels, jointly: bool) -> Regression:
    """Regress Y on X, in one pass over the rows."""
    return from_triangle(triangle([X, Y], weights, last_apart=not jointly), terms)


def from_triangle(R: Array, terms: Labels) -> Regression:
    """Read the regression of Y on X from the triangle of [X Y]."""
    k = len(terms.names)
    T, E = invert(R[:k, :k], terms), R[:, k:].copy()
    E[:k] = 0
    return Regression(T, R[:k, k:], np.eye(len(R), k), E, T, lengths(R[:, k:]))


def two_stage(
    Y: Array,
    X: Array,
    Z: Array,
    weights: Array | None,
    terms: Labels,
    instruments: Labels,
    jointly: bool,
) -> Regression:
    """Regress Y on the projection of X on Z, in one pass over the rows."""
    k, p = X.shape[1], Z.shape[1]
    if p < k:
        raise AllocationError(
            f"Too few instruments: {p} ({listing(instruments.names)}) for {k} terms. List the "
            "whole instrument set, with the terms that are their own instruments."
        )
    # A term that is its own instrument needs to pass through QR only once.
    place = _places_among_instruments(X, Z, terms, instruments)
    outside = place < 0
    R = triangle([Z, X[:, outside], Y], weights, last_apart=not jointly)
    place[outside] = p + np.arange(outside.sum())
    X, Y = R[:, place], R[:, p + outside.sum() :]

    invert(triangle([X]), terms)
    Z_inverse = invert(R[:p, :p], instruments)
    # The top p rows of the triangle are the projections of X and Y on the instruments.
    projected = triangle([X[:p], Y[:p]])
    unexplained = np.abs(projected.diagonal()[:k]) <= NEGLIGIBLE * lengths(X)
    if unexplained.any():
        raise AllocationError(
            f"The instruments cannot tell '{terms.names[int(unexplained.argmax())]}' from the "
            "other terms. Add an instrument that is related to it, apart from them."
        )
    T = invert(projected[:k, :k], terms._replace(noun="instrumented terms"))
    C, Q = projected[:k, k:], X @ T
    return Regression(T, C, Q, Y - Q @ C, Z_inverse @ Q[:p], lengths(Y), X)


def _places_among_instruments(X: Array, Z: Array, terms: Labels, instruments: Labels) -> Array:
    """Look for each column of X in Z, under its name or else in its place. −1 if it is absent."""
    named = {name: j for j, name in enumerate(instruments.names)}
    place = np.array([named.get(name, j) for j, name in enumerate(terms.names)])
    equal = np.ones(len(place), bool)
    for rows in blocks(len(X), len(place)):
        equal &= (X[rows] == Z[rows][:, place]).all(axis=0)
    return np.where(equal, place, -1)


def scores(
    Y: Array, X: Array, Z: Array | None, B: Array, regression: Regression, residual_df: int
) -> Scores:
    """The scores of a linear system at the estimate B."""
    instruments = partial(rows_of, X if Z is None else Z)
    residuals = partial(_residuals, Y, None if Z is None else X, B)
    return Scores(residuals, instruments, regression.to_Q, B.shape[1], residual_df)


def _residuals(Y: Array, X: Array | None, B: Array, rows: Rows, Z: Array) -> Array:
    return Y[rows] - (Z if X is None else X[rows]) @ B


def normal_loglik(regression: Regression, E: Array, n: int) -> float | None:
    """The normal log-likelihood of any m − 1 equations, from their compressed residuals.

    It is None if those equations are singular too.
    """
    pivots = np.abs(triangle([E]).diagonal()[:-1])
    if pivots.min() <= NEGLIGIBLE * regression.Y_lengths.max():
        return None
    return float(-n / 2 * np.log(2 * np.pi * np.e / n * pivots**2).sum())
