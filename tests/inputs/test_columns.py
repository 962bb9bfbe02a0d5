"""Columns as people store them give the right numbers, or a remedy that works."""

import io

import numpy as np
import pandas as pd
import pytest
from cases import (
    CLEAN,
    LINEAR,
    LOGIT,
    MODEL,
    SHARES,
    Caller,
    as_polars,
    by_formula,
    changed,
    close,
    coefficients,
    every,
    fit_terms,
    refused,
    same_fit,
    six_rows,
    slopes,
    survey,
    weighted,
)

import allocation as al

PLAIN = six_rows().drop(columns="v")


@every
@pytest.mark.parametrize("column", ["a", "x"])
@pytest.mark.parametrize(
    ("cell", "remedy"),
    [("n/a", "na_values"), ("#DIV/0!", "na_values"), ("12%", "percent"), ("0,25", "decimal")],
)
def test_text_among_numbers(fit, column, cell, remedy):
    with refused(f"'{column}'", cell, "row 4", remedy):
        fit(changed(4, column, cell))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Household survey\n" + PLAIN.to_csv(index=False), "skiprows"),
        ("Household survey,,,,\n" + PLAIN.to_csv(index=False), "skiprows"),
        (PLAIN.to_csv(index=False, sep=";", decimal=","), "sep=';'"),
        (PLAIN.to_csv(index=False, decimal=","), "decimal=','"),
        (PLAIN.to_csv(index=False, float_format=lambda v: f"{v:.0%}"), "percent"),
        (PLAIN.to_csv(index=False) * 2, "headings are repeated"),
        (PLAIN.to_csv(index=False).replace(",", ", "), "Did you mean ' a'"),
        (PLAIN.to_csv(index=False) + ",,,,\n\n", None),
        (PLAIN.to_csv(index=False, lineterminator="\r\n") + ",,1.9,1.9,2.2", None),
    ],
)
def test_csv_files(text, cause):
    data = pd.read_csv(io.StringIO(text))
    if cause:
        with refused(cause):
            al.ols(MODEL, data)
    else:
        slopes(al.ols(MODEL, data).coef, CLEAN)


def read_dotted(data, column, **options):
    """Save a table with decimal commas, and dotted thousands in one column. Then read it."""
    dotted = data[column].map("{:,.0f}".format).str.replace(",", ".")
    text = data.assign(**{column: dotted}).to_csv(index=False, sep=";", decimal=",")
    return pd.read_csv(io.StringIO(text), sep=";", decimal=",", **options)


@every
@pytest.mark.parametrize("column", ["a", "x"])
def test_dotted_thousands_are_not_decimals(fit, column):
    data = six_rows()
    data[SHARES] *= 3000
    data[column] = [812, 1490, 655, 1203, 990, 2075]
    with refused(f"'{column}'", "thousands="):
        fit(read_dotted(data, column), normalize=True)
    mended = read_dotted(data, column, thousands=".")
    close(fit(mended, normalize=True).coef, fit(data, normalize=True).coef)


@weighted
def test_dotted_thousands_in_weights(fit):
    data = six_rows().assign(w=[812, 1490, 655, 1203, 990, 2075])
    with refused("thousands="):
        fit(read_dotted(data, "w"), weights="w")
    close(fit(read_dotted(data, "w", thousands="."), weights="w").coef, fit(data, weights="w").coef)


@by_formula
def test_dotted_thousands_inside_a_term(name):
    data = survey().assign(income=np.arange(60) * 37 + 400)
    with refused("'income'", "thousands="):
        fit_terms(name, "log(income)", read_dotted(data, "income"))
    mended = fit_terms(name, "log(income)", read_dotted(data, "income", thousands="."))
    same_fit(mended, name, np.log(data.income), data)


@every
@pytest.mark.parametrize(
    "cells",
    [
        ["0.25", "1.5", "2", "3.75", "4", "5.5"],
        ["0.125", "0.250", "0.375", "0.500", "0.625", "0.750"],
    ],
)
def test_plain_decimals_stored_as_text_are_read(fit, cells):
    numbers = [float(cell) for cell in cells]
    close(fit(six_rows().assign(x=cells)).coef, fit(six_rows().assign(x=numbers)).coef)


@every
def test_percent_signs_with_decimal_commas(fit):
    data = six_rows().assign(x=["4,5%", "5%", "6,25 %", "7,5%", "8%", "9,5%"])
    with refused("'x'", ".str.rstrip('% ').str.replace(',', '.').astype(float)"):
        fit(data)
    data["x"] = data.x.str.rstrip("% ").str.replace(",", ".").astype(float)
    close(fit(data).coef, fit(six_rows().assign(x=[4.5, 5, 6.25, 7.5, 8, 9.5])).coef)


def read_with_arrow(data, **options):
    pytest.importorskip("pyarrow")
    return pd.read_csv(io.StringIO(data.to_csv(index=False)), dtype_backend="pyarrow", **options)


@by_formula
def test_arrow_words_are_categories(name):
    data = changed(2, "z", np.nan, changed(4, "region", None, survey()))
    result = fit_terms(name, "region + z", read_with_arrow(data))
    expected = fit_terms(name, "region + z", survey().drop([2, 4]))
    close(coefficients(result), coefficients(expected), 1e-7)
    assert coefficients(result).index.equals(coefficients(expected).index)


@every
def test_arrow_numbers_and_the_text_among_them(fit):
    close(fit(read_with_arrow(changed(2, "b", np.nan))).coef, fit(six_rows().drop(2)).coef)
    with refused("'x'", "row 4", "na_values"):
        fit(read_with_arrow(changed(4, "x", "#DIV/0!")))


@every
def test_a_summary_row_in_an_arrow_frame(fit):
    data = pd.concat([six_rows(), six_rows().mean().to_frame(6).T])
    data["name"] = [*"uvwxyz", "Average"]
    with refused("labelled as a summary"):
        fit(read_with_arrow(data, index_col="name"))
    if fit.interface == "formula":
        with refused("labelled as a summary"):
            fit(read_with_arrow(data))
    close(fit(read_with_arrow(data, index_col="name").head(6)).coef, fit(six_rows()).coef)


@weighted
@pytest.mark.parametrize("dtype", ["int64", "string", "date32", "timestamp[s]"])
def test_a_gap_in_an_arrow_index(fit, dtype):
    arrow = pytest.importorskip("pyarrow")
    days = pd.date_range("2020-01-01", periods=60)
    labels = {"int64": range(1950, 2010), "string": days.astype(str), "date32": days.date}
    index = pd.Index(list(labels.get(dtype, days)), pd.ArrowDtype(arrow.type_for_alias(dtype)))
    data = read_with_arrow(survey()).set_axis(index)
    close(fit(data, lags=2).se, fit(survey(), lags=2).se, 1e-7)
    with refused("jumps"):
        fit(data.iloc[np.arange(60) != 7], lags=2)


@by_formula
def test_a_polars_frame(name):
    data = changed(2, "w", np.nan, survey())
    frame = as_polars(data)
    result, expected = (fit_terms(name, "region + log(w)", d) for d in (frame, data))
    pd.testing.assert_frame_equal(coefficients(result), coefficients(expected))
    if name != "omitted_variable_bias":
        close(result.predict(frame.tail(3)), expected.fitted.tail(3))


@pytest.mark.parametrize("name", LINEAR + LOGIT)
def test_polars_frames_in_place_of_arrays(name):
    frame = as_polars(survey().assign(Intercept=1))
    options = {"instruments": frame[["Intercept", "v"]]} if name == "iv" else {}
    result = getattr(al, name)(frame[SHARES], frame[["Intercept", "x"]], **options)
    pd.testing.assert_frame_equal(result.coef, Caller(name, "arrays")(survey()).coef)
