"""A first or last row that summarises the others. It adds up like any other, so it would fit."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError, row_name
from .rows import Rows

SUMMARY_LABEL = re.compile(r"\s*((grand )?totals?|sum|average|mean|all)\W*", re.IGNORECASE)
# Rounded amounts can miss their total by this fraction.
ROUNDING = 0.01


def refuse_summary_row(
    amounts: Array | Sequence[Array], rows: Rows, index: pd.Index, data: pd.DataFrame | None = None
) -> None:
    """Judge the first and last rows used by their numbers, and by their labels.

    `amounts` holds whole columns, before any row is left out.
    """
    ends = (0, len(index) - 1) if rows.kept is None else np.flatnonzero(rows.kept)[[0, -1]]
    labels = [index] if index.dtype.kind in "OU" else []
    if data is not None:
        labels += [data.iloc[:, j].array for j, t in enumerate(data.dtypes) if t.kind in "OU"]
    for end in ends:
        is_sum = len(index) > 2 and len(amounts) > 0 and _sums_the_others(amounts, end)
        if is_sum or any(_marks_a_summary(values, end) for values in labels):
            sign = "is the sum of all the other rows" if is_sum else "is labelled as a summary"
            raise AllocationError(
                f"Row {row_name(index, end)} {sign}, like the totals row of a spreadsheet. Remove "
                "it. If it is a real observation, move it away from the first and last place."
            )


def _sums_the_others(amounts: Array | Sequence[Array], end: int) -> bool:
    # A total outweighs the rows beside it, which spares most tables a pass over the data.
    near = slice(max(end - 8, 0), end + 9)
    nearby = amounts[:, near] if isinstance(amounts, np.ndarray) else [v[near] for v in amounts]
    sizes = np.abs(nearby).sum(axis=0).tolist()
    size = sizes[end - near.start]
    if not sum(other for other in sizes if not math.isnan(other)) < 3 * size:
        return False
    A = np.asarray(amounts)
    row, blank = A[:, end], np.isnan(A)
    excess = 2 * row - A.sum(axis=1, where=~blank)
    if np.abs(excess).sum() < ROUNDING * size:
        return bool(np.abs(A).sum(where=~blank) < 3 * size)
    # A suppressed cell may be counted in its column's total, so the whole columns decide.
    whole = ~blank[:, ~blank.all(axis=0)].any(axis=1)
    matched = np.abs(excess[whole]).sum() < ROUNDING * np.abs(row[whole]).sum()
    return bool(matched and (excess > -ROUNDING * size).all() and not whole.all())


def _marks_a_summary(labels: pd.Index | pd.api.extensions.ExtensionArray, end: int) -> bool:
    """A word such as "average" marks a summary only where the labels identify the rows."""
    label = labels[end][0] if isinstance(labels, pd.MultiIndex) else labels[end]
    if not SUMMARY_LABEL.fullmatch(str(label)):
        return False
    return pd.Series(list(labels)).dropna().map(str).is_unique
