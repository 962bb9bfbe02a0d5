"""The formulas of chapters 1 to 5, against the estimators and other programs."""

import numpy as np
import statsmodels.api as sm
from cases import SHARES, close, survey
from scipy import stats
from statsmodels.sandbox.regression.gmm import IV2SLS

import allocation as al
from allocation import textbook

DATA, MODEL, INSTRUMENTS = survey(), "a + b + c ~ x + z", "v + w + pa + z"
Y = DATA[SHARES].to_numpy()
X = sm.add_constant(DATA[["x", "z"]].to_numpy())
Z = sm.add_constant(DATA[["v", "w", "pa", "z"]].to_numpy())


def test_line():
    expected = stats.linregress(DATA.x, DATA.a)
    close(textbook.line(X[:, 1], Y[:, 0]), [expected.intercept, expected.slope])


def test_ols_and_its_classical_covariance():
    fit = al.ols(MODEL, DATA, cov="classical")
    close(textbook.ols(Y, X), fit.coef)
    close(textbook.residual_covariance(Y, X), fit.sigma)
    close(textbook.ols_covariance(fit.sigma.to_numpy(), X), fit.vcov)


def test_robust_covariance_within_and_between_equations():
    fit = al.ols(MODEL, DATA, cov="hc1")
    V = textbook.robust_covariance(fit.resid.to_numpy(), X)
    close(V, fit.vcov)
    close(V[:3, :3], sm.OLS(Y[:, 0], X).fit().cov_HC1)


def test_wald():
    fit, tested = al.ols(MODEL, DATA, cov="hc1"), ["a[z]", "b[z]"]
    g, V_g = fit.coef.loc["z", ["a", "b"]], fit.vcov.loc[tested, tested]
    close(textbook.wald(g.to_numpy(), V_g.to_numpy()), fit.wald("z").statistic)


def test_durbin_watson():
    U = al.ols(MODEL, DATA).resid.to_numpy()
    close(textbook.durbin_watson(U), sm.stats.durbin_watson(U))


def test_gls_on_two_equations_recovers_the_third():
    fit = al.sur(MODEL, DATA, cov="hc1")
    kept = textbook.gls(Y[:, :2], X, np.linalg.inv(fit.sigma.iloc[:2, :2]))
    last, V = textbook.recover(kept, fit.vcov.to_numpy()[:6, :6], np.array([1, 0, 0]))
    close(np.column_stack([kept, last]), fit.coef)
    close(V, fit.vcov.iloc[6:, 6:])


def test_system_gls_where_the_weights_matter():
    # The first equation lacks x.
    Q = np.array([np.delete(np.kron(np.eye(2), x_t), 1, axis=1) for x_t in X])
    Omega = np.array([[2, -1], [-1, 3]])
    stacked = sm.GLS(Y[:, :2].ravel(), np.vstack(Q), np.kron(np.eye(len(Y)), Omega))
    close(textbook.system_gls(Y[:, :2], Q, np.linalg.inv(Omega)), stacked.fit().params)


def test_projection():
    close(textbook.projection(X) @ Y, al.ols(MODEL, DATA).fitted)


def test_iv_and_its_robust_covariance():
    fit = al.iv(MODEL, DATA, instruments=INSTRUMENTS, cov="hc1")
    close(textbook.iv(Y, X, Z), fit.coef)
    close(textbook.iv(Y, X, Z)[:, 0], IV2SLS(Y[:, 0], X, Z).fit().params)
    X_hat = textbook.projection(Z) @ X
    close(textbook.robust_covariance(fit.resid.to_numpy(), X_hat), fit.vcov)


def test_sargan_whichever_equation_is_dropped():
    fit = al.iv(MODEL, DATA, instruments=INSTRUMENTS, cov="classical")
    expected = fit.overidentification().statistic
    for share in SHARES:
        close(textbook.sargan(fit.resid.drop(columns=share).to_numpy(), Z), expected)
