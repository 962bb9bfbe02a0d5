"""Fitting the exact almost ideal demand system."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..core import almost_ideal, covariance, gls, small_samples
from ..core.almost_ideal import Model, Sample
from ..core.covariance import Sandwich
from ..core.lazy import Lazy
from ..core.least_squares import normal_loglik
from ..core.linalg import Array, each_equation, triangle
from ..core.scores import CovarianceType, Kind, Scores
from ..errors import (
    AllocationError,
    listing,
    quote,
    require_count,
    require_distinct,
    require_flags,
)
from ..inputs import restrictions
from ..inputs.columns import Table
from ..inputs.design import Design, checked
from ..inputs.rows import PerRow, PerRows
from ..inputs.shares import share_design
from ..inputs.standard_errors import BY_UNIT, CLASSICAL, covariance_type
from ..results.fit import Family, Fit, Likelihood
from . import goods
from .aids_result import AidsResult
from .arguments import DEMAND, cov_text, describe
from .ols import regress

# The default α₀ lies this far under the smallest log real spending.
MARGIN = 0.01


@describe(
    **DEMAND
    | {
        "controls": """Terms that shift each share's intercept, as a string or a list. They cannot
            use a price or total spending.""",
        "expenditure": "The column of total spending. Its term is ``log(<column> / P)``.",
        "quadratic": r"Add the term in :math:`\lambda`, whose row is ``quadratic``.",
        "alpha0": r"""A number for :math:`\alpha_0`, with the prices as they stand. Left out, log
            prices are centred at their means, and it is 0.01 under the smallest log real spending
            by an index of mean shares. No result then depends on any units.""",
        "cov": cov_text("classical", "robust", "cluster", "ml", "hc0", "hc1", "cr1"),
        "groups": "The column of cluster labels, or a list of two.",
    }
)
def aids(
    data: Table,
    shares: Sequence[str],
    prices: Sequence[str],
    expenditure: str,
    *,
    controls: str | Sequence[str] | None = None,
    quadratic: bool = False,
    alpha0: float | None = None,
    maxiter: int = 2000,
    total: float | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    weights: PerRow = None,
) -> AidsResult:
    r"""Fit the almost ideal demand system, or its quadratic form, by maximum likelihood.

    With homogeneity and symmetry imposed, and controls :math:`z`, the shares of
    :doc:`chapter 16 </chapters/16-welfare>` are

    .. math::

        \begin{aligned}
        w_i &= \alpha_i + \delta_i'z + \sum_j\gamma_{ij}\log p_j \\
        &\quad + \beta_i\log\frac xP + \frac{\lambda_i\log^2(x/P)}{\prod_jp_j^{\beta_j}}, \\
        \log P &= \alpha_0 + \sum_i(\alpha_i + \delta_i'z)\log p_i \\
        &\quad + \tfrac12\sum_{i,j}\gamma_{ij}\log p_i\log p_j.
        \end{aligned}

    They are derived in :prf:ref:`thm-exact-shares` and :prf:ref:`thm-quadratic-form`.
    Zeros in the shares are accepted, but are not modelled as censored.

    Returns:
        An :class:`AidsResult`, with ``elasticities`` and ``compensation``.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> canada = al.datasets.load("canada")
        >>> prices = [name for name in canada if name.startswith("p_")]
        >>> goods = [name[2:] for name in prices]
        >>> fit = al.aids(canada, goods, prices, "spending", alpha0=-3)
        >>> round(fit.compensation({"p_rent": 1.10}).estimate, 4)
        0.0354
    """
    require_flags(quadratic=quadratic)
    shares, prices = goods.paired(shares, prices)
    if repeated := goods.among_controls([*prices, str(expenditure)], controls):
        raise AllocationError(
            f"The controls use {listing(repeated)}, which the model has already. Take it out."
        )
    formula = goods.formula(shares, prices, controls, f"log({quote(expenditure)})")
    design = share_design(
        formula, data, total, normalize, weights=weights, groups=groups, reserved=["log"]
    )
    if design.terms[0] != "Intercept":
        raise AllocationError("aids needs its intercept. Take the - 1 or + 0 out of the controls.")
    cov_type = covariance_type(cov, None, design, CLASSICAL + BY_UNIT)
    model = _model(design, bool(quadratic), alpha0)

    m = len(shares)
    spending = [f"log({quote(expenditure)} / P)", *(["quadratic"] if quadratic else [])]
    terms = (*design.terms[: m + 1], *spending, *design.terms[m + 2 :])
    fit = _fit(design, model, terms, cov_type, require_count("maxiter", maxiter, 1))
    centred = ", with log prices centred at their means" if alpha0 is None else ""
    note = f"Homogeneity and symmetry are imposed. alpha0 is {model.alpha0:.4g}{centred}."
    return AidsResult(design, replace(fit, footnotes=(note,)), model, prices)


def _model(design: Design, quadratic: bool, alpha0: float | None) -> Model:
    m, total = len(design.equations), design.positive_total("aids")
    if alpha0 is not None:
        if isinstance(alpha0, bool) or not (isinstance(alpha0, numbers.Real) and abs(alpha0) < 1e3):
            raise AllocationError(f"alpha0={alpha0!r} must be a number, like the log of a budget.")
        return Model(quadratic, float(alpha0), np.zeros(m), total)
    log_prices, mean_shares = design.X[:, 1 : m + 1], design.rows.mean(design.Y) / total
    centre = design.rows.mean(log_prices)
    real = design.X[:, m + 1] - log_prices @ mean_shares + centre @ mean_shares
    return Model(quadratic, float(real.min()) - MARGIN, centre, total)


def _fit(
    design: Design, model: Model, terms: tuple[str, ...], cov_type: CovarianceType, maxiter: int
) -> Fit:
    (n, m), k = design.Y.shape, len(terms)
    require_distinct(terms, "term")
    # At constant shares the model is linear, with an index of mean shares. So it starts as LA-AIDS.
    start = np.zeros((k, m))
    start[0] = design.rows.mean(design.Y)
    features = model.features(start, design.X)
    regression = regress(checked(replace(design, X=features, terms=terms)), jointly=True)
    gls.require_rank(regression, design.equations, n)
    del features

    T, theta = regression.T, np.eye(k)[0] * model.total
    imposed = restrictions.independent(goods.symmetry(m, k, first=1), k, theta)
    on_c = np.linalg.qr(each_equation(imposed.R, T).T)[0].T
    fixed = np.vstack([on_c, np.tile(np.eye(k), m)])
    free_c = np.linalg.qr(fixed.T, mode="complete")[0][:, len(fixed) :]
    sample = Sample(model, design.Y, design.X, design.rows.weights, each_equation(free_c.T, T.T).T)
    B, root, information = almost_ideal.maximise(sample, start, maxiter)

    E = np.column_stack([root, -root.sum(axis=1)])
    bread = np.linalg.solve(information, free_c.T).T
    df = small_samples.restricted_df(n - k, on_c, m)
    classical = covariance.from_covariance_of_c(T, n / df * bread @ free_c.T, df)
    classical = replace(classical, sigma=Lazy(np.asarray, E.T @ E / df), imposed=on_c)
    # For leverage, the model counts as the restricted regression from which it started.
    projection = gls.Solution(B, E, triangle([E]), on_c).bread()
    exact = partial(sample.scores, B, almost_ideal.precision_from(root, n))
    residuals, regressors = partial(_residuals, sample, B), partial(_features, sample, start)
    scores = Scores(residuals, regressors, T, m, n - k, of_residuals=exact)
    chosen = covariance.chosen(classical, Sandwich(scores, cov_type, bread, projection))

    loglik = Lazy(normal_loglik, regression, E, n)
    given = (model.alpha0, *sorted(model.centre))
    return Fit(
        method="Quadratic AIDS" if model.quadratic else "AIDS",
        terms=terms,
        parameters=B,
        mean=model.shares,
        theta=theta,
        restrictions=imposed,
        covariance=chosen,
        cov_type=cov_type,
        sigma=Lazy(np.asarray, E.T @ E / n),
        nobs=n,
        residual_df=n - k,
        likelihood=None
        if design.rows.weights is not None
        else Likelihood(loglik, Family.ALMOST_IDEAL, given=given),
        hypotheses=goods.hypotheses(m, k, first=1),
    )


def _features(sample: Sample, B: Array, rows: slice | Array) -> Array:
    return sample.model.features(B, sample.X[rows])


def _residuals(sample: Sample, B: Array, rows: slice | Array, _: Array) -> Array:
    return sample.Y[rows] - _features(sample, B, rows) @ B
