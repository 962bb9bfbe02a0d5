"""The within transformation: residuals on one or two sets of dummies, which are never built.

The first set is partialled out by taking means. What it leaves of the second set has a small
matrix of cross-products, which is solved exactly (chapter 14). So put the larger set first.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from .linalg import Array, blocks

# What the effects leave of a column is rounding, below this fraction of its length.
ABSORBED = 1e-10


class Within:
    """The dummies for some sets of level numbers, which run from 0 with none missing.

    Attributes:
        rank: The number of independent dummies.
        codes: The level numbers.
        sizes: For each set, the weight in each level.
        means: With two sets, row g holds the means of the second's dummies over level g.
        products: The cross-products of those dummies, net of the first set.
        parts: For each set, the connected part of the panel that each level is in.
    """

    def __init__(self, codes: Sequence[Array], weights: Array | None) -> None:
        self.codes, self._weights = codes, weights
        self.sizes = [np.bincount(each, weights).astype(float) for each in codes]
        self.rank, self.parts = len(self.sizes[0]), [np.arange(len(self.sizes[0]))]
        if len(codes) == 2:
            self._prepare_second_set()

    def _prepare_second_set(self) -> None:
        first, second = self.sizes
        weights = np.ones(len(self.codes[0])) if self._weights is None else self._weights
        cells = sparse.csr_array((weights, tuple(self.codes)), shape=(len(first), len(second)))
        self.means = sparse.diags_array(1 / first) @ cells
        mostly_full = cells.nnz > len(first) * len(second) / 4
        linked = (
            cells.toarray().T @ self.means.toarray()
            if mostly_full
            else (cells.T @ self.means).toarray()
        )
        count, parts = csgraph.connected_components(linked > 0, directed=False)
        self.parts = [parts[cells.indices[cells.indptr[:-1]]], parts]
        self.rank += len(second) - count
        # In each part, one level of the second set is the base, with an effect of 0.
        self._free = np.ones(len(second), bool)
        self._free[np.unique(parts, return_index=True)[1]] = False
        self.products = np.diag(second) - linked
        products = self.products[np.ix_(self._free, self._free)]
        self._factor = linalg.cho_factor(products, overwrite_a=True) if self._free.any() else None

    def _solve(self, right_sides: Array) -> Array:
        solution = np.zeros_like(right_sides)
        if self._factor:
            solution[self._free] = linalg.cho_solve(self._factor, right_sides[self._free])
        return solution

    def solve(self, sums: list[Array]) -> list[Array]:
        """Solve the dummies' normal equations, given their right sides for each set."""
        first = (sums[0].T / self.sizes[0]).T
        if len(sums) == 1:
            return [first]
        second = self._solve(sums[1] - self.means.T @ sums[0])
        return [first - self.means @ second, second]

    def remove(self, A: Array) -> list[Array]:
        """Replace each column of A by its residuals. Return each set's coefficients."""
        effects = [np.empty((len(size), A.shape[1])) for size in self.sizes]
        for j, column in enumerate(A.T):
            weighted = column if self._weights is None else column * self._weights
            found = self.solve([np.bincount(each, weighted) for each in self.codes])
            for codes, coefficients, kept in zip(self.codes, found, effects, strict=True):
                column -= coefficients[codes]
                kept[:, j] = coefficients
        return effects

    def crossing(self, groupings: Sequence[Array]) -> list[int]:
        """List the sets whose levels do not each lie in one cluster, for any of the groupings."""

        def is_nested(codes: Array, groups: Array) -> bool:
            group_of_level = np.empty(codes.max() + 1, groups.dtype)
            group_of_level[codes] = groups
            return bool((group_of_level[codes] == groups).all())

        sets = enumerate(self.codes)
        return [i for i, codes in sets if not any(is_nested(codes, g) for g in groupings)]

    def count_nested(self, groupings: Sequence[Array]) -> int:
        """Count the effects, beyond an intercept, whose rows all lie in one cluster."""
        nested = {*range(len(self.codes))} - {*self.crossing(groupings)}
        return min(sum(len(self.sizes[i]) - 1 for i in nested), self.rank - 1)

    def coordinates(self, A: sparse.csr_array, rows: Array, sets: Sequence[int]) -> Array:
        """Multiply A, whose columns are `rows`, by an orthonormal basis for the weighted dummies.

        The first set's part of the basis is left out, unless it is among `sets`.
        """
        root = np.ones(len(rows)) if self._weights is None else np.sqrt(self._weights[rows])
        first, *second = (
            A @ sparse.csr_array((root, codes[rows], np.arange(len(rows) + 1)), (len(rows), len(n)))
            for codes, n in zip(self.codes, self.sizes, strict=True)
        )
        used = np.unique(first.indices if 0 in sets else first.indices[:0])
        parts = [first[:, used].toarray() / np.sqrt(self.sizes[0][used])]
        if second and self._factor:
            net = (second[0] - first @ self.means).toarray()[:, self._free]
            parts.append(linalg.solve_triangular(self._factor[0], net.T, trans="T").T)
        return np.hstack(parts)

    def absorbs(self, column: Array) -> bool:
        """Tell whether the dummies leave nothing of a column."""
        left = column[:, None].astype(float)
        self.remove(left)
        return bool(np.linalg.norm(left) <= ABSORBED * np.linalg.norm(column))

    def leverage(self, codes: Sequence[Array]) -> Array:
        """Return d′(D′WD)⁻d for the dummies d of some rows."""
        leverage = 1 / self.sizes[0][codes[0]]
        for rows, net, solved in self._second_set(codes):
            leverage[rows] += np.einsum("ij,ij->i", net, solved)
        return leverage

    def variance(self, codes: Sequence[Array]) -> Array:
        """Return the variance of some rows' effects, over that of an error.

        Weights are survey weights, so an effect is a weighted mean of errors of one variance.
        """
        if self._weights is None:
            return self.leverage(codes)
        squared, sizes = Within(self.codes, self._weights**2), self.sizes[0][codes[0]]
        share = squared.sizes[0][codes[0]] / sizes
        variance = share / sizes
        if len(codes) == 2:
            # The net dummies of the second set, under weights of w², have these means and products.
            means = squared.means - self.means
            products = squared.products + means.T @ sparse.diags_array(squared.sizes[0]) @ means
            for rows, _, solved in self._second_set(codes):
                variance[rows] += 2 * share[rows] * (means[codes[0][rows]] * solved).sum(axis=1)
                variance[rows] += np.einsum("ij,ij->i", solved @ products, solved)
        return variance

    def _second_set(self, codes: Sequence[Array]) -> Iterator[tuple[slice, Array, Array]]:
        """Yield rows, their dummies in the second set net of the first, and those solved."""
        if len(codes) == 2:
            inverse = self._solve(np.eye(len(self._free)))
            for rows in blocks(len(codes[0]), len(inverse)):
                second, means = codes[1][rows], self.means[codes[0][rows]]
                net = -means.toarray()
                net[np.arange(len(net)), second] += 1
                yield rows, net, inverse[second] - means @ inverse
