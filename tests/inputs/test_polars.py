"""Polars frames and series. `.ci/oldest` runs these where pyarrow is not installed."""

import datetime

import pytest
from cases import (
    LINEAR,
    LOGIT,
    MODEL,
    PRICES,
    SHARES,
    as_polars,
    by_formula,
    close,
    coefficients,
    fit_terms,
    survey,
)

import allocation as al

pl = pytest.importorskip("polars")


@by_formula
def test_every_kind_of_column_is_read_as_in_pandas(name):
    data = survey().assign(f=lambda d: d.z > 0, k=lambda d: d.g)
    frame = as_polars(data).with_columns(
        pl.when(pl.int_range(60) != 4).then(pl.col("f", "k", "region")),
        wide=pl.lit(2**100, pl.Int128),
        nested=pl.concat_list("x", "z"),
        day=datetime.date(2020, 1, 1),
        money=pl.col("w").cast(pl.Decimal(10, 2)),
        nothing=None,
    )
    expected = coefficients(fit_terms(name, "f + k + region", data.drop(4)))
    for kind in (pl.String, pl.Categorical, pl.Enum(["north", "south", "west"])):
        result = fit_terms(name, "f + k + region", frame.cast({"region": kind}))
        close(coefficients(result), expected)


@pytest.mark.parametrize("name", LOGIT)
def test_a_boolean_with_a_null_is_still_switched(name):
    data = survey().assign(f=lambda d: d.x > 0)
    frame = as_polars(data).with_columns(pl.when(pl.int_range(60) != 4).then("f"))
    result = getattr(al, name)("a + b + c ~ f", frame)
    off, on = result.predict({"f": [False, True]}).to_numpy()
    close(result.effects().estimate.to_numpy().ravel(), on - off)


@pytest.mark.parametrize("name", [*LINEAR, "fractional_logit", "partial_out"])
def test_series_serve_as_weights_and_long_labels(name):
    data, options = survey(), {"instruments": "v"} if name == "iv" else {}
    ids = pl.Series([None, *(2**60 + int(g) for g in data.g[1:])])
    frame = as_polars(data).with_columns(id=ids)
    for keyword in ["groups", "absorb"][: 1 if name in LOGIT else 2]:
        expected = getattr(al, name)(MODEL, data[1:], weights="w", **{keyword: "g"}, **options)
        for labels in (
            "id",
            ids,
            ids.cast(pl.String),
            ids.cast(pl.Int128),
            ids.cast(pl.UInt64) + 2**63,
        ):
            given = {keyword: labels, "weights": frame["w"]}
            close(getattr(al, name)(MODEL, frame, **given, **options).se, expected.se)


def test_series_serve_in_place_of_arrays():
    data = survey().assign(one=1)
    frame = as_polars(data)
    result = al.ols(frame[SHARES], frame["one", "x"], weights=frame["w"], groups=frame["g"])
    close(result.se, al.ols(MODEL, data, weights="w", groups="g").se)
    close(al.ols(frame[SHARES], frame["one"]).coef, [data[SHARES].mean()])


def test_new_rows_may_be_polars():
    data = survey()
    result = al.la_aids(as_polars(data), SHARES, PRICES, "spend", absorb="region")
    close(result.predict(as_polars(data)), result.fitted)
    close(result.forecast(as_polars(data)).std_error, result.forecast(data).std_error)
