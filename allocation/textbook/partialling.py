"""Chapters 6 to 8 and 14: partitioned regression, and panels."""

import numpy as np
from numpy.linalg import inv

from .adding_up import ols
from .arrays import Array


def residual_maker(X: Array) -> Array:
    r""":math:`M = I - X(X'X)^{-1}X'` (:prf:ref:`lem-residual-maker`).

    Args:
        X: The regressors, n × k.

    >>> textbook.residual_maker(np.ones((4, 1))) @ x
    array([-1.5, -0.5,  0.5,  1.5])
    """
    return np.eye(len(X)) - X @ inv(X.T @ X) @ X.T


def partitioned(Y: Array, X1: Array, X2: Array) -> tuple[Array, Array]:
    r""":math:`\hat B_1`, which is :math:`(X_1'X_1)^{-1}X_1'(Y - X_2\hat B_2)`, and
    :math:`\hat B_2 = (X_2'M_1X_2)^{-1}X_2'M_1Y` (:prf:ref:`thm-partitioned`).

    Args:
        Y: The left sides, n × m.
        X1: The first group of regressors, n × :math:`k_1`.
        X2: The second group, n × :math:`k_2`.

    >>> textbook.partitioned(Y, X[:, :1], X[:, 1:])[1].round(2)
    array([[ 0.12, -0.12]])
    """
    M1 = residual_maker(X1)
    B2 = inv(X2.T @ M1 @ X2) @ X2.T @ M1 @ Y
    B1 = inv(X1.T @ X1) @ X1.T @ (Y - X2 @ B2)
    return B1, B2


def partialled_covariance(y: Array, X1: Array, X2: Array) -> Array:
    r""":math:`\hat\sigma^2(X_2'M_1X_2)^{-1}`, where :math:`\hat\sigma^2 = \hat u'\hat u/(n - k)`
    counts the controls in :math:`k` (:prf:ref:`cor-fwl-errors`).

    Args:
        y: The left side, n values.
        X1: The controls, n × :math:`k_1`.
        X2: The regressors of interest, n × :math:`k_2`.

    >>> textbook.partialled_covariance(Y[:, 0], X[:, :1], X[:, 1:]).round(4)
    array([[0.0028]])
    """
    n, k = len(y), X1.shape[1] + X2.shape[1]
    M1 = residual_maker(X1)
    u = M1 @ y - M1 @ X2 @ ols(M1 @ y, M1 @ X2)
    return u @ u / (n - k) * inv(X2.T @ M1 @ X2)


def omitted_variable_bias(X1: Array, X2: Array, B2: Array) -> Array:
    r""":math:`DB_2`, where :math:`D = (X_1'X_1)^{-1}X_1'X_2` (:prf:ref:`thm-omitted-bias`).

    Args:
        X1: The first group of regressors, n × :math:`k_1`.
        X2: The second group, n × :math:`k_2`.
        B2: The second group's coefficients, with :math:`k_2` rows.

    >>> textbook.omitted_variable_bias(X[:, :1], X[:, 1:], np.array([0.12])).round(2)
    array([0.18])
    """
    D = inv(X1.T @ X1) @ X1.T @ X2
    return D @ B2


def deviation_form(Y: Array, X2: Array) -> tuple[Array, Array]:
    r"""Intercepts :math:`\bar y - \bar x_2'\hat B_2`, and slopes from the regressors'
    deviations from their means (:prf:ref:`thm-deviation-form`).

    Args:
        Y: The left sides, n × m.
        X2: The regressors, without a constant.

    >>> textbook.deviation_form(Y, X[:, 1:])[0].round(2)
    array([0.22, 0.78])
    """
    B2 = ols(Y, X2 - X2.mean(axis=0))
    return Y.mean(axis=0) - X2.mean(axis=0) @ B2, B2


def demean(A: Array, groups: Array) -> Array:
    r""":math:`A - F(F'F)^{-1}F'A`, where :math:`F` holds the groups' dummies: each row less the
    mean of its group (:prf:ref:`thm-group-means`).

    Args:
        A: A vector or a matrix, with n rows.
        groups: Each row's group, n labels.

    >>> textbook.demean(x, np.array([1, 1, 2, 2]))
    array([-0.5,  0.5, -0.5,  0.5])
    """
    F = np.array([groups == g for g in np.unique(groups)], dtype=float).T
    return A - F @ ols(A, F)  # The coefficients are the group means.


def within(Y: Array, X: Array, groups: Array) -> Array:
    r""":math:`\hat B = (X'MX)^{-1}X'MY`, where :math:`M` subtracts each unit's mean
    (:prf:ref:`thm-within`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k, without a constant.
        groups: Each row's unit, n labels.

    >>> textbook.within(Y, X[:, 1:], np.array([1, 1, 1, 2])).round(2)
    array([[ 0.2, -0.2]])
    """
    return ols(demean(Y, groups), demean(X, groups))


def first_differences(Y: Array, X: Array, groups: Array) -> Array:
    r""":math:`\tilde B = (\Delta X'\Delta X)^{-1}\Delta X'\Delta Y`, where :math:`\Delta` takes the
    change from a unit's previous row (:eq:`eq-first-differences`).

    Args:
        Y: The left sides, n × m, with rows sorted by unit and then by time.
        X: The regressors, n × k, without a constant.
        groups: Each row's unit, an array of n labels.

    >>> textbook.first_differences(Y, X[:, 1:], np.array([1, 1, 2, 3])).round(2)
    array([[ 0.1, -0.1]])
    """
    same = groups[1:] == groups[:-1]  # Keep changes inside one unit.
    return ols(np.diff(Y, axis=0)[same], np.diff(X, axis=0)[same])


def remove_two_sets(A: Array, groups: Array, H: Array) -> Array:
    r""":math:`MA = M_F(A - H\Lambda)`, where :math:`\Lambda` solves
    :math:`(H'M_FH)\Lambda = H'M_FA` (:prf:ref:`thm-two-sets`).

    Args:
        A: A vector or a matrix, with n rows.
        groups: Each row's unit, n labels.
        H: The periods' dummies, n × T.

    >>> H = np.array([[1, 0], [0, 1], [1, 0], [0, 1]])
    >>> textbook.remove_two_sets(Y[:, 0], np.array([1, 1, 2, 2]), H).round(2)
    array([-0.05,  0.05,  0.05, -0.05])
    """
    MH = demean(H, groups)
    Lambda = np.linalg.lstsq(MH.T @ MH, MH.T @ A, rcond=1e-10)[0]
    return demean(A - H @ Lambda, groups)


def panel_df(X: Array, F: Array, H: Array) -> int:
    r""":math:`\nu = n - k - (N + T - J)`, where the bracket is the rank of the dummies
    (:prf:ref:`thm-dummy-rank`).

    Args:
        X: The regressors, n × k, without a constant.
        F: The units' dummies, n × N.
        H: The periods' dummies, n × T.

    >>> F, H = np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 1, 0, 1]]
    >>> textbook.panel_df(X[:, 1:] ** 2, F, H)
    0
    """
    n, k = X.shape
    return n - k - int(np.linalg.matrix_rank(np.hstack([F, H])))
