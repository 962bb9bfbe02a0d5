"""Ordinary least squares, and the regression from which every other estimator starts."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..core import covariance, least_squares
from ..core.covariance import Sandwich
from ..core.lazy import Lazy
from ..core.least_squares import Regression
from ..core.linalg import Array, lengths
from ..core.scores import CovarianceType, Kind
from ..inputs.columns import Table
from ..inputs.design import Design
from ..inputs.restrictions import Restrictions
from ..inputs.rows import PerRow, PerRows
from ..inputs.shares import share_design
from ..inputs.standard_errors import CLASSICAL, ROBUST, covariance_type
from ..results.fit import Family, Fit, Likelihood, Linear
from ..results.result import Result
from .arguments import COV_WITH_HC3, describe

OLS_COVARIANCES: tuple[Kind, ...] = (*CLASSICAL, *ROBUST, "hc3")
NO_VARIATION = '"Fixed" means that no residual variation is left to give a standard error.'


@describe(cov=COV_WITH_HC3)
def ols(
    formula: str | Table,
    data: Table,
    *,
    total: float | str | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> Result:
    r"""Regress every share on the same terms by ordinary least squares.

    The estimate is :math:`\hat B = (X'X)^{-1}X'Y`. If :math:`Y\iota = X\theta`, then
    :math:`\hat B\iota = \theta` (:prf:ref:`thm-ols-adds-up`, in
    :doc:`chapter 2 </chapters/02-many-equations>`). The residual covariance divides by
    :math:`n - k`.

    Returns:
        A :class:`Result`, whose ``coef`` is :math:`\hat B`, terms × equations.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.

    Example:
        >>> import allocation as al
        >>> lake = al.datasets.load("arctic_lake")
        >>> al.ols("sand + silt + clay ~ depth", lake).coef.round(4)
                     sand    silt    clay
        Intercept  0.5645  0.3800  0.0555
        depth     -0.0067  0.0016  0.0051
    """
    design = share_design(
        formula, data, total, normalize, weights=weights, groups=groups, absorb=absorb
    )
    cov_type = covariance_type(cov, lags, design, OLS_COVARIANCES)
    return Result(design, linear_fit("OLS", design, regress(design), cov_type))


def regress(design: Design, jointly: bool = False) -> Regression:
    """Run OLS or 2SLS. `jointly` also finds the residuals' cross-products, which takes longer."""
    Y, X, Z, weights = design.Y, design.X, design.Z, design.rows.weights
    terms = design.labels(design.terms)
    if Z is None:
        return least_squares.ordinary(Y, X, weights, terms, jointly)
    instruments = design.labels(design.instruments, "instruments")
    return least_squares.two_stage(Y, X, Z, weights, terms, instruments, jointly)


def linear_fit(
    method: str, design: Design, regression: Regression, cov_type: CovarianceType, controls: int = 0
) -> Fit:
    """Add standard errors to an unrestricted regression. Report the terms after `controls`."""
    n, df, B, T = len(design.X), design.residual_df, regression.B, regression.T[controls:]
    joint = Lazy(regress, design, True)
    sigma = Lazy(_residual_covariance, joint, df)
    error_variances = np.where(regression.fitted_exactly, 0, lengths(regression.E) ** 2 / df)
    scores = least_squares.scores(design.Y, design.X, design.Z, B, regression, df)
    classical = covariance.of_regression(T, error_variances, sigma, df)
    chosen = covariance.chosen(classical, Sandwich(scores, cov_type))

    has_likelihood = design.theta is not None and design.Z is None and design.rows.weights is None
    return Fit(
        method=method,
        terms=design.terms[controls:],
        parameters=B[controls:],
        mean=partial(_mean_with_controls, B[:controls]),
        theta=design.theta,
        restrictions=Restrictions.none(B[controls:].size),
        covariance=chosen,
        cov_type=cov_type,
        sigma=sigma,
        nobs=n,
        residual_df=df,
        linear=Linear(regression.T, df, classical if cov_type.kind == "ml" else chosen),
        likelihood=Likelihood(Lazy(_loglik, joint, n), Family.NORMAL) if has_likelihood else None,
        footnotes=() if error_variances.all() else (NO_VARIATION,),
        first_stage=regression.first_stage,
    )


def _mean_with_controls(B1: Array, B2: Array, X: Array) -> Array:
    return X @ np.vstack([B1, B2])


def _residual_covariance(joint: Lazy[Regression], residual_df: int) -> Array:
    E = joint().E * ~joint().fitted_exactly
    return E.T @ E / residual_df


def _loglik(joint: Lazy[Regression], n: int) -> float | None:
    return least_squares.normal_loglik(joint(), joint().E, n)
