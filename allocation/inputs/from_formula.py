"""Terms and a data frame, turned into a Design."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError
from . import matrix, scope
from .columns import (
    Columns,
    Table,
    as_floats,
    as_frame,
    column,
    holds_numbers,
    is_single_precision,
    keep,
    read,
)
from .design import Design, checked
from .factors import FittedFactor, require_seen
from .matrix import Layout
from .rows import PerRow, PerRows, Rows, select
from .summary_row import refuse_summary_row
from .terms import Terms, common_terms, factors, term_name


class DerivedColumn(Protocol):
    """A column that a model computes from others, such as a price index."""

    @property
    def name(self) -> str: ...
    @property
    def sources(self) -> Sequence[str]: ...
    def fitted_to(self, columns: Columns, rows: Rows) -> "DerivedColumn": ...
    def values(self, columns: Columns) -> Array: ...


@dataclass(frozen=True)
class FormulaRegressors:
    """Makes X for new rows, by reading the same columns in the same way.

    Attributes:
        layout: How the columns become X.
        dtypes: The type that each column had, once read.
        numeric: The columns in which text stands for numbers.
        derived: A column to compute from the others.
        sample: A copy of the columns themselves, if the model asked to keep them.
    """

    layout: Layout
    dtypes: dict[str, Any]
    numeric: frozenset[str]
    derived: DerivedColumn | None
    sample: Columns

    def matrix(self, new: Table) -> tuple[Array, pd.Index]:
        """Give X and its row labels. A row with an empty cell is all NaN."""
        data = as_frame(new)
        stored = {name: column(data, name) for name in self.dtypes}
        columns, empty = read(stored, self.numeric)
        kept = ~np.logical_or.reduce([np.zeros(len(data), bool), *empty.values()])
        if len(data) and not empty:
            return self._complete_rows(keep(columns, None), data.index), data.index
        X = np.full((len(data), len(self.layout.column_names)), np.nan)
        if kept.any():
            X[kept] = self._complete_rows(keep(columns, kept), data.index[kept])
        return X, data.index

    def columns_of(self, term: str) -> tuple[str, ...]:
        """Name the columns that a term of the formula makes, if it is one."""
        written = [term_name(each).replace(" ", "") for each in self.layout.terms]
        return dict(zip(written, self.layout.names, strict=True)).get(term.replace(" ", ""), ())

    def _complete_rows(self, columns: Columns, index: pd.Index) -> Array:
        columns = {name: _converted(name, v, self.dtypes[name]) for name, v in columns.items()}
        if self.derived:
            columns[self.derived.name] = self.derived.values(columns)
        return self.layout.matrix(columns, index)


def _converted(name: str, values: Any, dtype: Any) -> Any:
    """Give a new column the sample's type, where that changes no meaning."""
    if isinstance(dtype, pd.CategoricalDtype):
        values = np.asarray(values)
        require_seen(name, pd.Index(pd.unique(values)), dtype.categories)
        return pd.Categorical(values, dtype=dtype)
    if dtype.kind == "b" and values.dtype.kind in "fiu" and np.isin(values, (0, 1)).all():
        return values.astype(bool)
    if dtype.kind in "fiu" and values.dtype.kind == "b":
        return values.astype(dtype)
    return values


def design_from_terms(
    left: Terms,
    right: Terms,
    data: Table,
    *,
    instruments: Terms | None = None,
    weights: PerRow = None,
    groups: PerRows = None,
    absorb: PerRows = None,
    priority: Terms | None = None,
    derived: DerivedColumn | None = None,
    reserved: Collection[str] = (),
    keep_sample: bool = False,
) -> Design:
    """Read a model whose left sides need not add up.

    Args:
        priority: The right terms, in the order in which they claim dummies.
        derived: A column that the terms may use, though the data lack it.
        reserved: Built-in names that the caller's own cannot replace.
        keep_sample: Keep the columns that X is made from, as effects need.
    """
    data = as_frame(data)
    if repeated := common_terms(left, right):
        raise AllocationError(f"'{repeated[0]}' is on both sides of the model. Remove it from one.")
    derived_names, sources = ({derived.name}, derived.sources) if derived else (set(), ())
    available = {*map(str, data.columns), *data.index.names, *derived_names}
    callers = scope.callers_names(reserved)
    on_left, on_right, on_instruments = (
        _resolved(terms, available, callers, len(data))
        for terms in (left, right, instruments or ())
    )

    def columns_of(side: list[FittedFactor]) -> list[str]:
        return [name for each in side for name in each.columns if name not in derived_names]

    every_factor = [*on_left, *on_right, *on_instruments]
    stored = {name: column(data, name) for name in [*columns_of(every_factor), *sources]}
    shares = {each.columns[0] for each in on_left if each.factor.is_column}
    numeric = frozenset({*shares, *sources, *_used_as_numbers(every_factor, stored)})
    columns, empty = read(stored, numeric)
    rows = select(data.index, empty, weights, groups, absorb, data)

    # A single left side could match by chance, so then the regressors must agree.
    summed = [name for name in dict.fromkeys(columns_of(on_left)) if name in numeric]
    summed = summed if len(summed) > 1 else [name for name in columns if name in numeric]
    amounts = [as_floats(columns[name]) for name in summed if columns[name].dtype.kind in "fiu"]
    refuse_summary_row(amounts, rows, data.index, data)

    columns = keep(columns, rows.kept)
    dtypes = {name: columns[name].dtype for name in [*columns_of(on_right), *sources]}
    if derived:
        derived = derived.fitted_to(columns, rows)
        columns[derived.name] = derived.values(columns)
    absorbs = bool(rows.absorbed)
    Y, Y_layout = matrix.build(left, on_left, columns, rows)
    X, X_layout = matrix.build(right, on_right, columns, rows, Y.shape[1], priority, absorbs)
    Z, Z_layout = None, None
    if instruments is not None:
        Z, Z_layout = matrix.build(
            instruments, on_instruments, columns, rows, Y.shape[1], None, absorbs
        )

    single = {name for name, values in stored.items() if is_single_precision(values)}
    sample = {name: columns[name].copy() for name in dtypes} if keep_sample else {}
    design = Design(
        Y=Y,
        X=X,
        Z=Z,
        equations=Y_layout.column_names,
        terms=X_layout.column_names,
        instruments=Z_layout.column_names if Z_layout else (),
        rows=rows,
        regressors=FormulaRegressors(X_layout, dtypes, numeric, derived, sample),
        single_precision=_made_from(single, [Y_layout, X_layout, Z_layout]),
    )
    return checked(design, _widest_term(X_layout))


def to_absorb(after_bar: list[str], absorb: PerRows) -> PerRows:
    """Take the absorbed columns from the formula, or from the keyword."""
    if after_bar and absorb is not None:
        raise AllocationError("Name the absorbed columns after | or in absorb=, and not in both.")
    return after_bar or absorb


def _resolved(
    terms: Terms, available: Collection[str], callers: Mapping[str, Any], n: int
) -> list[FittedFactor]:
    found = {factor: scope.resolve(factor, available, callers, n) for factor in factors(terms)}
    return [FittedFactor(f, tuple(names), own, state={}) for f, (names, own) in found.items()]


def _used_as_numbers(every_factor: list[FittedFactor], stored: Mapping[str, pd.Series]) -> set[str]:
    """Name the columns that hold numbers, perhaps as text, and that some factor reads as such."""
    used = {
        name for each in every_factor for name in each.columns if name not in each.factor.labels
    }
    return {name for name in used & set(stored) if holds_numbers(stored[name])}


def _made_from(sources: set[str], layouts: Sequence[Layout | None]) -> frozenset[str]:
    """Name the columns of the matrices that draw on these columns of the data."""
    return frozenset(
        name
        for layout in filter(None, layouts)
        for term, names in zip(layout.terms, layout.names, strict=True)
        if any(sources.intersection(factor.variables) for factor in term)
        for name in names
    )


def _widest_term(layout: Layout) -> str:
    term, names = max(zip(layout.terms, layout.names, strict=True), key=lambda pair: len(pair[1]))
    return f"'{term_name(term)}' alone makes {len(names):,}." if len(names) > 1 else ""
