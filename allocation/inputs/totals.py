"""The adding-up constraint: find what the rows sum to, close rounding gaps, and give θ."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.linalg import Array, blocks, invert, triangle
from ..errors import AllocationError, count, row_name
from .columns import LARGEST_CELL, SINGLE_ROUNDING
from .design import Design
from .linear_expressions import CONSTANT, Parser

WIDEST_GAP = 0.01 + 1e-7  # The margin lets 0.99 and 1.01 pass, in single precision too.
EXACT = 1e-12
# Shares that were ever stored in single precision miss by this much, which deserves no note.
UNREMARKABLE = 4 * SINGLE_ROUNDING


@dataclass(frozen=True)
class Total:
    """What a row sums to: `constant` + x′`slopes`. Messages call it by its `name`."""

    name: str
    constant: float
    slopes: Array | None = None

    def of_rows(self, X: Array) -> Array:
        if self.slopes is None:
            return np.full(len(X), self.constant)
        return X @ self.slopes + self.constant


def add_up(design: Design, stated: float | str | None, normalize: bool) -> Design:
    """Make Y's rows sum to the total, in place, and record θ."""
    sums = np.einsum("ij->i", design.Y)
    if stated is not None:
        total = _stated(stated, design.terms)
    else:
        total = Total("1", 1.0) if normalize else _likeliest(design, sums)

    if normalize and (total.constant or total.slopes is not None):
        notes = _rescale(design, sums, total)
    else:  # Nothing can be rescaled to zero, so there normalize=True spreads gaps of any size.
        notes = _close_gaps(design, sums, total, np.inf if normalize else WIDEST_GAP)

    theta = np.zeros(len(design.terms)) if total.slopes is None else total.slopes
    if total.constant and not design.rows.absorbed:  # Absorbed effects make up any constant.
        theta = theta + total.constant * _make_ones(design, total.name)
    fixed_total = total.constant if total.slopes is None else None
    return replace(design, theta=theta, total=fixed_total, notes=design.notes + notes)


def _stated(total: object, terms: Sequence[str]) -> Total:
    if isinstance(total, bool) or not isinstance(total, str | numbers.Real):
        raise AllocationError("total= must be a number, or terms such as 'income - tax'.")
    slopes = np.zeros(len(terms) + 1)
    if isinstance(total, str):
        expression = Parser(terms).expression(total)
        slopes[list(expression)] = list(expression.values())
    elif abs(float(total)) < LARGEST_CELL:
        slopes[CONSTANT] = total
    else:
        raise AllocationError(f"total={total} must be finite.")
    if slopes[:CONSTANT].any():
        return Total(f"'{total}'", slopes[CONSTANT], slopes[:CONSTANT])
    return Total(f"{slopes[CONSTANT]:g}", float(slopes[CONSTANT]))


def _likeliest(design: Design, sums: Array) -> Total:
    """Pick 1, 100 or a regressor. Capping each miss stops a few bad rows from deciding."""
    sample = slice(None, None, len(sums) // 1000 + 1)
    some = sums[sample]
    if np.abs(some - 1).max() < EXACT:
        return Total("1", 1.0)
    if np.median(np.abs(some) - WIDEST_GAP * np.abs(design.Y[sample]).sum(axis=1)) < 0:
        raise AllocationError("The rows sum to about 0, as changes or log-ratios do. Say total=0.")
    candidates = np.vstack([np.ones(len(some)), np.full(len(some), 100), design.X[sample].T])
    misses = np.abs(candidates - some) / (np.abs(candidates) + np.abs(some) + 1e-300)
    best = int(np.minimum(misses, 0.25).mean(axis=1).round(12).argmin())
    if best < 2:
        return Total("1", 1.0) if best == 0 else Total("100", 100.0)

    term, gaps = design.terms[best - 2], design.X[:, best - 2] - sums
    noise = _noise(design) * np.abs(sums)
    one_sided = (gaps > noise).all() or (gaps < -noise).all()
    if one_sided and np.median(misses[best]) <= WIDEST_GAP:
        raise AllocationError(
            f"'{term}' is close to the row sums, but {'above' if gaps[0] > 0 else 'below'} them "
            "in every row, which rounding would not explain. Make the real total a regressor, or "
            "turn the amounts into shares with normalize=True. If it is the total after all, say "
            f"total='{term}'."
        )
    return Total(f"'{term}'", 0.0, 1.0 * (np.arange(len(design.terms)) == best - 2))


def _noise(design: Design) -> float:
    """The relative gap that comes from how numbers are stored."""
    return UNREMARKABLE if design.rounding.keys() & design.equations else EXACT


def _close_gaps(design: Design, sums: Array, total: Total, widest: float) -> tuple[str, ...]:
    """Spread each row's gap over its cells in proportion to their size."""
    Y, target = design.Y, total.of_rows(design.X)
    # In a row of changes where nothing changed, every cell is noise.
    floor = 0.0 if target.any() else _noise(design) * max(Y.max(), -Y.min())
    changed, largest = 0, 0.0
    for rows in blocks(len(Y), Y.shape[1]):
        gaps = target[rows] - sums[rows]
        if (np.abs(gaps) <= 1e-14 * np.abs(sums[rows])).all():
            continue
        sizes = np.abs(Y[rows])
        size = np.einsum("ij->i", sizes)
        scale = np.maximum(size, np.abs(target[rows]))
        misses = np.maximum(np.abs(gaps) - floor, 0) / np.maximum(scale, 1e-300)
        if misses.max() > widest:
            raise _not_adding_up(design, sums, total, floor)
        changed += int(np.count_nonzero(misses > UNREMARKABLE))
        largest = max(largest, np.abs(gaps).max())
        Y[rows] += sizes * (gaps / np.maximum(size, 1e-300))[:, None]
    note = f"{count(changed)} rescaled to sum to {total.name}; the largest gap was {largest:.3g}."
    return (note,) if changed else ()


def _not_adding_up(design: Design, sums: Array, total: Total, floor: float) -> AllocationError:
    target = total.of_rows(design.X)
    scale = np.maximum(np.abs(design.Y).sum(axis=1), np.abs(target))
    off = np.flatnonzero(np.abs(target - sums) - floor > WIDEST_GAP * scale)
    extent = f"The row sums run from {sums.min():.6g} to {sums.max():.6g}"
    if len(off) > len(sums) / 2 and target.any():
        _refuse_total_among_shares(design, sums)
        return AllocationError(
            f"{extent}, so the left sides do not add up. Is a share missing from the left side? "
            "If these are amounts, make their total a regressor or pass normalize=True to turn "
            "them into shares. State any other total with total=, such as 0 for changes."
        )
    first = off[0]
    wanted = total.name if total.slopes is None else f"{total.name} = {target[first]:.6g}"
    others = f" In all, {count(len(off))} miss by more than 1%. {extent}." if len(off) > 1 else ""
    return AllocationError(
        f"Row {row_name(design.rows.index, first)} sums to {sums[first]:.6g}, not {wanted}."
        f"{others} Mend the cells, add the missing share, or close the gaps with normalize=True."
    )


def _refuse_total_among_shares(design: Design, sums: Array) -> None:
    """A left side that is the sum of two or more others is half of every row's sum."""

    def is_half(cells: Array, whole: Array) -> Array:
        return np.abs(2 * cells - whole) <= WIDEST_GAP / 2 * np.abs(whole)

    for j in np.flatnonzero(is_half(design.Y[0], sums[0])):
        if is_half(design.Y[:, j], sums).all() and design.Y.any(axis=0).sum() > 2:
            raise AllocationError(
                f"'{design.equations[j]}' is the sum of the other left sides in every row, so it "
                "is their total and not a share. Remove it from the left side."
            )


def _rescale(design: Design, sums: Array, total: Total) -> tuple[str, ...]:
    Y, target = design.Y, total.of_rows(design.X)
    changed = np.count_nonzero(np.abs(target - sums) > UNREMARKABLE * np.abs(target))
    if changed:
        _refuse_total_among_shares(design, sums)
    for rows in blocks(len(Y), Y.shape[1]):
        hopeless = sums[rows] * np.sign(target[rows]) <= EXACT * np.abs(Y[rows]).sum(axis=1)
        if hopeless.any():
            row = rows.start + hopeless.argmax()
            raise AllocationError(
                f"Row {row_name(design.rows.index, row)} sums to {sums[row]:.6g}, which cannot be "
                f"rescaled to {target[row]:.6g}. Remove the row, or leave out normalize=True."
            )
        Y[rows] *= (target[rows] / sums[rows])[:, None]
    extent = f"the sums ran from {sums.min():.6g} to {sums.max():.6g}"
    notes = [f"{count(changed)} rescaled to sum to {total.name}; {extent}."] if changed else []
    if changed and Y.min() < 0:
        notes.append(f"Negative cells: {np.sum(Y < 0):,}. Is one a code for a missing value?")
    return tuple(notes)


def _make_ones(design: Design, name: str) -> Array:
    """Find the combination of regressors that is 1 on every row."""
    X, k = design.X, len(design.terms)
    for j in np.flatnonzero((X[0] == X[-1]) & (X[0] != 0)):
        if (X[:, j] == X[0, j]).all():
            return (np.arange(k) == j) / X[0, j]
    R = triangle([X, np.broadcast_to(1.0, (len(X), 1))])
    combination = invert(R[:k, :k], design.labels(design.terms)) @ R[:k, k]
    if abs(R[k, k]) > 1e-10 * np.sqrt(len(X)):
        raise AllocationError(
            f"The rows sum to {name}, but the regressors cannot make that total. Keep the "
            "intercept, or use a full set of dummies; with arrays, give X a column of ones."
        )
    # Dummies give whole numbers, and should give them exactly.
    whole = np.round(combination) + 0.0
    return whole if np.abs(X @ whole - 1).max() < 1e-10 else combination
