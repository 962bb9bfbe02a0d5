"""Y, X and Z, given as arrays or frames, turned into a Design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError, count, require_few_coefficients
from . import columns
from .columns import SINGLE_ROUNDING, Table, as_frame, empty_cells, has_named_columns
from .design import Design, checked
from .panel import Panel
from .rows import PerRows, require_same_index, select
from .summary_row import refuse_summary_row

Indexed = pd.Series | pd.DataFrame


@dataclass(frozen=True)
class Matrix:
    """One of the caller's tables, as floats. `values` may be the caller's own array."""

    values: Array
    names: tuple[str, ...]
    index: pd.Index | None
    single_precision: frozenset[str] = frozenset()
    booleans: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ArrayRegressors:
    """Takes X for new rows: by name if the columns have names, and otherwise by position."""

    terms: tuple[str, ...]

    def matrix(self, new: Table) -> tuple[Array, pd.Index]:
        """Give X and its row labels. A row with an empty cell is all NaN."""
        k = len(self.terms)
        if has_named_columns(new) and self.terms != _default_names("x", k):
            frame = as_frame(new)
            new = pd.concat([columns.find(frame, term) for term in self.terms], axis=1)
        given = _read(new, "x")
        X = given.values
        if X.shape[1] != k:
            raise AllocationError(
                f"The new X is {len(X)} × {X.shape[1]}. It needs {k} columns, "
                "even for a single row."
            )
        if set(given.names) == set(self.terms):
            X = X[:, [given.names.index(term) for term in self.terms]]
        index = pd.RangeIndex(len(X)) if given.index is None else given.index
        if empty_cells(X, self.terms, index):
            X = np.where(np.isnan(X).any(axis=1, keepdims=True), np.nan, X)
        return X, index


def design_from_arrays(Y: Table, X: Table, Z: Table | None, **per_row: PerRows) -> Design:
    """Read a model whose left sides need not add up."""
    given = {"Y": _read(Y, "y"), "X": _read(X, "x")}
    if Z is not None:
        given["instruments"] = _read(Z, "z")
    n = len(given["Y"].values)
    indexes = [table.index for table in given.values() if table.index is not None]
    indexes += [v.index for v in per_row.values() if isinstance(v, Indexed)]
    index = indexes[0] if indexes and len(indexes[0]) == n else pd.RangeIndex(n)

    empty: dict[str, Array] = {}
    for what, table in given.items():
        height, width = table.values.shape
        if height != n:
            raise AllocationError(f"Y has {count(n)} but {what} has {height:,}. They must match.")
        if table.index is not None:
            require_same_index(index, table.index, what)
        require_few_coefficients(width, f"{what} has {width:,} columns")
        for name, missing in empty_cells(table.values, table.names, index).items():
            empty[name] = missing | empty.get(name, False)

    rows = select(index, empty, None, **per_row)
    refuse_summary_row(given["Y"].values.T, rows, index)
    instruments = given.get("instruments")
    design = Design(
        Y=rows.take(given["Y"].values),
        X=rows.take(given["X"].values),
        Z=rows.take(instruments.values) if instruments else None,
        equations=given["Y"].names,
        terms=given["X"].names,
        instruments=instruments.names if instruments else (),
        rows=rows,
        regressors=ArrayRegressors(given["X"].names),
        rounding={name: SINGLE_ROUNDING for t in given.values() for name in t.single_precision},
        booleans=given["X"].booleans,
        panel=Panel.of(rows),
    )
    return checked(design)


def _default_names(letter: str, width: int) -> tuple[str, ...]:
    return tuple(f"{letter}{j + 1}" for j in range(width))


def _read(given: Table, letter: str) -> Matrix:
    if type(given) is np.ndarray and given.ndim == 2 and given.size and given.dtype == float:
        return Matrix(given, _default_names(letter, given.shape[1]), None)
    try:
        frame = as_frame(given) if has_named_columns(given) else pd.DataFrame(given)
    except (TypeError, ValueError):
        frame = pd.DataFrame()
    if frame.shape[1] == 0:
        raise AllocationError(
            f"{letter.upper()} is not a table of rows and columns. Give (formula, data), or "
            "(Y, X) as arrays or data frames, with any instruments in the same form."
        )
    names = tuple(map(str, frame.columns))
    if isinstance(frame.columns, pd.RangeIndex):
        names = _default_names(letter, len(names))
    index = frame.index if isinstance(given, Indexed) else None
    if all(dtype in (float, int) for dtype in frame.dtypes):
        return Matrix(frame.to_numpy(dtype=float), names, index)
    named = [(name, values) for name, (_, values) in zip(names, frame.items(), strict=True)]
    single = frozenset(name for name, values in named if columns.is_single_precision(values))
    booleans = frozenset(name for name, values in named if values.dtype.kind == "b")
    values = np.array([columns.numbers(values, name) for name, values in named]).T
    return Matrix(values, names, index, single, booleans)
