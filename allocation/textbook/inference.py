"""Chapter 13: tests in small samples."""

from collections.abc import Callable

import numpy as np
from numpy.linalg import cholesky, inv
from scipy import stats

from .adding_up import ols, projection, wald
from .arrays import Array
from .partialling import residual_maker


def weighted_miss(Y: Array, X: Array, Sigma: Array, R: Array, q: Array) -> float:
    r""":math:`Q(\Sigma) = d'(RVR')^{-1}d` with :math:`d = R\hat b - q` and
    :math:`V = \Sigma \otimes (X'X)^{-1}` (:prf:ref:`thm-three-tests`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        Sigma: The errors' covariance, m × m. The free estimate gives the Wald statistic, and the
            restricted one the Lagrange-multiplier statistic.
        R: The restrictions' left sides, r × km.
        q: Their right sides, r values.

    >>> Sigma, R = textbook.residual_covariance(Y, X), np.array([[0, 1, 0, 0]])
    >>> print(round(textbook.weighted_miss(Y, X, Sigma, R, np.zeros(1)), 3))  # 0.12² / (0.014 / 5)
    5.143
    """
    b, V = ols(Y, X).ravel(order="F"), np.kron(Sigma, inv(X.T @ X))
    return wald(R @ b - q, R @ V @ R.T)


def hotelling(W: float, r: int, nu: float) -> float:
    r"""The p-value of :math:`\frac{\nu - r + 1}{r} \frac{\mathrm{Wald}}{\nu}` in
    :math:`F(r, \nu - r + 1)` (:prf:ref:`thm-hotelling`).

    Args:
        W: The Wald statistic, with the covariance estimated without bias.
        r: The number of restrictions.
        nu: The covariance's degrees of freedom: n − k, or one less than the number of clusters.

    >>> print(round(textbook.hotelling(1, 1, 1), 3))  # Half of t(1) lies beyond ±1.
    0.5
    """
    return stats.f.sf((nu - r + 1) / r * W / nu, r, nu - r + 1)


def effective_equations(Sigma: Array, X: Array, R: Array) -> float:
    r"""The :math:`c` in :math:`r(c + 1) = \sum_{i,j}\operatorname{tr}(P_{ij}P_{ij} +
    P_{ii}P_{jj})`, where :math:`P` projects on the whitened hypothesis (:prf:ref:`thm-wald-mean`).

    Args:
        Sigma: The errors' covariance, m × m, of rank m − 1.
        X: The regressors, n × k.
        R: The restrictions' left sides, r × km.

    >>> Sigma, R = textbook.residual_covariance(Y, X), np.array([[0, 1, 0, 0]])
    >>> print(round(textbook.effective_equations(Sigma, X, R), 3))
    1.0
    """
    Lambda, T = cholesky(Sigma[:-1, :-1]), cholesky(inv(X.T @ X))
    full = np.vstack([Lambda, -Lambda.sum(axis=0)])  # Put the last equation back.
    Phi = R @ np.kron(full, T)
    # P[i, :, j, :] is block (i, j); einsum sums over repeated letters.
    P = projection(Phi.T).reshape(len(Lambda), len(T), len(Lambda), len(T))
    total = np.einsum("isjt,itjs", P, P) + np.einsum("isit,jtjs", P, P)
    return total / len(R) - 1


def mckeon(W: float, r: int, c: float, nu: float) -> float:
    r"""The p-value of :math:`\frac{\mathrm{Wald}}{\nu} \frac{\nu - c - 1}{r}
    \frac{\nu_2}{\nu_2 - 2}` in :math:`F(r, \nu_2)`, by :eq:`eq-mckeon`.

    Args:
        W: The Wald statistic, with the covariance estimated without bias.
        r: The number of restrictions.
        c: The effective number of equations.
        nu: The residual degrees of freedom, more than c + 3.

    >>> print(np.isclose(textbook.mckeon(9, 3, 3, 20), textbook.hotelling(9, 3, 20)))
    True
    """
    a = r / c
    kappa = (nu + a - c - 1) * (nu - 1) / ((nu - c - 3) * (nu - c))
    nu2 = 4 + (r + 2) / (kappa - 1)
    return stats.f.sf(W / nu * (nu - c - 1) / r * nu2 / (nu2 - 2), r, nu2)


def rao(LR: float, r: int, c: float, nu: float, n: int) -> float:
    r"""The p-value of :math:`\frac{\nu_2}{r}(\exp\frac{\mathrm{LR}}{n\phi} - 1)` in
    :math:`F(r, \nu_2)`, by :eq:`eq-rao`.

    Args:
        LR: The likelihood-ratio statistic.
        r: The number of restrictions.
        c: The effective number of equations.
        nu: The residual degrees of freedom.
        n: The number of rows.

    >>> print(round(textbook.rao(4 * np.log(2), 1, 1, 1, 4), 3))  # F(1, 1) has median 1.
    0.5
    """
    a = r / c
    phi = np.sqrt((r**2 - 4) / (a**2 + c**2 - 5)) if r > 2 else 1
    nu2 = phi * (nu - (c - a + 1) / 2) - (r - 2) / 2
    return stats.f.sf(nu2 / r * (np.exp(LR / (n * phi)) - 1), r, nu2)


def cluster_weights(groups: Array) -> Array:
    r""":math:`\kappa_{st} = 1` if rows :math:`s` and :math:`t` are in one group, and otherwise 0
    (:prf:ref:`thm-sandwich`). The convention ``"cr1"`` multiplies this by
    :math:`\frac{G}{G - 1}\frac{n - 1}{n - k}`, for :math:`G` groups.

    Args:
        groups: Each row's group, n labels.

    >>> textbook.cluster_weights(np.array([7, 7, 9]))
    array([[1., 1., 0.],
           [1., 1., 0.],
           [0., 0., 1.]])
    """
    return 1.0 * (groups[:, None] == groups[None, :])


def wild_bootstrap(
    statistic: Callable[[Array], float], fitted: Array, U: Array, signs: Array
) -> float:
    r"""The share of samples :math:`\tilde y_t + s_t\tilde u_t`, with the real one among them, whose
    statistic is at least the real one's, by :eq:`eq-wild-bootstrap`.

    Args:
        statistic: A function of the left sides, large when the hypothesis is false.
        fitted: The restricted fit's fitted values, n × m.
        U: Its residuals, n × m.
        signs: A row of n random signs for each draw, with one sign throughout each cluster.

    >>> signs = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [-1, -1, -1, -1]])
    >>> slope = lambda Y: abs(textbook.ols(Y, X)[1, 0])
    >>> print(textbook.wild_bootstrap(slope, 0 * Y, Y - [0.4, 0.6], signs))  # 0.12, 0.02, 0.12
    0.75
    """
    drawn = np.array([statistic(fitted + s[:, None] * U) for s in signs])
    return (1 + np.sum(drawn >= statistic(fitted + U))) / (1 + len(signs))


def delta_method(f: Callable[[Array], Array], b: Array, V: Array) -> Array:
    r""":math:`\hat J\hat V\hat J'`, where :math:`\hat J` holds the derivatives of :math:`f` at
    :math:`\hat b` (:prf:ref:`thm-delta`).

    Args:
        f: A function of the stacked coefficients, which gives a number or a vector.
        b: The stacked estimates, km values.
        V: Their covariance, km × km.

    >>> textbook.delta_method(np.square, np.array([3.0]), np.eye(1)).round(3)
    array([[36.]])
    """
    steps = 1e-6 * np.eye(len(b))
    J = np.column_stack([(f(b + e) - f(b - e)) / 2e-6 for e in steps])
    return J @ V @ J.T


def leverage_correction(X: Array, kappa: Array) -> Array:
    r"""The block-diagonal matrix with blocks :math:`M_{gg}^{-1/2}`, which corrects the residuals
    of each cluster (:prf:ref:`thm-leverage`). With ``kappa`` the identity, it gives HC2.

    Args:
        X: The regressors, n × k, with any effects as dummies.
        kappa: 1 for two rows of one cluster, and otherwise 0; n × n.

    >>> np.diag(textbook.leverage_correction(np.ones((4, 1)), np.eye(4))) ** 2 * 3
    array([4., 4., 4., 4.])
    """
    values, vectors = np.linalg.eigh(kappa * residual_maker(X))
    seen = values > 1e-9  # No residual has any part in the others.
    return vectors[:, seen] / np.sqrt(values[seen]) @ vectors[:, seen].T


def satterthwaite(a: Array, kappa: Array, Psi: Array) -> float:
    r"""The degrees of freedom :math:`(\operatorname{tr}\Gamma)^2 / \operatorname{tr}\Gamma^2`
    of the variance :math:`\sum_s\sum_t\kappa_{st}a_s\hat u_sa_t\hat u_t`
    (:prf:ref:`thm-satterthwaite`).

    Args:
        a: The weight of each residual, n × 1; or a column for each independent equation.
        kappa: The weight of each pair of rows, n × n.
        Psi: The covariance of the residuals under the working model, n × n.

    >>> ones = np.ones((4, 1))
    >>> float(textbook.satterthwaite(ones, np.eye(4), textbook.residual_maker(ones)))
    3.0
    """
    Gamma = kappa @ (Psi * (a @ a.T))
    return np.trace(Gamma) ** 2 / np.trace(Gamma @ Gamma)
