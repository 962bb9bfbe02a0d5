"""The formulas of chapters 6 to 8 and 14, against the estimators and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cases import SHARES, close, survey

import allocation as al
from allocation import textbook

# An unbalanced panel, in which no pair of a unit and a year occurs twice.
DATA = survey().assign(unit=np.arange(60) // 5, year=np.arange(60) % 5).drop([1, 7, 8, 34, 59])
MODEL = "a + b + c ~ x + z"
Y, X2, UNITS = DATA[SHARES].to_numpy(), DATA[["x", "z"]].to_numpy(), DATA.unit.to_numpy()
X1 = sm.add_constant(DATA[["v"]].to_numpy())


def dummies(labels):
    return pd.get_dummies(labels, dtype=float).to_numpy()


def test_the_residual_maker_makes_residuals():
    close(textbook.residual_maker(X1) @ Y, al.ols("a + b + c ~ v", DATA).resid)


def test_partitioned_regression_is_the_full_regression():
    B1, B2 = textbook.partitioned(Y, X1, X2)
    close(np.vstack([B1, B2]), sm.OLS(Y, np.hstack([X1, X2])).fit().params)
    close(B2, al.partial_out(MODEL, DATA, controls="v").coef)


def test_the_partialled_covariance_is_a_block_of_the_full_one():
    full = sm.OLS(Y[:, 0], np.hstack([X1, X2])).fit()
    close(textbook.partialled_covariance(Y[:, 0], X1, X2), full.cov_params()[2:, 2:])


def test_the_bias_is_short_less_long():
    short, long = (sm.OLS(Y, X).fit().params for X in (X1, np.hstack([X1, X2])))
    close(textbook.omitted_variable_bias(X1, X2, long[2:]), short - long[:2])


def test_deviation_form_is_a_regression_with_an_intercept():
    close(np.vstack(textbook.deviation_form(Y, X2)), al.ols(MODEL, DATA).coef)


@pytest.mark.parametrize("group", ["g", "region"])
def test_demeaning_subtracts_group_means(group):
    means = DATA.groupby(group)[SHARES].transform("mean")
    close(textbook.demean(Y, DATA[group].to_numpy()), Y - means)


def test_within_absorbs_one_set_of_effects():
    close(textbook.within(Y, X2, UNITS), al.ols(f"{MODEL} | unit", DATA).coef)


def test_first_differences_do_not_cross_units():
    changes = DATA.groupby("unit")[[*SHARES, "x", "z"]].diff().dropna()
    expected = sm.OLS(changes[SHARES], changes[["x", "z"]]).fit().params
    close(textbook.first_differences(Y, X2, UNITS), expected)


def test_first_differences_are_within_in_two_periods():
    pairs = np.arange(54) // 2
    fit = al.ols(f"{MODEL} | unit", DATA.iloc[:54].assign(unit=pairs))
    close(textbook.first_differences(Y[:54], X2[:54], pairs), fit.coef)


@pytest.mark.parametrize("parts", [1, 2])
def test_two_sets_of_effects_and_their_degrees_of_freedom(parts):
    years = DATA.year + 5 * (DATA.unit % parts)
    fit = al.ols(f"{MODEL} | unit + year", DATA.assign(year=years))
    F, H = dummies(UNITS), dummies(years)
    MY, MX = (textbook.remove_two_sets(A, UNITS, H) for A in (Y, X2))
    close(textbook.ols(MY, MX), fit.coef)
    close(MY - MX @ fit.coef.to_numpy(), fit.resid)
    assert textbook.panel_df(X2, F, H) == fit.df == 55 - 2 - (12 + 5 * parts - parts)
