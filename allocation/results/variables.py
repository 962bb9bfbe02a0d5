"""How X changes when one variable does, which is what an effect needs to know."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.effects import Slope
from ..core.linalg import Array
from ..errors import AllocationError, listing, quote
from ..inputs import formula, matrix
from ..inputs.columns import Columns, length, take
from ..inputs.design import Design
from ..inputs.formula import Factor, variables, written
from ..inputs.from_formula import FormulaRegressors
from ..inputs.matrix import Side
from .places import Places

# The step of a numerical derivative, as a fraction of the variable's size.
STEP = 1e-5


class Switch(NamedTuple):
    """A category or a boolean.

    Attributes:
        labels: Of the changes from its base.
        columns: Those of X that it moves.
        settings: Yields those columns at the base, and then at each other level. A single row
            stands for them all.
    """

    labels: list[str]
    columns: Array
    settings: Iterator[Array]


def changes(design: Design, places: Places) -> dict[str, Slope | Switch]:
    """List the variables in the order written, by the name of each."""
    regressors = design.regressors
    if isinstance(regressors, FormulaRegressors) and (sample := regressors.side.sample):
        at = sample if places.data is None else regressors.read(places.data)[0]
        return _Variables(regressors.side, sample, at).changes()
    # X holds the variables themselves. With absorbed effects, a slope serves for a boolean too.
    booleans = () if design.panel else design.booleans
    sample, at = (
        {n: x.astype(bool) if n in booleans else x for n, x in zip(design.terms, X.T, strict=True)}
        for X in (design.X, places.X)
    )
    side = matrix.build(formula.of_columns(sample), sample, {}, design.rows)[1]
    found = _Variables(side, sample, at).changes()
    return {name: change for name, change in found.items() if np.ptp(sample[name] * 1.0)}


class _Variables:
    """Moves one variable at a time `at` some rows. Its levels and its range are the sample's."""

    def __init__(self, side: Side, sample: Columns, at: Columns) -> None:
        side.require_row_by_row("have no effect of its own")
        self.side, self.columns, self.at = side, sample, at
        self.terms, self.factors = side.column_names, formula.factors(side.names)
        values = side.evaluate(self.factors, sample, length(sample)).items()
        self.discrete = {f: v for f, v in values if isinstance(v, pd.Series) or v.dtype == bool}

    def changes(self) -> dict[str, Slope | Switch]:
        found: dict[str, Slope | Switch] = {}
        # The data cannot show the effect of a variable whose own term the absorbed effects took.
        absorbed = self._reads(formula.factors({*self.side.spec.formula} - {*self.side.names}))
        switched = [*self._whole_variables(list(self.discrete)), *absorbed]
        for factor in self.factors:
            if factor in self.discrete and not {*absorbed} & {*self._reads([factor])}:
                found[written(factor.expr)] = self._switch(factor)
            for name in () if factor in self.discrete else self._reads([factor]):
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
            return {name: self._settings(labels, self._using([name]), [name], rows)}
        if values.dtype.kind not in "fiu":
            raise AllocationError(
                f"'{name}' enters several terms, and its effect has no unit. Count the days or "
                "years in a column of numbers, and use that."
            )
        x, seen = self.at[name].astype(float), values.astype(float)
        # A step stays inside the sample, where a spline ends, and keeps the sign that a log needs.
        one_sign = (seen.min() * seen.max() > 0) & (x != 0)
        step = STEP * np.where(one_sign, np.minimum(np.abs(x), seen.std()), seen.std())
        least, most = min(seen.min(), x.min()), max(seen.max(), x.max())

        def differences(step: Array) -> Array:
            low, high = np.maximum(x - step, least), np.minimum(x + step, most)
            below, above = (self._matrix(smooth, {name: v}) for v in (low, high))
            return (above - below) / (high - low)[:, None]

        derivatives = differences(step)
        # Where a derivative is zero at every row asked for, compare with the term's own size.
        rounding = 1e-3 * self._sizes[places] / seen.std()
        moved = np.abs(differences(2 * step) - derivatives).sum(axis=0)
        if (rough := moved > 0.01 * np.abs(derivatives).sum(axis=0) + rounding).any():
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
        return self._settings(labels, moved, self._reads(family), rows)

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

    def _settings(
        self, labels: list[str], moved: list[Factor], names: list[str], rows: Array
    ) -> Switch:
        """Give every row the values that each of the sample's `rows` has in the named columns."""
        places = self._places(moved)
        if {*self._partners(moved)} == {*moved} and {*self._reads(moved)} == {*names}:
            # Nothing else enters these terms, so all rows will be alike.
            X = self.side.matrix(take(self.columns, rows), pd.Index(rows))
            return Switch(labels, places, iter(X[:, None, places]))
        everywhere = (np.full(length(self.at), row) for row in rows)
        changed = ({name: self.columns[name][each] for name in names} for each in everywhere)
        return Switch(labels, places, (self._matrix(moved, to) for to in changed))

    @cached_property
    def _sizes(self) -> Array:
        some = take(self.columns, slice(0, None, length(self.columns) // 1000 + 1))
        return self.side.matrix(some, pd.RangeIndex(length(some))).std(axis=0)

    def _matrix(self, moved: list[Factor], changed: Columns) -> Array:
        """Make the columns that hold the moved factors."""
        side = self.side.only([term for term in self.side.names if {*moved} & {*term.factors}])
        return side.matrix(self.at, pd.RangeIndex(length(self.at)), moved, changed)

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
