"""Chapters 11 and 15: errors and shares that persist."""

import numpy as np
from numpy.linalg import det, inv
from scipy import linalg, optimize

from .adding_up import ols
from .arrays import Array
from .partialling import residual_maker
from .restrictions import concentrated_loglik


def sandwich(U: Array, X: Array, kappa: Array) -> Array:
    r"""The meat :math:`\sum_s\sum_t\kappa_{st}\hat u_s\hat u_t' \otimes x_sx_t'` between two slices
    of the bread :math:`I \otimes (X'X)^{-1}` (:prf:ref:`thm-sandwich`).

    Args:
        U: The residuals, n × m.
        X: The regressors, n × k.
        kappa: The weight of each pair of rows, n × n.

    >>> textbook.sandwich(Y - Y.mean(axis=0), X[:, :1], np.eye(4))
    array([[ 0.00625, -0.00625],
           [-0.00625,  0.00625]])
    """
    n, m = U.shape
    scores = np.array([np.kron(U[t], X[t]) for t in range(n)])
    bread = np.kron(np.eye(m), inv(X.T @ X))
    return bread @ (scores.T @ kappa @ scores) @ bread


def bartlett_weights(n: int, L: int) -> Array:
    r""":math:`\kappa_{st} = \max(1 - |s - t|/(L + 1), 0)`, for :prf:ref:`thm-sandwich`.

    Args:
        n: The number of periods.
        L: The number of lags.

    >>> textbook.bartlett_weights(3, 1)
    array([[1. , 0.5, 0. ],
           [0.5, 1. , 0.5],
           [0. , 0.5, 1. ]])
    """
    s, t = np.indices((n, n))
    return np.maximum(1 - abs(s - t) / (L + 1), 0)


def hac_lags(phi: float, n: int) -> int:
    r""":math:`L = 1.14\,(2|\phi|/(1 - \phi^2))^{2/3}n^{1/3} - 1`, rounded up (:eq:`eq-hac-lags`).

    Args:
        phi: The autoregressive coefficient of the scores.
        n: The number of periods.

    >>> textbook.hac_lags(np.sqrt(2) - 1, 1000)  # The bracket is 1.
    11
    """
    persistence = 2 * abs(phi) / (1 - phi**2)
    return int(1.14 * persistence ** (2 / 3) * n ** (1 / 3))


def portmanteau(U: Array, L: int) -> float:
    r""":math:`Q = n^2\sum_{h=1}^L\operatorname{tr}(C_h'C_0^{-1}C_hC_0^{-1})/(n - h)`
    (:prf:ref:`thm-portmanteau`).

    Args:
        U: The residuals of all the equations, n × m.
        L: The number of lags.

    >>> U = np.outer([1, -1, 1, -1], [1, -1])  # The autocorrelation is -3/4.
    >>> print(textbook.portmanteau(U, 1))
    3.0
    """
    n = len(U)
    v = (U - U.mean(axis=0))[:, :-1]  # Drop the last equation.
    C = [v[h:].T @ v[: n - h] / n for h in range(L + 1)]
    traces = [np.trace(C_h.T @ inv(C[0]) @ C_h @ inv(C[0])) for C_h in C]
    return n**2 * sum(traces[h] / (n - h) for h in range(1, L + 1))


def quasi_differences(A: Array, rho: float) -> Array:
    r"""The starred rows :math:`a_1^* = \sqrt{1 - \rho^2}\,a_1` and
    :math:`a_t^* = a_t - \rho a_{t-1}` (:prf:ref:`cor-quasi-difference` and :eq:`eq-first-row`).

    Args:
        A: Any matrix with a row for each period, such as Y or X.
        rho: The autoregressive coefficient, between −1 and 1.

    >>> textbook.quasi_differences(X, 0.8).T
    array([[0.6, 0.2, 0.2, 0.2],
           [0. , 1. , 1.2, 1.4]])
    """
    return np.vstack([np.sqrt(1 - rho**2) * A[0], A[1:] - rho * A[:-1]])


def ar1_loglik(Y: Array, X: Array, B: Array, rho: float) -> float:
    r""":math:`\ell = \ell^* + \frac{m - 1}{2}\log(1 - \rho^2)` (:prf:ref:`thm-exact-ar1`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        B: The coefficients, k × m.
        rho: The autoregressive coefficient, between −1 and 1.

    >>> loglik = textbook.ar1_loglik(Y, X, textbook.ols(Y, X), 0)
    >>> print(np.isclose(loglik, -2 * (1 + np.log(2 * np.pi * 0.007))))
    True
    """
    m = Y.shape[1]
    U_star = quasi_differences(Y - X @ B, rho)
    return concentrated_loglik(U_star) + (m - 1) / 2 * np.log(1 - rho**2)


def lagged_shares(Y: Array, X: Array, j: int) -> tuple[Array, Array]:
    r"""The OLS estimates :math:`\Gamma_{(j)}` and :math:`A_{(j)}` of
    :math:`y_t = \Gamma'x_t + Ay_{t-1} + \varepsilon_t` (:prf:ref:`thm-drop-lag`).

    Args:
        Y: The shares, n × m. The first row serves only as a lag.
        X: The regressors, n × k, with an intercept and no lagged shares.
        j: The lag to leave out, counted from 0.

    >>> halving = np.array([[0.8, 0.2], [0.4, 0.6], [0.2, 0.8], [0.1, 0.9]])
    >>> textbook.lagged_shares(halving, X[:, :1], 1)[1].round(2)
    array([[ 0.5,  0. ],
           [-0.5,  0. ]])
    """
    k = X.shape[1]
    lags = np.delete(Y[:-1], j, axis=1)
    coef = ols(Y[1:], np.hstack([X[1:], lags]))
    return coef[:k], np.insert(coef[k:].T, j, 0, axis=1)


def long_run(Gamma: Array, A: Array) -> Array:
    r""":math:`B`, where :math:`B' = (I - A)^{-1}\Gamma'` (:prf:ref:`thm-long-run`).

    Args:
        Gamma: The effects in the first period, k × m.
        A: The coefficients on the lagged shares, m × m.

    >>> A = np.array([[0.5, 0], [-0.5, 0]])
    >>> textbook.long_run(np.array([[0.1, 0.9]]), A)
    array([[0.2, 0.8]])
    """
    return (inv(np.eye(len(A)) - A) @ Gamma.T).T


def forecast_variance(Sigma: Array, X: Array, x_new: Array) -> Array:
    r""":math:`\sigma_{ii}(x_*'(X'X)^{-1}x_* + 1)` for each share (:eq:`eq-forecast-variance`).

    Args:
        Sigma: The covariance of the errors, m × m.
        X: The regressors of the sample, n × k.
        x_new: Those of the new row, k values.

    >>> textbook.forecast_variance(np.eye(2), X, X.mean(axis=0)).round(2)
    array([1.25, 1.25])
    """
    return np.diag(Sigma) * (x_new @ inv(X.T @ X) @ x_new + 1)


def forecast_path(Gamma: Array, A: Array, y: Array, X: Array, E: Array) -> Array:
    r""":math:`y_t = \Gamma'x_t + Ay_{t-1} + \varepsilon_t`, with a row for each period ahead
    (:prf:ref:`cor-paths`).

    Args:
        Gamma: The coefficients on the regressors, k × m.
        A: The coefficients on the lagged shares, m × m.
        y: The last shares observed, m values.
        X: The regressors of the h periods ahead, h × k.
        E: Their innovations, h × m. Zeros give the point forecasts.

    >>> Gamma, A = np.array([[0, 1]]), np.array([[0.5, 0], [-0.5, 0]])
    >>> textbook.forecast_path(Gamma, A, Y[0], X[:2, :1], np.zeros((2, 2)))
    array([[0.1 , 0.9 ],
           [0.05, 0.95]])
    """
    path = [y]
    for t in range(len(X)):
        path.append(Gamma.T @ X[t] + A @ path[-1] + E[t])
    return np.array(path[1:])


def ar1_residual_covariance(X: Array, rho: float) -> Array:
    r""":math:`\Psi = M\Phi M`, the covariance of one equation's residuals when its errors have
    the correlations :math:`\Phi_{st} = \rho^{|s - t|}` (:eq:`eq-hac-mean`).

    Args:
        X: The regressors, n × k.
        rho: The errors' autoregressive coefficient.

    >>> np.allclose(textbook.ar1_residual_covariance(X, 0), textbook.residual_maker(X))
    True
    """
    M, Phi = residual_maker(X), linalg.toeplitz(rho ** np.arange(len(X)))
    return M @ Phi @ M


def matching_rho(U: Array, X: Array) -> float:
    r"""The :math:`\rho` at which residuals would be expected to have the autocorrelation that
    ours have, on average over the equations (:eq:`eq-matching-rho`).

    Args:
        U: The residuals, n × m.
        X: The regressors, n × k.

    >>> bool(textbook.matching_rho(np.array([[1.0], [1], [-1], [-1]]), X[:, :1]) > 0.25)
    True
    """
    observed = np.mean(np.sum(U[1:] * U[:-1], axis=0) / np.sum(U**2, axis=0))

    def miss(rho: float) -> float:
        Psi = ar1_residual_covariance(X, rho)
        return (np.trace(Psi, offset=1) / np.trace(Psi) - observed) ** 2

    edge = 1 - 1 / len(X)
    return optimize.fminbound(miss, -edge, edge, xtol=1e-10)


def hac_correction(X: Array, kappa: Array, rho: float) -> Array:
    r"""The matrix :math:`F` for which :math:`F\hat VF'` is unbiased under an AR(1), where
    :math:`\hat V` is one equation's sandwich (:eq:`eq-hac-correction`).

    Args:
        X: The regressors, n × k.
        kappa: The weight of each pair of rows, n × n.
        rho: The errors' autoregressive coefficient.

    >>> (textbook.hac_correction(np.ones((4, 1)), np.eye(4), 0) ** 2 * 3).round(2)
    array([[4.]])
    """
    G, T = np.linalg.qr(X)  # X = GT, and G has orthonormal columns.
    truth = G.T @ linalg.toeplitz(rho ** np.arange(len(X))) @ G
    mean = G.T @ (kappa * ar1_residual_covariance(X, rho)) @ G
    return inv(T) @ linalg.sqrtm(truth) @ inv(linalg.sqrtm(mean)) @ T


def restricted_loglik(Y: Array, X: Array, rho: float) -> float:
    r"""The restricted log-likelihood of :math:`\rho`, which is that of the residuals alone, less a
    constant (:eq:`eq-reml`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.
        rho: The errors' autoregressive coefficient.

    >>> round(float(textbook.restricted_loglik(Y, X, 0) + np.log(0.028 * 20**0.5)), 6) + 0
    0.0
    """
    (n, k), m = X.shape, Y.shape[1]
    Y_star, X_star = quasi_differences(Y, rho), quasi_differences(X, rho)
    U = residual_maker(X_star) @ Y_star[:, :-1]
    spent = np.log(det(X_star.T @ X_star) / (1 - rho**2))
    return -(n - k) / 2 * np.log(det(U.T @ U)) - (m - 1) / 2 * spent
