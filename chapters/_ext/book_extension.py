"""Tie the book to the library, and load the other extensions in this folder."""

import re

from docutils import nodes
from sphinx import addnodes

import allocation

MODULES = (
    "appendix_numbers",
    "citations",
    "listings",
    "names",
    "print_layout",
    "search_index",
    "web_pages",
)


def set_version(app, config):
    config.version = config.release = allocation.__version__


def target_of(name):
    owner, _, function = name.partition(".")
    if owner == "textbook" and function:
        return {"refdomain": "", "reftype": "listing", "reftarget": function}
    return {"refdomain": "py", "reftype": "obj", "reftarget": f"allocation.{name}"}


def link_library_names(app, doctree):
    """Link each public name written as code to its listing, or to the API reference."""
    for literal in list(doctree.findall(nodes.literal)):
        name = literal.astext().removeprefix("al.")
        public = (
            re.fullmatch(r"(\w+)(\.\w+)?", name)
            and name.split(".")[0] in allocation.__all__
        )
        if public and isinstance(literal.parent, nodes.paragraph):
            link = addnodes.pending_xref(refdoc=app.env.docname, **target_of(name))
            literal.replace_self(link)
            link += literal


def module_of_member(app, module, name):
    """A property does not know its module, so its source is sought with its class."""
    owner, _, member = name.partition(".")
    if module == "allocation" and member:
        return getattr(getattr(allocation, owner), "__module__", None)
    return None


def setup(app):
    for name in ("sphinx.ext.viewcode", *MODULES):
        app.setup_extension(name)
    app.connect("config-inited", set_version)
    app.connect("doctree-read", link_library_names)
    app.connect("viewcode-follow-imported", module_of_member)
    return {"parallel_read_safe": True}
