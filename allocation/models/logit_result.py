"""The average effects of a logit model's variables on its shares."""

import numpy as np

from ..core.effects import Slope, average_shares, average_slopes
from ..core.likelihoods import Sample
from ..core.linalg import Array
from ..errors import AllocationError
from ..results import variables
from ..results.estimate import Estimate, labelled, with_errors
from ..results.result import Result


class LogitResult(Result):
    """The result of :func:`fractional_logit` or :func:`dirichlet`."""

    def effects(self) -> Estimate:
        r"""Average each variable's effect on each share over the rows, variables × equations.

        A variable that makes one term, such as ``log(x)``, has the derivative in that term, under
        the term's label. One in a square, a spline or an interaction has its total derivative,
        under its own name. A category or a boolean has the change from its base. Each row sums to
        zero. The standard errors hold the regressors fixed.

        Returns:
            An :class:`Estimate` of a frame, variables × equations.
        """
        design, B, covariance = self.design, self.fit.parameters, self.fit.covariance
        sample = Sample(design.Y, design.X, covariance.T, design.total or 1, design.rows.weights)
        changes = variables.changes(design)
        if not changes:
            raise AllocationError("The model has no variable, so it has no effects.")
        slopes = {name: change for name, change in changes.items() if isinstance(change, Slope)}
        averages = average_slopes(sample, B, list(slopes.values())) if slopes else ((), ())
        by_slope = zip(*averages, strict=True)

        found: dict[str, tuple[Array, Array]] = {}
        for name, change in changes.items():
            if isinstance(change, Slope):
                found[name] = next(by_slope)
                continue
            base, *others = (average_shares(sample, B, X) for X in change.settings)
            for label, (shares, J) in zip(change.labels, others, strict=True):
                found[label] = shares - base[0], J - base[1]
        values, J = (np.array(part) * sample.total for part in zip(*found.values(), strict=True))
        table = labelled(values, list(found), self.equations)
        return with_errors(table, J.reshape(-1, B.size), covariance, ("term", "equation"))
