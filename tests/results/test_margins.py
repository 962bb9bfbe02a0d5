"""Margins, effects and groups, against statsmodels, differences of predictions and a bootstrap."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from cases import close, refused, survey

import allocation as al

SHARES, PRICES = ["a", "b", "c"], ["pa", "pb", "pc"]
RIGHT = "x + I(x**2) + z * region"
FORMULA = f"a + b + c ~ {RIGHT}"
DATA = survey(90)
FRAMES = {
    "sample": DATA,
    "one level": DATA.query("region == 'south'"),
    "one row": DATA.tail(1),
    "outside": pd.DataFrame({"x": [-5.0, 0.0, 6.0], "z": [7.0, 0.0, -7.0], "region": "west"}),
}
OLS, LOGIT = al.ols(FORMULA, DATA), al.fractional_logit(FORMULA, DATA)
AIDS = al.aids(DATA, SHARES, PRICES, "spend", weights="w")
STONE = al.la_aids(DATA, SHARES, PRICES, "spend", index="stone", absorb="g")
PANEL = "a + b + c ~ x + z | g + region"
QUESTIONS = {
    "linear margins": al.ols(FORMULA, DATA, weights="w").margins,
    "absorbed margins": al.ols(PANEL, DATA, cov="hc1").margins,
    "autoregressive margins": al.sur(FORMULA, DATA, ar1=True).margins,
    "logit margins": LOGIT.margins,
    "aids margins": AIDS.margins,
    "linear effects": OLS.effects,
    "logit effects": LOGIT.effects,
    "stone elasticities": lambda *at, **by: STONE.elasticities("marshallian", *at, **by),
    "aids elasticities": lambda *at, **by: AIDS.elasticities("expenditure", *at, **by),
    "compensation": lambda *at, **by: AIDS.compensation({"pa": 1.2}, *at, **by),
}


def same(found, expected):
    close(found.estimate, expected.estimate)
    close(found.se, expected.se, 1e-6)


@pytest.mark.parametrize(("ours", "theirs"), [("classical", "nonrobust"), ("hc1", "HC1")])
def test_linear_margins_match_statsmodels(ours, theirs):
    at = FRAMES["outside"]
    found = al.ols(FORMULA, DATA, cov=ours).margins(at, by="x").tidy().query("equation == 'b'")
    fit = smf.ols(f"b ~ {RIGHT}", DATA).fit(cov_type=theirs, use_t=True)
    expected = fit.get_prediction(at).summary_frame().iloc[:, :4]
    close(found[["estimate", "std_error", "conf_low", "conf_high"]], expected)


def test_logit_margins_match_statsmodels():
    at = FRAMES["outside"]
    found = al.fractional_logit(f"a + I(1 - a) ~ {RIGHT}", DATA, cov="hc0").margins(at, by="x")
    expected = smf.logit(f"a ~ {RIGHT}", DATA).fit(cov_type="HC0", disp=0).get_prediction(at)
    close(found.estimate.a, expected.predicted, 1e-6)
    close(found.se.a, expected.se, 1e-6)


@pytest.mark.parametrize("columns", [["g"], ["region"], ["g", "region"]])
def test_an_absorbed_column_that_is_left_out_is_averaged_over_the_sample(columns):
    at = DATA[["x", "z", *columns]].head(1)
    everyone = DATA.assign(**at.iloc[0])
    dummies = al.ols("a + b + c ~ x + z + C(g) + region", DATA)
    same(al.ols(PANEL, DATA).margins(at), dummies.margins(everyone))


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("fit", [OLS, LOGIT], ids=["ols", "logit"])
def test_effects_are_differences_of_predictions(fit, frame):
    at, h = FRAMES[frame], 1e-4
    effects = fit.effects(at)
    moves = {name: ({name: at[name] - h}, {name: at[name] + h}, 2 * h) for name in "xz"}
    moves["region[T.west]"] = {"region": "north"}, {"region": "west"}, 1
    for name, (before, after, width) in moves.items():
        low, high = at.assign(**before), at.assign(**after)
        rise = (fit.predict(high) - fit.predict(low)).mean() / width
        close(effects.estimate.loc[name], rise, 1e-4, 1e-7)
        margins = fit.margins(pd.concat([low, high]), by=np.repeat([0, 1], len(at)))
        gap = margins.delta(lambda m: m.loc[1] - m.loc[0])
        close(effects.se.loc[name], gap.se / width, 1e-3)


@pytest.mark.parametrize("question", QUESTIONS)
def test_each_group_is_as_its_own_frame(question):
    ask = QUESTIONS[question]
    grouped = ask(DATA, by="region")
    for region, frame in DATA.groupby("region"):
        alone = ask(frame)
        close(grouped.estimate.loc[region], alone.estimate)
        close(grouped.se.loc[region], alone.se, 1e-6)
    same(ask(by=DATA.region), grouped)
    same(ask(pl.from_pandas(DATA), by="region"), grouped)


@pytest.mark.parametrize("question", QUESTIONS)
def test_an_estimate_pickles_and_leaves_the_data_alone(question):
    at = DATA.assign(x=DATA.x.mask(DATA.index == 3))
    before = at.copy()
    found = QUESTIONS[question](at, by="region")
    pd.testing.assert_frame_equal(at, before)
    copy = pickle.loads(pickle.dumps(found))
    pd.testing.assert_frame_equal(copy.tidy(), found.tidy())
    close(copy.delta(lambda table: 2 * table).se, 2 * found.se, 1e-6)


def test_the_error_of_a_difference_matches_a_bootstrap():
    data, rng = survey(300), np.random.default_rng(1)
    X, Y = np.column_stack([np.ones(300), data.x]), data[SHARES].to_numpy()
    high = X[:, 1] > 0

    def gap(fit):
        shares = fit.predict(X).to_numpy()
        return shares[high].mean(axis=0) - shares[~high].mean(axis=0)

    draws = [gap(al.fractional_logit(Y[i], X[i])) for i in rng.integers(0, 300, (300, 300))]
    fit = al.fractional_logit(Y, X)
    found = fit.margins(by=high).delta(lambda m: m.loc[True] - m.loc[False])
    close(found.estimate, gap(fit))
    close(found.se, np.std(draws, axis=0), 0.12)  # Three standard errors of 300 draws.


@pytest.mark.parametrize("total", [1, 100])
@pytest.mark.parametrize(
    ("estimator", "formula", "options"),
    [
        (al.ols, FORMULA, {}),
        (al.ols, PANEL, {}),
        (al.ols, PANEL, {"groups": "g"}),
        (al.sur, FORMULA, {"restrict": "a[x] = 0"}),
        (al.fractional_logit, FORMULA, {"weights": "w"}),
        (al.dirichlet, FORMULA, {}),
    ],
)
def test_sums_over_the_shares_are_fixed(estimator, formula, options, total):
    fit = estimator(formula, DATA.assign(**DATA[SHARES] * total), **options)
    for found, expected in (fit.margins(DATA, "g"), total), (fit.effects(DATA, "region"), 0):
        sums = found.delta(lambda table: table.sum(axis=1))
        close(sums.estimate, expected, atol=1e-9)
        assert (sums.se == 0).all()
        assert al.results.estimate.UNKNOWN not in sums.notes


def test_the_effects_on_amounts_sum_to_that_on_their_total():
    amounts = DATA.assign(**DATA[SHARES].mul(DATA.spend, axis=0))
    close(al.ols("a + b + c ~ spend + x", amounts).effects().estimate.sum(axis=1), [1, 0])


def test_partial_out_has_the_margins_of_the_whole_regression():
    part = al.partial_out("a + b + c ~ x", DATA, "z + region")
    same(part.margins(DATA, "g"), al.ols("a + b + c ~ x + z + region", DATA).margins(DATA, "g"))


@pytest.mark.parametrize(
    "index", [DATA.index, DATA.g.to_numpy(), pd.MultiIndex.from_arrays([DATA.g, DATA.index])]
)
def test_rows_left_out_need_no_group(index):
    holes = DATA.assign(x=DATA.x.mask(DATA.index == 0), w=DATA.w.mask(DATA.index == 1, 0))
    holes = holes.assign(band=pd.qcut(holes.x, 2)).set_axis(index)
    fit = al.ols(FORMULA, holes, weights="w")
    expected = fit.margins(holes.iloc[2:], by="band")
    same(fit.margins(by=holes.band), expected)
    same(found := fit.margins(holes, by="band"), expected)
    assert sum("1 row left out" in note for note in found.notes) == 2


@pytest.mark.parametrize(
    "labels",
    [pd.to_datetime(DATA.g, unit="D"), pd.qcut(DATA.x, 3), DATA.x > 0, DATA.g * 0],
    ids=["dates", "intervals", "booleans", "one group"],
)
def test_any_labels_serve_as_groups_under_any_name(labels):
    found = OLS.margins(DATA.assign(estimate=labels), by="estimate")
    expected = OLS.fitted.groupby(labels, observed=True).mean()
    close(found.tidy().estimate, np.ravel(expected, order="F"))
    assert list(found.tidy().group) == list(expected.index) * 3


def test_a_delta_of_a_delta_follows_the_chain_rule():
    gap = OLS.margins(DATA, "region").delta(lambda m: m.a["west"] - m.a["north"])
    close(gap.delta(np.exp).se, np.exp(gap.estimate) * gap.se, 1e-6)


def test_a_function_of_a_coefficient_at_zero_is_not_taken_to_ignore_it():
    fixed = al.sur(FORMULA, DATA, restrict="a[x] = 0").delta(lambda coef: np.exp(coef.a["x"]))
    close([fixed.estimate, fixed.se], [1, 0])
    flat = al.ols("a + I(1 - a) ~ x", pd.DataFrame({"a": [0.2, 0.4] * 2, "x": [0, 0, 1, 1]}))
    close(flat.delta(lambda coef: np.exp(coef.a["x"])).se, flat.se.a["x"], 1e-6)


def test_a_function_that_ignores_its_argument_is_refused():
    for source in OLS, OLS.margins():
        with refused("does not change with its argument", ".margins()"):
            source.delta(lambda _: OLS.predict(DATA.head()))


def test_a_logit_table_says_how_to_read_the_log_odds():
    fit = al.fractional_logit("a + I(1 - a) ~ x", DATA)
    assert "sums to zero" in repr(fit)
    assert "log-odds" in repr(fit)
    close(fit.coef @ [1, -1], smf.logit("a ~ x", DATA).fit(disp=0).params, 1e-6)


GAP = DATA.assign(part=DATA.region.mask(DATA.index == 4))
UNUSED = DATA.astype({"region": "category"}).query("region != 'west'")
DROPPED = UNUSED.assign(region=UNUSED.region.cat.remove_unused_categories())
NO_WEST = DATA.assign(x=DATA.x.mask(DATA.region == "west"))


@pytest.mark.parametrize(
    ("wrong", "words", "mended"),
    [
        ((None, "region"), ["'region'", "give the frame as at="], (DATA, "region")),
        ((DATA, "regoin"), ["no column 'regoin'", "'region'"], (DATA, "region")),
        ((DATA, ["g", "region"]), ["name of a column", "90 rows"], (DATA, list(DATA.g))),
        ((GAP, "part"), ["'part' is missing in row 4", "other rows"], (GAP.drop(4), "part")),
        ((UNUSED, "region"), ["'west'", "remove_unused_categories"], (DROPPED, "region")),
        ((NO_WEST, "region"), ["'west'", "Leave its rows out"], (NO_WEST.dropna(), "region")),
        ((None, DATA.g[::-1]), ["same order"], (None, DATA.g)),
        ((90, None), ["at=90", "from 0 to 89"], (89, None)),
        ((DATA.x > 0, None), ["must be a frame", "<Series>"], (DATA[DATA.x > 0], None)),
        ((3, DATA.region), ["one row", "Leave out at= or by="], (3, None)),
        ((DATA.head(0), None), ["0 rows"], (DATA.head(1), None)),
    ],
)
def test_a_refusal_has_a_remedy_that_works(wrong, words, mended):
    with refused(*words):
        OLS.margins(*wrong)
    close(OLS.margins(*mended).estimate.T.sum(), 1)


def test_effects_are_refused_where_there_are_none():
    with refused("demand system", ".elasticities()", ".margins()"):
        AIDS.effects()
    with refused("no variable"):
        al.ols("a + b + c ~ 1", DATA).effects()


def test_an_equation_is_chosen_by_name():
    close(OLS["b"].table.estimate, OLS.coef.b)
    with refused("no equation 'd'", "'a', 'b', 'c'"):
        OLS["d"]
    with pytest.raises(TypeError, match="not iterable"):
        list(OLS)


def test_maketables_reads_an_equation():
    maketables = pytest.importorskip("maketables")
    fits = OLS, LOGIT, al.ols(PANEL, DATA)
    table = maketables.ETable([fit["a"] for fit in fits], coef_fmt="b:.5f (se:.5f)").make("tex")
    for fit in fits:
        assert f"{fit.coef.a['x']:.5f}" in table
        assert f"({fit.se.a['x']:.5f})" in table


def test_a_variable_whose_own_term_is_absorbed_has_no_effect():
    data = survey().assign(late=lambda d: d.g >= 6)
    fit = al.ols("a + b + c ~ x * late | g", data)
    expected = fit.coef.loc["x"] + data.late[fit.fitted.index].mean() * fit.coef.loc["x:late"]
    assert fit.effects().estimate.index.tolist() == ["x"]
    close(fit.effects().estimate.loc["x"], expected, 1e-7)
