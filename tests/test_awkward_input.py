"""Whatever goes in, a finite result that adds up comes out, or an AllocationError does."""

import contextlib
import random
from decimal import Decimal

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from cases import FITTING, survey

import allocation as al

pytestmark = pytest.mark.filterwarnings("error")

CELLS = [np.nan, None, pd.NA, np.inf, 0, -1, 1e308, 1e50, 1e-300, "n/a", "", "12%", True, 2j, [1]]
CELLS += [Decimal("0.5"), pd.Timestamp("2020-01-01"), 10**400]
TERMS = ["x", "z", "region", "C(g)", "log(w)", "log(x)", "x:z", "I(x**2)", "center(z)", "- 1"]
TERMS += ["poly(x, 2)", "C(region):x", "x", "z", "nope", "f(x)", "(", "w | g", "I(1j * x)", "a"]
TERMS += ["I(region == 'west')", "I(x - x.min())", "C(g > 5)", "region.str.len()", "{region}"]
PIECES = ["a[x]", "b[x]", "c[x]", "a[Intercept]", "c[z]", "d[x]", "=", "=", "+", "-", "*", "/"]
PIECES += ["(", ")", "0", "1", "1e-3", "1e999", ",", "[", "`", "^", "\n", "é"]
OPTIONS = {
    "total": [1, 100, 0, -1, "x", "x - z", "", np.nan, [1]],
    "normalize": [True, True, "no"],
    "cov": ["hc0", "hc1", "hc3", "classical", "cluster", "HC9", 3],
    "groups": ["g", "region", "x", [1, 2], 7, np.ones((3, 3))],
    "lags": [0, 2, -1, 10**9, 1.5],
    "weights": ["w", "g", "x", "region", 1.0],
    "absorb": ["region", ["g", "region"], "x", 3, ["g", "g"]],
    "iterate": [False, None],
    "ar1": [True],
    "drop": ["a", "q", 1],
    "maxiter": [0, 3, "many"],
}
ACCEPTS = {"dirichlet": 2, "fractional_logit": 6, "ols": 7, "iv": 7}
# Any of these terms go together, and with any one of these sets of options.
VALID_TERMS = ["z", "region", "log(w)", "x:z", "I(x**2)", "C(g > 5)", "center(v):z"]
VALID_OPTIONS = [{}, {"total": 1}, {"normalize": True}, {"cov": "hc0"}, {"cov": "hc1"}]
VALID_OPTIONS += [{"groups": "g"}, {"lags": 2}, {"weights": "w"}, {"iterate": False}]
VALID_OPTIONS += [{"ar1": True}, {"drop": "a"}]
VALID_RESTRICTIONS = [None, "a[x] = 0.05", "a[x] = -b[x]", "c[x] = 0"]


def spoil(data, draw):
    name = draw.choice(list(data))
    if not len(data) or not data.columns.is_unique:
        return data
    if draw.random() < 0.4:
        cells = data[name].tolist()
        cells[draw.randrange(len(cells))] = draw.choice(CELLS)
        return data.assign(**{name: pd.Series(cells, data.index, dtype=object)})
    return draw.choice(
        [
            lambda: data.head(draw.randrange(9)),
            lambda: data.assign(**{name: draw.choice([0, 1, np.nan, "text", 1e-200, True])}),
            lambda: data.assign(**{name: data[draw.choice(list(data))]}),
            lambda: data.assign(**{name: pd.date_range("2020", periods=len(data))}),
            lambda: data.assign(**{name: data[name].map(str).astype("category")}),
            lambda: data.assign(a=0.0, b=0.4, c=0.6),
            lambda: data.assign(a=np.arange(len(data)) % 2, b=1 - np.arange(len(data)) % 2, c=0),
            lambda: data.rename(columns={name: draw.choice(["x", 5])}).rename(columns=str),
            lambda: data.set_axis(draw.choices([1, "b", None, 2.5], k=len(data))),
            lambda: data.set_axis(pd.MultiIndex.from_product([[1], range(len(data))])),
            lambda: data.iloc[[0] * len(data)],
        ]
    )()


def restriction(draw):
    if draw.random() < 0.3:
        return " ".join(draw.choices(PIECES, k=draw.randrange(8)))
    sides = [f"{draw.choice([1, -2, 1e-9, 1e9, 0])} * {draw.choice(PIECES[:4])}" for _ in range(3)]
    return " = ".join([*sides[: draw.randint(1, 3)], draw.choice(["0", "0.1", "1e6"])])


def estimate(name, data, draw, wild):
    """Fit a random model. Its terms, options and restrictions are each wild with this chance."""
    terms = TERMS if draw.random() < wild else VALID_TERMS
    right = " + ".join(["x", *draw.choices(terms, k=draw.randrange(3))])
    keywords = list(OPTIONS)[2:7] if name == "partial_out" else list(OPTIONS)[: ACCEPTS.get(name)]
    if draw.random() < wild:
        options = {key: draw.choice(OPTIONS[key]) for key in keywords if draw.random() < 0.15}
    else:
        options = dict(draw.choice([o for o in VALID_OPTIONS if set(o) <= set(keywords)]))
    if name == "omitted_variable_bias":
        return al.omitted_variable_bias("a + b ~ v", data, right)
    if name == "partial_out":
        return al.partial_out("a + b ~ v", data, right, **options)
    if name == "aids":
        options = {
            k: v
            for k, v in options.items()
            if k not in ("lags", "absorb", "iterate", "ar1", "drop")
        }
        options["quadratic"] = draw.random() < 0.5
    if name in ("translog", "la_aids", "aids"):
        columns = (["a", "b", "c"], ["pa", "pb", "pc"], *["spend"] * (name != "translog"))
        return getattr(al, name)(data, *columns, controls=draw.choice([None, right]), **options)
    model, instruments = (f"a + b + c ~ {right}", data), f"v + {right[3:] or 1}"
    if draw.random() < 0.3:
        model = data.filter(regex="^[abc]$"), data.filter(regex="^[xz]$").assign(one=1)
        model = [table.to_numpy() for table in model] if draw.random() < 0.5 else model
        instruments = data.filter(regex="^[vz]$").assign(one=1)
        for key in ("groups", "weights"):
            if isinstance(options.get(key), str) and options[key] in data:
                options[key] = data[options[key]]
    # Instruments do not go with AR(1) errors.
    if name == "iv" or (name == "sur" and draw.random() < 0.2 and (wild or "ar1" not in options)):
        options["instruments"] = instruments
    if name == "sur" and draw.random() < wild:
        options["restrict"] = restriction(draw)
    elif name == "sur" and not isinstance(model[0], np.ndarray):
        options["restrict"] = draw.choice(VALID_RESTRICTIONS)
    return getattr(al, name)(*model, **options)


def finite(*tables):
    assert all(np.isfinite(np.asarray(table, dtype=float)).all() for table in tables)


def known_errors(effects, fit):
    """An effect's error is unknown only if a coefficient's is, or a control's that is not shown."""
    excused = fit.se.isna().any(axis=None) or isinstance(fit, al.PartialResult)
    return effects.se.fillna(0) if excused else effects.se


def examine(fit, data, draw):
    if isinstance(fit, al.OmittedVariableBias):
        return finite(fit.short, fit.long, fit.auxiliary, fit.bias)
    # An error may be missing only where the display says that it is unknown.
    measured = fit.se.notna() | ("Unknown" not in fit.summary())
    stacked = measured.to_numpy().ravel(order="F")
    finite(
        fit.coef,
        fit.se.where(measured, 0),
        fit.vcov.loc[stacked, stacked],
        fit.sigma,
        fit.fitted,
        fit.tidy().query("std_error > 0").iloc[:, 2:],
    )
    assert "nan" not in fit.summary() + fit.to_latex() + fit._repr_html_()
    if fit.theta is not None:
        miss = (fit.coef.sum(axis=1) - fit.theta).abs()
        assert (miss <= 1e-7 * (fit.coef.abs() + fit.se).sum(axis=1) + 1e-12).all()
    for call in (
        lambda: finite(fit.wald(restriction(draw)).pvalue),
        lambda: finite(fit.portmanteau(draw.choice([1, 3, 0, 99])).pvalue),
        lambda: finite(al.lr_test(al.ols("a + b + c ~ 1", data), fit).pvalue),
        lambda: finite(fit.predict(spoil(data, draw)).dropna(how="all")),
        lambda: finite(fit.adding_up()),
        lambda: finite(fit.forecast(data).dropna().iloc[:, 2:]),
        lambda: finite(fit.overidentification().pvalue),
        lambda: finite(known_errors(fit.effects(), fit)),
        lambda: (
            hasattr(fit, "elasticities")
            and finite(
                fit.elasticities(
                    draw.choice(["allen", "hicksian"]), draw.choice([None, 1, "b", [1]])
                ).se
            )
        ),
        lambda: draw.random() < 0.02 and plt.close(fit.plot()),
    ):
        with contextlib.suppress(al.AllocationError):
            call()


@pytest.mark.parametrize("name", [*FITTING, "aids"])
def test_valid_input_always_fits(name):
    data = survey(30)
    for seed in range(30):
        draw = random.Random(f"{name} {seed}")
        fit = estimate(name, data, draw, wild=0)
        examine(fit, data, draw)


@pytest.mark.parametrize("name", [*FITTING, "aids"])
def test_a_result_or_a_refusal(name, seeds=range(200)):
    """Refusing everything is no way to pass: a quarter of these cases must fit."""
    clean, fitted = survey(30), 0
    for seed in seeds:
        draw, data = random.Random(f"{name} {seed}"), clean
        for _ in range(draw.randrange(3)):
            data = spoil(data, draw)
        try:
            fit = estimate(name, data, draw, wild=0.3)
        except al.AllocationError:
            continue
        examine(fit, data, draw)
        fitted += 1
    assert fitted >= len(seeds) / 4
