"""Quantities derived from a fit, with their standard errors by the delta method."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from ..core.absorbed_errors import WithEffects
from ..core.covariance import Covariance
from ..core.linalg import Array
from ..errors import AllocationError
from ..inputs.columns import own_copy
from . import plots, tables
from .fit import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Names: TypeAlias = Sequence[str] | pd.Index
Quantity: TypeAlias = float | pd.Series | pd.DataFrame
# The step of a numerical derivative, in standard errors.
STEP = 1e-4
AXES = ("row", "column")
TESTS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high", "df")
UNKNOWN = (
    '"Unknown" means that the estimate rests on one cluster or one row, as with a single treated '
    "unit. The fit matches that unit exactly, so no residual shows its error. Compare the estimate "
    "with placebo estimates for the other units, or find more such units."
)


def labelled(values: Array, rows: Names, columns: Names) -> pd.DataFrame:
    """Label an array that nothing else holds. The frame gets its own copy of the labels."""
    return pd.DataFrame(values, _own_index(rows), _own_index(columns), copy=False)


def _own_index(names: Names) -> pd.Index:
    return own_copy(names) if isinstance(names, pd.Index) else pd.Index(names)


@dataclass(frozen=True, repr=False, eq=False)
class Estimate:
    """Derived quantities, with standard errors by the delta method.

    Attributes:
        estimate: A number, a series or a frame.
        se: The standard errors, in the same shape.
        axes: What ``tidy`` calls the rows and the columns.
        notes: Sentences that say which rows were left out, and how the rest were weighted.
    """

    estimate: Quantity
    se: Quantity
    axes: tuple[str, str]
    notes: tuple[str, ...]
    _J: Any  # Differentiates the cells, row by row. None if they are the coefficients.
    _covariance: Covariance | WithEffects

    @property
    def df(self) -> Quantity:
        """The degrees of freedom of each quantity's t distribution, in the same shape."""
        return shaped_like(self.estimate, np.where(np.isnan(np.ravel(self.se)), np.nan, self._df))

    @cached_property
    def _df(self) -> Array:
        return np.ravel(self._covariance.df_of(self._J))

    def delta(self, f: Callable[[Any], Quantity]) -> Estimate:
        """Find standard errors for any smooth function of these quantities, such as a difference.

        Args:
            f: Takes something shaped like ``estimate``, and returns a number, a series or a frame.

        Returns:
            An :class:`Estimate` of what `f` gives.

        Example:
            >>> import allocation as al
            >>> budget = al.datasets.load("budget_uk")
            >>> fit = al.ols("food + I(1 - food) ~ children", budget)
            >>> gap = fit.margins(budget, by="children").delta(lambda m: m.food[2] - m.food[1])
            >>> print(round(gap.se / fit.se.food["children"], 6))
            1.0
        """
        cells, errors = np.ravel(self.estimate), np.ravel(self.se)
        steps = np.where(errors > 0, STEP * errors, 1e-6 * np.abs(cells) + 1e-12)
        value, evaluate = checked_function(f, partial(shaped_like, self.estimate), cells)
        moves = (step * (np.arange(len(cells)) == i) for i, step in enumerate(steps))
        F = np.column_stack([_rise(evaluate, cells, move) for move in moves]) / steps
        J = F @ self._J
        J[np.abs(J) < 1e-7 * (np.abs(F) @ abs(self._J))] = 0  # What cancels is fixed.
        keeps_groups = self._by is not None and _outermost(value) == self._by
        axes = self.axes if keeps_groups else AXES
        return with_errors(value, J, self._covariance, axes, self.notes)

    def plot(self) -> Figure:
        """Draw 95% intervals: lines with bands over numeric groups, and otherwise points.

        Returns:
            A Matplotlib figure.
        """
        table = self.tidy()
        labels = list(table.columns[: table.columns.get_loc("estimate")])
        grouped = self._by is not None
        # The groups run along the axis. In a frame's table they follow the column's label.
        place = 1 if grouped and np.ndim(self.estimate) == 2 else 0
        along = labels.pop(place) if labels else None
        what = {"equation": "Prediction", "term": "Effect"}.get(self.axes[0], "Estimate")
        return plots.intervals(table, along, labels[::-1], what, joined=grouped)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """List the quantities, each with a test that it is zero and an interval.

        Args:
            level: The coverage of the intervals, between 0 and 1.

        Returns:
            A frame with a line for each quantity. Its ``statistic`` is the ``estimate`` over the
            ``std_error``, and ``p_value``, ``conf_low`` and ``conf_high`` follow from t(``df``).
        """
        b, errors, df = (np.ravel(np.asarray(A), "F") for A in (self.estimate, self.se, self.df))
        statistic = b / np.where(errors > 0, errors, np.nan)
        reach, tail = t_quantile(level, df) * errors, special.stdtr(df, -np.abs(statistic))
        columns = b, errors, statistic, 2 * tail, b - reach, b + reach, df
        return pd.DataFrame(self._labels() | dict(zip(TESTS, columns, strict=True)))

    def to_latex(self, digits: int | None = None) -> str:
        """Write a table for LaTeX's ``booktabs``.

        Args:
            digits: The number of decimals. Left out, each row has as many as it needs.

        Returns:
            The LaTeX source of a ``tabular``, as a string.
        """
        return tables.latex(self._stacked(digits), self.notes)

    def _labels(self) -> dict[Hashable, Any]:
        """Name each cell, column by column: by its column, any group, and its row."""
        frame = _as_frame(self.estimate)
        rows = frame.index[np.tile(np.arange(len(frame)), frame.shape[1])]
        labels: dict[Hashable, Any] = {}
        if np.ndim(self.estimate) == 2:
            labels[self.axes[1]] = frame.columns.repeat(len(frame))
        if self._by is not None:
            name = "group" if self._by in (*self.axes, *TESTS) else self._by
            labels[name] = rows.get_level_values(0)
            if rows.nlevels > 1:
                labels[self.axes[0]] = list(rows.droplevel(0))
        elif np.ndim(self.estimate):
            labels[self.axes[0]] = list(rows)
        return labels

    def _stacked(self, digits: int | None = None) -> pd.DataFrame:
        return tables.stacked(_as_frame(self.estimate), _as_frame(self.se), 3, digits)

    @property
    def _by(self) -> Hashable:
        """The name of the groups, or None. The outermost row label has a name only if it is one."""
        return None if self.axes == AXES else _outermost(self.estimate)

    def __repr__(self) -> str:
        return "\n".join([self._stacked().to_string(), *self.notes])

    def _repr_html_(self) -> str:
        return tables.html(self._stacked(), "", self.notes)


def _as_frame(quantity: Quantity) -> pd.DataFrame:
    if isinstance(quantity, pd.DataFrame):
        return quantity
    series = quantity if isinstance(quantity, pd.Series) else pd.Series({"": quantity})
    return series.to_frame("estimate" if series.name is None else series.name)


def _outermost(quantity: Quantity) -> Hashable:
    return _as_frame(quantity).index.names[0]


def t_quantile(level: float, df: Array) -> Array:
    """The number of standard errors on each side of an interval."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise AllocationError(f"level={level!r} must lie between 0 and 1, as 0.95 does.")
    return special.stdtrit(df, (1 + level) / 2)


def with_errors(
    value: Quantity,
    J: Array,
    covariance: Covariance | WithEffects,
    axes: tuple[str, str] = AXES,
    notes: tuple[str, ...] = (),
) -> Estimate:
    """Finish the delta method. J differentiates the cells of `value`, row by row, in c."""
    errors = np.sqrt(covariance.known_variances(J))
    unknown = [UNKNOWN] if np.isnan(errors).any() else []
    notes = (*(note for note in notes if note != UNKNOWN), *unknown)
    return Estimate(value, shaped_like(value, errors), axes, notes, J, covariance)


def shaped_like(value: Quantity, cells: Array) -> Quantity:
    """Give some cells, listed row by row, the labels of `value`."""
    if isinstance(value, pd.DataFrame):
        return labelled(cells.reshape(value.shape), value.index, value.columns)
    if isinstance(value, pd.Series):
        return pd.Series(cells, _own_index(value.index), name=value.name)
    return float(cells[0])


def differentiate(f: Callable[[Array], Quantity], fit: Fit) -> Array:
    """Find J by central differences. Steps are taken in c, so the terms' units do not matter."""
    B, covariance, k = fit.parameters, fit.covariance, fit.covariance.T.shape[1]
    steps = STEP * np.sqrt(np.abs((covariance.classical or covariance).of_c().diagonal()))
    J = np.zeros((np.size(f(B)), len(steps)))
    for i in np.flatnonzero(steps > 1e-12 * steps.max()):
        move = np.zeros_like(B)
        move[:, i // k] = steps[i] * covariance.T[:, i % k]
        J[:, i] = _rise(f, B, move) / steps[i]
    return J


def _rise(f: Callable[[Array], Quantity], at: Array, move: Array) -> Array:
    return (np.ravel(f(at + move)) - np.ravel(f(at - move))) / 2


def checked_function(
    f: Callable[[Any], Quantity], label: Callable[[Array], Quantity], at: Array
) -> tuple[Quantity, Callable[[Array], Quantity]]:
    """Give the value of the caller's function, and the function as one of plain arrays."""
    if not callable(f):
        raise AllocationError("delta needs a function, such as lambda table: table.iloc[1] * 2.")

    def evaluate(cells: Array) -> Quantity:
        return _as_quantity(f(label(cells.copy())))

    # The cells move unevenly, so that a difference changes. Rounding can swallow the smaller move.
    uneven = np.sin(np.arange(1, at.size + 1)).reshape(at.shape)
    moves = (size * uneven * (np.abs(at) + size) for size in (1e-9, 1e-4))
    if not any(_rise(evaluate, at, move).any() for move in moves):
        raise AllocationError(
            "The function does not change with its argument, so it has no error. Compute the "
            "quantity from that argument. For predicted shares with errors, use .margins()."
        )
    return evaluate(at), evaluate


def _as_quantity(value: object) -> Quantity:
    """Check what the caller's function gave."""
    try:
        cells = np.asarray(value, dtype=float)
    except (TypeError, ValueError):
        cells = np.empty(0)
    if not (cells.size and cells.ndim <= 2 and np.isfinite(cells).all()):
        raise AllocationError(
            "The function must return a finite number, or a series or frame of them, at the "
            f"estimate and near it. It gave {str(value)[:200]}"
        )
    if isinstance(value, pd.Series | pd.DataFrame):
        return value.astype(float)
    return (float, pd.Series, pd.DataFrame)[cells.ndim](cells)
