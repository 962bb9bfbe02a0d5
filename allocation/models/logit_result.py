"""The result of a logit model."""

from ..results.result import Result


class LogitResult(Result):
    """The result of :func:`fractional_logit` or :func:`dirichlet`. Its coefficients are hard to
    read, so see its ``effects`` and ``margins``."""
