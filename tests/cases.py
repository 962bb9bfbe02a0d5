"""Data and small helpers that the test modules share."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
from statsmodels.tools.numdiff import approx_fprime

import allocation as al

MODEL = "a + b + c ~ x"
ENGEL = "food + fuel + clothing + alcohol + transport + other ~ log(totexp) + age + children"
INPUTS = ["capital", "labor", "energy", "materials"]
SHARES, PRICES = ["a", "b", "c"], ["pa", "pb", "pc"]
CLEAN = [0.048571, -0.054286, 0.005714]  # The slopes of MODEL on six_rows().
LINEAR, LOGIT = ["ols", "iv", "sur"], ["fractional_logit", "dirichlet"]
FOODS = ["meat", "produce", "cereal", "other"]
NAMES = {"a": "<b>x</b>", "b": "[$ \\bad{ $]", "c": "*~^#", "x": "R&D_%"}


def six_rows():
    """Three shares, two regressors and an instrument, v."""
    return pd.DataFrame(
        {
            "x": [0, 1, 2, 3, 4, 5],
            "z": [1, 0, 0, 1, 0, 1],
            "v": [1, 0, 3, 4, 2, 7],
            "a": [0.2, 0.3, 0.2, 0.4, 0.3, 0.5],
            "b": [0.5, 0.3, 0.4, 0.3, 0.2, 0.2],
            "c": [0.3, 0.4, 0.4, 0.3, 0.5, 0.3],
        }
    )


def survey(n=60, seed=0):
    """Three shares with regressors, prices, an instrument, weights and groups."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n)
    mean = np.exp(np.outer(x, [0.3, -0.3, 0]))
    draws = rng.gamma(30 * mean / mean.sum(axis=1, keepdims=True))
    data = pd.DataFrame(draws / draws.sum(axis=1, keepdims=True), columns=["a", "b", "c"])
    positive = {name: rng.uniform(1, 3, n) for name in ("w", "pa", "pb", "pc", "spend")}
    kinds = np.array(["north", "south", "west"])[np.arange(n) % 3]
    noise = rng.normal(size=(2, n))
    return data.assign(
        x=x, z=noise[0], v=x + noise[1] / 2, g=rng.integers(0, 12, n), region=kinds, **positive
    )


def random_system(seed):
    """Y, X and θ with random sizes and Y ι = X θ."""
    rng = np.random.default_rng(seed)
    k, m = rng.integers(2, 6), rng.integers(2, 6)
    n = rng.integers(k + m + 15, 80)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, k - 1))])
    theta = rng.normal(size=k).round(2)
    Y = X @ rng.normal(size=(k, m)) + rng.normal(size=(n, m)) @ rng.normal(size=(m, m))
    Y += (X @ theta - Y.sum(axis=1))[:, None] / m
    return Y, X, theta, " + ".join(f"{t}*x{j + 1}" for j, t in enumerate(theta))


def translog(data=None, **options):
    data = al.datasets.load("klem") if data is None else data
    return al.translog(data, shares=INPUTS, prices=[f"p_{s}" for s in INPUTS], **options)


def la_aids(data=None, **options):
    data = al.datasets.load("food") if data is None else data
    prices = [f"p_{s}" for s in FOODS]
    return al.la_aids(data, shares=FOODS, prices=prices, expenditure="x_total", **options)


def aids(data=None, **options):
    data = al.datasets.load("canada") if data is None else data
    prices = [name for name in data if name.startswith("p_")]
    return al.aids(data, [name[2:] for name in prices], prices, "spending", **options)


def close(actual, expected, rtol=1e-9, atol=1e-12):
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, equal_nan=False)


def refused(*words):
    """Expect an AllocationError whose message holds all these words."""
    pattern = "(?s)" + "".join(f"(?=.*{re.escape(word)})" for word in words)
    return pytest.raises(al.AllocationError, match=pattern)


def slopes(table, expected, term="x"):
    close(table.loc[term], expected, rtol=0, atol=6e-7)


def changed(row, column, value, data=None):
    data = six_rows() if data is None else data
    data = data.astype({column: float if isinstance(value, float) else object})
    data.loc[row, column] = value
    return data


def amounts():
    data = six_rows().assign(t=10 * np.arange(1, 7))
    data[SHARES] = data[SHARES].mul(data.t, axis=0)
    return data


def covariances(data):
    """Each choice as this library spells it, and as statsmodels does."""
    return {
        "classical": ({"cov": "classical"}, {}),
        "hc0": ({"cov": "hc0"}, {"cov_type": "HC0"}),
        "hc1": ({"cov": "hc1"}, {"cov_type": "HC1"}),
        "cr1": (
            {"cov": "cr1", "groups": "g"},
            {"cov_type": "cluster", "cov_kwds": {"groups": data.g}},
        ),
        "nw": (
            {"cov": "nw", "lags": 4},
            {"cov_type": "HAC", "cov_kwds": {"maxlags": 4, "use_correction": False}},
        ),
        "hc3": ({"cov": "hc3"}, {"cov_type": "HC3"}),
    }


def numerical_se(fit, quantity):
    """The delta method, by moving the coefficients of a copy of the result."""
    shape, b = fit.coef.shape, fit.coef.to_numpy().ravel(order="F")
    J = approx_fprime(b, lambda b: np.ravel(quantity(b.reshape(shape, order="F"))), centered=True)
    return np.sqrt(np.diag(J @ fit.vcov.to_numpy() @ J.T))


def table():
    """The survey, with codes, booleans, dates and an ordered category."""
    data = survey()
    return data.assign(
        k=data.g % 3,
        code=np.where(data.z > 0, "01", "65+"),
        f=data.z > 0,
        h=data.v > 0,
        date=pd.date_range("2020-01-01", periods=60, freq="MS"),
        size=pd.Categorical(data.region, ["west", "south", "north"], ordered=True),
    )


def awkward(estimator=al.ols):
    """A fit whose names mean something in HTML or in TeX."""
    left = " + ".join(f"`{NAMES[share]}`" for share in "abc")
    data = six_rows().assign(x=[0, 1, None, 3, 4, 5]).rename(columns=NAMES)
    if estimator is al.ols:
        return al.ols(data[list(NAMES.values())[:3]], data[["R&D_%"]].assign(one=1))
    return estimator(
        f"{left} ~ `R&D_%`".replace(NAMES["b"], "$ ^ $"), data.rename(columns={NAMES["b"]: "$ ^ $"})
    )


@dataclass(frozen=True)
class Caller:
    """One estimator through one interface. In iv, the column v instruments the last term."""

    name: str
    interface: str

    def __call__(self, data, terms=("x",), left=SHARES, constant=True, **options):
        def side(names):
            if self.interface == "formula":
                return " + ".join(names) + ("" if constant else " - 1")
            columns = data[list(names)]
            return columns.assign(Intercept=1)[["Intercept", *names]] if constant else columns

        if self.name == "iv":
            options["instruments"] = side([*terms[:-1], "v"])
        estimator = getattr(al, self.name)
        if self.interface == "formula":
            return estimator(f"{' + '.join(left)} ~ {side(terms)}", data, **options)
        options = {k: data[v] if k in ("weights", "groups") else v for k, v in options.items()}
        return estimator(data[list(left)], side(terms), **options)


@dataclass(frozen=True)
class HandFit:
    coef: np.ndarray
    hc1: np.ndarray


def by_hand(caller, data, terms=("x",), left=SHARES, weights=1.0):
    """What a linear Caller should give, from (Z′WX)⁻¹Z′WY. Without instruments Z is X."""
    instruments = [*terms[:-1], "v"] if caller.name == "iv" else terms
    Y = data[list(left)].to_numpy(float)
    X, Z = (np.column_stack([np.ones(len(Y)), data[list(names)]]) for names in (terms, instruments))
    ZW = Z.T * np.asarray(weights)
    A = np.linalg.solve(ZW @ X, ZW)
    n, k = X.shape
    return HandFit(A @ Y, np.sqrt(A**2 @ (Y - X @ A @ Y) ** 2 * n / (n - k)))


def estimators(names):
    cases = [(name, interface) for name in names for interface in ("formula", "arrays")]
    return pytest.mark.parametrize(
        "fit", [Caller(*case) for case in cases], ids=map("-".join, cases)
    )


every, linear, logit = estimators(LINEAR + LOGIT), estimators(LINEAR), estimators(LOGIT)
weighted = estimators([*LINEAR, "fractional_logit"])

PREDICTING = [*LINEAR, *LOGIT, "translog", "la_aids", "partial_out"]
FITTING = [*PREDICTING, "omitted_variable_bias"]
predicting = pytest.mark.parametrize("name", PREDICTING)
by_formula = pytest.mark.parametrize("name", FITTING)


def prepare(name, terms, data):
    """A call that fits the shares on x and these terms. It sees the names of whoever makes it."""
    estimator, right = getattr(al, name), f"x + {terms}"
    if name == "omitted_variable_bias":
        return partial(estimator, MODEL, data, omitted=terms)
    if name == "partial_out":
        return partial(estimator, f"a + b + c ~ {terms}", data, controls="x")
    if name == "translog":
        return partial(estimator, data, SHARES, PRICES, controls=right)
    if name == "la_aids":
        return partial(estimator, data, SHARES, PRICES, "spend", controls=right)
    options = {"instruments": f"v + {terms}"} if name == "iv" else {}
    return partial(estimator, f"a + b + c ~ {right}", data, **options)


def fit_terms(name, terms, data):
    return prepare(name, terms, data)()


def coefficients(result):
    return result.long if isinstance(result, al.OmittedVariableBias) else result.coef


def same_fit(result, name, columns, data):
    """Check a fit against the one in which its terms were first computed as plain columns."""
    plain = pd.DataFrame(np.asarray(columns, dtype=float), data.index).add_prefix("plain")
    expected = fit_terms(name, " + ".join(plain), data.join(plain))
    close(coefficients(result), coefficients(expected), rtol=1e-7, atol=0)


def panel(units, periods, seed=0):
    """Three shares with independent normal errors whose spread is 0.02."""
    rng, n = np.random.default_rng(seed), units * periods
    errors = rng.normal(size=(n, 3))
    errors = (errors - errors.mean(axis=1, keepdims=True)) * 0.02 * np.sqrt(1.5)
    data = pd.DataFrame(np.array([0.3, 0.3, 0.4]) + errors, columns=SHARES)
    unit, period = np.divmod(np.arange(n), periods)
    return data.assign(id=unit, t=period + 1, x=rng.normal(size=n))


def as_polars(data):
    """Copy a frame through lists, since polars.from_pandas needs pyarrow."""
    return pytest.importorskip("polars").DataFrame({n: v.tolist() for n, v in data.items()})
