"""Models whose fitted shares stay between 0 and 1: fractional logit and Dirichlet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ..core import covariance, likelihoods, newton
from ..core.covariance import Covariance, Sandwich
from ..core.lazy import Lazy
from ..core.least_squares import Regression
from ..core.likelihoods import Sample, mean_shares
from ..core.linalg import Array, rows_of
from ..core.scores import CovarianceType, Kind, Scores
from ..core.separation import find_separation
from ..errors import AllocationError, listing, require_count, row_name
from ..inputs.columns import Table
from ..inputs.design import Design
from ..inputs.restrictions import Restrictions
from ..inputs.rows import PerRow, PerRows
from ..inputs.shares import share_design
from ..inputs.standard_errors import CLASSICAL, ROBUST, covariance_type
from ..results.fit import Family, Fit, Likelihood
from .arguments import NUMERIC_TOTAL, cov_text, describe
from .logit_result import LogitResult
from .ols import regress

SUM_TO_ZERO = "Each row sums to zero. A difference within a row is an effect on the log-odds."


@describe(
    total=NUMERIC_TOTAL,
    cov=cov_text("robust", "cluster", "hac", "hc0", "hc1", "cr1", "nw"),
)
def fractional_logit(
    formula: str | Table,
    data: Table,
    *,
    total: float | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    maxiter: int = 100,
) -> LogitResult:
    r"""Fit mean shares :math:`\mu_j \propto \exp(x'b_j)` by quasi-maximum likelihood.

    The estimate maximises :math:`\sum_t\sum_j y_{tj}\log\mu_{tj}`. It needs only the mean to be
    right, and accepts zeros (:prf:ref:`thm-fractional-logit`, in
    :doc:`chapter 12 </chapters/12-bounded-shares>`). Each term's coefficients sum to zero, so no
    share is the base.

    Returns:
        A :class:`LogitResult`, whose ``effects`` are in the units of the shares.

    Raises:
        AllocationError: If the data cannot be used, as when a share is negative.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> lake = al.datasets.load("arctic_lake")
        >>> fit = al.fractional_logit("sand + silt + clay ~ depth", lake)
        >>> fit.effects().estimate.round(4)
                 sand    silt   clay
        depth -0.0077  0.0027  0.005
    """
    design = share_design(formula, data, total, normalize, weights=weights, groups=groups)
    cov_type = covariance_type(cov, lags, design, ROBUST)
    sample, start = _prepare(design, regress(design), zeros_allowed=True)
    found, point = _maximise(likelihoods.multinomial, design, sample, start, maxiter)
    B, centring = _centred(sample, found)

    (n, k), m = design.X.shape, len(design.equations)
    T, bread = sample.T / np.sqrt(n), n * centring @ np.linalg.solve(point.information, centring.T)
    regressors = partial(rows_of, design.X)
    scores = Scores(partial(_residuals, sample, B), regressors, T, m, n - k)
    classical = covariance.from_covariance_of_c(T, bread, n - k)
    classical = replace(classical, sigma=Lazy(_working_sigma, sample, B, bread))
    sandwich = covariance.chosen(classical, Sandwich(scores, cov_type, bread))
    likelihood = Likelihood(Lazy(float, point.value), None, "Quasi-log-likelihood")
    return LogitResult(
        design,
        _logit_fit("Fractional logit", sample, design, B, sandwich, cov_type, likelihood),
    )


@describe(total=NUMERIC_TOTAL, cov=cov_text("classical", "ml"))
def dirichlet(
    formula: str | Table,
    data: Table,
    *,
    total: float | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    maxiter: int = 100,
) -> LogitResult:
    r"""Fit shares as Dirichlet with means :math:`\mu_j \propto \exp(x'b_j)`, by maximum likelihood.

    The parameters are :math:`\phi\mu_j`, with one constant precision :math:`\phi`. For two shares
    this is beta regression (:prf:ref:`thm-dirichlet`, in
    :doc:`chapter 12 </chapters/12-bounded-shares>`). Standard errors come from the observed
    information. Every share must be above zero. For zeros, weights or robust standard errors, use
    :func:`fractional_logit`.

    Returns:
        A :class:`LogitResult`, whose ``precision`` is :math:`\phi`.

    Raises:
        AllocationError: If the data cannot be used, as when a share is zero.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> lake = al.datasets.load("arctic_lake")
        >>> fit = al.dirichlet("sand + silt + clay ~ depth", lake)
        >>> round(fit.precision, 2), round(fit.loglik, 2)
        (13.83, 77.74)
    """
    design = share_design(formula, data, total, normalize)
    cov_type, regression = covariance_type(cov, None, design, CLASSICAL), regress(design)
    sample, start = _prepare(design, regression, zeros_allowed=False)
    # The variance of share j is p_j (1 − p_j) / (1 + φ), which gives a first guess at φ.
    whole = len(design.X) * sample.total**2
    guess = (whole - np.sum(regression.Y_lengths**2)) / max(np.sum(regression.E**2), 1e-12 * whole)
    start = np.append(start, np.log(max(guess, 0.1)))
    found, point = _maximise(likelihoods.dirichlet, design, sample, start, maxiter)
    B, centring = _centred(sample, found[:-1])

    (n, k), m = design.X.shape, len(design.equations)
    V, precision = np.linalg.inv(point.information), float(np.exp(found[-1]))
    precision_se = precision * float(np.sqrt(V[-1, -1] * (1 if cov == "ml" else n / (n - k))))
    # One precision serves all the equations, so it has the degrees of freedom of them all.
    V = n / (n - k) * centring @ V[:-1, :-1] @ centring.T
    observed = covariance.from_covariance_of_c(sample.T, V, (m - 1) * (n - k))
    observed = covariance.divided_by_n(observed, (n - k) / n) if cov == "ml" else observed
    likelihood = Likelihood(Lazy(float, point.value), Family.DIRICHLET)
    fit = _logit_fit("Dirichlet", sample, design, B, observed, cov_type, likelihood)
    note = f"Precision: {precision:.4g} ({precision_se:.3g})."
    fit = replace(
        fit, precision=precision, precision_se=precision_se, footnotes=(SUM_TO_ZERO, note)
    )
    return LogitResult(design, fit)


def _prepare(design: Design, regression: Regression, zeros_allowed: bool) -> tuple[Sample, Array]:
    """Scale the regressors to unit variance, and take Newton's step from constant shares.

    That step is a rescaled OLS fit, so it costs nothing more.
    """
    if design.panel:
        raise AllocationError("A logit model cannot absorb effects. Write them as terms, with C().")
    total = design.positive_total("A logit model")
    _require_shares(design, zeros_allowed)
    root_n, mean_Y = np.sqrt(len(design.X)), design.rows.mean(design.Y)
    sample = Sample(design.Y, design.X, regression.T * root_n, total, design.rows.weights)
    ones = design.rows.mean(design.X) @ sample.T
    slopes = regression.C / root_n / mean_Y - ones[:, None]
    C = np.outer(ones, np.log(mean_Y)) + slopes / max(1, np.abs(slopes).max())
    return sample, (C - C[:, -1:])[:, :-1].ravel(order="F")


def _require_shares(design: Design, zeros_allowed: bool) -> None:
    Y, names = design.Y, design.equations
    if Y.min() > 0:
        return
    bad = Y < 0 if zeros_allowed or Y.min() < 0 else Y == 0
    if bad.any():
        i, j = np.argwhere(bad)[0]
        remedy = "Logit models need shares of 0 or more; ols accepts any."
        if Y[i, j] == 0:
            remedy = "The Dirichlet cannot produce a zero. Use fractional_logit, which can fit one."
        raise AllocationError(
            f"The share '{names[j]}' is {Y[i, j]:.3g} in row {row_name(design.rows.index, i)}. "
            f"{remedy}"
        )
    if not (seen := Y.any(axis=0)).all():
        raise AllocationError(
            f"The share '{names[seen.argmin()]}' is always 0, so its logit coefficients are "
            "infinite. Leave it out, or use ols."
        )


def _maximise(
    likelihood: Callable[[Sample, Array], newton.Point],
    design: Design,
    sample: Sample,
    start: Array,
    maxiter: int,
) -> tuple[Array, newton.Point]:
    def refuse_separation() -> None:
        if found := find_separation(sample.Y, sample.X, sample.T):
            raise AllocationError(
                f"The share '{design.equations[found.share]}' is 0 on all the rows that the terms "
                f"{listing(np.array(design.terms)[found.terms])} can single out (rows "
                f"{listing(design.rows.index[found.rows], 5)}), so its logit coefficients are "
                "infinite. Merge those categories or shares, or use ols."
            )

    limit = require_count("maxiter", maxiter, 1)
    return newton.maximise(
        partial(likelihood, sample), start, len(sample.X), limit, refuse_separation
    )


def _centred(sample: Sample, against_base: Array) -> tuple[Array, Array]:
    """Centre the coefficients across equations, and give the matrix that does so."""
    m, k = sample.Y.shape[1], len(sample.T)
    centring = np.kron(np.eye(m, m - 1) - 1 / m, np.eye(k))
    return sample.T @ (centring @ against_base).reshape(m, k).T, centring


def _logit_fit(
    method: str,
    sample: Sample,
    design: Design,
    B: Array,
    chosen: Covariance,
    cov_type: CovarianceType,
    likelihood: Likelihood,
) -> Fit:
    n, k = design.X.shape
    return Fit(
        method=method,
        terms=design.terms,
        parameters=B,
        mean=partial(_mean, sample.total),
        theta=np.zeros(k),
        restrictions=Restrictions.none(B.size),
        covariance=chosen,
        cov_type=cov_type,
        sigma=Lazy(_residual_covariance, sample, B),
        nobs=n,
        residual_df=n - k,
        is_softmax=True,
        likelihood=likelihood,
        footnotes=(SUM_TO_ZERO,),
    )


def _mean(total: float, B: Array, X: Array) -> Array:
    return mean_shares(B, X) * total


def _residuals(sample: Sample, B: Array, rows: slice | Array, X: Array) -> Array:
    return sample.Y[rows] / sample.total - mean_shares(B, X)


def _working_sigma(sample: Sample, B: Array, bread: Array) -> Array:
    """The Σ for which Σ ⊗ I is nearest to the covariance of c, if rows had one covariance."""
    k, m = B.shape
    V = bread @ np.kron(_residual_covariance(sample, B) / sample.total**2, np.eye(k)) @ bread
    return np.einsum("iaja->ij", V.reshape(m, k, m, k)) / k


def _residual_covariance(sample: Sample, B: Array) -> Array:
    E = sample.Y - _mean(sample.total, B, sample.X)
    return (E.T if sample.weights is None else E.T * sample.weights) @ E / len(E)
