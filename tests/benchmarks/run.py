"""Time the library beside its peers: uv run --group benchmark python tests/benchmarks/run.py

It prints every timing, and rewrites the manual's summary. Give words, such as "iv", "methods",
"corrections" or "growth", to print only the parts whose names contain them.
"""

import gc
import os
import platform
import re
import sys
import time
import tracemalloc
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peers
from peers import Sample

import allocation as al

PAGE = Path(__file__).parents[2] / "chapters" / "manual" / "speed.md"


class Job(NamedTuple):
    """A comparison. Shapes are (rows, terms, shares, levels, symmetric). The large has a goal."""

    name: str
    calls: object
    small: tuple
    large: tuple[tuple, float]
    interfaces: tuple[bool, ...] = (True, False)


SMALL, LARGE = (900, 7, 5), ((400_000, 12, 6), 3)
FEW_YEARS, MANY_ITERATIONS = (45, 7, 5), ((70_000, 11, 9), 200)
FORMULA = (True,)
JOBS = [
    Job("`ols`", peers.ols, SMALL, LARGE),
    Job("`ols`, many shares", peers.ols, (800, 6, 30), ((120_000, 6, 35), 1.5)),
    Job("`ols`, transformed terms", peers.transformed, SMALL, LARGE, FORMULA),
    Job("`ols`, HC1", partial(peers.robust_ols, "hc1"), SMALL, LARGE),
    Job("`ols`, clustered", partial(peers.robust_ols, "cluster"), SMALL, LARGE),
    Job("`ols`, HAC", partial(peers.robust_ols, "hac"), SMALL, LARGE),
    Job("`ols`, absorbed", partial(peers.panel, "cr1"), (6000, 5, 4), ((10**6, 5, 4), 3)),
    Job("The same, by default", partial(peers.panel, None), (20_000, 5, 4), ((10**6, 5, 4), 2)),
    Job("`partial_out`", peers.partial_out, SMALL, ((180_000, 40, 5, 35), 3), FORMULA),
    Job("`iv`", peers.iv, SMALL, (LARGE[0], 10)),
    Job("Restricted `sur`", partial(peers.sur, False), FEW_YEARS, MANY_ITERATIONS),
    Job("Restricted 3SLS", partial(peers.sur, True), FEW_YEARS, MANY_ITERATIONS),
    Job("`sur`, AR(1)", peers.ar1, (180, 4, 2), ((20_000, 4, 2), 3)),
    Job("`translog`", partial(peers.demand, False), FEW_YEARS, MANY_ITERATIONS, FORMULA),
    Job("`la_aids`", partial(peers.demand, True), FEW_YEARS, MANY_ITERATIONS, FORMULA),
    Job("`aids`", partial(peers.aids, False), (4847, 11, 9), ((60_000, 11, 9), 3), FORMULA),
    Job(
        "`aids`, quadratic",
        partial(peers.aids, True),
        (4847, 11, 9),
        ((60_000, 11, 9), 3),
        FORMULA,
    ),
    Job("`fractional_logit`", peers.fractional_logit, SMALL, ((120_000, 10, 6), 5)),
    Job("`dirichlet`", peers.dirichlet, (900, 7, 2), ((120_000, 10, 2), 3)),
]


def timed(call):
    """Return the best time of as many runs as start within half a second, and the output."""
    times = []
    gc.collect()
    time.sleep(0.2)  # Lets the previous call's BLAS threads go to sleep.
    end = time.perf_counter() + 0.5
    while not times or time.perf_counter() < end or (len(times) < 3 and sum(times) < 5):
        start = time.perf_counter()
        output = call()
        times.append(time.perf_counter() - start)
    return min(times), output() if callable(output) else output


def once(call):
    """Time a first call, since a fit keeps what later ones need."""
    start = time.perf_counter()
    output = call()
    return time.perf_counter() - start, output


def markdown(headings, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])


def peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def size(shape):
    return f"{shape[0]:,}×{shape[1]}×{shape[2]}"


def lowest_ratio(job, shape):
    """Time each interface beside its fastest peer, after checking that they all agree."""
    sample, ratios = Sample(*shape), []
    for formula in job.interfaces:
        results = {who: timed(call) for who, call in job.calls(sample, formula).items()}
        seconds, (coef, se) = results.pop("ours")
        for who, (_, (their_coef, their_se)) in results.items():
            gap = np.abs([np.asarray(coef) - their_coef, np.asarray(se) - their_se])
            if not (gap < 0.01 * np.asarray(se)).all():
                sys.exit(f"{job.name} at {size(shape)} disagrees with {who}.")
        best = min(results, key=lambda who: results[who][0])
        ratios.append(results[best][0] / seconds)
        way = "formula" if formula else "arrays"
        print(
            f"{job.name}, {size(shape)}, {way}: {1000 * seconds:,.2f} ms, {ratios[-1]:.1f}× {best}",
            flush=True,
        )
    return min(ratios)


def comparison(job):
    cells = [job.name]
    for shape, goal in ((job.small, 1), job.large):
        ratio = lowest_ratio(job, shape)
        shown = f"{ratio:.{1 if ratio < 100 else 0}f}"
        cells += [size(shape), shown if ratio >= goal else f"**{shown}** (goal {goal:g})"]
    return cells


def methods():
    """Time what follows a fit, and return the slowest call for each number of terms."""
    slowest = []
    for shape in (SMALL, (100_000, 12, 6), (100_000, 200, 3, 190)):
        s, waits = Sample(*shape), {}
        grid = s.data[:50].assign(step=range(50))
        for name, fit_it in {
            "ols": partial(al.ols, *s.model(True)),
            "clustered": partial(al.ols, *s.model(True), groups="group"),
            "HAC": partial(al.ols, *s.model(True), lags=8),
            "logit": partial(al.fractional_logit, *s.model(True)),
        }.items():
            fitting, fit = once(fit_it)
            calls = {
                "tidy": fit.tidy,
                "wald": partial(fit.wald, "x2"),
                "predict": partial(fit.predict, s.data),
                "delta": partial(fit.delta, lambda coef: coef.iloc[1] / coef.iloc[0]),
                "margins": lambda fit=fit, grid=grid: fit.margins(grid, by="step").tidy(),
                "effects": lambda fit=fit: fit.effects().tidy(),
            }
            if name == "ols":
                calls["forecast"] = partial(fit.forecast, s.data)
                calls["portmanteau"] = partial(fit.portmanteau, 8)
            times = {method: once(call)[0] for method, call in calls.items()}
            waits |= {(seconds, seconds / fitting): f"{name}, {m}" for m, seconds in times.items()}
            shown = ", ".join(
                f"{method} {1000 * seconds:,.0f}" for method, seconds in times.items()
            )
            print(f"{name}, {size(shape)}, in ms: fit {1000 * fitting:,.0f}, {shown}", flush=True)
        (seconds, ratio), which = max(waits.items())
        slowest.append([size(shape), which, f"{seconds:.2f}", f"{ratio:.1f}"])
    return slowest


def corrections():
    """Return the time of each default over that of its convention, each with its table."""
    s, ratios = Sample(*LARGE[0]), {}
    for default, convention, options in [
        ("robust", "hc1", {}),
        ("cluster", "cr1", {"groups": s.groups}),
        ("hac", "nw", {"lags": 8}),
    ]:
        with_it, without = (
            timed(lambda cov=cov, options=options: al.ols(s.Y, s.X, cov=cov, **options).tidy())[0]
            for cov in (default, convention)
        )
        ratios[default] = with_it / without
        print(f"{default} over {convention}: {ratios[default]:.1f}", flush=True)
    return ratios


def growth():
    """Print time and memory up to ten million rows, and return the most memory over the input."""
    rng, ratios = np.random.default_rng(0), []
    for n in (10**6, 10**7):
        Y, X = rng.dirichlet(np.full(5, 4), n), rng.normal(size=(n, 10))
        X[:, 0] = 1
        units, years = np.divmod(np.arange(n), 20)
        for name, call in {
            "ols": partial(al.ols, Y, X),
            "ols, absorbed": partial(al.ols, Y, X[:, 1:], absorb=[units, years], groups=units),
            "sur, AR(1)": partial(al.sur, Y, X, ar1=True),
            "fractional_logit": partial(al.fractional_logit, Y, X),
        }.items():
            ratios.append(peak_bytes(call) / (Y.nbytes + X.nbytes))
            each_row = timed(call)[0] / n * 1e9
            print(
                f"{name}, {n:,} rows: {each_row:,.0f} ns a row, {ratios[-1]:.2f}× the input",
                flush=True,
            )
    return max(ratios)


def machine():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    packages = ("numpy", "pandas", "statsmodels", "linearmodels", "pyfixest", "pyquaidsce")
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, Python "
        f"{platform.python_version()}, {', '.join(f'{p} {version(p)}' for p in packages)}"
    )


def main(words):
    def wanted(name):
        return not words or any(word in name for word in words)

    rows = [comparison(job) for job in JOBS if wanted(job.name)]
    slowest = methods() if wanted("methods") else None
    costs = corrections() if wanted("corrections") else None
    memory = growth() if wanted("growth") else None
    if not words:
        results = markdown(["", "Small", "Ratio", "Large", "Ratio"], rows)
        each = ", ".join(f'{ratio:.1f} for `"{name}"`' for name, ratio in costs.items())
        results += (
            f"\nAt {size(LARGE[0])}, a default with its table takes this many times as long as its "
            f"convention: {each}.\nOf the tests, forecasts, effects and margins that can follow a "
            "fit, these wait longest.\n\n"
        )
        results += markdown(["Size", "Call", "Seconds", "Times its fit"], slowest)
        results += (
            f"\nFor fits to arrays of one to ten million rows, "
            f"peak memory is at most {memory:.1f} times the input.\n"
        )
        results += f"Measured on {machine()}.\n"
        before, after = "% Results.\n\n", "\n% End of results."
        PAGE.write_text(
            re.sub(f"(?s){before}.*{after}", before + results + after, PAGE.read_text())
        )


if __name__ == "__main__":
    main(sys.argv[1:])
