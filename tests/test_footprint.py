"""What the library loads, and how much memory a fit takes."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from cases import survey

import allocation as al

N = 200_000


def peak_memory(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_importing_loads_no_plotting_or_statsmodels():
    code = "import sys, allocation; print({'matplotlib', 'statsmodels'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.fixture(scope="module")
def arrays():
    rng = np.random.default_rng(0)
    return rng.dirichlet(np.full(5, 3), N), np.column_stack([np.ones(N), rng.normal(size=(N, 9))])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ols", {}),
        ("ols", {"cov": "hc3"}),
        ("ols", {"cov": "nw", "lags": N // 2}),
        ("ols", {"groups": np.arange(N) // 2}),
        ("sur", {"restrict": "y1[x2] = 0", "cov": "hc0"}),
        ("sur", {"ar1": True}),
        ("fractional_logit", {}),
        ("dirichlet", {}),
    ],
)
def test_peak_memory_is_under_one_and_a_half_times_the_input(arrays, name, options):
    peak = peak_memory(lambda: getattr(al, name)(*arrays, **options).vcov.sum())
    assert peak < 1.5 * sum(A.nbytes for A in arrays)


@pytest.mark.parametrize(("n", "lags"), [(5000, 2500), (50_000, 10)])
def test_corrected_hac_errors_need_only_a_few_copies_of_the_input(arrays, n, lags):
    Y, X = (A[:n] for A in arrays)
    assert peak_memory(lambda: al.ols(Y, X, lags=lags).tidy()) < 12 * (Y.nbytes + X.nbytes)


def test_testing_one_term_takes_no_memory_for_the_square_of_the_others():
    n = 20_000
    data = survey(n).assign(L=np.arange(n) % 200, g=np.arange(n) % 999)
    fit = al.ols("a + b + c ~ x + C(L)", data, groups="g")
    # A 201 × 201 matrix for each cluster would take ten times the regressors' memory.
    assert peak_memory(lambda: fit.wald("x")) < 5 * n * 201 * 8


def test_the_books_style_needs_no_ipython():
    code = (
        "import sys; sys.modules['IPython'] = None\n"  # Importing it now fails.
        "from allocation import book; book.setup()\n"
        "import matplotlib; print(matplotlib.rcParams['axes.spines.top'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("formula", ["a + b + c ~ x + z", "a + b + c ~ x + z | pair"])
def test_the_memory_of_margins_is_linear_in_the_groups(formula):
    def peak(n):
        data = survey(n).assign(pair=np.arange(n) // 2)
        fit = al.ols(formula, data)
        return peak_memory(lambda: fit.margins(data[["x", "z"]], by="x").tidy())

    assert peak(800) < 5 * peak(200)
