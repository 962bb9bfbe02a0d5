"""Terms and a data frame, turned into a Design: pick, read, choose the rows, make the matrices."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError
from . import columns, formula, matrix, scope
from .columns import Columns, Table
from .design import Design, checked
from .formula import INTERCEPT, Term, Terms, factors, term_name, variables
from .matrix import Side
from .panel import Panel
from .rows import PerRows, Rows, select
from .summary_row import refuse_summary_row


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
        side: How the columns become X.
        dtypes: The type that each column had, once read.
        numeric: The columns in which text stands for numbers.
        derived: A column to compute from the others.
    """

    side: Side
    dtypes: dict[str, Any]
    numeric: set[str]
    derived: DerivedColumn | None

    def matrix(self, new: Table) -> tuple[Array, pd.Index]:
        """Give X and its row labels. A row with an empty cell is all NaN."""
        data = columns.as_frame(new)
        read, kept = self.read(data)
        X = np.full((len(data), len(self.side.column_names)), np.nan)
        if kept.any():
            X[kept] = self.side.matrix(read, data.index[kept])
            self.side.require_row_by_row("mean something else in new data", read)
        return X, data.index

    def read(self, data: pd.DataFrame) -> tuple[Columns, Array]:
        """Give the columns of the rows that have no empty cell, and a mask of those rows."""
        stored = {name: columns.find(data, name) for name in self.dtypes}
        read, empty = columns.read(stored, self.numeric)
        kept = ~np.logical_or.reduce([np.zeros(len(data), bool), *empty.values()])
        read = columns.keep(read, kept)
        read = {name: _converted(name, v, self.dtypes[name]) for name, v in read.items()}
        if self.derived:
            read[self.derived.name] = self.derived.values(read)
        return read, kept


def _converted(name: str, values: Any, dtype: Any) -> Any:
    """Give a new column the sample's type, where that changes no meaning."""
    if isinstance(dtype, pd.CategoricalDtype):
        values = np.asarray(values)
        columns.require_seen(name, pd.Index(pd.unique(values)), dtype.categories)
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
    priority: Terms | None = None,
    derived: DerivedColumn | None = None,
    reserved: Collection[str] = (),
    **per_row: PerRows,
) -> Design:
    """Read a model whose left sides need not add up.

    Args:
        priority: The right terms, in the order in which they claim dummies.
        derived: A column that the terms may use, though the data lack it.
        reserved: Built-in names that the caller's own cannot replace.
        per_row: Any weights, groups and absorbed labels.
    """
    if repeated := formula.common_terms(left, right):
        raise AllocationError(f"'{repeated[0]}' is on both sides of the model. Remove it from one.")

    # Pick the columns.
    data, used = columns.as_frame(data), factors([*left, *right, *(instruments or ())])
    computed, sources = ({derived.name}, derived.sources) if derived else (set(), ())
    available = {*map(str, data.columns), *data.index.names, *computed}
    needed, own = scope.resolve(used, available, reserved, len(data))
    needed = [name for name in dict.fromkeys([*needed, *sources]) if name not in computed]
    stored = {name: columns.find(data, name) for name in needed}

    # Read each once. Text stands for numbers in a share, and in a column of digits used as such.
    as_numbers = {name for factor in used for name in formula.names_in(factor.expr).numbers}
    numeric = {*variables(filter(formula.is_column, factors(left))), *sources}
    numeric |= {name for name in as_numbers & {*stored} if columns.holds_numbers(stored[name])}
    read, empty = columns.read(stored, numeric)

    # Choose the rows. One left side could be a sum by chance, so then the regressors must agree.
    rows = select(data.index, empty, data, **per_row)
    summed = [name for name in variables(factors(left)) if name in numeric]
    summed = summed if len(summed) > 1 else [name for name in read if name in numeric]
    amounts = [columns.as_floats(read[n]) for n in summed if read[n].dtype.kind in "fiu"]
    refuse_summary_row(amounts, rows, data.index, data)
    read = columns.keep(read, rows.kept)
    dtypes = {n: read[n].dtype for n in [*variables(factors(right)), *sources] if n in read}
    if derived:
        derived = derived.fitted_to(read, rows)
        read[derived.name] = derived.values(read)

    # Make the matrices.
    panel = Panel.of(rows)
    within = panel.within if panel else None
    Y, shares = matrix.build(left, read, own, rows)
    X, terms = matrix.build(right, read, own, rows, Y.shape[1], priority, within)
    Z, others = None, terms
    if instruments is not None:
        Z, others = matrix.build(instruments, read, own, rows, Y.shape[1], None, within)

    left_out = [term_name(term) for term in right if term not in [*terms.names, INTERCEPT]]
    design = Design(
        Y=Y,
        X=X,
        Z=Z,
        equations=shares.column_names,
        terms=terms.column_names,
        instruments=() if Z is None else others.column_names,
        rows=rows,
        regressors=FormulaRegressors(terms, dtypes, numeric, derived),
        written={term_name(term): names for term, names in (others.names | terms.names).items()},
        rounding=_rounding(stored, shares.names | terms.names | others.names),
        notes=tuple(f"'{name}' is left out, since the effects absorb it." for name in left_out),
        panel=panel,
    )
    return checked(design)


def _rounding(stored: dict[str, pd.Series], made: dict[Term, tuple[str, ...]]) -> dict[str, float]:
    """Mark the columns of the matrices that draw on data stored in single precision."""
    single = {name for name, values in stored.items() if columns.is_single_precision(values)}
    rounded = [term for term in made if single and single & {*variables(factors([term]))}]
    return {name: columns.SINGLE_ROUNDING for term in rounded for name in made[term]}
