"""Which rows enter a fit, with their weights, clusters and absorbed labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_polars_series
from numpy.typing import ArrayLike

from ..core.linalg import Array
from ..errors import AllocationError, count, listing, row_name
from .columns import as_pandas, empty_cells, find, label_codes, numbers, own_copy

# The name of a column, or one value for each row.
PerRow: TypeAlias = str | ArrayLike | pd.Series | None
# One of those, or two: in a list, or as the columns of a table.
PerRows: TypeAlias = PerRow | Sequence[PerRow] | pd.DataFrame


class Labelling(NamedTuple):
    """A column of labels: row t has `labels[codes[t]]`, or none if its code is −1.

    Only labels that were asked for `by_name` can be found under that name in other rows.
    """

    name: str
    codes: Array
    labels: Array
    by_name: bool

    def keep(self, kept: Array) -> "Labelling":
        """Keep some rows, and the labels that they have."""
        codes, used = pd.factorize(self.codes[kept])
        return self._replace(codes=codes, labels=self.labels[used])


@dataclass(frozen=True)
class Rows:
    """The rows used.

    Attributes:
        index: Their labels.
        kept: Masks the caller's rows, or is None when all are used.
        weights: Scaled to a mean of 1.
        weights_column: Their name, if they were asked for by name.
        groups: Cluster numbers from 0, in the order of their labels, for each way of clustering.
        absorbed: The labels of each set of absorbed effects.
        notes: Sentences that say which rows were left out.
        first_gap: The label of the first row left out between rows that are used.
    """

    index: pd.Index
    kept: Array | None
    weights: Array | None
    weights_column: str | None
    groups: tuple[Array, ...]
    absorbed: tuple[Labelling, ...]
    notes: tuple[str, ...]
    first_gap: str | None

    def take(self, A: Array) -> Array:
        """Copy the rows used out of one of the caller's arrays."""
        return A.copy(order="K") if self.kept is None else A[self.kept]

    def mean(self, A: Array) -> Array:
        """Average the rows of A, with the weights if there are any."""
        return (np.einsum("i...->...", A) if self.weights is None else self.weights @ A) / len(A)


def select(
    index: pd.Index,
    empty: dict[str, Array],
    data: pd.DataFrame | None,
    weights: PerRows = None,
    groups: PerRows = None,
    absorb: PerRows = None,
) -> Rows:
    """Leave out, from every equation, each row with an empty cell or a weight of zero."""
    w = None
    if weights is not None:
        name, values = per_row("weights", weights, index, data)
        w = numbers(values, name)
        empty = empty | empty_cells(w[:, None], [name], index)
        if (w < 0).any():
            raise AllocationError(
                f"Weights cannot be negative, but '{name}' is {w[w < 0][0]:g} in row "
                f"{row_name(index, np.argmax(w < 0))}. Mend it, or set it to 0 to leave it out."
            )
    clusters = read_labels("groups", groups, index, data)
    absorbed = read_labels("absorb", absorb, index, data)
    for name, codes, *_ in (*clusters, *absorbed):
        if codes.min(initial=0) < 0:
            empty = empty | {name: codes < 0}

    notes, kept, first_gap = [], None, None
    if empty:
        kept = ~np.logical_or.reduce(list(empty.values()))
        notes.append(f"{count(np.sum(~kept))} left out for missing values in {listing(empty)}.")
    if w is not None and (w == 0).any():
        notes.append(f"{count(np.sum(w == 0))} left out for a weight of zero.")
        kept = w != 0 if kept is None else kept & (w != 0)
    if absorbed and (alone := _seen_once(absorbed, kept)).any():
        names = " or ".join(f"'{each.name}'" for each in absorbed)
        notes.append(f"{count(alone.sum())} left out for a level of {names} seen only once.")
        kept = ~alone if kept is None else kept & ~alone
    if len(index) == 0 or (kept is not None and not kept.any()):
        raise AllocationError(" ".join([f"0 rows of {len(index)} can be used.", *notes]))
    if kept is not None:
        used = np.flatnonzero(kept)
        if len(jumps := np.flatnonzero(np.diff(used) > 1)):
            first_gap = str(row_name(index, used[jumps[0]] + 1))
        index = index[kept]
        w = None if w is None else w[kept]
        clusters, absorbed = ([each.keep(kept) for each in sets] for sets in (clusters, absorbed))
    return Rows(
        own_copy(index),
        kept,
        None if w is None else w / w.mean(),
        weights if isinstance(weights, str) else None,
        tuple(pd.factorize(np.asarray(c.labels), sort=True)[0][c.codes] for c in clusters),
        tuple(absorbed),
        tuple(notes),
        first_gap,
    )


def read_labels(
    keyword: str, given: PerRows, index: pd.Index, data: pd.DataFrame | None
) -> list[Labelling]:
    """Read no column of labels, one, or two."""
    if given is None:
        return []
    if isinstance(given, pd.DataFrame):
        parts = [values for _, values in given.items()]
    elif isinstance(given, np.ndarray) and given.ndim == 2:
        parts = list(given.T)
    elif isinstance(given, list | tuple) and (len(given) <= 2 or len(given) != len(index)):
        is_one_for_each_row = len(given) == len(index) and data is None and np.ndim(given) == 1
        parts = [given] if is_one_for_each_row else list(given)
    else:
        parts = [given]
    if len(parts) > 2:
        raise AllocationError(
            f"{keyword}= takes one or two columns, each by its name or as one value for each of "
            f"{count(len(index))}."
        )
    columns = [(*per_row(keyword, part, index, data), isinstance(part, str)) for part in parts]
    return [Labelling(name, *label_codes(values, name), named) for name, values, named in columns]


def _seen_once(absorbed: list[Labelling], kept: Array | None) -> Array:
    """Mark the rows that their own effect would fit exactly. Leaving one out can make another."""
    n = len(absorbed[0].codes)
    remaining, alone = np.arange(n) if kept is None else np.flatnonzero(kept), np.zeros(n, bool)
    while len(remaining):
        codes = [each.codes[remaining] for each in absorbed]
        once = np.logical_or.reduce([(np.bincount(each) == 1)[each] for each in codes])
        if not once.any():
            break
        alone[remaining[once]], remaining = True, remaining[~once]
    return alone


def per_row(
    keyword: str, given: object, index: pd.Index, data: pd.DataFrame | None
) -> tuple[str, pd.Series]:
    """Read the name of a column, or one value for each row, and give it a name."""
    if isinstance(given, str) and data is not None:
        return given, find(data, given)
    if isinstance(given, pd.Series):
        require_same_index(index, given.index, keyword)
        return (given.name if isinstance(given.name, str) else keyword), given
    if is_polars_series(given):
        given = pd.Series(as_pandas(nw.from_native(given, series_only=True))).array
    vectors = (np.ndarray, pd.Index, pd.api.extensions.ExtensionArray, list, tuple, range)
    if not isinstance(given, vectors) or getattr(given, "ndim", 1) != 1 or len(given) != len(index):
        named = "the name of a column, or " if data is not None else ""
        raise AllocationError(
            f"{keyword}= must be {named}one value for each of {count(len(index))}."
        )
    return keyword, pd.Series(given, index, copy=False)


def require_same_index(index: pd.Index, other: pd.Index, what: str) -> None:
    """Refuse labelled inputs whose rows might not correspond."""
    if not index.equals(other):
        raise AllocationError(
            f"The index of {what} ({count(len(other))}) differs from that of the shares "
            f"({count(len(index))}). Give them the same labels, in the same order."
        )
