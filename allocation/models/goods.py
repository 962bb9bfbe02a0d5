"""What the demand systems share: goods paired with prices, and the restrictions of theory."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd

from ..errors import AllocationError, listing, quote
from ..inputs import formula as formulas
from ..inputs.restrictions import Restrictions


def paired(shares: Sequence[str], prices: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Check that each share has a price, in the same order."""
    if not all(
        isinstance(given, list | tuple | pd.Index | np.ndarray) for given in (shares, prices)
    ):
        raise AllocationError("shares= and prices= must be lists of column names.")
    shares, prices = tuple(map(str, shares)), tuple(map(str, prices))
    if len(shares) != len(prices) or len(set(shares + prices)) != 2 * len(shares):
        raise AllocationError(
            f"Each share needs a price of its own, but the shares are {listing(shares)} and the "
            f"prices are {listing(prices)}. List each column once, in matching order."
        )
    # A list in the wrong order would impose the wrong symmetry, and still add up.
    goods, priced = _stems(shares), _stems(prices)
    if [name for name in goods if name in priced] != [name for name in priced if name in goods]:
        raise AllocationError(
            f"The prices {listing(prices)} are named for the shares {listing(shares)}, but in "
            "another order. List both in the same order."
        )
    return shares, prices


def _stems(names: Sequence[str]) -> list[str]:
    """Drop any prefix and suffix, such as "p_", that all the names share."""
    stems = [name.casefold() for name in names]
    while all(stems) and len({stem[0] for stem in stems}) == 1:
        stems = [stem[1:] for stem in stems]
    while all(stems) and len({stem[-1] for stem in stems}) == 1:
        stems = [stem[:-1] for stem in stems]
    return stems


def formula(
    shares: Sequence[str], prices: Sequence[str], controls: str | Sequence[str] | None, *more: str
) -> str:
    """Write the shares on the log prices, any `more` terms, and the controls."""
    terms = [*(f"log({quote(price)})" for price in prices), *more]
    if controls is not None:
        # Written afresh, so that a minus among them cannot take a price out of the model.
        parsed = formulas.parse_side("controls", controls)
        for term in parsed:
            codes = [f.expr if formulas.is_column(f) else f"{{{f.expr}}}" for f in term.factors]
            terms += [] if term == formulas.INTERCEPT else [":".join(codes)]
        terms += [] if formulas.INTERCEPT in parsed else ["0"]
    return f"{' + '.join(map(quote, shares))} ~ {' + '.join(terms)}"


def variables(terms: str | Sequence[str] | None) -> list[str]:
    """List the names that some terms use."""
    parsed = () if terms is None else formulas.parse_side("controls= or instruments", terms)
    return formulas.variables(formulas.factors(parsed))


def among_controls(names: Sequence[str], controls: str | Sequence[str] | None) -> tuple[str, ...]:
    """Pick the names that the controls use."""
    return tuple(name for name in names if name in variables(controls))


def hypotheses(m: int, k: int, first: int) -> dict[str, Callable[[], Restrictions]]:
    """Name the restrictions, for m goods and k terms, with log prices from place `first`."""
    return {theory.__name__: partial(theory, m, k, first) for theory in (homogeneity, symmetry)}


def homogeneity(m: int, k: int, first: int) -> Restrictions:
    """Write Σ_j γ_ij = 0, for each good i, as rows of R b = 0."""
    R = np.zeros((m, m, k))
    R[range(m), range(m), first : first + m] = 1
    return Restrictions(R.reshape(m, m * k), np.zeros(m), ("homogeneity",) * m)


def symmetry(m: int, k: int, first: int) -> Restrictions:
    """Write γ_ij = γ_ji, for each pair of goods, as rows of R b = 0."""
    i, j = np.triu_indices(m, 1)
    R, pair = np.zeros((len(i), m, k)), np.arange(len(i))
    R[pair, i, first + j], R[pair, j, first + i] = 1, -1
    return Restrictions(R.reshape(len(i), m * k), np.zeros(len(i)), ("symmetry",) * len(i))
