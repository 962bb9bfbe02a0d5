"""The translog cost function and the linear almost ideal demand system, as restricted SUR."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from ..core.scores import Kind
from ..errors import AllocationError, quote, require_choice
from ..inputs import restrictions
from ..inputs.columns import Table, as_frame
from ..inputs.design import Design
from ..inputs.rows import PerRow, PerRows
from ..inputs.shares import share_design
from ..results.fit import Fit
from . import goods
from .arguments import DEMAND, describe
from .elasticities import DemandResult, PriceIndex, first_price
from .sur import SystemOptions, system_fit

Theory: TypeAlias = Literal["homogeneity", "symmetry"]
THEORY: tuple[Theory, ...] = ("homogeneity", "symmetry")


@describe(**DEMAND)
def translog(
    data: Table,
    shares: Sequence[str],
    prices: Sequence[str],
    *,
    controls: str | Sequence[str] | None = None,
    impose: Theory | Collection[Theory] | None = THEORY,
    restrict: str | Iterable[str] | None = None,
    instruments: str | Sequence[str] | None = None,
    iterate: bool = True,
    maxiter: int = 2000,
    drop: str | None = None,
    ar1: bool = False,
    total: float | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> DemandResult:
    r"""Fit the cost shares of a translog cost function.

    The shares are :math:`w_i = \alpha_i + \sum_j \gamma_{ij}\log p_j + u_i` (fitted by
    :prf:ref:`thm-restricted-gls`, in :doc:`chapter 9 </chapters/09-restrictions>`).

    Returns:
        A :class:`DemandResult`, with ``elasticities`` of price and of substitution.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> shares = ["capital", "labor", "energy", "materials"]
        >>> prices = [f"p_{name}" for name in shares]
        >>> fit = al.translog(al.datasets.load("klem"), shares, prices)
        >>> allen = fit.elasticities("allen", at=1959).estimate
        >>> print(allen.loc["capital", "energy"].round(2))
        -3.31
    """
    shares, prices = goods.paired(shares, prices)
    design = share_design(
        goods.formula(shares, prices, controls),
        data,
        total,
        normalize,
        instruments,
        weights=weights,
        groups=groups,
        absorb=absorb,
        reserved=["log"],
    )
    options = SystemOptions(iterate, maxiter, drop, ar1, cov, lags)
    fit = _fit("Translog", design, impose, restrict, options)
    return DemandResult(design, fit, goods.among_controls(prices, controls))


@describe(
    **DEMAND,
    expenditure="The column of total spending. Its term is ``log(<column> / P)``.",
    index=r"""The weights in :math:`\log P = \sum_j w_j \log p_j`. ``"mean_shares"`` uses the
        sample means. ``"stone"`` uses each row's shares. The results then depend on the
        units of prices, and ``predict`` needs the shares too.""",
)
def la_aids(
    data: Table,
    shares: Sequence[str],
    prices: Sequence[str],
    expenditure: str,
    *,
    controls: str | Sequence[str] | None = None,
    impose: Theory | Collection[Theory] | None = THEORY,
    index: Literal["mean_shares", "stone"] = "mean_shares",
    restrict: str | Iterable[str] | None = None,
    instruments: str | Sequence[str] | None = None,
    iterate: bool = True,
    maxiter: int = 2000,
    drop: str | None = None,
    ar1: bool = False,
    total: float | None = None,
    normalize: bool = False,
    cov: Kind | None = None,
    groups: PerRows = None,
    lags: int | None = None,
    weights: PerRow = None,
    absorb: PerRows = None,
) -> DemandResult:
    r"""Fit the linear approximation to the almost ideal demand system.

    The shares of :doc:`chapter 10 </chapters/10-demand-systems>` are

    .. math::

        \begin{aligned}
        w_i &= \alpha_i + \sum_j \gamma_{ij}\log p_j \\
        &\quad + \beta_i\log(x/P) + u_i.
        \end{aligned}

    Controls and instruments may use ``P``. The elasticities are those of
    :prf:ref:`thm-aids-elasticities`.

    Returns:
        A :class:`DemandResult`, with ``elasticities`` of expenditure and of price.

    Raises:
        AllocationError: If the data or the options cannot be used. The message gives a remedy.
        ConvergenceError: If the iterations do not settle.

    Example:
        >>> import allocation as al
        >>> goods = ["meat", "produce", "cereal", "other"]
        >>> food = al.datasets.load("food")
        >>> fit = al.la_aids(food, goods, [f"p_{good}" for good in goods], "x_total")
        >>> fit.elasticities("expenditure").estimate.round(2).to_dict()
        {'meat': 2.07, 'produce': 1.25, 'cereal': 0.41, 'other': 0.15}
    """
    shares, prices = goods.paired(shares, prices)
    stone = require_choice("index", index, ("mean_shares", "stone")) == "stone"
    named = [
        *shares,
        *prices,
        expenditure,
        *goods.variables(controls),
        *goods.variables(instruments),
    ]
    if "P" in named and "P" in as_frame(data).columns:
        raise AllocationError("la_aids calls its price index P. Rename the column 'P'.")
    design = share_design(
        goods.formula(shares, prices, controls, f"log({quote(expenditure)} / P)"),
        data,
        total,
        normalize,
        instruments,
        weights=weights,
        groups=groups,
        absorb=absorb,
        derived=PriceIndex(shares, prices, stone),
        reserved=["log"],
    )
    options = SystemOptions(iterate, maxiter, drop, ar1, cov, lags)
    fit = _fit("LA-AIDS", design, impose, restrict, options)
    return DemandResult(
        design, fit, goods.among_controls([*prices, str(expenditure), "P"], controls)
    )


def _fit(
    name: str,
    design: Design,
    impose: Theory | Collection[Theory] | None,
    restrict: str | Iterable[str] | None,
    options: SystemOptions,
) -> Fit:
    design.positive_total(name)
    if not isinstance(impose, list | tuple | set):
        impose = [] if impose is None else [require_choice("impose", impose, THEORY)]
    asked = {require_choice("impose", theory, THEORY) for theory in impose}
    wanted = restrictions.parse(restrict, design.equations, design.terms)
    hypotheses = goods.hypotheses(len(design.equations), len(design.terms), first_price(design))
    if "symmetry" in asked:  # Homogeneity then follows from adding-up.
        wanted = hypotheses["symmetry"]().join(wanted)
    elif "homogeneity" in asked:
        wanted = hypotheses["homogeneity"]().join(wanted)
    fit = system_fit(design, wanted, options)
    return replace(
        fit,
        method=f"{name}, {fit.method[0].lower()}{fit.method[1:]}",
        hypotheses=hypotheses,
    )
