"""The terms on one side of a model, turned into a matrix."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError, require_distinct, require_few_coefficients
from . import factors, formula
from .columns import LARGEST_CELL, Columns, all_ordinary
from .factors import FittedFactor
from .formula import Encoding, Evaluated
from .rows import Rows
from .terms import INTERCEPT, Factor, Term, Terms, term_name


@dataclass(frozen=True)
class Layout:
    """How terms become columns. It is kept, so that new rows are treated like the sample.

    Attributes:
        terms: In the order of the matrix.
        factors: Their factors, fitted to the sample.
        priority: The terms again. Each gets only the dummies that those before it leave.
        encoding: Formulaic's record of dummies and products; None if each term is one factor that
            is one column of numbers.
        names: The names of each term's columns.
    """

    terms: Terms
    factors: tuple[FittedFactor, ...]
    priority: Terms
    encoding: Encoding | None
    names: tuple[tuple[str, ...], ...] = ()

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(name for names in self.names for name in names)

    def matrix(self, columns: Columns, index: pd.Index) -> Array:
        """Make the matrix of new rows."""
        values = {fitted.factor: fitted.evaluate_new(columns, index) for fitted in self.factors}
        return assemble(self, values, index)[0]


def build(
    terms: Terms,
    unfitted: Sequence[FittedFactor],
    columns: Columns,
    rows: Rows,
    equations: int = 1,
    priority: Terms | None = None,
    intercept_absorbed: bool = False,
) -> tuple[Array, Layout]:
    """Make the matrix of the sample, after checking that it will not be too wide."""
    priority = priority or main_effects_first(terms)
    if intercept_absorbed:  # It has no column, but each category still leaves a base out for it.
        terms = tuple(term for term in terms if term != INTERCEPT)
        priority = (INTERCEPT, *(term for term in priority if term != INTERCEPT))
    if not terms:
        remedy = "Name one that the effects leave" if intercept_absorbed else "Keep the intercept"
        raise AllocationError(f"The model has no terms on one side. {remedy}.")
    fitted_factors, values, widths = [], {}, {}
    for each in unfitted:
        check_width = partial(_require_narrow, (each.factor,), equations)
        fitted, evaluated = factors.fit(each, columns, rows.index, check_width)
        fitted_factors.append(fitted)
        values[each.factor], widths[each.factor] = evaluated, _least_width(fitted, evaluated)
    least = {term: math.prod(widths[factor] for factor in term) for term in terms}
    widest = max(terms, key=least.__getitem__)
    _require_narrow(widest, equations, least[widest], sum(least.values()) - least[widest])

    plain = all(len(term) <= 1 for term in terms) and all(map(_is_one_column, values.values()))
    encoding = None if plain else formula.new_encoding(priority)
    A, layout = assemble(
        Layout(terms, tuple(fitted_factors), priority, encoding), values, rows.index
    )
    if rows.kept is not None:
        for fitted in fitted_factors:
            fitted.require_row_by_row("be changed by the rows left out")
    return A, layout


def main_effects_first(terms: Terms) -> Terms:
    """Order terms so that an interaction gets only the dummies that its main effects leave."""
    return tuple(sorted(terms, key=len))


def _is_one_column(evaluated: Evaluated) -> bool:
    return not evaluated.is_categorical and evaluated.cells.ndim == 1


def _least_width(fitted: FittedFactor, evaluated: Evaluated) -> int:
    if fitted.categories is not None:
        return max(len(fitted.categories) - 1, 1)
    return evaluated.cells[0].size


def _require_narrow(term: Term, equations: int, width: int, others: int = 0) -> None:
    cause = f"the widest term, '{term_name(term)}', makes {width:,}"
    require_few_coefficients((width + others) * equations, cause)


def assemble(
    layout: Layout, values: Mapping[Factor, Evaluated], index: pd.Index
) -> tuple[Array, Layout]:
    """Set the columns side by side, and record their names in the layout."""
    parts: list[dict[str, Any]]
    if layout.encoding is None:
        parts = [{term_name(t): values[t[0]].cells if t else 1.0} for t in layout.terms]
    else:
        encoded, encoding = formula.encode(layout.encoding, values, len(index))
        by_term = dict(zip(layout.priority, encoded, strict=True))
        parts, layout = [by_term[term] for term in layout.terms], replace(layout, encoding=encoding)
    if {} in parts:
        raise AllocationError(
            f"The term '{term_name(layout.terms[parts.index({})])}' adds nothing: it has one "
            "category on the rows used, or another term covers it. Remove it."
        )
    layout = replace(layout, names=tuple(map(tuple, parts)))
    require_distinct(layout.column_names, "term")

    A = np.empty((len(index), len(layout.column_names)), order="F")
    for j, column in enumerate(column for part in parts for column in part.values()):
        A[:, j] = column
    if layout.encoding is not None or not all(factor.is_column for factor in values):
        _require_finite(A, layout.column_names, index)
    return A, layout


def _require_finite(A: Array, names: Sequence[str], index: pd.Index) -> None:
    if not all_ordinary(A) and (bad := ~(np.abs(A) <= LARGEST_CELL)).any():
        j, i = np.argwhere(bad.T)[0]
        raise AllocationError(
            f"The term '{names[j]}' is {A[i, j]:g} in row {index[i]}, though no cell there is "
            "empty. Logs need positive values, ratios a divisor that is not zero, and lags a "
            "column of their own. Change the term, or remove the row."
        )
