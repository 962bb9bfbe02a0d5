"""The shortcuts for large inputs stay close to exact HC2 and CR2, on unbalanced, weighted data."""

from functools import partial

import numpy as np
import pytest
from cases import close, panel

import allocation as al
from allocation.core import leverage


def unbalanced(units, periods, treated=10):
    data = panel(units, periods).sample(frac=0.7, random_state=0).sort_index()
    rng = np.random.default_rng(1)
    skewed, w = rng.lognormal(sigma=0.7, size=(2, len(data)))
    return data.assign(z=skewed, w=w, did=1.0 * ((data.id < treated) & (data.t > periods // 2)))


def compare(monkeypatch, fit, shortcut, exact, se_gap, df_gap):
    """Fit under two settings of the module's thresholds, and bound the relative gaps."""
    tables = []
    for settings in (shortcut, exact):
        with monkeypatch.context() as patch:
            for name, value in settings.items():
                patch.setattr(leverage, name, value)
            tables.append(fit().tidy()[["std_error", "df"]])
    gaps = (tables[0] / tables[1] - 1).abs().max(skipna=False)
    assert gaps.max() > 0, "The shortcut was not taken."
    assert gaps.std_error <= se_gap
    assert gaps.df <= df_gap


@pytest.mark.parametrize("effects", ["", "| id"])
def test_a_first_order_correction_for_slight_leverage(monkeypatch, effects):
    data = unbalanced(1500, 6)
    fit = partial(al.ols, f"a + b + c ~ x + z {effects}", data, groups="id", weights="w")
    # The next term of (1 − h)^−½ is 3h²/8, under 4e-5.
    compare(monkeypatch, fit, {}, {"SLIGHT": 0}, 4e-5, 2e-4)


@pytest.mark.parametrize("units", [40, 300])
@pytest.mark.parametrize("effects", ["id + t", "t"])
def test_crossing_effects_corrected_cell_by_cell(monkeypatch, effects, units):
    data = unbalanced(units, 8)
    fit = partial(al.ols, f"a + b + c ~ x + z + did | {effects}", data, groups="id", weights="w")
    compare(monkeypatch, fit, {"MOST_CELLS": 0}, {}, 0.01, 0.05)


@pytest.mark.parametrize("units", [15, 40, 300])
def test_one_treated_unit_is_still_unknown_cell_by_cell(monkeypatch, units):
    monkeypatch.setattr(leverage, "MOST_CELLS", 0)
    data = unbalanced(units, 8, treated=1)
    fit = al.ols("a + b + c ~ x + did | id + t", data, groups="id", weights="w")
    assert fit.se.isna().sum(axis=1).tolist() == [0, 3]


@pytest.mark.parametrize("groups", [None, "id"])
def test_a_sample_of_the_units_gives_the_degrees_of_freedom(monkeypatch, groups):
    data = unbalanced(5000, 4)
    fit = partial(al.ols, "a + b + c ~ x + z + did", data, groups=groups, weights="w")
    compare(monkeypatch, fit, {}, {"MOST_UNITS": 10**6}, 0, 0.1)


def test_plenty_of_degrees_of_freedom_ignore_what_the_fit_takes(monkeypatch):
    data = unbalanced(1500, 4)
    fit = partial(al.ols, "a + b + c ~ x + z + did | id + t", data, groups="id", weights="w")
    compare(monkeypatch, fit, {}, {"PLENTY": np.inf}, 0, 0.02)


def test_rows_with_absorbed_effects_have_the_leverage_of_their_dummies():
    data = unbalanced(40, 8)
    absorbed, dummies = (
        al.ols(f"a + b + c ~ x {effects}", data, weights="w").tidy().query("term == 'x'")
        for effects in ("| id + t", "+ C(id) + C(t)")
    )
    close(absorbed[["std_error", "df"]], dummies[["std_error", "df"]], 1e-4)
