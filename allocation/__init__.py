"""Allocation models: systems of regressions whose left sides add up."""

from . import datasets, textbook
from .errors import AllocationError, ConvergenceError
from .models.aids import aids
from .models.aids_result import AidsResult
from .models.demand import la_aids, translog
from .models.elasticities import DemandResult
from .models.iv import iv
from .models.logit import dirichlet, fractional_logit
from .models.logit_result import LogitResult
from .models.ols import ols
from .models.partitioned import (
    OmittedVariableBias,
    PartialResult,
    omitted_variable_bias,
    partial_out,
)
from .models.sur import sur
from .results.equation import Equation
from .results.estimate import Estimate
from .results.likelihood_ratio import lr_test
from .results.result import Result
from .results.wald import ChiSquareTest

__version__ = "3.0.0"

__all__ = [
    "AidsResult",
    "AllocationError",
    "ChiSquareTest",
    "ConvergenceError",
    "DemandResult",
    "Equation",
    "Estimate",
    "LogitResult",
    "OmittedVariableBias",
    "PartialResult",
    "Result",
    "aids",
    "datasets",
    "dirichlet",
    "fractional_logit",
    "iv",
    "la_aids",
    "lr_test",
    "ols",
    "omitted_variable_bias",
    "partial_out",
    "sur",
    "textbook",
    "translog",
]
