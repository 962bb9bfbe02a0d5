"""How often tests reject a true hypothesis at 5%: uv run python tests/benchmarks/sizes.py

It prints every rate, and takes about ten minutes. Give a number of samples, or words from
the designs' names, for less. Each design returns p-values for a hypothesis that is true when its
`effect` is 0, and plainly false when it is 1.
"""

import contextlib
import functools
import sys

import numpy as np
import pandas as pd
from scipy import signal

import allocation as al

SHARES = ["y1", "y2", "y3"]
DESIGNS = {}


def design(limit=0.075, samples=2000):
    """Register a design, with the highest rate that it may have."""

    def register(function):
        DESIGNS[function.__name__] = function, limit, samples
        return function

    return register


def noise(rng, n, m=3):
    U = rng.normal(size=(n, m))
    return U - U.mean(axis=1, keepdims=True)


def persistent(A, rho):
    """Turn independent rows into a stationary AR(1) of the same variance."""
    shocks = np.vstack([A[:1], np.sqrt(1 - rho**2) * A[1:]])
    return signal.lfilter([1], [1, -rho], shocks, axis=0)


def with_constant(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def shifted(U, x, effect):
    return U + effect * np.outer(x, [1, -1, 0])


def one(fit, term="x2"):
    """The p-value of one coefficient."""
    return fit.wald(f"{fit.equations[0]}[{term}] = 0").pvalue


def both_ways(fit_with, convention, term="x2"):
    """One coefficient by default and by a convention, and its term in all the equations."""
    fit = fit_with()
    found = {"one": one(fit, term), f"one, {convention}": one(fit_with(cov=convention), term)}
    return found | {"joint": fit.wald(term).pvalue}


def by_rows(Y, X, **options):
    return both_ways(lambda cov="robust": al.ols(Y, X, total=0, cov=cov, **options), "hc1")


@design()
def spread_grows_with_a_regressor(rng, effect):
    Z = rng.normal(size=(30, 4))
    U = noise(rng, 30) * (0.5 + np.abs(Z[:, :1]))
    return by_rows(shifted(U, Z[:, 0], 3 * effect), with_constant(Z))


@design()
def four_noisy_treated_rows(rng, effect):
    treated = np.arange(60) < 4
    U = noise(rng, 60) * (1 + treated[:, None])
    return by_rows(shifted(U, treated, 12 * effect), with_constant(treated))


@design(0.09)
def lognormal_regressor(rng, effect):
    x = rng.lognormal(size=60)
    return by_rows(shifted(noise(rng, 60) * x[:, None], x, 4 * effect), with_constant(x))


@design()
def logit_and_instruments_on_thirty_rows(rng, effect):
    Z, U = with_constant(rng.normal(size=(30, 4))), noise(rng, 30)
    X = np.column_stack([Z[:, 0], Z[:, 1:4].sum(axis=1) + U[:, 0], Z[:, 4]])
    shares = rng.gamma([5, 4, 3] * np.exp(shifted(0, Z[:, 1], effect)))
    shares, Y = shares / shares.sum(axis=1, keepdims=True), shifted(U, X[:, 1], effect)
    logit, dirichlet = al.fractional_logit(shares, Z), al.dirichlet(shares, Z)
    robust = al.iv(Y, X, Z, total=0, cov="robust")
    return {
        "logit, one": one(logit),
        "logit, one, hc0": one(al.fractional_logit(shares, Z, cov="hc0")),
        "logit, joint": logit.wald(["x2", "x3"]).pvalue,
        "Dirichlet, Wald": dirichlet.wald(["x2", "x3"]).pvalue,
        "Dirichlet, LR": al.lr_test(al.dirichlet(shares, Z[:, [0, 3, 4]]), dirichlet).pvalue,
        "2SLS, one": one(robust),
        "2SLS, joint": robust.wald(["x2", "x3"]).pvalue,
    }


@design()
def instruments_that_agree(rng, effect):
    Z, U = with_constant(rng.normal(size=(30, 4))), noise(rng, 30)
    X = np.column_stack([Z[:, 0], Z[:, 1:4].sum(axis=1) + U[:, 0], Z[:, 4]])
    Y = shifted(U, Z[:, 1] - Z[:, 2], 4 * effect)
    return {
        "Sargan": al.iv(Y, X, Z, total=0).overidentification().pvalue,
        "Hansen": al.iv(Y, X, Z, total=0, cov="robust").overidentification().pvalue,
    }


@design()
def instruments_in_a_panel_of_two_periods(rng, effect):
    Z, U = rng.normal(size=(1200, 3)), noise(rng, 1200)
    X, Y = Z.sum(axis=1, keepdims=True) + U[:, :1], shifted(U, Z[:, 0], effect)
    fit = al.iv(Y, X, Z, total=0, absorb=np.arange(1200) // 2, cov="hc1")
    return {"Hansen": fit.overidentification().pvalue}


@functools.cache
def truth(name):
    """A demand system's fitted shares, its data, a root of its Σ, and a way to fit it."""
    data = al.datasets.load(name)
    prices = [column for column in data if column.startswith("p_")]
    goods = [price[2:] for price in prices]
    spending = {"klem": (), "food": ("x_total",), "canada": ("spending",)}[name]

    def fit(Y, **options):
        sample = data.assign(**dict(zip(goods, Y.T, strict=True)))
        return (al.la_aids if spending else al.translog)(
            sample, goods, prices, *spending, **options
        )

    result = fit(data[goods].to_numpy())
    root = np.linalg.qr(result.resid.to_numpy(), mode="r") / np.sqrt(result.nobs)
    return result.fitted.to_numpy(), np.log(data[prices].to_numpy()), root, fit


@design(samples=1000)
def cost_shares_in_25_years(rng, effect):
    mean, log_p, root, fit = truth("klem")
    Y = mean + rng.normal(size=(25, 4)) @ root
    Y += effect / 5 * np.outer(log_p[:, 1] - log_p[:, 2], [1, 0, 0, -1])
    Y += effect / 5 * np.outer(log_p[:, 1], [1, -1, 0, 0])
    free, homogeneous, symmetric = (fit(Y, impose=i) for i in (None, "homogeneity", "symmetry"))
    return {
        "LR, homogeneity": al.lr_test(homogeneous, free).pvalue,
        "LR, symmetry": al.lr_test(symmetric, homogeneous).pvalue,
        "Wald, homogeneity": free.wald("homogeneity").pvalue,
        "Wald, symmetry": homogeneous.wald("symmetry").pvalue,
    }


@design(samples=600)
def households_in_48_markets(rng, effect):
    mean, log_p, root, fit = truth("canada")
    market = pd.factorize(al.datasets.load("canada").market)[0]
    errors = (rng.normal(size=mean.shape) + rng.normal(size=(48, 9))[market] / 4) @ root
    false = 5 * effect * np.outer(log_p[:, 2] - log_p[:, 5], np.eye(9)[0] - np.eye(9)[1])
    symmetric = fit(mean + errors + false, impose="homogeneity", groups="market")
    free = functools.partial(fit, mean.mean(axis=0) + errors + false, impose=None, groups="market")
    price = symmetric.terms[3]
    found = {"one": one(free(), price), "one, cr1": one(free(cov="cr1"), price)}
    return found | {"symmetry": symmetric.wald("symmetry").pvalue}


def by_clusters(rng, effect, groups):
    n, G = len(groups), groups.max() + 1
    X = with_constant(rng.normal(size=(n, 4)) + rng.normal(size=(G, 4))[groups])
    Y = shifted(noise(rng, n) + noise(rng, G)[groups], X[:, 1], 4 * effect)
    fit_with = functools.partial(al.ols, Y, X, total=0, groups=groups)
    return both_ways(fit_with, "cr1") | {"8 restrictions": fit_with().wald("x2+x3+x4+x5").pvalue}


@design()
def twenty_equal_clusters(rng, effect):
    return by_clusters(rng, effect, np.arange(200) // 10)


@design()
def twenty_clusters_of_lognormal_size(rng, effect):
    sizes = np.ceil(10 * rng.lognormal(size=20)).astype(int)
    return by_clusters(rng, effect, np.repeat(np.arange(20), sizes))


def reform(treated, rng, effect):
    state, year = np.divmod(np.arange(480), 10)
    did = (state < treated) & (year >= 5)
    U = persistent(rng.normal(size=(10, 144)), 0.5).reshape(10, 48, 3).swapaxes(0, 1).reshape(-1, 3)
    Y = shifted(U - U.mean(axis=1, keepdims=True), did, 30 * effect)
    fit_with = functools.partial(
        al.ols, Y, did[:, None], total=0, absorb=[state, year], groups=state
    )
    return both_ways(fit_with, "cr1", "x1")


@design()
def a_reform_in_two_of_48_states(rng, effect):
    return reform(2, rng, effect)


@design()
def a_reform_in_five_of_48_states(rng, effect):
    return reform(5, rng, effect)


@design()
def a_panel_clustered_both_ways(rng, effect):
    unit, year = np.divmod(np.arange(400), 20)
    X = rng.normal(size=(400, 2))
    Y = shifted(noise(rng, 400), X[:, 0], effect)
    fit = al.ols(Y, X, total=0, absorb=[unit, year], groups=[unit, year])
    return {"one": one(fit, "x1"), "joint": fit.wald(["x1", "x2"]).pvalue}


def many_levels(n, levels, rng, effect):
    state = np.arange(n) % levels
    Y = shifted(noise(rng, n), state % 2, effect)
    data = pd.DataFrame(Y, columns=SHARES).assign(state=state, w=rng.lognormal(0, 0.7, n))
    fit = al.ols("y1 + y2 + y3 ~ C(state)", data, total=0, weights="w")
    return {"joint": fit.wald("C(state)").pvalue}


@design(0.09, samples=400)
def fifty_levels_with_weights(rng, effect):
    return many_levels(2000, 50, rng, effect)


@design(0.09, samples=400)
def twenty_levels_with_weights(rng, effect):
    return many_levels(1000, 20, rng, effect)


def series(Y, X, lags):
    return both_ways(functools.partial(al.ols, Y, X, total=0, lags=lags), "nw")


def sixty_periods(rho, rng, effect):
    x = persistent(rng.normal(size=(60, 2)), rho)
    return series(
        shifted(persistent(noise(rng, 60), rho), x[:, 0], 3 * effect), with_constant(x), 4
    )


@design(0.09)
def sixty_periods_of_rho_05(rng, effect):
    return sixty_periods(0.5, rng, effect)


@design(0.09)
def sixty_periods_of_rho_08(rng, effect):
    return sixty_periods(0.8, rng, effect)


@design(0.15)
def a_trend_with_rho_095(rng, effect):
    trend = np.linspace(0, 1, 180)
    Y = shifted(persistent(noise(rng, 180), 0.95), trend, 20 * effect)
    return series(Y, with_constant(trend), 17)


@design(samples=600)
def a_weighted_series_is_white(rng, effect):
    Y, X = persistent(noise(rng, 60), 0.9 * effect), with_constant(rng.normal(size=60))
    weighted = al.ols(Y, X, total=0, weights=np.geomspace(1, 10, 60))
    return {
        "portmanteau": al.ols(Y, X, total=0).portmanteau(4).pvalue,
        "portmanteau, weighted": weighted.portmanteau(4).pvalue,
    }


def food_with_ar1(rho, rng, effect):
    mean, log_p, root, fit = truth("food")
    errors = persistent(rng.normal(size=mean.shape), rho) @ root
    Y = mean.mean(axis=0) + errors + effect * np.outer(log_p[:, 0], [1, -1, 0, 0])
    found = {}
    with contextlib.suppress(al.AllocationError):  # A fit is refused if its errors look explosive.
        free = fit(Y, impose=None, ar1=True)
        found["one"] = one(free, free.terms[1])
        found["one, ml"] = one(fit(Y, impose=None, ar1=True, cov="ml"), free.terms[1])
        found["Wald, homogeneity"] = free.wald("homogeneity").pvalue
        found["LR, homogeneity"] = al.lr_test(fit(Y, impose="homogeneity", ar1=True), free).pvalue
    return found


@design(0.09, samples=400)
def food_with_rho_076(rng, effect):
    return food_with_ar1(0.76, rng, effect)


@design(0.15, samples=400)
def food_with_rho_095(rng, effect):
    return food_with_ar1(0.95, rng, effect)


@design(0.09, samples=400)
def cost_shares_have_no_rho(rng, effect):
    mean, _, root, fit = truth("klem")
    Y = mean + persistent(rng.normal(size=(25, 4)), -0.8 * effect) @ root
    return {"LR": al.lr_test(fit(Y), fit(Y, ar1=True)).pvalue}


@design(samples=1000)
def three_treated_in_a_large_panel_of_two_periods(rng, effect):
    unit, after = np.divmod(np.arange(6000), 2)
    did = (unit < 3) & (after == 1)
    Y = shifted(noise(rng, 6000), did, 20 * effect)
    return by_rows(Y, np.column_stack([after, did]), absorb=unit)


@design(0.09, samples=600)
def a_long_series_with_a_break(rng, effect):
    after = np.arange(2000) >= 1900
    Y = shifted(persistent(noise(rng, 2000), 0.8), after, 6 * effect)
    return series(Y, with_constant(after), 25)


@design(samples=600)
def almost_ideal_in_twelve_markets(rng, effect):
    market, prices = np.arange(240) // 20, ["p1", "p2", "p3"]
    log_p = rng.normal(0, 0.3, (12, 3))[market]
    errors = noise(rng, 240) + noise(rng, 12)[market] / 2
    Y = 1 / 3 + shifted(errors / 20, log_p[:, 0] - log_p[:, 1], effect / 2)
    data = pd.DataFrame(np.hstack([Y, np.exp(log_p)]), columns=SHARES + prices)
    data = data.assign(x=rng.lognormal(size=240), market=market)
    fit_with = functools.partial(al.aids, data, SHARES, prices, "x", groups="market")
    return both_ways(fit_with, "cr1", "log(p1)")


def rates(name, effect, samples):
    """The share of samples in which each of a design's tests rejects."""
    rng = np.random.default_rng(1978)
    pvalues = pd.DataFrame([DESIGNS[name][0](rng, effect) for _ in range(samples)])
    return (pvalues <= 0.05).sum() / pvalues.count()


def main(words):
    counts, words = [int(w) for w in words if w.isdigit()], [w for w in words if not w.isdigit()]
    for name, (_, limit, samples) in DESIGNS.items():
        if not words or any(word in name for word in words):
            found = rates(name, 0, min([samples, *counts]))
            cells = "; ".join(f"{test} {100 * rate:.1f}" for test, rate in found.items())
            print(f"{name} (at most {100 * limit:g}): {cells}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
