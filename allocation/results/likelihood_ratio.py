"""The likelihood-ratio test, and the check that two fits are nested."""

import numpy as np

from ..core import ar1_tests, small_samples, wald
from ..core.covariance import Covariance
from ..core.linalg import Array, Labels, each_equation, invert, lengths, triangle
from ..core.small_samples import Shape
from ..errors import AllocationError
from ..inputs import restrictions
from ..inputs.design import Design
from ..inputs.restrictions import Restrictions
from .fit import Family, Fit, Likelihood
from .result import Result
from .wald import ChiSquareTest

# Relative differences below this are rounding, when two fits' data are compared.
SAME = 1e-9


def lr_test(restricted: Result, free: Result) -> ChiSquareTest:
    r"""Test a model against a larger one by the ratio of their likelihoods.

    The statistic is :math:`2(\ell_{\text{free}} - \ell_{\text{restricted}})`
    (:prf:ref:`thm-likelihood`, in :doc:`chapter 9 </chapters/09-restrictions>`). Both fits must be
    unweighted maximum likelihood with classical errors, on the same rows, and the first must be a
    special case of the second.

    Args:
        restricted: The fit of the smaller model.
        free: The fit of the larger one.

    Returns:
        A :class:`ChiSquareTest` of the smaller model.

    Raises:
        AllocationError: If the two fits cannot be compared in this way.

    Example:
        >>> import allocation as al
        >>> klem = al.datasets.load("klem")
        >>> shares = ["capital", "labor", "energy", "materials"]
        >>> model = {"shares": shares, "prices": [f"p_{name}" for name in shares]}
        >>> free = al.translog(klem, **model, impose="homogeneity")
        >>> al.lr_test(al.translog(klem, **model), free)
        Likelihood-ratio test: 12.86 on 3 df, p = 0.0136 by Rao's F(3, 40.4)
    """
    small, large = _maximised(restricted, "restricted"), _maximised(free, "free")
    order = _require_same_shares(restricted, free)
    if small.family is not large.family or not np.allclose(small.given, large.given):
        raise AllocationError(
            "The fits are not nested: they are different kinds of model, or differ in alpha0."
        )
    df = _free_parameters(free.fit) - _free_parameters(restricted.fit)
    tested = _hypothesis(restricted, free, order) if df > 0 else None
    if tested is None:
        raise AllocationError(
            "The fits are not nested: the first must be a special case of the second, with "
            "fewer free parameters. Check their order, terms and restrictions."
        )
    gain = (free.loglik or 0) - (restricted.loglik or 0)
    if gain < -1e-6:
        raise AllocationError("The free fit has the lower likelihood, so it is at a local maximum.")

    statistic, covariance = max(2 * gain, 0), _unbiased(free.fit)
    if free.fit.series and covariance.imposed is not None:
        series = free.fit.series._replace(
            rho=restricted.fit.series.rho if restricted.fit.series else 0
        )
        tests_rho = restricted.rho is None
        found = ar1_tests.likelihood_ratio(series, covariance.imposed, statistic, tested, tests_rho)
        return ChiSquareTest("Likelihood-ratio", statistic, df, *found)
    on_coefficients = df - (free.rho is not None and restricted.rho is None)
    equations = wald.hypothesis_shape(tested, max(on_coefficients, 1), covariance).equations
    # The Dirichlet's one precision is estimated from every cell but the last of each row.
    cells = free.nobs * (len(order) - 1 if large.family is Family.DIRICHLET else 1)
    pvalue = small_samples.likelihood_ratio(statistic, cells, Shape(df, equations), covariance.df)
    return ChiSquareTest("Likelihood-ratio", statistic, df, *pvalue)


def _hypothesis(restricted: Result, free: Result, order: list[int]) -> Array | None:
    """Write the restricted model as rows that act on the free fit's c. None if it is not nested."""
    k = free.design.X.shape[1]
    R = triangle([free.design.X, restricted.design.X])
    if (lengths(R[k:, k:]) > SAME * lengths(R[:, k:])).any():
        return None
    if restricted.rho is not None and free.rho is None:
        return None
    if free.fit.likelihood and free.fit.likelihood.family is Family.ALMOST_IDEAL:
        # Its terms are not columns of X, so they are compared by name.
        if not set(restricted.terms) < set(free.terms):
            return None
        added = [i for i, term in enumerate(free.terms) if term not in restricted.terms]
        return np.kron(np.eye(len(order)) - 1 / len(order), free.fit.covariance.T[added])
    if not _obeys_restrictions(restricted, free, order, R):
        return None
    rows = _as_rows(restricted.fit, order, R[:k, k:])
    return each_equation(rows, R[:k, :k] @ _unbiased(free.fit).T)


def _unbiased(fit: Fit) -> Covariance:
    return fit.covariance.corrected() if fit.covariance.corrected else fit.covariance


def _as_rows(restricted: Fit, order: list[int], small_X: Array) -> Array:
    """`small_X` holds the restricted fit's regressors, in the free fit's orthonormal basis."""
    m, k = len(order), small_X.shape[1]
    Q, upper = np.linalg.qr(small_X, mode="complete")
    left_out = np.kron(np.eye(m) - 1 / m, Q[:, k:].T)
    own = restricted.restrictions.R.reshape(-1, m, k)[:, order].reshape(-1, m * k)
    own = each_equation(own, np.linalg.solve(upper[:k], Q[:, :k].T))
    return np.vstack([left_out, np.linalg.qr(own.T)[0].T])


def _maximised(result: Result, role: str) -> Likelihood:
    likelihood = result.fit.likelihood if isinstance(result, Result) else None
    if not (likelihood and likelihood.family) or result.loglik is None:
        raise AllocationError(
            f"The {role} fit is not unweighted maximum likelihood, as ols, iterated sur, "
            "aids and dirichlet are. Use .wald() on the free fit."
        )
    if result.fit.cov_type.default != "classical":
        raise AllocationError(
            f"The {role} fit has robust errors ({result.cov_type}), but a likelihood assumes "
            "independent rows with one covariance, so its test would ignore them. "
            "Use .wald() on the free fit."
        )
    return likelihood


def _require_same_shares(restricted: Result, free: Result) -> list[int]:
    """Return the place of each of the free fit's equations in the restricted fit."""
    small, large, n = restricted.design, free.design, free.nobs
    if _absorbed(small) != _absorbed(large):
        raise AllocationError("The fits must absorb the same effects. Write any others with C().")
    if restricted.nobs == n and set(small.equations) == set(large.equations):
        order = [small.equations.index(name) for name in large.equations]
        if np.allclose(small.Y[:, order], large.Y, rtol=0, atol=SAME * np.abs(large.Y).max()):
            return order
    raise AllocationError(
        f"The fits must use the same shares on the same rows, and these ({restricted.nobs:,} "
        f"and {n:,} rows) do not. Remove rows with missing values before both fits."
    )


def _absorbed(design: Design) -> set[tuple[str, int]]:
    return {(each.name, len(each.labels)) for each in design.rows.absorbed}


def _free_parameters(fit: Fit) -> int:
    k, m = fit.parameters.shape
    return k * (m - 1) - len(fit.restrictions.q) + (fit.rho is not None)


def _obeys_restrictions(restricted: Result, free: Result, order: list[int], R: Array) -> bool:
    """Tell whether every model that `restricted` allows obeys the restrictions on `free`.

    R is the triangle of their regressors, the free fit's first.
    """
    k, size = len(free.terms), lengths(R)
    imposed = free.fit.restrictions
    if not imposed.texts:
        return True
    # The small X is the large X times A, which rewrites the free fit's restrictions for it.
    A = invert(R[:k, :k], Labels(free.terms)) @ R[:k, k:]
    A[np.abs(A) * size[:k, None] < SAME * size[k:]] = 0
    carried = each_equation(imposed.R, A)
    carried[np.abs(carried) < SAME * each_equation(abs(imposed.R), abs(A))] = 0
    carried = carried.reshape(len(carried), len(order), -1)[:, np.argsort(order)]
    rewritten = Restrictions(carried.reshape(len(carried), -1), imposed.q, imposed.texts)
    try:
        new = restrictions.independent(
            rewritten, A.shape[1], restricted.fit.theta, restricted.fit.restrictions
        )
    except AllocationError:
        return False
    return not new.texts
