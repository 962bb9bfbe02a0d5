"""Each function of `textbook` is short, printed once, tied to its theorem and compared."""

import ast
import inspect
import re
from pathlib import Path

import nbformat
import pytest

from allocation import book, textbook

ROOT = Path(__file__).parents[2]
SOURCES = sorted((ROOT / "allocation" / "textbook").glob("*.py"))
PAGES = [*sorted(ROOT.glob("chapters/[0-9]*.ipynb")), ROOT / "chapters" / "appendix.ipynb"]
CELLS = [cell for path in PAGES for cell in nbformat.read(path, 4).cells]
PROSE = "\n".join(cell.source for cell in CELLS if cell.cell_type == "markdown")
DEFINED = [name for path in SOURCES for name in re.findall(r"^def (\w+)", path.read_text(), re.M)]
FOR_ANNOTATIONS = {"collections.abc", "typing"}

each_function = pytest.mark.parametrize("name", DEFINED)


def shown_by(cell):
    is_listing = cell.cell_type == "code" and "book.show(" in cell.source
    return re.findall(r"textbook\.(\w+)", cell.source) if is_listing else []


def calls_in(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return {ast.unparse(node.func) for node in nodes if isinstance(node, ast.Call)}


def test_every_printed_function_is_exported():
    assert sorted(textbook.__all__) == sorted(DEFINED)
    assert sorted(textbook.__all__) == sorted(name for cell in CELLS for name in shown_by(cell))


@each_function
def test_a_function_is_printed_once_and_unfolded(name):
    places = [i for i, cell in enumerate(CELLS) for shown in shown_by(cell) if shown == name]
    assert len(places) == 1
    before, cell = CELLS[places[0] - 1], CELLS[places[0]]
    assert cell.metadata.get("tags") == ["remove-input"]
    assert "```{solution}" not in before.source
    # The reader's copy keeps only the listing, so the cell must do nothing else.
    assert re.fullmatch(r"book\.show\([\w\s.,]+\)", cell.source)
    (output,) = cell.outputs
    assert book.listing(getattr(textbook, name)) in output.data["text/markdown"]


def test_every_function_is_compared_with_an_estimator_or_another_program():
    called = set().union(*map(calls_in, ROOT.glob("tests/textbook/test_*.py")))
    assert [name for name in DEFINED if f"textbook.{name}" not in called] == []


@each_function
def test_a_function_has_at_most_twelve_lines(name):
    assert len(book.listing(getattr(textbook, name)).splitlines()) <= 12


@each_function
def test_a_docstring_links_to_its_theorem_or_equation(name):
    docstring = inspect.getdoc(getattr(textbook, name))
    labels = re.findall(r":(?:prf:ref|eq):`([\w-]+)`", docstring)
    assert labels
    for label in labels:
        assert f":label: {label}\n" in PROSE or f"$$ ({label})" in PROSE, label


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_only_numpy_and_scipy_are_imported(path):
    imported = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.level != 1:  # Level 1 is textbook itself.
            imported.add("." * node.level + (node.module or ""))
    assert {name.partition(".")[0] for name in imported - FOR_ANNOTATIONS} <= {"numpy", "scipy"}


def test_four_results_in_five_name_a_function():
    results = re.findall(r"```\{prf:(?:theorem|lemma|corollary)\}(.*?)\n```", PROSE, re.S)
    named = [text for text in results if "`textbook." in text.partition("*In code:*")[2]]
    assert len(named) >= 0.8 * len(results) > 0
