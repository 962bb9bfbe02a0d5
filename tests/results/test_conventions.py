"""Under any covariance a table agrees with itself, and a joint test has its corrected p-value."""

import pickle

import numpy as np
import pytest
from cases import MODEL, close, la_aids, panel, refused, survey, translog
from scipy import stats

import allocation as al

WIDE = "a + b + c ~ x + z + w"
DEFAULTS = {"ml": "classical", "hc0": "robust", "hc1": "robust", "hc3": "robust"}
DEFAULTS |= {"cr1": "cluster", "nw": "hac"}
NEEDS = {"cluster": {"groups": "g"}, "hac": {"lags": 3}}


def options(cov):
    return {"cov": cov} | NEEDS.get(DEFAULTS.get(cov, cov), {})


def each_covariance():
    kinds = list(dict.fromkeys([*DEFAULTS.values(), *DEFAULTS]))
    restricted = {"restrict": "a[x] = b[w]"}
    for cov in kinds:
        yield "ols", options(cov)
        if cov != "hc3":
            yield "sur", options(cov) | restricted
            yield "iv", options(cov) | {"instruments": "v + z + w"}
        if cov not in ("classical", "ml", "hc3"):
            yield "fractional_logit", options(cov)
    yield "ols", {"groups": ["g", "region"]}
    yield from (("sur", {"ar1": True, "cov": cov}) for cov in ("classical", "ml", "robust"))
    yield from (("dirichlet", {"cov": cov}) for cov in ("classical", "ml"))


def agrees_with_itself(table):
    table = table[table.std_error > 0]
    assert len(table)
    close(table.statistic, table.estimate / table.std_error)
    close(table.p_value, 2 * stats.t.sf(abs(table.statistic), table.df))
    reach = stats.t.ppf(0.975, table.df) * table.std_error
    close([table.conf_low, table.conf_high], [table.estimate - reach, table.estimate + reach], 1e-7)


@pytest.mark.parametrize(("name", "chosen"), list(each_covariance()), ids=str)
def test_a_table_agrees_with_itself_and_survives_pickling(name, chosen):
    fit = getattr(al, name)(WIDE, survey(), **chosen)
    copy = pickle.loads(pickle.dumps(fit))
    table, derived = fit.tidy(), fit.delta(lambda coef: coef)
    agrees_with_itself(table)
    close(table.std_error, np.ravel(fit.se, order="F"))
    close(table.std_error**2, np.diag(fit.vcov))
    close(derived.tidy()[["std_error", "df"]], table[["std_error", "df"]], 1e-6)
    row, test = table.query("equation == 'b' and term == 'z'").iloc[0], fit.wald("b[z] = 0")
    close([test.statistic, test.pvalue], [row.statistic**2, row.p_value], 1e-7)
    assert copy.tidy().equals(table)
    assert repr(copy.wald("z")) == repr(fit.wald("z"))
    assert pickle.loads(pickle.dumps(derived)).tidy().equals(derived.tidy())
    assert pickle.loads(pickle.dumps(fit)).tidy().equals(table)  # Now with its caches filled.


@pytest.mark.parametrize("cov", ["classical", "ml", "robust"])
def test_the_tables_of_a_demand_system_agree_with_themselves(cov):
    fit = translog(cov=cov)
    agrees_with_itself(fit.tidy())
    agrees_with_itself(fit.elasticities("allen").tidy())


def test_sur_on_two_periods_has_the_errors_of_ols():
    sur, ols = (estimator(f"{MODEL} | id", panel(50, 2)) for estimator in (al.sur, al.ols))
    close(sur.tidy().loc[:, "estimate":], ols.tidy().loc[:, "estimate":])
    close(al.sur(f"{MODEL} | id", panel(50, 2), cov="ml").se, ols.se * np.sqrt(49 / 100))


def test_swapping_two_groups_changes_no_pvalue():
    data = panel(20, 20).assign(z=survey(400, seed=5).z)
    first, swapped, *one_way = (
        al.ols("a + b + c ~ x + z | id + t", data, groups=groups).wald(["x", "z"]).pvalue
        for groups in (["id", "t"], ["t", "id"], "id", "t")
    )
    close([first, swapped], max(one_way))


@pytest.mark.parametrize("cov", DEFAULTS)
@pytest.mark.parametrize("name", ["ols", "sur", "fractional_logit"])
def test_a_convention_changes_a_joint_statistic_but_not_its_pvalue(name, cov):
    if (name, cov) in [("sur", "hc3"), ("fractional_logit", "hc3"), ("fractional_logit", "ml")]:
        with refused(cov):
            getattr(al, name)(WIDE, survey(), cov=cov)
        return
    named, default = (
        getattr(al, name)(WIDE, survey(), **options(kind)).wald(["z", "w"])
        for kind in (cov, DEFAULTS[cov])
    )
    close(named.pvalue, default.pvalue)
    assert named.statistic != pytest.approx(default.statistic)


@pytest.mark.parametrize("estimator", [al.sur, al.dirichlet])
def test_the_likelihood_ratio_accepts_ml(estimator):
    named, default = (
        al.lr_test(estimator(MODEL, survey(), cov=cov), estimator(WIDE, survey(), cov=cov))
        for cov in ("ml", "classical")
    )
    close([named.statistic, named.pvalue], [default.statistic, default.pvalue])


def test_homogeneity_of_food_is_not_rejected_with_ar1_errors():
    test = al.lr_test(la_aids(ar1=True, impose="homogeneity"), la_aids(ar1=True, impose=()))
    assert "simulation" in repr(test)
    assert test.chi2_pvalue < 0.05
    close(test.pvalue, 0.37, atol=0.05)  # Three standard errors of the simulation.
