"""Whether the rows are one series: consecutive periods, in order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError
from .rows import Rows

# Months differ in length, but the longest is less than this many times the shortest.
LONGEST_STEP = 1.4
IF_IN_ORDER = "use .reset_index(drop=True)"


def require_series(rows: Rows, purpose: str) -> None:
    """Refuse rows that are not consecutive periods in order."""
    need = f"{purpose} needs consecutive periods in order, but"
    if rows.absorbed:
        raise AllocationError(
            f"{purpose} is for one series, and absorbed effects make a panel. To allow for "
            "autocorrelation within each unit, cluster by it with groups= instead."
        )
    if rows.first_gap is not None:
        raise AllocationError(
            f"{need} row {rows.first_gap}, inside the series, is missing a value or has no weight. "
            "Fill it in, or use a stretch with no gap."
        )
    if isinstance(rows.index, pd.RangeIndex) and rows.index.step > 0:
        return
    times = _times(rows.index, need)
    if times.nlevels > 1 or not (times.is_monotonic_increasing and times.is_unique):
        raise AllocationError(
            f"{need} the index does not increase from row to row. Sort by time; if the rows "
            f"are already one series in order, {IF_IN_ORDER}."
        )
    if len(times) > 2 and (jumps := _jumps(times)).any():
        before, after = rows.index[jumps.argmax() :][:2]
        raise AllocationError(
            f"{need} the index jumps from {before} to {after}. Use a stretch with no gap; "
            f"if no period is missing, {IF_IN_ORDER}."
        )


def require_following(rows: Rows, labels: pd.Index) -> None:
    """Refuse rows to forecast, unless their labels run on from the series or say nothing."""
    last, need = rows.index[-3:], "A forecast with ar1=True, joined to its sample,"
    is_numbered = last.dtype.kind in "iu" and last[-1] < len(labels)
    if labels.equals(pd.RangeIndex(len(labels))) and not is_numbered:
        return
    past, future = _times(last, need), _times(labels, f"{need} needs consecutive periods, but")
    joined = past.append(future)
    if joined.dtype == object or not (joined.is_monotonic_increasing and joined.is_unique):
        raise AllocationError(
            f"{need} needs consecutive periods, but the sample ends at {last[-1]} and the new rows "
            f"start at {labels[0]}. Give only the periods that follow, in order, with labels of "
            "the sample's kind that run on from its own."
        )
    require_series(replace(rows, index=joined), need)


def _times(index: pd.Index, need: str) -> pd.Index:
    """Give the labels as numbers or times. Text must be ISO 8601, whose order is not in doubt."""
    timed = pd.PeriodIndex | pd.DatetimeIndex | pd.TimedeltaIndex
    if not (isinstance(index, timed) or index.dtype in (int, float)):
        index = pd.Index(index.tolist())  # Categories and Arrow's types become what they hold.
    if isinstance(index, timed | pd.MultiIndex) or index.dtype.kind in "iuf":
        return index
    dates = pd.to_datetime(index.map(str), format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        raise AllocationError(
            f"{need} labels such as '{index[dates.isna()][0]}' are text, which has no order in "
            "time. Convert them, as with data.index = pd.to_datetime(data.index, format='%b %Y') "
            "for 'Nov 2019', '%m/%Y' for '11/2019' or '%Y%m' for '201911', or with "
            "pd.PeriodIndex(data.index, freq='Q') for '2019Q4'. Then sort. If the rows are "
            f"already one series in order, {IF_IN_ORDER}."
        )
    return dates


def _jumps(times: pd.Index) -> Array:
    steps = np.diff(times.to_numpy() if times.dtype.kind in "iuf" else times.asi8)
    jumps = steps > LONGEST_STEP * steps.min()
    if times.dtype.kind == "M":  # A weekend is no gap in a series of weekdays.
        days = times.tz_localize(None).to_numpy().astype("datetime64[D]")
        if np.is_busday(days).all() and (np.busday_count(days[:-1], days[1:]) == 1).all():
            jumps[:] = False
    return jumps
