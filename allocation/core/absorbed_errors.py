"""The errors of quantities that depend on absorbed effects, as a predicted share does."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from .covariance import MOST_HIDDEN, Covariance
from .linalg import Array
from .scores import Rows, meat
from .within import Within


@dataclass(frozen=True)
class WithEffects:
    """Stands in for a covariance, where J has a further column for each level and equation."""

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
            yield (
                rows[:, :size],
                np.split(on_levels, [len(self.within.sizes[0])])[: len(self.within.sizes)],
            )

    def _variances(self, on_c: Array, on_sets: list[Array]) -> Array:
        sandwich, classical = self.covariance.sandwich, self.covariance.classical or self.covariance
        assert classical.sigma
        solved = self.within.solve([d.reshape(len(d), -1) for d in on_sets])
        solved = [each.reshape(d.shape) for each, d in zip(solved, on_sets, strict=True)]
        spread = [d @ classical.sigma() for d in on_sets]
        working = sum(np.einsum("lqj,lqj->q", *pair) for pair in zip(spread, solved, strict=True))
        working = working + classical.variances_of(on_c)
        if not sandwich:
            return working
        cov_type, scores = sandwich.cov_type, self.covariance.scores
        assert scores
        L = (on_c if sandwich.bread is None else on_c @ sandwich.bread).reshape(
            *solved[0].shape[1:], -1
        )

        def influences(E: Array, rows: Rows) -> Array:
            weights = np.tensordot(scores.Z(rows) @ scores.to_Q, L, (1, 2))
            weights += sum(
                each[codes[rows]] for each, codes in zip(solved, self.within.codes, strict=True)
            )
            return np.einsum("tqj,tj->tq", weights, E)

        of_rows = replace(scores, of_residuals=influences)
        shown = meat(of_rows, cov_type).diagonal()
        if shown.min() < 0:  # Two-way clustering then subtracts nothing.
            added = meat(of_rows, replace(cov_type, subtracts_overlap=False)).diagonal()
            shown = np.where(shown < 0, added, shown)
        # No residual shows the error of an effect that lies within a cluster.
        hidden, in_one = np.zeros((2, len(on_c)))
        for groups in cov_type.groups:
            for i in {*range(len(on_sets))} - {*self.within.crossing([groups])}:
                by_level = np.sum(spread[i] * on_sets[i], axis=2) / self.within.sizes[i][:, None]
                by_cluster = np.zeros((groups.max() + 1, len(on_c)))
                np.add.at(
                    by_cluster,
                    groups[np.unique(self.within.codes[i], return_index=True)[1]],
                    by_level,
                )
                hidden, in_one = np.maximum([hidden, in_one], [by_level.sum(0), by_cluster.max(0)])
        unknown = np.isnan(self.covariance.known_variances(on_c)) | (in_one > MOST_HIDDEN * working)
        return np.where(unknown, np.nan, shown + hidden)
