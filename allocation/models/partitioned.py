"""Partitioned regression. Both results are blocks of the triangle of [X1 X2 Y]."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core import least_squares
from ..core.linalg import Array, triangle
from ..core.scores import Kind
from ..errors import AllocationError, listing
from ..inputs.columns import Table
from ..inputs.design import Design, without_effects
from ..inputs.formula import (
    INTERCEPT,
    Terms,
    common_terms,
    main_effects_first,
    parse_side,
    term_name,
)
from ..inputs.formula import parse as parse_formula
from ..inputs.from_formula import design_from_terms
from ..inputs.rows import PerRow, PerRows
from ..inputs.standard_errors import covariance_type
from ..results import plots
from ..results.estimate import labelled
from ..results.result import Result, chosen_terms
from .arguments import COV_WITH_HC3, describe
from .ols import OLS_COVARIANCES, linear_fit, regress

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PartialResult(Result):
    """The result of :func:`partial_out`. Fitted values and residuals are the full regression's."""

    @property
    def _T(self) -> Array:
        assert self.fit.linear is not None
        return self.fit.linear.T

    @property
    def partialled(self) -> pd.DataFrame:
        """The left sides and the terms of interest, each net of the controls."""
        design, k2 = self.design, len(self.terms)
        # The last k2 orthonormal columns span what the controls leave of the terms of interest.
        X2 = design.X @ self._T[:, -k2:] @ np.linalg.inv(self._T[-k2:, -k2:])
        Y = X2 @ self.fit.parameters + design.Y - self.fit.predict(design.X)
        return labelled(np.hstack([Y, X2]), design.rows.index, self.equations + self.terms)

    def plot(self, terms: str | Sequence[str] | None = None) -> Figure:
        """Draw the added-variable plot: residual against residual, with the fitted slope.

        Args:
            terms: One term of interest or several. Left out, all are drawn.

        Returns:
            A Matplotlib figure.
        """
        T2 = self.fit.covariance.T
        # Column j of X (X′X)⁻¹ is proportional to term j's residual on all the other terms.
        net = self.design.X @ (self._T @ T2.T) / (T2**2).sum(axis=1)
        coef = self.coef.loc[chosen_terms(self, terms)]
        return plots.added_variable(coef, self.resid, pd.DataFrame(net, columns=self.terms))


@dataclass(frozen=True, eq=False)
class OmittedVariableBias:
    """The result of :func:`omitted_variable_bias`.

    Attributes:
        short: Coefficients without the omitted terms, terms × equations.
        long: Coefficients with them, theirs included.
        auxiliary: Coefficients of each omitted term (columns) on the included terms (rows).
        bias: ``short`` minus ``long``, for the included terms.
        notes: What was done to the data. All three regressions use the same rows.
    """

    short: pd.DataFrame
    long: pd.DataFrame
    auxiliary: pd.DataFrame
    bias: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        parts = {"short": self.short, "long": self.long.loc[self.short.index], "bias": self.bias}
        return "\n".join([pd.concat(parts).to_string(), *self.notes])


def _second_group(first: Terms, second: Terms) -> Terms:
    """Check the terms of X2 against those of X1, which has any intercept."""
    second = tuple(term for term in second if term != INTERCEPT)
    if not second:
        raise AllocationError("There is no term to study but the intercept. Name at least one.")
    if shared := common_terms(first, second):
        raise AllocationError(f"{listing(shared)} is in both groups of terms. Keep it in one.")
    return second


def _width(design: Design, first: Terms) -> int:
    """Count the columns of X1."""
    return sum(len(design.written.get(term_name(term), ())) for term in first)


@describe(
    formula='The left sides and the terms of interest, as in ``"log(wage) ~ educ"``.',
    data="A data frame.",
    controls="""The terms to partial out. The intercept is one of them, unless ``- 1``
        appears here or in the formula. No term may be both a control and of interest.""",
    cov=COV_WITH_HC3,
)
def partial_out(
    formula: str,
    data: Table,
    controls: str | Sequence[str] | None = "1",
    *,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> PartialResult:
    r"""Estimate some terms' coefficients with the controls partialled out.

    The estimate is :math:`\hat B_2 = (X_2'M_1X_2)^{-1}X_2'M_1Y`, where :math:`M_1` takes residuals
    on the controls (:prf:ref:`thm-partitioned`, in
    :doc:`chapter 6 </chapters/06-partialling-out>`). Coefficients and standard errors equal the
    full regression's. The left side is one variable or several, and need not add up.

    Returns:
        A :class:`PartialResult`, which reports only the terms of interest.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.

    Example:
        >>> import allocation as al
        >>> wages = al.datasets.load("wage1")
        >>> fit = al.partial_out("log(wage) ~ educ", wages, controls="exper + tenure")
        >>> fit.coef.round(3)
              log(wage)
        educ      0.092
    """
    left, right, absorb = parse_formula(formula, absorb)
    held = parse_side("controls", "1" if controls is None else controls)
    if INTERCEPT not in right:
        held = tuple(term for term in held if term != INTERCEPT)
    studied = _second_group(held, right)
    # Dummies are chosen as in the full regression, with the controls written last.
    priority = main_effects_first(studied + held)
    design = design_from_terms(
        left,
        held + studied,
        data,
        weights=weights,
        groups=groups,
        absorb=absorb,
        priority=priority,
    )
    design = without_effects(design)
    cov_type = covariance_type(cov, lags, design, OLS_COVARIANCES)
    regression, k1 = regress(design), _width(design, held)
    method = f"OLS net of {listing(design.terms[:k1], 4)}" if k1 else "OLS"
    return PartialResult(design, linear_fit(method, design, regression, cov_type, k1))


def omitted_variable_bias(
    formula: str, data: Table, omitted: str | Sequence[str]
) -> OmittedVariableBias:
    r"""Show how leaving terms out moves the other coefficients.

    In every sample :math:`\tilde B_1 - \hat B_1 = D\hat B_2`, where
    :math:`D = (X_1'X_1)^{-1}X_1'X_2` is the auxiliary regression (:prf:ref:`thm-short-long`, in
    :doc:`chapter 7 </chapters/07-omitted-variables>`). The left side is one variable or several.

    Args:
        formula: The short regression.
        data: A data frame.
        omitted: The terms that the long regression adds. None may be in the short one.

    Returns:
        An :class:`OmittedVariableBias`, with the three regressions and the bias.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.

    Example:
        >>> import allocation as al
        >>> wages = al.datasets.load("wage1")
        >>> short, omitted = "log(wage) ~ educ", "exper + tenure"
        >>> al.omitted_variable_bias(short, wages, omitted).bias.round(4)
                   log(wage)
        Intercept     0.2994
        educ         -0.0093
    """
    left, right, after_bar = parse_formula(formula)
    if after_bar:
        raise AllocationError("omitted_variable_bias absorbs nothing. Write the effects with C().")
    if not right:
        raise AllocationError("The short regression has no terms. Keep at least the intercept.")
    added = _second_group(right, parse_side("omitted", omitted))
    # The short regression chooses its dummies first, so that it is the one written.
    priority = main_effects_first(right) + main_effects_first(added)
    design = design_from_terms(left, right + added, data, priority=priority)
    k1, R = _width(design, right), triangle([design.X, design.Y], last_apart=True)
    kept, left_out = design.terms[:k1], design.terms[k1:]
    regression = least_squares.from_triangle(R, design.labels(design.terms))
    long = regression.B
    auxiliary, short = np.hsplit(regression.T[:k1, :k1] @ R[:k1, k1:], [len(left_out)])
    return OmittedVariableBias(
        short=labelled(short, kept, design.equations),
        long=labelled(long, design.terms, design.equations),
        auxiliary=labelled(auxiliary, kept, left_out),
        bias=labelled(short - long[:k1], kept, design.equations),
        notes=design.rows.notes,
    )
