"""Chapter 12: shares that stay between 0 and 1."""

import numpy as np
from numpy.linalg import pinv
from scipy import special

from .arrays import Array


def softmax(index: Array) -> Array:
    r""":math:`\mu_{tj} = \exp(x_t'b_j) / \sum_i\exp(x_t'b_i)` (:eq:`eq-softmax`).

    Args:
        index: The product XB, n × m.

    >>> textbook.softmax(np.log([[3, 1]]))
    array([[0.75, 0.25]])
    """
    return np.exp(index) / np.exp(index).sum(axis=1, keepdims=True)


def dirichlet_loglik(Y: Array, X: Array, B: Array, phi: float) -> float:
    r""":math:`n\log\Gamma(\phi) + \sum_{t,j}[(a_{tj} - 1)\log y_{tj} - \log\Gamma(a_{tj})]`,
    where :math:`a_{tj} = \phi\mu_{tj}` (:eq:`eq-dirichlet`).

    Args:
        Y: The shares, n × m, all positive.
        X: The regressors, n × k.
        B: The coefficients, k × m.
        phi: The precision.

    Two equal means and a precision of 2 give the uniform density, whose logarithm is zero.

    >>> float(textbook.dirichlet_loglik(Y, X, np.zeros((2, 2)), 2))
    0.0
    """
    a = phi * softmax(X @ B)
    parts = (a - 1) * np.log(Y) - special.gammaln(a)
    return len(Y) * special.gammaln(phi) + parts.sum()


def dirichlet_covariance(mu: Array, phi: float) -> Array:
    r""":math:`\Sigma = (\operatorname{diag}(\mu) - \mu\mu') / (1 + \phi)`
    (:prf:ref:`thm-dirichlet`).

    Args:
        mu: The mean shares of one row, m values.
        phi: The precision.

    >>> textbook.dirichlet_covariance(Y[0], 3).round(2)
    array([[ 0.04, -0.04],
           [-0.04,  0.04]])
    """
    return (np.diag(mu) - np.outer(mu, mu)) / (1 + phi)


def centred_log_ratios(Y: Array) -> Array:
    r""":math:`c_{tj} = \log y_{tj} - \frac1m\sum_i\log y_{ti}` (:prf:ref:`thm-log-ratios`).

    Args:
        Y: The shares, n × m, all positive.

    >>> np.exp(textbook.centred_log_ratios(Y)[0]).round(2)
    array([0.5, 2. ])
    """
    return np.log(Y) - np.log(Y).mean(axis=1, keepdims=True)


def log_ratio_loglik(Y: Array, loglik_c: float) -> float:
    r""":math:`\ell = \ell_c - n\log m - \sum_{t,j}\log y_{tj}`
    (:prf:ref:`cor-log-ratio-likelihood`).

    Args:
        Y: The shares, n × m, all positive.
        loglik_c: The log-likelihood of their centred log-ratios.

    The last row is (1/2, 1/2), whose Jacobian is 4/2.

    >>> float(np.exp(textbook.log_ratio_loglik(Y[3:], 0)).round(2))
    2.0
    """
    n, m = Y.shape
    return loglik_c - n * np.log(m) - np.log(Y).sum()


def logit_bread(X: Array, B: Array) -> Array:
    r""":math:`H^+`, where :math:`H = \sum_t(\operatorname{diag}(\mu_t) - \mu_t\mu_t')
    \otimes x_tx_t'` is minus the second derivative in :prf:ref:`thm-fractional-logit`.

    Args:
        X: The regressors, n × k.
        B: The coefficients, k × m.

    >>> textbook.logit_bread(X[:, :1], np.zeros((1, 2))).round(2)
    array([[ 0.25, -0.25],
           [-0.25,  0.25]])
    """
    H = sum(
        np.kron(np.diag(mu) - np.outer(mu, mu), np.outer(x, x))
        for mu, x in zip(softmax(X @ B), X, strict=True)
    )
    return pinv(H, 1e-12)  # Smaller eigenvalues are rounding error.


def fractional_logit(Y: Array, X: Array) -> Array:
    r"""Solve :math:`\sum_tx_t(y_t - \mu_t)' = 0` with :math:`B\iota = 0`, by twenty steps of
    Newton's method (:prf:ref:`thm-fractional-logit`).

    Args:
        Y: The shares, n × m, with rows that sum to 1.
        X: The regressors, n × k.

    With only an intercept, the fitted shares are the sample means.

    >>> textbook.softmax(textbook.fractional_logit(Y, X[:, :1])).round(2)
    array([[0.4, 0.6]])
    """
    B = np.zeros((X.shape[1], Y.shape[1]))
    for _ in range(20):
        score = X.T @ (Y - softmax(X @ B))
        step = logit_bread(X, B) @ score.ravel(order="F")
        B += step.reshape(B.shape, order="F")
    return B


def logit_covariance(Y: Array, X: Array, B: Array, kappa: Array) -> Array:
    r""":math:`H^+(\sum_{s,t}\kappa_{st}\,g_sg_t')H^+`, where :math:`g_t = (y_t - \mu_t) \otimes
    x_t`: the sandwich of :prf:ref:`thm-sandwich`, for :prf:ref:`thm-fractional-logit`.

    Args:
        Y: The shares, n × m.
        X: The regressors, n × k.
        B: The estimates, k × m.
        kappa: The weight of each pair of rows, n × n.

    The first share's squared residuals sum to 0.1, and the variance is 0.1 / (8 × 0.24)².

    >>> B = textbook.fractional_logit(Y, X[:, :1])
    >>> textbook.logit_covariance(Y, X[:, :1], B, np.eye(4)).round(4)
    array([[ 0.0271, -0.0271],
           [-0.0271,  0.0271]])
    """
    scores = np.array(list(map(np.kron, Y - softmax(X @ B), X)))
    bread = logit_bread(X, B)
    return bread @ scores.T @ kappa @ scores @ bread


def logit_effects(X: Array, B: Array) -> Array:
    r"""The mean over rows of :math:`\mu_{tj}(b_{hj} - \sum_i\mu_{ti}b_{hi})`, for each regressor
    h and share j (from the proof of :prf:ref:`thm-fractional-logit`).

    Args:
        X: The regressors, n × k.
        B: The coefficients, k × m.

    Where x is 0 these shares are equal, and the logistic curve has a slope of 1/4.

    >>> textbook.logit_effects(X[:1], np.array([[0, 0], [0.5, -0.5]]))[1]
    array([ 0.25, -0.25])
    """
    effects = [mu * (B - B @ mu[:, None]) for mu in softmax(X @ B)]
    return np.mean(effects, axis=0)
