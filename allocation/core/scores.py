"""The meat of the sandwich: the rows' scores, pooled by row, by cluster or over time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, TypeAlias

import numpy as np

from .linalg import Array, blocks, each_equation, lengths, row_kronecker
from .within import Within

Kind: TypeAlias = Literal[
    "classical", "robust", "cluster", "hac", "ml", "hc0", "hc1", "hc3", "cr1", "nw"
]
# Other programs' conventions, each with the default that corrects it.
CORRECTED: dict[Kind, Kind] = {
    "ml": "classical",
    "hc0": "robust",
    "hc1": "robust",
    "hc3": "robust",
    "cr1": "cluster",
    "nw": "hac",
}
NAMES = {"robust": "robust (HC2)", "cluster": "clustered", "cr1": "clustered (CR1)"}
# Consecutive rows, or a table of row numbers with one line for each cluster.
Rows: TypeAlias = slice | Array


@dataclass(frozen=True)
class CovarianceType:
    """What the standard errors allow for.

    Attributes:
        kind: The value of `cov=`.
        row_labels: One for each observation.
        weights: Scaled to a mean of 1.
        groups: Cluster numbers from 0, for each way of clustering, with the fewest clusters first.
        lags: The longest lag that Bartlett's kernel gives any weight.
        within: Any absorbed effects.
        subtracts_overlap: Whether two-way clustering takes away what it has counted twice.
    """

    kind: Kind
    row_labels: Sequence[object]
    weights: Array | None = None
    groups: tuple[Array, ...] = ()
    lags: int = 0
    within: Within | None = None
    subtracts_overlap: bool = True

    @property
    def default(self) -> Kind:
        """The kind itself, or the default that corrects it."""
        return CORRECTED.get(self.kind, self.kind)

    @cached_property
    def clusters(self) -> int:
        """The number of clusters, or 0. With two ways of clustering, the smaller number."""
        return int(self.groups[0].max()) + 1 if self.groups else 0

    def usual_factor(self, residual_df: int) -> float:
        """The factor of HC1 or CR1, which leaves out absorbed effects that lie within clusters."""
        n, G = len(self.row_labels), self.clusters
        nested = self.within.count_nested(self.groups) if self.within else 0
        return G / (G - 1) * (n - 1) / (residual_df + nested) if G else n / residual_df

    def factor(self, residual_df: int) -> float:
        """What the meat is multiplied by."""
        is_scaled = self.kind in ("hc1", "cr1") or len(self.groups) == 2
        return self.usual_factor(residual_df) if is_scaled else 1.0

    def one_way_parts(self) -> list[tuple[int, "CovarianceType"]]:
        """Two-way clustering adds two one-way meats, and subtracts that of their overlaps."""
        if len(self.groups) < 2:
            return [(1, self)]
        parts = [(1, replace(self, groups=(groups,))) for groups in self.groups]
        if self.subtracts_overlap:
            pairs = self.groups[1].astype(np.int64) * self.clusters + self.groups[0]
            parts.append((-1, replace(self, groups=(np.unique(pairs, return_inverse=True)[1],))))
        return parts

    def __str__(self) -> str:
        name = NAMES.get(self.kind, self.kind if self.kind == "classical" else self.kind.upper())
        if self.groups:
            return (
                f"{name}, {' and '.join(f'{groups.max() + 1:,}' for groups in self.groups)} groups"
            )
        return f"{name}, {self.lags} lags" if self.default == "hac" else name


@dataclass(frozen=True)
class Scores:
    """Each row's part of the estimating equations: e ⊗ q, for its residuals and its regressors.

    Attributes:
        residuals: Gives some rows of E, from those rows of Z.
        Z: Gives some rows of the matrix that `to_Q` turns into Q.
        to_Q: Makes Q orthonormal. See `Regression`.
        equations: The number of columns of E.
        residual_df: The number of rows, less the terms and the absorbed effects.
        correct: Takes rows with their Q and E, and returns E corrected for leverage.
        of_residuals: Takes E and rows, and returns scores that are not Kronecker products.
    """

    residuals: Callable[[Rows, Array], Array]
    Z: Callable[[Rows], Array]
    to_Q: Array
    equations: int
    residual_df: int
    correct: Callable[[Rows, Array, Array], Array] | None = None
    of_residuals: Callable[[Array, Rows], Array] | None = None

    def regressors(self, rows: Rows, weights: Array | None) -> Array:
        """Give Q, scaled by the root of the weights, in the shape of `rows`."""
        return _scaled(self.Z(_flat(rows)) @ self.to_Q, rows, weights)

    def weighted(self, rows: Rows, weights: Array | None) -> tuple[Array, Array]:
        """Give E and Q, likewise."""
        Z = self.Z(_flat(rows))
        E, Q = self.residuals(_flat(rows), Z), Z @ self.to_Q
        return _scaled(E, rows, weights), _scaled(Q, rows, weights)

    def factors(self, rows: Rows, weights: Array | None) -> tuple[Array, Array]:
        """Give the two sides of each score. One that has no sides is 1 times itself."""
        E, Q = self.weighted(rows, weights)
        E = self.correct(rows, Q, E) if self.correct else E
        if not self.of_residuals:
            return E, Q
        scores = self.of_residuals(E.reshape(-1, self.equations), _flat(rows))
        return _scaled(np.ones((len(scores), 1)), rows, weights), _scaled(scores, rows, None)


def _flat(rows: Rows) -> Rows:
    return rows if isinstance(rows, slice) else rows.ravel()


def _scaled(A: Array, rows: Rows, weights: Array | None) -> Array:
    A = A if isinstance(rows, slice) else A.reshape(*rows.shape, -1)
    return A if weights is None else A * np.sqrt(weights[rows, None])


def meat(scores: Scores, cov_type: CovarianceType) -> Array:
    """Sum the outer products of the pooled scores."""
    parts = cov_type.one_way_parts()
    total = sum(sign * (S.T @ S) for sign, part in parts for S in pooled(scores, part))
    return np.asarray(total) * cov_type.factor(scores.residual_df)


def diagonal_in_b(scores: Scores, cov_type: CovarianceType, T: Array) -> Array:
    """Find the diagonal of the covariance of b = T c, without the rest of it."""
    if cov_type.default == "robust":  # The square of a product is the product of squares.
        each_block = blocks(len(cov_type.row_labels), T.shape[1])
        pairs = (scores.factors(rows, cov_type.weights) for rows in each_block)
        squares = sum((E * E).T @ np.square(Q @ T.T) for E, Q in pairs)
    else:
        parts = cov_type.one_way_parts()
        signed = ((sign, S) for sign, part in parts for S in pooled(scores, part))
        squares = sum(sign * lengths(each_equation(S, T.T)) ** 2 for sign, S in signed)
    return np.reshape(squares, (-1, len(T))).T * cov_type.factor(scores.residual_df)


def pooled(scores: Scores, cov_type: CovarianceType) -> Iterator[Array]:
    """Yield blocks of rows whose outer products sum to the meat."""
    n, width = len(cov_type.row_labels), scores.equations * scores.to_Q.shape[1]
    factors = partial(scores.factors, weights=cov_type.weights)
    if cov_type.default == "hac":
        return _window_sums(factors, n, cov_type.lags, width)
    if 0 < cov_type.clusters < n:
        return (cluster_sums(*factors(rows)) for rows in clusters(cov_type.groups[0], width))
    return (row_kronecker(*factors(rows)) for rows in blocks(n, width))


def clusters(groups: Array, width: int, chosen: Array | bool = True) -> Iterator[Array]:
    """Yield the row numbers of some clusters of one size, a line for each, until all are done."""
    sizes = np.bincount(groups)
    order = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[np.broadcast_to(chosen, sizes.shape)]):
        alike = starts[(sizes == size) & chosen]
        count = max(1, min(2**12 // size, 2**16 // width))
        for first in range(0, len(alike), count):
            yield order[alike[first : first + count, None] + np.arange(size)]


def cluster_sums(E: Array, Q: Array) -> Array:
    """Sum e ⊗ q over each cluster's rows, from arrays that are clusters × rows × columns."""
    return (E.swapaxes(1, 2) @ Q).reshape(len(E), -1)


def _window_sums(
    factors: Callable[[Rows], tuple[Array, Array]], n: int, lags: int, width: int
) -> Iterator[Array]:
    """Yield the scaled sum of scores over every run of lags + 1 periods that touches the sample.

    Two periods h apart share lags + 1 − h runs, which is Bartlett's weight. Unlike a sum over
    lags, this takes no longer for many lags than for one.
    """

    def scores_between(start: int, stop: int) -> Array:
        S = np.zeros((stop - start, width), order="F")
        first, last = max(start, 0), min(stop, n)
        if first < last:
            E, Q = factors(slice(first, last))
            S[first - start : last - start] = row_kronecker(E / np.sqrt(lags + 1), Q)
        return S

    previous_sum = np.zeros(width)
    for block in blocks(n + lags, width):
        changes = scores_between(block.start, block.stop)
        changes -= scores_between(block.start - lags - 1, block.stop - lags - 1)
        changes[0] += previous_sum
        sums = np.cumsum(changes, axis=0, out=changes)
        previous_sum = sums[-1]
        yield sums
