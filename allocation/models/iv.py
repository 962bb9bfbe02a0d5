"""Instrumental variables, by two-stage least squares."""

from __future__ import annotations

from ..core.scores import Kind
from ..errors import AllocationError
from ..inputs.columns import Table
from ..inputs.rows import PerRow, PerRows
from ..inputs.shares import Instruments, share_design
from ..inputs.standard_errors import CLASSICAL, ROBUST, covariance_type
from ..results.result import Result
from .arguments import describe
from .ols import linear_fit, regress


@describe(
    instruments="""The whole instrument set, with the terms that are their own instruments:
        a string of terms, which gains an intercept, or an array Z beside (Y, X). It is required."""
)
def iv(
    formula: str | Table,
    data: Table,
    instruments: Instruments = None,
    *,
    total: float | str | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> Result:
    r"""Fit every share by two-stage least squares, with one set of instruments.

    The estimate is :math:`\hat B = (X'P_ZX)^{-1}X'P_ZY`, and it adds up as OLS does
    (:prf:ref:`thm-iv-adds-up`, in :doc:`chapter 5 </chapters/05-instruments>`). The summary gives
    each instrumented term's first-stage F.

    Returns:
        A :class:`Result`, whose ``coef`` is :math:`\hat B`, terms × equations.

    Raises:
        AllocationError: If the data cannot be used, or the instruments are too few.

    Example:
        >>> import allocation as al
        >>> budget = al.datasets.load("budget_uk")
        >>> engel = "food + I(1 - food) ~ log(totexp)"
        >>> al.iv(engel, budget, instruments="log(income)").coef.round(3)
                      food  I(1 - food)
        Intercept    0.971        0.029
        log(totexp) -0.136        0.136
    """
    if instruments is None:
        raise AllocationError("iv needs instruments=, the whole instrument set. Without, use ols.")
    design = share_design(
        formula, data, total, normalize, instruments, weights=weights, groups=groups, absorb=absorb
    )
    cov_type = covariance_type(cov, lags, design, CLASSICAL + ROBUST)
    return Result(design, linear_fit("2SLS", design, regress(design), cov_type))
