"""QR over blocks of rows: the step that turns n rows into one small triangle."""

from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from ..errors import AllocationError, listing

Array = NDArray[Any]

# Past this size an inverse of unit-length columns keeps fewer than five digits.
LARGEST_INVERSE = 1e11
# A column this short, relative to the data it came from, is rounding noise.
NEGLIGIBLE = 1e-11
SMALLEST_COLUMN = 1e-60
LARGEST_EXACT_INTEGER = 2**53


class Labels(NamedTuple):
    """What `invert` needs to know of some columns.

    Attributes:
        names: Their names.
        noun: What a message calls them.
        rounding: The relative error with which each was stored, where it exceeds a double's.
        written: The columns that each term of a formula makes.
    """

    names: Sequence[str]
    noun: str = "terms"
    rounding: Array | float = 0.0
    written: Mapping[str, Sequence[str]] = MappingProxyType({})

    def term_of(self, name: str) -> str:
        """Name what the caller wrote, and so can remove."""
        return next((term for term, names in self.written.items() if name in names), name)


def blocks(n: int, width: int = 1) -> Iterator[slice]:
    """Cut n rows into blocks that stay in cache when each row holds `width` numbers."""
    size = min(4096, max(256, 2**17 // width))
    return (slice(start, min(start + size, n)) for start in range(0, n, size))


def triangle(
    parts: Sequence[Array], weights: Array | None = None, last_apart: bool = False
) -> Array:
    """Return the square upper triangle R with R'R = W'W, where W sets `parts` side by side.

    Least squares on the columns of R gives the answers that it gives on the columns of W.
    Householder QR treats each column relative to its own length, so units do not matter.

    With `last_apart`, the columns of the last part are not compared with one another, which saves
    most of the work when they are many. Each can still be regressed on the earlier parts.
    """
    width = sum(part.shape[1] for part in parts)
    apart = parts[-1].shape[1] if last_apart else 0
    k = width - apart
    R, left_over = np.zeros((k, width), order="F"), np.zeros(apart)
    panel = min(k, 8 if k < 128 else 32)
    # Short blocks keep a narrow QR on one thread. SciPy's threads would compete with NumPy's.
    for rows in blocks(len(parts[0]), 128):
        W = np.empty((rows.stop - rows.start, width), order="F")
        np.concatenate([part[rows] for part in parts], axis=1, out=W)
        if weights is not None:
            W *= np.sqrt(weights[rows])[:, None]
        # These two routines work in place, since whole columns are contiguous.
        _, V, T, _ = lapack.dtpqrt(0, panel, R[:, :k], W[:, :k], overwrite_a=1, overwrite_b=1)
        if apart:
            lapack.dtpmqrt(0, V, T, R[:, k:], W[:, k:], trans="T", overwrite_a=1, overwrite_b=1)
            left_over += np.einsum("ij,ij->j", W[:, k:], W[:, k:])
    square = np.zeros((width, width), order="F")
    square[:k] = R
    np.fill_diagonal(square[k:, k:], np.sqrt(left_over))
    return square


def rows_of(A: Array, rows: slice | Array) -> Array:
    """Index A. Unlike a lambda, a partial of this can be pickled."""
    return A[rows]


def lengths(A: Array) -> Array:
    """Return the Euclidean length of each column."""
    return np.sqrt(np.einsum("ij,ij->j", A, A))


def invert(R: Array, labels: Labels) -> Array:
    """Invert a triangle after scaling its columns, or name the columns that are dependent."""
    names, noun, rounding, _ = labels
    scale = lengths(R)
    if scale.min() < SMALLEST_COLUMN:
        raise AllocationError(
            f"Among the {noun}, '{names[int(scale.argmin())]}' is zero on every row used, or "
            f"below {SMALLEST_COLUMN:g}. Remove it or change its units."
        )
    unit = R / scale
    # An exact zero would stop LAPACK; a tiny pivot lets the inverse show the dependence.
    np.fill_diagonal(unit, np.where(np.abs(unit.diagonal()) < 1e-30, 1e-30, unit.diagonal()))
    inverse = lapack.dtrtri(unit)[0]
    # A column is dependent if the others come as close to it as rounding could.
    noise = np.reshape(np.maximum(10 * rounding, 1 / LARGEST_INVERSE), (-1, 1))
    sound = (np.abs(inverse) * noise).max(axis=0) < 1
    if not sound.all():
        last = int(sound.argmin())
        relation = np.abs(inverse[: last + 1, last])
        involved = np.array(names)[np.flatnonzero(relation > 1e-6 * relation.max())]
        term = labels.term_of(names[last])
        spans_intercept = term != names[last] and "Intercept" in involved
        raise AllocationError(
            f"The {noun} {listing(involved)} are linearly dependent on the rows used, so their "
            f"effects cannot be told apart. Remove one, such as '{term}'"
            f"{', or the intercept, with - 1' if spans_intercept else ''}."
        )
    return inverse / scale[:, None]


def square_root(A: Array) -> Array:
    """Return a root with root′ root = A, for a covariance that may be singular, or a stack."""
    variances, axes = np.linalg.eigh(A)
    return np.sqrt(np.maximum(variances, 0))[..., None] * axes.swapaxes(-1, -2)


def row_kronecker(E: Array, Q: Array) -> Array:
    """Return the matrix whose row i is the Kronecker product of row i of E and row i of Q."""
    # Multiplying along the rows, the long axis, is several times faster.
    columns = np.ascontiguousarray(E.T)[:, None] * np.ascontiguousarray(Q.T)
    return columns.reshape(E.shape[1] * Q.shape[1], len(E)).T


def each_equation(A: Array, T: Array) -> Array:
    """Return A (I ⊗ T), for columns of A that are stacked equation by equation."""
    equations = A.shape[1] // len(T)
    return (A.reshape(-1, len(T)) @ T).reshape(len(A), equations * T.shape[1])
