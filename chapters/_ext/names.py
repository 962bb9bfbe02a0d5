"""What the book calls its problems, and the sections of its appendix."""

import re

from appendix_numbers import PAGE as APPENDIX
from docutils import nodes
from sphinx import addnodes
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx_exercise.nodes import exercise_enumerable_node

# In Markdown, a sentence may also open a paragraph or a table's cell.
BEFORE_A_SENTENCE = re.compile(r"(\A|[.?!]\s+|\n\n|\| )\(?\Z")
TITLE_OF_PROBLEM = re.compile(
    r'(id="prob-[^>]*>\s*<p[^>]*><span class="caption-number">)Exercise'
)


def section_name(number, text_before):
    return (
        f"{'Section' if BEFORE_A_SENTENCE.search(text_before) else 'section'} {number}"
    )


def exercise_name(env, label):
    """Exercises and problems share a counter. Only an exercise has a solution."""
    page = env.sphinx_exercise_registry[label]["docname"]
    number = ".".join(map(str, env.toc_fignumbers[page]["exercise"][label]))
    return f"{'Problem' if label.startswith('prob-') else 'Exercise'} {number}"


class NameReferences(SphinxPostTransform):
    """Give a bare reference its text, before Sphinx or sphinx-exercise does."""

    default_priority = 3

    def run(self):
        for link in self.document.findall(addnodes.pending_xref):
            is_bare = link["reftype"] in ("ref", "numref") and not link.get(
                "refexplicit"
            )
            if is_bare and (name := self.name_for(link)):
                link.attributes.update(reftype="ref", refexplicit=True)
                link[:] = [nodes.inline(name, name)]

    def name_for(self, link):
        label = link["reftarget"]
        page, anchor = self.env.get_domain("std").anonlabels.get(label, (None, None))
        if page and label.startswith(("ex-", "prob-")):
            return exercise_name(self.env, label)
        if page != APPENDIX:
            return None
        section = self.env.get_doctree(APPENDIX).ids[anchor]
        number = self.env.toc_secnumbers[APPENDIX].get(f"#{section['ids'][0]}")
        if not number:
            return None
        before = "".join(
            node.astext() for node in link.parent[: link.parent.index(link)]
        )
        return section_name(".".join(map(str, number)), before)


def title_problems_on_paper(app, doctree, docname):
    if app.builder.format == "latex":
        for box in doctree.findall(exercise_enumerable_node):
            box[0][0] = nodes.Text(exercise_name(app.env, box["label"]))


def title_problems_on_the_site(app, pagename, templatename, context, doctree):
    """Sphinx adds the number only as it writes, with one word for each counter."""
    if doctree is not None:
        context["body"] = TITLE_OF_PROBLEM.sub(r"\1Problem", context["body"])


def setup(app):
    app.add_post_transform(NameReferences)
    app.connect("doctree-resolved", title_problems_on_paper)
    app.connect("html-page-context", title_problems_on_the_site, priority=400)
    return {"parallel_read_safe": True}
