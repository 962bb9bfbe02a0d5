"""The keywords `cov=`, `groups=` and `lags=`, checked against each other and the rows."""

from collections.abc import Collection

import numpy as np

from ..core.scores import CovarianceType, Kind
from ..errors import AllocationError, require_choice, require_count
from .design import Design
from .series import require_series

CLASSICAL: tuple[Kind, ...] = ("classical", "ml")
BY_UNIT: tuple[Kind, ...] = ("robust", "hc0", "hc1", "cluster", "cr1")
ROBUST: tuple[Kind, ...] = (*BY_UNIT, "hac", "nw")


def covariance_type(
    cov: Kind | None, lags: int | None, design: Design, allowed: Collection[Kind]
) -> CovarianceType:
    """Check `cov=`. Left out, it follows from `groups=`, `lags=` or `weights=`."""
    rows, within = design.rows, design.panel.within if design.panel else None
    if cov is None:
        is_plain = rows.weights is None and "classical" in allowed
        by_row: Kind = "classical" if is_plain else "robust"
        cov = "cluster" if rows.groups else by_row if lags is None else "hac"
    kind, groups = require_choice("cov", cov, allowed), tuple(sorted(rows.groups, key=np.max))
    longest = 0 if lags is None else require_count("lags", lags, 0)
    chosen = CovarianceType(kind, rows.index, rows.weights, groups, longest, within)
    pairs = ("cluster", "cr1", "groups", groups or None), ("hac", "nw", "lags", lags)
    for needs, convention, keyword, given in pairs:
        if (chosen.default == needs) != (given is not None):
            raise AllocationError(
                f"cov='{needs}' or '{convention}' and {keyword}= go together. Give both or neither."
            )
    if chosen.clusters == 1:
        raise AllocationError("All the rows used are in 1 group. Clustering needs at least 2.")
    if chosen.default == "hac":
        require_series(rows, f"cov='{kind}'")
        if longest >= len(rows.index):
            raise AllocationError(f"lags={lags} must be below the {len(rows.index):,} rows used.")
    return chosen
