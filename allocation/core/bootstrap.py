"""The wild bootstrap of a robust Wald statistic, with the hypothesis imposed.

Each cluster's score is multiplied by a random weight. The estimate and its sandwich are linear in
the scores, so no draw refits the model. Without clusters, each row stands for one. The data and the
draws are judged alike, by the plain sandwich.
"""

import numpy as np

from .covariance import Sandwich
from .linalg import Array
from .scores import CovarianceType, cluster_sums, clusters
from .small_samples import DRAWS, SEED, PValue, simulated

# With more clusters or rows than this, the draws take too long.
MOST_UNITS = 5000
# Random signs work best, but allow few distinct draws with few clusters. Those get Webb's weights.
SIGNS = np.array([1.0, -1.0])
WEBB = np.outer(SIGNS, np.sqrt([0.5, 1, 1.5])).ravel()
FEWEST_FOR_SIGNS = 12


def suits(cov_type: CovarianceType) -> bool:
    """Random signs would break up the persistence of a series."""
    return cov_type.kind != "hac" and (cov_type.clusters or len(cov_type.row_labels)) <= MOST_UNITS


def wald(miss: Array, tested: Array, sandwich: Sandwich) -> PValue:
    """Find how often the statistic is exceeded, when `tested` c misses its target by `miss`."""
    cov_type, r = sandwich.cov_type, len(tested)
    projection = np.eye(tested.shape[1]) if sandwich.projection is None else sandwich.projection
    effect = tested @ projection
    move = projection @ np.linalg.lstsq(effect, miss, rcond=None)[0]
    influences, handed_back, responses = _by_unit(sandwich, effect, move)
    units = len(influences)
    # A draw re-estimates the terms, but not any absorbed effects.
    nested = cov_type.within.count_nested(cov_type.groups) if cov_type.within else 0
    drawn_df = len(cov_type.row_labels) - sandwich.scores.to_Q.shape[1] - nested
    observed = _statistics(miss[None], (influences @ tested.T)[None])[0]
    observed *= sandwich.scores.residual_df / drawn_df

    # Moving the estimate until the hypothesis holds hands that much back to the residuals.
    influences = influences + handed_back @ projection.T
    own = influences @ tested.T
    choices = SIGNS if units >= FEWEST_FOR_SIGNS else WEBB
    all_weights = np.random.default_rng(SEED).choice(choices, (units, DRAWS)).T
    drawn = []
    for weights in np.array_split(all_weights, min(1 + units * DRAWS * r // 2**20, DRAWS)):
        removed = np.linalg.multi_dot([weights, influences, responses.T])
        pooled = weights[:, :, None] * own - removed.reshape(len(weights), units, r)
        drawn.append(_statistics(weights @ own, pooled))
    kind = "cluster " if cov_type.clusters else ""
    return simulated(observed, np.hstack(drawn), f"a wild {kind}bootstrap of {DRAWS} draws")


def _statistics(misses: Array, pooled: Array) -> Array:
    V, r = pooled.swapaxes(1, 2) @ pooled, misses.shape[1]
    # With very few clusters a draw can be singular. Its statistic is then vast, not an error.
    V[:, range(r), range(r)] = V[:, range(r), range(r)] * (1 + 1e-12) + 1e-300
    return np.sum(misses * np.linalg.solve(V, misses[:, :, None])[:, :, 0], axis=1)


def _by_unit(sandwich: Sandwich, effect: Array, move: Array) -> tuple[Array, Array, Array]:
    """Give each unit's part of the error in c, what undoing a `move` of c adds to its score, and
    how much any move of c takes from its part of the miss."""
    scores, cov_type = sandwich.scores, sandwich.cov_type
    groups = cov_type.groups[0] if cov_type.groups else np.arange(len(cov_type.row_labels))
    k, parts = scores.to_Q.shape[1], []
    for rows in clusters(groups, effect.size):
        Q = scores.regressors(rows, cov_type.weights)
        score = cluster_sums(*scores.factors(rows, cov_type.weights))
        sums = (cluster_sums(Q @ A.reshape(-1, k).T, Q) for A in (move, effect))
        parts.append((groups[rows[:, 0]], score, *sums))
    numbers, totals, handed_back, responses = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(numbers)
    influences = totals[order] if sandwich.bread is None else totals[order] @ sandwich.bread.T
    return influences, handed_back[order], responses[order].reshape(-1, len(move))
