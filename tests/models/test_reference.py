"""The estimators against stored output from R, statsmodels and linearmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import ENGEL, FOODS, INPUTS, aids, close, la_aids, translog

import allocation as al

load = al.datasets.load


def reference(name):
    return json.loads((Path(__file__).parents[1] / "reference" / f"{name}.json").read_text())


def matches(actual, stored):
    expected = pd.DataFrame(stored)
    assert set(actual.index) == set(expected.index)
    assert set(actual.columns) == set(expected.columns)
    close(actual, expected.loc[actual.index, actual.columns], rtol=1e-8, atol=1e-11)


def fit_matches(fit, stored, se="se"):
    matches(fit.coef, stored["coef"])
    matches(fit.se, stored[se])
    assert fit.nobs == stored["nobs"]
    if "sigma" in stored:
        matches(fit.sigma, stored["sigma"])
    if "loglik" in stored:
        close(fit.loglik, stored["loglik"])


def with_dropped_share_recomputed(data, shares, dropped):
    return data.assign(**{dropped: 1 - data[shares].drop(columns=dropped).sum(axis=1)})


def se_key(cov):
    return {"classical": "se", "cr1": "se_cluster"}.get(cov, f"se_{cov}")


@pytest.mark.parametrize("cov", ["classical", "hc0", "hc1", "hc3", "cr1"])
def test_budget_ols(cov):
    fit = al.ols(ENGEL, load("budget_uk"), cov=cov, groups="age" if cov == "cr1" else None)
    fit_matches(fit, reference("budget_ols"), se_key(cov))


@pytest.mark.parametrize("cov", ["classical", "hc0"])
def test_budget_iv(cov):
    stored = reference("budget_iv")
    fit = al.iv(ENGEL, load("budget_uk"), instruments="log(income) + age + children", cov=cov)
    fit_matches(fit, stored, se_key(cov))
    key = "first_stage_f" if cov == "classical" else "first_stage_f_hc0"
    assert fit.first_stage_f.to_dict() == pytest.approx({"log(totexp)": stored[key]})


@pytest.mark.parametrize("cov", ["classical", "hc0", "hc1", "hc3"])
@pytest.mark.parametrize(
    ("name", "data", "formula", "controls"),
    [
        ("wage_fwl", "wage1", "log(wage) ~ educ + exper + tenure", "1"),
        ("wage_fwl", "wage1", "log(wage) ~ educ", "exper + tenure"),
        ("income_seasonal", "income_uk", "consumption ~ income", "C(quarter)"),
        ("income_seasonal", "income_uk", "consumption ~ C(quarter)", "income"),
    ],
)
def test_partial_out(name, data, formula, controls, cov):
    fit, stored = al.partial_out(formula, load(data), controls=controls, cov=cov), reference(name)
    assert "Intercept" not in fit.terms
    matches(fit.coef, pd.DataFrame(stored["coef"]).loc[list(fit.terms)])
    matches(fit.se, pd.DataFrame(stored[se_key(cov)]).loc[list(fit.terms)])


def test_omitted_variables():
    stored = reference("wage_fwl")
    found = al.omitted_variable_bias("log(wage) ~ educ", load("wage1"), omitted="exper + tenure")
    matches(found.short, stored["short"]["coef"])
    matches(found.long, stored["coef"])
    close(found.auxiliary.loc["educ"], list(stored["omitted_variable"]["delta"].values()))
    close(found.bias.loc["educ"], stored["omitted_variable"]["bias"])


@pytest.mark.parametrize("drop", [None, *INPUTS])
def test_klem_iterated(drop):
    stored, fit = reference("klem_iterated"), translog(drop=drop, cov="ml")
    fit_matches(fit, stored)
    for kind in ("price", "allen"):
        for at, key in ((1959, "at_1959"), (None, "at_mean")):
            matches(fit.elasticities(kind, at).estimate.T, stored["elasticities"][key][kind])
    test = al.lr_test(fit, translog(impose="homogeneity"))
    expected = [stored["lr_symmetry"][key] for key in ("statistic", "df", "pvalue")]
    close([test.statistic, test.df, test.chi2_pvalue], expected)


@pytest.mark.parametrize("drop", INPUTS)
def test_klem_two_step(drop):
    fit = translog(
        with_dropped_share_recomputed(load("klem"), INPUTS, drop),
        drop=drop,
        iterate=False,
        cov="ml",
    )
    stored = reference("klem_greene")
    fit_matches(fit, stored["by_drop"][drop] | {"nobs": stored["nobs"]})


def test_klem_ar1():
    fit, stored = translog(ar1=True, cov="ml"), reference("klem_ar1")
    fit_matches(fit, stored)
    close(fit.rho, stored["rho"])


@pytest.mark.parametrize("index", ["stone", "mean_shares"])
def test_food_la_aids(index):
    stored, fit = reference("food_la_aids"), la_aids(index=index, cov="ml")
    stored = stored if index == "stone" else stored["mean_share_index"]
    fit_matches(fit, stored)
    for kind in ("marshallian", "hicksian"):
        matches(fit.elasticities(kind).estimate.T, stored["elasticities"][kind])
    expected = pd.Series(stored["elasticities"]["expenditure"])[FOODS]
    close(fit.elasticities("expenditure").estimate, expected)


def test_food_two_step_on_raw_shares():
    food = load("food")
    logs = np.log(food[[f"p_{good}" for good in FOODS]].to_numpy())
    food["P"] = np.exp((food[FOODS].to_numpy() * logs).sum(axis=1))
    data = with_dropped_share_recomputed(food, FOODS, "other")
    fit = al.translog(
        data,
        FOODS,
        [f"p_{good}" for good in FOODS],
        controls="log(x_total / P)",
        drop="other",
        iterate=False,
        cov="ml",
    )
    fit_matches(fit, reference("food_la_aids")["raw_two_step"])


def test_budget_fractional_logit():
    stored, fit = (
        reference("budget_fractional_logit"),
        al.fractional_logit(ENGEL, load("budget_uk"), cov="hc0"),
    )
    fit_matches(fit, stored)
    close(fit.loglik, stored["quasi_loglik"])
    matches(fit.effects().estimate.loc[["log(totexp)"]].T, stored["ape"])


def test_arctic_dirichlet():
    stored = reference("arctic_dirichlet")
    fit = al.dirichlet("sand + silt + clay ~ depth", load("arctic_lake"), cov="ml")
    fit_matches(fit, stored)
    close(np.log(fit.precision), stored["log_precision"])
    close(fit.precision_se / fit.precision, stored["log_precision_se"])


def test_food_expenditure_beta():
    stored, data = reference("food_expenditure_beta"), load("food_expenditure")
    data = data.assign(other=data.income - data.food)
    fit = al.dirichlet("food + other ~ income + persons", data, normalize=True, cov="ml")
    fit_matches(fit, stored["sum_zero"] | {"nobs": stored["nobs"]})
    expected = [stored[key] for key in ("precision", "precision_se", "loglik")]
    close([fit.precision, fit.precision_se, fit.loglik], expected)


@pytest.mark.parametrize(
    ("key", "options"),
    [
        ("se", {}),
        ("se_hc1", {"cov": "hc1"}),
        ("se_country", {"groups": "country", "cov": "cr1"}),
        ("se_country_year", {"groups": ["country", "year"]}),
    ],
)
def test_jobs_panel(key, options):
    model = "agriculture + industry + services ~ log(gdp) + urban | country + year"
    fit_matches(al.ols(model, load("jobs"), **options), reference("jobs_panel"), key)


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("aids", {}),
        ("quaids", {"quadratic": True}),
        ("quaids_with_controls", {"quadratic": True, "controls": "age + sex + no_car + transfers"}),
    ],
)
def test_canada_aids(case, options):
    stored, fit = reference("canada_aids")[case], aids(alpha0=-3, cov="ml", **options)
    close(fit.loglik, stored["loglik"])

    def agrees(ours, theirs):
        close(ours, pd.DataFrame(theirs).loc[ours.index, ours.columns], 1e-6, 1e-9)

    agrees(fit.coef, stored["coef"])
    agrees(fit.se, stored["se"])
    agrees(aids(alpha0=-3, cov="hc0", **options).se, stored["se_hc0"])
    for part in ("estimate", "se"):
        for kind in ("marshallian", "hicksian"):
            agrees(getattr(fit.elasticities(kind), part).T, stored[kind][part])
        close(
            getattr(fit.elasticities("expenditure"), part),
            list(stored["expenditure"][part].values()),
            1e-6,
        )
        compensation = fit.compensation(stored["compensation"]["prices"])
        close(getattr(compensation, part), stored["compensation"][part], 1e-6)


@pytest.mark.parametrize("case", ["lake", "canada", "canada_weighted", "south_asia"])
def test_leverage_corrections(case):
    stored, canada = reference("leverage_corrected")[case], load("canada")
    if case == "lake":
        fit = al.ols("sand + silt + clay ~ depth", load("arctic_lake"), cov="robust")
    elif case == "south_asia":
        model = "agriculture + industry + services ~ log(gdp) + urban | country + year"
        fit = al.ols(model, load("jobs").query("region == 'south_asia'"), groups="country")
    else:
        left = " + ".join(name[2:] for name in canada if name.startswith("p_"))
        model = f"{left} ~ log(p_food) + log(p_rent) + log(spending)"
        fit = al.ols(model, canada, groups="market", weights="weight" if "_" in case else None)
    table = fit.tidy().set_index(["equation", "term"])
    for equation, errors in stored["se"].items():
        rows = table.loc[equation].loc[list(errors)]
        close(rows.std_error, list(errors.values()), 1e-4)
        close(rows.df, [stored["df"][term] for term in errors], 1e-4)
