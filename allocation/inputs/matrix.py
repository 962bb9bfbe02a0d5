"""One side of a model, made into a matrix by a formulaic `ModelSpec`, and then checked."""

import itertools
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec, SimpleFormula
from formulaic.parser.types import Factor, Term

from ..core.linalg import Array
from ..core.within import Within
from ..errors import AllocationError, require_few_coefficients, row_name
from . import formula
from .columns import LARGEST_CELL, Columns, all_ordinary, length, require_seen, take
from .formula import INTERCEPT, Terms, term_name, written
from .materializer import Cells, Materializer
from .rows import Rows

ROW_BY_ROW = {"C", "I", "Treatment", "exp", "log", "sqrt"}


@dataclass(frozen=True)
class Side:
    """All that is needed to treat new rows as the sample's were.

    Attributes:
        spec: Formulaic's record of means, knots and dummies.
        own: The caller's functions and constants.
        names: The names of each term's columns, in the order of the matrix.
        sample: A copy of the columns that were read. It is empty if the matrix holds them all.
    """

    spec: ModelSpec
    own: dict[str, Any]
    names: dict[Term, tuple[str, ...]]
    sample: Columns

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(name for names in self.names.values() for name in names)

    def only(self, terms: Collection[Term]) -> "Side":
        """Keep some terms, coded as they are among the others."""
        structure = [part for part in self.spec.structure or () if part.term in terms]
        kept = SimpleFormula([t for t in self.spec.formula if t in terms], _ordering="none")
        spec = self.spec.update(formula=kept, structure=structure or None)
        return replace(self, spec=spec, names={t: n for t, n in self.names.items() if t in terms})

    def evaluate(self, some: Collection[Factor], columns: Columns, n: int) -> dict[Factor, Cells]:
        """Compute some factors, with the means and knots of the sample."""
        return Materializer(n, self.own).evaluate(some, columns, self.spec)

    def matrix(
        self,
        columns: Columns,
        index: pd.Index,
        moved: Collection[Factor] = (),
        to: Columns | None = None,
    ) -> Array:
        """Make the matrix of new rows. Any `moved` factors see some columns changed `to` others."""
        maker = Materializer(len(index), self.own)
        maker.evaluate(moved, columns | (to or {}), self.spec)
        values = maker.evaluate(formula.factors(self.spec.formula), columns, self.spec)
        for factor, cells in values.items():
            if isinstance(cells, pd.Series):
                seen = self.spec.encoder_state.get(factor.expr, (None, {}))[1].get("categories", [])
                require_seen(written(factor.expr), pd.Index(cells.unique()), pd.Index(seen))
        return _assemble(maker.encode(self.spec, values)[0], tuple(self.names), index)

    def require_row_by_row(self, consequence: str, new: Columns | None = None) -> None:
        """Refuse a factor such as x − x.min(), whose value in a row changes with its company.

        The sample's extreme rows, a spread of its other rows and any new ones must give the same
        values apart as they do together.
        """
        for factor in formula.factors(self.names):
            if formula.is_arithmetic(factor.expr, ROW_BY_ROW - {*self.own}):
                continue
            read = {n: self.sample[n] for n in formula.variables([factor]) if n in self.sample}
            n = length(read)
            numbers = [values for values in read.values() if values.dtype.kind in "fiuM"]
            ends = {0, n - 1, *(int(i) for v in numbers for i in (v.argmin(), v.argmax()))}
            parts = [*(take(read, [i]) for i in ends), take(read, slice(0, n, n // 1000 + 1))]
            if not read or not self._same_apart(factor, [*parts, new] if new else parts):
                raise AllocationError(
                    f"The term '{written(factor.expr)}' depends on the other rows, so it would "
                    f"{consequence}. Compute it first, as a column. Or use center() or scale(), "
                    "once in a term, as in I(center(x) ** 2)."
                )

    def _same_apart(self, factor: Factor, parts: list[Columns]) -> bool:
        def cells(part: Columns) -> Array:
            n = length(part)
            return np.asarray(self.evaluate([factor], part, n)[factor]).reshape(n, -1)

        joined = {name: pd.concat([pd.Series(p[name]) for p in parts]).array for name in parts[0]}
        try:
            together, apart = cells(joined), np.vstack([cells(part) for part in parts])
        except ValueError:  # It could be computed for the sample, so it needs the other rows.
            return False
        if together.dtype.kind != "f":
            return np.array_equal(together, apart)
        return np.allclose(together, apart, rtol=1e-10, atol=1e-10 * np.median(np.abs(together)))


def build(
    terms: Terms,
    columns: Columns,
    own: dict[str, Any],
    rows: Rows,
    equations: int = 1,
    priority: Terms | None = None,
    within: Within | None = None,
) -> tuple[Array, Side]:
    """Make the matrix of the sample. Each term gets the dummies that those of higher `priority`
    leave, and effects that are absorbed `within` come before them all."""
    used = formula.factors(terms)
    columns = {name: columns[name] for name in formula.variables(used) if name in columns}
    maker, spec = Materializer(len(rows.index), own), ModelSpec([], na_action="ignore")
    values = maker.evaluate(used, columns, spec)
    absorbed = _absorbed_margins(terms, values, within) if within else []
    terms = tuple(term for term in terms if term not in absorbed)
    if not terms:
        remedy = "Name one that the effects leave" if within else "Keep the intercept"
        raise AllocationError(f"The model has no terms on one side. {remedy}.")
    ordered = tuple(dict.fromkeys([*absorbed, *(priority or formula.main_effects_first(terms))]))
    _require_narrow(terms, values, equations, rows.index)

    made, spec = maker.encode(spec.update(formula=SimpleFormula(ordered, _ordering="none")), values)
    A = _assemble(made, terms, rows.index)
    are_numbers = all(formula.is_column(f) and values[f].dtype == float for f in used)
    is_copy = are_numbers and not spec.structure
    sample = {} if is_copy else {name: column.copy() for name, column in columns.items()}
    side = Side(spec, own, {term: tuple(made[term]) for term in terms}, sample)
    if rows.kept is not None:
        side.require_row_by_row("be changed by the rows left out")
    return A, side


def _absorbed_margins(terms: Terms, values: dict[Factor, Cells], within: Within) -> list[Term]:
    """Find the intercept, and each part of an interaction, that the effects already hold."""
    rng, absorbed = np.random.default_rng(0), [INTERCEPT]

    def mixture(cells: Cells) -> Array:
        """If a random mixture of a factor's columns is absorbed, then they all are."""
        if isinstance(cells, pd.Series):
            codes = pd.factorize(cells)[0]
            return rng.random(codes.max() + 2)[codes]
        return cells.reshape(len(cells), -1) @ rng.random(cells[0].size)

    parts = [itertools.combinations(t.factors, size) for t in terms for size in range(1, t.degree)]
    for part in dict.fromkeys(map(Term, itertools.chain(*parts))):
        if within.absorbs(np.prod([mixture(values[factor]) for factor in part.factors], axis=0)):
            absorbed.append(part)
    return list(formula.main_effects_first(tuple(absorbed)))


def _require_narrow(
    terms: Terms, values: dict[Factor, Cells], equations: int, index: pd.Index
) -> None:
    """Count the columns before any is made."""
    widths = {}
    for factor, cells in values.items():
        if isinstance(cells, pd.Series) and cells.hasnans:
            row = row_name(index, cells.isna().argmax())
            raise AllocationError(f"'{written(factor.expr)}' gives no category for row {row}.")
        widths[factor] = cells.nunique() - 1 if isinstance(cells, pd.Series) else cells[0].size
    least = {term: math.prod(max(widths[f], 1) for f in formula.factors([term])) for term in terms}
    widest = max(terms, key=least.__getitem__)
    cause = f"the widest term, '{term_name(widest)}', makes {least[widest]:,}"
    require_few_coefficients(sum(least.values()) * equations, cause)


def _assemble(made: dict[Term, dict[str, Any]], terms: Sequence[Term], index: pd.Index) -> Array:
    """Set the terms' columns side by side, and refuse any that is missing or not finite."""
    if empty := [term for term in terms if not made[term]]:
        raise AllocationError(
            f"The term '{term_name(empty[0])}' adds nothing: it has one category on the rows "
            "used, or another term covers it. Remove it."
        )
    named = [pair for term in terms for pair in made[term].items()]
    A = np.empty((len(index), len(named)), order="F")
    for j, (_, column) in enumerate(named):
        A[:, j] = column
    if not all_ordinary(A) and (bad := ~(np.abs(A) <= LARGEST_CELL)).any():
        j, i = np.argwhere(bad.T)[0]
        raise AllocationError(
            f"The term '{named[j][0]}' is {A[i, j]:g} in row {row_name(index, i)}, though no cell "
            "there is empty. Logs need positive values, ratios a divisor that is not zero, and "
            "lags a column of their own. Change the term, or remove the row."
        )
    return A
