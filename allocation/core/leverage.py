"""What residuals would be like if the errors were classical: the working model of HC2 and CR2.

A cluster's residuals then have covariance I − H, where H is its block of the hat matrix. So
(I − H)^−½ makes the estimated variance unbiased, and that estimate's own variance gives its degrees
of freedom (Bell and McCaffrey, 2002; chapter 13). Without clusters, each row is a unit of its own.

Quantities come as an array L, quantities × r × k. Each one's error is Σ_j z_j′Q l_j, for r
independent vectors z_j of standard normals.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..errors import AllocationError, row_name
from .linalg import Array, blocks, square_root
from .scores import CovarianceType, Rows, Scores, clusters

# Under this leverage, a first-order correction is enough.
SLIGHT = 0.01
# Over this many degrees of freedom, so is an approximation to them.
PLENTY = 200
# Absorbed effects enter exactly if their dummies would have at most this many cells.
MOST_CELLS = 2_000_000
MOST_UNITS = 2000


@dataclass(frozen=True, eq=False)
class Leverage:
    """The hat matrix of some scores' regressors, with any absorbed effects, by one-way units."""

    scores: Scores
    cov_type: CovarianceType

    @property
    def corrected(self) -> Scores:
        """The scores, with their residuals corrected."""
        return replace(self.scores, correct=self.correct)

    def correct(self, rows: Rows, Q: Array, V: Array, transposed: bool = False) -> Array:
        """Multiply each unit's rows of V by (I − H)^−½, and drop what has a leverage of 1."""
        if not self.cov_type.groups:
            left = 1 - np.einsum("...i,...i->...", Q, Q) - self._of_effects[rows]
            return V * _root_inverse(left, 1e-8)[..., None]
        rows = np.arange(*rows.indices(len(self.units)))[:, None] if type(rows) is slice else rows
        shape, Q, V = V.shape, Q.reshape(*rows.shape, -1), V.reshape(*rows.shape, -1)
        V = V if transposed else self._by_cell(rows, V)
        F, eigenvalues = self._axes(rows, Q)
        gain = _root_inverse(1 - eigenvalues, self._tolerance) - 1
        gain = np.divide(gain, eigenvalues, out=np.full_like(gain, 0.5), where=eigenvalues > 1e-7)
        V = V + F @ (gain[:, :, None] * (F.swapaxes(1, 2) @ V))
        return (self._by_cell(rows, V) if transposed else V).reshape(shape)

    def correct_twice(self, rows: Rows, Q: Array, V: Array) -> Array:
        """Divide each row by 1 − h, as HC3 does."""
        left = self.correct(rows, Q, np.ones((len(Q), 1)))
        if not left.all():
            row = row_name(self.cov_type.row_labels, self.units[rows][left.argmin()])
            raise AllocationError(
                f"Row {row} has leverage 1, as the only row of a category does, so cov='hc3' "
                "divides by zero. Use cov='robust', or remove the row."
            )
        return V * left**2

    @cached_property
    def hidden(self) -> tuple[Array, Array]:
        """The directions of c that one unit's rows fit exactly, as rows, and the unit of each."""
        found = [(np.empty((0, self.scores.to_Q.shape[1])), np.empty(0, int))]
        for rows, Q in self._batches(self.of_units > (0.1 if self._crossing else 0.99)):
            F, eigenvalues = self._axes(rows, Q)
            if not self.cov_type.groups:
                eigenvalues = eigenvalues + self._of_effects[rows]
                F = np.ones_like(F)
            unit, axis = np.nonzero(eigenvalues > 1 - self._tolerance)
            directions = (F.swapaxes(1, 2) @ Q)[unit, axis]
            matter = np.sum(directions**2, axis=1) > 1e-12  # Absorbed effects have no part in c.
            found.append((directions[matter], self.units[rows[unit[matter], 0]]))
        return np.vstack([part[0] for part in found]), np.hstack([part[1] for part in found])

    def hidden_by_unit(self, L: Array) -> Array:
        """Give the variance of each quantity that is hidden in each unit that hides any."""
        directions, units = self.hidden
        return np.sum((L @ directions.T) ** 2, axis=1) @ (units[:, None] == np.unique(units))

    def df(self, L: Array) -> Array:
        """Satterthwaite's (tr P)² / tr P², where P is the covariance of the units' scores."""
        rows, starts, _, corrected, counts = self._sample
        squared_means = np.sum(L**2, axis=(1, 2)) ** 2
        spreads = np.sum(self.hidden_by_unit(L) ** 2, axis=1) + 1e-300
        step = max(1, 2**22 // (len(rows) * L.shape[1]))
        for first in range(0, len(L), step):
            some = L[first : first + step]
            A = (some.reshape(-1, L.shape[2]) @ corrected.T).reshape(*some.shape[:2], -1)
            diagonals = np.add.reduceat(np.einsum("qjt,qjt->qt", A, A), starts, axis=1)
            rough = diagonals**2 @ counts
            for i in np.flatnonzero(squared_means[first : first + step] < PLENTY * rough):
                rough[i] += self._taken_by_the_fit(A[i], diagonals[i])
            spreads[first : first + step] += rough
        return np.maximum(squared_means / spreads, 1)

    @cached_property
    def units(self) -> Array:
        """The number of each row's unit."""
        groups = self.cov_type.groups
        return groups[0] if groups else np.arange(len(self.cov_type.row_labels))

    @cached_property
    def of_units(self) -> Array:
        """The leverage that the terms give each unit."""
        each_block = blocks(len(self.units), len(self.scores.to_Q))
        parts = (self.scores.regressors(rows, self.cov_type.weights) for rows in each_block)
        return np.bincount(self.units, np.hstack([np.einsum("ij,ij->i", Q, Q) for Q in parts]))

    def _batches(self, chosen: Array) -> Iterator[tuple[Array, Array]]:
        for rows in clusters(self.units, len(self.scores.to_Q), chosen) if chosen.any() else ():
            Q = self.scores.regressors(rows, self.cov_type.weights)
            if Q.shape[1] > Q.shape[2] and not self._crossing:  # Only Q′Q matters, so k rows do.
                rows, Q = rows[:, : Q.shape[2]], square_root(Q.swapaxes(1, 2) @ Q)
            yield rows, Q

    @cached_property
    def _sample(self) -> tuple[Array, Array, Array, Array, Array]:
        """Give rows by unit, where each unit starts, Q, Q corrected, and each unit's count.

        Among many units, one of little leverage stands for several that are like it.
        """
        leverage, k = self.of_units, self.scores.to_Q.shape[1]
        chance = np.clip(leverage * max(500, MOST_UNITS / k), len(leverage) <= 2 * MOST_UNITS, 1)
        order, chosen = np.argsort(-chance), np.empty(len(chance), bool)
        chosen[order] = np.diff(np.floor(np.cumsum(chance[order]) + 0.5), prepend=0) > 0
        parts = [(rows, Q, self.correct(rows, Q, Q, True)) for rows, Q in self._batches(chosen)]
        rows = np.hstack([part[0].ravel() for part in parts])
        Q, corrected = (np.vstack([part[i].reshape(-1, k) for part in parts]) for i in (1, 2))
        starts = np.flatnonzero(np.diff(self.units[rows], prepend=-1))
        return rows, starts, Q, corrected, 1 / chance[self.units[rows[starts]]]

    def _taken_by_the_fit(self, A: Array, diagonal: Array) -> float:
        """P is diag(diagonal) − T T′, where T is what the fit takes. Find T's part of tr P²."""
        rows, starts, Q, *_ = self._sample
        least = np.sort(diagonal)[-MOST_UNITS:][0]
        kept, sizes = diagonal >= max(least, 1e-5 * diagonal.max()), np.diff(starts, append=len(Q))
        places, ends = np.flatnonzero(np.repeat(kept, sizes)), np.append(0, sizes[kept].cumsum())
        parts, within = [], self.cov_type.within
        for a in A:
            by_unit = sparse.csr_array((a[places], places, ends), shape=(len(ends) - 1, len(Q)))
            parts.append(by_unit @ Q)
            if within and self._crossing:
                parts.append(within.coordinates(by_unit[:, places], rows[places], self._crossing))
        T = np.hstack(parts)
        return float(np.sum(_smaller_gram(T) ** 2) - 2 * diagonal[kept] @ np.sum(T**2, axis=1))

    def _axes(self, rows: Array, Q: Array) -> tuple[Array, Array]:
        """Give F, with F F′ = H in each cluster, and H's eigenvalues if they are not all slight.

        If they are not, the columns of F are the eigenvectors, times the roots of their values.
        """
        F = self._by_cell(rows, Q)
        F = F if self._dummies is None else np.concatenate([F, self._dummies[rows]], axis=2)
        if np.einsum("gij,gij->g", F, F).max() < SLIGHT:
            return F, np.zeros((len(F), F.shape[2]))
        eigenvalues, vectors = np.linalg.eigh(_smaller_gram(F))
        if F.shape[1] > F.shape[2]:
            return F @ vectors, eigenvalues
        return vectors * np.sqrt(np.abs(eigenvalues))[:, None], eigenvalues

    @cached_property
    def _crossing(self) -> list[int]:
        """The sets of absorbed effects that do not lie within clusters. Only they have leverage."""
        within = self.cov_type.within
        return within.crossing(self.cov_type.groups) if within else []

    @cached_property
    def _substantial(self) -> list[int]:
        """Those of them in which one cluster could hold a thousandth of a level."""
        within, largest = self.cov_type.within, np.bincount(self.units, self.cov_type.weights).max()
        return [i for i in self._crossing if within and largest > 1e-3 * within.sizes[i].min()]

    @cached_property
    def _of_effects(self) -> Array:
        within, weights = self.cov_type.within, self.cov_type.weights
        leverage = within.leverage(within.codes) if within else np.zeros(len(self.units))
        return leverage if weights is None else leverage * weights

    @cached_property
    def _dummies(self) -> Array | None:
        """An orthonormal basis for the effects that cross clusters, if it is small enough."""
        within, n = self.cov_type.within, len(self.units)
        if not (within and self._crossing and self.cov_type.groups):
            return None
        levels = sum(map(len, within.sizes[self._crossing[0] :]))
        if n * levels > MOST_CELLS or not self._substantial:
            return None
        return within.coordinates(sparse.eye_array(n, format="csr"), np.arange(n), self._crossing)

    @property
    def _is_by_cell(self) -> bool:
        return bool(self.cov_type.groups and self._crossing and self._dummies is None)

    @property
    def _tolerance(self) -> float:
        return 0.02 if self._is_by_cell else 1e-8

    def _by_cell(self, rows: Array, V: Array) -> Array:
        """In a large panel, correct first for each set of effects as if it stood alone.

        A level's rows in one cluster then have, as a whole, their share of the level's weight.
        """
        within, weights = self.cov_type.within, self.cov_type.weights
        if not (within and self._is_by_cell):
            return V
        w = np.ones(rows.shape) if weights is None else weights[rows]
        for sizes, codes in ((within.sizes[i], within.codes[i][rows]) for i in self._substantial):
            keys = codes + len(sizes) * np.arange(len(rows))[:, None]
            cells, places = np.unique(keys.ravel(), return_inverse=True)
            D = sparse.csr_array((np.sqrt(w).ravel(), places, np.arange(w.size + 1)))
            totals = np.bincount(places, w.ravel())
            gain = (_root_inverse(1 - totals / sizes[cells % len(sizes)], 1e-8) - 1) / totals
            V = V + (D @ (gain[:, None] * (D.T @ V.reshape(w.size, -1)))).reshape(V.shape)
        return V


def _root_inverse(values: Array, tolerance: float) -> Array:
    return (values > tolerance) / np.sqrt(np.maximum(values, tolerance))


def _smaller_gram(A: Array) -> Array:
    """Return A A′ or A′A, whichever is smaller. They have the same positive eigenvalues."""
    A = A.swapaxes(-1, -2) if A.shape[-2] > A.shape[-1] else A
    return A @ A.swapaxes(-1, -2)
