"""The formulas of chapter 16, against the quadratic almost ideal estimator."""

import numpy as np
import pytest
from cases import PRICES, SHARES, close, survey

import allocation as al
from allocation import textbook

DATA = survey()
LOG_P, ALPHA0, ROW = np.log(DATA[PRICES].to_numpy()), -0.5, 7


@pytest.fixture(scope="module")
def fit():
    return al.aids(DATA, SHARES, PRICES, "spend", quadratic=True, alpha0=ALPHA0)


def coefficients(fit):
    """α, γ, β and λ."""
    prices = [f"log({name})" for name in PRICES]
    terms = ["Intercept", prices, "log(spend / P)", "quadratic"]
    return [fit.coef.loc[term].to_numpy() for term in terms]


def indices(fit, log_p):
    return textbook.price_indices(log_p, ALPHA0, *coefficients(fit))


def real_spending(fit):
    return np.log(DATA.spend.to_numpy()) - indices(fit, LOG_P)[0]


def test_indices_and_shares_give_the_fitted_shares(fit):
    close(textbook.aids_shares(LOG_P, real_spending(fit), *coefficients(fit)), fit.fitted)


def test_slutsky_matrix_is_shares_times_hicksian_elasticities(fit):
    w, h, K = fit.fitted.to_numpy()[ROW], real_spending(fit)[ROW], indices(fit, LOG_P)[1][ROW]
    hicksian = fit.elasticities("hicksian", at=ROW).estimate
    close(textbook.slutsky_matrix(w, h, K, *coefficients(fit)[1:]), w[:, None] * hicksian)


def test_compensating_variation_is_the_estimators(fit):
    old, new = indices(fit, LOG_P), indices(fit, LOG_P + np.log([1.5, 1, 0.8]))
    c = textbook.compensating_variation(real_spending(fit), old, new)
    close(c[ROW], fit.compensation({"pa": 1.5, "pc": 0.8}, at=ROW).estimate)
