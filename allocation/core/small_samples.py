"""F distributions for the Wald and likelihood-ratio statistics, when Σ has been estimated.

A hypothesis about `a` terms in each of `c` equations is that of multivariate analysis of variance,
whose statistics have known distributions. Any other is given the a and c for which the Wald
statistic has the same mean, to order 1/n. Chapter 13 derives this.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from .gls import times_root
from .linalg import Array, square_root

DRAWS = 999
SEED = 1978


class PValue(NamedTuple):
    """A p-value, and the name of the distribution that gave it."""

    value: float
    source: str


class Shape(NamedTuple):
    """A hypothesis of `restrictions` rows, which in effect involves this many `equations`."""

    restrictions: int
    equations: float

    @property
    def terms(self) -> float:
        return self.restrictions / self.equations


def shape(tested: Array, imposed: Array, sigma: Array, r: int) -> Shape:
    """Measure a hypothesis, given as rows that act on c, of which r add to the `imposed` rows."""
    if r == 1:
        return Shape(1, 1)
    root = square_root(sigma)
    # In these coordinates the estimate has covariance I, and the hypothesis is a projection P.
    directions = times_root(tested, root).T
    if len(imposed):
        known = np.linalg.qr(times_root(imposed, root).T)[0]
        directions = directions - known @ (known.T @ directions)
    U = linalg.qr(directions, mode="economic", pivoting=True)[0][:, :r]
    m, k = len(sigma), len(U) // len(sigma)
    P = (U @ U.T).reshape(m, k, m, k)
    diagonal_sum = np.einsum("iaib->ab", P)
    excess = np.einsum("iajb,ibja->", P, P) + np.sum(diagonal_sum**2)
    return Shape(r, float(np.clip(np.round(excess / r - 1, 8), 1, r)))


def restricted_df(residual_df: int, imposed: Array, m: int) -> float:
    """The degrees of freedom of a restricted fit. Each restriction hands one back, to be shared
    among the m − 1 equations."""
    gain, remainder = divmod(len(imposed), m - 1)
    return residual_df + (len(imposed) / (m - 1) if remainder else gain)


def wald(statistic: float, shape: Shape, df: float) -> PValue:
    """Refer a Wald statistic to McKeon's F, if Σ was estimated without bias on `df` degrees of
    freedom. It is exact when the hypothesis has one term, or one equation."""
    (r, c), a = shape, shape.terms
    spare = df - c - 1
    if spare > 0:
        ratio = (df - c - 3) * (df - c) / ((df - c) * (c + 2) + (a - 1) * (df - 1))
        denominator = 4 + (r + 2) * ratio
        F = statistic / df * spare * denominator / (r * (denominator - 2))
    else:  # The statistic has no mean to match. This is Pillai and Samson's F.
        denominator = max(min(a, c) * spare + 2, 1)
        F = statistic / df * denominator / (r * min(a, c))
    name = "" if c == 1 else "Hotelling's " if c == r else "McKeon's "
    return f_tail(F, r, denominator, name)


def likelihood_ratio(statistic: float, n: int, shape: Shape, df: float) -> PValue:
    """Refer −n log Λ to Rao's F. It is exact with at most two terms, or two equations."""
    (r, c), a = shape, shape.terms
    power = 1 if r <= 2 else np.sqrt((r**2 - 4) / (a**2 + c**2 - 5))
    denominator = max((df - (c - a + 1) / 2) * power - (r - 2) / 2, 1)
    F = np.expm1(min(statistic / n / power, 700)) * denominator / r
    return f_tail(F, r, denominator, "" if c == 1 else "Hotelling's " if c == r else "Rao's ")


def simulated(statistic: float, drawn: Array, source: str) -> PValue:
    """The share of draws that match or exceed a statistic, which counts as one of them."""
    return PValue(float(1 + np.sum(drawn >= statistic * (1 - 1e-9))) / (1 + len(drawn)), source)


def f_tail(F: float, numerator: int, denominator: float, name: str = "") -> PValue:
    """The chance of a larger F."""
    shown = f"{denominator:.1f}".removesuffix(".0")
    return PValue(float(special.fdtrc(numerator, denominator, F)), f"{name}F({numerator}, {shown})")
