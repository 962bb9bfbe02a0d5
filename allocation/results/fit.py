"""What every estimator hands to `Result`: numbers, with no tables yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from ..core.ar1_tests import Series
from ..core.covariance import Covariance
from ..core.linalg import Array
from ..core.scores import CovarianceType
from ..inputs.restrictions import Restrictions


class Family(Enum):
    """A kind of likelihood. Only fits of one kind can be nested."""

    NORMAL = auto()
    DIRICHLET = auto()
    ALMOST_IDEAL = auto()


@dataclass(frozen=True)
class Likelihood:
    """A fit's log-likelihood.

    Attributes:
        value: Computes it, or gives None if it is infinite.
        family: The distribution for which the fit is maximum likelihood, if there is one.
        name: What a summary calls it.
        given: Numbers in the model that were fixed and not estimated.
    """

    value: Callable[[], float | None]
    family: Family | None
    name: str = "Log-likelihood"
    given: tuple[float, ...] = ()


@dataclass(frozen=True)
class Linear:
    """What a forecast needs from a linear model.

    Attributes:
        T: Makes X orthonormal. Unlike the covariance's T, it has rows for unreported terms too.
        sigma_divisor: What the residuals' cross-products were divided by.
        covariance: That of the coefficients, with any ρ taken as known.
    """

    T: Array
    sigma_divisor: int
    covariance: Covariance


def linear_mean(B: Array, X: Array) -> Array:
    """The mean of a linear model."""
    return X @ B


@dataclass(frozen=True, kw_only=True, eq=False)
class Fit:
    """An estimate, with all that is needed to test it and to predict from it.

    Attributes:
        method: The estimator's name.
        terms: The name of each row of `parameters`.
        parameters: One column for each equation. The rows need not be the columns of X.
        mean: `mean(parameters, X)` gives the expected left sides of some rows.
        theta: What each row of `parameters` sums to, if that is known.
        restrictions: Those imposed on `parameters`, beyond adding-up.
        covariance: The covariance of `parameters`.
        cov_type: What it allows for.
        sigma: Computes the residual covariance, m × m.
        nobs: The number of observations.
        residual_df: That number, less the coefficients estimated in one equation.
        linear: None if the mean is not X B.
        is_softmax: Whether it is the softmax of X B.
        likelihood: None where the estimator has none.
        footnotes: Sentences to print under the table.
        rho: The autoregressive coefficient of the errors.
        series: What to simulate, to test such a fit.
        precision: The precision of the Dirichlet.
        precision_se: Its standard error.
        first_stage: See `Regression`.
        hypotheses: Those that `wald` knows by name.
    """

    method: str
    terms: tuple[str, ...]
    parameters: Array
    mean: Callable[[Array, Array], Array] = linear_mean
    theta: Array | None
    restrictions: Restrictions
    covariance: Covariance
    cov_type: CovarianceType
    sigma: Callable[[], Array]
    nobs: int
    residual_df: int
    linear: Linear | None = None
    is_softmax: bool = False
    likelihood: Likelihood | None = None
    footnotes: tuple[str, ...] = ()
    rho: float | None = None
    series: Series | None = None
    precision: float | None = None
    precision_se: float | None = None
    first_stage: Array | None = None
    hypotheses: Mapping[str, Callable[[], Restrictions]] = field(default_factory=dict)

    def predict(self, X: Array) -> Array:
        """Evaluate the mean at the estimate."""
        return self.mean(self.parameters, X)
