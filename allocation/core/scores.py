"""The meat of the sandwich: the rows' scores, pooled by row, by cluster or over time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy import sparse

from ..errors import AllocationError, row_name
from .linalg import Array, blocks, row_kronecker

Kind: TypeAlias = Literal["classical", "hc0", "hc1", "hc3", "cluster", "hac"]
# Gives some rows of E and of Q. The score of row t is e_t ⊗ q_t.
RowFactors: TypeAlias = Callable[[slice | Array], tuple[Array, Array]]


@dataclass(frozen=True)
class CovarianceType:
    """What the standard errors allow for.

    Attributes:
        kind: The value of `cov=`.
        row_labels: One for each observation, for messages.
        weights: Scaled to a mean of 1.
        groups: Cluster numbers from 0, for each way of clustering, with the fewest clusters first.
        lags: The longest lag that Bartlett's kernel gives any weight.
        nested: The number of absorbed effects that lie within clusters, and cost no freedom.
        absorbed_leverage: The part of each row's leverage that is due to absorbed effects.
        isolated: The terms that lie within one cluster, counted from the last term as −1.
        subtracts_overlap: Whether two-way clustering takes away what it has counted twice.
        description: Replaces the usual one.
    """

    kind: Kind
    row_labels: Sequence[object]
    weights: Array | None = None
    groups: tuple[Array, ...] = ()
    lags: int = 0
    nested: int = 0
    absorbed_leverage: Array | None = None
    isolated: tuple[int, ...] = ()
    subtracts_overlap: bool = True
    description: str = ""

    @cached_property
    def clusters(self) -> int:
        """The number of clusters, or 0. With two ways of clustering, the smaller number."""
        return int(self.groups[0].max()) + 1 if self.groups else 0

    def correction(self, residual_df: int) -> float:
        """The usual small-sample factor."""
        n, G = len(self.row_labels), self.clusters
        if G:
            return G / (G - 1) * (n - 1) / (residual_df + self.nested)
        return n / residual_df if self.kind == "hc1" else 1.0

    def one_way_parts(self) -> list[tuple[int, "CovarianceType"]]:
        """Two-way clustering adds two one-way meats, and subtracts that of their overlaps."""
        if len(self.groups) < 2:
            return [(1, self)]
        parts = [(1, replace(self, groups=(groups,))) for groups in self.groups]
        if self.subtracts_overlap:
            pairs = self.groups[1].astype(np.int64) * self.clusters + self.groups[0]
            distinct, overlaps = np.unique(pairs, return_inverse=True)
            if len(distinct) < len(pairs):
                parts.append((-1, replace(self, groups=(overlaps,))))
            else:  # Each row is an overlap of its own, as in a panel.
                parts.append((-1, replace(self, kind="hc0", groups=())))
        return parts

    def t_df(self, residual_df: int) -> int:
        """The degrees of freedom of a t ratio."""
        return self.clusters - 1 if self.clusters else residual_df

    def __str__(self) -> str:
        if self.description:
            return self.description
        if self.kind == "cluster":
            counts = " and ".join(f"{groups.max() + 1:,}" for groups in self.groups)
            return f"clustered, {counts} groups"
        if self.kind == "hac":
            return f"HAC, {self.lags} lags"
        return self.kind if self.kind == "classical" else self.kind.upper()


@dataclass(frozen=True)
class Scores:
    """Each row's contribution to the estimating equations.

    Attributes:
        factors: Gives some rows of E, and of the matrix that `to_Q` turns into Q.
        to_Q: See `Regression`.
        equations: The number of columns of E.
        residual_df: For the small-sample factor.
    """

    factors: RowFactors
    to_Q: Array
    equations: int
    residual_df: int


def meat(scores: Scores, cov_type: CovarianceType) -> Array:
    """Sum the outer products of the pooled scores."""
    total = sum(
        sign * (S.T @ S)
        for sign, part in cov_type.one_way_parts()
        for S in _pooled_scores(scores, part, scores.to_Q)
    )
    return np.asarray(total) * cov_type.correction(scores.residual_df)


def diagonal_in_b(scores: Scores, cov_type: CovarianceType, T: Array) -> Array:
    """Find the diagonal of the covariance of b, without the rest of it."""
    to_b = scores.to_Q @ T.T
    squares = sum(sign * _squares(scores, part, to_b) for sign, part in cov_type.one_way_parts())
    return np.reshape(squares, (-1, len(T))).T * cov_type.correction(scores.residual_df)


def _squares(scores: Scores, cov_type: CovarianceType, to_b: Array) -> Array:
    if cov_type.kind in ("cluster", "hac"):
        return np.ravel(
            sum(np.einsum("ij,ij->j", S, S) for S in _pooled_scores(scores, cov_type, to_b))
        )
    # The square of a product is the product of squares, so no score need be formed.
    each_block = blocks(len(cov_type.row_labels), len(to_b))
    pairs = map(_weighted_factors(scores, cov_type, to_b), each_block)
    return np.ravel(sum((E * E).T @ (Q * Q) for E, Q in pairs))


def _weighted_factors(scores: Scores, cov_type: CovarianceType, transform: Array) -> RowFactors:
    def factors(rows: slice | Array) -> tuple[Array, Array]:
        E, Z = scores.factors(rows)
        if cov_type.weights is not None:
            E = E * cov_type.weights[rows, None]
        if cov_type.kind == "hc3":
            E = E / (1 - _leverage(Z @ scores.to_Q, cov_type, rows))[:, None]
        return E, Z @ transform

    return factors


def _leverage(Q: Array, cov_type: CovarianceType, rows: slice | Array) -> Array:
    weights = 1 if cov_type.weights is None else cov_type.weights[rows]
    absorbed = 0 if cov_type.absorbed_leverage is None else cov_type.absorbed_leverage[rows]
    leverage = (np.einsum("ij,ij->i", Q, Q) + absorbed) * weights
    if leverage.max() > 1 - 1e-9:
        place = np.arange(len(cov_type.row_labels))[rows][leverage.argmax()]
        raise AllocationError(
            f"Row {row_name(cov_type.row_labels, place)} has leverage 1, as a category's only row "
            "does, so cov='hc3' divides by zero. Use cov='hc1', or remove the row."
        )
    return leverage


def _pooled_scores(scores: Scores, cov_type: CovarianceType, transform: Array) -> Iterator[Array]:
    """Yield blocks of rows whose outer products sum to the meat."""
    factors = _weighted_factors(scores, cov_type, transform)
    n, width = len(cov_type.row_labels), scores.equations * transform.shape[1]
    if cov_type.groups:
        return cluster_sums(factors, cov_type.groups[0], width)
    if cov_type.kind == "hac":
        return _window_sums(factors, n, cov_type.lags, width)
    return (row_kronecker(*factors(rows)) for rows in blocks(n, width))


def cluster_sums(factors: RowFactors, groups: Array, width: int) -> Iterator[Array]:
    """Yield each cluster's summed score, visiting the rows cluster by cluster."""
    order = np.argsort(groups.astype(np.min_scalar_type(groups.max())), kind="stable")
    open_group, open_sum = 0, np.zeros((1, 1))  # A cluster may run on into the next block.
    for block in blocks(len(groups), width // 16 + 1):
        E, Q = factors(order[block])
        (size, m), local = E.shape, groups[order[block]] - open_group
        # A sparse matrix that holds E adds up e_t ⊗ q_t by cluster without forming it.
        places = (local[:, None] * m + np.arange(m)).ravel()
        by_cluster = sparse.csc_array((E.ravel(), places, np.arange(size + 1) * m))
        sums = (by_cluster @ Q).reshape(local[-1] + 1, -1)
        sums[:1] += open_sum
        open_group, open_sum = open_group + local[-1], sums[-1:]
        yield sums[:-1]
    yield open_sum


def _window_sums(factors: RowFactors, n: int, lags: int, width: int) -> Iterator[Array]:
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
