"""Absorbed effects: taking them out of the sample, and out of new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from ..core.linalg import Array
from ..core.within import Within
from ..errors import AllocationError, listing, row_name
from .columns import Table, as_frame, has_named_columns, require_seen
from .rows import Labelling, PerRows, Rows, read_labels

# The smaller of two sets needs a square matrix of this size.
MOST_LEVELS = 5000


@dataclass(frozen=True)
class Panel:
    """The effects that were taken out of a design.

    Attributes:
        sets: The labels, as the caller ordered them.
        order: Their places, with the largest set first. The remaining fields follow this order.
        within: Their dummies.
        X_effects: For each set, the coefficients of X on its dummies.
        Y_effects: Those of Y.
    """

    sets: tuple[Labelling, ...]
    order: tuple[int, ...]
    within: Within
    X_effects: list[Array] = field(default_factory=list)
    Y_effects: list[Array] = field(default_factory=list)

    @classmethod
    def of(cls, rows: Rows) -> "Panel | None":
        """Order any sets of effects by size, and prepare their dummies."""
        if not (sets := rows.absorbed):
            return None
        order = tuple(sorted(range(len(sets)), key=lambda place: -len(sets[place].labels)))
        smaller = sets[order[-1]]
        if len(sets) == 2 and len(smaller.labels) > MOST_LEVELS:
            raise AllocationError(
                f"'{smaller.name}' has {len(smaller.labels):,} levels, and the limit for the "
                f"smaller of two absorbed sets is {MOST_LEVELS:,}. Absorb one, or merge levels."
            )
        return cls(sets, order, Within([sets[place].codes for place in order], rows.weights))

    @property
    def codes(self) -> list[Array]:
        """The level numbers of the sample's rows."""
        return [self.sets[place].codes for place in self.order]

    def __str__(self) -> str:
        return " and ".join(f"{each.name} ({len(each.labels):,} levels)" for each in self.sets)

    def codes_of(self, new: Table, absorb: PerRows, index: pd.Index) -> list[Array]:
        """Find the level numbers of new rows, with −1 for an empty cell."""
        data = as_frame(new) if has_named_columns(new) else None
        if absorb is None and (data is None or not all(each.by_name for each in self.sets)):
            raise AllocationError(
                "The fit's absorbed labels were not given as names of columns, so they cannot be "
                "looked up in new rows. Give predict or forecast the new rows' labels as absorb=, "
                "or fit with the labels as a column."
            )
        names = [each.name for each in self.sets]
        given = read_labels("absorb", names if absorb is None else absorb, index, data)
        if len(given) != len(self.sets):
            raise AllocationError(f"The fit absorbed {self}. Give labels for each, in that order.")
        codes = [_matched(self.sets[place], given[place]) for place in self.order]
        self._require_connected(codes, index)
        return codes

    def codes_in(self, data: pd.DataFrame | None, index: pd.Index) -> list[Array | None]:
        """The same, with None for each set that is not a column of `data`."""
        names = [] if data is None else [*map(str, data.columns), *data.index.names]
        found = [each for each in self.sets if each.by_name and each.name in names]
        if len(found) == len(self.sets):
            return [*self.codes_of(data, None, index)]
        if found and self.within.parts[-1].any():
            raise AllocationError(f"The panel has unconnected parts, so at= needs both of {self}.")
        given = {each.name: read_labels("absorb", each.name, index, data)[0] for each in found}
        ordered = [self.sets[place] for place in self.order]
        return [_matched(s, given[s.name]) if s.name in given else None for s in ordered]

    def shares_of_levels(
        self, averaging: sparse.csr_array, codes: Sequence[Array | None]
    ) -> list[sparse.csr_array]:
        """Average each set's dummies over groups of rows. Rows without codes get one further
        level, the sample's mean, which keeps the matrix sparse."""
        found = []
        for each, sizes in zip(codes, self.within.sizes, strict=True):
            levels = np.full(averaging.shape[1], len(sizes)) if each is None else each
            found.append(averaging @ sparse.eye_array(len(sizes) + 1, format="csr")[levels])
        return found

    def _require_connected(self, codes: list[Array], index: pd.Index) -> None:
        parts = [part[each] for part, each in zip(self.within.parts, codes, strict=True)]
        apart = (parts[0] != parts[-1]) & (codes[0] >= 0) & (codes[-1] >= 0)
        if apart.any():
            row = apart.argmax()
            pair = [
                self.sets[place].labels[c[row]] for place, c in zip(self.order, codes, strict=True)
            ]
            raise AllocationError(
                f"Row {row_name(index, row)} pairs {listing(pair)}, from two parts of the panel "
                "that no row connects, so the sum of their effects is unknown. Leave it out."
            )


def _matched(seen: Labelling, found: Labelling) -> Array:
    known, labels = pd.Index(seen.labels), pd.Index(found.labels)
    require_seen(seen.name, labels, known)
    return np.append(known.get_indexer(labels), -1)[found.codes]


def effects_at(effects: Sequence[Array], codes: Sequence[Array]) -> Array:
    """Add up each row's effects. A row with an empty label gets NaN."""
    total = sum(each[levels] for each, levels in zip(effects, codes, strict=True))
    return np.where(np.min(codes, axis=0)[:, None] < 0, np.nan, total)
