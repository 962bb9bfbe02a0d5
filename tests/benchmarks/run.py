"""Time the library beside its peers: uv run --group benchmark python tests/benchmarks/run.py

It prints every timing, and rewrites the manual's summary. Give words, such as "iv", "methods" or
"growth", to print only the parts whose names contain them.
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
    """A comparison. Shapes are (rows, terms, shares, levels, symmetric), each with its goal."""

    name: str
    calls: object
    small: tuple[tuple, float]
    large: tuple[tuple, float]
    interfaces: tuple[bool, ...] = (True, False)


SMALL, LARGE = ((700, 6, 4), 2), ((300_000, 14, 7), 3)
FEW_YEARS, MANY_ITERATIONS = ((40, 6, 5), 2), ((80_000, 10, 9), 200)
FORMULA = (True,)
JOBS = [
    Job("`ols`", peers.ols, SMALL, LARGE),
    Job("`ols`, many shares", peers.ols, ((900, 5, 30), 2), ((100_000, 5, 40), 1.5)),
    Job("`ols`, transformed terms", peers.transformed, ((700, 6, 4), 1), LARGE, FORMULA),
    Job("`ols`, HC1", partial(peers.robust_ols, "hc1"), SMALL, LARGE),
    Job("`ols`, clustered", partial(peers.robust_ols, "cluster"), SMALL, LARGE),
    Job("`ols`, HAC", partial(peers.robust_ols, "hac"), SMALL, LARGE),
    Job("`ols`, absorbed", peers.panel, ((5000, 4, 5), 5), ((10**6, 4, 5), 3)),
    Job("`partial_out`", peers.partial_out, SMALL, ((150_000, 45, 4, 40), 3), FORMULA),
    Job("`iv`", peers.iv, SMALL, (LARGE[0], 10)),
    Job("Restricted `sur`", partial(peers.sur, False), FEW_YEARS, MANY_ITERATIONS),
    Job("Restricted 3SLS", partial(peers.sur, True), FEW_YEARS, MANY_ITERATIONS),
    Job("`sur`, AR(1)", peers.ar1, ((150, 3, 2), 2), ((30_000, 5, 2), 3)),
    Job("`translog`", partial(peers.demand, False), FEW_YEARS, MANY_ITERATIONS, FORMULA),
    Job("`la_aids`", partial(peers.demand, True), FEW_YEARS, MANY_ITERATIONS, FORMULA),
    Job("`aids`", partial(peers.aids, False), ((4847, 11, 9), 3), ((10**5, 11, 9), 3), FORMULA),
    Job(
        "`aids`, quadratic",
        partial(peers.aids, True),
        ((4847, 11, 9), 3),
        ((10**5, 11, 9), 3),
        FORMULA,
    ),
    Job("`fractional_logit`", peers.fractional_logit, SMALL, ((150_000, 9, 7), 5)),
    Job("`dirichlet`", peers.dirichlet, ((700, 6, 2), 2), ((150_000, 9, 2), 3)),
]


def timed(call):
    """Return the best time of as many runs as start within half a second, and the output."""
    times = []
    gc.collect()
    time.sleep(0.2)  # Lets the previous call's BLAS threads go to sleep.
    end = time.perf_counter() + 0.5
    while not times or time.perf_counter() < end or (len(times) == 1 and times[0] < 5):
        start = time.perf_counter()
        output = call()
        times.append(time.perf_counter() - start)
    return min(times), output() if callable(output) else output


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
    for shape, goal in (job.small, job.large):
        ratio = lowest_ratio(job, shape)
        shown = f"{ratio:.{1 if ratio < 100 else 0}f}"
        cells += [size(shape), shown if ratio >= goal else f"**{shown}** (goal {goal:g})"]
    return cells


def methods():
    """Time the calls that have no direct peer."""
    for shape in (SMALL[0], (100_000, 14, 7)):
        s, p = Sample(*shape), Sample(shape[0], shape[2] + 1, shape[2], symmetric=True)
        fit, clustered = al.ols(*s.model(True)), al.ols(*s.model(True), groups="group")
        demand = al.la_aids(p.data, p.shares, p.prices, "spend")
        for name, call in {
            "predict": partial(fit.predict, s.data),
            "forecast": partial(fit.forecast, s.data),
            "wald, classical": partial(fit.wald, "x2"),
            "wald, clustered": partial(clustered.wald, "x2"),
            "portmanteau(8)": partial(fit.portmanteau, 8),
            "delta": partial(fit.delta, lambda coef: coef.iloc[1] / coef.iloc[0]),
            "elasticities": partial(demand.elasticities, "marshallian"),
            "effects": al.fractional_logit(*s.model(True)).effects,
        }.items():
            print(f"{name}, {size(shape)}: {1000 * timed(call)[0]:,.2f} ms", flush=True)


def growth():
    """Print time and memory up to ten million rows, and return the most memory over the input."""
    rng, ratios = np.random.default_rng(0), []
    for n in (10**5, 10**6, 10**7):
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
    if wanted("methods"):
        methods()
    memory = growth() if wanted("growth") else None
    if not words:
        rows = [["", "Small", "Ratio", "Large", "Ratio"], ["---"] * 5, *rows]
        results = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        results += (
            f"\nFor fits to arrays of up to ten million rows, "
            f"peak memory is at most {memory:.1f} times the input.\n"
        )
        results += f"Measured on {machine()}.\n"
        before, after = "% Results.\n\n", "\n% End of results."
        PAGE.write_text(
            re.sub(f"(?s){before}.*{after}", before + results + after, PAGE.read_text())
        )


if __name__ == "__main__":
    main(sys.argv[1:])
