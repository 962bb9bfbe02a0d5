"""One sandwich, bread × meat × bread′, for every estimator.

Estimators work with orthonormal regressors Q = X T and coefficients c, where b = T c in each
equation. The covariance of c is well conditioned whatever X is like, so tests use it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .gls import times_root
from .lazy import Lazy
from .leverage import Leverage
from .linalg import Array, each_equation, square_root
from .persistence import Persistence
from .scores import CORRECTED, CovarianceType, Scores, diagonal_in_b, meat
from .small_samples import PValue

# A variance this far below its natural size is zero but for rounding.
CANCELLED = 1e-13
# An error is unknown if one cluster hides this much of its variance.
MOST_HIDDEN = 0.1


@dataclass(frozen=True)
class Sandwich:
    """The parts of a robust covariance. In each matrix, None is the identity.

    Attributes:
        scores: Their sum is u.
        cov_type: How they are pooled.
        bread: The error in c is bread × u.
        projection: What restrictions leave of an error in the unrestricted c.
    """

    scores: Scores
    cov_type: CovarianceType
    bread: Array | None = None
    projection: Array | None = None


@dataclass(frozen=True)
class Covariance:
    """The covariance of an estimate, and how far it can be trusted.

    Attributes:
        T: Turns c into b, in each equation.
        variances: Those of b, terms × equations. NaN where the scores cannot measure them.
        of_c: Computes the covariance of all of c, stacked equation by equation.
        df: The degrees of freedom of a t ratio, unless a working model gives each its own.
        sigma: Computes Σ. Without restrictions, the classical covariance of c is Σ ⊗ I.
        imposed: The restrictions on c.
        sandwich: The parts of a robust covariance.
        classical: The classical counterpart of a robust covariance.
        working: The working model that corrected it, for each way of pooling.
        scores: The scores as they were corrected.
        cautious: Computes a two-way covariance without its subtraction, which cannot be negative.
        corrected: Computes the default that stands in for a convention in joint tests.
        simulate: Finds the p-value of a classical Wald statistic, where no formula does.
    """

    T: Array
    variances: Array
    of_c: Callable[[], Array]
    df: float
    sigma: Callable[[], Array] | None = None
    imposed: Array | None = None
    sandwich: Sandwich | None = None
    classical: "Covariance | None" = None
    working: tuple[Leverage | Persistence, ...] = ()
    scores: Scores | None = None
    cautious: "Callable[[], Covariance] | None" = None
    corrected: "Callable[[], Covariance] | None" = None
    simulate: Callable[[float, Array], PValue] | None = None

    def of_coefficients(self) -> Array:
        """Return the covariance of all of b."""
        V = each_equation(each_equation(self.of_c(), self.T.T).T, self.T.T)
        variances = self.variances.ravel(order="F")
        kept = np.sign(variances)  # 0 if the coefficient is fixed, and NaN if its error is unknown.
        return (V + V.T) / 2 * kept * kept[:, None]

    def variances_of(self, J: Array, part: slice = slice(None)) -> Array:
        """The delta method: the diagonal of J V J′, where J differentiates some quantities in c.

        If they depend on only a `part` of c, J has columns for that part alone.
        """
        V = self.of_c()[part, part]
        variances = np.einsum("ij,ij->i", J @ V, J)
        uncancelled = (np.abs(J) @ np.sqrt(np.abs(V.diagonal()))) ** 2
        if self.sigma:  # Where restrictions fix an element of c, V itself holds only rounding.
            unrestricted = np.repeat(self.sigma().diagonal(), self.T.shape[1])[part]
            uncancelled += CANCELLED * J**2 @ unrestricted
        variances[variances <= CANCELLED * uncancelled] = 0
        if self.cautious and not variances.all():
            return np.where(variances > 0, variances, self.cautious().variances_of(J, part))
        return variances

    def known_variances(self, J: Array) -> Array:
        """The same, with NaN for those that the residuals cannot show."""
        variances = self.variances_of(J)
        if self.classical:
            self.mark_unknown(variances, self.classical.variances_of(J), J)
        return variances

    def mark_unknown(self, variances: Array, classical: Array, J: Array | None = None) -> None:
        """Blank the errors that rest on one cluster. Without J, they are the coefficients'."""
        unknown = variances < CANCELLED * classical
        for model in self.working:
            if len(model.hidden[0]):
                L = self.directions(J)
                rests = model.hidden_by_unit(L).max(axis=1) > MOST_HIDDEN * np.sum(L**2, (1, 2))
                unknown |= rests if J is not None else rests.reshape(-1, len(self.T)).T
        variances[unknown] = np.nan
        variances[classical == 0] = 0

    def df_of(self, J: Array | None = None) -> Array:
        """The degrees of freedom of each quantity or, without J, of each coefficient."""
        shape = self.variances.shape if J is None else (len(J),)
        if len(self.working) != 1:
            return np.full(shape, float(self.df))
        distinct, places = _distinct(self.directions(J))
        df = self.working[0].df(distinct)[places]
        return df if J is not None else np.broadcast_to(df.reshape(-1, shape[0]).T, shape).copy()

    def directions(self, J: Array | None) -> Array:
        """Write quantities as a working model takes them. Free equations share their terms'."""
        assert self.sandwich and self.sigma
        projection = self.sandwich.projection
        if J is None and projection is None:
            return self.T[:, None]
        J = np.kron(np.eye(self.variances.shape[1]), self.T) if J is None else J
        L = times_root(J if projection is None else J @ projection, square_root(self.sigma()))
        return L.reshape(len(J), -1, self.T.shape[1])


def _distinct(L: Array) -> tuple[Array, Array]:
    """Only L′L matters, and not its scale. Most quantities need one row, and many are alike."""
    sizes, axes = np.linalg.eigh(L @ L.swapaxes(1, 2))
    rank = max(1, np.sum(sizes > 1e-10 * sizes[:, -1:], axis=1).max())
    L = axes[:, :, -rank:].swapaxes(1, 2) @ L
    flat = L.reshape(len(L), -1)
    largest = np.take_along_axis(flat, np.abs(flat).argmax(axis=1)[:, None], axis=1)
    scaled = np.round(flat / np.where(largest == 0, 1, largest), 11)
    _, first, places = np.unique(scaled, axis=0, return_index=True, return_inverse=True)
    return L[first], places.ravel()


def from_covariance_of_c(T: Array, V: Array, df: float) -> Covariance:
    """Wrap a covariance of c that is already known."""
    k = T.shape[1]
    each = np.arange(len(V) // k)
    diagonal_blocks = V.reshape(len(each), k, len(each), k)[each, :, each]
    variances = (T @ diagonal_blocks * T).sum(axis=2).T
    return Covariance(T, np.maximum(variances, 0), Lazy(np.asarray, V), df)


def of_regression(T: Array, diagonal: Array, sigma: Callable[[], Array], df: float) -> Covariance:
    """The classical covariance of an unrestricted regression. Errors need only Σ's `diagonal`."""
    variances = np.einsum("ij,ij->i", T, T)[:, None] * diagonal
    return Covariance(T, variances, Lazy(_kronecker, sigma, T.shape[1]), df, sigma)


def _kronecker(sigma: Callable[[], Array], k: int) -> Array:
    return np.kron(sigma(), np.eye(k))


def chosen(classical: Covariance, sandwich: Sandwich) -> Covariance:
    """Give the covariance that `cov=` asks for."""
    cov_type = sandwich.cov_type
    if cov_type.kind == "classical":
        return classical
    if cov_type.kind == "ml":
        return divided_by_n(classical, classical.df / len(cov_type.row_labels))
    if cov_type.kind in CORRECTED:
        default = replace(sandwich, cov_type=replace(cov_type, kind=cov_type.default))
        return replace(_robust(classical, sandwich), corrected=Lazy(_robust, classical, default))
    return _robust(classical, sandwich)


def divided_by_n(classical: Covariance, factor: float) -> Covariance:
    """Give back the bias of maximum likelihood."""
    scaled = from_covariance_of_c(classical.T, factor * classical.of_c(), classical.df)
    sigma = Lazy(np.multiply, factor, classical.sigma()) if classical.sigma else None
    variances, corrected = factor * classical.variances, Lazy(replace, classical)
    return replace(scaled, variances=variances, sigma=sigma, corrected=corrected)


def _robust(classical: Covariance, sandwich: Sandwich) -> Covariance:
    """Replace a classical covariance by bread × meat × bread′."""
    T, cov_type, bread = classical.T, sandwich.cov_type, sandwich.bread
    scores, working = _corrected_scores(sandwich.scores, cov_type)
    df = cov_type.clusters - 1 if cov_type.groups else scores.residual_df
    hidden = [model.hidden[0] for model in working if len(model.hidden[0])]
    if bread is None and not hidden:
        found = Covariance(T, diagonal_in_b(scores, cov_type, T), Lazy(meat, scores, cov_type), df)
    else:
        V = _between(bread, meat(scores, cov_type))
        for directions in hidden[:1]:  # What no residual shows is taken from the working model.
            assert classical.sigma
            V += _between(
                sandwich.projection, np.kron(classical.sigma(), directions.T @ directions)
            )
        found = from_covariance_of_c(T, V, df)
    if len(cov_type.groups) == 2 and cov_type.subtracts_overlap:
        added = replace(sandwich, cov_type=replace(cov_type, subtracts_overlap=False))
        found = replace(found, cautious=Lazy(_robust, classical, added))
        if (found.variances < CANCELLED * classical.variances).any():
            return _robust(classical, added)
    found = replace(found, sigma=classical.sigma, sandwich=sandwich, classical=classical)
    found = replace(found, working=working, scores=scores)
    found.mark_unknown(found.variances, classical.variances)
    return found


def _corrected_scores(
    scores: Scores, cov_type: CovarianceType
) -> tuple[Scores, tuple[Leverage | Persistence, ...]]:
    if cov_type.kind == "hc3":
        return replace(scores, correct=Leverage(scores, cov_type).correct_twice), ()
    if cov_type.kind in CORRECTED:
        return scores, ()
    if len(cov_type.groups) == 2:  # These keep CR1, and need only know what is hidden.
        ways = (replace(cov_type, groups=(groups,)) for groups in cov_type.groups)
        return scores, tuple(Leverage(scores, way) for way in ways)
    model = (Persistence if cov_type.kind == "hac" else Leverage)(scores, cov_type)
    return model.corrected, (model,)


def _between(bread: Array | None, filling: Array) -> Array:
    return filling if bread is None else bread @ filling @ bread.T
