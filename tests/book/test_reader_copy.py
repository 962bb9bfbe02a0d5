"""The notebooks that a reader downloads say what the site says, in a viewer with no extension."""

import functools
import itertools
import re
import zipfile
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbconvert import HTMLExporter

from allocation import book, textbook

CHAPTERS = Path(__file__).parents[2] / "chapters"
NOTEBOOKS = sorted(
    path.relative_to(CHAPTERS)
    for path in [*CHAPTERS.glob("*.ipynb"), *CHAPTERS.glob("manual/*.ipynb")]
)
NUMBERED = re.compile(r"(?:Theorem|Lemma|Corollary|Definition|Exercise|Problem|Figure) \w+\.\d+")
MYST = re.compile(r"\{[\w:]+\}`|```\{|^:\w+:|\$\$ \([\w-]+\)$|^\([\w-]+\)=|^:::", re.MULTILINE)

each_notebook = pytest.mark.parametrize("name", NOTEBOOKS, ids=lambda path: path.stem)


def downloaded(site, name):
    return nbformat.read(site / "_sources" / "chapters" / name, 4)


def markdown(notebook):
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def is_removed(cell):
    return "remove-cell" in cell.metadata.get("tags", [])


def on_the_site(site, name):
    page = (site / "chapters" / name).with_suffix(".html")
    return BeautifulSoup(page.read_text(), "html.parser").article


@functools.cache
def in_a_viewer(site, name):
    page, _ = HTMLExporter(template_name="basic").from_notebook_node(downloaded(site, name))
    return BeautifulSoup(page, "html.parser")


def words(element):
    return " ".join(element.get_text().split())


@each_notebook
def test_no_reference_is_left_unresolved(site, name):
    text = markdown(downloaded(site, name))
    assert MYST.findall(text) == []
    assert r"\narrow" not in text
    for path, label in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", text):
        target = name.parent / path if path else name
        assert target.suffix == ".ipynb", path
        linked = markdown(downloaded(site, target))
        is_numbered = re.match("(thm|lem|cor|def|ex|prob|fig|eq|code)-", label)
        assert not is_numbered or f'<a id="{label}">' in linked, label


@each_notebook
def test_numbers_captions_and_citations_are_the_sites(site, name):
    notebook, page = downloaded(site, name), on_the_site(site, name)
    shown = words(in_a_viewer(site, name))
    assert NUMBERED.findall(shown) == NUMBERED.findall(words(page))
    tags = re.findall(r"\\tag\{(.*?)\}", markdown(notebook))
    assert tags == [words(number).strip("()#") for number in page.select(".eqno")]
    references = shown.partition("References¶")[2]
    for citation in page.select(".bibtex-citation"):
        assert words(citation) in shown
        assert words(citation).lstrip("(").split()[0].rstrip(",") in references


def test_a_theorem_reads_as_it_does_on_the_site(site):
    viewer = in_a_viewer(site, "02-many-equations.ipynb")
    box = viewer.find(id="thm-ols-adds-up").find_parent("blockquote")
    assert words(box).startswith("Theorem 2.2 (OLS adds up) If $Y\\iota = X\\theta$")
    assert ">" not in words(box)
    assert box.find("a", string="textbook.ols")["href"].endswith("#code-ols")
    assert words(box.find_next_sibling("p")).startswith("Proof. Rank $k$")


@each_notebook
def test_answers_stay_folded_when_every_cell_is_run(site, name):
    source, copy = nbformat.read(CHAPTERS / name, 4), downloaded(site, name)
    folds = in_a_viewer(site, name).select("details:not([open])")
    assert len(folds) == markdown(source).count("```{solution}")
    runnable = [cell.source for cell in copy.cells if cell.cell_type == "code"]
    kept = [cell for cell in source.cells if not is_removed(cell)]
    for before, cell in itertools.pairwise(kept):
        if cell.cell_type == "code" and "book.show(" not in cell.source:
            is_answer = "```{solution}" in before.source
            assert (cell.source in runnable) != is_answer
            assert not is_answer or any(cell.source in fold.get_text() for fold in folds)


@each_notebook
def test_removed_cells_leave_no_trace(site, name):
    source, copy = nbformat.read(CHAPTERS / name, 4), downloaded(site, name)
    removed = {cell.id for cell in source.cells if is_removed(cell)}
    assert removed.isdisjoint(cell.id for cell in copy.cells)
    counts = [cell.execution_count for cell in copy.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))


def test_a_solutions_output_is_told_from_its_code(site):
    folds = [fold for name in NOTEBOOKS for fold in in_a_viewer(site, name).select("details")]
    blocks = [fold.select(":scope > .highlight, :scope > pre") for fold in folds]
    labels = {tuple(words(block.find_previous_sibling()) for block in some) for some in blocks}
    assert labels - {(), ("Code",)} == {("Code", "Output")}


def test_the_appendix_is_cited_by_number_as_on_the_site(site):
    def cited(page):
        return [text for text in map(words, page.select("a[href*='#sec-']")) if "A." in text]

    on_site = [text for name in NOTEBOOKS for text in cited(on_the_site(site, name))]
    assert "section A.2" in on_site
    assert [text for name in NOTEBOOKS for text in cited(in_a_viewer(site, name))] == on_site


def test_every_function_is_shown_as_highlighted_code(site):
    viewers = [in_a_viewer(site, name) for name in NOTEBOOKS]
    blocks = [block for page in viewers for block in page.select(".text_cell .highlight")]
    shown = [block.get_text().strip() for block in blocks if not block.find_parent("details")]
    for name in textbook.__all__:
        assert shown.count(book.listing(getattr(textbook, name))) == 1, name


def test_the_archive_holds_the_notebooks_that_the_buttons_give(site):
    with zipfile.ZipFile(site / "allocation-models.zip") as archive:
        for name in NOTEBOOKS:
            packed = archive.read(f"allocation-models/{name.as_posix()}")
            assert packed == (site / "_sources" / "chapters" / name).read_bytes()


def test_a_site_built_without_the_pdf_does_not_offer_it(site):
    assert on_the_site(site, Path("index")).select("a[href$='.pdf']") == []


def test_the_download_button_saves_a_readers_copy(page):
    page.goto("chapters/02-many-equations.html")
    page.locator(".dropdown-download-buttons > button").click()
    with page.expect_download() as download:
        page.locator("a[href$='.ipynb']:visible").click()
    assert "**Theorem 2.2**" in markdown(nbformat.read(download.value.path(), 4))
