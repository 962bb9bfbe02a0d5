"""Chapter 13's formulas against the estimators and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from cases import PRICES, SHARES, close, survey
from statsmodels.multivariate.manova import MANOVA

import allocation as al
from allocation import textbook
from allocation.core.bootstrap import DRAWS, SEED

DATA = survey()
Y = DATA[SHARES].to_numpy()
X = np.column_stack([np.ones(len(Y)), np.log(DATA[PRICES])])
(n, k), m = X.shape, len(SHARES)
nu = n - k
h = np.array([[0.0, 1, 1, 1]])
PICK = np.eye(m * k).reshape(m, k, -1)[:, 1:]
HYPOTHESES = {
    "homogeneity": np.kron(np.eye(m)[:-1], h),
    "symmetry": np.array([PICK[i, j] - PICK[j, i] for i in range(m) for j in range(i)]),
}


def translog(impose=(), **options):
    return al.translog(DATA, SHARES, PRICES, impose=impose, **options)


@pytest.mark.parametrize("name", HYPOTHESES)
def test_the_wald_test(name):
    R, Sigma = HYPOTHESES[name], textbook.residual_covariance(Y, X)
    W = textbook.weighted_miss(Y, X, Sigma, R, np.zeros(len(R)))
    c = textbook.effective_equations(Sigma, X, R)
    test = translog().wald(name)
    close(W, test.statistic)
    close(W * n / nu, translog(cov="ml").wald(name).statistic)
    close(textbook.mckeon(W, len(R), c, nu), test.pvalue)


def test_a_hypothesis_with_a_right_side():
    R, Sigma = np.eye(m * k)[1:3], textbook.residual_covariance(Y, X)
    q = np.array([0.1, -0.2])
    expected = sm.OLS(Y[:, 0], X).fit().wald_test((R[:, :k], q), use_f=False, scalar=True)
    close(textbook.weighted_miss(Y, X, Sigma, R, q), expected.statistic)


@pytest.mark.parametrize("name", HYPOTHESES)
def test_the_likelihood_ratio_test(name):
    R, test = HYPOTHESES[name], al.lr_test(translog(name), translog())
    c = textbook.effective_equations(textbook.residual_covariance(Y, X), X, R)
    close(textbook.rao(test.statistic, len(R), c, nu, n), test.pvalue)


def test_hotelling_is_the_exact_test_of_manova():
    table = MANOVA(Y[:, :-1], X).mv_test([("h", h)]).results["h"]["stat"]
    trace = table.loc["Hotelling-Lawley trace"]
    close(textbook.hotelling(nu * trace["Value"], m - 1, nu), trace["Pr > F"])


def test_a_rectangular_hypothesis_has_the_p_values_of_manova():
    slopes = np.eye(k)[1:]
    R = np.kron(np.eye(m)[:-1], slopes)
    close(textbook.effective_equations(textbook.residual_covariance(Y, X), X, R), m - 1)
    table = MANOVA(Y[:, :-1], X).mv_test([("h", slopes)]).results["h"]["stat"]
    trace, wilks = table.loc["Hotelling-Lawley trace"], table.loc["Wilks' lambda"]
    close(textbook.mckeon(nu * trace["Value"], len(R), m - 1, nu), trace["Pr > F"])
    close(textbook.rao(-n * np.log(wilks["Value"]), len(R), m - 1, nu, n), wilks["Pr > F"])


def test_cluster_weights():
    options = {"groups": DATA.g, "use_correction": False}
    fit = sm.OLS(Y[:, 0], X).fit(cov_type="cluster", cov_kwds=options)
    kappa = textbook.cluster_weights(DATA.g.to_numpy())
    close(textbook.sandwich(fit.resid[:, None], X, kappa), fit.cov_params())


def test_the_wild_bootstrap_with_the_same_signs(monkeypatch):
    monkeypatch.setattr("allocation.core.wald.ENOUGH_FOR_EACH", np.inf)
    groups = np.arange(n) // 3
    Z, kappa = np.column_stack([np.ones(n), DATA.z]), textbook.cluster_weights(groups)

    def statistic(Y):
        B = textbook.ols(Y, Z)
        V = textbook.sandwich(Y - Z @ B, Z, kappa)
        return textbook.wald(B[1, :-1], V[1:4:2, 1:4:2])

    signs = np.random.default_rng(SEED).choice([1, -1], (n // 3, DRAWS))[groups].T
    means = np.tile(Y.mean(axis=0), (n, 1))
    fit = al.ols("a + b + c ~ z", DATA.assign(g=groups), groups="g")
    expected = fit.wald("a[z] = 0, b[z] = 0").pvalue
    assert 0.01 < expected < 0.99
    close(textbook.wild_bootstrap(statistic, means, Y - means, signs), expected)


def test_the_delta_method():
    fit = al.ols("a + b + c ~ x", DATA)
    b, V = fit.coef.to_numpy().ravel(order="F"), fit.vcov.to_numpy()
    expected = fit.delta(lambda coef: coef.loc["x"] / coef.loc["Intercept"]).se
    covariance = textbook.delta_method(lambda b: b[1::2] / b[::2], b, V)
    close(np.sqrt(np.diag(covariance)), expected, rtol=1e-6)


def test_the_leverage_correction_by_rows_is_hc2():
    theirs = sm.OLS(Y[:, 0], X).fit()
    U = textbook.leverage_correction(X, np.eye(n)) @ theirs.resid[:, None]
    close(textbook.sandwich(U, X, np.eye(n)), theirs.cov_HC2)


@pytest.mark.parametrize("groups", [np.arange(n), DATA.g.to_numpy()], ids=["rows", "clusters"])
def test_the_corrected_covariance_and_its_degrees_of_freedom(groups):
    fit, kappa = al.ols(Y, X, groups=groups), textbook.cluster_weights(groups)
    A, M = textbook.leverage_correction(X, kappa), textbook.residual_maker(X)
    close(textbook.sandwich(A @ M @ Y, X, kappa), fit.vcov)
    df = [textbook.satterthwaite(A @ row[:, None], kappa, M) for row in np.linalg.pinv(X)]
    close(np.tile(df, m), fit.tidy().df, 1e-4)
