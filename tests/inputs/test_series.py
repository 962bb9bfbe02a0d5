"""Lags need one series, whole and in the order of time."""

import numpy as np
import pandas as pd
import pytest
from cases import (
    CLEAN,
    MODEL,
    PRICES,
    SHARES,
    Caller,
    changed,
    close,
    refused,
    six_rows,
    slopes,
    survey,
)

import allocation as al

each_use = pytest.mark.parametrize(
    "use",
    [
        lambda data: al.sur(MODEL, data, ar1=True),
        lambda data: al.ols(MODEL, data, cov="hac", lags=2),
        lambda data: al.fractional_logit(MODEL, data, lags=2),
        lambda data: al.partial_out("a + b ~ x", data, lags=2),
        lambda data: al.ols(MODEL, data).portmanteau(2),
        lambda data: al.ols(data[SHARES], data[["x"]].assign(one=1), lags=2),
        lambda data: al.iv(MODEL, data, "v", lags=2),
        lambda data: al.translog(data, SHARES, PRICES, ar1=True),
        lambda data: al.la_aids(data, SHARES, PRICES, "spend", lags=2),
    ],
    ids=["sur", "ols", "logit", "partial", "portmanteau", "arrays", "iv", "translog", "la_aids"],
)
MONTHS = pd.date_range("2019-11-01", periods=60, freq="MS")


def outcome(result):
    """The numbers that the order of the rows can change."""
    return result.se if isinstance(result, al.Result) else result.statistic


@each_use
def test_a_series_must_be_whole_and_in_order(use):
    months = pd.date_range("2000-01-01", periods=60, freq="MS")
    with refused("row 7"):
        use(changed(7, "b", np.nan, survey()))
    for index in (range(1950, 2010), months, months.to_period(), months.strftime("%Y-%m")):
        data = survey().set_axis(index)
        assert repr(use(data)) == repr(use(survey()))
        with refused("jumps"):
            use(data.drop(data.index[7]))
        for disordered in (data[::-1], data.iloc[[0, *range(60)]]):
            with refused("does not increase"):
                use(disordered)
    use(changed(0, "b", np.nan, survey()).set_axis(pd.bdate_range("2000-01-03", periods=60)))


@pytest.mark.parametrize(
    ("form", "convert"),
    [
        ("{year}Q{quarter}", lambda text: pd.PeriodIndex(text, freq="Q")),
        ("{year} q{quarter}", lambda text: pd.PeriodIndex(text.str.replace(" q", "Q"), freq="Q")),
        ("{year}M{month:02}", lambda text: pd.to_datetime(text, format="%YM%m")),
        ("{year}m{month}", lambda text: pd.to_datetime(text, format="%Ym%m")),
        ("{year}-{month:02}-15", None),  # ISO 8601 is read as it stands.
    ],
)
def test_gaps_in_periods_written_as_text(form, convert):
    places = [
        {"year": 2000 + i // 4, "quarter": i % 4 + 1, "month": i % 4 * 3 + 1} for i in range(60)
    ]
    data = survey().set_axis([form.format(**place) for place in places])
    if convert:
        with refused("text", "pd.to_datetime"):
            al.ols(MODEL, data, lags=2)
        data = data.set_axis(convert(data.index))
    close(al.ols(MODEL, data, lags=2).se, al.ols(MODEL, survey(), lags=2).se)
    with refused("jumps"):
        al.ols(MODEL, data.drop(data.index[7]), lags=2)


@each_use
@pytest.mark.parametrize("form", ["%b %Y", "%m/%Y", "%Y%m"])
@pytest.mark.parametrize("container", [pd.Index, pd.CategoricalIndex])
def test_text_labels_are_never_taken_in_alphabetical_order(use, form, container):
    data = survey().set_axis(container(MONTHS.strftime(form)))
    for frame in (data, data.sort_index(), data.drop(data.index[7])):
        with refused("text", "pd.to_datetime"):
            use(frame)
    data = data.sort_index()
    dated = data.set_axis(pd.to_datetime(data.index.astype(str), format=form)).sort_index()
    close(outcome(use(dated)), outcome(use(survey())))


def test_six_months_written_as_text():
    data = six_rows().set_axis(MONTHS[:6].strftime("%b %Y")).sort_index()
    slopes(al.ols(MODEL, data).coef, CLEAN)  # Without lags, the labels do not matter.
    with refused("text", "pd.to_datetime"):
        al.ols(MODEL, data, lags=1)
    dated = data.set_axis(pd.to_datetime(data.index, format="%b %Y")).sort_index()
    close(al.ols(MODEL, dated, cov="nw", lags=1).se.a.x, 0.009207, atol=6e-7)


@each_use
@pytest.mark.parametrize(
    "labels", [range(1950, 2010), MONTHS, MONTHS.astype(str)], ids=["years", "dates", "iso"]
)
def test_a_gap_in_a_categorical_index(use, labels):
    data = survey().set_axis(pd.CategoricalIndex(labels))
    close(outcome(use(data)), outcome(use(survey())))
    with refused("jumps"):
        use(data.drop(data.index[7]))


@pytest.mark.parametrize(
    "fit",
    [
        Caller("sur", "formula"),
        Caller("sur", "arrays"),
        lambda data, **options: al.translog(data, SHARES, PRICES, **options),
        lambda data, **options: al.la_aids(data, SHARES, PRICES, "spend", **options),
    ],
    ids=["formula", "arrays", "translog", "la_aids"],
)
def test_ar1_is_for_one_series(fit):
    panel = survey().assign(firm=np.repeat(range(3), 20))
    for groups in ("firm", "g"):
        with refused("one series"):
            fit(panel, ar1=True, groups=groups)
    close(fit(panel[panel.firm == 0], ar1=True).coef, fit(survey().head(20), ar1=True).coef)
