"""Chapter 16: the almost ideal system, and the cost of a change in prices."""

import numpy as np

from .arrays import Array


def price_indices(
    log_p: Array, alpha0: float, alpha: Array, gamma: Array, beta: Array, lam: Array
) -> tuple[Array, ...]:
    r""":math:`\log P = \alpha_0 + \alpha'\log p + \frac12\sum_{i,j}\gamma_{ij}\log p_i\log p_j`,
    :math:`b = \exp(\beta'\log p)` and :math:`\Lambda = \lambda'\log p` (:eq:`eq-three-indices`).

    Args:
        log_p: The log prices, n × m.
        alpha0: The constant of the index.
        alpha: The intercepts, m values, or n × m if they depend on controls.
        gamma: The symmetric coefficients on log prices, m × m.
        beta: The coefficients on log real spending, m values.
        lam: The coefficients on its square, m values.

    With equal intercepts and nothing else, P is the geometric mean of the prices.

    >>> log_p, zero = np.log([[4, 1]]), np.zeros(2)
    >>> log_P, b, Lambda = textbook.price_indices(log_p, 0, Y[3], np.diag(zero), zero, zero)
    >>> np.exp(log_P)
    array([2.])
    """
    log_P = alpha0 + np.sum((alpha + log_p @ gamma / 2) * log_p, axis=1)
    return log_P, np.exp(log_p @ beta), log_p @ lam


def aids_shares(
    log_p: Array, h: Array, alpha: Array, gamma: Array, beta: Array, lam: Array
) -> Array:
    r""":math:`w_i = \alpha_i + \sum_j\gamma_{ij}\log p_j + \beta_ih + \lambda_ih^2/b`
    (:prf:ref:`thm-exact-shares`).

    Args:
        log_p: The log prices, n × m.
        h: Log real spending, n values.
        alpha: The intercepts, m values, or n × m if they depend on controls.
        gamma: The symmetric coefficients on log prices, m × m.
        beta: The coefficients on log real spending, m values.
        lam: The coefficients on its square, m values.

    >>> beta, zeros = np.array([0.1, -0.1]), np.zeros((2, 2))
    >>> textbook.aids_shares(zeros, x[:2], Y[0], zeros, beta, beta)
    array([[0.2, 0.8],
           [0.4, 0.6]])
    """
    bend = np.outer(h**2 / np.exp(log_p @ beta), lam)
    return alpha + log_p @ gamma + np.outer(h, beta) + bend


def slutsky_matrix(w: Array, h: float, b: float, gamma: Array, beta: Array, lam: Array) -> Array:
    r""":math:`\pi_{ij} = \partial w_i/\partial\log p_j + w_iw_j - \delta_{ij}w_i`, at fixed
    utility: the matrix of :prf:ref:`thm-slutsky-matrix` without units, for one household.

    Args:
        w: Its shares, m values.
        h: Its log real spending.
        b: Its Cobb–Douglas price index.
        gamma: The symmetric coefficients on log prices, m × m.
        beta: The coefficients on log real spending, m values.
        lam: The coefficients on its square, m values.

    >>> zero = np.zeros(2)
    >>> textbook.slutsky_matrix(Y[3], 0, 1, np.diag(zero), zero, zero)
    array([[-0.25,  0.25],
           [ 0.25, -0.25]])
    """
    slopes = gamma + np.outer(beta, beta) * h
    slopes += (np.outer(beta, lam) + np.outer(lam, beta)) * h**2 / b
    slopes += 2 * np.outer(lam, lam) * h**3 / b**2
    return slopes + np.outer(w, w) - np.diag(w)


def compensating_variation(h: Array, old: tuple[Array, ...], new: tuple[Array, ...]) -> Array:
    r""":math:`c = (P_\text{new}/P)\exp(h_\text{new} - h) - 1`, where :math:`h_\text{new} =
    hb_\text{new} / (b - h(\Lambda_\text{new} - \Lambda))` (:prf:ref:`thm-compensation`).

    Args:
        h: Log real spending at the old prices, n values.
        old: log P, b and Λ at the old prices, as `price_indices` gives them.
        new: The same at the new prices.

    If only P changes, and it doubles, everyone needs as much again.

    >>> textbook.compensating_variation(x, (0, 1, 0), (np.log(2), 1, 0)).round(2)
    array([1., 1., 1., 1.])
    """
    log_P, b, Lambda = old
    log_P_new, b_new, Lambda_new = new
    h_new = h * b_new / (b - h * (Lambda_new - Lambda))
    return np.exp(log_P_new - log_P + h_new - h) - 1
