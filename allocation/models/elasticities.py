"""The elasticities of the translog and LA-AIDS, and the price index that the second depends on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ..core.linalg import Array
from ..errors import AllocationError, listing, require_choice
from ..inputs.columns import Columns, find, numbers
from ..inputs.design import Design
from ..inputs.from_formula import FormulaRegressors
from ..inputs.rows import PerRow, Rows
from ..results.estimate import Estimate, with_errors
from ..results.places import At, Places, choose
from ..results.result import Result

ElasticityKind: TypeAlias = Literal["price", "allen", "expenditure", "marshallian", "hicksian"]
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

    def elasticities(self, kind: ElasticityKind, at: At = None, by: PerRow = None) -> Estimate:
        """Compute elasticities, with quantities in rows and prices in columns.

        They are the derivatives of the model's predictions. The standard errors hold the shares
        fixed.

        Args:
            kind: ``"price"`` or ``"allen"`` for the translog. ``"expenditure"`` (a series),
                ``"marshallian"`` or ``"hicksian"`` for LA-AIDS.
            at: A row's label, for its regressors and fitted shares; or a frame, for the mean of
                its regressors and the fitted shares there. Left out, the shares are the sample
                means: fitted ones for the translog, and observed ones for LA-AIDS. A frame that has
                the fit's column of weights is weighted.
            by: A column of `at`, or one label for each row. Each group is taken at its own mean,
                and becomes the outermost row label.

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
        design, total = self.design, self.design.total or 1
        places = choose(design, at, by)
        if places.data is not None and design.panel:  # The shares need each row's own effects.
            design.panel.codes_of(places.data, None, places.data.index)
        X, offset = places.linear_means(design)
        shares = weights = (self.fit.predict(X) + offset) / total
        if index and at is None and by is None:
            shares = weights = self._observed(places, index)
        elif index:
            fixed = np.broadcast_to(index.mean_shares or 0, shares.shape)
            weights = self._observed(places, index) if index.stone else fixed
        require_positive_shares(shares, self.equations)
        each = [self._at_shares(kind, *pair) for pair in zip(shares, weights, strict=True)]
        values, J = np.array([part[0] for part in each]), np.vstack([part[1] for part in each])
        return as_estimate(self, places, kind, values, J)

    def _at_shares(self, kind: ElasticityKind, s: Array, weights: Array) -> tuple[Array, Array]:
        """Each elasticity of good i is a constant, plus A times that good's own coefficients."""
        B, total = self.fit.parameters, self.design.total or 1
        (k, m), first = B.shape, first_price(self.design)
        A, constant = np.eye(m, k, first), s - np.eye(m)
        if kind == "allen":
            A, constant = A / s[:, None], constant / s
        elif kind == "expenditure":
            A, constant = np.eye(1, k, first + m), np.ones((m, 1))
        elif kind == "marshallian":
            A[:, first + m], constant = -weights, -np.eye(m)
        elif kind == "hicksian":
            A[:, first + m] = s - weights
        J = np.kron(np.diag(1 / (s * total)), A @ self.fit.covariance.T)
        return constant + (A @ B).T / (s[:, None] * total), J

    def _price_index(self) -> PriceIndex | None:
        assert isinstance(self.design.regressors, FormulaRegressors)
        derived = self.design.regressors.derived
        return derived if isinstance(derived, PriceIndex) else None

    def _observed(self, places: Places, index: PriceIndex) -> Array:
        """Each group's mean of the shares themselves."""
        Y = self.design.Y + self.design.offset()
        if places.data is not None:
            Y = np.column_stack([numbers(find(places.data, name), name) for name in index.shares])
        return places.averaging @ (Y / Y.sum(axis=1, keepdims=True))


def first_price(design: Design) -> int:
    """The place of the first log price among the terms."""
    return int(design.terms[0] == "Intercept")


def as_estimate(
    result: Result, places: Places, kind: ElasticityKind, values: Array, J: Array
) -> Estimate:
    """Label each group's elasticities."""
    goods = result.equations
    if kind == "expenditure":
        table = places.table(values.reshape(-1, len(goods)), goods, name=kind)
    else:
        table = places.table(values, goods, goods)
    return with_errors(table, J, result.fit.covariance, ("quantity", "price"), places.notes)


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
            f"The share of '{goods[shares.min(axis=0).argmin()]}' is {shares.min():.3g} there, and "
            "elasticities divide by it. Choose a place where every share is positive."
        )
