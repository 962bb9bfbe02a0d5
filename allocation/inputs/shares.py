"""The way in for a model of shares: read it, and make its rows add up."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from ..errors import AllocationError, require_flags
from . import formula, totals
from .columns import Table
from .design import Design, without_effects
from .from_arrays import design_from_arrays
from .from_formula import design_from_terms

Instruments: TypeAlias = str | Sequence[str] | Table | None


def share_design(
    model: str | Table,
    data: Table,
    total: float | str | None,
    normalize: bool,
    instruments: Instruments = None,
    **options: Any,
) -> Design:
    """Check a model given as (formula, data) or as (Y, X), with `design_from_terms`'s options."""
    require_flags(normalize=normalize)
    if isinstance(model, str):
        left, right, absorb = formula.parse(model, options.pop("absorb", None))
        listed = None if instruments is None else formula.parse_side("instruments", instruments)
        design = design_from_terms(left, right, data, instruments=listed, absorb=absorb, **options)
    else:
        design = design_from_arrays(model, data, instruments, **options)
    if len(design.equations) < 2:
        raise AllocationError(
            f"The only left side is '{design.equations[0]}'. List every share, as in 'a + b ~ x'; "
            "the second of two can be written I(1 - a)."
        )
    return without_effects(totals.add_up(design, total, normalize))
