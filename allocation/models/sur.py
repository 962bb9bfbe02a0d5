"""Seemingly unrelated regressions and three-stage least squares, with restrictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core import ar1, ar1_tests, covariance, gls, least_squares, small_samples
from ..core.ar1_tests import Series
from ..core.covariance import Covariance, Sandwich
from ..core.lazy import Lazy
from ..core.least_squares import Regression
from ..core.linalg import Array, triangle
from ..core.scores import CovarianceType, Kind, Scores
from ..errors import AllocationError, nearest, require_count, require_flags
from ..inputs import restrictions
from ..inputs.columns import Table
from ..inputs.design import Design
from ..inputs.restrictions import Restrictions
from ..inputs.rows import PerRow, PerRows
from ..inputs.series import require_series
from ..inputs.shares import Instruments, share_design
from ..inputs.standard_errors import CLASSICAL, ROBUST, covariance_type
from ..results.fit import Family, Fit, Likelihood, Linear
from ..results.result import Result
from .arguments import describe
from .ols import regress


@dataclass(frozen=True)
class SystemOptions:
    """The keywords of `sur` that say how to estimate, once the data are read."""

    iterate: bool
    maxiter: int
    drop: str | None
    ar1: bool
    cov: Kind | None
    lags: int | None


@describe()
def sur(
    formula: str | Table,
    data: Table,
    *,
    restrict: str | Iterable[str] | None = None,
    instruments: Instruments = None,
    iterate: bool = True,
    maxiter: int = 2000,
    drop: str | None = None,
    ar1: bool = False,
    total: float | str | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> Result:
    r"""Fit the shares jointly by generalised least squares, under linear restrictions.

    Restrictions :math:`Rb = q` move the OLS estimate :math:`\hat b` to
    :math:`\hat b - VR'(RVR')^{-1}(R\hat b - q)`, where :math:`V = \hat\Sigma \otimes (X'X)^{-1}`
    (:prf:ref:`thm-restricted-gls`, in :doc:`chapter 9 </chapters/09-restrictions>`). Without any,
    SUR equals OLS (:doc:`chapter 4 </chapters/04-dropping-an-equation>`). The :math:`\hat\Sigma` of
    the iteration divides by :math:`n`.

    Returns:
        A :class:`Result` with all :math:`m` equations, which meets the restrictions.

    Raises:
        AllocationError: If the data cannot be used, or a restriction contradicts adding-up.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> lake = al.datasets.load("arctic_lake")
        >>> model = "sand + silt + clay ~ depth"
        >>> al.sur(model, lake, restrict="silt[depth] = 0").coef.round(4)
                     sand    silt    clay
        Intercept  0.4516  0.4569  0.0915
        depth     -0.0044  0.0000  0.0044
    """
    design = share_design(
        formula, data, total, normalize, instruments, weights=weights, groups=groups, absorb=absorb
    )
    wanted = restrictions.parse(restrict, design.equations, design.terms)
    options = SystemOptions(iterate, maxiter, drop, ar1, cov, lags)
    return Result(design, system_fit(design, wanted, options))


def system_fit(design: Design, wanted: Restrictions, options: SystemOptions) -> Fit:
    """Estimate a system from its checked design."""
    _check(options, design)
    k, m = len(design.terms), len(design.equations)
    imposed = restrictions.independent(wanted, k, design.theta)
    rows, n, df, rho, series = design.rows, len(design.X), design.residual_df, None, None
    cov_type = covariance_type(options.cov, options.lags, design, CLASSICAL + ROBUST)
    fixed = restrictions.pinned(imposed, k)

    if options.ar1:
        solve = partial(_solve_transformed, design, imposed, options.maxiter)
        best, unbiased = ar1.search(design.Y, design.X, rows.weights, solve)
        rho, regression, solution = best.rho, best.regression, best.solution
        if n <= ar1_tests.MOST_ROWS:
            series = Series(
                design.X @ unbiased.regression.T, unbiased.solution.sigma(n), unbiased.rho
            )
        at_rho = partial(_ar1_covariance, design, fixed, series)
        chosen = forecasts = at_rho(best, cov_type)
        default = Lazy(at_rho, unbiased, replace(cov_type, kind=cov_type.default))
        chosen = replace(chosen, corrected=default) if chosen.corrected else default()
    else:
        regression = regress(design, jointly=True)
        gls.require_rank(regression, design.equations, n)
        dropped = None if options.drop is None else design.equations.index(options.drop)
        start = gls.least_squares_root(m, dropped)
        solution = gls.solve(
            regression, imposed.R, imposed.q, start, options.iterate, options.maxiter
        )
        scores = least_squares.scores(design.Y, design.X, design.Z, solution.B, regression, df)
        chosen = forecasts = covariance.chosen(
            *_parts(regression, solution, fixed, scores, cov_type)
        )
    if cov_type.kind == "ml" and forecasts.corrected:
        forecasts = forecasts.corrected()

    footnotes = []
    if imposed.texts:
        _clear_noise(fixed, solution.B, regression)
        footnotes.append(f"Restrictions beyond adding-up: {len(imposed.texts)}.")
    if rho is not None:
        used = "take it as known" if chosen.corrected else f"use the less biased {unbiased.rho:.4f}"
        footnotes.append(f"Common rho: {rho:.4f}. The standard errors {used}.")

    likelihood = None
    if design.Z is None and rows.weights is None:
        family = Family.NORMAL if options.iterate or not imposed.texts else None
        likelihood = Likelihood(Lazy(_loglik, regression, solution.E, n, rho), family)
    name = ("SUR" if design.Z is None else "3SLS") + (" with AR(1) errors" if options.ar1 else "")
    return Fit(
        method=f"{'Iterated' if options.iterate else 'Two-step'} {name}",
        terms=design.terms,
        parameters=solution.B,
        theta=design.theta,
        restrictions=imposed,
        covariance=chosen,
        cov_type=cov_type,
        sigma=Lazy(np.asarray, solution.E.T @ solution.E / n),
        nobs=n,
        residual_df=df,
        linear=Linear(regression.T, n, forecasts),
        likelihood=likelihood,
        footnotes=tuple(footnotes),
        rho=rho,
        series=series,
        first_stage=regression.first_stage,
    )


def _loglik(regression: Regression, E: Array, n: int, rho: float | None) -> float | None:
    value = least_squares.normal_loglik(regression, E, n)
    return value if value is None or rho is None else value + ar1.first_row_term(rho, E.shape[1])


def _parts(
    regression: Regression,
    solution: gls.Solution,
    fixed: Array,
    scores: Scores,
    cov_type: CovarianceType,
) -> tuple[Covariance, Sandwich]:
    """Give the classical covariance, with Σ divided by its degrees of freedom, and the sandwich."""
    T, bread = regression.T, solution.bread()
    df = small_samples.restricted_df(scores.residual_df, solution.G, scores.equations)
    sigma = Lazy(solution.sigma, df)
    classical = covariance.of_regression(T, sigma().diagonal(), sigma, df)
    if bread is not None:
        half = gls.times_root(bread, solution.root / np.sqrt(df))
        classical = covariance.from_covariance_of_c(T, half @ half.T, df)
        classical.variances[fixed] = 0
    classical = replace(classical, sigma=sigma, imposed=solution.G)
    return classical, Sandwich(scores, cov_type, bread, bread)


def _ar1_covariance(
    design: Design, fixed: Array, series: Series | None, at: ar1.Profile, cov_type: CovarianceType
) -> Covariance:
    """The covariance of GLS at one ρ. Only that of the `series` is used for joint tests."""
    residuals = partial(_innovations, design.Y, at.solution.B, at.rho)
    regressors, m = partial(ar1.transformed, design.X, at.rho), len(design.equations)
    scores = Scores(residuals, regressors, at.regression.to_Q, m, design.residual_df)
    classical, sandwich = _parts(at.regression, at.solution, fixed, scores, cov_type)
    if series:
        simulate = partial(ar1_tests.wald, series, at.solution.G, classical.df)
        classical = replace(classical, simulate=simulate)
    return covariance.chosen(classical, sandwich)


def _clear_noise(fixed: Array, B: Array, regression: Regression) -> None:
    """Make exact the zeros among coefficients that restrictions fix."""
    scale = np.abs(regression.T) @ np.abs(regression.C).max(axis=1)
    B[fixed & (np.abs(B) < 1e-13 * scale[:, None])] = 0


def _check(options: SystemOptions, design: Design) -> None:
    require_flags(iterate=options.iterate, ar1=options.ar1)
    require_count("maxiter", options.maxiter, 1)
    drop = options.drop
    if drop is not None and not (isinstance(drop, str) and drop in design.equations):
        hint = nearest(str(drop), design.equations)
        raise AllocationError(f"drop={drop!r} is not the name of an equation. {hint}")
    if not options.ar1:
        return
    if design.Z is not None or not options.iterate:
        raise AllocationError(
            "ar1=True is maximum likelihood, so it cannot go with instruments= or "
            "iterate=False. For those, allow for autocorrelation with lags=."
        )
    if design.rows.groups:
        raise AllocationError(
            "ar1=True is for one series, and would take one group's last row as the next group's "
            "lag. For a panel, keep groups= and leave out ar1=: clustering allows for "
            "autocorrelation within each group."
        )
    require_series(design.rows, "ar1=True")
    (n, m), k = design.Y.shape, len(design.terms)
    if n <= k + m:  # With fewer, some ρ makes the likelihood infinite.
        raise AllocationError(
            f"Too few rows: ar1=True with {k} terms and {m} equations needs {k + m + 1}, and "
            f"there are {n}. Use more rows, or fewer terms."
        )


def _solve_transformed(
    design: Design, imposed: Restrictions, maxiter: int, R: Array
) -> tuple[Regression, gls.Solution]:
    regression = least_squares.from_triangle(R, design.labels(design.terms))
    gls.require_rank(regression, design.equations, len(design.X))
    start = triangle([regression.E])
    return regression, gls.solve(regression, imposed.R, imposed.q, start, True, maxiter)


def _innovations(Y: Array, B: Array, rho: float, rows: slice | Array, X: Array) -> Array:
    return ar1.transformed(Y, rho, rows) - X @ B
