"""Chapters 9 and 10: restricted systems, and their elasticities."""

import numpy as np
from numpy.linalg import inv

from .adding_up import ols
from .arrays import Array


def restricted_gls(Y: Array, X: Array, Sigma: Array, R: Array, q: Array) -> Array:
    r""":math:`\tilde b = \hat b - VR'(RVR')^{-1}(R\hat b - q)` with
    :math:`V = \Sigma \otimes (X'X)^{-1}`, as a matrix (chapter 9).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        Sigma: The errors' covariance, m × m.
        R: The restrictions' left sides, r × km.
        q: Their right sides, r values.

    >>> Sigma, R = textbook.residual_covariance(Y, X), np.array([[0, 1, 0, 0]])
    >>> textbook.restricted_gls(Y, X, Sigma, R, np.array([0.1])).round(2)
    array([[ 0.25,  0.75],
           [ 0.1 , -0.1 ]])
    """
    b, V = ols(Y, X).ravel(order="F"), np.kron(Sigma, inv(X.T @ X))
    b = b - V @ R.T @ inv(R @ V @ R.T) @ (R @ b - q)
    return b.reshape(X.shape[1], -1, order="F")
