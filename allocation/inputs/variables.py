"""How X changes when one variable does, which is what an effect needs to know."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core.effects import Slope
from ..core.linalg import Array
from ..errors import AllocationError
from . import formula, matrix
from .columns import Columns
from .design import Design
from .factors import FittedFactor
from .formula import Evaluated
from .from_formula import FormulaRegressors
from .matrix import Layout
from .scope import Scope
from .terms import Factor, alias, column_factor

# The step of a numerical derivative, as a fraction of the variable's size.
STEP = 1e-5


@dataclass(frozen=True)
class Switch:
    """A category or a boolean.

    Attributes:
        labels: Of the changes from its base.
        settings: Yields X with every row at the base, and then at each other level.
    """

    labels: list[str]
    settings: Iterator[Array]


def changes(design: Design) -> dict[str, Slope | Switch]:
    """List the variables in the order written, by the name of each."""
    if isinstance(design.regressors, FormulaRegressors):
        return _Formula(design, design.regressors).changes()
    found: dict[str, Slope | Switch] = {}
    for j in np.flatnonzero(np.ptp(design.X, axis=0) > 0):
        name, column = design.terms[j], np.array([j])
        if name in design.booleans:
            rows = [int(design.X[:, j].argmin()), int(design.X[:, j].argmax())]
            found[name] = Switch([name], _copied_from(rows, column, design.X))
        else:
            found[name] = Slope(column, None)
    return found


def _copied_from(rows: list[int], columns: Array, X: Array) -> Iterator[Array]:
    changed = X.copy(order="K")
    for row in rows:
        changed[:, columns] = X[row, columns]
        yield changed


class _Formula:
    """Changes one factor or variable at a time, and holds the rest as they are in the sample."""

    def __init__(self, design: Design, regressors: FormulaRegressors) -> None:
        self.X, self.terms, self.index = design.X, design.terms, design.rows.index
        self.layout: Layout = regressors.layout
        self.columns: Columns = regressors.sample
        self.values = {f.factor: f.evaluate(self.columns, len(self.X)) for f in self.layout.factors}

    def changes(self) -> dict[str, Slope | Switch]:
        found: dict[str, Slope | Switch] = {}
        switched = {name for f in self.layout.factors if (name := self._whole_variable(f))}
        for fitted in self.layout.factors:
            if self.values[fitted.factor].is_discrete:
                found[str(fitted.factor)] = self._switch(fitted, self.values[fitted.factor])
                continue
            for name in fitted.columns:
                if name not in switched and name not in found:
                    found.update(self._variable(name))
        return found

    def _whole_variable(self, fitted: FittedFactor) -> str | None:
        """Name the variable that a discrete factor stands for, level for level, if there is one."""
        evaluated = self.values[fitted.factor]
        if not (evaluated.is_discrete and len(fitted.columns) == 1):
            return None
        name = fitted.columns[0]
        return (
            name if len(pd.unique(self.columns[name])) == len(pd.unique(evaluated.cells)) else None
        )

    def _variable(self, name: str) -> dict[str, Slope | Switch]:
        smooth = [f for f in self._using(name) if not self.values[f.factor].is_discrete]
        factors = {f.factor for f in smooth}
        columns, values = self._columns_with(factors), self.columns[name]
        if len(columns) == 1 and self._variables_with(factors) == {name}:
            return {self.terms[columns[0]]: Slope(columns, None)}
        if values.dtype.kind in "bO":
            plain = FittedFactor(column_factor(alias(name)), (name,), Scope(), {})
            return {name: self._switch(plain, plain.evaluate(self.columns, len(self.X)), name)}
        if values.dtype.kind not in "fiu":
            raise AllocationError(
                f"'{name}' enters several terms, and its effect has no unit. Count the days or "
                "years in a column of numbers, and use that."
            )
        x = values.astype(float)
        # A step stays inside the sample, where a spline ends, and keeps the sign that a log needs.
        one_sign = x.min() > 0 or x.max() < 0
        step = STEP * (np.minimum(np.abs(x), x.std()) if one_sign else x.std())

        def differences(step: Array) -> Array:
            low, high = np.maximum(x - step, x.min()), np.minimum(x + step, x.max())
            below, above = (
                self._matrix(self._at(smooth, name, v))[:, columns] for v in (low, high)
            )
            return (above - below) / (high - low)[:, None]

        derivatives = differences(step)
        moved = np.abs(differences(2 * step) - derivatives).sum(axis=0)
        if (rough := moved > 0.01 * np.abs(derivatives).sum(axis=0)).any():
            raise AllocationError(
                f"The term '{self.terms[columns[rough.argmax()]]}' jumps, or is infinitely steep, "
                f"at a value that '{name}' takes, so there is no derivative. Write a step as a "
                f"comparison, such as I({name} >= 3), or make the term a column of its own."
            )
        return {name: Slope(columns, derivatives)}

    def _switch(
        self, fitted: FittedFactor, evaluated: Evaluated, name: str | None = None
    ) -> Switch:
        codes, levels = pd.factorize(evaluated.cells, sort=True)
        rows = np.unique(codes, return_index=True)[1].tolist()
        own = self._columns_with({fitted.factor}, alone=True)
        dummies = self.X[np.ix_(rows, own)]
        is_base = ~dummies.any(axis=1)
        base = int(is_base.argmax()) if is_base.sum() == 1 else 0

        def label(level: int) -> str:
            is_dummy = np.isin(dummies, (0, 1)).all() and dummies[level].sum() == 1
            if is_dummy:
                return self.terms[own[dummies[level].argmax()]]
            return (
                f"{fitted.factor}[T.{levels[level]}]"
                if evaluated.is_categorical
                else str(fitted.factor)
            )

        others = [level for level in range(len(rows)) if level != base]
        ordered = [rows[level] for level in [base, *others]]
        settings = self._settings(fitted, name or self._whole_variable(fitted), ordered)
        return Switch([label(level) for level in others], settings)

    def _settings(self, fitted: FittedFactor, name: str | None, rows: list[int]) -> Iterator[Array]:
        """Give every row the level that each of `rows` has."""
        also = [f for f in self._using(name) if f is not fitted]
        if not also and all(len(term) == 1 for term in self.layout.terms if fitted.factor in term):
            yield from _copied_from(rows, self._columns_with({fitted.factor}), self.X)
            return
        for row in rows:
            everywhere = np.full(len(self.X), row)
            changed = self._at(also, name, self.columns[name][everywhere]) if name else {}
            if fitted.factor in self.values:
                changed[fitted.factor] = formula.take(self.values[fitted.factor], everywhere)
            yield self._matrix(changed)

    def _using(self, name: str | None) -> list[FittedFactor]:
        return [fitted for fitted in self.layout.factors if name in fitted.columns]

    def _columns_with(self, factors: set[Factor], alone: bool = False) -> Array:
        """Find the columns of the terms that hold one of these factors, `alone` or not."""
        chosen = [
            bool(factors & {*term}) and (len(term) == 1 or not alone) for term in self.layout.terms
        ]
        return np.flatnonzero(np.repeat(chosen, list(map(len, self.layout.names))))

    def _variables_with(self, factors: set[Factor]) -> set[str]:
        beside = {factor for term in self.layout.terms if factors & {*term} for factor in term}
        return {name for f in self.layout.factors if f.factor in beside for name in f.columns}

    def _at(self, factors: list[FittedFactor], name: str, values: Array) -> dict[Factor, Evaluated]:
        columns = self.columns | {name: values}
        return {fitted.factor: fitted.evaluate_new(columns, self.index) for fitted in factors}

    def _matrix(self, changed: Mapping[Factor, Evaluated]) -> Array:
        return matrix.assemble(self.layout, {**self.values, **changed}, self.index)[0]
