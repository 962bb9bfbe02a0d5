"""The rows at which a fit is asked something: chosen by `at=`, weighted, and grouped by `by=`."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.linalg import Array
from ..errors import AllocationError, listing, row_name
from ..inputs import text
from ..inputs.columns import Table, as_frame, has_named_columns
from ..inputs.design import Design
from ..inputs.rows import PerRow, Rows, per_row, select
from .estimate import Quantity, labelled

# The label of a row, some rows, or None for the whole sample.
At: TypeAlias = Hashable | Table


@dataclass(frozen=True)
class Places:
    """Some rows, and how to average them in each group.

    Attributes:
        X: Their regressors. The sample's are net of any absorbed effects, and new rows' are not.
        data: New rows, if they came as a frame.
        averaging: Groups × rows. Each line sums to 1.
        groups: The groups' labels, or None if there is no `by=`.
        levels: For each set of absorbed effects, each group's share of each level, and last of
            the sample's mean.
        notes: Sentences that say which rows were left out, and how the rest were weighted.
    """

    X: Array
    data: pd.DataFrame | None
    averaging: sparse.csr_array
    groups: pd.Index | None
    levels: list[sparse.csr_array]
    notes: tuple[str, ...]

    def members(self) -> Iterator[tuple[slice | Array, Array]]:
        """Yield each group's rows, and their weights."""
        rows, weights, ends = self.averaging.indices, self.averaging.data, self.averaging.indptr
        for first, last in itertools.pairwise(ends):
            is_all = last - first == len(self.X)  # A slice makes no copy of X.
            yield slice(None) if is_all else rows[first:last], weights[first:last]

    def linear_means(self, design: Design) -> tuple[Array, Array | float]:
        """Give each group's mean X, net of any absorbed effects, and what those add to its Y."""
        X, panel = self.averaging @ self.X, design.panel
        if not panel:
            return X, 0.0
        of_X = of_Y = 0.0
        for i, shares in enumerate(self.levels):
            of_X += shares @ _and_mean(panel.X_effects[i], panel.within.sizes[i])
            of_Y += shares @ _and_mean(panel.Y_effects[i], panel.within.sizes[i])
        return X if self.X is design.X else X - of_X, of_Y

    def table(self, values: Array, *labels: Sequence[str], name: str | None = None) -> Quantity:
        """Label an array whose first axis is the groups. They become the outermost row label."""
        axes = [pd.Index(each) for each in labels]
        if self.groups is None:
            values = values[0]
        elif len(axes) == 2 or (axes and name):
            codes = np.indices(values.shape[:2]).reshape(2, -1)  # These keep the groups' order.
            axes[0] = pd.MultiIndex([self.groups, axes[0]], codes, names=[self.groups.name, None])
            values = values.reshape(-1, *values.shape[2:])
        else:
            axes.insert(0, self.groups)
        if len(axes) == 2:
            return labelled(values, *axes)
        return pd.Series(values, axes[0], name=name) if axes else float(values)


def choose(design: Design, at: At, by: PerRow, needs_levels: bool = True) -> Places:
    """Read `at=` and `by=`. New rows that lack an absorbed column get the sample's mean effect."""
    panel, rows = design.panel if needs_levels else None, design.rows
    data = as_frame(at) if has_named_columns(at) else None
    if data is not None or np.ndim(at) == 2:  # type: ignore[arg-type]
        X, index = design.regressors.matrix(at)
        codes = panel.codes_in(data, index) if panel else []
        used = _usable(X, codes, index, data, rows.weights_column)
        kept = slice(None) if used.kept is None else used.kept
        groups = _groups(by, index, data).iloc[kept]
        X, data = X[kept], None if data is None else data.iloc[kept]
        codes = [None if each is None else each[kept] for each in codes]
        weights, notes = used.weights, used.notes
    else:
        X, codes, notes = design.X, [*panel.codes] if panel else [], ()
        weights = rows.weights if at is None else _all_on_one_row(rows.index, at, by)
        groups = _groups(_of_the_sample(by, rows), rows.index, None)

    if rows.weights is not None:
        lacking = f"Rows are not weighted: at= has no column {rows.weights_column or 'of weights'}."
        notes += (lacking if weights is None else "Rows are weighted.",)
    averaging = _averaging(groups, np.ones(len(X)) if weights is None else weights)
    levels = panel.shares_of_levels(averaging, codes) if panel else []
    labels = None if by is None else groups.cat.categories.rename(groups.name)
    return Places(X, data, averaging, labels, levels, notes)


def _and_mean(effects: Array, sizes: Array) -> Array:
    return np.vstack([effects, np.average(effects, axis=0, weights=sizes)])


def _usable(
    X: Array, codes: list[Array | None], index: pd.Index, data: Any, weights: str | None
) -> Rows:
    """Leave out new rows as a fit would: for an empty cell, or a weight of zero."""
    empty = np.isnan(X).any(axis=1) | np.any([c < 0 for c in codes if c is not None], axis=0)
    weights = weights if data is not None and weights in data else None
    return select(index, {"at=": empty} if empty.any() else {}, data, weights)


def _all_on_one_row(index: pd.Index, label: At, by: PerRow) -> Array:
    """Give the labelled row a weight of 1, and every other row 0."""
    weights = np.zeros(len(index))
    with contextlib.suppress(KeyError, TypeError, ValueError, pd.errors.InvalidIndexError):
        weights[index.get_loc(label)] = 1
    if weights.sum() != 1:
        shown = str(label)[:60] if isinstance(label, Hashable) else f"<{type(label).__name__}>"
        raise AllocationError(
            f"at= must be a frame, or label exactly one row of the fit, and at={shown} "
            f"is neither. The labels run from {row_name(index, 0)} to {row_name(index, -1)}."
        )
    if by is not None:
        raise AllocationError(f"at={label} is one row, so it has no groups. Leave out at= or by=.")
    return weights


def _of_the_sample(by: Any, rows: Rows) -> PerRow:
    """Labels may be given for the rows that the fit left out, too."""
    if isinstance(by, str):
        raise AllocationError(f"by='{by}' names a column of at=, so give the frame as at= too.")
    if by is None or rows.kept is None or np.shape(by) != rows.kept.shape:
        return by
    return by[rows.kept] if isinstance(by, pd.Series) else pd.Series(by).array[rows.kept]


def _groups(by: PerRow, index: pd.Index, data: pd.DataFrame | None) -> pd.Series:
    if by is None:
        return pd.Series(pd.Categorical.from_codes(np.zeros(len(index), int), ["all"]))
    name, values = per_row("by", by, index, data)
    labels = text.as_labels(values, name) if values.dtype.kind in "OU" else pd.Categorical(values)
    return pd.Series(labels, index, name="group" if name == "by" else name)


def _averaging(groups: pd.Series, weights: Array) -> sparse.csr_array:
    """Give each row its share of its group's weight."""
    codes, labels = groups.cat.codes.to_numpy(), groups.cat.categories
    if codes.min() < 0:
        raise AllocationError(
            f"The group '{groups.name}' is missing in row {row_name(groups.index, codes.argmin())}."
            " Give it a label, or pass only the other rows as at=."
        )
    totals = np.bincount(codes, weights, len(labels))
    if not totals.all():
        raise AllocationError(
            f"The group {listing(labels[totals == 0])} of '{groups.name}' has no row that can be "
            "used. Leave its rows out. A categorical also needs .cat.remove_unused_categories()."
        )
    rows = np.flatnonzero(weights)
    shares = (weights / totals[codes])[rows]
    return sparse.csr_array((shares, (codes[rows], rows)), shape=(len(labels), len(codes)))
