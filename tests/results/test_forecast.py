"""Forecasts add up, match statsmodels' prediction intervals, and cover."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cases import MODEL, close, refused, survey
from scipy import signal

import allocation as al


@pytest.mark.parametrize(
    ("fit", "right"),
    [
        (lambda data: al.ols("a + b + c ~ x + region", data), "x + region"),
        (lambda data: al.sur("a + b + c ~ x + region", data), "x + region"),
        (lambda data: al.partial_out("a + b + c ~ x", data, "region"), "x + region"),
        (lambda data: al.ols("a + b + c ~ x | region + g", data), "x + region + C(g)"),
    ],
)
def test_against_statsmodels(fit, right):
    new = survey(5, 1).set_axis(list("vwxyz"))
    table = fit(survey()).forecast(new, level=0.9)
    assert list(table) == ["row", "equation", "estimate", "std_error", "low", "high"]
    close(table.groupby("row").estimate.sum(), 1)
    for share, ours in table.groupby("equation"):
        theirs = smf.ols(f"{share} ~ {right}", survey()).fit().get_prediction(new)
        assert ours.row.tolist() == list("vwxyz")
        close([ours.estimate, ours.std_error], [theirs.predicted_mean, theirs.se_obs])
        close(ours[["low", "high"]], theirs.conf_int(obs=True, alpha=0.1))


def series(rng, n, rho=0.7):
    U = signal.lfilter([1], [1, -rho], rng.normal(size=(n + 50, 3)), axis=0)[50:]
    X = np.column_stack([np.ones(n), rng.normal(size=n)])
    return 1 / 3 + X[:, [1]] * [0.02, -0.02, 0] + (U - U.mean(axis=1, keepdims=True)) / 50, X


def test_the_last_residual_decays_and_the_intervals_widen():
    Y, X = series(np.random.default_rng(0), 80)
    fit, new = al.sur(Y, X, ar1=True, cov="ml"), np.tile(X[-1], (60, 1))
    table = fit.forecast(new)
    estimate, se = (table[name].to_numpy().reshape(60, 3) for name in ("estimate", "std_error"))
    decay = fit.rho ** np.arange(1, 61)[:, None]
    close(estimate, fit.predict(new) + decay * fit.resid.iloc[-1].to_numpy())
    close(estimate.sum(axis=1), 1)
    assert (np.diff(se[:20], axis=0) > 0).all()
    mean = fit.delta(lambda coef: X[-1] @ coef).se.to_numpy() ** 2
    stationary = np.diag(fit.sigma) / (1 - fit.rho**2)
    close(se**2, ((1 - decay) ** 2 * mean + (1 - decay**2) * stationary) * 80 / 78, 1e-7)


@pytest.mark.parametrize("options", [{"ar1": True}, {"restrict": "y3[x2] = 0"}])
def test_intervals_cover(options):
    rng, hits = np.random.default_rng(1979), []
    for _ in range(300):
        Y, X = series(rng, 105, 0.7 if "ar1" in options else 0)
        table = al.sur(Y[:100], X[:100], **options).forecast(X[100:])
        hits.append(((table.low < Y[100:].ravel()) & (Y[100:].ravel() < table.high)).to_numpy())
    by_horizon = np.reshape(hits, (300, 5, 3)).mean(axis=(0, 2))
    close(by_horizon, 0.95, atol=0.03)


def test_the_browser_shares_are_possible():
    data = al.datasets.load("browsers")
    model = "ie + firefox + chrome + safari + opera + other ~ windows + osx + linux + chromeos"
    fitted = al.sur(model, data, ar1=True).fitted
    assert ((fitted > 0) & (fitted < 100)).all(axis=None)


def test_an_empty_cell_blanks_only_its_own_row():
    table = al.sur(MODEL, survey(), ar1=True).forecast({"x": [1, None, 1]})
    assert table.low.isna().tolist() == [False] * 3 + [True] * 3 + [False] * 3


def test_refusals():
    data = survey().set_axis(pd.period_range("2000-01", periods=60, freq="M"))
    fit = al.sur(MODEL, data[:50], ar1=True)
    assert fit.forecast(data[50:]).row.iloc[0] == data.index[50]
    with refused("jumps from 2004-02 to 2004-05"):
        fit.forecast(data[52:])
    with refused("level=95"):
        fit.forecast(data[50:], level=95)
    with refused(".predict()"):
        al.fractional_logit(MODEL, data).forecast(data)


@pytest.mark.parametrize("relabel", [int, float, str, lambda year: pd.Timestamp(year, 1, 1)])
def test_the_horizon_is_never_mistaken(relabel):
    data = survey().set_axis([relabel(year) for year in range(1950, 2010)])
    fit = al.sur(MODEL, data.iloc[:50], ar1=True)
    close(fit.forecast(data.iloc[50:]).low, fit.forecast({"x": data.x.iloc[50:].tolist()}).low)
    for wrong in (data.iloc[48:], data.iloc[55:56], data.iloc[:49:-1]):
        with refused("consecutive periods"):
            fit.forecast(wrong)
