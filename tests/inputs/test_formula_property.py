"""On generated formulas and frames, a fit is statsmodels' on formulaic's matrix, or is refused."""

import random

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from cases import SHARES, as_polars, close, refused

import allocation as al

N, CASES = 48, 60
NUMBERS = ["x", "u", "k", "pop", "f", "log(u)", "I(k**2)", "I(pop**3)", "k:j", "I(u * k)"]
NUMBERS += ["I(k - j)", "scale(k)", "I(k > 60)", "I(f & (x > 0))", "I(day.dt.day)"]
NUMBERS += ["I(day >= '2020-02-01')", "center(u)", "poly(x, 2)", "bs(u, df=4)"]
CATEGORIES = ["word", "kind", "C(f)", "C(code)", "C(id)", "C(day.dt.month)"]
ACROSS_ROWS = ["I(x - x.mean())", "I(u / (u @ u))", "I((day - day.min()).dt.days)"]
ACROSS_ROWS += ["I(x.where(x.between(x.quantile(.05), x.quantile(.95)), 0))", "I(u.rank())"]
ACROSS_ROWS += ["I(x.cumsum())", "I(x > x.median())", "I(u.clip(upper=u.quantile(.9)))"]
ACROSS_ROWS += ["I(x.groupby(word).transform('mean'))"]
# The ways in which each column may be stored. The first is the one that the reference uses.
STORAGE = {
    "x": ["float64", "Float64"],
    "u": ["float64", "float32", "Float32"],
    "k": ["float64", "int8", "uint8", "int16", "Int8", "int64"],
    "j": ["float64", "int8", "uint8", "int32"],
    "pop": ["float64", "int32", "int64", "Int64"],
    "f": ["bool", "boolean"],
    "code": ["int64", "int8", "category"],
    "id": ["int64", "uint64", "Int64"],
    "word": ["object", "string", "category"],
    "day": ["datetime64[ns]", "datetime64[s]"],
}


def reference_frame(rng):
    """Shares and regressors in wide types, with values that the narrow types can hold too."""

    def labels(values):
        return rng.permutation(np.resize(values, N))

    data = pd.DataFrame(rng.dirichlet([4, 5, 6], N), columns=SHARES).assign(
        x=rng.normal(size=N),
        u=rng.uniform(1, 9, N).astype("float32"),
        k=rng.integers(0, 128, N),
        j=rng.integers(0, 128, N),
        pop=rng.integers(10**6, 10**9, N),
        f=labels([True, False]),
        code=labels([3, 10, 20]),
        id=labels([0, 1, 500]) + 10**17,
        word=labels(["north", "south", "west"]),
        kind=pd.Categorical(labels(["low", "mid", "high"]), ["low", "mid", "high"]),
        day=pd.to_datetime(labels(np.arange(N) * 2), unit="D", origin="2020-01-01"),
    )
    data = data.astype({name: types[0] for name, types in STORAGE.items()})
    return data.set_axis(rng.permutation(N) + 100)


def stored(data, draw, library):
    data = data.astype({name: draw.choice(types) for name, types in STORAGE.items()})
    if library == "numpy":
        return data
    if library == "polars":
        pl = pytest.importorskip("polars")
        types = {"u": pl.Float32, "k": draw.choice([pl.Int8, pl.UInt8, pl.Int128])}
        types["word"] = draw.choice([pl.String, pl.Enum(["north", "south", "west"])])
        types |= {
            "kind": pl.Enum(["low", "mid", "high"]),
            "day": draw.choice([pl.Date, pl.Datetime]),
        }
        return as_polars(data).fill_nan(None).cast(types)
    table = pytest.importorskip("pyarrow").Table.from_pandas(data, preserve_index=False)
    return table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True).set_axis(data.index)


def random_terms(draw):
    terms = draw.sample(NUMBERS + CATEGORIES + ACROSS_ROWS, draw.randint(1, 3))
    if draw.random() < 0.4:
        terms.append(draw.choice(CATEGORIES) + draw.choice(":*") + draw.choice(["x", "u", "k"]))
    return terms


def check_estimates(fit, right, data):
    X = pd.DataFrame(formulaic.model_matrix(right, data, context={})).astype(float)
    assert sorted(fit.terms) == sorted(X)
    X = X[list(fit.terms)]
    size = np.linalg.norm(X, axis=0)  # Statsmodels' pseudo-inverse needs columns of like size.
    assert np.linalg.matrix_rank(X / size) == X.shape[1]
    for share in SHARES:
        expected = sm.OLS(data[share], X / size).fit()
        close(fit.coef[share] * size, expected.params, 1e-6, 1e-8)
        close(fit.se[share] * size, expected.bse, 1e-6)
        close(fit.fitted[share], expected.fittedvalues, 1e-7)


def fits(draw, library):
    """Check one random case, and say whether it was fitted or refused."""
    data, terms = reference_frame(np.random.default_rng(draw.getrandbits(32))), random_terms(draw)
    if draw.random() < (0.1 if set(terms) & set(ACROSS_ROWS) else 0.25):
        data.loc[draw.choice(list(data.index)), "b"] = np.nan
    if library == "polars":
        data = data.reset_index(drop=True)
    frame, right = stored(data, draw, library), " + ".join(terms)
    print(right, list(map(str, frame.dtypes)))  # Shown if the case fails.
    try:
        fit = al.ols(f"a + b + c ~ {right}", frame)
    except al.AllocationError as error:
        if "depends on the other rows" in str(error):
            assert set(terms) & set(ACROSS_ROWS) and data.b.hasnans
        else:
            X = np.asarray(formulaic.model_matrix(right, data.dropna(), context={}), dtype=float)
            assert np.linalg.matrix_rank(X / np.linalg.norm(X, axis=0)) < X.shape[1], error
        return False
    check_estimates(fit, right, data.dropna())
    for count in (1, draw.randint(2, N - 1)):
        rows = draw.sample(list(fit.fitted.index), count)
        new = frame[rows] if library == "polars" else frame.loc[rows]
        if set(terms) & set(ACROSS_ROWS):
            with refused("depends on the other rows"):
                fit.predict(new)
        else:
            close(fit.predict(new), fit.fitted.loc[rows], 1e-7)
    return True


@pytest.mark.parametrize("library", ["numpy", "arrow", "polars"])
def test_a_fit_is_right_and_predicts_its_own_rows_or_is_refused(library):
    fitted = sum(fits(random.Random(f"{library} {seed}"), library) for seed in range(CASES))
    assert fitted >= 0.7 * CASES


@pytest.mark.parametrize("seed", range(40))
def test_interactions_with_absorbed_effects_are_statsmodels_on_dummies(seed):
    draw, data = random.Random(seed), reference_frame(np.random.default_rng(seed))
    unit, period = np.divmod(np.arange(N), 4)
    data = data.assign(unit=unit, t=period, tr=unit < 5, dose=np.sqrt(unit), post=period > 1)
    data = data.assign(arm=np.array(["p", "q", "r"])[unit % 3])
    data = data.drop(draw.sample(list(data.index), draw.randint(0, 2)))
    pair = [
        draw.choice(["tr", "dose", "arm", "x"]),
        draw.choice(["post", "t", "C(t, Treatment(1))"]),
    ]
    draw.shuffle(pair)
    sets = draw.choice([["unit"], ["t"], ["unit", "t"]])
    fit = al.ols(f"a + b + c ~ u + {' * '.join(pair)} | {' + '.join(sets)}", data)

    full = pd.DataFrame(formulaic.model_matrix(f"u + {' * '.join(pair)}", data, context={}))
    D = formulaic.model_matrix(" + ".join(f"C({name})" for name in sets), data).to_numpy()
    X = np.column_stack([full[list(fit.terms)], D])
    assert np.linalg.matrix_rank(np.column_stack([full, D])) == X.shape[1]
    for share in SHARES:
        expected = sm.OLS(data[share].to_numpy(), X).fit()
        close(fit.coef[share], expected.params[: len(fit.terms)], 1e-6, 1e-10)
        close(fit.se[share], expected.bse[: len(fit.terms)], 1e-6)
        close(fit.predict(data[:3])[share], expected.fittedvalues[:3], 1e-7)
