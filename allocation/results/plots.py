"""Pictures of a result. Matplotlib is imported at the first drawing."""

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..errors import AllocationError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PANELS = 36
MOST_LABELS = 60
MOST_VECTOR_POINTS = 5000
# Names are text: a dollar sign must not start mathematics.
AS_TEXT = {"parse_math": False, "usetex": False}


def _panels(count: int, height: float) -> tuple["Figure", Any]:
    import matplotlib.pyplot as plt

    if count > MOST_PANELS:
        raise AllocationError(
            f"{count} panels is past the limit of {MOST_PANELS}. Choose terms= or, for an "
            "Estimate, pick a part with .delta(), as in .delta(lambda table: table.iloc[:, 0])."
        )
    across = min(count, 2 if count == 4 else 3)
    down = math.ceil(count / across)
    size = (2.5 + 1.7 * across, height * down)
    figure, axes = plt.subplots(down, across, figsize=size, squeeze=False, layout="constrained")
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, axes.flat[:count]


def intervals(
    tidy: pd.DataFrame, along: str | None, panels: list[str], what: str, joined: bool = False
) -> "Figure":
    """Draw estimates `along` one label, in a panel for each value of some others."""
    parts = list(tidy.groupby(panels, sort=False)) if panels else [((), tidy)]
    drawn = [(", ".join(map(str, key)), along, rows) for key, rows in parts]
    return _draw(drawn, what, joined)


def coefficients(tidy: pd.DataFrame, terms: dict[str, list[str]]) -> "Figure":
    """Draw a coefficient across the equations, and a term of many columns along its levels."""
    drawn = []
    for term, columns in terms.items():
        rows = tidy[tidy.term.isin(columns)]
        if len(columns) == 1:
            drawn.append((term, "equation", rows))
            continue
        levels = rows.term.str.findall(r"\[(?:T\.)?([^]]*)\]").str.join(", ")
        numbers = pd.to_numeric(levels, errors="coerce")
        rows = rows.assign(**{term: levels if numbers.hasnans else numbers})
        drawn += [(name, term, part) for name, part in rows.groupby("equation", sort=False)]
    return _draw(drawn, "Coefficient", joined=False)


def _draw(drawn: list[tuple[str, Any, pd.DataFrame]], what: str, joined: bool) -> "Figure":
    places = [rows[along] if along else pd.Series([""]) for _, along, rows in drawn]
    most = max((len(x) for x in places if x.dtype.kind not in "fiuM"), default=0)
    if most > MOST_LABELS:
        raise AllocationError(
            f"{most:,} labels are too many to draw on one axis, which takes {MOST_LABELS}. Merge "
            "some, or make them numbers."
        )
    figure, axes = _panels(len(drawn), 1.1 + 0.27 * most if most else 2.3)
    for ax, (title, along, rows), x in zip(axes, drawn, places, strict=True):
        reach, scale = rows.conf_high - rows.estimate, f"{what}, 95% interval"
        ax.set_title(title, **AS_TEXT)
        if x.dtype.kind not in "fiuM":
            ax.errorbar(rows.estimate, range(len(x)), xerr=reach, fmt="o", markersize=4)
            ax.set_yticks(range(len(x)), list(map(str, x)), **AS_TEXT)
            ax.set(xlabel=scale, ylim=(len(x) - 0.5, -0.5))
        elif joined and len(x) > 1:
            ax.plot(x, rows.estimate)
            ax.fill_between(x, rows.conf_low, rows.conf_high, alpha=0.25, linewidth=0)
        else:
            ax.errorbar(x, rows.estimate, yerr=reach, fmt="o", markersize=4)
        if x.dtype.kind in "fiuM":
            ax.set_xlabel(along, **AS_TEXT)
            ax.set_ylabel(scale)
        if not joined:
            (ax.axhline if x.dtype.kind in "fiuM" else ax.axvline)(0, color="0.5", linewidth=0.8)
        if x.dtype.kind != "M":
            ax.locator_params(axis="x", nbins=4, integer=x.dtype.kind in "iu")
    return figure


def added_variable(coef: pd.DataFrame, resid: pd.DataFrame, partialled: pd.DataFrame) -> "Figure":
    """Draw each left side against each term, both net of all the other terms."""
    pairs = [(equation, term) for equation in coef.columns for term in coef.index]
    figure, axes = _panels(len(pairs), 3 if len(pairs) == 1 else 2.4)
    for ax, (equation, term) in zip(axes, pairs, strict=True):
        x, slope = partialled[term].to_numpy(), coef.loc[term, equation]
        y = slope * x + resid[equation].to_numpy()
        ax.plot(x, y, ".", alpha=0.4, markeredgewidth=0, rasterized=len(x) > MOST_VECTOR_POINTS)
        ax.plot([x.min(), x.max()], [slope * x.min(), slope * x.max()], color="C1")
        ax.set_title(f"Slope {slope:.3g}")
        ax.set_xlabel(f"{term}, residual", **AS_TEXT)
        ax.set_ylabel(f"{equation}, residual", **AS_TEXT)
    return figure
