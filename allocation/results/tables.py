"""Estimates as text, HTML and LaTeX. The caller's names stay text in each."""

import math
from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import require_count

LATEX_TEXT = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "&%$#_{}"}
    | {symbol: f"{{{symbol}}}" for symbol in "[]*"}  # After \\ these would be read as options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
)


class Summary(str):
    """Text that a notebook shows as it would print."""

    def __repr__(self) -> str:
        return str(self)


def number_format(estimates: Array, errors: Array, digits: int) -> str:
    """Choose `digits` decimals, or more if the smallest standard error needs them to show."""
    sizes = errors[errors > 0] if (errors > 0).any() else np.abs(estimates[estimates != 0])
    needed = 1 - math.floor(math.log10(sizes.min())) if len(sizes) else 0
    if needed > digits + 2 or np.abs(estimates).max() >= 1e7:
        return f"z.{max(digits - 2, 1)}e"
    return f"z.{max(digits, needed)}f"


def stacked(
    estimate: pd.DataFrame, se: pd.DataFrame, usual: int, digits: int | None = None
) -> pd.DataFrame:
    """Set each standard error, in brackets, under its estimate.

    Rows have `digits` decimals if that is given, and otherwise the `usual` number or more.
    """
    exact = "" if digits is None else f"z.{require_count('digits', digits, 0)}f"
    rows, names = [], []
    for name, values, errors in zip(estimate.index, estimate.values, se.values, strict=True):
        style = exact or number_format(values, errors, usual)
        rows.append([f"{value:{style}}" for value in values])
        rows.append([_bracketed(error, style) for error in errors])
        names += [", ".join(map(str, name)) if isinstance(name, tuple) else name, ""]
    return pd.DataFrame(rows, names, estimate.columns)


def _bracketed(error: float, style: str) -> str:
    return f"({error:{style}})" if error > 0 else "(fixed)" if error == 0 else "(unknown)"


def html(table: pd.DataFrame, heading: str = "", footnotes: Sequence[str] = ()) -> str:
    """Write a table so that MathJax does not read a pair of dollar signs as mathematics."""
    body = table.to_html(border=0)
    body = f"<p>{escape(heading)}</p>{body}" if heading else body
    if heading or footnotes:
        body += f"<p><small>{'<br>'.join(map(escape, footnotes))}</small></p>"
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def latex(table: pd.DataFrame, notes: Sequence[str]) -> str:
    """Write a table from `stacked` as a tabular, with notes beneath."""

    def line(name: str, cells: list[str]) -> str:
        return " & ".join([name.translate(LATEX_TEXT), *cells]) + r" \\"

    def mathematics(cell: str) -> str:
        if cell in ("(fixed)", "(unknown)"):
            return cell
        mantissa, _, power = cell.strip("()").partition("e")
        body = rf"{mantissa}\times 10^{{{int(power)}}}" if power else mantissa
        return f"$({body})$" if cell[0] == "(" else f"${body}$"

    span = rf"\multicolumn{{{table.shape[1] + 1}}}{{l}}"
    return "\n".join(
        [
            rf"\begin{{tabular}}{{l{'r' * table.shape[1]}}}",
            r"\toprule",
            line("", [str(name).translate(LATEX_TEXT) for name in table.columns]),
            r"\midrule",
            *(line(str(name), list(map(mathematics, row))) for name, *row in table.itertuples()),
            r"\bottomrule",
            *(rf"{span}{{\footnotesize {note.translate(LATEX_TEXT)}}} \\" for note in notes),
            "\\end{tabular}\n",
        ]
    )


def summary(tidy: pd.DataFrame, heading: str, footnotes: Sequence[str]) -> Summary:
    """Write every equation's coefficients with their tests."""
    width = max(map(len, [*tidy.term, *tidy.equation])) + 2
    headings = ("estimate", "std error", "t", "df", "p-value", "95% low", "95% high")

    def line(name: str, cells: tuple[str, ...]) -> str:
        return name.ljust(width) + "".join(f" {cell:>10}" for cell in cells)

    lines, current_equation = [heading], None
    for equation, term, b, se, statistic, p, low, high, df in tidy.to_numpy():
        if equation != current_equation:
            lines += ["", line(equation, headings)]
            current_equation = equation
        style = number_format(np.array([b]), np.array([se]), 4)
        b, error, low, high = (f"{value:{style}}" for value in (b, se, low, high))
        test = (error, f"{statistic:z.2f}", f"{df:.1f}".removesuffix(".0"), f"{p:.4f}", low, high)
        rest = test if se > 0 else (_bracketed(se, ""),)
        lines.append(line(f"  {term}", (b, *rest)))
    return Summary("\n".join([*lines, "", *footnotes]))
