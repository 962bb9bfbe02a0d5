"""The Wald statistic, and the choice of a distribution for it."""

from dataclasses import replace

import numpy as np

from ..errors import AllocationError
from . import bootstrap, small_samples
from .covariance import MOST_HIDDEN, Covariance, chosen
from .linalg import Array, each_equation, lengths
from .scores import pooled
from .small_samples import PValue, Shape

# With fewer degrees of freedom than this for each restriction, Hotelling's F cannot be trusted.
ENOUGH_FOR_EACH = 4


def quadratic_form(miss: Array, tested: Array, V: Array) -> float:
    """Return miss′ (tested V tested′)⁻¹ miss, or NaN if that covariance is singular."""
    # Scale by the variance that each restriction would have if nothing in it cancelled.
    scale = np.abs(tested) @ np.sqrt(np.abs(V.diagonal())) + 1e-150
    variances, axes = np.linalg.eigh(tested @ V @ tested.T / scale / scale[:, None])
    return float(np.sum((miss / scale @ axes) ** 2 / variances)) if variances[0] > 1e-13 else np.nan


def compute(miss: Array, tested: Array, covariance: Covariance) -> float:
    """The quadratic form, or NaN. A two-way covariance that is not positive there is made so."""
    if covariance.sandwich and 0 < covariance.sandwich.cov_type.clusters <= len(miss):
        return np.nan
    if not (covariance.known_variances(tested) > 0).all() or _rests_on_one(tested, covariance):
        return np.nan
    found = quadratic_form(miss, tested, covariance.of_c())
    if np.isnan(found) and covariance.cautious:
        return quadratic_form(miss, tested, covariance.cautious().of_c())
    return found


def require_testable(statistic: float, r: int) -> float:
    """Refuse a statistic whose covariance was singular."""
    if np.isnan(statistic):
        raise AllocationError(
            f"The hypothesis has a singular covariance and cannot be tested (restrictions: {r}). "
            "There are too few rows or clusters, the estimate rests on what happens within one "
            "cluster, or a combination of the left sides is fitted exactly. Test fewer, and leave "
            "out any term whose error is unknown."
        )
    return statistic


def pvalue(miss: Array, tested: Array, covariance: Covariance) -> PValue:
    """Correct for the size of the sample. One restriction is always a t ratio, squared."""
    r, sandwich = len(miss), covariance.sandwich
    if r > 1 and covariance.corrected:
        default = covariance.corrected()
        if default.T is not covariance.T:
            tested = each_equation(tested, np.linalg.solve(covariance.T, default.T))
        return pvalue(miss, tested, default)
    statistic = require_testable(compute(miss, tested, covariance), r)
    if r == 1:
        return small_samples.f_tail(statistic, 1, covariance.df_of(tested)[0])
    if covariance.simulate:
        return covariance.simulate(statistic, tested)
    if not (sandwich and covariance.classical):
        return small_samples.wald(statistic, hypothesis_shape(tested, r, covariance), covariance.df)
    if len(sandwich.cov_type.groups) == 2:
        ways = (replace(sandwich.cov_type, groups=(groups,)) for groups in sandwich.cov_type.groups)
        each = (chosen(covariance.classical, replace(sandwich, cov_type=way)) for way in ways)
        return max(pvalue(miss, tested, one_way) for one_way in each)
    found = _robust(statistic, miss, tested, covariance)
    # No sandwich knows that ρ was estimated.
    is_ar1 = covariance.classical.simulate
    return max(found, pvalue(miss, tested, covariance.classical)) if is_ar1 else found


def hypothesis_shape(tested: Array, r: int, covariance: Covariance) -> Shape:
    """Without a Σ, the covariance has a single unknown scale, as that of one equation has."""
    if covariance.sigma is None:
        return Shape(r, 1)
    imposed = tested[:0] if covariance.imposed is None else covariance.imposed
    return small_samples.shape(tested, imposed, covariance.sigma(), r)


def _robust(statistic: float, miss: Array, tested: Array, covariance: Covariance) -> PValue:
    """Match the hypothesis's covariance to a Wishart matrix, on the degrees of freedom that the
    working model gives its trace, or on fewer if a few units' scores dominate it."""
    (model,), r, sandwich = covariance.working, len(miss), covariance.sandwich
    assert sandwich
    L = _whitened(tested, covariance).reshape(-1, covariance.T.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(tested @ covariance.of_c() @ tested.T)) @ tested
    whiten = whiten if sandwich.bread is None else whiten @ sandwich.bread
    shares = (lengths(whiten @ S.T) ** 2 for S in pooled(model.corrected, sandwich.cov_type))
    observed = r * (r + 1) / (sum(share @ share for share in shares) + 1e-300)
    df = min(model.df(np.linalg.qr(L)[1][None])[0], observed)
    by_F = small_samples.wald(statistic, Shape(r, r), df)
    if df >= ENOUGH_FOR_EACH * r or not bootstrap.suits(sandwich.cov_type):
        return by_F
    # Where a handful of units carry the hypothesis, random signs are too few to be trusted alone.
    by_draws = bootstrap.wald(miss, tested, sandwich)
    return max(by_draws, by_F) if r == 2 else by_draws


def _whitened(tested: Array, covariance: Covariance) -> Array:
    """Restate a hypothesis so that, under the working model, its covariance is I."""
    L = covariance.directions(tested)
    return np.linalg.qr(L.reshape(len(L), -1).T)[0].T.reshape(L.shape)


def _rests_on_one(tested: Array, covariance: Covariance) -> bool:
    """Tell whether some combination of the restrictions has an unknown error."""
    for directions, units in (model.hidden for model in covariance.working):
        if len(units):
            hidden = _whitened(tested, covariance) @ directions.T
            each = (hidden[:, :, units == unit].reshape(len(tested), -1) for unit in {*units})
            if any(np.linalg.norm(part, 2) ** 2 > MOST_HIDDEN for part in each):
                return True
    return False
