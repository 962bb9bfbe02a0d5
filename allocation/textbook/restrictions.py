"""Chapters 9 and 10: restricted systems, and their elasticities."""

import numpy as np
from numpy.linalg import det, inv

from .adding_up import ols
from .arrays import Array


def restricted_gls(Y: Array, X: Array, Sigma: Array, R: Array, q: Array) -> Array:
    r""":math:`\tilde b = \hat b - VR'(RVR')^{-1}(R\hat b - q)` with
    :math:`V = \Sigma \otimes (X'X)^{-1}`, as a matrix (:prf:ref:`thm-restricted-gls`).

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
    b = ols(Y, X).ravel(order="F")  # vec B
    V = np.kron(Sigma, inv(X.T @ X))
    b = b - V @ R.T @ inv(R @ V @ R.T) @ (R @ b - q)
    return b.reshape(X.shape[1], -1, order="F")


def restricted_covariance(Sigma: Array, X: Array, R: Array) -> Array:
    r""":math:`V - VR'(RVR')^{-1}RV`, the covariance of restricted GLS
    (:prf:ref:`thm-restricted-gls`).

    Args:
        Sigma: The errors' covariance, m × m.
        X: The regressors, n × k.
        R: The restrictions' left sides, r × km.

    With its slope known, an intercept has the variance of a mean, here 0.014/4.

    >>> Sigma, R = textbook.residual_covariance(Y, X), np.array([[0, 1, 0, 0]])
    >>> print(textbook.restricted_covariance(Sigma, X, R)[0, 0].round(4))
    0.0035
    """
    V = np.kron(Sigma, inv(X.T @ X))
    return V - V @ R.T @ inv(R @ V @ R.T) @ R @ V


def concentrated_loglik(U: Array) -> float:
    r""":math:`-\frac n2[(m - 1)(1 + \log 2\pi) + \log\det\Omega_B]` with
    :math:`\Omega_B = S'U'US/n` (:prf:ref:`lem-concentrated`).

    Args:
        U: The residuals of all the equations, n × m.

    >>> U = Y - X @ textbook.ols(Y, X)  # Their mean square is 0.007.
    >>> print(round(textbook.concentrated_loglik(U), 3))
    4.248
    """
    n, m = U.shape
    Omega = U[:, :-1].T @ U[:, :-1] / n  # Drop the last equation.
    constant = (m - 1) * (1 + np.log(2 * np.pi))
    return -n / 2 * (constant + np.log(det(Omega)))


def iterated_gls(Y: Array, X: Array, R: Array, q: Array) -> Array:
    r"""Starting from OLS, alternate :math:`\Sigma = U'U/n` and restricted GLS until :math:`B`
    settles, or for at most 1,000 rounds (:prf:ref:`thm-iteration`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        R: The restrictions' left sides, r × km.
        q: Their right sides, r values.

    >>> textbook.iterated_gls(Y, X, np.array([[0, 1, 0, 0]]), np.array([0.1])).round(2)
    array([[ 0.25,  0.75],
           [ 0.1 , -0.1 ]])
    """
    B = ols(Y, X)
    for _ in range(1000):
        U = Y - X @ B
        previous, B = B, restricted_gls(Y, X, U.T @ U / len(U), R, q)
        if np.abs(B - previous).max() < 1e-12:
            break
    return B


def price_elasticities(gamma: Array, w: Array) -> Array:
    r""":math:`\eta_{ij} = \gamma_{ij}/w_i + w_j - \delta_{ij}` (:eq:`eq-price-elasticity`).

    Args:
        gamma: The coefficients on log prices, m × m, with a row for each share.
        w: The shares, m values.

    >>> textbook.price_elasticities(np.zeros((2, 2)), Y[0])
    array([[-0.8,  0.8],
           [ 0.2, -0.2]])
    """
    return gamma / w[:, None] + w - np.eye(len(w))


def allen_elasticities(gamma: Array, w: Array) -> Array:
    r""":math:`\eta_{ij}/w_j`, with the :math:`\eta_{ij}` of :eq:`eq-price-elasticity`.

    Args:
        gamma: The coefficients on log prices, m × m, with a row for each share.
        w: The shares, m values.

    >>> textbook.allen_elasticities(np.zeros((2, 2)), Y[0])
    array([[-4.  ,  1.  ],
           [ 1.  , -0.25]])
    """
    return price_elasticities(gamma, w) / w


def expenditure_elasticities(beta: Array, w: Array) -> Array:
    r""":math:`\eta_i = 1 + \beta_i/w_i` (:prf:ref:`thm-aids-elasticities`).

    Args:
        beta: The coefficients on log real spending, m values.
        w: The shares, m values.

    >>> textbook.expenditure_elasticities(np.array([0.2, -0.2]), Y[0])
    array([2.  , 0.75])
    """
    return 1 + beta / w


def marshallian_elasticities(gamma: Array, beta: Array, w: Array, index_weights: Array) -> Array:
    r""":math:`\eta_{ij} = (\gamma_{ij} - \beta_i\bar w_j)/w_i - \delta_{ij}`
    (:prf:ref:`thm-aids-elasticities`).

    Args:
        gamma: The coefficients on log prices, m × m, with a row for each share.
        beta: The coefficients on log real spending, m values.
        w: The shares, m values.
        index_weights: The weights :math:`\bar w_j` of the log prices in the index, m values.

    >>> beta = np.array([0.2, -0.2])
    >>> textbook.marshallian_elasticities(np.zeros((2, 2)), beta, Y[0], Y[0])
    array([[-1.2 , -0.8 ],
           [ 0.05, -0.8 ]])
    """
    share_response = gamma - np.outer(beta, index_weights)
    return share_response / w[:, None] - np.eye(len(w))


def hicksian_elasticities(marshallian: Array, eta: Array, w: Array) -> Array:
    r""":math:`\eta^*_{ij} = \eta_{ij} + \eta_iw_j` (:prf:ref:`thm-aids-elasticities`).

    Args:
        marshallian: The Marshallian elasticities, m × m, with a row for each quantity.
        eta: The expenditure elasticities, m values.
        w: The shares, m values.

    >>> textbook.hicksian_elasticities(-np.eye(2), np.ones(2), Y[0])
    array([[-0.8,  0.8],
           [ 0.2, -0.2]])
    """
    return marshallian + np.outer(eta, w)
