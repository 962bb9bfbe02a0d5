"""Time effects and margins beside the marginaleffects package, which needs an older Polars:

uv run --isolated --no-dev --with marginaleffects --with "polars<2" --with statsmodels \\
    --with pyarrow python tests/benchmarks/effects.py
"""

import timeit

import marginaleffects
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf

import allocation as al

TERMS = "x + I(x**2) + z + C(kind)"


def sample(n):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, n))
    a = rng.beta(8 * np.exp(x / 3 - z / 5), 8)
    kind = np.array(["north", "south", "west"])[rng.integers(0, 3, n)]
    return pd.DataFrame({"a": a, "b": 1 - a, "x": x, "z": z, "kind": pd.Categorical(kind)})


def compare(name, ours, theirs):
    found, expected = ours().tidy().query("equation == 'a'"), theirs()
    for column in ("estimate", "std_error"):
        pair = np.sort(found[column]), np.sort(expected[column].to_numpy())
        np.testing.assert_allclose(*pair, rtol=0.02)
    times = [
        min(timeit.repeat(call, number=1, repeat=3)) for call in (lambda: ours().tidy(), theirs)
    ]
    print(f"{name}: {1000 * times[0]:,.1f} ms, {times[1] / times[0]:.1f}× marginaleffects")


def main(n):
    data = sample(n)
    fit = al.fractional_logit(f"a + b ~ {TERMS}", data)
    peer = smf.glm(f"a ~ {TERMS}", data, family=sm.families.Binomial()).fit(cov_type="HC0")
    compare(f"effects, {n:,} rows", fit.effects, lambda: marginaleffects.avg_slopes(peer))
    compare(
        f"margins by group, {n:,} rows",
        lambda: fit.margins(data, by="kind"),
        lambda: marginaleffects.avg_predictions(peer, by="kind"),
    )


if __name__ == "__main__":
    main(1500)
    main(100_000)
