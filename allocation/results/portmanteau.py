"""The portmanteau test for autocorrelation in a system's residuals."""

import numpy as np
from scipy import special

from ..core import ar1
from ..core.linalg import NEGLIGIBLE, Array, lengths, triangle
from ..core.small_samples import DRAWS, SEED, simulated
from ..errors import AllocationError, require_count
from ..inputs.design import Design
from ..inputs.series import require_series
from .fit import Fit
from .wald import ChiSquareTest

# In a longer series, the statistic is close enough to χ².
MOST_SIMULATED = 1000


def portmanteau(design: Design, fit: Fit, lags: int) -> ChiSquareTest:
    """Test the residuals or, with AR(1) errors, the innovations."""
    lags = require_count("lags", lags, 1)
    require_series(design.rows, "The portmanteau test")
    E = _as_observed(design.Y - fit.predict(design.X), design, fit)
    E = E[:, :-1] if design.theta is not None else E
    n, series = E.shape
    df = lags * series**2 - (fit.rho is not None)
    if lags >= n or df < 1:
        raise AllocationError(f"lags={lags} must be from {1 + (df < 1)} to {n - 1} for this fit.")
    pivots = np.abs(triangle([E - E.mean(axis=0)]).diagonal())
    if (pivots <= NEGLIGIBLE * lengths(design.Y)[:series]).any() or series > fit.residual_df:
        raise AllocationError(
            f"The {series} residual series tested are linearly dependent: there are too few "
            "rows, or a combination of the left sides is fitted exactly. Merge or remove one."
        )
    statistic = float(_statistic(E, lags))
    # Survey weights scale errors that have one variance.
    weights = np.ones(n) if design.rows.weights is None else design.rows.weights
    if n > MOST_SIMULATED:
        spread = np.mean([weights[h:] @ weights[:-h] / (n - h) for h in range(1, lags + 1)])
        pvalue = float(special.chdtrc(df, statistic / spread))
        return ChiSquareTest("Portmanteau", statistic, df, pvalue, f"chi2({df})")

    # The statistic does not depend on Σ or B, so normal noise on the same X gives its distribution.
    Q, rng = np.linalg.qr(_as_observed(design.X, design, fit))[0], np.random.default_rng(SEED)
    drawn = []
    for batch in np.array_split(np.arange(DRAWS), min(1 + DRAWS * E.size // 2**16, DRAWS)):
        noise = rng.standard_normal((len(batch), n, series)) * np.sqrt(weights[:, None])
        drawn.append(_statistic(noise - Q @ (Q.T @ noise), lags) * df / (lags * series**2))
    found = simulated(statistic, np.hstack(drawn), f"a simulation of {DRAWS} samples")
    return ChiSquareTest("Portmanteau", statistic, df, *found)


def _as_observed(A: Array, design: Design, fit: Fit) -> Array:
    """Transform rows as the estimator did."""
    if fit.rho is not None:
        A = ar1.transformed(A, fit.rho)
    weights = design.rows.weights
    return A if weights is None else A * np.sqrt(weights[:, None])


def _statistic(E: Array, lags: int) -> Array:
    """Compute n² Σ tr(C_h′ C_0⁻¹ C_h C_0⁻¹) / (n − h), for one matrix or for a stack of them."""
    n, W = E.shape[-2], np.linalg.qr(E - E.mean(axis=-2, keepdims=True))[0]
    products = (W[..., h:, :].swapaxes(-1, -2) @ W[..., :-h, :] for h in range(1, lags + 1))
    return n**2 * np.sum(
        [(C**2).sum(axis=(-1, -2)) / (n - h) for h, C in enumerate(products, 1)], axis=0
    )
