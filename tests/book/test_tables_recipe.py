"""The manual's recipe for maketables writes LaTeX that compiles and says what the fits say."""

import copy
import re
import subprocess
from pathlib import Path

import maketables
import nbformat
import pytest

import allocation as al

PAGE = Path(__file__).parents[2] / "chapters" / "manual" / "own-data.ipynb"
CELLS = [cell.source for cell in nbformat.read(PAGE, 4).cells]
SHARE = "R&D_% #1 {$} ~^"
# Each term, and the label that its row should have in LaTeX.
LABELS = {
    "Intercept": "Intercept",
    "log(p_food)": r"log(p\_food)",
    "log(spending)": "log(spending)",
    "no_car": r"no\_car",
    "log(p_food):no_car": r"log(p\_food) $\times$ no\_car",
    "I(age ** 2 / 1000)": "I(age {*}{*} 2 / 1000)",
}


@pytest.fixture(scope="module")
def escaped_latex():
    """Run the page's own cell, so that the recipe tested is the one that readers copy."""
    (recipe,) = [cell for cell in CELLS if "def escaped_latex" in cell]
    names = {"copy": copy}
    exec(recipe, names)
    return names["escaped_latex"]


@pytest.fixture(scope="module")
def fits():
    canada = al.datasets.load("canada")
    data = canada.assign(**{SHARE: canada.food}, rest=1 - canada.food, survey_year=canada.year)
    right_sides = [
        "log(p_food)",
        "log(p_food) * no_car + log(spending)",
        "log(p_food) * no_car + log(spending) + I(age ** 2 / 1000) | survey_year",
    ]
    return [al.ols(f"`{SHARE}` + rest ~ {right}", data, groups="market") for right in right_sides]


@pytest.fixture
def table(fits):
    return maketables.ETable([fit[SHARE] for fit in fits], coef_fmt="b:.4f* (se:.4f)")


def rows_of(latex):
    lines = [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if " & " in line]
    return {label: cells for label, *cells in lines}


def compile_paper(xelatex, latex, folder):
    (packages,) = re.findall(r"\\usepackage\{.*?\}", "\n".join(CELLS))
    paper = rf"\documentclass{{article}}{packages}\begin{{document}}{latex}\end{{document}}"
    (folder / "paper.tex").write_text(paper, encoding="utf-8")
    command = [xelatex, "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_table_compiles(escaped_latex, table, program, tmp_path):
    done = compile_paper(program("TeX", "xelatex"), escaped_latex(table), tmp_path)
    assert done.returncode == 0, done.stdout[-2000:]
    assert (tmp_path / "paper.pdf").stat().st_size


def test_it_does_not_compile_without_the_recipe(table, program, tmp_path):
    """If maketables learns to escape names, the recipe will escape them twice and must go."""
    assert compile_paper(program("TeX", "xelatex"), table.make(type="tex"), tmp_path).returncode


def test_numbers_and_stars_are_those_of_the_fits(escaped_latex, table, fits):
    rows, stars_seen = rows_of(escaped_latex(table)), set()
    for column, fit in enumerate(fits):
        expected = dict.fromkeys(LABELS, "")
        for line in fit.tidy().query("equation == @SHARE").itertuples():
            stars = "*" * sum(line.p_value < level for level in (0.1, 0.05, 0.01))
            expected[line.term] = f"{line.estimate:.4f}{stars} ({line.std_error:.4f})"
            stars_seen.add(stars)
        assert {term: rows[label][column] for term, label in LABELS.items()} == expected
        assert rows["Observations"][column] == f"{fit.nobs:,}"
    assert len(stars_seen) > 1


def test_the_share_and_the_absorbed_effects_are_named(escaped_latex, table):
    latex = escaped_latex(table)
    assert r"R\&D\_\% \#1 \{\$\} \textasciitilde{}\textasciicircum{}" in latex
    assert rows_of(latex)[r"survey\_year"] == ["-", "-", "x"]


def test_the_original_keeps_its_plain_names(escaped_latex, table):
    before = table.make(type="tex")
    escaped_latex(table)
    assert table.make(type="tex") == before
