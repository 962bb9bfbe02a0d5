"""The elasticities of an exact almost ideal system, and the cost of a change in prices."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.almost_ideal import Model
from ..core.linalg import Array
from ..errors import AllocationError, nearest, require_choice
from ..inputs.rows import PerRow
from ..results.estimate import Estimate, differentiate, with_errors
from ..results.places import At, choose
from ..results.result import Result
from .elasticities import OF_A_CONSUMER, ElasticityKind, as_estimate, require_positive_shares


@dataclass(frozen=True, repr=False, eq=False)
class AidsResult(Result):
    """The result of :func:`aids`."""

    _model: Model
    _prices: tuple[str, ...]

    @property
    def alpha0(self) -> float:
        """The constant in :math:`\\log P`."""
        return self._model.alpha0

    def elasticities(self, kind: ElasticityKind, at: At = None, by: PerRow = None) -> Estimate:
        """Differentiate the model's predictions, with quantities in rows and prices in columns.

        The standard errors let the shares vary with the coefficients.

        Args:
            kind: ``"expenditure"`` (a series), ``"marshallian"`` or ``"hicksian"``.
            at: A row's label, or a frame for the mean of its log prices, log spending and
                controls. Left out, it is the sample's mean of those. A frame that has the fit's
                column of weights is weighted.
            by: A column of `at`, or one label for each row. Each group is taken at its own mean,
                and becomes the outermost row label.

        Returns:
            An :class:`Estimate` of a series by good for ``"expenditure"``, and otherwise of a
            frame, goods × prices.
        """
        require_choice("kind", kind, OF_A_CONSUMER)
        places = choose(self.design, at, by)
        X = places.averaging @ places.X
        require_positive_shares(self._model.responses(self.fit.parameters, X)[0], self.equations)

        def at_coefficients(B: Array) -> Array:
            shares, to_spending, to_prices = self._model.responses(B, X)
            expenditure = 1 + to_spending / shares
            if kind == "expenditure":
                return expenditure
            marshallian = to_prices / shares[:, :, None] - np.eye(len(self.equations))
            return marshallian + (kind == "hicksian") * expenditure[:, :, None] * shares[:, None]

        values, J = at_coefficients(self.fit.parameters), differentiate(at_coefficients, self.fit)
        return as_estimate(self, places, kind, values, J)

    def compensation(
        self, factors: Mapping[str, float], at: At = None, by: PerRow = None
    ) -> Estimate:
        """Find the compensating variation: the fraction by which spending must rise, to leave a
        household as well off after prices change.

        Args:
            factors: What each price is multiplied by, such as ``{"p_rent": 1.10}``. Any other
                price stays as it is.
            at: The household, as in ``elasticities``.
            by: Groups of households, as in ``elasticities``.

        Returns:
            An :class:`Estimate` of one number, or of a series by group. 0.02 means 2% of spending.
        """
        if not hasattr(factors, "items"):
            raise AllocationError(f"Give the factors by name, as in {{'{self._prices[0]}': 1.1}}.")
        log_factors = np.zeros(len(self._prices))
        for name, factor in factors.items():
            if name not in self._prices:
                raise AllocationError(
                    f"'{name}' is not a price. {nearest(str(name), self._prices)}"
                )
            if not (isinstance(factor, numbers.Real) and 0 < float(factor) < math.inf):
                raise AllocationError(
                    f"The factor for '{name}' is {factor!r}. It must be positive: a rise of "
                    "10% is 1.1."
                )
            log_factors[self._prices.index(name)] = math.log(factor)
        places = choose(self.design, at, by)
        cost = partial(
            self._model.compensation, X=places.averaging @ places.X, log_factors=log_factors
        )
        values = cost(self.fit.parameters)
        if not np.isfinite(values).all():
            raise AllocationError(
                "In this model no finite spending makes up for those prices. Try a smaller change."
            )
        table, J = places.table(values, name="compensation"), differentiate(cost, self.fit)
        return with_errors(table, J, self.fit.covariance, ("quantity", "price"), places.notes)
