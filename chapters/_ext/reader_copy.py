"""A chapter in plain Markdown, which reads properly in any notebook viewer."""

import posixpath
import re

import listings
import names
import nbformat

BOX = re.compile(
    r"^```\{(?:prf:)?(?P<kind>\w+)\} ?(?P<title>.*)\n(?P<options>(?::.*\n)*)"
    r"(?P<body>(?s:.*?))^```$",
    re.MULTILINE,
)
DISPLAY = re.compile(r"\$\$(?P<tex>.*?)\$\$(?: \((?P<label>[\w-]+)\))?", re.DOTALL)
INLINE = re.compile(r"\$\$.*?\$\$|\$[^$]+\$", re.DOTALL)
REFERENCE = re.compile(r"\{(?:prf:ref|eq|numref|ref)\}`(?:([^`]+) <)?([\w-]+)>?`")
FUNCTION = re.compile(r"(?<!\[)`textbook\.(\w+)`")
CITATION = re.compile(r"\{cite:[tp]\}`[^`]+`")
LINK_TO_MANUAL = re.compile(r"\[([^\]]+)\]\(([\w./-]+)\.md(?:#[\w-]+)?\)")
HEADING = re.compile(r"^(#{1,4}) ", re.MULTILINE)
LABEL_LINE = re.compile(r"^\(([\w-]+)\)=$", re.MULTILINE)
BREAK_FOR_PHONES = re.compile(r"\\narrow(?![A-Za-z])")
START_OF_ANSWER = "<details>\n<summary>Show the solution</summary>\n\n"
END_OF_ANSWER = "\n\n</details>"


def readers_copy(notebook, page, site):
    """Return a new notebook, with the site's numbers, captions and references."""
    to_markdown = Translator(page, site)
    cells = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "remove-cell" in tags:
            continue
        figure = cell.metadata.get("mystnb", {}).get("figure")
        if cell.cell_type == "markdown":
            cells.append(_text_cell(to_markdown(cell.source), cell.id))
        elif cell.source.startswith("book.show("):
            cells.append(_listing_cell(cell))
        elif "hide-cell" in tags and cells[-1].source.endswith(END_OF_ANSWER):
            cells[-1].source = _with_code(cells[-1].source, cell)
        else:
            cells.append(
                _code_cell(cell, folded=bool({"hide-input", "hide-cell"} & {*tags}))
            )
        if figure:
            cells.append(
                _text_cell(to_markdown.caption(figure, cell), f"{cell.id}-caption")
            )
    if references := site.references(page):
        listed = "\n".join(f"- {entry}" for entry in references)
        cells.append(_text_cell(f"## References\n\n{listed}", "references"))
    _count_from_one(cells)
    return nbformat.v4.new_notebook(cells=cells, metadata=notebook.metadata)


class Translator:
    """Turns one page's MyST into Markdown. It must be given the cells in order."""

    def __init__(self, page, site):
        self.page, self.site = page, site
        self.citations = iter(site.citations(page))
        self.heading_numbers = iter(site.headings(page))

    def __call__(self, text):
        text = HEADING.sub(self._heading, text)
        text = LABEL_LINE.sub(lambda found: _anchor(found[1]) + "\n", text)
        text = REFERENCE.sub(self._reference, text)
        text = FUNCTION.sub(self._function, text)
        text = CITATION.sub(lambda _: next(self.citations), text)
        text = LINK_TO_MANUAL.sub(self._manual_page, text)
        text = BREAK_FOR_PHONES.sub("", text)
        text = DISPLAY.sub(self._equation, text)
        # Viewers would read the ">" that starts a quoted line as part of a formula.
        text = INLINE.sub(lambda found: " ".join(found[0].split()), text)
        return BOX.sub(self._box, text)

    def caption(self, figure, cell):
        name = self.site.target(figure["name"]).name
        caption = f"{_anchor(figure['name'])}**{name}.** {self(figure['caption'])}"
        if "book.slider(" in cell.source:
            caption += " *Run the cell above to get the slider.*"
        return caption

    def _heading(self, found):
        return f"{found[1]} {next(self.heading_numbers)}".rstrip() + " "

    def _reference(self, found):
        text, label = found.groups()
        target = self.site.target(label)
        if not text and target.number:
            text = names.section_name(target.number, found.string[: found.start()])
        return self._link(text or target.name, label)

    def _function(self, found):
        return self._link(found[0], listings.label(found[1]))

    def _link(self, text, label):
        target, path = self.site.target(label), ""
        if target.page not in self.site.notebooks:
            return self._only_on_site(text, target.page)
        if target.page != self.page:
            folder = posixpath.dirname(self.page)
            path = posixpath.relpath(f"{target.page}.ipynb", folder)
        return f"[{text}]({path}#{label})"

    def _manual_page(self, found):
        page = posixpath.normpath(f"{posixpath.dirname(self.page)}/{found[2]}")
        return self._only_on_site(found[1], page)

    def _only_on_site(self, text, page):
        return f"{text} (see “{self.site.title(page)}” on the book's site)"

    def _equation(self, found):
        if not found["label"]:
            return found[0]
        number = self.site.target(found["label"]).name.strip("()")
        return f"{_anchor(found['label'])}\n\n$${found['tex']}\\tag{{{number}}}$$"

    def _box(self, found):
        body = found["body"].strip()
        if found["kind"] == "proof":
            return f"**Proof.** {body}{chr(10) * 2 if body.endswith('$$') else ' '}∎"
        if found["kind"] == "solution":
            return START_OF_ANSWER + body + END_OF_ANSWER
        label = re.search(r":label: (.*)", found["options"])[1]
        title = f"{_anchor(label)}**{self.site.target(label).name}** ({found['title']})"
        return "\n".join(
            f"> {line}".rstrip() for line in [title, "", *body.split("\n")]
        )


def _anchor(label):
    return f'<a id="{label}"></a>'


def _text_cell(source, identifier):
    return nbformat.v4.new_markdown_cell(source, id=identifier)


def _listing_cell(cell):
    """As text, a listing needs no kernel and survives the clearing of outputs."""
    functions = listings.functions_in(cell.outputs[0].data["text/plain"])
    blocks = [
        f"{_anchor(listings.label(name))}\n\n```python\n{code}\n```"
        for name, code in functions.items()
    ]
    return _text_cell("\n\n".join(blocks), cell.id)


def _code_cell(cell, folded):
    for output in cell.outputs:
        # A viewer disables a slider that it did not run. Keep only its picture.
        if "image/png" in output.get("data", {}):
            output.data.pop("text/html", None)
    cell.metadata = {"jupyter": {"source_hidden": True}} if folded else {}
    return cell


def _count_from_one(cells):
    """Close the gaps left by the cells that were removed or turned into text."""
    code_cells = [cell for cell in cells if cell.cell_type == "code"]
    for count, cell in enumerate(code_cells, start=1):
        for part in (cell, *cell.outputs):
            if "execution_count" in part:
                part.execution_count = count


def _with_code(solution, cell):
    """Move an answer's code into its fold, where "Run all" cannot reveal its output."""
    printed = "\n".join(o.get("text") or o.data["text/plain"] for o in cell.outputs)
    blocks = [solution.removesuffix(END_OF_ANSWER)]
    blocks += ["**Code**", f"```python\n{cell.source}\n```"]
    if printed:
        blocks += ["**Output**", f"```text\n{printed.rstrip()}\n```"]
    return "\n\n".join(blocks) + END_OF_ANSWER
