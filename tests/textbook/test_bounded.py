"""The formulas of chapter 12, against the estimators, SciPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from cases import MODEL, SHARES, close, survey
from scipy import special, stats

import allocation as al
from allocation import textbook

DATA = survey()
Y, X = DATA[SHARES].to_numpy(), np.column_stack([np.ones(60), DATA.x])


def test_softmax_is_scipys():
    index = np.random.default_rng(0).normal(size=(5, 3))
    close(textbook.softmax(index), special.softmax(index, axis=1))


def test_dirichlet_loglik_is_the_estimators():
    fit = al.dirichlet(MODEL, DATA)
    close(textbook.dirichlet_loglik(Y, X, fit.coef.to_numpy(), fit.precision), fit.loglik)


def test_dirichlet_covariance_is_scipys():
    close(textbook.dirichlet_covariance(Y[0], 7), stats.dirichlet(7 * Y[0]).cov())


def test_centred_log_ratios_compare_shares_with_their_geometric_mean():
    close(textbook.centred_log_ratios(Y), np.log(Y / stats.gmean(Y, axis=1, keepdims=True)))


def test_log_ratio_loglik_is_the_logistic_normal_density():
    fit = al.ols(textbook.centred_log_ratios(Y), X, total=0)
    U = sm.OLS(np.log(Y[:, :2] / Y[:, 2:]), X).fit().resid
    density = stats.multivariate_normal(cov=U.T @ U / 60).logpdf(U) - np.log(Y).sum(axis=1)
    close(textbook.log_ratio_loglik(Y, fit.loglik), density.sum())


def test_fractional_logit_is_the_estimator_when_some_shares_are_zero():
    kept = np.where(Y < 0.2, 0, Y)
    kept /= kept.sum(axis=1, keepdims=True)
    assert kept.min() == 0
    close(textbook.fractional_logit(kept, X), al.fractional_logit(kept, X).coef, rtol=1e-7)


def test_logit_bread_is_the_covariance_of_multinomial_logit():
    theirs = sm.MNLogit(Y, X).fit(disp=False)
    against_first = np.kron([[-1, 1, 0], [-1, 0, 1]], np.eye(2))
    bread = textbook.logit_bread(X, textbook.fractional_logit(Y, X))
    close(against_first @ bread @ against_first.T, theirs.cov_params(), rtol=1e-7)


@pytest.mark.parametrize(
    ("options", "kappa"),
    [
        ({"cov": "hc0"}, np.eye(60)),
        (
            {"cov": "nw", "lags": 3},
            np.maximum(1 - abs(np.subtract.outer(range(60), range(60))) / 4, 0),
        ),
    ],
    ids=["rows", "lags"],
)
def test_logit_covariance_is_the_estimators(options, kappa):
    fit = al.fractional_logit(MODEL, DATA, **options)
    close(textbook.logit_covariance(Y, X, fit.coef.to_numpy(), kappa), fit.vcov, rtol=1e-7)


def test_logit_effects_are_the_estimators():
    fit = al.fractional_logit(MODEL, DATA)
    close(textbook.logit_effects(X, fit.coef.to_numpy())[1:], fit.effects().estimate, rtol=1e-7)
