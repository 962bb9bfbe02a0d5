"""P-values are exact where an exact F exists, and one restriction agrees with the table."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from cases import INPUTS, MODEL, close, refused, six_rows, survey, translog
from scipy import stats
from statsmodels.multivariate.manova import MANOVA

import allocation as al

WIDE = "a + b + c ~ x + z + w"


def test_six_rows():
    fit = al.ols(MODEL, six_rows())
    close(fit.wald("a[x] = 0").pvalue, smf.ols("a ~ x", six_rows()).fit().pvalues["x"])
    for test in (fit.wald("a[x] = b[x] = 0"), al.lr_test(al.ols("a + b + c ~ 1", six_rows()), fit)):
        close(test.pvalue, 0.097218, atol=6e-7)
        close(test.chi2_pvalue, stats.chi2.sf(test.statistic, 2))
        assert "Hotelling's F(2, 3)" in repr(test)


@pytest.mark.parametrize("estimator", [al.ols, al.sur])
def test_one_equation_has_the_f_test(estimator):
    data, fit = survey(15), estimator(WIDE, survey(15))
    expected = smf.ols("a ~ x + z + w", data).fit().f_test("z = 0, w = 0.01").pvalue
    close(fit.wald("a[z] = 0, a[w] = 0.01").pvalue, expected)


@pytest.mark.parametrize("estimator", [al.ols, al.sur])
@pytest.mark.parametrize("n", [9, 10, 12, 40])
@pytest.mark.parametrize("terms", [["z"], ["z", "w"], ["z", "w", "v"]])
def test_terms_in_every_equation_have_the_tests_of_manova(estimator, n, terms):
    data = survey(n).eval("d = c * pa / 4").eval("c = c - d")
    right = ["x", "z", "w", "v"]
    free = estimator(f"a + b + c + d ~ {' + '.join(right)}", data)
    small = estimator(f"d + b + a + c ~ {' + '.join(t for t in right if t not in terms)}", data)
    rows = np.eye(5)[[1 + right.index(term) for term in terms]]
    manova = MANOVA.from_formula(f"a + b + c ~ {' + '.join(right)}", data)
    expected = manova.mv_test([("h", rows)]).results["h"]["stat"]["Pr > F"].astype(float)
    if len(terms) == 1:  # Every statistic then has the same exact F.
        close(free.wald(terms).pvalue, expected["Wilks' lambda"], 1e-7)
    if n > 9:  # With fewer rows, statsmodels' approximation is not exact even for one term.
        close(free.wald(terms).pvalue, expected["Hotelling-Lawley trace"], 1e-7)
    close(al.lr_test(small, free).pvalue, expected["Wilks' lambda"], 1e-7)


def test_homogeneity_has_laitinens_exact_test():
    free, klem = translog(impose=()), al.datasets.load("klem")
    klem[INPUTS] = klem[INPUTS].div(klem[INPUTS].sum(axis=1), axis=0)
    right = " + ".join(f"np.log(p_{name})" for name in INPUTS)
    manova = MANOVA.from_formula(f"capital + labor + energy ~ {right}", klem)
    table = manova.mv_test([("h", np.array([[0, 1, 1, 1, 1]]))]).results["h"]["stat"]
    close(table["F Value"].iloc[0], 3.087, atol=5e-4)
    for test in (free.wald("homogeneity"), al.lr_test(translog(impose="homogeneity"), free)):
        close(test.pvalue, table["Pr > F"].iloc[0])
        assert "F(3, 18)" in repr(test)


def test_a_term_restricted_away_is_a_term_left_out():
    restricted = al.sur(WIDE, survey(15), restrict="a[w] = b[w] = 0")
    short = al.ols("a + b + c ~ x + z", survey(15))
    close(restricted.wald(["x", "z"]).pvalue, short.wald(["x", "z"]).pvalue)
    columns = ["p_value", "conf_low"]
    close(restricted.tidy().query("term != 'w'")[columns], short.tidy()[columns])


@pytest.mark.parametrize("options", [{}, {"groups": "g"}, {"cov": "hc0"}])
def test_unrestricted_sur_has_the_inference_of_ols(options):
    sur, ols = (estimator(WIDE, survey(), **options) for estimator in (al.sur, al.ols))
    columns = ["p_value", "conf_low", "conf_high"]
    close(sur.tidy()[columns], ols.tidy()[columns])
    close(sur.se, ols.se)
    close(al.sur(WIDE, survey(), cov="ml").se, al.ols(WIDE, survey()).se * np.sqrt(56 / 60))


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (al.ols, {"lags": 2}),
        (al.ols, {"cov": "hc3"}),
        (al.iv, {"instruments": "v + z + w", "groups": "g"}),
        (al.sur, {"restrict": "a[x] = b[w]"}),
        (al.sur, {"ar1": True}),
        (al.fractional_logit, {}),
        (al.fractional_logit, {"groups": "g"}),
        (al.dirichlet, {}),
    ],
)
def test_one_restriction_agrees_with_the_table(estimator, options):
    fit = estimator(WIDE, survey(), **options)
    row = fit.tidy().query("equation == 'a' and term == 'z'").iloc[0]
    close(fit.wald("a[z] = 0").pvalue, row.p_value)
    # This is 0.05, but for the error in SciPy's quantile, which is 1e-9 in SciPy 1.12.
    level = 2 * stats.t.sf(stats.t.ppf(0.975, row.df), row.df)
    close(fit.wald(f"a[z] = {row.conf_high}").pvalue, level)
    close(row.p_value, 2 * stats.t.sf(abs(row.statistic), row.df))
    if "groups" in options:
        assert row.df < fit.df == survey().g.nunique() - 1


@pytest.mark.parametrize("options", [{"groups": "g"}, {"lags": 2}, {"cov": "hc1"}])
def test_the_likelihood_ratio_is_refused_with_robust_errors(options):
    free = al.ols(WIDE, survey(), **options)
    with refused(".wald()"):
        al.lr_test(al.ols(MODEL, survey()), free)
    assert free.wald(["z", "w"]).df == 4


def test_bare_terms():
    fit = al.ols("a + b + c ~ x + region + poly(z, 2)", survey())
    for bare, spelt in [
        ("x", "a[x] = b[x] = 0"),
        ("region", [f"{share}[region[T.{r}]] = 0" for share in "ab" for r in ("south", "west")]),
        ("poly(z,2)", [f"{share}[poly(z, 2)[{i}]] = 0" for share in "ab" for i in (1, 2)]),
    ]:
        assert repr(fit.wald(bare)) == repr(fit.wald(spelt))
    with refused("symmetry", "unknown"):
        fit.wald("symmetry")
