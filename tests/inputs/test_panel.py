"""Absorbed effects give the results of explicit dummies."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cases import SHARES, close, refused, survey

import allocation as al

MODEL, TERMS = "a + b + c ~ x + z", ["x", "z"]


def panel(seed, n=90):
    """An unbalanced panel, in which some pairs recur and every level is seen twice."""
    rng = np.random.default_rng(seed)
    units, periods = rng.integers(4, 15), rng.integers(2, 7)
    unit = np.append(np.arange(2 * units) // 2, rng.integers(0, units, n - 2 * units))
    year = rng.permutation(np.arange(n) % periods)
    data = survey(n, seed).assign(unit=[f"u{i}" for i in unit], year=2000 + year)
    return data.assign(x=data.x + unit / 5 + year, v=data.v + unit / 5 + year)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("sets", [["unit"], ["year", "unit"]])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ols", {}),
        ("ols", {"weights": "w"}),
        ("ols", {"weights": "w", "cov": "hc3"}),
        ("ols", {"groups": "g"}),
        ("iv", {"instruments": "v + z + pa", "cov": "hc1"}),
        ("sur", {"restrict": "a[x] = b[z]"}),
        ("sur", {"restrict": "a[x] = b[z]", "instruments": "v + z + pa", "weights": "w"}),
    ],
)
def test_equality_with_dummies(seed, sets, name, options):
    data, dummies = panel(seed), "".join(f" + C({each})" for each in sets)
    fit = getattr(al, name)(MODEL, data, absorb=sets, **options)
    if "instruments" in options:
        options = options | {"instruments": options["instruments"] + dummies}
    full = getattr(al, name)(MODEL + dummies, data, **options)
    assert (fit.terms, fit.df) == (("x", "z"), full.df)
    close([fit.coef, fit.se], [full.coef.loc[TERMS], full.se.loc[TERMS]], 1e-7)
    close([fit.fitted, fit.resid], [full.fitted, full.resid], 1e-7, 1e-10)
    close(fit.first_stage_f, full.first_stage_f, 1e-7)
    close(fit.wald("z").statistic, full.wald("z").statistic, 1e-7)
    close(fit.wald("c[x] = 0").pvalue, full.wald("c[x] = 0").pvalue, 1e-6)
    new = data.assign(x=1.0, year=data.year.to_numpy()[::-1])
    close(fit.predict(new), full.predict(new), 1e-7)
    close(fit.adding_up().computed, fit.adding_up().required, atol=1e-10)


def test_every_way_of_asking():
    data = panel(0)
    expected = al.ols(f"{MODEL} | unit + year", data, groups=["unit", "g"])
    Y, X = data[SHARES].to_numpy(), data[TERMS].to_numpy()
    by_arrays = al.ols(Y, X, absorb=[data.unit.to_numpy(), data.year], groups=data[["unit", "g"]])
    for fit in (
        by_arrays,
        al.ols(
            MODEL, data.set_index(["unit", "year"]), absorb=("unit", "year"), groups=["g", "unit"]
        ),
        al.ols(
            f"{MODEL} - 1 | unit + year", data.astype({"unit": "category"}), groups=["unit", "g"]
        ),
        pickle.loads(pickle.dumps(expected)),
    ):
        close([fit.coef, fit.se], [expected.coef, expected.se])
    close(by_arrays.predict(X[:3], absorb=data[["unit", "year"]][:3]), expected.fitted[:3])
    with refused("absorb="):
        by_arrays.predict(X)
    partial = al.partial_out("a + b + c ~ z | unit + year", data, "x", groups=["unit", "g"])
    close(partial.se, expected.se.loc[["z"]])
    assert f"Absorbed effects: unit ({data.unit.nunique()} levels) and year" in repr(expected)


def test_categories_amounts_and_demand_systems():
    data, prices = panel(1), ["pa", "pb", "pc"]
    fit = al.ols("a + b + c ~ region * x | unit", data)
    close(fit.coef.a, smf.ols("a ~ region * x + unit", data).fit().params[list(fit.terms)])
    amounts = data.assign(**{share: data[share] * data.spend for share in SHARES})
    assert al.ols("a + b + c ~ spend + x | unit", amounts).theta.tolist() == [1, 0]
    absorbed, full = (
        al.la_aids(data, SHARES, prices, "spend", **options)
        for options in ({"absorb": "unit"}, {"controls": "unit"})
    )
    for at in (None, 7, data.head(9)):
        pair = [fit.elasticities("marshallian", at=at) for fit in (absorbed, full)]
        close([pair[0].estimate, pair[0].se], [pair[1].estimate, pair[1].se], 1e-7)
    tests = [
        al.lr_test(al.ols(f"a + b + c ~ x {effects}", data), al.ols(f"{MODEL} {effects}", data))
        for effects in ("| unit", "+ unit")
    ]
    close(tests[0].pvalue, tests[1].pvalue)


def two_parts():
    second = panel(3).assign(unit=lambda d: "other " + d.unit, year=lambda d: d.year + 20)
    return pd.concat([panel(2), second], ignore_index=True)


@pytest.mark.filterwarnings("ignore:The design matrix is rank")
def test_unconnected_parts():
    data = two_parts()
    fit = al.ols(f"{MODEL} | unit + year", data)
    expected = smf.ols("a ~ x + z + unit + C(year)", data).fit()
    close([fit.coef.a, fit.se.a], [expected.params[TERMS], expected.bse[TERMS]])
    assert fit.df == expected.df_resid
    close(fit.predict(data), fit.fitted)
    with refused("'u0'", "'2020'", "no row connects"):
        fit.predict(data.head(1).assign(year=2020))
    with refused("'nowhere'", "never saw"):
        fit.predict(data.assign(unit="nowhere"))
    assert fit.predict(data.head(2).assign(unit=["u0", None])).isna().sum(axis=1).tolist() == [0, 3]


def test_levels_seen_once_are_left_out_in_turn():
    data = panel(0)
    extra = survey(3, 5).assign(unit=["new", "new", None], year=[2000, 1990, 2000])
    fit = al.ols(f"{MODEL} | unit + year", pd.concat([data, extra], ignore_index=True), cov="hc1")
    close(fit.se, al.ols(f"{MODEL} | unit + year", data, cov="hc1").se)
    assert "2 rows left out for a level of 'unit' or 'year' seen only once" in repr(fit)


def test_refusals():
    data = panel(0).assign(born=lambda d: d.unit.str[1:].astype(int) * 1.1 + 1950)
    data["age"] = data.year - data.born
    for stored in (data, data.astype({"age": "float32"})):
        with refused("absorb 'age'"):
            al.ols("a + b + c ~ x + age | unit + year", stored)
    for call, words in [
        (lambda: al.ols("a + b + c ~ x + I(x + 1e6 * born) | unit", data), "dependent"),
        (lambda: al.iv(f"{MODEL} | unit", data, "born + z"), "absorb 'born'"),
        (lambda: al.ols(data[SHARES], data[TERMS].assign(one=1), absorb=data.unit), "absorb 'one'"),
        (lambda: al.sur(f"{MODEL} | unit", data, ar1=True), "groups="),
        (lambda: al.ols(f"{MODEL} | unit", data, lags=2), "groups="),
        (lambda: al.ols(f"{MODEL} | unit", data).portmanteau(2), "panel"),
        (lambda: al.ols(f"{MODEL} | unit + year + g", data), "one or two"),
        (lambda: al.ols(f"{MODEL} | unit:year", data), "make it a column"),
        (lambda: al.ols(f"{MODEL} | unit", data, absorb="year"), "not in both"),
        (lambda: al.ols("a + b + c ~ 1 | unit", data), "no terms"),
        (lambda: al.ols(f"{MODEL} | x", data), "seen only once"),
        (lambda: al.fractional_logit(f"{MODEL} | unit", data), "C()"),
        (lambda: al.lr_test(al.ols(MODEL, data), al.ols(f"{MODEL} | unit", data)), "same effects"),
    ]:
        with refused(words):
            call()


def test_many_levels_need_no_dummies():
    data = survey(40_000).assign(unit=np.arange(40_000) // 4, year=np.arange(40_000) % 4)
    with refused("5,000", "smaller"):
        al.ols(MODEL, data, absorb=["unit", np.arange(40_000) % 6000])
    tracemalloc.start()
    fit = al.ols(f"{MODEL} | unit + year", data, groups="unit")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert fit.df == 9999
    assert peak < 3 * 40_000 * 7 * 8


def test_a_two_way_covariance_is_never_negative():
    notes = 0
    for seed in range(30):
        data = survey(40, seed).assign(g=np.arange(40) % 5, h=np.arange(40) % 8)
        fit = al.ols(MODEL, data, groups=["g", "h"])
        notes += "nothing subtracted" in repr(fit)
        difference = fit.delta(lambda coef: coef.loc["x"] - coef.loc["z"])
        assert (fit.se > 0).all(axis=None)
        assert (difference.se > 0).all()
        assert 0 < fit.wald("x").pvalue <= 1
    assert 0 < notes < 30
