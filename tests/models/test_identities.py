"""The book's theorems on seeded random systems, and the fast code against `textbook`."""

import numpy as np
import pandas as pd
import pytest
from cases import close, random_system, survey

import allocation as al
from allocation import textbook

pytestmark = pytest.mark.parametrize("seed", range(20))


def random_restrictions(seed, k, m):
    """Some rows of R b = q on the first m − 1 equations, as matrices and as strings."""
    rng = np.random.default_rng(seed)
    count = rng.integers(1, min(4, k * (m - 1)))
    R = np.hstack([rng.normal(size=(count, k * (m - 1))).round(2), np.zeros((count, k))])
    q = R @ textbook.ols(*random_system(seed)[:2]).ravel(order="F") + rng.normal(size=count) / 5
    names = [f"y{j + 1}[x{i + 1}]" for j in range(m) for i in range(k)]
    sums = [" + ".join(f"{r} * {name}" for r, name in zip(row, names, strict=True)) for row in R]
    return R, q, [f"{left} = {right}" for left, right in zip(sums, q, strict=True)]


def instruments_for(X, seed):
    rng = np.random.default_rng(seed + 100)
    return np.column_stack([X[:, :-1], X[:, -1:] + rng.normal(size=(len(X), 2))])


def test_ols_adds_up_and_equals_the_textbook(seed):
    Y, X, theta, total = random_system(seed)
    fit, sigma = al.ols(Y, X, total=total), textbook.residual_covariance(Y, X)
    close(fit.coef, textbook.ols(Y, X))
    close(fit.sigma, sigma)
    close(fit.vcov, np.kron(sigma, np.linalg.inv(X.T @ X)))
    close(fit.theta, theta)
    close(fit.coef.sum(axis=1), theta)
    close(fit.fitted.sum(axis=1), Y.sum(axis=1))
    close(fit.adding_up().computed, fit.adding_up().required)
    assert np.linalg.matrix_rank(fit.sigma, 1e-10) == Y.shape[1] - 1


def test_iv_adds_up_and_equals_the_textbook(seed):
    Y, X, theta, total = random_system(seed)
    Z = instruments_for(X, seed)
    fit = al.iv(Y, X, instruments=Z, total=total)
    close(fit.coef, textbook.iv(Y, X, Z))
    close(fit.coef.sum(axis=1), theta)
    close(al.sur(Y, X, instruments=Z, total=total).coef, fit.coef)


def test_sur_equals_gls_without_any_one_equation(seed):
    Y, X, theta, total = random_system(seed)
    (n, k), fit = X.shape, al.sur(Y, X, total=total, cov="ml")
    for j in range(Y.shape[1]):
        kept = np.delete(Y, j, axis=1)
        sigma = textbook.residual_covariance(kept, X) * (n - k) / n
        B = textbook.gls(kept, X, np.linalg.inv(sigma))
        b, V = textbook.recover(B, np.kron(sigma, np.linalg.inv(X.T @ X)), theta)
        close(fit.coef, np.insert(B, j, b, axis=1), atol=1e-9)
        close(fit.se.iloc[:, j], np.sqrt(np.diag(V)))
        m = kept.shape[1]
        close(fit.loglik, -n / 2 * (m * np.log(2 * np.pi * np.e) + np.linalg.slogdet(sigma)[1]))


@pytest.mark.parametrize("instrumented", [False, True])
@pytest.mark.parametrize("cov", ["ml", "hc0"])
def test_restricted_estimates_equal_gls_by_substitution(seed, instrumented, cov):
    """The second opinion drops the last equation and solves on the null space of R."""
    Y, X, theta, total = random_system(seed)
    (n, k), m = X.shape, Y.shape[1]
    R, q, strings = random_restrictions(seed, k, m)
    Z = instruments_for(X, seed) if instrumented else None
    fit = al.sur(Y, X, total=total, restrict=strings, instruments=Z, cov=cov)
    H = textbook.projection(Z) @ X if instrumented else X
    sigma, size = fit.sigma.to_numpy(), k * (m - 1)
    W, N = np.linalg.inv(sigma[:-1, :-1]), np.linalg.svd(R[:, :size])[2][len(q) :].T
    bread = N @ np.linalg.inv(N.T @ np.kron(W, H.T @ H) @ N) @ N.T
    scores = np.array(
        [np.kron(W @ e, h) for e, h in zip(fit.resid.to_numpy()[:, :-1], H, strict=True)]
    )
    close(bread @ scores.sum(axis=0), 0, atol=1e-8)
    close(R @ fit.coef.to_numpy().ravel(order="F"), q)
    close(fit.coef.sum(axis=1), theta)
    close(sigma, fit.resid.T @ fit.resid / n)
    V = bread if cov == "ml" else bread @ scores.T @ scores @ bread
    close(fit.vcov.iloc[:size, :size], V, rtol=1e-7, atol=1e-9)
    if not instrumented:
        close(fit.coef, textbook.restricted_gls(Y, X, sigma, R, q), atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"iterate": False}, {"ar1": True}, {"cov": "hc1"}])
def test_order_dropping_and_units_change_nothing(seed, options):
    Y, X, _, _ = random_system(seed)
    (k, m), rng = (X.shape[1], Y.shape[1]), np.random.default_rng(seed)
    Y = pd.DataFrame(Y - Y.mean(axis=1, keepdims=True), columns=[f"y{j + 1}" for j in range(m)])
    slope = al.ols(Y, X, total=0).coef.iloc[-1, 0] + 0.1
    fit = al.sur(Y, X, total=0, restrict=f"y1[x{k}] = {slope}", **options)
    units, order = 10.0 ** rng.integers(-9, 9, k), list(rng.permutation(Y.columns))
    drop = order[0] if options.get("iterate", True) else None
    restrict = f"{units[-1]} * y1[x{k}] = {slope}"
    other = al.sur(Y[order], X * units, total=0, restrict=restrict, drop=drop, **options)
    close(other.coef[Y.columns].mul(units, axis=0), fit.coef, atol=1e-9)
    close(other.se[Y.columns].mul(units, axis=0), fit.se, rtol=1e-8)
    close(other.loglik, fit.loglik)
    tests = [
        result.wald([f"{name}[x1] = 0" for name in names])
        for result, names in ((fit, order[1:]), (other, order[:-1]), (other, order))
    ]
    close([test.statistic for test in tests], tests[0].statistic, rtol=1e-7)
    assert [test.df for test in tests] == [m - 1] * 3
    close(other.portmanteau(2).statistic, fit.portmanteau(2).statistic, rtol=1e-7)


@pytest.mark.parametrize("estimator", [al.fractional_logit, al.dirichlet])
def test_logit_models_have_no_base_share(seed, estimator):
    data = survey(seed=seed)
    fit = estimator("a + b + c ~ x + z", data)
    other = estimator("c + a + b ~ x + z", data.assign(x=data.x * 1e8))
    for name in ("coef", "se"):
        close(
            getattr(other, name)[["a", "b", "c"]].mul([1, 1e8, 1], axis=0),
            getattr(fit, name),
            1e-8,
            1e-10,
        )
    close(fit.adding_up().computed, fit.adding_up().required)
    close(fit.effects().estimate.sum(axis=1), 0)


def test_partitioned_results_equal_the_textbook(seed):
    data = survey(seed=seed)
    Y, X2 = data[["a", "w"]].to_numpy(), data[["x", "v"]].to_numpy()
    X1 = np.column_stack([np.ones(len(data)), data.z])
    B1, B2 = textbook.partitioned(Y, X1, X2)
    fit = al.partial_out("a + w ~ x + v", data, controls="z")
    close(fit.coef, B2)
    close(fit.partialled, textbook.residual_maker(X1) @ np.hstack([Y, X2]))
    found = al.omitted_variable_bias("a + w ~ z", data, omitted="x + v")
    close(found.long, np.vstack([B1, B2]))
    close(found.short, textbook.ols(Y, X1))
    close(found.bias, textbook.omitted_variable_bias(X1, X2, B2))
    close(
        np.vstack(textbook.deviation_form(Y, X2)), textbook.ols(Y, np.column_stack([X1[:, 0], X2]))
    )
    close(textbook.line(X1[:, 1], Y[:, 0]), found.short["a"])
