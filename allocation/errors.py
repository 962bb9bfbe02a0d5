"""The library's two errors, and the phrases that its messages share."""

import difflib
import numbers
from collections.abc import Collection, Iterable
from keyword import iskeyword
from typing import Any, TypeVar, cast

import numpy as np

MOST_COEFFICIENTS = 5000
Choice = TypeVar("Choice", bound=str)


class AllocationError(ValueError):
    """The input cannot give a sound result. The message names the cause and a remedy."""


class ConvergenceError(AllocationError):
    """An iterative fit did not settle, so there is no estimate to return."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names and count the rest."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def count(rows: int | np.integer) -> str:
    """Write a number of rows."""
    return "1 row" if rows == 1 else f"{rows:,} rows"


def row_name(index: Any, place: int | np.integer) -> object:
    """Give a row's label in Python's own types, which print plainly inside a tuple."""
    return index[[place]].tolist()[0]


def quote(name: object) -> str:
    """Write a column's name so that a formula reads it as one name."""
    text = str(name)
    return text if text.isidentifier() and not iskeyword(text) else f"`{text}`"


def nearest(name: str, known: Iterable[object]) -> str:
    """Suggest the known name closest to a misspelt one."""
    folded = {str(option).strip().casefold(): option for option in known}
    close = difflib.get_close_matches(name[:200].casefold(), folded, n=1, cutoff=0.5)
    if close:
        return f"Did you mean '{folded[close[0]]}'?"
    return f"The names are {listing(folded.values())}."


def require_choice(keyword: str, value: object, choices: Collection[Choice]) -> Choice:
    """Return `value` if it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise AllocationError(f"{keyword}={value!r} is not one of {listing(choices)}.")
    return cast(Choice, value)


def require_count(keyword: str, value: object, least: int) -> int:
    """Return `value` if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise AllocationError(f"{keyword}={value!r} must be a whole number, {least} or more.")
    return int(value)


def require_distinct(names: tuple[str, ...], what: str) -> None:
    """Refuse two columns of one name."""
    if len(set(names)) < len(names):
        twin = next(name for name in names if names.count(name) > 1)
        raise AllocationError(f"More than one {what} is named '{twin}'. Rename or remove one.")


def require_few_coefficients(count: int, cause: str) -> None:
    """Refuse a model past the stated limit."""
    if count > MOST_COEFFICIENTS:
        raise AllocationError(
            f"The model needs at least {count:,} coefficients and the limit is "
            f"{MOST_COEFFICIENTS:,}: {cause}. Use fewer terms, categories or equations."
        )


def require_flags(**flags: object) -> None:
    """Refuse switches such as "no", which Python would read as true."""
    for keyword, value in flags.items():
        if not isinstance(value, int | np.bool_):
            raise AllocationError(f"{keyword}={value!r} must be True or False.")
