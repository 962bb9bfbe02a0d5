"""Predicted shares and the effects of variables, averaged over each group of rows."""

import numpy as np
from scipy import sparse

from ..core.absorbed_errors import WithEffects
from ..core.effects import Slope, average_shares, average_slopes
from ..core.linalg import Array
from ..errors import AllocationError
from ..inputs.design import Design
from . import variables
from .estimate import Estimate, differentiate, with_errors
from .fit import Fit
from .places import Places
from .variables import Switch


def margins(design: Design, fit: Fit, places: Places) -> Estimate:
    """Average the predicted shares."""
    covariance, m = fit.covariance, len(design.equations)
    if fit.linear:
        X, offset = places.linear_means(design)
        values, J = _linear(fit, X)
        values = values + offset
    elif fit.is_softmax:
        values, J = _softmax(design, places, places.X, fit.parameters, covariance.T)
    else:
        values = places.averaging @ fit.predict(places.X)
        J = differentiate(lambda B: places.averaging @ fit.mean(B, places.X), fit)
    table, J = places.table(values, design.equations), J.reshape(values.size, -1)
    axes = ("equation", "equation")
    if not design.panel:
        return with_errors(table, J, covariance, axes, places.notes)
    on_effects = sparse.kron(sparse.hstack(places.levels), sparse.eye_array(m))
    J = sparse.hstack([sparse.csr_array(J), on_effects], format="csr")
    return with_errors(table, J, WithEffects(covariance, design.panel.within), axes, places.notes)


def effects(design: Design, fit: Fit, places: Places) -> Estimate:
    """Average each variable's derivative, or each level's change from its base."""
    changes = variables.changes(design, places)
    if not changes:
        raise AllocationError(
            "The model has no variable that moves by itself, so read its coefficients."
        )
    found = (_linear_effects if fit.linear else _softmax_effects)(design, fit, places, changes)
    values, J = (np.stack(part, axis=1) for part in zip(*found.values(), strict=True))
    table, axes = places.table(values, list(found), design.equations), ("term", "equation")
    return with_errors(table, J.reshape(values.size, -1), fit.covariance, axes, places.notes)


def _linear(fit: Fit, X: Array) -> tuple[Array, Array]:
    """Give X B, and its derivatives in c. Each share depends on its own equation alone."""
    assert fit.linear
    T, m = fit.covariance.T, fit.parameters.shape[1]
    Q = X @ (T if len(T) == X.shape[1] else fit.linear.T)  # The controls of partial_out count too.
    return fit.predict(X), np.einsum("ij,gk->gijk", np.eye(m), Q).reshape(len(X), m, -1)


def _linear_effects(
    design: Design, fit: Fit, places: Places, changes: dict[str, Slope | Switch]
) -> dict[str, tuple[Array, Array]]:
    def mean(columns: Array, values: Array) -> Array:
        X = np.zeros((places.averaging.shape[0], places.X.shape[1]))
        X[:, columns] = values if len(values) == 1 else places.averaging @ values
        return X

    found = {}
    for name, change in changes.items():
        if isinstance(change, Slope):
            derivatives = np.ones((1, 1)) if change.derivatives is None else change.derivatives
            found[name] = mean(change.columns, derivatives)
        else:
            base, *others = (mean(change.columns, values) for values in change.settings)
            found |= {label: X - base for label, X in zip(change.labels, others, strict=True)}
    return {name: _linear(fit, X) for name, X in found.items()}


def _softmax(design: Design, places: Places, X: Array, B: Array, T: Array) -> tuple[Array, Array]:
    total = design.total or 1
    each = [average_shares(B, T, X[rows], total * weights) for rows, weights in places.members()]
    return np.array([part[0] for part in each]), np.array([part[1] for part in each])


def _softmax_effects(
    design: Design, fit: Fit, places: Places, changes: dict[str, Slope | Switch]
) -> dict[str, tuple[Array, Array]]:
    B, T, total = fit.parameters, fit.covariance.T, design.total or 1
    slopes = [change for change in changes.values() if isinstance(change, Slope)]
    each = [
        average_slopes(B, T, places.X[rows], total * weights, [s.at(rows) for s in slopes])
        for rows, weights in (places.members() if slopes else ())
    ]
    by_slope = zip(*(np.stack(part, axis=1) for part in zip(*each, strict=True)), strict=True)
    found = {}
    for name, change in changes.items():
        if isinstance(change, Slope):
            found[name] = next(by_slope)
            continue
        moved, levels = change.columns, []
        X = np.delete(places.X, moved, axis=1)
        for values in change.settings:
            # The moved columns are Z G. If all rows are alike, one column of ones stands for them.
            alike = len(values) == 1
            Z, G = (np.ones((len(X), 1)), values) if alike else (values, np.eye(len(moved)))
            B_T = (np.vstack([np.delete(A, moved, axis=0), G @ A[moved]]) for A in (B, T))
            levels.append(_softmax(design, places, np.hstack([X, Z]), *B_T))
        for label, (shares, J) in zip(change.labels, levels[1:], strict=True):
            found[label] = shares - levels[0][0], J - levels[0][1]
    return found
