"""Every estimator, with every set of features, every covariance and every method.

Each cell equals what `textbook` gives on explicit dummies, or matches a line of the tables of
refusals below. So a new combination fails here until it is either right or listed.
"""

import functools
import inspect
import itertools

import numpy as np
import pandas as pd
import pytest
from cases import PRICES, SHARES, close, refused
from twins import ALPHA0, DATA, DEMAND, GRID, LAGS, NEW, Case, twin

import allocation as al
from allocation.core import ar1_tests, bootstrap

LOGIT = ("fractional_logit", "dirichlet")
ESTIMATORS = ("ols", "partial_out", "iv", "sur", *DEMAND, *LOGIT)
FEATURES = {
    "weights": "w",
    "absorb": ["unit", "period"],
    "instruments": "z + v + u",
    "restrict": "a[x] = b[z]",
    "ar1": True,
}
COVARIANCES = {
    "classical": {"cov": "classical"},
    "robust": {"cov": "robust"},
    "cluster": {"groups": "unit"},
    "two-way": {"groups": ["unit", "period"]},
    "hac": {"lags": LAGS},
    "ml": {"cov": "ml"},
    "hc0": {"cov": "hc0"},
    "hc1": {"cov": "hc1"},
    "hc3": {"cov": "hc3"},
    "cr1": {"cov": "cr1", "groups": "unit"},
    "nw": {"cov": "nw", "lags": LAGS},
}

# The keywords that an estimator does not have.
LACKS = {
    "ols": {"instruments", "restrict", "ar1"},
    "partial_out": {"instruments", "restrict", "ar1"},
    "iv": {"restrict", "ar1"},
    "aids": {"absorb", "instruments", "restrict", "ar1", "lags"},
    "fractional_logit": {"absorb", "instruments", "restrict", "ar1"},
    "dirichlet": {*FEATURES, "groups", "lags"},
}
# What a case has, and words that its refusal may hold. Where several lines apply, any will do.
REFUSED_FITS = [
    (("ar1", "instruments"), "cannot go with instruments="),
    *((("ar1", part), "ar1=True is for one series") for part in ("cluster", "cr1", "two-way")),
    (("ar1", "absorb"), "ar1=True is for one series"),
    *(((cov, "absorb"), f"cov='{cov}' is for one series") for cov in ("hac", "nw")),
    *((("fractional_logit", cov), "is not one of") for cov in ("classical", "ml")),
    *((("dirichlet", cov), "is not one of") for cov in ("robust", "hc0", "hc1")),
    *(((name, "hc3"), "is not one of") for name in ESTIMATORS[2:]),
]
# The estimators whose results have a method, where not all of them do.
OWNERS = {"elasticities": DEMAND, "compensation": ("aids",)}
REFUSED_METHODS = {
    "effects": (lambda case: case.estimator in DEMAND, ".elasticities()"),
    "forecast": (lambda case: case.estimator in ("aids", *LOGIT), "Only linear models"),
    "overidentification": (
        lambda case: not case.has("instruments"),
        "needs a fit with instruments",
    ),
}


def keywords(case):
    options = {name: FEATURES[name] for name in case.features} | COVARIANCES[case.cov]
    if case.has("instruments") and case.estimator in DEMAND:
        options["instruments"] += " + log(pa) + log(pb) + log(pc)"
        options["instruments"] += " + log(spend / P)" * case.has("la_aids")
    return options


@functools.lru_cache(maxsize=1)
def fit(case):
    estimator, options = getattr(al, case.estimator), keywords(case)
    if case.has("partial_out"):
        return estimator("a + b + c ~ x", DATA, controls="z", **options)
    if case.estimator not in DEMAND:
        return estimator("a + b + c ~ z + x", DATA, **options)
    spending = () if case.has("translog") else ("spend",)
    given = {"alpha0": ALPHA0} if case.has("aids") else {}
    return estimator(DATA, SHARES, PRICES, *spending, controls="z + x", **given, **options)


def refusals(case):
    if case.has("iv") and not case.has("instruments"):
        return ["iv needs instruments="]
    return [words for parts, words in REFUSED_FITS if case.has(*parts)]


def same(actual, expected):
    """The twins differentiate and search numerically, which leaves about six digits."""
    unknown_as_minus_one = (np.nan_to_num(np.ravel(A), nan=-1) for A in (actual, expected))
    close(*unknown_as_minus_one, rtol=5e-6, atol=1e-9)


def check_se(result, other, cov):
    expected = other.with_errors(lambda B: B[: len(other.terms)][other.reported], cov)
    df = result.tidy().df.to_numpy().reshape(result.coef.shape, order="F")
    same([result.coef, result.se, df], expected)


def check_wald(result, other, cov):
    R = np.array([other.unit_row(share, "x") for share in "ab"])
    same(result.wald("x").statistic, other.wald(R, cov))
    row = result.tidy().query("equation == 'c' and term == 'x'")
    same(result.wald("c[x] = 0").pvalue, row.p_value)


def check_predict(result, other, cov):
    same(result.predict(NEW), other.mean(other.B, NEW))
    same(result.fitted, other.mean(other.B, DATA))


def check_forecast(result, other, cov):
    same(result.forecast(NEW)[["estimate", "std_error"]].T, other.forecast(cov))


def check_margins(result, other, cov):
    # With absorbed effects, the degrees of freedom are only approximate.
    compared = 2 if "absorb" in other.features else 3
    for at in (None, GRID):
        found = result.margins(at, by=DATA.region if at is None else "x")
        expected = other.with_errors(functools.partial(other.margins, at=at), cov, hidden=True)
        same([found.estimate, found.se, found.df][:compared], expected[:compared])
    gap = found.delta(lambda table: table.iloc[1] - table.iloc[0])
    expected = other.with_errors(lambda B: np.diff(other.margins(B, GRID), axis=0), cov)
    same([gap.estimate, gap.se], expected[:2])


def check_effects(result, other, cov):
    found = result.effects(DATA, by="region")
    same([found.estimate, found.se, found.df], other.with_errors(other.effects, cov))


def check_elasticities(result, other, cov, at):
    for kind, f in other.elasticities(at).items():
        found = result.elasticities(kind, at=at)
        same([found.estimate, found.se, found.df], other.with_errors(f, cov))
    if at is NEW:
        both = NEW.assign(part="one"), DATA.drop(columns="w").assign(part="two")
        first = result.elasticities(kind, pd.concat(both), by="part").delta(lambda e: e.loc["one"])
        same([first.estimate, first.se], [found.estimate, found.se])


def check_compensation(result, other, cov):
    found = result.compensation({"pa": 1.2}, DATA, by="region")
    same([found.estimate, found.se, found.df], other.with_errors(other.compensation, cov))


def check_overidentification(result, other, cov):
    same(result.overidentification().statistic, other.overidentification(cov))


METHODS = {
    "se": check_se,
    "wald": check_wald,
    "predict": check_predict,
    "forecast": check_forecast,
    "margins": check_margins,
    "compensation": check_compensation,
    "effects": check_effects,
    "elasticities": functools.partial(check_elasticities, at=None),
    "elasticities at new rows": functools.partial(check_elasticities, at=NEW),
    "elasticities at the sample": functools.partial(check_elasticities, at=DATA),
    "overidentification": check_overidentification,
}
SUBSETS = [frozenset(s) for size in range(6) for s in itertools.combinations(FEATURES, size)]
EVERY_CASE = list(itertools.starmap(Case, itertools.product(ESTIMATORS, SUBSETS, COVARIANCES)))
CASES = [case for case in EVERY_CASE if not LACKS.get(case.estimator, set()) & {*keywords(case)}]


def cells():
    for case, method in itertools.product(CASES, METHODS):
        if not refusals(case) and case.estimator in OWNERS.get(method.split()[0], ESTIMATORS):
            yield pytest.param(case, method, id=f"{case}-{method}")


@pytest.mark.parametrize(("case", "method"), list(cells()))
def test_a_cell_equals_the_textbook_or_is_refused(case, method, monkeypatch):
    for module in (ar1_tests, bootstrap):  # No simulated p-value is compared here.
        monkeypatch.setattr(module, "DRAWS", 9)
    is_refused, words = REFUSED_METHODS.get(method, (lambda case: False, ""))
    if is_refused(case):
        with refused(words):
            METHODS[method](fit(case), None, case.cov)
    else:
        METHODS[method](fit(case), twin(case.estimator, case.features, case.cov), case.cov)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_other_combinations_are_refused_as_listed(estimator):
    options = {*FEATURES, "cov", "groups", "lags"}
    assert options - {*inspect.signature(getattr(al, estimator)).parameters} == LACKS.get(
        estimator, set()
    )
    for case in CASES:
        if case.has(estimator) and refusals(case):
            with pytest.raises(al.AllocationError, match="|".join(refusals(case))):
                fit(case)
    result = fit(next(case for case in CASES if case.has(estimator) and not refusals(case)))
    for method, owners in OWNERS.items():
        assert hasattr(result, method) == (estimator in owners)
