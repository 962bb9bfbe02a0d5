"""The formulas of chapters 11 and 15, against the estimators and other programs."""

import numpy as np
import pytest
import statsmodels.api as sm
from cases import MODEL, SHARES, close, survey
from scipy import linalg, optimize, signal, stats

import allocation as al
from allocation import textbook

DATA = survey()
Y, X = DATA[SHARES].to_numpy(), sm.add_constant(DATA.x.to_numpy())
U = Y - X @ textbook.ols(Y, X)
n = len(Y)


def test_sandwich_by_rows():
    close(textbook.sandwich(U, X, np.eye(n)), al.ols(MODEL, DATA, cov="hc0").vcov)


@pytest.mark.parametrize("L", [1, 4])
def test_sandwich_over_time(L):
    V = textbook.sandwich(U, X, textbook.bartlett_weights(n, L))
    close(V, al.ols(MODEL, DATA, cov="nw", lags=L).vcov)
    theirs = sm.OLS(Y[:, 0], X).fit(cov_type="HAC", cov_kwds={"maxlags": L})
    close(V[:2, :2], theirs.cov_params())


@pytest.mark.parametrize("phi", [-0.5, 0.36, 0.8])
def test_hac_lags_minimise_the_mean_squared_error(phi):
    h = np.arange(1, 500)
    bias = 2 * np.sum(h * phi**h) / (1 + 2 * np.sum(phi**h))
    best = optimize.minimize_scalar(
        lambda width: (bias / width) ** 2 + 4 / 3 * width / 400, bounds=(1, 400)
    )
    assert textbook.hac_lags(phi, 400) == np.ceil(best.x - 1)


def test_portmanteau():
    Q = textbook.portmanteau(U, 3)
    close(Q, al.ols(MODEL, DATA).portmanteau(3).statistic)
    close(Q, sm.tsa.VAR(U[:, 1:]).fit(0).test_whiteness(3, adjusted=True).test_statistic)
    close(textbook.portmanteau(U + np.array([1, -1, 0]), 3), Q)


def test_ar1_estimates_maximise_the_likelihood():
    def estimate(rho):
        return textbook.ols(textbook.quasi_differences(Y, rho), textbook.quasi_differences(X, rho))

    fit = al.sur(MODEL, DATA, ar1=True)
    best = optimize.minimize_scalar(
        lambda rho: -textbook.ar1_loglik(Y, X, estimate(rho), rho), bounds=(-0.99, 0.99)
    )
    close(best.x, fit.rho, atol=1e-5)
    close(-best.fun, fit.loglik)
    close(estimate(fit.rho), fit.coef)


def test_ar1_loglik_is_the_density_of_all_the_errors():
    rho, errors = 0.7, U[:, :-1]
    over_time = rho ** abs(np.subtract.outer(range(n), range(n))) / (1 - rho**2)
    Omega = errors.T @ np.linalg.solve(over_time, errors) / n
    density = stats.multivariate_normal(cov=np.kron(over_time, Omega)).logpdf(errors.ravel())
    close(textbook.ar1_loglik(Y, X, textbook.ols(Y, X), rho), density)


@pytest.mark.parametrize("j", range(3))
def test_dynamics_match_a_vector_autoregression(j):
    kept = np.arange(3) != j
    theirs = sm.tsa.VAR(Y[:, kept], exog=X[:, 1:]).fit(1)
    Gamma, A = textbook.lagged_shares(Y, X, j)
    close(Gamma[:, kept], theirs.params[:2])
    close(A[kept][:, kept], theirs.coefs[0])
    close(A[:, j], 0)
    close(textbook.long_run(Gamma, A)[:, kept], theirs.params[:2] @ theirs.long_run_effects().T)

    path = textbook.forecast_path(Gamma, A, Y[-1], X[:5], np.zeros((5, 3)))
    close(path[:, kept], theirs.forecast(Y[-1:, kept], 5, exog_future=X[:5, 1:]))
    close(path.sum(axis=1), 1)


def test_the_residuals_as_innovations_retrace_the_sample():
    fit = al.ols(Y[1:], np.hstack([X[1:], Y[:-1, :2]]))
    Gamma, A = textbook.lagged_shares(Y, X, 2)
    close(textbook.forecast_path(Gamma, A, Y[0], X[1:], fit.resid.to_numpy()), Y[1:])


def test_forecast_variance():
    Sigma = textbook.residual_covariance(Y[:-1], X[:-1])
    forecast = al.ols(MODEL, DATA[:-1]).forecast(DATA[-1:])
    close(textbook.forecast_variance(Sigma, X[:-1], X[-1]), forecast.std_error**2)


def persistent(rho=0.7):
    """Shares with AR(1) errors, and regressors with a trend."""
    return 1 / 3 + signal.lfilter([1], [1, -rho], U, axis=0), np.column_stack([X, np.arange(n)])


def test_the_covariance_of_residuals_under_an_ar1():
    Z = persistent()[1]
    root = np.linalg.cholesky(linalg.toeplitz(sm.tsa.ArmaProcess([1, -0.6]).acf(n)))
    residuals = root - Z @ np.linalg.lstsq(Z, root, rcond=None)[0]
    close(textbook.ar1_residual_covariance(Z, 0.6), residuals @ residuals.T)


@pytest.mark.parametrize("rho", [-0.4, 0.7])
def test_corrected_hac_errors_and_their_degrees_of_freedom(rho):
    shares, Z = persistent(rho)
    fit, kappa = al.ols(shares, Z, lags=4), textbook.bartlett_weights(n, 4)
    residuals = fit.resid.to_numpy()
    matched = textbook.matching_rho(residuals, Z)
    F = textbook.hac_correction(Z, kappa, matched)
    each = np.kron(np.eye(3), F)
    close(each @ textbook.sandwich(residuals, Z, kappa) @ each.T, fit.vcov, 1e-5)
    Psi = textbook.ar1_residual_covariance(Z, matched)
    df = [textbook.satterthwaite(a[:, None], kappa, Psi) for a in F @ np.linalg.pinv(Z)]
    close(np.tile(df, 3), fit.tidy().df, 1e-5)


def test_ar1_errors_are_taken_at_the_peak_of_the_restricted_likelihood():
    shares, Z = persistent()
    rho = optimize.fminbound(
        lambda rho: -textbook.restricted_loglik(shares, Z, rho), 0, 0.98, xtol=1e-9
    )
    fit = al.sur(shares, Z, ar1=True)
    gls = sm.GLS(shares[:, 0], Z, sigma=linalg.toeplitz(rho ** np.arange(n))).fit()
    assert rho > fit.rho
    close(fit.se.iloc[:, 0], gls.bse, 1e-5)
