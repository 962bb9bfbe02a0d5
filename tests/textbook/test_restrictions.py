"""The formulas of chapters 9 and 10, against the estimators and SciPy."""

import numpy as np
import pytest
from cases import PRICES, SHARES, close, survey
from scipy import stats

import allocation as al
from allocation import textbook

DATA = survey()
Y = DATA[SHARES].to_numpy()
X = np.column_stack([np.ones(len(DATA)), DATA[["x", "z"]]])
R = np.array([[0, 1, 0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0, 0, -2]])
q = np.array([0.08, 0.01])


def restricted(cov="classical", **options):
    restrict = ["a[x] = 0.08", "b[z] - 2*c[z] = 0.01"]
    return al.sur("a + b + c ~ x + z", DATA, restrict=restrict, cov=cov, **options)


def test_restricted_gls_twice_is_two_step_sur():
    # With this covariance, GLS is least squares on all the equations.
    U = Y - X @ textbook.restricted_gls(Y, X, np.eye(3) - 1 / 3, R, q)
    close(textbook.restricted_gls(Y, X, U.T @ U, R, q), restricted(iterate=False).coef)


def test_iterated_gls_is_maximum_likelihood():
    close(textbook.iterated_gls(Y, X, R, q), restricted().coef, atol=1e-9)


def test_restricted_covariance_is_that_of_sur():
    fit = restricted("ml")
    close(textbook.restricted_covariance(fit.sigma.to_numpy(), X, R), fit.vcov)


@pytest.mark.parametrize("drop", range(3))
def test_concentrated_loglik_is_the_normal_density_of_any_kept_equations(drop):
    fit = restricted()
    U = Y - fit.fitted.to_numpy()
    kept = np.delete(U, drop, axis=1)
    density = stats.multivariate_normal(cov=kept.T @ kept / len(U))
    close(textbook.concentrated_loglik(U), density.logpdf(kept).sum())
    close(textbook.concentrated_loglik(U), fit.loglik)


# The next fits are unrestricted, since symmetry would hide a transposed gamma.
def test_elasticities_of_the_translog():
    fit = al.translog(DATA, SHARES, PRICES, impose=())
    gamma, w = fit.coef.to_numpy()[1:4].T, fit.fitted.loc[7].to_numpy()
    close(textbook.price_elasticities(gamma, w), fit.elasticities("price", at=7).estimate)
    close(textbook.allen_elasticities(gamma, w), fit.elasticities("allen", at=7).estimate)


@pytest.mark.parametrize("at", [None, 7])
def test_elasticities_of_la_aids(at):
    fit = al.la_aids(DATA, SHARES, PRICES, "spend", impose=())
    B, means = fit.coef.to_numpy(), Y.mean(axis=0)
    gamma, beta = B[1:4].T, B[4]
    w = means if at is None else fit.fitted.loc[at].to_numpy()
    eta = textbook.expenditure_elasticities(beta, w)
    marshallian = textbook.marshallian_elasticities(gamma, beta, w, means)
    hicksian = textbook.hicksian_elasticities(marshallian, eta, w)
    close(eta, fit.elasticities("expenditure", at=at).estimate)
    close(marshallian, fit.elasticities("marshallian", at=at).estimate)
    close(hicksian, fit.elasticities("hicksian", at=at).estimate)
