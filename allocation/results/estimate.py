"""Quantities derived from a fit, with their standard errors by the delta method."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special

from ..core.covariance import Covariance
from ..core.linalg import Array
from ..errors import AllocationError
from ..inputs.columns import own_copy
from . import tables

Names: TypeAlias = Sequence[str] | pd.Index
Quantity: TypeAlias = float | pd.Series | pd.DataFrame
# The step of a numerical derivative, in standard errors.
STEP = 1e-4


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
        df: The degrees of freedom of the t distribution in intervals.
        inflation: What intervals multiply a variance by, as the fit's own do.
        axes: What ``tidy`` calls the rows and the columns.
    """

    estimate: Quantity
    se: Quantity
    df: float = np.inf
    inflation: float = 1.0
    axes: tuple[str, str] = ("row", "column")

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """List the quantities, each with a test that it is zero and an interval.

        Args:
            level: The coverage of the intervals, between 0 and 1.

        Returns:
            A frame with a row for each quantity, with its labels and then ``estimate``,
            ``std_error``, ``statistic``, ``p_value``, ``conf_low`` and ``conf_high``.
        """
        estimate, se = self._frames()
        labels = {
            self.axes[1]: [name for name in estimate.columns for _ in estimate.index],
            self.axes[0]: list(estimate.index) * estimate.shape[1],
        }
        labels = dict(list(labels.items())[2 - np.ndim(self.estimate) :])
        b, errors = (table.to_numpy().ravel(order="F") for table in (estimate, se))
        statistic = b / np.where(errors > 0, errors, np.nan)
        reach = t_quantile(level, self.df) * np.sqrt(self.inflation) * errors
        tail = special.stdtr(self.df, -np.abs(statistic) / np.sqrt(self.inflation))
        columns = {"estimate": b, "std_error": errors, "statistic": statistic, "p_value": 2 * tail}
        return pd.DataFrame(labels | columns | {"conf_low": b - reach, "conf_high": b + reach})

    def to_latex(self, digits: int | None = None) -> str:
        """Write a table for LaTeX's ``booktabs``.

        Args:
            digits: The number of decimals. Left out, each row has as many as it needs.

        Returns:
            The LaTeX source of a ``tabular``, as a string.
        """
        return tables.latex(tables.stacked(*self._frames(), 3, digits), [])

    def _frames(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        def as_frame(quantity: Quantity) -> pd.DataFrame:
            if isinstance(quantity, pd.DataFrame):
                return quantity
            series = quantity if isinstance(quantity, pd.Series) else pd.Series({"": quantity})
            return series.to_frame("estimate" if series.name is None else series.name)

        return as_frame(self.estimate), as_frame(self.se)

    def __repr__(self) -> str:
        return tables.stacked(*self._frames(), 3).to_string()

    def _repr_html_(self) -> str:
        return tables.html(tables.stacked(*self._frames(), 3))


def t_quantile(level: float, df: float) -> float:
    """The number of standard errors on each side of an interval."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise AllocationError(f"level={level!r} must lie between 0 and 1, as 0.95 does.")
    return float(special.stdtrit(df, (1 + level) / 2))


def with_errors(
    value: Quantity, J: Array, covariance: Covariance, axes: tuple[str, str] = ("row", "column")
) -> Estimate:
    """Finish the delta method. J differentiates the cells of `value`, row by row, in c."""
    errors = np.sqrt(covariance.variances_of(J)).reshape(np.shape(value))
    if isinstance(value, pd.DataFrame):
        se = labelled(errors, value.index, value.columns)
    elif isinstance(value, pd.Series):
        se = pd.Series(errors, _own_index(value.index), name=value.name)
    else:
        se = float(errors)
    return Estimate(value, se, covariance.df, covariance.inflation, axes)


def differentiate(f: Callable[[Array], Quantity], B: Array, covariance: Covariance) -> Array:
    """Find J by central differences. Steps are taken in c, so the terms' units do not matter."""
    k = covariance.T.shape[1]
    steps = STEP * np.sqrt(np.abs((covariance.classical or covariance).of_c().diagonal()))
    J = np.zeros((np.size(f(B)), len(steps)))
    for i in np.flatnonzero(steps > 1e-12 * steps.max()):
        move = np.zeros_like(B)
        move[:, i // k] = steps[i] * covariance.T[:, i % k]
        J[:, i] = (np.ravel(f(B + move)) - np.ravel(f(B - move))) / (2 * steps[i])
    return J


def as_quantity(value: object) -> Quantity:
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
