"""The fractional logit and the Dirichlet, against other programs and at the edges."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cases import (
    LOGIT,
    MODEL,
    SHARES,
    Caller,
    changed,
    close,
    covariances,
    refused,
    six_rows,
    survey,
)
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_hess

import allocation as al


@pytest.mark.parametrize("kind", ["hc0", "cr1", "nw"])
@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
def test_fractional_logit_matches_a_binomial_glm(kind):
    data = survey(5000).eval("rest = 1 - a")
    ours, theirs = covariances(data)[kind]
    fit = al.fractional_logit("a + rest ~ x", data, weights="w", **ours)
    model = smf.glm("a ~ x", data, family=sm.families.Binomial(), var_weights=data.w)
    expected = model.fit(tol=1e-13, **theirs)
    close([2 * fit.coef.a, 2 * fit.se.a], [expected.params, expected.bse], 1e-7)


def test_dirichlet_maximises_scipys_density():
    data = survey()
    fit = al.dirichlet(MODEL, data, cov="ml")

    def minus_loglik(v):
        index = np.outer(data.x, [*v[2:4], -v[2] - v[3]]) + np.array([*v[:2], -v[0] - v[1]])
        alphas = np.exp(v[4]) * special.softmax(index, axis=1)
        return -sum(map(stats.dirichlet.logpdf, data[["a", "b", "c"]].to_numpy(), alphas))

    ours = np.append(fit.coef[["a", "b"]].to_numpy(), np.log(fit.precision))
    close(fit.loglik, -minus_loglik(ours))
    close(optimize.approx_fprime(ours, minus_loglik, 1e-7), 0, atol=1e-3)
    se = np.sqrt(np.diag(np.linalg.inv(approx_hess(ours, minus_loglik))))
    close(np.ravel(fit.se[["a", "b"]]), se[:4], 1e-4)


@pytest.mark.parametrize("interface", ["formula", "arrays"])
def test_zeros(interface):
    data = changed(0, "a", 0.0, changed(0, "b", 0.7))
    fit = Caller("fractional_logit", interface)(data)
    close(fit.resid.T @ data.assign(one=1)[["one", "x"]], 0)
    close((fit.fitted + fit.resid).loc[0, "a"], 0, atol=1e-16)
    with refused("'a'", "row 0", "fractional_logit"):
        Caller("dirichlet", interface)(data)


@pytest.mark.parametrize("interface", ["formula", "arrays"])
@pytest.mark.parametrize(
    "d",
    [[-0.1, 0.1, 0.1, 0.1, 0.2, 0.1], [0] * 6, [0, 0.1, 0.1, 0, 0.2, 0], [0.1, 0, 0, 0.1, 0, 0.2]],
)
def test_shares_that_no_logit_can_fit(interface, d):
    data = six_rows().assign(d=d).eval("c = c - d")
    assert Caller("ols", interface)(data, ["z"], [*SHARES, "d"]).nobs == 6
    for name in LOGIT:
        for left in ([*SHARES, "d"], ["d", *SHARES]):
            with refused("'d'"):
                Caller(name, interface)(data, ["z"], left)


@pytest.mark.parametrize("estimator", [al.fractional_logit, al.dirichlet])
def test_logit_predictions_far_from_the_data_do_not_overflow(estimator):
    fit = estimator(MODEL, six_rows())
    predicted = fit.predict(pd.DataFrame({"x": [1e6, np.nan, -1e6, 2]}))
    close(predicted.iloc[[0, 2, 3]], [[1, 0, 0], [0, 1, 0], fit.fitted.iloc[2]])
    assert predicted.iloc[1].isna().all()


@pytest.mark.parametrize("far", [1e2, 1e4, 999999])
def test_a_far_outlier_is_not_separation(far):
    outlier = pd.DataFrame({"x": [far], "a": 1, "b": 0, "c": 0}, index=[6])
    fit = al.fractional_logit(MODEL, pd.concat([six_rows(), outlier]))
    close(fit.coef.loc["x"], [0.159774, -0.176809, 0.017035], atol=1e-4 if far < 1e3 else 1e-6)
