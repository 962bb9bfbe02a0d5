"""What a fit returns: all m equations, labelled, with the means to test and show them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import AllocationError, nearest
from ..inputs.columns import Table
from ..inputs.design import Design
from ..inputs.restrictions import coefficient_labels
from ..inputs.rows import PerRow, PerRows
from . import estimate, forecast, instruments, margins, plots, portmanteau, tables, wald
from .equation import Equation
from .estimate import UNKNOWN, Estimate, Quantity, labelled
from .fit import Fit
from .places import At, choose
from .wald import ChiSquareTest

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CAUTIOUS = (
    "Two-way clustering gave a variance that is not positive, so the two one-way covariances were "
    "added, with nothing subtracted. The standard errors err on the large side."
)


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A fitted system. It cannot be changed, and each table that it gives is a fresh copy."""

    design: Design
    fit: Fit

    def __post_init__(self) -> None:
        design = self.design
        for array in (design.Y, design.X, design.Z, design.rows.weights, self.fit.parameters):
            if array is not None:
                array.flags.writeable = False

    @property
    def method(self) -> str:
        """The estimator's name."""
        return self.fit.method

    @property
    def cov_type(self) -> str:
        """The kind of standard errors."""
        return str(self.fit.cov_type)

    @property
    def nobs(self) -> int:
        """The number of observations."""
        return self.fit.nobs

    @property
    def df(self) -> float:
        """The residual degrees of freedom, or one less than the number of clusters. Robust
        errors give each coefficient its own, which ``tidy`` lists."""
        return self.fit.covariance.df

    @property
    def loglik(self) -> float | None:
        """The log-likelihood, where there is one. For linear models it is that of any
        :math:`m - 1` equations; for :func:`fractional_logit` it is the quasi-likelihood."""
        return self.fit.likelihood.value() if self.fit.likelihood else None

    @property
    def rho(self) -> float | None:
        """The autoregressive coefficient, with ``ar1=True``."""
        return self.fit.rho

    @property
    def precision(self) -> float | None:
        """The precision of :func:`dirichlet`."""
        return self.fit.precision

    @property
    def precision_se(self) -> float | None:
        """The standard error of ``precision``."""
        return self.fit.precision_se

    @property
    def equations(self) -> tuple[str, ...]:
        """The names of the left sides, in the order written."""
        return self.design.equations

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the terms reported, in the order written."""
        return self.fit.terms

    @property
    def coef(self) -> pd.DataFrame:
        """The coefficients, terms × equations."""
        return labelled(self.fit.parameters.copy(), *self._axes)

    @property
    def se(self) -> pd.DataFrame:
        """Their standard errors. A coefficient that restrictions fix has 0."""
        return labelled(np.sqrt(self.fit.covariance.variances), *self._axes)

    @property
    def theta(self) -> pd.Series | None:
        """What each row of ``coef`` sums to."""
        if self.fit.theta is None:
            return None
        return pd.Series(self.fit.theta.copy(), self.terms, name="theta")

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of all coefficients, labelled ``equation[term]``."""
        names = coefficient_labels(self.equations, self.terms)
        return labelled(self.fit.covariance.of_coefficients(), names, names)

    @property
    def sigma(self) -> pd.DataFrame:
        """The residual covariance, :math:`m \\times m`; with ``ar1=True``, the innovations'."""
        return labelled(self.fit.sigma().copy(), self.equations, self.equations)

    @property
    def fitted(self) -> pd.DataFrame:
        """The fitted values of the rows used, with any absorbed effects, on the caller's index."""
        fitted = self.fit.predict(self.design.X) + self.design.offset()
        return labelled(fitted, self.design.rows.index, self.equations)

    @property
    def resid(self) -> pd.DataFrame:
        """The left sides, after any rescaling, minus ``fitted``."""
        residuals = self.design.Y - self.fit.predict(self.design.X)
        return labelled(residuals, self.design.rows.index, self.equations)

    @property
    def first_stage_f(self) -> pd.Series:
        """The first-stage F of each instrumented term, with the fit's kind of covariance. With
        several, it is Sanderson and Windmeijer's, which is conditional on the others."""
        return pd.Series(self._strengths, dtype=float, name="first-stage F")

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences that say which rows were left out, and how many were rescaled."""
        return self.design.rows.notes + self.design.notes

    def predict(self, new: Table, absorb: PerRows = None) -> pd.DataFrame:
        """Predict every share for new rows. A row with an empty cell gives a row of NaN.

        Terms such as ``center(x)`` keep the fitted sample's meaning. With ``ar1=True`` the
        prediction leaves out the decaying effect of the last residual, which ``forecast`` has.

        Args:
            new: A data frame with the columns that the terms use; or X, if the fit was to arrays.
            absorb: The rows' absorbed labels, if they are not columns of `new`. Each must have
                been seen in the fit.

        Returns:
            A frame with the index of `new`, and a column for each share.

        Raises:
            AllocationError: If a category or an absorbed level is new, or a term depends on the
                other rows.
        """
        rows = self.design.new_rows(new, absorb)
        return labelled(self.fit.predict(rows.X) + rows.offset, rows.labels, self.equations)

    def forecast(self, new: Table, level: float = 0.95, absorb: PerRows = None) -> pd.DataFrame:
        """Forecast new observations of a linear model, with intervals from :math:`t(n - k)`.

        The table has a line for each row and equation. Its ``std_error`` includes the error in the
        coefficients and that of the new observation, whose variance is taken to be the sample's.
        With ``ar1=True`` the rows are the periods that follow the sample, the last residual decays
        through them, and :math:`\\rho` is taken as known
        (:doc:`chapter 15 </chapters/15-dynamics>`). With lagged shares as columns it looks only one
        step ahead, since it takes each row's lags as known; that chapter shows how to go further.

        Args:
            new: Rows in the form that ``predict`` takes.
            level: The coverage of the intervals, between 0 and 1.
            absorb: The rows' absorbed labels, if they are not columns of `new`.

        Returns:
            A frame with the columns ``row``, ``equation``, ``estimate``, ``std_error``, ``low`` and
            ``high``.

        Raises:
            AllocationError: Where ``predict`` does; and with ``ar1=True``, if the rows' labels do
                not run on from the sample's.

        Example:
            >>> import allocation as al
            >>> fit = al.ols("sand + silt + clay ~ depth", al.datasets.load("arctic_lake"))
            >>> fit.forecast({"depth": [50]}).round(2)
               row equation  estimate  std_error   low  high
            0    0     sand      0.23       0.16 -0.10  0.56
            1    0     silt      0.46       0.09  0.27  0.65
            2    0     clay      0.31       0.10  0.12  0.51
        """
        return forecast.forecast(self.design, self.fit, self.design.new_rows(new, absorb), level)

    def adding_up(self) -> pd.DataFrame:
        """Set each identity's required value beside its computed one.

        Returns:
            A frame with a row for each identity, and the columns ``required`` and ``computed``.
        """
        design, fit = self.design, self.fit
        if design.theta is None or fit.theta is None:
            raise AllocationError("partial_out assumes no total. To check one, fit with ols.")
        fitted = fit.predict(design.X).sum(axis=1)
        gaps = {
            "fitted values: largest gap from the total": fitted - design.X @ design.theta,
            "residuals: largest row sum": design.Y.sum(axis=1) - fitted,
            "residual covariance: largest row sum": fit.sigma().sum(axis=1),
        }
        if design.panel and design.total is not None:
            effects = np.sum(design.offset(), axis=1)
            gaps["absorbed effects: largest gap from the total"] = effects - design.total
        largest_gaps = [np.abs(gap).max() for gap in gaps.values()]
        required = np.append(fit.theta, np.zeros(len(gaps)))
        computed = np.append(fit.parameters.sum(axis=1), largest_gaps)
        names = (*(f"sum of coefficients: {term}" for term in self.terms), *gaps)
        return labelled(np.column_stack([required, computed]), names, ("required", "computed"))

    def wald(self, restrictions: str | Iterable[str]) -> ChiSquareTest:
        r"""Test one restriction string or several, such as ``"food[age] = fuel[age] = 0"``.

        For the hypothesis :math:`Rb = q`, where :math:`V` is ``vcov``, the statistic of
        :prf:ref:`thm-three-tests` is

        .. math:: W = (R\hat b - q)'(RVR')^{-1}(R\hat b - q).

        A bare term, such as ``"age"`` or ``"C(region)"``, is zero in every equation. Demand models
        also know ``"homogeneity"`` and ``"symmetry"``. The degrees of freedom leave out what
        adding-up and imposed restrictions imply.

        Args:
            restrictions: The hypothesis, linear in the labels ``equation[term]``.

        Returns:
            A :class:`ChiSquareTest`, whose ``statistic`` is :math:`W`.

        Raises:
            AllocationError: If a restriction is not linear, or has an unknown label.

        Example:
            >>> import allocation as al
            >>> fit = al.ols("sand + silt + clay ~ depth", al.datasets.load("arctic_lake"))
            >>> test = fit.wald("depth")  # Three slopes, but they sum to zero.
            >>> round(test.statistic, 1), test.df
            (88.2, 2)
        """
        return wald.wald(self.design, self.fit, restrictions)

    def portmanteau(self, lags: int) -> ChiSquareTest:
        """Test :math:`m - 1` residual series for autocorrelation up to `lags`.

        The statistic has the small-sample adjustment. With ``ar1=True`` it tests the innovations.
        Up to 1,000 rows, the p-value comes from simulated normal errors on the same regressors.

        Args:
            lags: The longest lag tested. The rows must be consecutive periods in order.

        Returns:
            A :class:`ChiSquareTest` of the hypothesis that there is no autocorrelation.
        """
        return portmanteau.portmanteau(self.design, self.fit, lags)

    def overidentification(self) -> ChiSquareTest:
        """Test that the instruments are unrelated to the errors of :math:`m - 1` equations.

        The statistic is Sargan's or, if the fit's covariance is robust, Hansen's. It needs more
        instruments than terms, and it tests any restrictions on the fit too.

        Returns:
            A :class:`ChiSquareTest` of the hypothesis that the instruments are valid.
        """
        return instruments.overidentification(self.design, self.fit)

    def delta(self, f: Callable[[pd.DataFrame], Quantity]) -> Estimate:
        """Find standard errors for any smooth function of the coefficients.

        Args:
            f: Takes a frame like ``coef``, and returns a number, a series or a frame.

        Returns:
            An :class:`Estimate` of what `f` gives, with standard errors in the same shape.

        Example:
            >>> import allocation as al
            >>> fit = al.ols("sand + silt + clay ~ depth", al.datasets.load("arctic_lake"))
            >>> no_sand = fit.delta(lambda coef: -coef.sand["Intercept"] / coef.sand["depth"])
            >>> round(no_sand.estimate, 1), round(no_sand.se, 1)
            (84.1, 6.2)
        """

        def label(B: Array) -> pd.DataFrame:
            return labelled(B, *self._axes)

        value, evaluate = estimate.checked_function(f, label, self.fit.parameters)
        J = estimate.differentiate(evaluate, self.fit)
        return estimate.with_errors(value, J, self.fit.covariance)

    def margins(self, at: At = None, by: PerRow = None) -> Estimate:
        """Average the predicted shares over the sample, or over the rows of a frame.

        The margins add up as the shares do, and their errors hold the regressors fixed.

        Args:
            at: A frame, or the label of one row of the fit. A frame is weighted if it has the
                fit's column of weights, and gets the sample's mean of any absorbed effect whose
                column it lacks.
            by: A column of `at`, or one label for each row. Each group has its own average.

        Returns:
            An :class:`Estimate` of a series by equation or, with `by`, of groups × equations.

        Example:
            >>> import allocation as al
            >>> fit = al.ols("sand + silt + clay ~ depth", al.datasets.load("arctic_lake"))
            >>> fit.margins({"depth": [20, 80]}, by="depth").estimate.round(2)
                   sand  silt  clay
            depth
            20     0.43  0.41  0.16
            80     0.03  0.51  0.46
        """
        return margins.margins(self.design, self.fit, choose(self.design, at, by))

    def effects(self, at: At = None, by: PerRow = None) -> Estimate:
        r"""Average each variable's effect on each share over the sample, or over a frame's rows.

        A variable that makes one term, such as ``log(x)``, has the derivative in that term, under
        the term's label. One in a square, a spline or an interaction has its total derivative,
        under its own name. A category or a boolean has the change from its base. Where the total
        is fixed, each row sums to zero. The standard errors hold the regressors fixed. A variable
        is left out if absorbed effects take its own term, as they do `post` in ``treated * post``.

        Args:
            at: The rows, as in ``margins``.
            by: Their groups, as in ``margins``.

        Returns:
            An :class:`Estimate` of a frame, variables × equations. Any group is the outermost row
            label.

        Raises:
            AllocationError: For a demand system, which has ``elasticities``.
        """
        if self.fit.hypotheses:
            raise AllocationError(
                "In a demand system, prices also act through the index and the restrictions. Use "
                ".elasticities(), or compare .margins() at two frames."
            )
        places = choose(self.design, at, by, needs_levels=False)
        return margins.effects(self.design, self.fit, places)

    __iter__ = None  # Otherwise Python would loop by asking for the equations 0, 1, 2, …

    def __getitem__(self, equation: str) -> Equation:
        """Give one equation, for a table of several models."""
        if not (isinstance(equation, str) and equation in self.equations):
            hint = nearest(str(equation), self.equations)
            raise AllocationError(f"There is no equation {equation!r}. {hint}")
        table = self.tidy().set_index(["equation", "term"]).loc[equation]
        absorbed = tuple(each.name for each in self.design.rows.absorbed)
        return Equation(equation, table, {"N": self.nobs, "se_type": self.cov_type}, absorbed)

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """List the coefficients with tests and intervals. A fixed one has NaN for its test.

        Args:
            level: The coverage of the intervals, between 0 and 1.

        Returns:
            A frame with a row for each ``equation`` and ``term``, and the columns ``estimate``,
            ``std_error``, ``statistic``, ``p_value``, ``conf_low``, ``conf_high`` and ``df``.
            The statistic is the estimate over its error, and the rest follow from t(``df``).
        """
        return self._coefficients.tidy(level)

    def summary(self) -> tables.Summary:
        """Write out every coefficient with its test, and say what was done to the data.

        Returns:
            A string, which displays as a table without being printed.
        """
        footnotes = self._footnotes()
        if self.fit.likelihood and self.loglik is not None:
            footnotes.insert(0, f"{self.fit.likelihood.name}: {self.loglik:.4f}.")
        return tables.summary(self.tidy(), self._heading(), footnotes)

    def to_latex(self, digits: int | None = None, terms: str | Sequence[str] | None = None) -> str:
        """Write the coefficients, standard errors and notes as LaTeX that needs ``booktabs``.

        Args:
            digits: The number of decimals. Left out, each row has as many as it needs.
            terms: The rows to show. Left out, all of them.

        Returns:
            The LaTeX source of a ``tabular``, as a string.
        """
        shown = list(self.terms) if terms is None else chosen_terms(self, terms)
        table = tables.stacked(self.coef.loc[shown], self.se.loc[shown], 4, digits)
        return tables.latex(table, [self._heading(), *self._footnotes()])

    def plot(self, terms: str | Sequence[str] | None = None) -> Figure:
        """Draw 95% intervals in a panel for each term.

        A term with several columns, as in an event study, runs along one axis instead, in a panel
        for each share. Among other terms it does so only if that takes fewer panels.

        Args:
            terms: One term or several. Left out, all but the intercept are drawn.

        Returns:
            A Matplotlib figure.
        """
        chosen = chosen_terms(self, terms)
        whole: dict[str, str] = {}
        for term, columns in self.design.written.items():
            is_wide = len(columns) > len(self.equations) or list(columns) == chosen
            whole |= dict.fromkeys(columns, term) if is_wide and {*columns} <= {*chosen} else {}
        panels: dict[str, list[str]] = {}
        for column in chosen:
            panels.setdefault(whole.get(column, column), []).append(column)
        return plots.coefficients(self.tidy(), panels)

    @cached_property
    def _coefficients(self) -> Estimate:
        return Estimate(self.coef, self.se, ("term", "equation"), (), None, self.fit.covariance)

    @cached_property
    def _axes(self) -> tuple[pd.Index, pd.Index]:
        return pd.Index(self.terms), pd.Index(self.equations)

    @cached_property
    def _strengths(self) -> dict[str, float]:
        return instruments.first_stage_f(self.design, self.fit)

    def _heading(self) -> str:
        return f"{self.method}: {self.nobs:,} observations, standard errors {self.cov_type}."

    def _footnotes(self) -> list[str]:
        weighted = [] if self.design.rows.weights is None else ["Rows are weighted."]
        unknown = [UNKNOWN] if np.isnan(self.fit.covariance.variances).any() else []
        strengths = instruments.strength_notes(self._strengths)
        absorbed = [f"Absorbed effects: {self.design.panel}."] if self.design.panel else []
        sandwich = self.fit.covariance.sandwich
        cautious = [CAUTIOUS] if sandwich and not sandwich.cov_type.subtracts_overlap else []
        of_errors = [*cautious, *unknown, *strengths]
        return [*absorbed, *self.fit.footnotes, *of_errors, *weighted, *self.notes]

    def __repr__(self) -> str:
        table = tables.stacked(self.coef, self.se, 4)
        return "\n".join([self._heading(), table.to_string(), *self._footnotes()])

    def _repr_html_(self) -> str:
        table = tables.stacked(self.coef, self.se, 4)
        return tables.html(table, self._heading(), self._footnotes())


def chosen_terms(result: Result, asked: str | Sequence[str] | None) -> list[str]:
    """Check the caller's choice of terms. Left out, it is all but the intercept."""
    if asked is None:
        return [term for term in result.terms if term != "Intercept"] or list(result.terms)
    several = isinstance(asked, list | tuple | pd.Index) and len(asked) > 0
    chosen: list[str] = []
    for name in map(str, asked if several else [asked]):
        if not (columns := result.design.columns_of(name, result.terms)):
            raise AllocationError(f"There is no term {name!r}. {nearest(name, result.terms)}")
        chosen += columns
    return chosen
