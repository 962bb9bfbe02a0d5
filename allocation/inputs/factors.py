"""One factor of a formula, evaluated on the sample and then, in the same way, on new rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.lazy import Lazy
from ..core.linalg import LARGEST_EXACT_INTEGER, Array
from ..errors import AllocationError, listing, quote
from . import formula
from .columns import Columns
from .formula import Evaluated
from .scope import Scope
from .terms import Factor


@dataclass(frozen=True)
class FittedFactor:
    """A factor, with what it learnt from the sample.

    Attributes:
        factor: The factor.
        columns: The names of the columns that it reads.
        scope: The caller's functions and constants that it uses.
        state: Formulaic's record of its means and knots.
        categories: Those seen in the sample; None for numbers.
        is_row_by_row: Tells whether its value in a row depends on that row alone. None for
            a plain column.
    """

    factor: Factor
    columns: tuple[str, ...]
    scope: Scope
    state: dict[str, Any]
    categories: pd.Index | None = None
    is_row_by_row: Callable[[], bool] | None = None

    def evaluate(
        self, columns: Columns, n: int, check_width: Callable[[int], None] = lambda width: None
    ) -> Evaluated:
        """Compute the factor for n rows."""
        if self.factor.is_column:
            return formula.classify(_plain_column(self.columns[0], columns), n)
        makes_categories = self.factor.code.startswith("C(")
        series = {name: _as_series(columns[name], makes_categories) for name in self.columns}
        return formula.evaluate(
            self.factor, self.scope.names() | series, self.state, n, check_width
        )

    def evaluate_new(self, columns: Columns, index: pd.Index) -> Evaluated:
        """Compute the factor for new rows, if it means there what it meant in the sample."""
        self.require_row_by_row("mean something else in new data")
        evaluated = self.evaluate(columns, len(index))
        if self.categories is not None:
            require_seen(str(self.factor), pd.Index(pd.unique(evaluated.cells)), self.categories)
        elif evaluated.is_categorical:
            raise AllocationError(f"'{self.factor}' held numbers in the fit, and must do so here.")
        return evaluated

    def require_row_by_row(self, consequence: str) -> None:
        """Refuse a factor such as x − x.min()."""
        if self.is_row_by_row and not self.is_row_by_row():
            raise AllocationError(
                f"The term '{self.factor}' depends on the other rows, so it would {consequence}. "
                "Use center() or scale(), or compute it first, as a column."
            )


def fit(
    unfitted: FittedFactor, columns: Columns, index: pd.Index, check_width: Callable[[int], None]
) -> tuple[FittedFactor, Evaluated]:
    """Evaluate a factor on the sample, and keep what new rows will need."""
    evaluated, fitted = unfitted.evaluate(columns, len(index), check_width), unfitted
    if isinstance(evaluated.cells, pd.Series):
        ranks, categories = pd.factorize(evaluated.cells)
        if ranks.min() < 0:
            row = index[ranks.argmin()]
            raise AllocationError(f"'{fitted.factor}' gives no category for row {row}.")
        fitted = replace(fitted, categories=pd.Index(np.asarray(categories)))
    if fitted.factor.is_column:
        return fitted, evaluated

    cells = np.asarray(evaluated.cells).reshape(len(index), -1)
    order = ranks if evaluated.is_categorical else cells[:, 0]
    rows = np.array([0, order.argmin(), order.argmax(), len(index) - 1])
    samples = {name: columns[name][rows] for name in fitted.columns}
    return replace(fitted, is_row_by_row=Lazy(_same_alone, fitted, samples, cells[rows])), evaluated


def _same_alone(fitted: FittedFactor, samples: Columns, expected: Array) -> bool:
    """Test what a factor does: give it the first, last and extreme rows, one at a time."""
    for i, in_sample in enumerate(expected):
        try:
            row = {name: values[i : i + 1] for name, values in samples.items()}
            alone = np.asarray(fitted.evaluate(row, 1).cells).ravel()
        except AllocationError:
            return False
        if fitted.categories is not None or alone.shape != in_sample.shape:
            same = np.array_equal(alone, in_sample)
        else:
            same = np.allclose(alone, in_sample, rtol=0, atol=1e-10 * np.abs(expected).max())
        if not same:
            return False
    return True


def require_seen(name: str, found: pd.Index, seen: pd.Index) -> None:
    """Refuse categories that the fit has no coefficient for."""
    if len(new := found[seen.get_indexer(found) < 0]):
        kind = {"string": "text", "boolean": "True or False"}.get(seen.inferred_type, "labels")
        raise AllocationError(
            f"'{name}' has the category {listing(new)}, which the fit never saw. Use one of "
            f"{listing(seen)}, as {'numbers' if seen.dtype.kind in 'iuf' else kind}, or leave "
            "those rows out."
        )


def _plain_column(name: str, columns: Columns) -> Any:
    if columns[name].dtype.kind not in "fiubO":
        raise AllocationError(
            f"Column '{name}' holds neither real numbers nor labels. For dates, count the days "
            f"with I(({quote(name)} - pd.Timestamp('2000-01-01')).dt.days), "
            f"or write C({quote(name)})."
        )
    return columns[name]


def _as_series(values: Any, makes_categories: bool) -> pd.Series:
    """Wrap a column. For arithmetic, integers become floats where no digit is lost, since powers
    of integers overflow in silence."""
    is_arithmetic = values.dtype.kind in "iu" and not makes_categories
    if is_arithmetic and np.abs(values).max() <= LARGEST_EXACT_INTEGER:
        values = values.astype(float)
    # A copy, because the caller's function might write to it.
    return pd.Series(values, dtype=object if values.dtype == object else None, copy=True)
