"""The errors of quantities that depend on absorbed effects, as a predicted share does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .covariance import CANCELLED, MOST_HIDDEN, Covariance
from .linalg import Array
from .scores import Rows, meat
from .within import Within


@dataclass(frozen=True)
class WithEffects:
    """Stands in for a covariance, where J has a further column for each level and equation.

    Each set has one level more than the fit, which stands for the sample's mean of the others.
    """

    covariance: Covariance
    within: Within

    def known_variances(self, J: sparse.csr_array) -> Array:
        """As explicit dummies would give them."""
        return np.hstack([self._variances(*piece) for piece in self._pieces(J)])

    def df_of(self, J: sparse.csr_array) -> Array:
        """Those of the fit, or those of the coefficients' part if they are fewer."""
        on_c = sparse.csr_array(J)[:, : len(self.covariance.of_c())].toarray()
        of_slopes = self.covariance.variances_of(on_c) > MOST_HIDDEN * self.known_variances(J)
        df = np.where(of_slopes, self.covariance.df_of(on_c), np.inf)
        return np.minimum(df, self.covariance.df)

    def _pieces(self, J: sparse.csr_array) -> Iterator[tuple[Array, list[Array]]]:
        """Yield a few rows of J: on c, and on each set as levels × quantities × equations."""
        size, m = len(self.covariance.of_c()), self.covariance.variances.shape[1]
        for first in range(0, J.shape[0], 32):
            rows = sparse.csr_array(J[first : first + 32]).toarray()
            on_levels = rows[:, size:].reshape(len(rows), -1, m).swapaxes(0, 1)
            sets = []
            for sizes in self.within.sizes:
                own, mean, on_levels = np.split(on_levels, [len(sizes), len(sizes) + 1])
                sets.append(own + mean * sizes[:, None, None] / sizes.sum())
            yield rows[:, :size], sets

    def _variances(self, on_c: Array, on_sets: list[Array]) -> Array:
        classical = self.covariance.classical or self.covariance
        assert classical.sigma
        sigma = classical.sigma()
        solved = self.within.solve([d.reshape(len(d), -1) for d in on_sets])
        solved = [each.reshape(d.shape) for each, d in zip(solved, on_sets, strict=True)]
        # For each quantity, an m × m matrix whose inner product with Σ is the effects' variance.
        pairs = np.einsum("lqi,lqj->qij", np.vstack(on_sets), np.vstack(solved))
        of_effects = np.tensordot(pairs, sigma)
        of_effects[of_effects <= CANCELLED * np.tensordot(abs(pairs), abs(sigma))] = 0
        working = of_effects + classical.variances_of(on_c)
        if not self.covariance.sandwich:
            return working
        hidden, in_one = self._hidden(on_sets, sigma)
        unknown = np.isnan(self.covariance.known_variances(on_c)) | (in_one > MOST_HIDDEN * working)
        robust = np.where(unknown, np.nan, self._shown(on_c, solved) + hidden)
        return np.where(working > 0, robust, 0)  # A sum of all the shares is fixed.

    def _shown(self, on_c: Array, solved: list[Array]) -> Array:
        """Pool each row's influence on each quantity, as the sandwich pools the scores."""
        sandwich, scores = self.covariance.sandwich, self.covariance.scores
        assert sandwich and scores
        L = on_c if sandwich.bread is None else on_c @ sandwich.bread
        L = L.reshape(*solved[0].shape[1:], -1)

        def influences(E: Array, rows: Rows) -> Array:
            weights = np.tensordot(scores.Z(rows) @ scores.to_Q, L, (1, 2))
            for each, codes in zip(solved, self.within.codes, strict=True):
                weights += each[codes[rows]]
            return np.einsum("tqj,tj->tq", weights, E)

        of_rows = replace(scores, of_residuals=influences)
        shown = meat(of_rows, sandwich.cov_type).diagonal()
        if shown.min() < 0:  # Two-way clustering then subtracts nothing.
            added = meat(of_rows, replace(sandwich.cov_type, subtracts_overlap=False)).diagonal()
            return np.where(shown < 0, added, shown)
        return shown

    def _hidden(self, on_sets: list[Array], sigma: Array) -> tuple[Array, Array]:
        """No residual shows the error of an effect that lies within a cluster. Give the variance
        that is so hidden in all the clusters, and the most that one of them hides."""
        assert self.covariance.sandwich
        hidden, in_one = np.zeros((2, on_sets[0].shape[1]))
        for groups in self.covariance.sandwich.cov_type.groups:
            for i in {*range(len(on_sets))} - {*self.within.crossing([groups])}:
                d, sizes = on_sets[i], self.within.sizes[i]
                by_level = np.sum(d @ sigma * d, axis=2) / sizes[:, None]
                first_rows = np.unique(self.within.codes[i], return_index=True)[1]
                by_cluster = np.zeros((groups.max() + 1, len(hidden)))
                np.add.at(by_cluster, groups[first_rows], by_level)
                hidden, in_one = np.maximum([hidden, in_one], [by_level.sum(0), by_cluster.max(0)])
        return hidden, in_one
