"""Index the site by passage, for _static/searchtools.js. Sphinx indexes whole pages."""

import json
import re
from pathlib import Path

from bs4 import BeautifulSoup

PASSAGES = "h1, h2, h3, h4, p, li, tr, dt, pre"
FORMULA = re.compile(r"(\\\(.*?\\\))")


def label_passages(app, pagename, templatename, context, doctree):
    """Number each passage, for a result to link to."""
    if doctree is None:
        return
    body = BeautifulSoup(context["body"], "html.parser")
    for number, block in enumerate(body.select(PASSAGES)):
        # A row is one passage, but a list item that has paragraphs is several.
        whole = block.name == "tr" or not block.select_one(PASSAGES)
        # A slider's note is only for viewers without scripts. The site hides it.
        hidden = block.find_parent(class_="slider")
        if whole and not hidden and not block.find_parent(["tr", "summary"]):
            block["data-passage"] = number
    context["body"] = str(body)


def text(block):
    return " ".join(block.get_text().split())


def passages(page, docname):
    body = BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser").article
    for link in body.select(".headerlink"):
        link.decompose()
    chapter = section = ""
    for block in body.select("[data-passage]"):
        if block.name == "h1":
            chapter = text(block)
        elif block.name == "h2":
            section = text(block)
        place = f"{chapter} › {section}" if section else chapter
        # A theorem is offered in its own right, beside the section that holds it.
        is_theorem = block.css.match(".proof > .admonition-title:has(.caption-number)")
        yield {
            "page": f"{docname}.html",
            "number": block["data-passage"],
            "tag": "theorem" if is_theorem else block.name,
            "place": f"{chapter} › {text(block)}" if is_theorem else place,
            "stressed": " ".join(map(text, block.select("em, strong"))),
            "parts": FORMULA.split(text(block)),  # Words and formulas alternate.
        }


def write_index(app, exception):
    """Read the finished pages, since an incremental build rewrites only some."""
    if exception or app.builder.format != "html":
        return
    site = Path(app.outdir)
    index = [
        passage
        for docname in sorted(app.env.found_docs)
        for passage in passages(site / f"{docname}.html", docname)
    ]
    # A script, unlike JSON, loads from a folder with no server.
    script = f"const PASSAGES = {json.dumps(index)};"
    (site / "_static" / "passages.js").write_text(script)


def equip_search_page(app, pagename, templatename, context, doctree):
    if pagename == "search":
        app.add_js_file("passages.js")
        app.add_js_file(app.config.mathjax_path, loading_method="defer")


def setup(app):
    app.connect("html-page-context", label_passages)
    app.connect("html-page-context", equip_search_page)
    app.connect("build-finished", write_index)
    return {"parallel_read_safe": True}
