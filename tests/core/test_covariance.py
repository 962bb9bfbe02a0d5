"""Every covariance against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cases import MODEL, SHARES, close, covariances, linear, refused, six_rows, survey

import allocation as al


# The larger sample spans several blocks of rows.
@pytest.mark.parametrize("n", [60, 9000])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", covariances(survey()))
def test_ols_matches_statsmodels(kind, weights, n):
    data = survey(n)
    ours, theirs = covariances(data)[kind]
    fit = al.ols("a + b + c ~ x + z", data, weights=weights, **ours)
    root = np.sqrt(data.w if weights else np.ones(n))
    X = sm.add_constant(data[["x", "z"]]).mul(root, axis=0)
    for j, share in enumerate("abc"):
        expected = sm.OLS(data[share] * root, X).fit(use_t=True, **theirs)
        rows = fit.tidy().query("equation == @share")
        close(
            rows[["estimate", "std_error", "p_value"]].T,
            [expected.params, expected.bse, expected.pvalues],
            1e-7,
        )
        close(rows[["conf_low", "conf_high"]], expected.conf_int())
        close(fit.vcov.iloc[3 * j : 3 * j + 3, 3 * j : 3 * j + 3], expected.cov_params())
    difference = sm.OLS((data.a - data.b) * root, X).fit(**theirs)
    close(fit.wald("a[x] = b[x]").statistic, difference.tvalues["x"] ** 2)
    partial = al.partial_out("a + b + c ~ z", data, controls="x", weights=weights, **ours)
    close(partial.se, fit.se.loc[["z"]])
    close(partial.wald("a[z] = b[z]").statistic, fit.wald("a[z] = b[z]").statistic)


def test_long_lags_and_tiny_clusters_cross_blocks():
    data = survey(9000).assign(g=np.random.default_rng(1).integers(0, 6000, 9000))
    model = smf.ols("a ~ x", data)
    close(
        al.ols(MODEL, data, cov="cr1", groups="g").se.a,
        model.fit(**covariances(data)["cr1"][1]).bse,
    )
    expected = model.fit(cov_type="HAC", cov_kwds={"maxlags": 5000, "use_correction": False})
    close(al.ols(MODEL, data, cov="nw", lags=5000).se.a, expected.bse)


@linear
def test_robust_errors_scale_with_the_shares(fit):
    percent = six_rows()
    percent[SHARES] *= 100
    close(fit(percent, cov="hc1").se, 100 * fit(six_rows(), cov="hc1").se)


@pytest.mark.parametrize("estimator", [al.ols, al.sur, al.fractional_logit])
def test_errors_that_cancel_in_every_cluster_are_unknown(estimator):
    fit = estimator("a + b + c ~ region", survey(), groups="region")
    assert fit.tidy()[["std_error", "p_value", "conf_low", "conf_high"]].isna().all(axis=None)
    assert "rests on one cluster" in fit.summary()
    assert "(unknown)" in fit.to_latex()
    assert np.isnan(fit.delta(lambda coef: coef.a.sum()).se)
    with refused("singular"):
        fit.wald("a[region[T.west]] = 0")
    assert (estimator("a + b + c ~ region", survey(), groups="g").se > 0).all(axis=None)


def test_a_slope_within_clusters_keeps_its_error_beside_unknown_ones():
    data = survey().assign(x=lambda d: d.x - d.groupby("g").x.transform("mean"))
    fit = al.ols("a + b + c ~ x + C(g)", data, groups="g")
    close(fit.se.loc["x"], al.ols("a + b + c ~ x | g", data, groups="g").se.loc["x"])
    expected = smf.ols("a ~ x + C(g)", data).fit(**covariances(data)["cr1"][1])
    close(al.ols("a + b + c ~ x + C(g)", data, cov="cr1", groups="g").se.a["x"], expected.bse["x"])
    assert fit.se.drop("x").isna().all(axis=None)


@pytest.mark.parametrize("estimator", [al.ols, al.sur, al.fractional_logit])
def test_another_term_lends_no_error_to_a_clusters_own_dummy(estimator):
    fit = estimator("a + b + c ~ x + C(g)", survey(), groups="g")
    assert fit.se.drop("x").isna().all(axis=None)
    assert (fit.se.loc["x"] > 0).all()
    with refused("within one cluster"):
        fit.wald("a[C(g)[T.1]] = 0")
    one_treated = estimator("a + b + c ~ x + I((g == 1) * z)", survey(), groups="g")
    assert one_treated.se.a.isna().tolist() == [False, False, True]
