"""The delta method for the reader's own functions, and its tables."""

import numpy as np
import pandas as pd
import pytest
from cases import MODEL, close, la_aids, refused, six_rows, survey, translog

import allocation as al


@pytest.mark.parametrize("options", [{}, {"groups": "g"}])
def test_a_ratio_has_its_textbook_error(options):
    fit = al.sur(MODEL, survey(), **options)
    a, b = fit.coef.a
    gradient, names = np.array([1 / b, -a / b**2]), ["a[Intercept]", "a[x]"]
    ratio = fit.delta(lambda coef: coef.a["Intercept"] / coef.a["x"])
    close(
        [ratio.estimate, ratio.se**2],
        [a / b, gradient @ fit.vcov.loc[names, names] @ gradient],
        1e-8,
    )


def test_the_identity_gives_the_fits_own_table():
    fit = al.sur(MODEL, survey(), restrict="a[x] = 0.05")
    same = fit.delta(lambda coef: coef)
    pd.testing.assert_frame_equal(same.se, fit.se, rtol=1e-8)
    close(same.tidy().conf_low, fit.tidy().conf_low, 1e-8)
    assert fit.delta(lambda coef: coef.sum(axis=1)).se.tolist() == [0, 0]


def test_badly_scaled_terms_do_not_matter():
    data = survey(25).assign(year=np.arange(1990.0, 2015), t=np.arange(25.0) - 10)
    raw = al.ols("a + b + c ~ year + I(year**2)", data)
    centred = al.ols("a + b + c ~ t + I(t**2)", data)
    in_2000 = raw.delta(lambda coef: np.exp(coef.T @ [1, 2000, 2000**2]))
    close(in_2000.se, np.exp(centred.coef.iloc[0]) * centred.se.iloc[0], 1e-4)
    assert in_2000.se.index.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("f", [3, lambda coef: "a", lambda coef: np.nan, lambda coef: None])
def test_a_function_must_give_numbers(f):
    with refused("function"):
        al.ols(MODEL, survey()).delta(f)


def test_elasticities_export():
    allen = translog(cov="ml").elasticities("allen", at=1959)
    row = allen.tidy().query("quantity == 'capital' and price == 'energy'").iloc[0]
    close([row.estimate, row.std_error], [-3.31, 1.37], atol=0.005)
    assert r"capital & $-7.46$ & $1.00$ & $-3.31$" in allen.to_latex(digits=2)
    assert list(la_aids().elasticities("expenditure").tidy())[:2] == ["quantity", "estimate"]


def test_latex_has_the_digits_and_terms_asked_for():
    latex = al.ols(MODEL, six_rows()).to_latex(digits=3, terms="x")
    assert r"x & $0.049$ & $-0.054$ & $0.006$" in latex
    assert "Intercept" not in latex


def test_partial_out_has_the_delta_method():
    fit = al.partial_out("a + w ~ x", survey(), "z")
    close(fit.delta(lambda coef: 2 * coef).se, 2 * fit.se, 1e-8)


def test_a_category_is_chosen_by_its_name():
    latex = al.ols("a + b + c ~ x + region", survey()).to_latex(terms="region")
    assert latex.count("region{[}T.") == 2
