"""The text of the arguments that estimators share, written once for all their docstrings."""

import inspect
from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])

COVARIANCES = {
    "classical": "for errors of one covariance",
    "robust": "HC2; the default with `weights`, or where there is no classical one",
    "cluster": "CR2; the default with `groups`",
    "hac": "corrected for persistence; the default with `lags`",
}


def cov_text(*kinds: str) -> str:
    """Describe the values of `cov=` that an estimator takes."""
    defaults = [f'``"{kind}"`` ({COVARIANCES[kind]})' for kind in kinds if kind in COVARIANCES]
    others = [f'``"{kind}"``' for kind in kinds if kind not in COVARIANCES]
    return f"""{", ".join(defaults)}.
        For other programs' :ref:`conventions <standard-errors>`: {", ".join(others)}."""


COV_WITH_HC3 = cov_text(*COVARIANCES, "ml", "hc0", "hc1", "hc3", "cr1", "nw")
NUMERIC_TOTAL = """What each row sums to, which must be a positive number. Left out, it is
    whichever of 1 and 100 fits best."""

SHARED = {
    "formula": 'A string such as ``"a + b + c ~ x + log(z)"``, or Y as an array or frame.',
    "data": "A data frame; or X, with its own constant, if the first argument is Y.",
    "total": """What each row sums to: a number, or a linear expression in the terms such as
        ``"income - tax"``. Left out, it is whichever of 1, 100 or one term fits best.""",
    "normalize": "Rescale rows to the total (1 if none is given) however far off they are.",
    "cov": cov_text(*COVARIANCES, "ml", "hc0", "hc1", "cr1", "nw"),
    "groups": """The column of cluster labels, or one label for each row. A list of two
        clusters both ways. It goes with ``"cluster"`` or ``"cr1"``, and excludes `lags`.""",
    "lags": """The longest lag that Bartlett's kernel gives any weight. It goes with ``"hac"`` or
        ``"nw"``, and excludes `groups`. The rows must be consecutive periods in order.""",
    "weights": "The column of survey weights, or one weight for each row.",
    "absorb": """One or two columns of labels, or arrays of them, whose effects are taken out
        (:doc:`chapter 14 </chapters/14-panels>`). ``| a + b`` at the end of a formula is the same.
        There is then no intercept, and X has no constant. It excludes `lags` and ``ar1=True``.""",
    "restrict": """One string or several, linear in the labels ``equation[term]``. To leave a
        term out of one equation, restrict its coefficient to zero. One that adding-up or
        the others already imply is not counted.""",
    "instruments": """The whole instrument set, with the terms that are their own instruments:
        a string of terms, which gains an intercept, or an array Z beside (Y, X). The
        estimator is then three-stage least squares. It excludes ``ar1=True``.""",
    "iterate": r"""Re-estimate :math:`\Sigma` until nothing moves, which without instruments is
        maximum likelihood. ``False`` gives the two-step estimate, and excludes ``ar1=True``.""",
    "maxiter": "The most iterations to try before raising :class:`ConvergenceError`.",
    "drop": """An equation to leave out of the first step, as the classical recipe does. It
        changes only restricted two-step estimates. ``None`` treats all equations alike.""",
    "ar1": r"""Let the errors follow :math:`u_t = \rho u_{t-1} + \varepsilon_t`, with one
        :math:`\rho`, by exact maximum likelihood
        (:doc:`chapter 11 </chapters/11-correlated-errors>`). Standard errors and tests allow for
        its downward bias. The rows must be consecutive periods in order. It excludes
        `instruments`, `groups`, `absorb` and ``iterate=False``.""",
}

DEMAND = {
    "data": "A data frame.",
    "shares": "The columns of shares, as a list.",
    "prices": "The columns of prices, in the same order. Their terms are ``log(<column>)``.",
    "controls": """Extra terms, as a string or a list. If they use a price or total spending,
        ``elasticities`` is refused, since its formulas no longer hold.""",
    "impose": r"""Any of ``"homogeneity"``, :math:`\sum_j \gamma_{ij} = 0`, and ``"symmetry"``,
        :math:`\gamma_{ij} = \gamma_{ji}`, which with adding-up implies homogeneity. The
        default is both. To impose no theory, pass ``impose=()`` or ``impose=None``.""",
    "instruments": """The whole instrument set as a string or a list of terms, with those that
        are their own instruments. It gains an intercept. The estimator is then three-stage
        least squares. It excludes ``ar1=True``.""",
    "total": NUMERIC_TOTAL,
}


def describe(**own: str) -> Callable[[Function], Function]:
    """List every argument above "Returns:", in the function's `own` words or the shared ones."""

    def add_arguments(function: Function) -> Function:
        texts, lines = SHARED | own, ["Args:"]
        for name in inspect.signature(function).parameters:
            first, *rest = map(str.strip, texts[name].splitlines())
            lines += [f"    {name}: {first}", *(f"        {line}" for line in rest)]
        summary, heading, rest_of_text = (inspect.getdoc(function) or "").partition("Returns:")
        function.__doc__ = summary + "\n".join(lines) + "\n\n" + heading + rest_of_text
        return function

    return add_arguments
