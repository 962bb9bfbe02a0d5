"""The way in for a model of shares: read it, and make its rows add up."""

from collections.abc import Collection, Sequence
from typing import TypeAlias

from ..errors import AllocationError, require_flags
from . import formula, totals
from .columns import Table
from .design import Design, without_effects
from .from_arrays import design_from_arrays
from .from_formula import DerivedColumn, design_from_terms, to_absorb
from .rows import PerRow, PerRows

Instruments: TypeAlias = str | Sequence[str] | Table | None


def share_design(
    model: str | Table,
    data: Table,
    *,
    total: float | str | None = None,
    normalize: bool = False,
    instruments: Instruments = None,
    weights: PerRow = None,
    groups: PerRows = None,
    absorb: PerRows = None,
    derived: DerivedColumn | None = None,
    reserved: Collection[str] = (),
    keep_sample: bool = False,
) -> Design:
    """Check a model given as (formula, data) or as (Y, X)."""
    require_flags(normalize=normalize)
    if isinstance(model, str):
        left, right, after_bar = formula.parse(model)
        listed = None if instruments is None else formula.parse_side("instruments", instruments)
        design = design_from_terms(
            left,
            right,
            data,
            instruments=listed,
            absorb=to_absorb(after_bar, absorb),
            weights=weights,
            groups=groups,
            derived=derived,
            reserved=reserved,
            keep_sample=keep_sample,
        )
    else:
        design = design_from_arrays(model, data, instruments, weights, groups, absorb)
    if len(design.equations) < 2:
        raise AllocationError(
            f"The only left side is '{design.equations[0]}'. List every share, as in 'a + b ~ x'; "
            "the second of two can be written I(1 - a)."
        )
    return without_effects(totals.add_up(design, total, normalize))
