"""Chapters 1 to 5: estimates that add up by themselves."""

import numpy as np
from numpy.linalg import inv

from .arrays import Array


def line(x: Array, y: Array) -> tuple[float, float]:
    r"""Intercept :math:`a = \bar y - b\bar x` and slope
    :math:`b = \sum(x_t - \bar x)y_t / \sum(x_t - \bar x)^2` (chapter 1).

    Args:
        x: The regressor, n values.
        y: The left side, n values.

    >>> np.round(textbook.line(x, Y[:, 0]), 2)
    array([0.22, 0.12])
    """
    b = np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2)
    return y.mean() - b * x.mean(), b


def ols(Y: Array, X: Array) -> Array:
    r""":math:`\hat B = (X'X)^{-1}X'Y` (chapter 2).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.

    >>> textbook.ols(Y, X).round(2)
    array([[ 0.22,  0.78],
           [ 0.12, -0.12]])
    """
    return inv(X.T @ X) @ X.T @ Y


def residual_covariance(Y: Array, X: Array) -> Array:
    r""":math:`\hat\Sigma = \hat U'\hat U / (n - k)` (chapter 2).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.

    >>> textbook.residual_covariance(Y, X).round(3)
    array([[ 0.014, -0.014],
           [-0.014,  0.014]])
    """
    n, k = X.shape
    U = Y - X @ ols(Y, X)
    return U.T @ U / (n - k)


def gls(Y: Array, X: Array, W: Array) -> Array:
    r""":math:`(W \otimes X'X)^{-1}` times :math:`(W \otimes X')\operatorname{vec} Y`, as a matrix,
    where :math:`W` stands for :math:`\Sigma^{-1}` (chapter 4).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        W: The weight matrix, m × m.

    >>> W = np.array([[2, 1], [1, 3]])
    >>> np.allclose(textbook.gls(Y, X, W), textbook.ols(Y, X))
    True
    """
    b = inv(np.kron(W, X.T @ X)) @ np.kron(W, X.T) @ Y.ravel(order="F")
    return b.reshape(X.shape[1], -1, order="F")


def recover(B: Array, V: Array, theta: Array) -> tuple[Array, Array]:
    r"""The dropped equation's coefficients :math:`\theta - B\iota` and their covariance
    :math:`(\iota' \otimes I)V(\iota \otimes I)`, from those of the others (chapter 4).

    Args:
        B: The kept equations' coefficients, k × (m − 1).
        V: Their covariance, with the equations stacked.
        theta: What each row of coefficients sums to, k values.

    >>> kept, theta = textbook.ols(Y[:, :1], X), np.array([1, 0])
    >>> textbook.recover(kept, np.eye(2), theta)[0].round(2)
    array([ 0.78, -0.12])
    """
    k, kept = B.shape
    summing = np.kron(np.ones((1, kept)), np.eye(k))
    return theta - B @ np.ones(kept), summing @ V @ summing.T


def projection(X: Array) -> Array:
    r""":math:`P = X(X'X)^{-1}X'` (chapter 6).

    Args:
        X: The regressors, n × k.

    >>> textbook.projection(np.ones((4, 1))) @ x
    array([1.5, 1.5, 1.5, 1.5])
    """
    return X @ inv(X.T @ X) @ X.T


def iv(Y: Array, X: Array, Z: Array) -> Array:
    r""":math:`\hat B = (X'P_ZX)^{-1}X'P_ZY` (chapter 5).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        Z: The instruments, with n rows and at least k columns.

    >>> textbook.iv(Y, X, np.column_stack([np.ones(4), x > 1])).round(3)
    array([[ 0.175,  0.825],
           [ 0.15 , -0.15 ]])
    """
    P = projection(Z)
    return inv(X.T @ P @ X) @ X.T @ P @ Y
