"""The functions of `textbook` that a chapter prints with `book.show`."""

import re

from docutils import nodes
from sphinx.util.nodes import make_refnode

NAME = re.compile(r"def (\w+)\(")


def label(name):
    return f"code-{name}"


def functions_in(code):
    """Split what `book.show` printed into the name and text of each function."""
    return {NAME.match(text)[1]: text for text in re.split(r"\n+(?=def )", code)}


def set_as_listings(app, doctree):
    """Replace each such cell by labelled code, so that it does not look like output."""
    labels = app.env.get_domain("std").anonlabels
    for cell in list(doctree.findall(nodes.container)):
        if "tag_remove-input" not in cell["classes"]:
            continue
        block = cell.next_node(nodes.literal_block)
        if block is None or not NAME.match(block.astext()):
            continue
        listings = []
        for name, text in functions_in(block.astext().rstrip()).items():
            labels[label(name)] = app.env.docname, label(name)
            code = nodes.literal_block(text, text, language="python", ids=[label(name)])
            listings.append(nodes.container("", code, classes=["listing"]))
        cell.parent.replace(cell, listings)


def link_to_listing(app, env, link, text):
    """Resolve a link to a listing. Sphinx warns if the function is not printed."""
    place = env.get_domain("std").anonlabels.get(label(link["reftarget"]))
    if link["reftype"] == "listing" and place:
        return make_refnode(app.builder, link["refdoc"], *place, text)
    return None


def setup(app):
    app.connect("doctree-read", set_as_listings)
    app.connect("missing-reference", link_to_listing)
    return {"parallel_read_safe": True}
