"""The book on paper."""

import html
import re

from docutils import nodes
from names import exercise_name
from sphinx import addnodes
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx_exercise.nodes import exercise_enumerable_node, solution_node
from sphinx_proof.nodes import proof_node

APPENDIX = r"\appendix\renewcommand{\thefigure}{\thechapter.\arabic{figure}}"

# References are still labels when the tables are measured.
LABEL = re.compile(r"\b(thm|cor|lem|def|eq)-\S+")
SLIDER = re.compile(r'class="slider"><p>(?P<label>[^<]*): (?P<value>\S+)\. ')


def latex(text):
    return nodes.raw("", text, format="latex")


def _next_sibling(node):
    return node.next_node(nodes.Element, descend=False, siblings=True)


class PrintLayout(SphinxPostTransform):
    """Adapt the book to paper."""

    default_priority = 1
    formats = ("latex",)

    def run(self):
        self.drop_contributing()
        self.drop_folded_code()
        self.say_where_sliders_stand()
        self.describe_each_argument_once()
        self.start_parts()
        self.move_answers_to_the_back()
        for exercise in list(self.document.findall(exercise_enumerable_node)):
            # Other chapters look for this label, which sphinx-exercise omits.
            name = f"{exercise['docname']}:{exercise['label']}"
            self.keep_on_one_page(exercise, rf"\phantomsection\label{{{name}}}")
        for box in list(self.document.findall(nodes.container)):
            if "listing" in box["classes"]:
                self.keep_on_one_page(box, r"\listingstyle")
        for proof in list(self.document.findall(proof_node)):
            paragraphs = [child for part in proof.children for child in part.children]
            proof.replace_self(
                [
                    latex(r"\begin{bookproof}"),
                    *paragraphs,
                    latex(r"\end{bookproof}"),
                ]
            )
        for table in self.document.findall(nodes.table):
            self.fit_to_page(table)

    def keep_on_one_page(self, box, opening):
        place = box.parent.index(box)
        box.parent.insert(place + 1, latex(r"\end{unbroken}"))
        box.parent.insert(place, latex(r"\begin{unbroken}" + opening))

    def start_parts(self):
        parts = self.config.external_site_map.root.subtrees
        captions = {part.items[0]: part.caption for part in parts}
        for start in list(self.document.findall(addnodes.start_of_file)):
            if caption := captions.get(start["docname"]):
                start.insert(
                    0,
                    latex(rf"\part{{{caption}}}" + APPENDIX * (caption == "Appendix")),
                )
            if start["docname"].endswith("bibliography"):
                # LaTeX supplies this heading itself.
                section = start.next_node(nodes.section)
                section.parent.replace(section, section.children[1:])

    def move_answers_to_the_back(self):
        """Paper cannot fold. The answers follow the appendix."""
        answers = [latex(r"\chapter{Answers to the exercises}")]
        for solution in list(self.document.findall(solution_node)):
            label, following = solution["target_label"], _next_sibling(solution)
            name = exercise_name(self.env, label)
            answers.append(
                latex(rf"\subsection*{{{name}}}\phantomsection\label{{answer:{label}}}")
            )
            # Labels are local to a page, so an answer must remember its own.
            answer = addnodes.start_of_file(docname=solution["docname"])
            answer += solution.next_node(nodes.section).children
            answers.append(answer)
            if following is not None and "tag_hide-cell" in following["classes"]:
                following.parent.remove(following)
                answer += following
            pointer = rf"\hfill Answer on page~\pageref{{answer:{label}}}.\par"
            solution.parent.replace(solution, latex(pointer))
        for start in list(self.document.findall(addnodes.start_of_file)):
            if start["docname"] == "chapters/appendix":
                start += answers

    def drop_contributing(self):
        """It is of use only beside a clone."""
        for start in list(self.document.findall(addnodes.start_of_file)):
            if start["docname"].endswith("contributing"):
                start.parent.remove(start)

    def drop_folded_code(self):
        for cell in self.document.findall(nodes.container):
            if "tag_hide-input" in cell["classes"] and cell.next_node(nodes.figure):
                del cell[0]

    def describe_each_argument_once(self):
        """On the site each function stands alone, but on paper they come in a row."""
        first_use = {}
        for entry in list(self.document.findall(addnodes.desc)):
            arguments = entry.next_node(nodes.bullet_list)
            if entry["objtype"] != "function" or arguments is None:
                continue
            name, repeated = entry.next_node(addnodes.desc_name).astext(), {}
            for item in list(arguments):
                source = first_use.setdefault(item.astext(), name)
                if source != name and isinstance(item[0][0], addnodes.literal_strong):
                    repeated.setdefault(source, []).append(item[0][0].astext())
                    arguments.remove(item)
            for source, names in repeated.items():
                line = nodes.paragraph()
                line += addnodes.literal_strong(text=", ".join(names))
                line += [nodes.Text(" – As for "), nodes.literal(text=source)]
                arguments += nodes.list_item("", line)

    def say_where_sliders_stand(self):
        """Paper has one frame and no control, so the caption says which frame it is."""
        for figure in self.document.findall(nodes.figure):
            for markup in figure.findall(nodes.raw):
                if slider := SLIDER.search(markup.astext()):
                    label = html.unescape(slider["label"])
                    name = label[0].lower() + label[1:]
                    note = f" Shown here: {name} = {slider['value']}."
                    figure.next_node(nodes.caption).append(nodes.Text(note))

    def fit_to_page(self, table):
        """Size the columns by their content, and let the table cross pages."""
        rows = [
            [re.sub(LABEL, "Corollary 1.1", entry.astext()) for entry in row.children]
            for row in table.findall(nodes.row)
        ]
        for colspec, texts in zip(
            table.findall(nodes.colspec), zip(*rows, strict=True), strict=True
        ):
            words = re.sub(r"\\[a-z]+|[{}]", "", " ".join(texts)).split()
            longest_word, longest = max(map(len, words)), max(map(len, texts))
            colspec["colwidth"] = int(1.3 * longest_word + min(longest, 90) / 4) + 4
        table["classes"] += ["colwidths-given", "longtable"]


def setup(app):
    app.add_post_transform(PrintLayout)
    return {"parallel_read_safe": True}
