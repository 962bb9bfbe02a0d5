"""Restrictions written by name, as R b = q, less whatever adding-up already says.

The vector b stacks the coefficients equation by equation.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import linalg

from ..core.linalg import Array, lengths
from ..errors import AllocationError
from .linear_expressions import CONSTANT, Parser

TOLERANCE = 1e-10


class Restrictions(NamedTuple):
    """The equations R b = q, each with the text that it came from."""

    R: Array
    q: Array
    texts: tuple[str, ...]

    @classmethod
    def none(cls, size: int) -> "Restrictions":
        """No restriction on `size` coefficients."""
        return cls(np.zeros((0, size)), np.zeros(0), ())

    def join(self, other: "Restrictions") -> "Restrictions":
        """Both sets together."""
        R, q = np.vstack([self.R, other.R]), np.append(self.q, other.q)
        return Restrictions(R, q, self.texts + other.texts)


def coefficient_labels(equations: Sequence[str], terms: Sequence[str]) -> list[str]:
    """Name each element of b."""
    return [f"{equation}[{term}]" for equation in equations for term in terms]


def zero(places: Sequence[int], shape: tuple[int, ...], text: str) -> Restrictions:
    """Say that some rows of a matrix of coefficients, terms × equations, are zero."""
    R = np.kron(np.eye(shape[1]), np.eye(shape[0])[list(places)])
    return Restrictions(R, np.zeros(len(R)), (text,) * len(R))


def as_texts(given: object, equations: Sequence[str], terms: Sequence[str]) -> list[str]:
    """Accept one string, or several."""
    several = isinstance(given, Iterable) and not isinstance(given, str | dict)
    texts: list[Any] = list(cast(Iterable[object], given)) if several else [given]
    if not all(isinstance(text, str) for text in texts):
        raise AllocationError(
            f"Write restrictions as strings, such as '{equations[0]}[{terms[-1]}] = 0'."
        )
    return texts


def parse(
    given: str | Iterable[str] | None, equations: Sequence[str], terms: Sequence[str]
) -> Restrictions:
    """Read equations in the labels of the coefficients."""
    size = len(equations) * len(terms)
    texts = [] if given is None else as_texts(given, equations, terms)
    if not texts:
        return Restrictions.none(size)
    parser = Parser(coefficient_labels(equations, terms))
    rows = [(text, row) for text in texts for row in parser.equations(text)]
    table = np.zeros((len(rows), size + 1))
    for i, (_, row) in enumerate(rows):
        table[i, list(row)] = list(row.values())
    return Restrictions(table[:, :CONSTANT], -table[:, CONSTANT], tuple(text for text, _ in rows))


def _balanced(R: Array, k: int) -> tuple[Array, Array]:
    """Scale terms and then rows to a common size, so that units cannot decide a rank."""
    by_term = np.abs(R).reshape(-1, k).max(axis=0, initial=0)
    by_column = np.tile(np.where(by_term > 0, by_term, 1), R.shape[1] // k)
    by_row = lengths((R / by_column).T)
    by_row[by_row == 0] = 1
    return R / by_column / by_row[:, None], by_row


def independent(
    new: Restrictions, k: int, theta: Array | None, imposed: Restrictions | None = None
) -> Restrictions:
    """Keep the restrictions that do not follow from adding-up, `imposed` or each other.

    Adding-up fixes the sum of each term's coefficients, so it is taken out by centring each
    term's multipliers across equations. A restriction that contradicts the rest is refused.
    """
    if not new.texts:
        return new
    R, q, texts = new if imposed is None else imposed.join(new)
    start, size_of_q = len(q) - len(new.q), np.abs(q)
    if theta is not None:
        by_equation = R.reshape(len(q), -1, k)
        means = by_equation.mean(axis=1, keepdims=True)
        centred = by_equation - means
        centred[np.abs(centred) < 1e-13 * np.abs(means)] = 0
        R, q = centred.reshape(R.shape), q - means[:, 0] @ theta
        size_of_q = size_of_q + np.abs(means[:, 0]) @ np.abs(theta)

    unit, by_row = _balanced(R, k)
    known = linalg.qr(unit[:start].T, mode="economic")[0] if start else unit[:0].T
    rest = unit[start:] - unit[start:] @ known @ known.T
    upper, order = linalg.qr(rest.T, mode="r", pivoting=True)
    chosen = start + np.sort(order[: np.sum(np.abs(upper.diagonal()) > TOLERANCE)])

    basis = np.append(np.arange(start), chosen)
    implied = np.setdiff1d(np.arange(start, len(q)), chosen)
    if len(implied) and q.any():
        combination = np.linalg.lstsq(unit[basis].T, unit[implied].T, rcond=None)[0].T
        combination[np.abs(combination) < 1e-13] = 0
        value, size = q / by_row, size_of_q / by_row
        miss = np.abs(value[implied] - combination @ value[basis])
        wrong = implied[miss > TOLERANCE * (size[implied] + np.abs(combination) @ size[basis])]
        if len(wrong):
            adding_up = "adding-up or " if theta is not None else ""
            raise AllocationError(
                f"The restriction '{texts[wrong[0]]}' contradicts {adding_up}the other "
                "restrictions on the model: no coefficients satisfy them all. Change or remove it."
            )
    return Restrictions(R[chosen], q[chosen], tuple(texts[i] for i in chosen))


def pinned(imposed: Restrictions, k: int) -> Array:
    """Mark the coefficients, terms × equations, that independent restrictions fix outright."""
    if not imposed.texts:
        return np.zeros((k, imposed.R.shape[1] // k), bool)
    U = linalg.qr(_balanced(imposed.R, k)[0].T, mode="economic")[0]
    place, m = np.arange(len(U)), len(U) // k
    # Coefficient i is fixed when its centred unit vector lies in the span of the restrictions.
    near = np.flatnonzero(lengths(U.T) ** 2 > 1 - 1 / m - 1e-6)
    centred = (place[:, None] == near) - (place[:, None] % k == near % k) / m
    fixed = np.zeros(len(U), bool)
    fixed[near] = lengths(centred - U @ U[near].T) < 1e-12
    return fixed.reshape(m, k).T
