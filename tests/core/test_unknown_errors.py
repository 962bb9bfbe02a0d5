"""A quantity that rests on one cluster has an unknown error, however the model is spelt."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from cases import PRICES, SHARES, close, panel, refused, survey

import allocation as al

SPELLINGS = ["| id + t", "+ C(t) | id", "+ C(id) | t", "+ C(id) + C(t)"]
ESTIMATORS = [al.ols, al.sur, al.fractional_logit]


def reform(treated=1):
    data = panel(30, 10)
    return data.assign(did=1.0 * ((data.id < treated) & (data.t >= 5)))


@pytest.mark.parametrize("groups", ["id", ["id", "t"], ["t", "id"]], ids=str)
@pytest.mark.parametrize("effects", SPELLINGS)
def test_one_treated_unit(effects, groups):
    fit = al.ols(f"a + b + c ~ did + x {effects}", reform(), groups=groups)
    row = fit.tidy().query("term == 'did'")
    assert row.loc[:, "std_error":].isna().all(axis=None)
    assert (fit.se.loc["x"] > 0).all()
    assert "placebo" in fit.summary()
    assert 0 < fit.wald("x").pvalue < 1
    for hypothesis in ("did", "a[did] = 0", ["did", "x"]):
        with refused("one cluster"):
            fit.wald(hypothesis)


@pytest.mark.parametrize("effects", SPELLINGS[1:])
def test_two_treated_units_have_the_same_error_however_spelt(effects):
    first, second = (
        al.ols(f"a + b + c ~ did + x {spelt}", reform(2), groups="id").tidy().query("term == 'did'")
        for spelt in (SPELLINGS[0], effects)
    )
    close(first[["std_error", "df"]], second[["std_error", "df"]], 1e-4)
    assert first.df.between(1, 2).all()


@pytest.mark.parametrize("arm", ["act", "reform"])  # The first is the base level.
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_base_level_does_not_matter(estimator, arm):
    data = reform().assign(arm=lambda d: np.where(d.id == 0, arm, "none"))
    fit = estimator("a + b + c ~ x + arm", data, groups="id")
    assert fit.se.filter(like="arm", axis=0).isna().all(axis=None)
    assert (fit.se.loc["x"] > 0).all()
    untreated = fit.delta(lambda coef: coef.iloc[0] + (arm == "act") * coef.iloc[-1])
    assert (untreated.se > 0).all()


@pytest.mark.parametrize("options", [{"cov": "robust"}, {"weights": "w"}, {"lags": 2}], ids=str)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_dummy_for_one_row(estimator, options):
    fit = estimator("a + b + c ~ x + odd", survey().assign(odd=np.eye(60)[7]), **options)
    assert fit.se.isna().sum(axis=1).tolist() == [0, 0, 3]


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_derived_quantities_are_unknown_only_if_they_rest_on_it(estimator):
    fit = estimator("a + b + c ~ x + own", reform().eval("own = 1.0 * (id == 0)"), groups="id")
    found = fit.delta(lambda coef: np.exp(coef))
    for table in (found.se, found.df):
        assert table.isna().equals(fit.se.isna())
    assert np.isnan(fit.delta(lambda coef: coef.a["own"] + coef.a["x"]).se)
    close(fit.delta(lambda coef: coef.loc["own"].sum()).se, 0)
    if estimator is al.fractional_logit:
        assert fit.effects().se.isna().sum(axis=1).tolist() == [0, 3]


def test_elasticities_in_a_price_that_moves_in_one_cluster():
    data = survey(120).assign(pa=lambda d: d.pa.where(d.g == 0, 1.0))
    fit = al.translog(data, SHARES, PRICES, impose=(), groups="g")
    assert fit.elasticities("price").se.isna().sum().tolist() == [3, 0, 0]


@pytest.mark.parametrize("effects", SPELLINGS)
def test_a_forecast_is_never_unknown(effects):
    data = reform()
    fit = al.ols(f"a + b + c ~ did + x {effects}", data, groups="id")
    table = fit.forecast(data.iloc[[2, 9, 19]])
    assert table.notna().all(axis=None)
    assert table.std_error.between(0.015, 0.04).all()  # The errors' spread is 0.02.


@pytest.mark.parametrize("cov", ["cr1", "hc0", "hc1"])
def test_a_convention_gives_the_other_programs_number(cov):
    data, right = reform().assign(odd=np.eye(300)[17]), "did + odd + x + C(id) + C(t)"
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": data.id}}
    theirs = smf.ols(f"a ~ {right}", data).fit(**clustered if cov == "cr1" else {"cov_type": cov})
    fit = al.ols(f"a + b + c ~ {right}", data, cov=cov, groups="id" if cov == "cr1" else None)
    close(fit.se.a[["did", "odd", "x"]], theirs.bse[["did", "odd", "x"]])


@pytest.mark.parametrize("cov", ["classical", "robust", "hc0", "hc1"])
@pytest.mark.parametrize("term", ["depth", "shallow"])
def test_an_effect_that_is_fixed_has_no_error_and_is_not_unknown(cov, term):
    lake = al.datasets.load("arctic_lake").assign(shallow=lambda d: 1 / d.depth)
    model = "sand + silt + clay ~ shallow + depth"
    for share in ("sand", "silt", "clay"):
        errors = al.sur(model, lake, restrict=f"{share}[{term}] = 0.001", cov=cov).effects().se
        assert errors.loc[term, share] == 0
        assert (errors.drop(columns=share) > 0).all(axis=None)
    exact = al.ols(model, lake.assign(sand=0.1, silt=0.3, clay=0.6), cov=cov)
    assert (exact.effects().se == 0).all(axis=None)
