"""Each estimator again, from `textbook` alone and on explicit dummies, for the crossed test."""

import functools
from dataclasses import dataclass

import numpy as np
from cases import PRICES, SHARES, survey
from numpy.linalg import inv
from scipy import linalg, optimize
from statsmodels.tools.numdiff import approx_fprime, approx_hess

from allocation import textbook

UNITS, PERIODS, LAGS, ALPHA0, M = 14, 12, 3, -1.0, 3
N = UNITS * PERIODS
_rows = survey(N + 4, seed=3).assign(
    unit=np.arange(N + 4) // PERIODS % UNITS,
    period=np.arange(N + 4) % PERIODS,
    region=lambda d: d.region.to_numpy()[(d.unit + d.period) % 3],  # Spread over every cluster.
    u=lambda d: d.x + np.random.default_rng(4).normal(size=N + 4),
    w=lambda d: np.round(d.w),  # Whole weights, so that a twin can repeat the rows.
)
DATA, NEW = _rows[:N], _rows[N:].drop(columns="w")
GRID = NEW.drop(columns=["unit", "period"]).assign(x=[-1, -1, 2, 2])
REGIONS = [DATA.region.to_numpy() == name for name in ("north", "south", "west")]
DEMAND = ("translog", "la_aids", "aids")


@dataclass(frozen=True)
class Case:
    estimator: str
    features: frozenset
    cov: str

    def __str__(self):
        return "-".join([self.estimator, *sorted(self.features), self.cov])

    def has(self, *names):
        return set(names) <= {self.estimator, self.cov, *self.features}


def vec(B):
    return B.ravel(order="F")


def unvec(b):
    return b.reshape(-1, M, order="F")


def kappa(cov):
    """The weight of each pair of rows in the sandwich."""
    units, periods = (textbook.cluster_weights(DATA[g].to_numpy()) for g in ("unit", "period"))
    if cov in ("hac", "nw"):
        return textbook.bartlett_weights(N, LAGS)
    two_way = {"two-way": np.maximum(units, periods), "added": units + periods}
    return {"cluster": units, "cr1": units, **two_way}.get(cov, np.eye(N))


def small_sample_factor(cov, k, absorbs):
    """Effects that lie within the clusters are not counted in k."""
    if cov == "cr1":
        return UNITS / (UNITS - 1) * (N - 1) / (N - k + absorbs * (UNITS - 1))
    if cov in ("two-way", "added"):
        return PERIODS / (PERIODS - 1) * (N - 1) / (N - k + absorbs * (UNITS + PERIODS - 2))
    return N / (N - k) if cov == "hc1" else 1


class Twin:
    """What all the twins share. Each sets `B`, and gives `mean` and `covariance`."""

    def __init__(self, estimator, features):
        self.estimator, self.features = estimator, features
        self.w = (DATA.w / DATA.w.mean()).to_numpy() if "weights" in features else np.ones(N)
        self.Y = DATA[SHARES].to_numpy()
        self.X, self.terms = self.regressors(DATA), list(self.columns(DATA))
        self.k, self.reported = (
            self.X.shape[1],
            slice(-1 if estimator == "partial_out" else 0, None),
        )

    def columns(self, rows):
        columns = {} if "absorb" in self.features else {"Intercept": np.ones(len(rows))}
        if self.estimator in DEMAND:
            columns |= {f"log({p})": np.log(rows[p]) for p in PRICES}
        if self.estimator in ("la_aids", "aids"):
            index = np.log(rows[PRICES]) @ self.mean_of(self.Y) * (self.estimator == "la_aids")
            columns["log(spend / P)"] = np.log(rows.spend) - index
        return columns | {"z": rows.z, "x": rows.x}

    def dummies(self, rows):
        if "absorb" not in self.features:
            return np.empty((len(rows), 0))
        if "unit" not in rows:
            return np.tile(self.mean_of(self.dummies(DATA)), (len(rows), 1))
        return np.hstack([np.eye(UNITS)[rows.unit], np.eye(PERIODS)[rows.period, 1:]])

    def regressors(self, rows):
        return np.column_stack([*self.columns(rows).values(), self.dummies(rows)])

    def mean_of(self, A):
        return self.w @ A / N

    def by_region(self, A):
        return np.array([np.average(A[rows], 0, self.w[rows]) for rows in REGIONS])

    def margins(self, B, at):
        if at is None:
            return self.by_region(self.mean(B, DATA))
        return self.mean(B, at).reshape(2, -1, M).mean(axis=1)

    def effects(self, B):
        return np.tile(B[[self.terms.index("z"), self.terms.index("x")]], (len(REGIONS), 1))

    def hidden(self, J, cov):
        """The working model gives the variance that lies in the means of clusters with effects."""
        if "absorb" not in self.features or cov not in ("cluster", "cr1", "two-way"):
            return 0
        weights = [self.H @ inv(self.H.T @ self.H) @ unvec(row) for row in J @ self.projection()]
        Sigma = self.U.T @ self.U / self.df([0], "classical")[0]
        totals, found = np.array([np.trace(a.T @ a @ Sigma) for a in weights]), []
        for labels in [DATA.unit, DATA.period][: 1 + (cov == "two-way")]:
            D = np.eye(labels.max() + 1)[labels] * np.sqrt(self.w)[:, None]
            means = (D / np.linalg.norm(D, axis=0)).T @ weights
            by_cluster = np.sum(means @ Sigma * means, axis=2)
            found.append(np.where(by_cluster.max(1) > totals / 10, np.nan, by_cluster.sum(1)))
        return np.max(found, axis=0)

    def unit_row(self, share, term):
        return np.eye(M * self.k)[SHARES.index(share) * self.k + self.terms.index(term)]

    def restrictions(self):
        rows = []
        if self.estimator in DEMAND:
            pairs = [("a", "b"), ("a", "c"), ("b", "c")]
            rows += [
                self.unit_row(i, f"log(p{j})") - self.unit_row(j, f"log(p{i})") for i, j in pairs
            ]
        if "restrict" in self.features:
            rows.append(self.unit_row("a", "x") - self.unit_row("b", "z"))
        return np.reshape(rows, (-1, M * self.k))

    @functools.cache  # noqa: B019 (the twins are kept anyway)
    def corrections(self, cov):
        """What multiplies the residuals, what multiplies each equation's estimates, and the
        covariance of the residuals under the working model."""
        A, F, Psi = np.eye(N), np.eye(self.k), textbook.residual_maker(self.H)
        if cov in ("robust", "cluster"):
            A = textbook.leverage_correction(self.H, kappa(cov))
        elif cov == "hc3":
            A = np.diag(1 / np.diag(Psi))
        elif cov == "hac":
            rho = textbook.matching_rho(self.U, self.H)
            F = textbook.hac_correction(self.H, kappa(cov), rho)
            Psi = textbook.ar1_residual_covariance(self.H, rho)
        return A, F, Psi

    def projection(self):
        """Restrictions turn an error in the free estimate into this matrix times that error."""
        V, R = textbook.ols_covariance(self.Sigma, self.H), self.restrictions()
        return np.eye(len(V)) - V @ R.T @ inv(R @ V @ R.T) @ R

    def df(self, J, cov):
        if cov not in ("robust", "cluster", "hac"):
            clusters = {"cr1": UNITS, "two-way": PERIODS}.get(cov)
            gain = len(self.restrictions()) / (M - 1) * (cov in ("classical", "ml"))
            residual = (N - self.k + gain) * (M - 1 if self.estimator == "dirichlet" else 1)
            return np.full(len(J), clusters - 1 if clusters else residual)
        (A, F, Psi), root = self.corrections(cov), linalg.sqrtm(self.Sigma + 1e-20 * np.eye(M)).real
        weights = A @ self.H @ inv(self.H.T @ self.H) @ F.T
        each = (weights @ unvec(row) @ root for row in J @ self.projection())
        return np.array([textbook.satterthwaite(a, kappa(cov), Psi) for a in each])

    def propagated(self, J, cov):
        """J V J′. Two-way clustering subtracts nothing if a term's variance would be negative."""
        if cov == "two-way":
            variances = unvec(np.diag(self.covariance(cov)))[: len(self.terms)]
            cov = "added" if variances[self.reported].min() < 0 else cov
        return J @ self.covariance(cov) @ J.T

    def variances(self, J, cov):
        """Nor does it subtract for a quantity whose own variance would be."""
        found = np.diag(self.propagated(J, cov))
        return found if found.min() > 0 else np.where(found > 0, found, self.variances(J, "added"))

    def with_errors(self, f, cov, hidden=False):
        """A function of B, its standard errors, and their degrees of freedom."""
        J = approx_fprime(vec(self.B), lambda b: np.ravel(f(unvec(b))), centered=True)
        variances = self.variances(J, cov) + (self.hidden(J, cov) if hidden else 0)
        return np.ravel(f(self.B)), np.sqrt(variances), self.df(J, cov)

    def wald(self, R, cov):
        V = self.propagated(R, cov)
        V = V if np.linalg.eigvalsh(V)[0] > 0 else self.propagated(R, "added")
        return textbook.wald(R @ vec(self.B), V)


class Linear(Twin):
    def __init__(self, estimator, features):
        super().__init__(estimator, features)
        self.R, self.rho = self.restrictions(), 0.0
        outside = [DATA.v, DATA.u] if "instruments" in features else [DATA.x]
        self.Z = np.column_stack([np.delete(self.X, self.terms.index("x"), axis=1), *outside])
        if "ar1" in features:
            search = {"bounds": (-0.9, 0.9), "method": "bounded", "options": {"xatol": 1e-10}}
            self.rho = optimize.minimize_scalar(lambda rho: -self.loglik(rho), **search).x
        self.H, self.B, self.U = self.estimate(self.rho)
        self.Sigma = self.U.T @ self.U / (N - self.k)

    def starred(self, A, rho):
        return textbook.quasi_differences(A, rho) * np.sqrt(self.w)[:, None]

    def estimate(self, rho):
        Y, X, Z = (self.starred(A, rho) for A in (self.Y, self.X, self.Z))
        H, B = textbook.projection(Z) @ X, textbook.iv(Y, X, Z)
        for _ in range(40 if len(self.R) else 0):
            U = Y - X @ B
            B = textbook.restricted_gls(Y, H, U.T @ U, self.R, np.zeros(len(self.R)))
        return H, B, Y - X @ B

    def loglik(self, rho):
        first_row = self.w[0] * (M - 1) / 2 * np.log(1 - rho**2)
        return textbook.concentrated_loglik(self.estimate(rho)[2]) + first_row

    def mean(self, B, rows):
        return self.regressors(rows) @ B

    @functools.cache  # noqa: B019 (the twins are kept anyway)
    def covariance(self, cov):
        if cov in ("classical", "ml"):
            divisor = N if cov == "ml" else self.df([0], cov)[0]
            return textbook.restricted_covariance(self.U.T @ self.U / divisor, self.H, self.R)
        A, F, _ = self.corrections(cov)
        outer = self.projection() @ np.kron(np.eye(M), F)
        factor = small_sample_factor(cov, self.k, "absorb" in self.features)
        return factor * outer @ textbook.sandwich(A @ self.U, self.H, kappa(cov)) @ outer.T

    def forecast(self, cov):
        """The effects of units and periods are weighted means of errors that have one variance."""
        X, D = self.regressors(NEW), self.dummies(DATA)
        decay = self.rho ** np.arange(1, len(NEW) + 1)[:, None]
        estimate = X @ self.B + decay * (self.Y[-1] - self.X[-1] @ self.B)
        own_weights = self.dummies(NEW) @ inv(D.T * self.w @ D) @ (D.T * self.w)
        X = X - decay * self.X[-1] - own_weights @ self.X
        of_errors = (1 - decay[:, 0] ** 2) / (1 - self.rho**2) + (own_weights**2).sum(axis=1)
        J = np.vstack([np.kron(np.eye(M), x) for x in X])
        of_B = self.variances(J, "classical" if cov == "ml" else cov)
        return estimate.ravel(), np.sqrt(of_B + np.kron(of_errors, np.diag(self.Sigma)))

    def overidentification(self, cov):
        Z, U, k = self.starred(self.Z, 0), self.U[:, :-1], len(self.terms)
        if cov in ("classical", "ml"):
            return textbook.sargan(U, Z)
        net = textbook.residual_maker(self.starred(self.dummies(DATA), 0))
        Z, H = net @ np.hstack([Z[:, : k - 1], Z[:, -2:]]), net @ self.H[:, :k]
        # Hansen's statistic weighs the moments that no allowed move of the coefficients changes.
        R = self.R.reshape(-1, M, self.k)[:, :, :k]
        R = (R[:, :-1] - R[:, -1:]).reshape(-1, (M - 1) * k)
        moves = linalg.null_space(R) if len(R) else np.eye(R.shape[1])
        left = linalg.null_space((np.kron(np.eye(M - 1), textbook.ols(H, Z)) @ moves).T).T
        V = left @ textbook.sandwich(U, Z, kappa(cov)) @ left.T
        if np.linalg.eigvalsh(V)[0] < 0:
            return self.overidentification("added")
        return textbook.wald(left @ vec(textbook.ols(U, Z)), V)

    def elasticities(self, at):
        """Give each kind as a function of B. The shares are held fixed."""
        first, observed = self.terms.index("log(pa)"), self.mean_of(self.Y)
        w = self.mean(self.B, at).mean(axis=0) if at is NEW else self.mean_of(self.X @ self.B)
        if self.estimator == "translog":
            return {
                "price": lambda B: textbook.price_elasticities(B[first : first + M].T, w),
                "allen": lambda B: textbook.allen_elasticities(B[first : first + M].T, w),
            }
        w = observed if at is None else w

        def spending(B):
            return textbook.expenditure_elasticities(B[first + M], w)

        def marshallian(B):
            gamma, beta = B[first : first + M].T, B[first + M]
            return textbook.marshallian_elasticities(gamma, beta, w, observed)

        return {
            "expenditure": spending,
            "marshallian": marshallian,
            "hicksian": lambda B: textbook.hicksian_elasticities(marshallian(B), spending(B), w),
        }


class LessBiased(Linear):
    """With AR(1) errors, the default covariance is that of GLS at the ρ of REML."""

    def __init__(self, estimator, features):
        super().__init__(estimator, features)
        self.at_own_rho = twin(estimator, features, "ml")
        self.B = self.at_own_rho.B

    def loglik(self, rho):
        H, _, U = self.estimate(rho)
        V = textbook.ols_covariance(U[:, :-1].T @ U[:, :-1], H)
        R = self.R.reshape(-1, M, self.k)
        R = (R[:, :-1] - R[:, -1:]).reshape(-1, len(V))
        of_free = np.linalg.slogdet(V)[1] - np.linalg.slogdet(R @ V @ R.T)[1]
        return super().loglik(rho) + of_free / 2

    def forecast(self, cov):
        return self.at_own_rho.forecast(cov)


class Logit(Twin):
    def __init__(self, estimator, features):
        super().__init__(estimator, features)
        self.copies = np.repeat(np.arange(N), DATA.w.astype(int) if "weights" in features else 1)
        self.B = textbook.fractional_logit(self.Y[self.copies], self.X[self.copies])
        root = np.sqrt(self.w)[:, None]
        self.H, self.U = self.X * root, (self.Y - self.mean(self.B, DATA)) * root
        # The bread, as a multiple of OLS's, and the Σ for which Σ ⊗ (H′H)⁻¹ is nearest the truth.
        bread = textbook.logit_bread(self.X[self.copies], self.B) * len(self.copies) / N
        self.bread = bread @ np.kron(np.eye(M), self.H.T @ self.H)
        V = self.bread @ textbook.ols_covariance(self.U.T @ self.U, self.H) @ self.bread.T
        self.Sigma = np.einsum("iajb,ab->ij", V.reshape(M, self.k, M, self.k), self.H.T @ self.H)

    def mean(self, B, rows):
        return textbook.softmax(self.regressors(rows) @ B)

    def covariance(self, cov):
        A, F, _ = self.corrections(cov)
        outer = self.bread @ np.kron(np.eye(M), F)
        V = outer @ textbook.sandwich(A @ self.U, self.H, kappa(cov)) @ outer.T
        return small_sample_factor(cov, self.k, False) * V

    def effects(self, B):
        each = (self.X[self.copies[rows[self.copies]]] for rows in REGIONS)
        return np.vstack([textbook.logit_effects(X, B)[1:] for X in each])


class Dirichlet(Logit):
    def __init__(self, estimator, features):
        super().__init__(estimator, features)
        centred = linalg.null_space(np.tile(np.eye(self.k), M))

        def loglik(p):
            return textbook.dirichlet_loglik(self.Y, self.X, unvec(centred @ p[1:]), np.exp(p[0]))

        p = np.append(np.log(30), vec(self.B) @ centred)
        for _ in range(8):
            V = inv(-approx_hess(p, loglik))
            p += V @ approx_fprime(p, loglik, centered=True)
        self.B, self.V = unvec(centred @ p[1:]), centred @ V[1:, 1:] @ centred.T

    def covariance(self, cov):
        return self.V * (1 if cov == "ml" else N / (N - self.k))


class AlmostIdeal(Twin):
    """Gauss–Newton steps are regressions of the residuals on the derivatives of the shares."""

    def __init__(self, estimator, features):
        super().__init__(estimator, features)
        self.free = linalg.null_space(np.vstack([self.restrictions(), np.tile(np.eye(self.k), M)]))
        self.B = np.outer(np.eye(self.k)[0], self.mean_of(self.Y))
        # Leverage is that of the linear approximation.
        self.H = Twin("la_aids", features).X * np.sqrt(self.w)[:, None]
        self.H[:, M + 1] -= ALPHA0 * self.H[:, 0]
        for _ in range(25):
            U = (self.Y - self.shares(self.B, self.X))[:, :-1] * np.sqrt(self.w)[:, None]
            whiten = inv(linalg.cholesky(U.T @ U / N))

            def whitened(step, whiten=whiten):
                shares = self.shares(self.B + unvec(self.free @ step), self.X)[:, :-1]
                return np.ravel(shares * np.sqrt(self.w)[:, None] @ whiten)

            self.J = approx_fprime(np.zeros(self.free.shape[1]), whitened, 1e-5, centered=True)
            self.u = np.reshape(U @ whiten, (-1, 1))
            self.B = self.B + unvec(self.free @ textbook.ols(self.u, self.J))
        U = np.column_stack([U, -U.sum(axis=1)])
        self.Sigma = U.T @ U / N

    def shares(self, B, X):
        log_p, alpha = X[:, 1 : M + 1], B[0] + X[:, M + 2 :] @ B[M + 2 :]
        rest = alpha, B[1 : M + 1], B[M + 1], np.zeros(M)
        log_P = textbook.price_indices(log_p, ALPHA0, *rest)[0]
        return textbook.aids_shares(log_p, X[:, M + 1] - log_P, *rest)

    def mean(self, B, rows):
        return self.shares(B, self.regressors(rows))

    def covariance(self, cov):
        if cov in ("classical", "ml"):
            scale = 1 if cov == "ml" else N / self.df([0], cov)[0]
            return self.free @ textbook.ols_covariance(scale, self.J) @ self.free.T
        u = np.kron(self.corrections(cov)[0], np.eye(M - 1)) @ self.u
        V = textbook.sandwich(u, self.J, np.kron(kappa(cov), np.ones((M - 1, M - 1))))
        return small_sample_factor(cov, self.k, False) * self.free @ V @ self.free.T

    def compensation(self, B):
        X = self.by_region(self.X)
        rest = B[0] + X[:, M + 2 :] @ B[M + 2 :], B[1 : M + 1], B[M + 1], np.zeros(M)
        prices = X[:, 1 : M + 1], X[:, 1 : M + 1] + np.log([1.2, 1, 1])
        old, new = (textbook.price_indices(log_p, ALPHA0, *rest) for log_p in prices)
        return textbook.compensating_variation(X[:, M + 1] - old[0], old, new)

    def elasticities(self, at):
        x = self.regressors(at).mean(axis=0) if at is NEW else self.mean_of(self.X)

        def in_logs(B):
            """Differentiate the log shares in log prices and log spending, by a complex step."""
            moved = self.shares(B, x + 1e-20j * np.eye(self.k)[1 : M + 2])
            return (moved.imag / 1e-20 / moved.real).T

        def hicksian(B):
            marshallian, eta = in_logs(B)[:, :M] - np.eye(M), 1 + in_logs(B)[:, M]
            return textbook.hicksian_elasticities(marshallian, eta, self.shares(B, x[None])[0])

        return {
            "expenditure": lambda B: 1 + in_logs(B)[:, M],
            "marshallian": lambda B: in_logs(B)[:, :M] - np.eye(M),
            "hicksian": hicksian,
        }


def twin(estimator, features, cov):
    kind = {"fractional_logit": Logit, "dirichlet": Dirichlet, "aids": AlmostIdeal}
    if "ar1" in features and cov in ("classical", "robust", "hac"):
        return _built(LessBiased, estimator, features)
    return _built(kind.get(estimator, Linear), estimator, features)


@functools.cache
def _built(kind, estimator, features):
    return kind(estimator, features)
