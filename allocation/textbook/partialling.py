"""Chapters 6 to 8 and 14: partitioned regression, and panels."""

import numpy as np
from numpy.linalg import inv

from .adding_up import ols, projection
from .arrays import Array


def residual_maker(X: Array) -> Array:
    r""":math:`M = I - P` (chapter 6).

    Args:
        X: The regressors, n × k.

    >>> textbook.residual_maker(np.ones((4, 1))) @ x
    array([-1.5, -0.5,  0.5,  1.5])
    """
    return np.eye(len(X)) - projection(X)


def partitioned(Y: Array, X1: Array, X2: Array) -> tuple[Array, Array]:
    r""":math:`\hat B_1`, which is :math:`(X_1'X_1)^{-1}X_1'(Y - X_2\hat B_2)`, and
    :math:`\hat B_2 = (X_2'M_1X_2)^{-1}X_2'M_1Y` (chapter 6).

    Args:
        Y: The left sides, n × m.
        X1: The first group of regressors, n × :math:`k_1`.
        X2: The second group, n × :math:`k_2`.

    >>> textbook.partitioned(Y, X[:, :1], X[:, 1:])[1].round(2)
    array([[ 0.12, -0.12]])
    """
    M1 = residual_maker(X1)
    B2 = inv(X2.T @ M1 @ X2) @ X2.T @ M1 @ Y
    return inv(X1.T @ X1) @ X1.T @ (Y - X2 @ B2), B2


def omitted_variable_bias(X1: Array, X2: Array, B2: Array) -> Array:
    r""":math:`(X_1'X_1)^{-1}X_1'X_2B_2` (chapter 7).

    Args:
        X1: The first group of regressors, n × :math:`k_1`.
        X2: The second group, n × :math:`k_2`.
        B2: The second group's coefficients, with :math:`k_2` rows.

    >>> textbook.omitted_variable_bias(X[:, :1], X[:, 1:], np.array([0.12])).round(2)
    array([0.18])
    """
    return inv(X1.T @ X1) @ X1.T @ X2 @ B2


def deviation_form(Y: Array, X2: Array) -> tuple[Array, Array]:
    r"""Intercepts :math:`\bar y - \bar x_2'\hat B_2`, and slopes from the regressors'
    deviations from their means (chapter 8).

    Args:
        Y: The left sides, n × m.
        X2: The regressors, without a constant.

    >>> textbook.deviation_form(Y, X[:, 1:])[0].round(2)
    array([0.22, 0.78])
    """
    B2 = ols(Y, X2 - X2.mean(axis=0))
    return Y.mean(axis=0) - X2.mean(axis=0) @ B2, B2
