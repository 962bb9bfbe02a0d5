"""The translog and the almost ideal system: their columns and their elasticities."""

import pytest
from cases import (
    FOODS,
    PRICES,
    SHARES,
    changed,
    close,
    la_aids,
    refused,
    survey,
)

import allocation as al


def test_demand_systems_check_their_columns():
    data, prices = survey(), ["pa", "pb", "pc"]
    with refused("another order"):
        al.translog(data, SHARES, prices[::-1])
    with refused("price of its own"):
        al.translog(data, SHARES, prices[:2])
    with refused("log(pb)", "row 3"):
        al.la_aids(changed(3, "pb", 0.0, data), SHARES, prices, "spend")
    with refused("controls use 'pa'"):
        al.translog(data, SHARES, prices, controls="I(log(pa)**2)").elasticities("price")
    with refused("at=99"):
        al.translog(data, SHARES, prices).elasticities("price", at=99)
    missing, dropped = (
        al.la_aids(d, SHARES, prices, "spend")
        for d in (changed(3, "spend", None, data), data.drop(3))
    )
    close(missing.coef, dropped.coef)


def test_prices_in_the_wrong_order_are_noticed_behind_prefixes():
    data = survey().rename(columns={share: f"w_{share}" for share in SHARES})
    with refused("another order"):
        al.translog(data, ["w_a", "w_b", "w_c"], ["pb", "pa", "pc"])


def test_only_the_stone_index_depends_on_units():
    food = al.datasets.load("food")
    rebased = food.assign(p_meat=food.p_meat / 100)
    for kind in ("expenditure", "marshallian"):
        close(la_aids(rebased).elasticities(kind).estimate, la_aids().elasticities(kind).estimate)
    stone = [
        la_aids(d, index="stone").elasticities("expenditure").estimate for d in (food, rebased)
    ]
    assert (stone[0] - stone[1]).abs().max() > 0.05


@pytest.mark.parametrize("index", ["stone", "mean_shares"])
def test_demand_systems_predict_and_accept_percent(index):
    food, fit = al.datasets.load("food"), la_aids(index=index, controls="year")
    close(fit.predict(food.tail(3)), fit.fitted.tail(3))
    food[FOODS] *= 100
    percent = la_aids(food, index=index, controls="year").elasticities("marshallian", at=1960)
    expected = fit.elasticities("marshallian", at=1960)
    close([percent.estimate, percent.se], [expected.estimate, expected.se], 1e-8)


def fit_renamed(name, shares, prices, order=None):
    """Fit the survey under other names, with the prices listed in some order."""
    data = survey() if len(shares) == 3 else survey().eval("b = b + c")
    data = data.rename(columns=dict(zip(SHARES, shares, strict=False)))
    data = data.rename(columns=dict(zip(PRICES, prices, strict=False)))
    listed = [prices[i] for i in order] if order else prices
    return getattr(al, name)(data, shares, listed, *(["spend"] if name == "la_aids" else []))


@pytest.mark.parametrize("name", ["translog", "la_aids"])
@pytest.mark.parametrize(
    ("share", "price"), [("{}_w", "{}_p"), ("w_{}", "{}_price"), ("s_{}_uk", "p_{}_gbp")]
)
def test_prices_in_the_wrong_order_are_noticed_behind_any_affix(name, share, price):
    shares, prices = ([form.format(g) for g in ("oil", "gas", "coal")] for form in (share, price))
    with refused("another order"):
        fit_renamed(name, shares, prices, order=[1, 0, 2])
    close(fit_renamed(name, shares, prices).coef, fit_renamed(name, SHARES, PRICES).coef)


@pytest.mark.parametrize("name", ["translog", "la_aids"])
@pytest.mark.parametrize(
    ("shares", "prices"),
    [(["sL", "sE"], ["wage", "oil"]), (["sK", "sL", "sE"], ["rent", "work", "oil"])],
)
def test_names_that_only_share_letters_say_nothing_about_order(name, shares, prices):
    expected = fit_renamed(name, SHARES[: len(shares)], PRICES[: len(shares)])
    close(fit_renamed(name, shares, prices).coef, expected.coef)


def test_one_odd_name_does_not_hide_a_wrong_order():
    klem = al.datasets.load("klem").rename(columns={"p_materials": "p_mat"})
    shares = ["capital", "labor", "energy", "materials"]
    with refused("another order"):
        al.translog(klem, shares, ["p_labor", "p_capital", "p_energy", "p_mat"])
    fit = al.translog(
        klem, shares, ["p_capital", "p_labor", "p_energy", "p_mat"], controls="year - log(p_labor)"
    )
    assert fit.terms[2::3] == ("log(p_labor)", "year")


@pytest.mark.parametrize(
    "controls",
    [
        "{x + z}",
        "region * `my x`",
        "I(region.map({'west': 1, 'north': 2, 'south': 4}))",
        "C(region) - 1",
    ],
)
def test_controls_mean_what_they_do_in_a_formula(controls):
    data = survey().assign(**{"my x": lambda d: d.x})
    fit = al.translog(data, ["a", "b", "c"], ["pa", "pb", "pc"], controls=controls, impose=())
    expected = al.ols(f"a + b + c ~ log(pa) + log(pb) + log(pc) + {controls}", data)
    assert fit.terms == expected.terms
    close(fit.coef, expected.coef)
