"""Which rows enter a fit, with their weights and clusters."""

import numpy as np
import pandas as pd
import pytest
from cases import (
    CLEAN,
    MODEL,
    SHARES,
    Caller,
    amounts,
    by_formula,
    by_hand,
    changed,
    close,
    every,
    fit_terms,
    linear,
    refused,
    same_fit,
    six_rows,
    slopes,
    survey,
    weighted,
)

import allocation as al


@every
@pytest.mark.parametrize("blank", [np.nan, None, pd.NA, " "])
@pytest.mark.parametrize("column", ["b", "x"])
def test_a_missing_cell_leaves_every_equation(fit, blank, column):
    result = fit(changed(2, column, blank))
    close(result.coef, fit(six_rows().drop(2)).coef)
    assert result.nobs == 5
    assert result.fitted.index.tolist() == [0, 1, 3, 4, 5]
    assert f"1 row left out for missing values in '{column}'" in result.summary()


@weighted
@pytest.mark.parametrize("keyword", ["weights", "groups"])
def test_a_missing_weight_or_group(fit, keyword):
    data = six_rows().assign(w=[1, 2, 1, 2, 1, 3])
    result, expected = (
        fit(d, **{keyword: "w"}) for d in (changed(2, "w", np.nan, data), data.drop(2))
    )
    close([result.coef, result.se], [expected.coef, expected.se])


def test_a_missing_instrument_and_other_dtypes():
    for fit in (Caller("iv", "formula"), Caller("iv", "arrays")):
        close(fit(changed(2, "v", np.nan)).coef, by_hand(fit, six_rows().drop(2)).coef)
    slopes(
        al.ols(MODEL, changed(2, "b", np.nan).convert_dtypes()).coef,
        [0.045349, -0.052326, 0.006977],
    )
    for same in (six_rows().astype(str), six_rows().astype("float32"), six_rows().to_dict("list")):
        slopes(al.ols(MODEL, same).coef, CLEAN)
    masked = np.ma.masked_equal(np.column_stack([np.ones(6), np.arange(6)]), 2)
    assert al.ols(six_rows()[SHARES].to_numpy(), masked).nobs == 5


@pytest.mark.parametrize(
    "store",
    [lambda g: g.astype(">f8"), lambda g: pd.arrays.FloatingArray(g, np.zeros(len(g), bool))],
    ids=["big-endian", "unmasked"],
)
def test_a_missing_group_is_no_cluster_however_it_is_stored(store):
    groups = np.where(np.arange(60) == 3, np.nan, survey().g)
    expected = al.ols(MODEL, survey().drop(survey().index[3]), groups="g")
    close(al.ols(MODEL, survey(), groups=store(groups)).se, expected.se)


def test_groups_in_any_container():
    data = survey()
    for groups in (data.region.array, data.region.tolist(), (data.index % 3).to_numpy("float16")):
        close(al.ols(MODEL, data, groups=groups).se, al.ols(MODEL, data, groups="region").se)


@linear
def test_weights(fit):
    data = six_rows().assign(w=[1, 2, 1, 2, 1, 3])
    result, expected = fit(data, weights="w", cov="hc1"), by_hand(fit, data, weights=data.w)
    close([result.coef, result.se], [expected.coef, expected.hc1])
    if fit.name != "iv":
        slopes(result.coef, [0.053722, -0.045631, -0.008091])
        slopes(result.se, [0.011374, 0.014978, 0.014728])
    close(fit(changed(2, "w", 0.0, data), weights="w").se, fit(data.drop(2), weights="w").se)
    with refused("negative", "row 2"):
        fit(changed(2, "w", -1.0, data), weights="w")


@every
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("first", [False, True])
def test_totals_row(fit, normalize, first):
    parts = [changed(2, "t", np.nan, amounts()), amounts().sum().round().to_frame(99).T]
    with refused("Row 99", "sum of all the other"):
        fit(pd.concat(parts[::-1] if first else parts), ["t"], normalize=normalize)


def test_summary_rows_are_known_by_their_label_too():
    data = pd.concat([six_rows(), six_rows().mean().to_frame("Average").T])
    for table in (data, data.reset_index(drop=True).assign(name=[*"uvwxyz", "Total"])):
        with refused("labelled as a summary"):
            al.ols(MODEL, table)
    assert al.ols(MODEL, six_rows().assign(health=["good", "average"] * 3)).nobs == 6
    with refused("Row 99"):
        al.partial_out("a ~ x", pd.concat([six_rows(), six_rows().sum().to_frame(99).T]), "z")


def test_a_totals_row_is_found_beside_a_suppressed_cell():
    data = changed(2, "b", np.nan, pd.concat([amounts(), amounts().sum().to_frame(99).T]))
    with refused("Row 99"):
        al.ols("a + b + c ~ t", data)
    assert al.partial_out("y ~ x", six_rows().assign(y=[1, 0, 0, 1, 0, 0])).nobs == 6


@every
def test_the_margin_of_a_pivot_table(fit):
    pivot = six_rows().pivot_table(index="x", margins=True)
    with refused("All"):
        fit(pivot, ["z"])
    close(fit(pivot.drop("All"), ["z"]).coef, fit(six_rows(), ["z"]).coef)


@by_formula
def test_the_margin_of_a_pivot_table_in_every_model(name):
    data = survey().drop(columns="region")
    pivot = data.reset_index().pivot_table(index="index", margins=True)
    for frame in (pivot, pivot.reset_index()):
        with refused("labelled as a summary"):
            fit_terms(name, "z", frame)
    same_fit(fit_terms(name, "z", pivot.drop("All")), name, data.z, data)


@by_formula
@pytest.mark.parametrize("word", ["average", "Total", "All"])
@pytest.mark.parametrize("row", [0, 59])
def test_a_label_marks_a_summary_only_where_labels_identify_the_rows(name, word, row):
    data = changed(row, "health", word, survey().assign(health=["poor", "good", "good"] * 20))
    same_fit(fit_terms(name, "z", data), name, data.z, survey())


def test_a_rating_of_average_in_the_last_of_six_rows():
    data = six_rows().assign(health=["poor", "good", "good", "poor", "good", "average"])
    slopes(al.ols(MODEL, data).coef, CLEAN)


@by_formula
@pytest.mark.parametrize("term", ["I(z > 0)", "C(z > 0)", "np.where(z > 0, 1, 0)"])
def test_a_comparison_does_not_turn_a_missing_cell_into_false(name, term):
    used = survey().drop(5)
    same_fit(fit_terms(name, term, changed(5, "z", np.nan, survey())), name, used.z > 0, used)
