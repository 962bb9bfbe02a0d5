"""What each name in a formula means: a column, else the caller's own, else something built in."""

import builtins
import copy
import functools
import importlib
import sys
from collections import ChainMap
from collections.abc import Callable, Collection, Mapping
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor
from formulaic.transforms import TRANSFORMS
from scipy.special import exp10

from ..core.linalg import LARGEST_EXACT_INTEGER
from ..errors import AllocationError, listing, require_few_coefficients
from .formula import alias, is_column, names_in

# Their log, poly or Treatment is often imported for other work, and does not suit a formula.
OTHER_LIBRARIES = ("math", "numpy", "patsy", "sympy")
# The argument after the data says how many columns each of these makes.
BASES = ("bs", "cc", "cr", "cs", "hashed", "poly")


class ModuleName(str):
    """A module is kept by its name, so that a fit pickles."""


def resolve(
    factors: list[Factor], columns: Collection[str], reserved: Collection[str], n: int
) -> tuple[list[str], dict[str, Any]]:
    """Pick the columns that some factors need, and copy the caller's functions and constants.

    The caller's own cannot replace the `reserved` names.
    """
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("allocation."):
        frame = frame.f_back
    callers = ChainMap(dict.fromkeys(reserved), frame.f_locals, frame.f_globals)
    needed, own = [], {}
    for factor in factors:
        for name in names_in(factor.expr).functions:
            if callable(callers.get(name)) and _is_meant(callers[name], name, n):
                own[name] = callers[name]
            elif not _is_built_in(name):
                raise AllocationError(
                    f"There is no function '{name}'. Use log, exp, sqrt, I, C, center, poly, one "
                    "of numpy's as np.name, or your own. Names with brackets go in `backticks`."
                )
        for name in names_in(factor.expr).variables:
            if is_column(factor) or name in columns:
                needed.append(name)
            elif _is_meant(callers.get(name), name, n):
                own[alias(name)] = _kept(callers[name])
            elif not _is_built_in(name):
                needed.append(name)  # Reading it will report that there is no such column.
    return needed, own


def context(own: Mapping[str, Any]) -> dict[str, Any]:
    """Give formulaic everything but the columns."""
    modules = {name: importlib.import_module(v) for name, v in own.items() if type(v) is ModuleName}
    return {**BUILT_IN, **own, **modules}


def _is_built_in(name: str) -> bool:
    return name in BUILT_IN or hasattr(builtins, name)


def _is_meant(value: object, name: str, n: int) -> bool:
    """Pass over math.log in the place of log. Pass over data too, which must come from the frame
    if rows left out and new rows are to line up."""
    library = str(getattr(value, "__module__", "")).partition(".")[0]
    if _is_built_in(name) and getattr(value, "__name__", "") == name and library in OTHER_LIBRARIES:
        return False
    one_for_each_row = isinstance(value, np.ndarray) and value.shape[:1] == (n,)
    return not (value is None or one_for_each_row or isinstance(value, pd.Series | pd.DataFrame))


def _kept(value: object) -> object:
    if isinstance(value, ModuleType):
        return ModuleName(value.__name__)
    return copy.copy(value) if isinstance(value, np.ndarray | list | dict) else value


def _categories(values: Any, *contrasts: Any, **options: Any) -> Any:
    """Formulaic's C(), with 2.0 labelled as 2, and no label merged or silently passed over."""
    values = pd.Series(values)
    if values.dtype.kind == "f" and not (values % 1).any() and not values.hasnans:
        if values.abs().max() > LARGEST_EXACT_INTEGER:
            raise ValueError("labels this long lose digits as floats. Read them with dtype=str")
        values = values.astype(np.int64)
    levels = options.get("levels")
    if levels is not None and len(others := values[~values.isin(levels)].unique()):
        raise ValueError(f"levels= leaves out {listing(others)}")
    return TRANSFORMS["C"](values, *contrasts, **options)


def _refusing_huge(basis: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(basis)  # This carries over formulaic's mark of a stateful transform.
    def checked(values: Any, *arguments: Any, **options: Any) -> Any:
        sizes = [*arguments[:1], *(options.get(key) for key in ("df", "degree", "levels"))]
        width = max(np.size(options.get("knots", ())), *(int(size or 0) for size in sizes))
        require_few_coefficients(width, f"it makes {width:,} columns")
        return basis(values, *arguments, **options)

    return checked


# Formulaic has no sqrt, and its exp10 computes x**10.
BUILT_IN: dict[str, Any] = {
    **TRANSFORMS,
    **{name: _refusing_huge(TRANSFORMS[name]) for name in BASES},
    **{"C": _categories, "exp10": exp10, "sqrt": np.sqrt, "pd": pd},
}
