"""The outcome of a test, and the Wald test. It does not count what adding-up implies."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from ..core import wald as core_wald
from ..core.linalg import Array, each_equation
from ..errors import AllocationError
from ..inputs import restrictions
from ..inputs.design import Design
from ..inputs.restrictions import Restrictions
from .fit import Fit


@dataclass(frozen=True)
class ChiSquareTest:
    """The outcome of a test (:doc:`chapter 13 </chapters/13-small-samples>`).

    Attributes:
        name: The test's name.
        statistic: It is :math:`\\chi^2` in large samples.
        df: Its degrees of freedom.
        pvalue: The chance of a larger statistic under the hypothesis, in a sample of this size.
        correction: The distribution that gave ``pvalue``.
    """

    name: str
    statistic: float
    df: int
    pvalue: float
    correction: str

    @property
    def chi2_pvalue(self) -> float:
        """The large-sample p-value, which is the one that most other programs print."""
        return float(special.chdtrc(self.df, self.statistic))

    def __repr__(self) -> str:
        p = f"p = {self.pvalue:.4f}" if self.pvalue >= 1e-4 else "p < 0.0001"
        return f"{self.name} test: {self.statistic:.2f} on {self.df} df, {p} by {self.correction}"


def wald(design: Design, fit: Fit, given: str | Iterable[str]) -> ChiSquareTest:
    """Compute (Rb − q)′(R V R′)⁻¹(Rb − q) on the restrictions that say something new."""
    asked = _hypothesis(design, fit, given)
    new = restrictions.independent(asked, len(fit.terms), _theta(fit), fit.restrictions)
    if not new.texts:
        raise AllocationError(
            "There is nothing to test: adding-up and the restrictions already imposed imply "
            "the hypothesis. Test it on a fit that leaves it free."
        )
    # Restated as orthonormal rows that act on c, the hypothesis is free of the terms' units.
    U, upper = linalg.qr(each_equation(new.R, fit.covariance.T).T, mode="economic")
    miss = linalg.solve_triangular(
        upper, new.R @ fit.parameters.ravel(order="F") - new.q, trans="T"
    )
    statistic = core_wald.require_testable(core_wald.compute(miss, U.T, fit.covariance), len(miss))
    pvalue = core_wald.pvalue(miss, U.T, fit.covariance)
    return ChiSquareTest("Wald", statistic, len(miss), *pvalue)


def _theta(fit: Fit) -> Array | None:
    """The left sides of `partial_out` need not add up. If its residuals do, so do its estimates."""
    if fit.theta is not None or abs(fit.sigma().sum()) > 1e-13 * fit.sigma().trace():
        return fit.theta
    sums = fit.parameters.sum(axis=1)
    return np.where(np.abs(sums) > 1e-9 * np.abs(fit.parameters).max(axis=1), sums, 0)


def _columns(text: str, design: Design, fit: Fit) -> list[str]:
    """Find the columns of a bare term, or of several that are joined by +."""
    each = [design.columns_of(term, fit.terms) for term in re.split(r"\+(?![^(]*\))", text)]
    joined = [column for columns in each for column in columns] if all(each) else []
    return design.columns_of(text, fit.terms) or joined


def _hypothesis(design: Design, fit: Fit, given: str | Iterable[str]) -> Restrictions:
    """Read equations, bare terms, and the hypotheses that the model knows by name."""
    named, equations = [], []
    for text in restrictions.as_texts(given, design.equations, fit.terms):
        name = text.strip()
        if columns := _columns(name, design, fit):
            places = [fit.terms.index(column) for column in columns]
            named.append(restrictions.zero(places, fit.parameters.shape, text))
        elif name in fit.hypotheses:
            named.append(fit.hypotheses[name]())
        else:
            equations.append(text)
    hypothesis = restrictions.parse(equations, design.equations, fit.terms)
    for more in named:
        hypothesis = hypothesis.join(more)
    return hypothesis
