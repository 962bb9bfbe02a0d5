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
from ..core.lazy import Lazy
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
        axes: What ``tidy`` calls the rows and the columns.
    """

    estimate: Quantity
    se: Quantity
    _df: Callable[[], Array]
    axes: tuple[str, str] = ("row", "column")

    @property
    def df(self) -> Quantity:
        """The degrees of freedom of each quantity's t distribution, in the same shape."""
        return shaped_like(
            self.estimate, np.where(np.isnan(np.ravel(self.se)), np.nan, np.ravel(self._df()))
        )

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """List the quantities, each with a test that it is zero and an interval.

        Args:
            level: The coverage of the intervals, between 0 and 1.

        Returns:
            A frame with a line for each quantity. Its ``statistic`` is the ``estimate`` over the
            ``std_error``, and ``p_value``, ``conf_low`` and ``conf_high`` follow from t(``df``).
        """
        estimate, se = self._frames()
        labels = {}
        if np.ndim(self.estimate) == 2:
            labels[self.axes[1]] = estimate.columns.repeat(len(estimate))
        if np.ndim(self.estimate):
            labels[self.axes[0]] = list(estimate.index) * estimate.shape[1]
        b, errors, df = (np.ravel(np.asarray(A), order="F") for A in (estimate, se, self.df))
        statistic = b / np.where(errors > 0, errors, np.nan)
        reach, tail = t_quantile(level, df) * errors, special.stdtr(df, -np.abs(statistic))
        columns = {"estimate": b, "std_error": errors, "statistic": statistic, "p_value": 2 * tail}
        interval = {"conf_low": b - reach, "conf_high": b + reach}
        return pd.DataFrame(labels | columns | interval | {"df": df})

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


def t_quantile(level: float, df: Array) -> Array:
    """The number of standard errors on each side of an interval."""
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise AllocationError(f"level={level!r} must lie between 0 and 1, as 0.95 does.")
    return special.stdtrit(df, (1 + level) / 2)


def with_errors(
    value: Quantity, J: Array, covariance: Covariance, axes: tuple[str, str] = ("row", "column")
) -> Estimate:
    """Finish the delta method. J differentiates the cells of `value`, row by row, in c."""
    se = shaped_like(value, np.sqrt(covariance.known_variances(J)))
    return Estimate(value, se, Lazy(covariance.df_of, J), axes)


def shaped_like(value: Quantity, cells: Array) -> Quantity:
    """Give some cells, listed row by row, the labels of `value`."""
    if isinstance(value, pd.DataFrame):
        return labelled(cells.reshape(value.shape), value.index, value.columns)
    if isinstance(value, pd.Series):
        return pd.Series(cells, _own_index(value.index), name=value.name)
    return float(cells[0])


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
