"""The first-stage F and the test of over-identification, against their definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cases import ENGEL, MODEL, close, covariances, refused, survey
from scipy import stats

import allocation as al
from allocation import textbook


@pytest.mark.parametrize("estimator", [al.iv, al.sur])
@pytest.mark.parametrize("kind", ["classical", "hc1", "cr1", "nw"])
def test_the_first_stage_uses_the_fits_covariance(estimator, kind):
    data = survey()
    ours, theirs = covariances(data)[kind]
    fit = estimator("a + b + c ~ x + w", data, instruments="v + z + w", **ours)
    close(
        fit.first_stage_f["x"], smf.ols("x ~ v + z + w", data).fit(**theirs).f_test("v, z").fvalue
    )


def test_one_instrument_cannot_identify_two_terms():
    data = survey(500).eval("y = v + z / 2")
    assert smf.ols("y ~ v + pa", data).fit().fvalue > 100
    fit = al.iv("a + b + c ~ x + y", data, instruments="v + pa")
    Z = sm.add_constant(data[["v", "pa"]]).to_numpy()
    for term, other in ("xy", "yx"):
        X = sm.add_constant(data[other]).to_numpy()
        remainder = data[term] - X @ textbook.iv(data[term].to_numpy(), X, Z)
        # Two excluded instruments, less one for the other term, leave one degree of freedom.
        close(fit.first_stage_f[term], 2 * sm.OLS(remainder, Z).fit().fvalue, 1e-7)
    assert (fit.first_stage_f < 10).all()
    assert "weak" in repr(fit)


def moments(fit, data):
    Z = sm.add_constant(data[["v", "z", "w"]]).to_numpy()
    return fit.resid[["b", "c"]].to_numpy(), Z


@pytest.mark.parametrize("restrict", [None, "a[x] = 0.06"])
def test_a_restriction_is_one_more_moment_to_test(restrict):
    fit = al.sur(MODEL, survey(), instruments="v + z + w", restrict=restrict)
    assert fit.overidentification().df == 4 + bool(restrict)


@pytest.mark.parametrize("clustered", [False, True])
def test_hansen_is_the_minimum_of_the_two_step_criterion(clustered):
    data = survey(200).assign(g=np.arange(200) % 40)
    fit = al.iv(MODEL, data, "v + z + w", **({"groups": "g"} if clustered else {"cov": "hc1"}))
    E, Z = moments(fit, data)
    scores = np.array([np.kron(e, z) for e, z in zip(E, Z, strict=True)])
    pooled = scores.reshape(5, 40, -1).sum(axis=0) if clustered else scores
    slopes = np.kron(np.eye(2), Z.T @ sm.add_constant(data.x).to_numpy())
    second_step = sm.GLS(scores.sum(axis=0), slopes, sigma=pooled.T @ pooled).fit()
    close(fit.overidentification().statistic, second_step.ssr)


def test_two_shares_have_basmanns_f():
    data = survey().eval("rest = 1 - a")
    fit = al.iv("a + rest ~ x", data, "v + z")
    auxiliary = smf.ols("e ~ v + z", data.assign(e=fit.resid.a)).fit()
    t = np.sqrt(auxiliary.ess / auxiliary.mse_resid)
    close(fit.overidentification().pvalue, 2 * stats.t.sf(t, 57))


def test_there_must_be_something_to_test():
    with refused("instruments="):
        al.ols(MODEL, survey()).overidentification()
    with refused("add an instrument"):
        al.iv(MODEL, survey(), "v").overidentification()


def test_outlying_instruments_cost_hansens_test_degrees_of_freedom():
    instruments = "log(income) + I(log(income)**2) + age + children"
    test = al.iv(ENGEL, al.datasets.load("budget_uk"), instruments, cov="hc1").overidentification()
    # Five households hold over a third of the spare instrument's variation.
    assert stats.chi2.sf(test.statistic, 5) < test.pvalue
    assert float(test.correction.strip(")").split(", ")[1]) < 100
