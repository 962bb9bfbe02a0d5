"""Interactions whose main effects are absorbed, and new rows of a panel."""

import numpy as np
import pandas as pd
import pytest
from cases import LINEAR, MODEL, PRICES, SHARES, close, panel, refused, survey

import allocation as al
from allocation.core.within import Within

absorbing = pytest.mark.parametrize("name", [*LINEAR, "partial_out", "translog", "la_aids"])


def fit(name, terms, data, **options):
    if name in ("translog", "la_aids"):
        spending = ["spend"] if name == "la_aids" else []
        return getattr(al, name)(data, SHARES, PRICES, *spending, controls=terms, **options)
    if name == "iv":
        options["instruments"] = terms
    return getattr(al, name)(f"a + b + c ~ {terms}", data, **options)


def treated():
    unit, period = np.divmod(np.arange(60), 5)
    return survey().assign(id=unit, t=period, tr=unit < 6, post=period > 2)


@pytest.mark.parametrize("terms", ["tr * C(t, Treatment(2))", "C(t, Treatment(2)):tr"])
def test_an_event_study_by_hand(terms):
    a = np.array([0.2, 0.3, 0.2, 0.4, 0.3, 0.5, 0.3, 0.35, 0.3, 0.25, 0.2, 0.4])
    data = panel(4, 3).assign(a=a, b=1 - a, tr=lambda d: d.id < 2)
    close(al.ols(f"a + b ~ {terms} | id + t", data).coef["a"], [0, -0.025])


@absorbing
@pytest.mark.parametrize(
    ("terms", "periods"),
    [("tr * post", [[3, 4]]), ("tr * C(t, Treatment(2))", [[0], [1], [3], [4]])],
)
def test_absorbed_main_effects_are_left_out_with_a_note(name, terms, periods):
    data = treated()
    plain = {f"d{each[0]}": 1.0 * (data.tr & data.t.isin(each)) for each in periods}
    result = fit(name, terms, data, absorb=["id", "t"])
    expected = fit(name, " + ".join(plain), data.assign(**plain), absorb=["id", "t"])
    close(result.coef, expected.coef, rtol=1e-6)
    close(result.se, expected.se, rtol=1e-6)
    assert "'tr' is left out" in " ".join(result.notes)
    if name != "partial_out":
        close(result.predict(data[7:8]), result.fitted[7:8])


@absorbing
def test_any_other_absorbed_term_is_refused(name):
    with refused("tr"):
        fit(name, "x + tr", treated(), absorb="id")


@pytest.mark.parametrize("name", [*LINEAR, "translog", "la_aids"])
def test_only_labels_given_by_name_are_looked_up_by_name(name):
    data = survey().assign(month=np.arange(60) % 12 + 1)
    quarter = (data.month - 1) // 3 + 1
    result = fit(name, "x", data, absorb=quarter)
    for method in (result.predict, result.forecast):
        with refused("absorb"):
            method(data[:4])
    result = fit(name, "x", data.assign(quarter=quarter), absorb="quarter")
    close(result.predict(data.assign(quarter=quarter)), result.fitted)


def test_elasticities_say_why_absorbed_labels_cannot_be_found():
    data = survey()
    with refused("absorb=", "name") as caught:
        fit("la_aids", "x", data, absorb=data.region.to_numpy()).elasticities(
            "expenditure", at=data
        )
    assert "no column 'absorb'" not in str(caught.value)
    result = fit("la_aids", "x", data, absorb="region")
    close(
        result.elasticities("expenditure", at=data).estimate,
        result.elasticities("expenditure").estimate,
    )


@pytest.mark.parametrize("name", LINEAR)
def test_a_light_unit_is_forecast_as_precisely_as_with_dummies(name):
    data = panel(30, 20).assign(w=lambda d: np.geomspace(0.3, 1000, 30)[d.id])
    absorbed = fit(name, "x", data, absorb="id", weights="w").forecast(data[:1])
    dummies = fit(name, "x + C(id)", data, weights="w").forecast(data[:1])
    close(absorbed.estimate, dummies.estimate)
    close(absorbed.std_error, dummies.std_error, rtol=0.05)


@pytest.mark.parametrize("sets", [["id"], ["id", "t"]])
def test_the_variance_of_weighted_effects_is_that_of_their_dummies(sets):
    data = treated().drop([3, 17])
    D, w = pd.get_dummies(data[sets], columns=sets).to_numpy(float), data.w.to_numpy()
    hat = D @ np.linalg.pinv(D.T * w @ D, rcond=1e-10) @ D.T * w
    codes = [data[name].to_numpy() for name in sets]
    close(Within(codes, w).variance(codes), (hat**2).sum(axis=1))


@pytest.mark.parametrize("pair", ["region^post", "region:post", "I(region + post)"])
def test_pairs_of_labels_must_be_a_column(pair):
    data = treated()
    with refused("make it a column"):
        al.ols(f"{MODEL} | {pair}", data)
    result = al.ols(f"{MODEL} | pair", data.assign(pair=data.region + data.post.astype(str)))
    close(result.coef.loc["x"], al.ols(f"{MODEL} + region * post", data).coef.loc["x"])
