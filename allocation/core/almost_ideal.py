"""The almost ideal demand system and its quadratic form, and their maximum likelihood estimate.

The shares are f′B, with the features f = (1, log p, ℓ, ℓ²/b, z). The features depend on B too,
through real spending ℓ = log(x/P) and the index b. The linear form has no ℓ²/b (chapter 16).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import ConvergenceError
from .linalg import Array, blocks, row_kronecker, triangle

# The fit stops when a step is this small, in standard errors.
TOLERANCE = 1e-8


class State(NamedTuple):
    """Some households at one B. `price_slopes` are the derivatives of log P in log p."""

    log_prices: Array
    price_slopes: Array
    real_spending: Array
    b: Array
    features: Array


@dataclass(frozen=True)
class Model:
    """The system, for rows of X that hold 1, m log prices, log spending and the controls.

    Attributes:
        quadratic: Whether there is a term in ℓ².
        alpha0: The constant in log P.
        centre: What is subtracted from the log prices.
        total: What the shares sum to. B is in these units too.
    """

    quadratic: bool
    alpha0: float
    centre: Array
    total: float

    def parts(self, B: Array) -> tuple[Array, Array, Array, Array, Array]:
        """Split B, for shares that sum to 1, into α, γ, β, λ and the controls' δ."""
        m, B = len(self.centre), B / self.total
        lam = B[m + 2] if self.quadratic else np.zeros(m)
        return B[0], B[1 : m + 1], B[m + 1], lam, B[m + 2 + self.quadratic :]

    def state(self, B: Array, X: Array) -> State:
        """Compute the indices and the features."""
        m, (alpha, gamma, beta, _, delta) = len(self.centre), self.parts(B)
        log_prices, controls = X[:, 1 : m + 1] - self.centre, X[:, m + 2 :]
        intercepts, price_terms = alpha + controls @ delta, log_prices @ gamma
        log_P = self.alpha0 + np.einsum("ij,ij->i", intercepts + price_terms / 2, log_prices)
        real, b = X[:, m + 1] - log_P, np.exp(log_prices @ beta)
        squared = [real**2 / b] if self.quadratic else []
        features = np.column_stack([X[:, 0], log_prices, real, *squared, controls])
        return State(log_prices, intercepts + price_terms, real, b, features)

    def features(self, B: Array, X: Array) -> Array:
        """Compute the features alone, for any number of rows."""
        features = np.empty((len(X), len(B)))
        for rows in blocks(len(X), len(B)):
            features[rows] = self.state(B, X[rows]).features
        return features

    def shares(self, B: Array, X: Array) -> Array:
        """The mean of the model."""
        return self.features(B, X) @ B

    def responses(self, B: Array, X: Array) -> tuple[Array, Array, Array]:
        """At each row: the shares, and their derivatives in log spending and in log prices."""
        _, gamma, beta, lam, _ = self.parts(B)
        _, price_slopes, real, b, features = self.state(B, X)
        to_spending = beta + 2 * np.outer(real / b, lam)
        to_prices = gamma.T - to_spending[:, :, None] * price_slopes[:, None]
        to_prices -= np.multiply.outer(real**2 / b, np.outer(lam, beta))
        return features @ B / self.total, to_spending, to_prices

    def compensation(self, B: Array, X: Array, log_factors: Array) -> Array:
        """The fraction by which spending must rise, to keep utility as it was at each row.

        Utility is held where b/ℓ + λ′log p is.
        """
        dearer = X.copy()
        dearer[:, 1 : len(log_factors) + 1] += log_factors
        old, new = self.state(B, X), self.state(B, dearer)
        divisor = old.b - old.real_spending * (self.parts(B)[3] @ log_factors)
        divisor[divisor <= 0] = np.nan
        return np.expm1(new.b * old.real_spending / divisor - new.real_spending)

    def index_derivatives(self, state: State, free: Array) -> list[Array]:
        """Differentiate ℓ and, if it is a feature, ℓ²/b, along each column of `free`."""
        m, real, b = len(self.centre), state.real_spending[:, None], state.b[:, None]
        # A change dB moves log P by h′ dB log p.
        h = state.features / self.total
        h[:, 1 : m + 1] /= 2
        h[:, m + 1 : m + 2 + self.quadratic] = 0
        of_real = row_kronecker(-state.log_prices, h) @ free
        if not self.quadratic:
            return [of_real]
        of_log_b = state.log_prices @ free.reshape(m, h.shape[1], -1)[:, m + 1] / self.total
        return [of_real, real / b * (2 * of_real - real * of_log_b)]


@dataclass(frozen=True)
class Sample:
    """The data, and the columns of `free`: the directions in which vec B can move."""

    model: Model
    Y: Array
    X: Array
    weights: Array | None
    free: Array

    def residual_root(self, B: Array) -> Array:
        """The triangle of the residuals of the first m − 1 equations."""
        E = np.empty((len(self.Y), B.shape[1] - 1), order="F")
        for rows in blocks(len(E), len(B)):
            E[rows] = (self.Y[rows] - self.model.shares(B, self.X[rows]))[:, :-1]
        return triangle([E], self.weights)

    def scores(self, B: Array, precision: Array, E: Array, rows: slice | Array) -> Array:
        """Each row's J′Σ⁻¹e, where J differentiates its shares in the free directions."""
        (state, _, indices, loadings), pull = self._pieces(B, precision, rows), E @ precision
        along_indices = sum(
            (pull @ loading)[:, None] * each
            for loading, each in zip(loadings, indices, strict=True)
        )
        return row_kronecker(pull, state.features) @ self.free + along_indices

    def normal_equations(self, B: Array, precision: Array) -> tuple[Array, Array]:
        """Sum J′Σ⁻¹J and J′Σ⁻¹u over the rows, without forming any row's J.

        J = I ⊗ f′ + β dℓ′ + λ d(ℓ²/b)′, so cross-products of f and of those derivatives suffice.
        """
        (k, m), size = B.shape, self.free.shape[1]
        count = 1 + self.model.quadratic
        products, gradient = np.zeros((k + count * size,) * 2), np.zeros(size)
        for rows in blocks(len(self.Y), k * m):
            state, pull, indices, loadings = self._pieces(B, precision, rows)
            W = np.hstack([state.features, *indices])
            if self.weights is not None:
                root = np.sqrt(self.weights[rows])[:, None]
                W, pull = W * root, pull * root
            products += W.T @ W
            pulled = pull.T @ W
            gradient += pulled[:, :k].ravel() @ self.free
            gradient += np.einsum("am,map->p", loadings, pulled[:, k:].reshape(m, count, size))
        among_indices = products[k:, k:].reshape(count, size, count, size)
        with_features = products[:k, k:].reshape(k, count, size)
        mixed = np.einsum("ma,kap->mkp", precision @ loadings.T, with_features)
        mixed = self.free.T @ mixed.reshape(m * k, size)
        information = (
            self.free.T @ np.kron(precision, products[:k, :k]) @ self.free + mixed + mixed.T
        )
        information += np.einsum("ab,apbq->pq", loadings @ precision @ loadings.T, among_indices)
        return information, gradient

    def _pieces(
        self, B: Array, precision: Array, rows: slice | Array
    ) -> tuple[State, Array, list[Array], Array]:
        """Give the state, Σ⁻¹u, the indices' derivatives in the free directions, and β and λ."""
        state, m = self.model.state(B, self.X[rows]), B.shape[1]
        indices = self.model.index_derivatives(state, self.free)
        pull = (self.Y[rows] - state.features @ B) @ precision
        return state, pull, indices, B[m + 1 : m + 1 + len(indices)]


def precision_from(root: Array, n: int) -> Array:
    """Invert the covariance of m − 1 equations, and give the last a weight of zero."""
    inverse = np.linalg.inv(root)
    return np.pad(n * inverse @ inverse.T, (0, 1))


def maximise(sample: Sample, start: Array, maxiter: int) -> tuple[Array, Array, Array]:
    """Take Gauss–Newton steps, with Σ re-estimated at each, halving any that raises det Σ.

    Return B, the triangle of the residuals, and the information in the free directions.
    """
    B, root = start, sample.residual_root(start)
    with np.errstate(all="ignore"):  # A step may overflow; it is then halved.
        for _ in range(maxiter):
            information, gradient = sample.normal_equations(B, precision_from(root, len(sample.Y)))
            step = np.linalg.solve(information, gradient)
            if step @ gradient < TOLERANCE**2:
                return B, root, information
            move = (sample.free @ step).reshape(B.shape, order="F")
            for _ in range(40):
                trial = sample.residual_root(B + move)
                if np.log(np.abs(trial.diagonal() / root.diagonal())).sum() < 1e-12:
                    break
                move /= 2
            else:
                break
            B, root = B + move, trial
    raise ConvergenceError(
        f"The fit did not converge in maxiter={maxiter} iterations. Raise maxiter, try another "
        "alpha0, or use fewer goods or controls."
    )
