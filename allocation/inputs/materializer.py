"""Formulaic's step from columns to a matrix, cut in two so that factors can be checked first."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.materializers import PandasMaterializer
from formulaic.parser.types import Factor, Term
from formulaic.utils.stateful_transforms import stateful_eval

from ..core.linalg import LARGEST_EXACT_INTEGER, Array
from ..errors import AllocationError, quote
from . import formula, scope
from .columns import Columns
from .formula import alias, term_name, written

# A factor's values: a series of categories, or an array of numbers or booleans.
Cells: TypeAlias = pd.Series | Array


class Materializer(PandasMaterializer):
    """Evaluates and encodes factors, on columns that have been read already."""

    INTERFACE_EXPLICIT_OVERRIDES = False

    def __init__(self, n: int, own: Mapping[str, Any]) -> None:
        super().__init__(pd.DataFrame(index=range(n)), scope.context(own))

    def evaluate(
        self, factors: Collection[Factor], columns: Columns, spec: ModelSpec
    ) -> dict[Factor, Cells]:
        """Compute each factor that has no value yet. Any mean or knot goes into `spec`."""
        self.columns = columns
        values = {}
        for factor in factors:
            try:
                with np.errstate(all="ignore"):  # An infinite cell is reported later, with its row.
                    values[factor] = _cells(self._evaluate_factor(factor, spec, set()).values)
                if (size := len(values[factor])) != self.nrows:
                    raise ValueError(f"it has {size:,} values for {self.nrows:,} rows")
            except Exception as error:  # A term is the caller's code, and can raise anything.
                reason = f"'{factor.expr}' cannot be computed: {error.__cause__ or error}"
                raise AllocationError(f"The term {written(reason).rstrip('.')}.") from error
        return values

    def encode(
        self, spec: ModelSpec, values: dict[Factor, Cells]
    ) -> tuple[dict[Term, dict[str, Any]], ModelSpec]:
        """Make each term's named columns, and a spec that will treat new rows alike."""
        numbers = all(isinstance(v, np.ndarray) and v.ndim == 1 for v in values.values())
        if numbers and all(term.degree <= 1 for term in spec.formula):  # Nothing needs encoding.
            return {t: {term_name(t): values.get(t.factors[0], 1)} for t in spec.formula}, spec
        try:
            with np.errstate(all="ignore"):
                table = self.get_model_matrix(spec)
        except Exception as error:  # Contrasts are the caller's code too.
            reason = written(str(error))
            raise AllocationError(f"The terms cannot be turned into columns: {reason}") from error
        parts = table.model_spec.structure
        return {p.term: {written(c): table[c] for c in p.columns} for p in parts}, table.model_spec

    def _lookup(self, name: str) -> tuple[Any, set[Any]]:
        return _as_factor(self.columns[written(name)], self.nrows, quote(written(name))), set()

    def _evaluate(self, expr: str, metadata: Any, spec: ModelSpec) -> tuple[Any, set[Any]]:
        # Only the factor's own columns are in view, so one named C does not hide C() elsewhere.
        names = {*formula.names_in(expr).variables} & {*self.columns}
        own = {alias(name): _as_series(self.columns[name], expr.startswith("C(")) for name in names}
        value = stateful_eval(expr, {**self.context, **own}, None, spec.transform_state, spec)
        if isinstance(value, dict) or np.ndim(value) == 2 or _is_category(value):
            return value, set()
        return _as_factor(getattr(value, "__wrapped__", value), self.nrows, "date"), set()


def _as_series(values: Any, makes_categories: bool) -> pd.Series:
    """Wrap a column. For arithmetic, integers become floats where no digit is lost, since powers
    of integers overflow in silence."""
    is_arithmetic = values.dtype.kind in "iu" and not makes_categories
    if is_arithmetic and np.abs(values).max() <= LARGEST_EXACT_INTEGER:
        values = values.astype(float)
    # A copy, because the caller's function might write to it.
    return pd.Series(values, dtype=object if values.dtype == object else None, copy=True)


def _as_factor(column: Any, n: int, name: str) -> Cells:
    """Put one column in the form from which formulaic tells categories from numbers."""
    if not hasattr(column, "dtype") or np.ndim(column) == 0:
        column = np.full(n, column) if np.ndim(column) == 0 else np.asarray(column)
    if column.dtype.kind in "OU":
        return pd.Series(column, dtype=None if column.dtype == "category" else object)
    if column.dtype.kind not in "fiub":
        raise ValueError(
            "it holds neither real numbers nor labels. For dates, count the days with "
            f"I(({name} - pd.Timestamp('2000-01-01')).dt.days), or write C({name})"
        )
    return np.asarray(column, dtype=bool if column.dtype == bool else float)


def _is_category(value: Any) -> bool:
    metadata = getattr(value, "__formulaic_metadata__", None)
    return metadata is not None and metadata.kind is Factor.Kind.CATEGORICAL


def _cells(value: Any) -> Cells:
    plain = value.__wrapped__
    if _is_category(value):
        return pd.Series(plain)
    return np.column_stack(list(plain.values())) if isinstance(plain, dict) else np.asarray(plain)
