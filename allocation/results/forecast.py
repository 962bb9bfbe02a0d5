"""Intervals for new observations of a linear model."""

import numpy as np
import pandas as pd

from ..core.covariance import Covariance
from ..core.linalg import Array, blocks
from ..errors import AllocationError
from ..inputs.design import Design, NewRows
from ..inputs.series import require_following
from .estimate import t_quantile
from .fit import Fit


def forecast(design: Design, fit: Fit, new: NewRows, level: float) -> pd.DataFrame:
    """Add the variance of the estimated mean to that of the new error."""
    if fit.linear is None:
        raise AllocationError("Only linear models forecast. For this one's mean, use .predict().")
    quantile, m = t_quantile(level, np.array(fit.residual_df)), len(design.equations)
    X, estimate = new.X, fit.predict(new.X) + new.offset
    error_factors = np.ones(len(X))
    if fit.rho is not None:
        require_following(design.rows, new.labels)
        decay = fit.rho ** np.arange(1, len(X) + 1)[:, None]
        estimate = estimate + decay * (design.Y[-1:] - fit.predict(design.X[-1:]))
        # The last residual was estimated too, from the same coefficients.
        X = X - decay * design.X[-1]
        error_factors = (1 - decay[:, 0] ** 2) / (1 - fit.rho**2)
    if design.panel:
        error_factors += design.panel.within.variance(new.levels)

    unbiased = fit.linear.sigma_divisor / fit.residual_df
    variances = np.outer(error_factors, fit.sigma().diagonal() * unbiased)
    variances += _variances_of_means(X @ fit.linear.T, fit.linear.covariance, m)
    se = np.sqrt(variances).ravel()
    return pd.DataFrame(
        {
            "row": new.labels.to_flat_index().repeat(m),
            "equation": list(design.equations) * len(X),
            "estimate": estimate.ravel(),
            "std_error": se,
            "low": estimate.ravel() - quantile * se,
            "high": estimate.ravel() + quantile * se,
        }
    )


def _variances_of_means(Q: Array, covariance: Covariance, m: int) -> Array:
    """A share's mean in row t depends only on its own equation's c, through q_t."""
    variances, k = np.empty((len(Q), m)), Q.shape[1]
    for j in range(m):
        own = slice(j * k, (j + 1) * k)
        for rows in blocks(len(Q), k):
            variances[rows, j] = covariance.variances_of(Q[rows], own)
    return variances
