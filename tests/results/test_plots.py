"""Plots show the estimates, and names stay text."""

import matplotlib.pyplot as plt
import pytest
from cases import awkward, close, refused, survey

import allocation as al


@pytest.mark.parametrize("estimator", [al.ols, al.partial_out])
def test_plot_labels_stay_text(estimator):
    figure = awkward(estimator).plot()
    figure.canvas.draw()  # Read as mathematics, the names would raise here.
    texts = " ".join(text.get_text() for text in figure.findobj(plt.Text))
    assert "R&D_%" in texts
    assert "<b>x</b>" in texts
    plt.close(figure)


def test_the_coefficient_plot_shows_the_estimates():
    fit = al.ols("a + b + c ~ x + z", survey())
    figure = fit.plot()
    close([ax.containers[0][0].get_xdata().astype(float) for ax in figure.axes], fit.coef.iloc[1:])
    plt.close(figure)
    with refused("no term 'y'"):
        fit.plot("y")


def test_the_added_variable_plot_holds_every_other_term_fixed():
    figure = al.partial_out("a ~ x + v", survey(), controls="z").plot("x")
    expected = al.partial_out("a ~ x", survey(), controls="z + v").partialled
    close(figure.axes[0].lines[0].get_xydata(), expected[["x", "a"]])
    plt.close(figure)


def test_numeric_groups_are_drawn_as_lines_with_bands():
    margins = al.fractional_logit("a + b + c ~ x", survey()).margins({"x": [1, -1, 0]}, by="x")
    figure = margins.plot()
    for ax, (share, rows) in zip(figure.axes, margins.tidy().groupby("equation"), strict=True):
        assert (ax.get_title(), ax.get_xlabel()) == (share, "x")
        close(ax.lines[0].get_xydata(), rows[["x", "estimate"]])
        x, y = ax.collections[0].get_paths()[0].vertices.T
        band = [(y[x == place].min(), y[x == place].max()) for place in (-1, 0, 1)]
        close(band, rows[["conf_low", "conf_high"]])
    plt.close(figure)


def test_other_groups_are_points_whose_names_stay_text():
    data = survey().replace({"region": {"north": "$ ^ $"}})
    margins = al.ols("a + b + c ~ x", data).margins(data, by="region")
    figure, rows = margins.plot(), margins.tidy().query("equation == 'a'")
    figure.canvas.draw()
    ax = figure.axes[0]
    points, _, (bars,) = ax.containers[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["$ ^ $", "south", "west"]
    close(points.get_xdata().astype(float), rows.estimate)
    close([bar[:, 0] for bar in bars.get_segments()], rows[["conf_low", "conf_high"]])
    plt.close(figure)


def test_a_term_of_many_columns_runs_along_one_axis():
    fit = al.ols("a + b + c ~ x + C(g)", survey())
    figure = fit.plot("C(g)")
    for ax, share in zip(figure.axes, "abc", strict=True):
        close(ax.containers[0][0].get_xydata().T, [range(1, 12), fit.coef[share].iloc[2:]])
    plt.close(figure)


def test_too_many_groups_to_draw_are_refused_with_a_remedy():
    data = survey(70)
    fit = al.ols("a + b + c ~ x + z + C(g)", data)
    with refused("70 labels", "make them numbers"):
        fit.margins(by=[f"row {i}" for i in data.index]).plot()
    effects = fit.effects(data, by="region")
    with refused("39 panels", "table.iloc[:, 0]"):
        effects.plot()
    assert len(fit.margins(by=data.index).plot().axes) == 3
    assert len(effects.delta(lambda table: table.iloc[:, 0]).plot().axes) == 13
    plt.close("all")
