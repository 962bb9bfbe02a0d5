"""Each job as this library does it and as its peers do, to the same numbers.

A job maps a sample and an interface to a dictionary of calls. Each call returns the numbers to be
compared or, where ours must first be restated in the peer's terms, a function that does so untimed.
A peer that has no formula interface for the job gets its matrices from one call to formulaic.
"""

import warnings
from dataclasses import dataclass
from functools import partial

import formulaic
import numpy as np
import pandas as pd
import pyfixest
import pyquaidsce
import statsmodels.api as sm
from linearmodels.system import IV3SLS, SUR
from scipy import signal, special
from statsmodels.multivariate.multivariate_ols import MultivariateLS
from statsmodels.othermod.betareg import BetaModel
from statsmodels.sandbox.regression.gmm import IV2SLS

import allocation as al

warnings.simplefilter("ignore")


@dataclass
class Sample:
    """n rows of m shares on k terms; the last `levels` − 1 terms are one category's dummies."""

    n: int
    k: int
    m: int
    levels: int = 1
    symmetric: bool = False  # Whether the first m slopes truly are symmetric.

    def __post_init__(self):
        n, m, rng = self.n, self.m, np.random.default_rng(0)
        x = rng.normal(size=(n, self.k - self.levels))
        kind = np.arange(n) % self.levels
        self.X = np.column_stack([np.ones(n), x, kind[:, None] == np.arange(1, self.levels)])
        B = rng.normal(size=(self.k, m)) * 0.3 / np.sqrt(self.k)
        mean = special.softmax(self.X @ B, axis=1)
        if self.symmetric:
            centring = np.eye(m) - 1 / m
            mean = (1 + x[:, :m] @ centring @ (B[1 : m + 1] + B[1 : m + 1].T) @ centring / 4) / m
        draws = rng.gamma(10 * m * mean)
        self.Y = draws / draws.sum(axis=1, keepdims=True)
        self.Z = self.X.copy()
        self.Z[:, 1] += rng.normal(size=n)
        self.groups = rng.integers(0, max(n // 50, 20), n)
        self.shares = [f"y{j + 1}" for j in range(m)]
        self.terms = [f"x{i + 2}" for i in range(x.shape[1])]
        self.prices = [f"p{j + 1}" for j in range(min(m, x.shape[1]))]
        self.data = pd.DataFrame(np.hstack([self.Y, x]), columns=self.shares + self.terms).assign(
            z=self.Z[:, 1],
            kind=kind,
            group=self.groups,
            spend=rng.uniform(1, 5, n),
            **dict(zip(self.prices, np.exp(x.T), strict=False)),
        )
        self.left = " + ".join(self.shares)
        self.right = " + ".join(self.terms + ["C(kind)"] * (self.levels > 1))
        self.instruments = self.right.replace("x2", "z", 1)

    def model(self, formula):
        return (f"{self.left} ~ {self.right}", self.data) if formula else (self.Y, self.X)

    def matrices(self, formula):
        if not formula:
            return self.Y, self.X
        return self.data[self.shares].to_numpy(), self.matrix(self.right)

    def matrix(self, terms):
        return formulaic.model_matrix(terms, self.data).to_numpy(dtype=float)


def ours(estimator, *model, **options):
    fit = estimator(*model, **options)
    return fit.coef, fit.se


def by_equation(fits, rows=slice(None)):
    pairs = [(fit.params[rows], fit.bse[rows]) for fit in fits]
    return np.transpose(pairs, (1, 2, 0))


def ols_loop(s, formula, rows=slice(None), **options):
    Y, X = s.matrices(formula)
    return by_equation((sm.OLS(y, X).fit(**options) for y in Y.T), rows)


def ols(s, formula):
    def multivariate():
        build = MultivariateLS.from_formula if formula else MultivariateLS
        fit = build(*s.model(formula)).fit()
        # Its formulas put a category's dummies first.
        order = np.r_[0, s.levels : s.k, 1 : s.levels] if formula else slice(None)
        return np.asarray(fit.params)[order], np.asarray(fit.bse)[order]

    return {
        "ours": lambda: ours(al.ols, *s.model(formula)),
        "MultivariateLS": multivariate,
        "OLS loop": lambda: ols_loop(s, formula),
    }


def transformed(s, formula):
    s.right = s.right.replace("x2", "log(spend) + x2:x3", 1).replace("x4", "center(x4)", 1)

    def in_our_order():
        X = formulaic.model_matrix(formulaic.Formula(s.right, _ordering="none"), s.data)
        Y, X = s.data[s.shares].to_numpy(), X.to_numpy()
        fit = MultivariateLS(Y, X).fit()
        return np.asarray(fit.params), np.asarray(fit.bse)

    return {"ours": lambda: ours(al.ols, *s.model(True)), "MultivariateLS": in_our_order}


def feols(s, right, vcov, rows=slice(None)):
    fits = pyfixest.feols(f"{s.left} ~ {right}", s.data, vcov=vcov, copy_data=False, lean=True)
    pairs = [(fit.coef().iloc[rows], fit.se().iloc[rows]) for fit in fits.to_list()]
    return np.transpose(pairs, (1, 2, 0))


def robust_ols(kind, s, formula):
    mine, theirs, fixest = {
        "hc1": ({"cov": "hc1"}, {"cov_type": "HC1"}, "HC1"),
        "cluster": (
            {"groups": "group" if formula else s.groups, "cov": "cr1"},
            {"cov_type": "cluster", "cov_kwds": {"groups": s.groups}},
            {"CRV1": "group"},
        ),
        "hac": ({"lags": 8, "cov": "nw"}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 8}}, None),
    }[kind]
    calls = {
        "ours": lambda: ours(al.ols, *s.model(formula), **mine),
        "OLS loop": lambda: ols_loop(s, formula, **theirs),
    }
    return calls | ({"pyfixest": lambda: feols(s, s.right, fixest)} if formula and fixest else {})


def partial_out(s, formula):
    controls = s.right.removeprefix("x2 + ")
    return {
        "ours": lambda: ours(al.partial_out, f"{s.left} ~ x2", s.data, controls),
        "OLS loop": lambda: ols_loop(s, True, slice(1, 2)),
        # Pyfixest absorbs a category, which is its fastest way.
        "pyfixest": lambda: feols(
            s, s.right.replace("+ C(kind)", "| kind"), "iid", [0 if s.levels > 1 else 1]
        ),
    }


def panel(cov, s, formula):
    """About twenty of 22 years for each unit, with errors clustered by unit."""
    place = np.sort(np.random.default_rng(1).choice(s.n * 10 // 9, s.n, replace=False))
    s.data["unit"], s.data["year"] = place // 22, place % 22
    model = f"{s.right} | unit + year"
    arrays = (s.Y, s.X[:, 1:]), {"absorb": [place // 22, place % 22], "groups": place // 22}
    given, options = ((f"{s.left} ~ {model}", s.data), {"groups": "unit"}) if formula else arrays

    def with_table():
        fit = al.ols(*given, cov=cov, **options)
        fit.tidy()
        return fit.coef, fit.se

    return {
        "ours": with_table,
        "pyfixest": lambda: feols(s, model, {"CRV1": "unit"}),
    }


def iv(s, formula):
    def loop():
        Y, X = s.matrices(formula)
        Z = s.matrix(s.instruments) if formula else s.Z
        return by_equation(IV2SLS(y, X, Z).fit() for y in Y.T)

    instruments = s.instruments if formula else s.Z
    return {"ours": lambda: ours(al.iv, *s.model(formula), instruments), "IV2SLS loop": loop}


def ar1(s, formula):
    """Two shares, whose errors are made to follow an AR(1)."""
    noise = signal.lfilter([1], [1, -0.6], np.random.default_rng(2).normal(size=s.n))
    s.Y = 0.5 + np.outer(s.X[:, 1:].sum(axis=1) + noise, [0.02, -0.02])
    s.data[s.shares] = s.Y

    def peer():
        Y, X = s.matrices(formula)
        # In percent, its optimiser is both quicker and more accurate.
        model = sm.tsa.SARIMAX(100 * Y[:, 0], X, order=(1, 0, 0), concentrate_scale=True)
        fit = model.fit(disp=False, cov_type="oim")
        return fit.params[: s.k, None] / 100, fit.bse[: s.k, None] / 100

    def first_share():
        return [table.iloc[:, :1] for table in ours(al.sur, *s.model(formula), ar1=True, cov="ml")]

    return {"ours": first_share, "SARIMAX": peer}


def symmetric_peer(s, Y, X, Z=None):
    """Iterated SUR or 3SLS without the last share, with symmetry and so homogeneity."""
    kept, k = s.m - 1, X.shape[1]
    # Relative prices impose homogeneity, and leave linearmodels the smallest problem.
    relative = np.column_stack([X[:, :1], X[:, 1 : s.m] - X[:, [s.m]], X[:, s.m + 1 :]])
    if Z is None:
        model = SUR({f"y{j}": (Y[:, j], relative) for j in range(kept)})
    else:
        parts = {"endog": relative[:, 1:2], "instruments": Z[:, [1, s.m]]}
        exog = np.delete(relative, 1, axis=1)
        model = IV3SLS(
            {f"y{j}": {"dependent": Y[:, j], "exog": exog, **parts} for j in range(kept)}
        )
    place = np.arange(k - 1) if Z is None else np.r_[0, k - 2, 1 : k - 2]
    i, j = np.triu_indices(kept, 1)
    R = np.zeros((len(i), kept, k - 1))
    R[range(len(i)), i, place[1 + j]], R[range(len(i)), j, place[1 + i]] = 1, -1
    model.add_constraints(pd.DataFrame(R.reshape(len(i), -1)))
    fit = model.fit(method="gls", iterate=True, iter_limit=2000, tol=1e-9, cov_type="unadjusted")
    return [np.reshape(v, (kept, -1)).T[place[: s.m]] for v in (fit.params, fit.std_errors)]


def symmetric_part(s, estimator, *model, **options):
    return [table.iloc[: s.m, :-1] for table in ours(estimator, *model, cov="ml", **options)]


def sur(instrumented, s, formula):
    pairs = zip(*np.triu_indices(s.m, 1), strict=True)
    restrict = [f"y{i + 1}[x{j + 2}] = y{j + 1}[x{i + 2}]" for i, j in pairs]
    instruments = (s.instruments if formula else s.Z) if instrumented else None

    def peer():
        Z = (s.matrix(s.instruments) if formula else s.Z) if instrumented else None
        return symmetric_peer(s, *s.matrices(formula), Z)

    options = {"restrict": restrict, "instruments": instruments}
    return {
        "ours": lambda: symmetric_part(s, al.sur, *s.model(formula), **options),
        "linearmodels": peer,
    }


def demand(aids, s, formula):
    def peer():
        Y, logs = s.data[s.shares].to_numpy(), np.log(s.data[s.prices].to_numpy())
        real = [np.log(s.data.spend) - logs @ Y.mean(axis=0)] if aids else []
        return symmetric_peer(s, Y, np.column_stack([np.ones(s.n), logs, *real]))

    model = (al.la_aids if aids else al.translog, s.data, s.shares, s.prices, *["spend"] * aids)
    return {"ours": lambda: symmetric_part(s, *model), "linearmodels": peer}


def aids(quadratic, s, formula):
    """The Canadian households, or a larger sample drawn from them. Compare β and its error."""
    data = al.datasets.load("canada")
    data = data if s.n == len(data) else data.sample(s.n, replace=True, random_state=0)
    prices = [name for name in data if name.startswith("p_")]
    goods = [name[2:] for name in prices]
    data = data.assign(**data[goods].div(data[goods].sum(axis=1), axis=0)).reset_index(drop=True)

    def peer():
        options = {"anot": -3, "quadratic": quadratic, "censor": False, "start": "linear"}
        fit = pyquaidsce.quaidsce(
            data, goods, prices=prices, expenditure="spending", verbose=False, **options
        )
        return fit.b[9:18], fit.se[9:18]

    def beta():
        options = {"quadratic": quadratic, "alpha0": -3, "cov": "ml"}
        tables = ours(al.aids, data, goods, prices, "spending", **options)
        return [table.iloc[10] for table in tables]

    return {"ours": beta, "pyquaidsce": peer}


def our_logit(estimator, cov, *model):
    fit = estimator(*model, cov=cov)
    return partial(against_first, fit, fit.coef, fit.se)


def against_first(fit, coef, se):
    """Coefficients and standard errors with the first share as the base."""
    (k, m), B, V = coef.shape, coef.to_numpy(), fit.vcov.to_numpy()
    own = se.to_numpy().ravel(order="F") ** 2
    variances = own[k:] + np.tile(own[:k], m - 1)
    variances -= 2 * V[np.arange(k, k * m), np.tile(np.arange(k), m - 1)]
    return B[:, 1:] - B[:, :1], np.sqrt(variances).reshape(m - 1, k).T


def fractional_logit(s, formula):
    def peer():
        fit = sm.MNLogit(*s.matrices(formula)).fit(cov_type="HC0", disp=False)
        return fit.params, fit.bse

    return {
        "ours": lambda: our_logit(al.fractional_logit, "hc0", *s.model(formula)),
        "MNLogit": peer,
    }


def dirichlet(s, formula):
    def peer(method):
        Y, X = s.matrices(formula)
        fit = BetaModel(Y[:, 1], X).fit(method=method, disp=False)
        return fit.params[:-1, None], fit.bse[:-1, None]

    return {
        "ours": lambda: our_logit(al.dirichlet, "ml", *s.model(formula)),
        "BetaModel": partial(peer, "bfgs"),
        "BetaModel, Newton": partial(peer, "newton"),
    }
