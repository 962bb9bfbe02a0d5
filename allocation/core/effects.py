"""Average effects on softmax shares, with their derivatives in c for the delta method.

The shares' derivative in the indices x′B is S = diag p − p p′. Everything here is the chain rule
through S. Arrays have one column for each observation.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .likelihoods import mean_shares
from .linalg import Array, blocks, row_kronecker


class Slope(NamedTuple):
    """How X moves with one variable: the columns that move, and their derivatives row by row.

    `derivatives` is None for a single column that is the variable itself.
    """

    columns: Array
    derivatives: Array | None

    def at(self, rows: slice | Array) -> "Slope":
        """Keep some rows."""
        return self if self.derivatives is None else Slope(self.columns, self.derivatives[rows])


def average_slopes(
    B: Array, T: Array, X: Array, weights: Array, slopes: Sequence[Slope]
) -> tuple[Array, Array]:
    """Average each share's derivative in each variable. Give them and J, by variable and share."""
    (k, m), count = B.shape, len(slopes)
    effects, J = np.zeros((count, m)), np.zeros((count, m, m, k))
    moments = np.zeros((count * m, m * k))
    for rows in blocks(len(X), m * max(k, count)):
        p = mean_shares(B, X[rows]).T
        weighted = p * weights[rows]
        mean_S = _weighted_S(p, weighted)
        each_row = np.empty((count, *p.shape))
        for i, (columns, derivatives) in enumerate(slopes):
            if derivatives is None:
                index_slopes = B[columns].T
                J[i] += mean_S[:, :, None] * T[columns[0]]
            else:
                index_slopes = B[columns].T @ derivatives[rows].T
                for column, derivative in zip(columns, derivatives[rows].T, strict=True):
                    J[i] += _weighted_S(p, weighted * derivative)[:, :, None] * T[column]
            each_row[i] = weighted * (index_slopes - (p * index_slopes).sum(axis=0))
        effects += each_row.sum(axis=2)
        moments += each_row.reshape(count * m, -1) @ row_kronecker(p.T, X[rows] @ T)
    # A[i, j, r, s] averages (effect of i on j) × p_r × q_s. The product rule gives the rest.
    A = moments.reshape(count, m, m, k)
    J -= A + A.swapaxes(1, 2)
    J[:, range(m), range(m)] += A.sum(axis=2)
    return effects, J.reshape(count, m, m * k)


def average_shares(B: Array, T: Array, X: Array, weights: Array) -> tuple[Array, Array]:
    """Average the shares. Give them and J."""
    k, m = B.shape
    shares, J = np.zeros(m), np.zeros((m, m, k))
    for rows in blocks(len(X), m * m):
        p = mean_shares(B, X[rows]).T
        weighted = p * weights[rows]
        shares += weighted.sum(axis=1)
        J -= (row_kronecker(weighted.T, p.T).T @ X[rows]).reshape(m, m, k)
    # The rows of S sum to zero, which gives its diagonal.
    J[range(m), range(m)] -= J.sum(axis=1)
    return shares, (J @ T).reshape(m, -1)


def _weighted_S(p: Array, weighted: Array) -> Array:
    return np.diag(weighted.sum(axis=1)) - weighted @ p.T
