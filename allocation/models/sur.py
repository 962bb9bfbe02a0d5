"""Seemingly unrelated regressions and three-stage least squares, with restrictions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core import ar1, covariance, gls, least_squares, small_samples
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
from ..inputs.standard_errors import ROBUST, covariance_type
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
    SUR equals OLS (:doc:`chapter 4 </chapters/04-dropping-an-equation>`). The residual covariance
    divides by :math:`n`.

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
    rows, n, df, rho = design.rows, len(design.X), design.residual_df, None
    cov_type = covariance_type(options.cov, options.lags, design, ("classical", *ROBUST))

    if options.ar1:
        solve = partial(_solve_transformed, design, imposed, options.maxiter)
        rho, regression, solution, *_ = ar1.search(design.Y, design.X, rows.weights, solve)
        scores = Scores(partial(_innovations, design, solution.B, rho), regression.to_Q, m, df)
    else:
        regression = regress(design, jointly=True)
        gls.require_rank(regression, design.equations, n)
        dropped = None if options.drop is None else design.equations.index(options.drop)
        start = gls.least_squares_root(m, dropped)
        solution = gls.solve(
            regression, imposed.R, imposed.q, start, options.iterate, options.maxiter
        )
        scores = least_squares.scores(design.Y, design.X, design.Z, solution.B, regression, df)

    fixed = restrictions.pinned(imposed, k)
    chosen = _covariance(regression, solution, fixed, scores, cov_type)
    footnotes = []
    if imposed.texts:
        _clear_noise(fixed, solution.B, regression)
        footnotes.append(f"Restrictions beyond adding-up: {len(imposed.texts)}.")
    if rho is not None:
        footnotes.append(f"Common rho: {rho:.4f}, taken as known in the standard errors.")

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
        sigma=(solution.E.T @ solution.E / n).view,
        nobs=n,
        residual_df=df,
        linear=Linear(regression.T, n),
        likelihood=likelihood,
        footnotes=tuple(footnotes),
        rho=rho,
        first_stage=regression.first_stage,
    )


def _loglik(regression: Regression, E: Array, n: int, rho: float | None) -> float | None:
    value = least_squares.normal_loglik(regression, E, n)
    return value if value is None or rho is None else value + ar1.first_row_term(rho, E.shape[1])


def _covariance(
    regression: Regression,
    solution: gls.Solution,
    fixed: Array,
    scores: Scores,
    cov_type: CovarianceType,
) -> Covariance:
    T, bread, n = regression.T, solution.bread(), len(cov_type.row_labels)
    root = solution.root / np.sqrt(n)
    sigma = root.T @ root
    if bread is None:
        classical = covariance.of_regression(
            T, sigma.diagonal(), sigma.view, scores, replace(cov_type, kind="classical")
        )
    else:
        half = gls.times_root(bread, root)
        classical = covariance.from_covariance_of_c(T, half @ half.T, scores.residual_df)
        classical.variances[fixed] = 0
    if cov_type.kind != "classical":
        return covariance.robust(Sandwich(scores, cov_type, bread, bread), classical)
    df = small_samples.restricted_df(scores.residual_df, solution.G, sigma)
    return replace(classical, df=df, inflation=n / df, sigma=sigma.view, imposed=solution.G)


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


def _innovations(design: Design, B: Array, rho: float, rows: slice | Array) -> tuple[Array, Array]:
    X = ar1.transformed(design.X, rho, rows)
    return ar1.transformed(design.Y, rho, rows) - X @ B, X
