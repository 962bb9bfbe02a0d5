"""The shortcuts for long series stay close to the exact correction of HAC errors."""

import numpy as np
import pytest
from cases import SHARES, close, panel
from scipy import signal

import allocation as al
from allocation.core import persistence

MODEL = "a + b + c ~ x + t"


def series(n, rho):
    """A trend, and a regressor and errors that are AR(1), with unequal weights."""
    data = panel(1, n)
    columns = [*SHARES, "x"]
    means = data[columns].mean()
    data[columns] = signal.lfilter([1], [1, -rho], data[columns] - means, axis=0) + means.to_numpy()
    return data.assign(w=np.random.default_rng(1).lognormal(sigma=0.5, size=n))


@pytest.mark.parametrize(("rho", "lags"), [(0, 4), (0.5, 8), (0.9, 20), (0.9, 100)])
def test_a_long_series_has_nearly_the_exact_intervals(monkeypatch, rho, lags):
    data = series(persistence.SHORT + 1, rho)
    long = al.ols(MODEL, data, lags=lags, weights="w").tidy()
    monkeypatch.setattr(persistence, "SHORT", len(data))
    exact = al.ols(MODEL, data, lags=lags, weights="w").tidy()
    long_width, exact_width = (table.conf_high - table.conf_low for table in (long, exact))
    close(long.std_error, exact.std_error, 1e-3)
    close(long.df, exact.df, 0.3)
    # With a tenth of the sample as lags, the stretches are few, and err on the wide side.
    assert (long_width / exact_width).between(0.97, 1.03 if lags < 100 else 1.08).all()


def test_weights_enter_by_scaling_the_rows():
    data = series(80, 0.7)
    scaled = data[[*SHARES, "x", "t"]].assign(one=1).mul(np.sqrt(data.w), axis=0)
    weighted = al.ols(MODEL, data, lags=4, weights="w").tidy()
    plain = al.ols("a + b + c ~ one + x + t - 1", scaled, lags=4, total="one").tidy()
    close(weighted[["std_error", "df"]], plain[["std_error", "df"]], 1e-7)
