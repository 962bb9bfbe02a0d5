r"""The book's formulas on plain arrays, written as they are printed.

These functions invert matrices and build :math:`n \times n` projections. They are slow, check
nothing and lose digits on badly scaled data. Read them beside the proofs, and use the estimators
for real work. The examples share this small data set, so run these lines first:

>>> import numpy as np
>>> from allocation import textbook
>>> x = np.array([0.0, 1, 2, 3])
>>> X = np.column_stack([np.ones(4), x])
>>> Y = np.array([[0.2, 0.8], [0.3, 0.7], [0.6, 0.4], [0.5, 0.5]])
"""

from .adding_up import (
    durbin_watson,
    gls,
    iv,
    line,
    ols,
    ols_covariance,
    projection,
    recover,
    residual_covariance,
    robust_covariance,
    sargan,
    system_gls,
    wald,
)
from .bounded import (
    centred_log_ratios,
    dirichlet_covariance,
    dirichlet_loglik,
    fractional_logit,
    log_ratio_loglik,
    logit_bread,
    logit_covariance,
    logit_effects,
    softmax,
)
from .inference import (
    cluster_weights,
    delta_method,
    effective_equations,
    hotelling,
    mckeon,
    rao,
    weighted_miss,
    wild_bootstrap,
)
from .partialling import (
    demean,
    deviation_form,
    first_differences,
    omitted_variable_bias,
    panel_df,
    partialled_covariance,
    partitioned,
    remove_two_sets,
    residual_maker,
    within,
)
from .restrictions import (
    allen_elasticities,
    concentrated_loglik,
    expenditure_elasticities,
    hicksian_elasticities,
    iterated_gls,
    marshallian_elasticities,
    price_elasticities,
    restricted_covariance,
    restricted_gls,
)
from .series import (
    ar1_loglik,
    bartlett_weights,
    forecast_path,
    forecast_variance,
    hac_lags,
    lagged_shares,
    long_run,
    portmanteau,
    quasi_differences,
    sandwich,
)
from .welfare import aids_shares, compensating_variation, price_indices, slutsky_matrix

# In the order of the book, which the API reference follows.
__all__ = [  # noqa: RUF022
    "line",
    "ols",
    "residual_covariance",
    "ols_covariance",
    "robust_covariance",
    "wald",
    "durbin_watson",
    "gls",
    "recover",
    "system_gls",
    "projection",
    "iv",
    "sargan",
    "residual_maker",
    "partitioned",
    "partialled_covariance",
    "omitted_variable_bias",
    "deviation_form",
    "demean",
    "restricted_gls",
    "restricted_covariance",
    "concentrated_loglik",
    "iterated_gls",
    "price_elasticities",
    "allen_elasticities",
    "expenditure_elasticities",
    "marshallian_elasticities",
    "hicksian_elasticities",
    "sandwich",
    "bartlett_weights",
    "hac_lags",
    "portmanteau",
    "quasi_differences",
    "ar1_loglik",
    "softmax",
    "dirichlet_covariance",
    "dirichlet_loglik",
    "centred_log_ratios",
    "log_ratio_loglik",
    "logit_bread",
    "fractional_logit",
    "logit_covariance",
    "logit_effects",
    "weighted_miss",
    "hotelling",
    "effective_equations",
    "mckeon",
    "rao",
    "cluster_weights",
    "wild_bootstrap",
    "delta_method",
    "within",
    "first_differences",
    "remove_two_sets",
    "panel_df",
    "lagged_shares",
    "long_run",
    "forecast_variance",
    "forecast_path",
    "price_indices",
    "aids_shares",
    "slutsky_matrix",
    "compensating_variation",
]
