"""How strong the instruments are, and whether they agree with one another.

Both questions are tests in a regression of residuals on the instruments.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from ..core import covariance, least_squares, wald
from ..core.covariance import Covariance, Sandwich
from ..core.lazy import Lazy
from ..core.least_squares import Regression
from ..core.linalg import NEGLIGIBLE, Array, each_equation, lengths
from ..core.scores import CovarianceType, Scores, meat
from ..errors import AllocationError
from ..inputs.design import Design
from .fit import Fit
from .wald import ChiSquareTest

WEAK_F = 10


def first_stage_f(design: Design, fit: Fit) -> dict[str, float]:
    """Sanderson and Windmeijer's conditional F, for each instrumented term.

    It asks whether the instruments explain the part of a term that the other terms leave.
    """
    if fit.first_stage is None:
        return {}
    X, p, k = fit.first_stage, len(design.instruments), len(design.terms)
    is_own = lengths(X[p:]) <= NEGLIGIBLE * lengths(X)
    excluded = _complement(X[:p, is_own])
    # Column j of (X′P X)⁻¹ is proportional to the 2SLS residual of term j on the other terms.
    combinations = fit.covariance.T @ fit.covariance.T.T
    strengths = {}
    for j in np.flatnonzero(~is_own):
        remainder = (design.X @ combinations[:, j])[:, None]
        regression, V = _on_instruments(remainder, design, fit)
        statistic = wald.compute(excluded @ regression.C[:, 0], excluded, V)
        strengths[design.terms[j]] = statistic / (p - k + 1)
    return strengths


def strength_notes(strengths: dict[str, float]) -> list[str]:
    """Report the strength of the instruments."""
    notes = []
    for term, F in strengths.items():
        verdict = f", below {WEAK_F}: the instruments are weak" if F < WEAK_F else ""
        shown = "too few clusters to compute it" if np.isnan(F) else f"{F:.2f}{verdict}"
        notes.append(f"First-stage F for {term}: {shown}.")
    return notes


def overidentification(design: Design, fit: Fit) -> ChiSquareTest:
    """Sargan's or Hansen's statistic: is any part of Z′E that the fit leaves free too large?"""
    if fit.first_stage is None or design.Z is None:
        raise AllocationError("The test of over-identification needs a fit with instruments=.")
    E = (design.Y - fit.predict(design.X))[:, :-1]
    tested = _free_moments(fit, fit.first_stage[: len(design.instruments)])
    if not len(tested):
        raise AllocationError(
            "There are as many instruments as terms, so the residuals are unrelated to them by "
            "construction. To test them, add an instrument."
        )
    regression, V = _on_instruments(E, design, fit)
    miss = tested @ regression.C.ravel(order="F")

    # The customary statistic takes its covariance from E itself, with no small-sample factor.
    if fit.cov_type.default == "classical":
        products = regression.E.T @ regression.E + regression.C.T @ regression.C
        middle = np.kron(products / len(E), np.eye(len(regression.T)))
        name, statistic = "Sargan", wald.quadratic_form(miss, tested, middle)
    else:
        scores = least_squares.scores(E, design.Z, None, 0 * regression.B, regression, len(E))
        name, statistic = "Hansen", _hansen(miss, tested, scores, fit.cov_type)
    wald.require_testable(statistic, len(miss))
    return ChiSquareTest(name, statistic, len(miss), *wald.pvalue(miss, tested, V))


def _hansen(miss: Array, tested: Array, scores: Scores, cov_type: CovarianceType) -> float:
    """As in any test, two-way clustering subtracts nothing if that leaves no positive variance."""
    middle = meat(scores, cov_type) / cov_type.factor(scores.residual_df)
    statistic = wald.quadratic_form(miss, tested, middle)
    if np.isnan(statistic) and cov_type.subtracts_overlap:
        return _hansen(miss, tested, scores, replace(cov_type, subtracts_overlap=False))
    return statistic


def _free_moments(fit: Fit, projected_X: Array) -> Array:
    """Give the combinations of Q_Z′E, in m − 1 equations, that no choice of coefficients moves."""
    m, T = fit.parameters.shape[1], fit.covariance.T
    spanned = projected_X @ T
    p = len(spanned)
    imposed = each_equation(fit.restrictions.R, T @ spanned.T).reshape(-1, m, p)
    # The last equation's moments are minus the sum of the others'.
    on_the_others = (imposed[:, :-1] - imposed[:, -1:]).reshape(-1, (m - 1) * p)
    rows = np.vstack([np.kron(np.eye(m - 1), _complement(spanned)), on_the_others])
    return np.linalg.qr(rows.T)[0].T


def _complement(A: Array) -> Array:
    """Give orthonormal rows that are orthogonal to the columns of A."""
    return linalg.qr(A)[0][:, A.shape[1] :].T if A.size else np.eye(len(A))


def _on_instruments(Y: Array, design: Design, fit: Fit) -> tuple[Regression, Covariance]:
    """Regress Y on Z, in the orthonormal basis that the fit used, with its kind of covariance."""
    assert design.Z is not None
    labels = design.labels(design.instruments, "instruments")
    regression = least_squares.ordinary(Y, design.Z, design.rows.weights, labels, jointly=True)
    df = fit.residual_df + len(design.terms) - len(design.instruments)
    sigma = Lazy(np.asarray, regression.E.T @ regression.E / df)
    classical = covariance.of_regression(regression.T, sigma().diagonal(), sigma, df)
    scores = least_squares.scores(Y, design.Z, None, regression.B, regression, df)
    cov_type = (
        replace(fit.cov_type, kind="classical") if fit.cov_type.kind == "ml" else fit.cov_type
    )
    return regression, covariance.chosen(classical, Sandwich(scores, cov_type))
