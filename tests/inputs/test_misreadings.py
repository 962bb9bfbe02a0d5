"""Inputs that could be read in two ways get the right one, or a refusal with a remedy."""

import inspect

import numpy as np
import pandas as pd
import pytest
from cases import (
    FITTING,
    LINEAR,
    LOGIT,
    MODEL,
    PRICES,
    SHARES,
    amounts,
    by_formula,
    close,
    every,
    fit_terms,
    linear,
    refused,
    same_fit,
    survey,
)

import allocation as al


@pytest.mark.parametrize("name", LOGIT)
@pytest.mark.parametrize("terms", ["g_south + g_west", "I(g == 'south') + I(g == 'west')", None])
def test_sibling_dummies_are_switched_as_one_category(name, terms):
    data, estimator = survey().assign(g=lambda d: d.region, one=1), getattr(al, name)
    expected = estimator(f"{MODEL} + g", data).effects()
    data = data.join(pd.get_dummies(data[["g"]]))
    arrays = data[SHARES], data[["one", "x", "g_south", "g_west"]]
    result = estimator(f"{MODEL} + {terms}", data) if terms else estimator(*arrays)
    close(result.effects().estimate, expected.estimate, rtol=1e-6)


@by_formula
def test_codes_with_leading_zeros_are_ambiguous(name):
    data = survey().assign(state=["01", "06", "48"] * 20)
    with refused("leading zero", "C(state)", "pd.to_numeric"):
        fit_terms(name, "state", data)
    same_fit(fit_terms(name, "C(state)", data), name, pd.get_dummies(data.state).iloc[:, 1:], data)
    numbers = data.assign(state=pd.to_numeric(data.state))
    same_fit(fit_terms(name, "state", numbers), name, [1, 6, 48] * 20, data)


@pytest.mark.parametrize("name", [*LINEAR, *LOGIT, "translog", "la_aids"])
def test_a_trimmed_term_is_refused_for_new_rows(name):
    data, term = survey(), "I(z.where(z.between(z.quantile(.05), z.quantile(.95)), 0))"
    with refused("depends on the other rows", "as a column"):
        fit_terms(name, term, data).predict(data.nlargest(1, "z"))
    data["trimmed"] = data.z.where(data.z.between(*data.z.quantile([0.05, 0.95])), 0)
    result = fit_terms(name, "trimmed", data)
    close(result.predict(data.nlargest(1, "z")), result.fitted.loc[[data.z.idxmax()]])


@pytest.mark.parametrize("name", [*LINEAR, *LOGIT, "translog", "la_aids"])
def test_the_advice_for_centring_twice_works(name):
    data = survey()
    twice = fit_terms(name, "I(center(z) * center(z))", data)
    with refused("I(center(x) ** 2)"):
        twice.predict(data[:2])
    close(fit_terms(name, "I(center(z) ** 2)", data).predict(data[:2]), twice.fitted[:2])


def autoregressive(name, data):
    if name == "sur":
        return al.sur(MODEL, data, ar1=True)
    spending = ["spend"] if name == "la_aids" else []
    return getattr(al, name)(data, SHARES, PRICES, *spending, ar1=True)


@pytest.mark.parametrize("name", ["sur", "translog", "la_aids"])
def test_a_forecast_must_follow_its_sample(name):
    data = survey(70)
    result = autoregressive(name, data[:60])
    for rows in (data, data[:60], data[63:]):
        with refused("consecutive periods"):
            result.forecast(rows)
    expected = result.forecast(data[60:]).estimate

    data.index = pd.period_range("2000-01", periods=70, freq="M")
    result = autoregressive(name, data[:60])
    for labels in (data.index, data.index.to_timestamp(), data.index.astype(str)):
        with refused("consecutive periods"):
            result.forecast(data.set_axis(labels)[63:])
    close(result.forecast(data[60:]).estimate, expected)


@pytest.mark.parametrize("name", ["aids", "la_aids"])
def test_elasticities_at_the_whole_sample_use_its_weights(name):
    data = survey()
    result = getattr(al, name)(data, SHARES, PRICES, "spend", weights="w")
    for kind in ("expenditure", "marshallian", "hicksian"):
        close(result.elasticities(kind, at=data).estimate, result.elasticities(kind).estimate)


@linear
def test_negative_counts_are_noted(fit):
    data = amounts()
    data.loc[5, SHARES] = [-99, 100, 59]
    assert "Negative cells: 1." in " ".join(fit(data, normalize=True).notes)
    assert "Negative" not in " ".join(fit(amounts(), normalize=True).notes)


@pytest.mark.parametrize("name", [*FITTING, "aids"])
def test_a_signature_can_be_read(name):
    assert len(str(inspect.signature(getattr(al, name)))) < 900


@linear
def test_log_ratios_beside_a_dummy_are_told_to_sum_to_zero(fit):
    data = survey().assign(d=lambda d: 1.0 * (d.z > 1))
    logs = np.log(data[SHARES])
    data[SHARES] = logs.sub(logs.mean(axis=1), axis=0)
    with refused("total=0"):
        fit(data, ["d", "x"])
    close(fit(data, ["d", "x"], total=0).coef.sum(axis=1), 0)


@every
def test_terms_joined_by_plus_are_tested_together(fit):
    result = fit(survey(), ["z", "x"])
    close(result.wald("z + x").statistic, result.wald(["z", "x"]).statistic)


@pytest.mark.parametrize("name", ["aids", "la_aids"])
def test_spacing_does_not_matter_in_a_tested_term(name):
    result = getattr(al, name)(survey(), SHARES, PRICES, "spend")
    term = next(term for term in result.coef.index if "/" in term).replace(" ", "")
    assert result.wald(term).df == 2
    close(result.wald(term).statistic, result.wald(term.replace("/", " / ")).statistic)


def test_partialled_shares_are_tested_as_in_the_long_regression():
    test = al.partial_out(MODEL, survey(), "w").wald("x")
    expected = al.ols(f"{MODEL} + w", survey()).wald("x")
    close([test.statistic, test.df], [expected.statistic, expected.df])


@by_formula
def test_advice_about_a_basis_names_what_was_written(name):
    with refused("cr(z, df=4)") as caught:
        fit_terms(name, "cr(z, df=4)", survey())
    assert "such as 'cr(z, df=4)[" not in str(caught.value)
    fit_terms(name, "cr(z, df=4, constraints='center')", survey())


@every
def test_a_row_of_a_multiindex_is_named_plainly(fit):
    data = survey().set_axis(pd.MultiIndex.from_product([range(13, 33), [1993, 1994, 1995]]))
    for column, value in [("x", np.inf), ("a", 0.99)]:
        wrong = data.copy()
        wrong.loc[(13, 1994), column] = value
        with refused("(13, 1994)"):
            fit(wrong)


@every
@pytest.mark.parametrize("normalize", [False, True])
def test_single_precision_needs_no_note(fit, normalize):
    data = survey().astype(dict.fromkeys(SHARES, "float32"))
    assert "rescaled" not in " ".join(fit(data, normalize=normalize).notes)


@every
def test_the_arrays_of_a_result_are_read_only(fit):
    design = fit(survey()).design
    for array in (design.Y, design.X, design.Z):
        assert array is None or not array.flags.writeable
