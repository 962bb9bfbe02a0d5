"""The exact almost ideal system obeys the theory that it comes from."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from cases import FOODS, aids, close, refused

import allocation as al

GOODS, PRICES = ["a", "b", "c"], ["p_a", "p_b", "p_c"]
GAMMA = np.array([[0.06, -0.04, -0.02], [-0.04, 0.05, -0.01], [-0.02, -0.01, 0.03]])
ALPHA, BETA = np.array([0.45, 0.3, 0.25]), np.array([-0.1, 0.06, 0.04])
LAMBDA, DELTA = np.array([0.015, -0.01, -0.005]), np.array([0.02, -0.02, 0])

both_forms = pytest.mark.parametrize("quadratic", [False, True])


def households(seed, n=300, quadratic=True):
    """Draw shares from the printed formula, with an α₀ of 0."""
    rng = np.random.default_rng(seed)
    logs, x, z = rng.normal(size=(n, 3)) / 3, rng.uniform(0.5, 3, n), rng.normal(size=(n, 1))
    log_P = ((ALPHA + z * DELTA) * logs).sum(axis=1) + (logs @ GAMMA * logs).sum(axis=1) / 2
    real, b = (x - log_P)[:, None], np.exp(logs @ BETA)[:, None]
    U = rng.normal(size=(n, 3)) * [0.02, 0.01, 0.01]
    W = ALPHA + z * DELTA + logs @ GAMMA + BETA * real + quadratic * LAMBDA * real**2 / b
    W += U - U.mean(axis=1, keepdims=True)
    data = pd.DataFrame(np.hstack([W, np.exp(logs)]), columns=GOODS + PRICES)
    return data.assign(spending=np.exp(x), z=z, g=np.arange(n) % 50, w=rng.integers(1, 4, n))


@both_forms
@pytest.mark.parametrize("seed", range(4))
def test_elasticities_are_derivatives_of_predict(quadratic, seed):
    data = households(seed)
    fit, row = aids(data, quadratic=quadratic, controls="z"), data.iloc[[seed]]

    def in_logs(name):
        low, high = (
            fit.predict(row.assign(**{name: row[name] * np.exp(h)})) for h in (-1e-5, 1e-5)
        )
        return np.log(high / low).to_numpy()[0] / 2e-5

    marshallian = np.transpose(list(map(in_logs, PRICES))) - np.eye(3)
    close(fit.elasticities("marshallian", at=seed).estimate, marshallian, 1e-7, 1e-9)
    close(fit.elasticities("expenditure", at=row).estimate, 1 + in_logs("spending"), 1e-7)
    slutsky = fit.elasticities("hicksian", at=seed).estimate.mul(fit.fitted.loc[seed], axis=0)
    close(slutsky, slutsky.T)
    close(fit.adding_up().computed, fit.adding_up().required)


@both_forms
def test_compensation(quadratic):
    data = households(0)
    fit = aids(data, quadratic=quadratic, controls="z")
    everything = fit.compensation(dict.fromkeys(PRICES, 1.1), at=data[data.z > 0])
    close([everything.estimate, everything.se], [0.1, 0], atol=1e-9)
    # By Shephard's lemma, the cost of many small rises adds up to that of one large one.
    row = data.iloc[[5]].copy()
    for _ in range(100):
        step = np.log(1.5) / 100
        middle = row.assign(
            p_a=row.p_a * np.exp(step / 2),
            spending=row.spending * np.exp(fit.predict(row).a * step / 2),
        )
        row = row.assign(
            p_a=row.p_a * np.exp(step), spending=row.spending * np.exp(fit.predict(middle).a * step)
        )
    close(
        fit.compensation({"p_a": 1.5}, at=5).estimate, row.spending[5] / data.spending[5] - 1, 1e-5
    )


@both_forms
@pytest.mark.parametrize("options", [{}, {"groups": "g"}])
def test_order_and_units_change_nothing(quadratic, options):
    data = households(1)
    fit = aids(data, quadratic=quadratic, controls="z", **options)
    other = data.assign(p_a=data.p_a * 100, spending=data.spending / 7, z=data.z * 1e6)
    other[GOODS] *= 100
    other = aids(other[other.columns[::-1]], quadratic=quadratic, controls="z", **options)
    close(other.fitted[GOODS] / 100, fit.fitted, 1e-7)
    close(other.loglik + 300 * 2 * np.log(100), fit.loglik)
    for part in ("estimate", "se"):
        ours, theirs = (getattr(each.elasticities("hicksian"), part) for each in (fit, other))
        close(theirs.loc[GOODS, GOODS], ours, 1e-6)
    close(other.wald("z").pvalue, fit.wald("z").pvalue, 1e-4)


@both_forms
@pytest.mark.parametrize("options", [{}, {"groups": "g", "weights": "w"}])
def test_intervals_cover(quadratic, options):
    truth = np.vstack([ALPHA, GAMMA, BETA, *[LAMBDA] * quadratic, DELTA]).ravel(order="F")
    hits = []
    for seed in range(100):
        data = households(seed, quadratic=quadratic)
        table = aids(data, quadratic=quadratic, controls="z", alpha0=0, **options).tidy()
        hits.append((table.conf_low < truth) & (truth < table.conf_high))
    assert 0.92 < np.mean(hits) < 0.975


def test_the_two_forms_are_compared():
    pvalues = []
    for seed in range(150):
        data = households(seed, 40, quadratic=False)
        linear, quadratic = (aids(data, quadratic=q, controls="z") for q in (False, True))
        robust = aids(data.assign(g=data.g % 20), quadratic=True, controls="z", groups="g")
        tests = al.lr_test(linear, quadratic), quadratic.wald("quadratic"), robust.wald("quadratic")
        pvalues.append([test.pvalue for test in tests])
    assert [test.df for test in tests] == [2] * 3
    close(np.mean(np.less(pvalues, 0.1), axis=0), 0.1, atol=0.06)
    for first in (aids(data, alpha0=1), al.la_aids(data, GOODS, PRICES, "spending"), quadratic):
        with refused("not nested"):
            al.lr_test(first, quadratic)


@both_forms
def test_it_converges_on_food(quadratic):
    food, prices = al.datasets.load("food"), [f"p_{good}" for good in FOODS]
    fit = al.aids(food, FOODS, prices, "x_total", quadratic=quadratic)
    linear = al.la_aids(food, FOODS, prices, "x_total")
    assert fit.loglik > linear.loglik - 1


def test_it_converges_on_bootstrap_samples():
    canada = al.datasets.load("canada")
    samples = (canada.sample(frac=1, replace=True, random_state=seed) for seed in range(200))
    slopes = [aids(sample, quadratic=True).coef.loc["quadratic", "rent"] for sample in samples]
    close(np.std(slopes), aids(quadratic=True, cov="hc0").se.loc["quadratic", "rent"], 0.2)


def test_refusals():
    data = households(3)
    fit = aids(data)
    for call, words in [
        (lambda: aids(data.assign(p_b=data.p_b.mask(data.index == 4, 0))), ["log(p_b)", "row 4"]),
        (lambda: aids(data.assign(spending=-data.spending)), ["log(spending)"]),
        (lambda: aids(data, controls="log(spending)"), ["'spending'"]),
        (lambda: aids(data, controls="z - 1"), ["intercept"]),
        (lambda: aids(data, alpha0="low"), ["alpha0"]),
        (lambda: aids(data.head(7), quadratic=True), ["rows"]),
        (lambda: aids(data, maxiter=1), ["maxiter=1"]),
        (lambda: fit.compensation({"a": 1.1}), ["Did you mean 'p_a'"]),
        (lambda: fit.compensation({"p_a": -0.1}), ["positive"]),
        (lambda: fit.compensation(1.1), ["by name"]),
        (lambda: fit.elasticities("allen"), ["marshallian"]),
        (lambda: fit.wald("symmetry"), ["nothing to test"]),
        (lambda: fit.forecast(data), [".predict()"]),
    ]:
        with refused(*words):
            call()


def test_no_jacobian_is_held_for_all_the_rows():
    data = households(0, 100_000)
    tracemalloc.start()
    aids(data, quadratic=True, controls="z", cov="hc1")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * 100_000 * 8 * 8  # The Jacobian alone would be over 20 numbers a row.
