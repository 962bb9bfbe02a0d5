"""One common autoregression in the errors."""

import numpy as np
import pytest
import statsmodels.api as sm
from cases import MODEL, close, refused, survey
from scipy import signal

import allocation as al
from allocation import textbook
from allocation.core import ar1, gls, least_squares, linalg


def test_ar1_errors_are_those_of_the_differenced_system():
    data = survey()
    for options in ({"cov": "ml"}, {"cov": "hc0"}, {"cov": "nw", "lags": 2}):
        fit = al.sur(MODEL, data, ar1=True, **options)
        differenced = data[["a", "b", "c", "x"]].assign(one=1.0)
        first = differenced.iloc[0] * np.sqrt(1 - fit.rho**2)
        differenced -= fit.rho * differenced.shift()
        differenced.iloc[0] = first
        plain = al.sur("a + b + c ~ one + x - 1", differenced, **options)
        close([fit.coef, fit.se], [plain.coef, plain.se])
        test = fit.portmanteau(3)
        close([test.statistic, test.df], [plain.portmanteau(3).statistic, 11])


def test_ar1_finds_the_highest_peak():
    data = al.datasets.load("browsers")
    Y = data[["ie", "firefox", "chrome", "safari", "opera"]].to_numpy()
    X = sm.add_constant(data[["windows", "osx"]].to_numpy())

    def loglik(rho):
        transform = np.eye(184) - rho * np.eye(184, k=-1)
        transform[0, 0] = np.sqrt(1 - rho**2)
        sigma = textbook.residual_covariance(transform @ Y, transform @ X)
        return 5 * np.log(transform[0, 0]) - 92 * np.linalg.slogdet(sigma)[1]

    fit = al.sur("ie + firefox + chrome + safari + opera + other ~ windows + osx", data, ar1=True)
    assert loglik(fit.rho) >= max(map(loglik, np.tanh(np.linspace(-6, 6, 1200))))


@pytest.mark.parametrize("rho", [-0.5, 0.3, 0.9])
def test_two_shares_match_sarimax(rho):
    data = survey(85)
    data["a"] = 40 + 3 * data.x + signal.lfilter([1], [1, -rho], data.z)
    past, future = data.eval("rest = 100 - a")[:80], data[80:]
    fit = al.sur("a + rest ~ x", past, ar1=True)
    model = sm.tsa.SARIMAX(past.a, sm.add_constant(past.x), order=(1, 0, 0))
    theirs = model.fit(method="nm", maxiter=5000, xtol=1e-10, ftol=1e-14, disp=False)
    close([*fit.coef.a, fit.rho, fit.sigma.a["a"]], theirs.params, 1e-5)
    close(fit.loglik, theirs.llf, 1e-10)
    expected = theirs.forecast(5, exog=sm.add_constant(future.x))
    close(fit.forecast(future).query("equation == 'a'").estimate, expected, 1e-6)


def test_explosive_errors_are_refused():
    data = survey()
    drift = 0.002 * 1.08 ** np.arange(60)
    with refused("outside (-1, 1)"):
        al.sur(MODEL, data.assign(a=data.a + 20 * drift, b=data.b - 20 * drift), ar1=True)


def test_the_search_visits_the_rows_once(monkeypatch):
    heights = []

    def counted(parts, *options):
        heights.append(len(parts[0]))
        return linalg.triangle(parts, *options)

    for module in (ar1, gls, least_squares):
        monkeypatch.setattr(module, "triangle", counted)
    al.sur(MODEL, survey(500), ar1=True, restrict="a[x] = 0.05")
    assert [height for height in heights if height > 100] == [499]
