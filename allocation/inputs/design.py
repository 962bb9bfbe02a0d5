"""The checked data that every estimator starts from. None checks them again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..core.linalg import Array, Labels, lengths
from ..core.within import ABSORBED
from ..errors import AllocationError, count, require_distinct, require_few_coefficients
from .columns import Table
from .panel import Panel, effects_at
from .rows import PerRows, Rows


class Regressors(Protocol):
    """How to make X for new rows: from a formula, or from an array."""

    def matrix(self, new: Table) -> tuple[Array, pd.Index]:
        """Give X and its row labels. A row with an empty cell is all NaN."""
        ...


class NewRows(NamedTuple):
    """Rows to predict, with any absorbed levels and what those add to the mean."""

    X: Array
    labels: pd.Index
    levels: Sequence[Array] = ()
    offset: Array | float = 0.0


@dataclass(frozen=True, kw_only=True)
class Design:
    """The library's own copy of the rows used. Y, X and Z are net of any absorbed effects.

    Attributes:
        Y: The left sides, n × m, named by `equations`.
        X: The regressors, n × k, named by `terms`.
        Z: Any instruments, named by `instruments`.
        rows: Which of the caller's rows these are, with their weights and clusters.
        regressors: Makes X for new rows.
        written: The names of the columns that each term of a formula makes.
        booleans: The columns of a given X that were true and false.
        theta: Y ι = X θ holds exactly. None if the left sides need not add up.
        total: What the rows sum to, where that is one number.
        notes: Sentences that say which terms were left out, and how Y was rescaled.
        panel: The absorbed effects.
        rounding: The relative error of a column, by its name, where it was stored in single
            precision or absorbing has magnified it.
    """

    Y: Array
    X: Array
    Z: Array | None
    equations: tuple[str, ...]
    terms: tuple[str, ...]
    instruments: tuple[str, ...]
    rows: Rows
    regressors: Regressors
    written: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    booleans: frozenset[str] = frozenset()
    theta: Array | None = None
    total: float | None = None
    notes: tuple[str, ...] = ()
    panel: Panel | None = None
    rounding: Mapping[str, float] = field(default_factory=dict)

    @property
    def residual_df(self) -> int:
        """The number of rows, less the terms and the absorbed effects."""
        return len(self.X) - len(self.terms) - (self.panel.within.rank if self.panel else 0)

    def offset(self) -> Array | float:
        """What the absorbed effects took out of Y."""
        return effects_at(self.panel.Y_effects, self.panel.codes) if self.panel else 0.0

    def new_rows(self, new: Table, absorb: PerRows = None) -> NewRows:
        """Treat new rows as the sample's were."""
        X, index = self.regressors.matrix(new)
        if self.panel is None:
            if absorb is not None:
                raise AllocationError("The fit absorbed no effects. Leave out absorb=.")
            return NewRows(X, index)
        levels = self.panel.codes_of(new, absorb, index)
        X = X - effects_at(self.panel.X_effects, levels)
        return NewRows(X, index, levels, effects_at(self.panel.Y_effects, levels))

    def positive_total(self, model: str) -> float:
        """Return the total, for a model that needs shares and not amounts or changes."""
        if not (self.total and self.total > 0):
            raise AllocationError(
                f"{model} needs shares. To make them from amounts, pass normalize=True."
            )
        return self.total

    def columns_of(self, term: str, among: Sequence[str]) -> list[str]:
        """Find a term, or one of its columns, whatever its spacing."""
        known = {**self.written, **{name: (name,) for name in among}}
        squeezed = {name.replace(" ", ""): columns for name, columns in known.items()}
        found = known.get(term) or squeezed.get(term.replace(" ", "").strip("`"), ())
        return list(found) if {*found} <= {*among} else []

    def labels(self, names: Sequence[str], noun: str = "terms") -> Labels:
        """Describe some of the columns, for the check that they are independent."""
        rounding = np.array([self.rounding.get(name, 0) for name in names])
        return Labels(names, noun, rounding, self.written)


def checked(design: Design) -> Design:
    """Refuse a design that is too wide or too short, or whose names clash."""
    (n, m), k = design.Y.shape, max(len(design.terms), len(design.instruments))
    require_few_coefficients(k * m, f"{m:,} equations have {k:,} terms each")
    require_distinct(design.equations, "left side")
    require_distinct(design.terms, "term")
    if n <= k:
        wide = [f"'{t}' makes {len(c):,}." for t, c in design.written.items() if 2 * len(c) > k > 2]
        advice = " ".join([*wide, *design.rows.notes, "Use more rows or fewer terms."])
        raise AllocationError(
            f"Too few rows: {count(n)} for {k:,} terms, and at least {k + 1:,} are needed. {advice}"
        )
    return design


def without_effects(design: Design) -> Design:
    """Take any absorbed effects out of Y, X and Z, in place."""
    if not design.panel:
        return design
    within = design.panel.within
    n, k = len(design.X), max(len(design.terms), len(design.instruments))
    if n <= k + within.rank:
        raise AllocationError(
            f"Too few rows: {count(n)} for {k:,} terms and {within.rank:,} absorbed effects. Use "
            "more rows or fewer terms."
        )
    rounding: dict[str, float] = {}

    def remove(A: Array, names: Sequence[str]) -> tuple[list[Array], Array]:
        """Also mark the columns of which only rounding is left."""
        before, effects = lengths(A), within.remove(A)
        left = lengths(A) / np.maximum(before, 1e-300)
        stored = np.maximum(design.labels(names).rounding, ABSORBED / 1e4)
        rounding.update(zip(names, (stored / np.maximum(left, ABSORBED)).tolist(), strict=True))
        return effects, left <= np.maximum(ABSORBED, 10 * stored)

    Y_effects, fitted_exactly = remove(design.Y, design.equations)
    design.Y[:, fitted_exactly] = 0
    X_effects, absorbed = remove(design.X, design.terms)
    if design.Z is not None:
        absorbed = np.append(absorbed, remove(design.Z, design.instruments)[1])
    gone = np.array(design.terms + design.instruments)[absorbed].tolist()
    panel = replace(design.panel, X_effects=X_effects, Y_effects=Y_effects)
    if gone:
        raise AllocationError(
            f"The effects of {panel} absorb '{gone[0]}': nothing of it is left once they are taken "
            f"out. Remove '{design.labels(gone).term_of(gone[0])}', or absorb less."
        )
    return replace(design, panel=panel, rounding=rounding)
