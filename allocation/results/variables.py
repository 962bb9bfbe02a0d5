"""How X changes when one variable does, which is what an effect needs to know."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.effects import Slope
from ..core.linalg import Array
from ..errors import AllocationError, listing, quote
from ..inputs import formula, matrix
from ..inputs.columns import Columns
from ..inputs.design import Design
from ..inputs.formula import Factor, variables, written
from ..inputs.from_formula import FormulaRegressors
from ..inputs.matrix import Side

# The step of a numerical derivative, as a fraction of the variable's size.
STEP = 1e-5


class Switch(NamedTuple):
    """A category or a boolean: the labels of its changes, and X at its base and at each level."""

    labels: list[str]
    settings: Iterator[Array]


def changes(design: Design) -> dict[str, Slope | Switch]:
    """List the variables in the order written, by the name of each."""
    regressors = design.regressors
    if isinstance(regressors, FormulaRegressors) and regressors.side.sample:
        return _Variables(regressors.side, regressors.side.sample, design.rows.index).changes()
    # X holds the variables themselves, so each can be a term of a formula.
    columns = {
        name: values.astype(bool) if name in design.booleans else values
        for name, values in zip(design.terms, design.X.T, strict=True)
    }
    side = matrix.build(formula.of_columns(columns), columns, {}, design.rows)[1]
    found = _Variables(side, columns, design.rows.index).changes()
    return {name: change for name, change in found.items() if np.ptp(columns[name] * 1.0)}


class _Variables:
    """Moves one variable at a time, and holds the rest as they are."""

    def __init__(self, side: Side, columns: Columns, index: pd.Index) -> None:
        side.require_row_by_row("have no effect of its own")
        self.side, self.columns, self.index = side, columns, index
        self.X, self.terms = side.matrix(columns, index), side.column_names
        self.factors = formula.factors(side.names)
        values = side.evaluate(self.factors, columns, len(index)).items()
        self.discrete = {f: v for f, v in values if isinstance(v, pd.Series) or v.dtype == bool}

    def changes(self) -> dict[str, Slope | Switch]:
        found: dict[str, Slope | Switch] = {}
        switched = self._whole_variables(list(self.discrete))
        for factor in self.factors:
            if factor in self.discrete:
                found[written(factor.expr)] = self._switch(factor)
                continue
            for name in self._reads([factor]):
                if name not in switched and name not in found:
                    found.update(self._variable(name))
        return found

    def _variable(self, name: str) -> dict[str, Slope | Switch]:
        smooth = [f for f in self._using([name]) if f not in self.discrete]
        places, values = self._places(smooth), self.columns[name]
        if len(places) == 1 and self._reads(self._partners(smooth)) == [name]:
            return {self.terms[places[0]]: Slope(places, None)}
        if values.dtype.kind in "bO":
            codes, levels = pd.factorize(values, sort=True)
            labels = [name] if values.dtype == bool else [f"{name}[T.{v}]" for v in levels[1:]]
            rows = np.unique(codes, return_index=True)[1]
            return {name: Switch(labels, self._settings(self._using([name]), [name], rows))}
        if values.dtype.kind not in "fiu":
            raise AllocationError(
                f"'{name}' enters several terms, and its effect has no unit. Count the days or "
                "years in a column of numbers, and use that."
            )
        x = values.astype(float)
        # A step stays inside the sample, where a spline ends, and keeps the sign that a log needs.
        step = STEP * (np.minimum(np.abs(x), x.std()) if x.min() * x.max() > 0 else x.std())

        def differences(step: Array) -> Array:
            low, high = np.maximum(x - step, x.min()), np.minimum(x + step, x.max())
            below, above = (self._matrix(smooth, {name: v})[:, places] for v in (low, high))
            return (above - below) / (high - low)[:, None]

        derivatives = differences(step)
        moved = np.abs(differences(2 * step) - derivatives).sum(axis=0)
        if (rough := moved > 0.01 * np.abs(derivatives).sum(axis=0)).any():
            raise AllocationError(
                f"The term '{self.terms[places[rough.argmax()]]}' jumps, or is infinitely steep, "
                f"at a value that '{name}' takes, so there is no derivative. Write a step as a "
                f"comparison, such as I({quote(name)} >= 3), or make the term a column of its own."
            )
        return {name: Slope(places, derivatives)}

    def _switch(self, factor: Factor) -> Switch:
        cells, name, family = self.discrete[factor], written(factor.expr), [factor]
        if isinstance(cells, pd.Series):
            codes, levels = pd.factorize(cells, sort=True)
            rows = np.unique(codes, return_index=True)[1]
            labels = [self._label(name, level) for level in levels]
            lacks_dummy = [label not in self.terms for label in labels]
            base = lacks_dummy.index(True) if sum(lacks_dummy) == 1 else 0
            rows = np.append(rows[base], np.delete(rows, base))
            del labels[base]
        else:
            family += [other for other in self.discrete if self._are_siblings(factor, other)]
            rows, labels = self._off_and_on(family), [name]
        moved = [*family, *self._using(self._whole_variables(family))]
        return Switch(labels, self._settings(moved, self._reads(family), rows))

    def _label(self, name: str, level: object) -> str:
        return f"{name}[{level}]" if f"{name}[{level}]" in self.terms else f"{name}[T.{level}]"

    def _are_siblings(self, one: Factor, other: Factor) -> bool:
        """Booleans that exclude each other, or cut the same column, stand for one category."""
        if other == one or isinstance(self.discrete[other], pd.Series):
            return False
        exclusive = not (self.discrete[one] & self.discrete[other]).any()
        return exclusive or self._reads([one]) == self._reads([other])

    def _off_and_on(self, family: list[Factor]) -> Array:
        """Find two rows that differ in the first boolean, and agree in its siblings."""
        table = pd.DataFrame([self.discrete[factor] for factor in family]).T.drop_duplicates()
        rows = {tuple(pattern): row for row, *pattern in table.itertuples()}
        for off in sorted(rows):
            if not off[0] and (True, *off[1:]) in rows:
                return np.array([rows[off], rows[True, *off[1:]]])
        raise AllocationError(
            f"No two rows differ in just one of {listing(written(f.expr) for f in family)}, so "
            "they have no effects of their own. Keep the intercept, and leave one of them out."
        )

    def _settings(self, moved: list[Factor], names: list[str], rows: Array) -> Iterator[Array]:
        """Give every row the values that each of `rows` has in the named columns."""
        X, places = self.X.copy(order="K"), self._places(moved)
        stands_alone = {*self._partners(moved)} == {*moved} and {*self._reads(moved)} == {*names}
        for row in rows:
            if stands_alone:  # Then X has the values already, which is quicker for many levels.
                X[:, places] = self.X[row, places]
            else:
                X = self._matrix(moved, {n: self.columns[n][np.full(len(X), row)] for n in names})
            yield X

    def _matrix(self, moved: list[Factor], changed: Columns) -> Array:
        return self.side.matrix(self.columns, self.index, moved, changed)

    def _whole_variables(self, some: list[Factor]) -> list[str]:
        """Name the variables that some discrete factors stand for, level for level."""
        levels = {factor: len(pd.unique(self.discrete[factor])) for factor in some}
        alone = [(f, names[0]) for f in some if len(names := self._reads([f])) == 1]
        return [n for f, n in alone if len(pd.unique(self.columns[n])) == levels[f]]

    def _reads(self, some: list[Factor]) -> list[str]:
        return [name for name in variables(some) if name in self.columns]

    def _using(self, names: list[str]) -> list[Factor]:
        return [factor for factor in self.factors if {*names} & {*variables([factor])}]

    def _partners(self, some: list[Factor]) -> list[Factor]:
        """List the factors of the terms that hold any of these."""
        return formula.factors(term for term in self.side.names if {*some} & {*term.factors})

    def _places(self, some: list[Factor]) -> Array:
        """Find the columns of those terms."""
        chosen = [bool({*some} & {*term.factors}) for term in self.side.names]
        return np.flatnonzero(np.repeat(chosen, list(map(len, self.side.names.values()))))
