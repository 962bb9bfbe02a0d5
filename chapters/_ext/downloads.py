"""What the site offers to take away: the notebooks, the library and the PDF."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from docutils import nodes
from reader_copy import readers_copy
from reader_site import Site
from sphinx.util.docutils import SphinxDirective

import allocation

NAME = "allocation-models"
WHEEL = f"allocation-{allocation.__version__}-py3-none-any.whl"
LIBRARY = Path(allocation.__file__).parents[1]
BUILD_WHEEL = "import sys, setuptools.build_meta as b; b.build_wheel(sys.argv[1])"
# Without the attribute, a browser shows a notebook's JSON and does not save it.
SAVE_NOTEBOOKS = """document.addEventListener("DOMContentLoaded", () =>
  document.querySelectorAll("a[href$='.ipynb']").forEach((a) => (a.download = "")));"""


class InstallLine(SphinxDirective):
    """The command that installs the wheel in the archive."""

    def run(self):
        line = f'python -m pip install "./{WHEEL}[notebooks]"'
        return [nodes.literal_block(line, line, language="bash")]


def built_pdf(app):
    return Path(app.outdir).parent / "latex" / f"{NAME}.pdf"


def offer_pdf_if_built(app, doctree, docname):
    if app.builder.format != "html" or not built_pdf(app).exists():
        for offer in list(doctree.findall(nodes.container)):
            if "pdf-offer" in offer["classes"]:
                offer.parent.remove(offer)


def rewrite_landing_page(app, env):
    """The PDF may have come or gone since the page was last written."""
    return [app.config.root_doc]


def write_downloads(app, exception):
    if exception or app.builder.format != "html":
        return
    html = Path(app.outdir)
    folder = html.parent / NAME
    sources = {page: Path(app.env.doc2path(page)) for page in app.env.found_docs}
    pages = sorted(page for page in sources if sources[page].suffix == ".ipynb")
    labels = app.env.get_domain("std").anonlabels
    site = Site(html, app.env.found_docs, pages, labels)
    notebooks = [
        (f"{page}.ipynb", readers_copy(nbformat.read(sources[page], 4), page, site))
        for page in pages
    ]

    # The folder may hold a reader's own files, so the archive is made elsewhere.
    with tempfile.TemporaryDirectory() as scratch:
        clean = Path(scratch) / NAME
        for path, copy in notebooks:
            target = clean / path.removeprefix("chapters/")
            target.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(copy, target)
            shutil.copy(target, html / "_sources" / path)
        shutil.copytree(clean, folder, dirs_exist_ok=True)
        build_wheel(Path(scratch) / "source", clean)
        shutil.make_archive(str(html / NAME), "zip", scratch, NAME)
    if built_pdf(app).exists():
        shutil.copy(built_pdf(app), html)


def build_wheel(scratch, destination):
    """Build from a copy, since setuptools litters the folder that it builds in."""
    for name in ("allocation", "data"):
        shutil.copytree(LIBRARY / name, scratch / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(LIBRARY / name, scratch)
    command = [sys.executable, "-c", BUILD_WHEEL, destination]
    subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)


def setup(app):
    app.add_directive("book-install", InstallLine)
    app.add_js_file(None, body=SAVE_NOTEBOOKS)
    app.connect("env-updated", rewrite_landing_page)
    app.connect("doctree-resolved", offer_pdf_if_built)
    app.connect("build-finished", write_downloads)
    return {"parallel_read_safe": True}
