"""Chapters 1 to 5: estimates that add up by themselves."""

import numpy as np
from numpy.linalg import inv

from .arrays import Array


def line(x: Array, y: Array) -> tuple[float, float]:
    r"""Intercept :math:`a = \bar y - b\bar x` and slope
    :math:`b = \sum(x_t - \bar x)y_t / \sum(x_t - \bar x)^2` (:prf:ref:`thm-two-estimates`).

    Args:
        x: The regressor, n values.
        y: The left side, n values.

    >>> np.round(textbook.line(x, Y[:, 0]), 2)
    array([0.22, 0.12])
    """
    b = np.sum((x - x.mean()) * y) / np.sum((x - x.mean()) ** 2)
    return y.mean() - b * x.mean(), b


def ols(Y: Array, X: Array) -> Array:
    r""":math:`\hat B = (X'X)^{-1}X'Y` (:prf:ref:`thm-ols-adds-up`).

    Args:
        Y: The left sides, n × m.
        X: The regressors, n × k.

    >>> textbook.ols(Y, X).round(2)
    array([[ 0.22,  0.78],
           [ 0.12, -0.12]])
    """
    return inv(X.T @ X) @ X.T @ Y


def residual_covariance(Y: Array, X: Array) -> Array:
    r""":math:`\hat\Sigma = \hat U'\hat U / (n - k)` (:prf:ref:`thm-ols-covariance`).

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


def ols_covariance(Sigma: Array, X: Array) -> Array:
    r""":math:`\Sigma \otimes (X'X)^{-1}`, whose block :math:`(i, j)` is
    :math:`\sigma_{ij}(X'X)^{-1}` (:prf:ref:`thm-ols-covariance`).

    Args:
        Sigma: The covariance of the errors, m × m.
        X: The regressors, n × k.

    >>> textbook.ols_covariance(np.eye(1), X).round(2)
    array([[ 0.7, -0.3],
           [-0.3,  0.2]])
    """
    return np.kron(Sigma, inv(X.T @ X))


def robust_covariance(U: Array, X: Array) -> Array:
    r"""The matrix whose block :math:`(i, j)` is :math:`\frac{n}{n - k}(X'X)^{-1}D_{ij}(X'X)^{-1}`,
    where :math:`D_{ij} = \sum_t \hat u_{ti}\hat u_{tj}x_tx_t'` (:eq:`eq-robust-households`).

    Args:
        U: The residuals, n × m.
        X: The regressors, n × k.

    >>> U = np.array([[1], [-1], [-1], [1]])
    >>> textbook.robust_covariance(U, X).round(2)
    array([[ 1.4, -0.6],
           [-0.6,  0.4]])
    """
    n, k = X.shape
    L = inv(X.T @ X) @ X.T
    blocks = [[(L * u_i * u_j) @ L.T for u_j in U.T] for u_i in U.T]
    return n / (n - k) * np.block(blocks)


def wald(g: Array, V_g: Array) -> float:
    r""":math:`\mathrm{Wald} = g'V_g^{-1}g` (:prf:ref:`thm-wald-known`).

    Args:
        g: The estimates less their supposed values, r of them.
        V_g: Their covariance, r × r.

    >>> textbook.wald(np.array([2, -3]), np.array([[1, -1], [-1, 2]]))
    5.0
    """
    return float(g @ inv(V_g) @ g)


def durbin_watson(U: Array) -> Array:
    r""":math:`d = \sum(\hat u_t - \hat u_{t-1})^2 / \sum\hat u_t^2` for each equation
    (:eq:`eq-durbin-watson`).

    Args:
        U: The residuals, n × m, in order of time.

    >>> textbook.durbin_watson(np.array([[1], [-1], [-1], [1]]))
    array([2.])
    """
    return np.sum(np.diff(U, axis=0) ** 2, axis=0) / np.sum(U**2, axis=0)


def gls(Y: Array, X: Array, W: Array) -> Array:
    r""":math:`(W \otimes X'X)^{-1}` times :math:`(W \otimes X')\operatorname{vec} Y`, as a matrix,
    where :math:`W` stands for :math:`\Sigma^{-1}` (:prf:ref:`thm-gls-is-ols`).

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
    :math:`(\iota' \otimes I)V(\iota \otimes I)`, from those of the others (:prf:ref:`thm-drop`).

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


def system_gls(Y: Array, Q: Array, W: Array) -> Array:
    r""":math:`\hat\phi_W = (\sum_t Q_t'WQ_t)^{-1}\sum_t Q_t'Wy_t` (:prf:ref:`thm-best-weight`).

    Args:
        Y: The left sides, n × m.
        Q: The regressors, n × m × h, so that ``Q[t]`` is :math:`Q_t`.
        W: The weight matrix, m × m.

    >>> textbook.system_gls(Y, np.ones((4, 2, 1)), np.diag([4, 1])).round(2)
    array([0.44])
    """
    N = sum(Q_t.T @ W @ Q_t for Q_t in Q)
    return inv(N) @ sum(Q[t].T @ W @ Y[t] for t in range(len(Y)))


def projection(X: Array) -> Array:
    r""":math:`P = X(X'X)^{-1}X'` (:eq:`eq-iv`).

    Args:
        X: The regressors, n × k.

    >>> textbook.projection(np.ones((4, 1))) @ x
    array([1.5, 1.5, 1.5, 1.5])
    """
    return X @ inv(X.T @ X) @ X.T


def iv(Y: Array, X: Array, Z: Array) -> Array:
    r""":math:`\hat B = (X'P_ZX)^{-1}X'P_ZY` (:prf:ref:`thm-iv-adds-up`).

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


def sargan(U: Array, Z: Array) -> float:
    r""":math:`n\operatorname{tr}[(\hat U'\hat U)^{-1}\hat U'P_Z\hat U]` (:eq:`eq-sargan`).

    Args:
        U: The 2SLS residuals without one equation, n × (m − 1).
        Z: The instruments, with n rows and more columns than there are regressors.

    >>> U = Y - X @ textbook.ols(Y, X)
    >>> float(textbook.sargan(U[:, :1], np.column_stack([X, x**2])).round(3))
    1.429
    """
    return len(U) * np.trace(inv(U.T @ U) @ U.T @ projection(Z) @ U)
