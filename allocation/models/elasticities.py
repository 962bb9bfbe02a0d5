"""The elasticities of the translog and LA-AIDS, and the price index that the second depends on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError, listing, require_choice, row_name
from ..inputs.columns import Columns, Table, as_frame, find, has_named_columns, numbers
from ..inputs.design import Design
from ..inputs.from_formula import FormulaRegressors
from ..inputs.rows import Rows, select
from ..results.estimate import Estimate, labelled, with_errors
from ..results.result import Result

ElasticityKind: TypeAlias = Literal["price", "allen", "expenditure", "marshallian", "hicksian"]
# The label of a row, some rows, or None for the whole sample.
Place: TypeAlias = Hashable | Table
OF_A_FIRM: tuple[ElasticityKind, ...] = ("price", "allen")
OF_A_CONSUMER: tuple[ElasticityKind, ...] = ("expenditure", "marshallian", "hicksian")


@dataclass(frozen=True)
class PriceIndex:
    """The index P, with log P = Σ w_j log p_j, for fixed weights or each row's own shares."""

    shares: tuple[str, ...]
    prices: tuple[str, ...]
    stone: bool
    mean_shares: tuple[Array, ...] = ()
    name: str = "P"

    @property
    def sources(self) -> tuple[str, ...]:
        return self.prices + self.shares * self.stone

    def fitted_to(self, columns: Columns, rows: Rows) -> PriceIndex:
        if self.stone:
            return self
        return replace(self, mean_shares=tuple(map(rows.mean, self._closed(columns))))

    def values(self, columns: Columns) -> Array:
        pairs = zip(self.mean_shares or self._closed(columns), self.prices, strict=True)
        with np.errstate(all="ignore"):  # A bad price is reported with its own term.
            return np.exp(sum(weight * np.log(columns[name]) for weight, name in pairs))

    def _closed(self, columns: Columns) -> Iterator[Array]:
        sums = sum(columns[name] for name in self.shares)
        scale = 1 / np.where(sums == 0, 1, sums)
        return (columns[name] * scale for name in self.shares)


@dataclass(frozen=True, repr=False, eq=False)
class DemandResult(Result):
    """The result of :func:`translog` or :func:`la_aids`."""

    _among_controls: tuple[str, ...]  # Prices or expenditure that the controls use too.

    def elasticities(self, kind: ElasticityKind, at: Place = None) -> Estimate:
        """Compute elasticities, with quantities in rows and prices in columns.

        They are the derivatives of the model's predictions. The standard errors hold the shares
        fixed.

        Args:
            kind: ``"price"`` or ``"allen"`` for the translog. ``"expenditure"`` (a series),
                ``"marshallian"`` or ``"hicksian"`` for LA-AIDS.
            at: A row's label, for its regressors and fitted shares; or a frame, for the mean of
                its regressors and the fitted shares there. Left out, the shares are the sample
                means: fitted ones for the translog, and observed ones for LA-AIDS.

        Returns:
            An :class:`Estimate` of a series by good for ``"expenditure"``, and otherwise of a
            frame, goods × prices.

        Raises:
            AllocationError: If a control uses a price or total spending, or a share is not positive
                at the place chosen.
        """
        index = self._price_index()
        require_choice("kind", kind, OF_A_CONSUMER if index else OF_A_FIRM)
        require_no_controls_on(self._among_controls)
        design, B, total = self.design, self.fit.parameters, self.design.total or 1
        if index and at is None:
            s = design.rows.mean(design.Y + design.offset()) / total
        else:
            s = mean_at(at, design, self.fitted, self.predict) / total
        require_positive_shares(s, self.equations)

        # Each elasticity of good i is a constant, plus A times that good's own coefficients.
        (k, m), first = B.shape, first_price(design)
        A, constant = np.eye(m, k, first), s - np.eye(m)
        if kind == "allen":
            A, constant = A / s[:, None], constant / s
        elif kind == "expenditure":
            A, constant = np.eye(1, k, first + m), np.ones((m, 1))
        elif index:
            weights = s if at is None else self._index_weights(index, at)
            if kind == "marshallian":
                A[:, first + m], constant = -weights, -np.eye(m)
            else:
                A[:, first + m] = s - weights
        values = constant + (A @ B).T / (s[:, None] * total)
        J = np.kron(np.diag(1 / (s * total)), A @ self.fit.covariance.T)
        table = as_table(values, kind, self.equations)
        return with_errors(table, J, self.fit.covariance, ("quantity", "price"))

    def _price_index(self) -> PriceIndex | None:
        assert isinstance(self.design.regressors, FormulaRegressors)
        derived = self.design.regressors.derived
        return derived if isinstance(derived, PriceIndex) else None

    def _index_weights(self, index: PriceIndex, at: Place) -> Array:
        if not index.stone:
            return np.array(index.mean_shares)
        if has_named_columns(at):
            data = as_frame(at)
            Y = np.array([numbers(find(data, name), name) for name in index.shares])
            incomplete = 0 * self.predict(data).to_numpy()
            return mean_at(at, self.design, (), lambda _: (Y / Y.sum(axis=0)).T + incomplete)
        return (self.design.Y + self.design.offset())[_row(self.design, at)] / (
            self.design.total or 1
        )


def first_price(design: Design) -> int:
    """The place of the first log price among the terms."""
    return int(design.terms[0] == "Intercept")


def as_table(
    values: Array, kind: ElasticityKind, goods: tuple[str, ...]
) -> pd.DataFrame | pd.Series:
    """Label elasticities."""
    if kind == "expenditure":
        return pd.Series(values.ravel(), goods, name=kind)
    return labelled(values, goods, goods)


def mean_at(at: Place, design: Design, in_sample: Table, of_new: Callable[[Table], Table]) -> Array:
    """Average a table over the sample, take a labelled row of it, or average it over new rows."""
    if at is None:
        return design.rows.mean(np.asarray(in_sample))
    if not has_named_columns(at):
        return np.asarray(in_sample)[_row(design, at)]
    A, data = np.asarray(of_new(at)), as_frame(at)
    weights = design.rows.weights_column if design.rows.weights_column in data else None
    rows = select(data.index, {"at=": np.isnan(A).any(axis=1)}, data, weights)
    return rows.mean(rows.take(A))


def _row(design: Design, label: Place) -> int:
    index = design.rows.index
    try:
        places = np.arange(len(index))[index.get_loc(label)]
    except (KeyError, TypeError, ValueError, pd.errors.InvalidIndexError):
        places = np.empty(0)
    if places.size != 1:
        raise AllocationError(
            f"at= must be a frame, or label exactly one row of the fit, and at={str(label)[:60]} "
            f"is neither. The labels run from {row_name(index, 0)} to {row_name(index, -1)}."
        )
    return int(places.item())


def require_no_controls_on(names: tuple[str, ...]) -> None:
    """Refuse elasticities that would ignore a control."""
    if names:
        raise AllocationError(
            f"The controls use {listing(names)}, so the usual formulas for elasticities do not "
            "hold. Fit without those controls."
        )


def require_positive_shares(shares: Array, goods: tuple[str, ...]) -> None:
    """Refuse a place where an elasticity is not defined."""
    if (shares <= 0).any():
        raise AllocationError(
            f"The share of '{goods[shares.argmin()]}' is {shares.min():.3g} there, and "
            "elasticities divide by it. Choose a place where every share is positive."
        )
