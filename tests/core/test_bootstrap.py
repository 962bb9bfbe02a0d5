"""The bootstrap that never refits gives the p-value of one that does."""

import numpy as np
import pytest
from cases import close, survey
from scipy import stats

import allocation as al
from allocation.core import bootstrap, wald

MODEL = "a + b + c ~ x + z + w"


@pytest.mark.parametrize(
    "options",
    [
        {"groups": "g"},
        {"groups": "g", "weights": "pa"},
        {"cov": "robust"},
        {"cov": "hc1"},
        {"cov": "hc3"},
    ],
)
def test_against_refitting(options, monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 99)
    monkeypatch.setattr(wald, "ENOUGH_FOR_EACH", np.inf)
    data = survey().assign(g=np.arange(60) % 15)
    units = data.g.to_numpy() if "groups" in options else np.arange(60)
    signs = np.random.default_rng(bootstrap.SEED).choice([1, -1], (units.max() + 1, 99))
    null = al.ols("a + b + c ~ x", data, weights=options.get("weights"))
    test, drawn = al.ols(MODEL, data, **options).wald(["z", "w"]), []
    plain = options | {"cov": "cr1" if "groups" in options else "hc0"}
    for column in [np.ones(len(signs)), *signs.T]:  # The first gives back the data.
        data[["a", "b", "c"]] = null.fitted + null.resid.mul(column[units], axis=0)
        fit = al.ols(MODEL, data, **plain)
        names = ["a[z]", "a[w]", "b[z]", "b[w]"]
        b = fit.coef.loc[["z", "w"], ["a", "b"]].to_numpy().ravel(order="F")
        drawn.append(b @ np.linalg.solve(fit.vcov.loc[names, names], b))
    close(test.pvalue, np.mean(np.array(drawn) >= drawn[0]))


def test_the_same_call_gives_the_same_answer_in_any_order_of_the_shares():
    first, second = (
        al.ols(f"{left} ~ x + z + w", survey(), groups="g").wald(["z", "w"])
        for left in ("a + b + c", "c + a + b")
    )
    assert first.pvalue == second.pvalue
    assert "wild cluster bootstrap" in repr(first)


def test_many_clusters_have_hotellings_f():
    test = al.ols(MODEL, survey(3000), groups=np.arange(3000) // 2).wald(["z", "w"])
    assert "Hotelling's F(4, " in repr(test)
    # The degrees of freedom are under G − 1, since the clusters differ in leverage.
    most, fewest = (
        stats.f.sf(test.statistic * (df - 3) / (4 * df), 4, df - 3) for df in (1499, 500)
    )
    assert most < test.pvalue < fewest


def test_a_series_is_never_bootstrapped(monkeypatch):
    monkeypatch.setattr(wald, "ENOUGH_FOR_EACH", np.inf)
    assert "Hotelling" in repr(al.ols(MODEL, survey(), lags=3).wald(["z", "w"]))


@pytest.mark.parametrize("labels", ["g", "name"])
@pytest.mark.parametrize("estimator", [al.ols, al.sur, al.fractional_logit])
def test_shuffled_rows_give_the_same_pvalue(estimator, labels, monkeypatch):
    monkeypatch.setattr(wald, "ENOUGH_FOR_EACH", np.inf)
    data = survey().assign(name=lambda d: "state " + d.g.astype(str))
    first, second = (
        estimator(MODEL, rows, groups=labels).wald(["z", "w"])
        for rows in (data, data.sample(frac=1, random_state=1))
    )
    assert "bootstrap" in repr(first)
    assert first.pvalue == second.pvalue


@pytest.mark.parametrize("cov", ["cluster", "cr1"])
def test_a_joint_test_needs_more_clusters_than_restrictions(cov):
    with pytest.raises(al.AllocationError, match="too few rows or clusters"):
        al.ols(MODEL, survey(), groups=np.arange(60) % 2, cov=cov).wald("x")
