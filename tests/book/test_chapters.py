"""The text of the book agrees with its outputs, its library and itself."""

import ast
import doctest
import functools
import inspect
import itertools
import multiprocessing
import re
import runpy
from pathlib import Path

import nbformat
import pytest

import allocation as al

ROOT = Path(__file__).parents[2]
CHAPTERS = sorted((ROOT / "chapters").glob("[0-9]*.ipynb"))
APPENDIX = ROOT / "chapters" / "appendix.ipynb"
ANSWERS = [ROOT / "answers" / path.name for path in CHAPTERS]
NOTEBOOKS = [*CHAPTERS, APPENDIX, *(ROOT / "chapters" / "manual").glob("*.ipynb")]
GUIDE = ROOT / "chapters" / "manual" / "sources.md"
NUMBER = re.compile(r"(?<![\w.])([-−]?)(\d+(?:,\d{3})*(?:\.\d+)?)(?!\w)")
HUNDREDTHS = re.compile(r"%| percent| pence| million")
# Labels, links, code, equation numbers, fractions and licences hold digits that are not estimates.
NOT_ESTIMATES = re.compile(
    r"`[^`\n]*`|\]\([^)]*\)|\(\d+\)|\d+/\d+|\\t?frac\w+|_\{\w+\}|"
    r"[Cc]hapter \d+|CC BY-SA 3.0|\b(19|20)\d\d\b|95%"
)
COLUMNS = 84  # What a cell shows on a desktop without scrolling.
MARKED = re.compile(r"# Change the|^model = \{")  # The line that a reader is invited to edit.
SEED = re.compile(r"^seed = 1\b", re.MULTILINE)
SLOW_IMPORTS = [
    "allocation.book",
    "scipy.signal",
    "statsmodels.api",
    "statsmodels.formula.api",
    "sympy",
]

each_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]


def is_removed(cell):
    return "remove-cell" in cell.metadata.get("tags", [])


def shown_cells(path):
    """Give the code cells that a reader gets."""
    return [cell for cell in cells(path, "code") if not is_removed(cell)]


def prose(path):
    figures = [cell.metadata.get("mystnb", {}).get("figure", {}) for cell in cells(path, "code")]
    captions = [figure.get("caption", "") for figure in figures]
    return "\n".join([*(cell.source for cell in cells(path, "markdown")), *captions])


def printed(path):
    """Give what the cells computed. The digits in a listing are not results."""
    computing = [cell for cell in shown_cells(path) if "book.show(" not in cell.source]
    outputs = [output for cell in computing for output in cell.outputs]
    return "\n".join(o.get("text") or o.data["text/plain"] for o in outputs).replace(
        "<Figure size", ""
    )


def numbers_in(text):
    return {
        float(digits.replace(",", "")) * (-1 if sign else 1)
        for sign, digits in NUMBER.findall(text)
    }


def unsupported(text, outputs, code=""):
    """List the numbers in `text` that are neither rounded outputs nor inputs typed in the code.

    Whole numbers up to 12 are let through, since the hand calculations use them. A number with no
    sign may match one of either sign, as in "falls by 0.3".
    """
    shown, typed, missing = numbers_in(outputs), numbers_in(code), []
    text = NOT_ESTIMATES.sub(" ", text)
    for found in NUMBER.finditer(text):
        digits = found[2].replace(",", "")
        size, half = float(digits), 0.5 * 10.0 ** -len(digits.partition(".")[2])
        if size in typed or (size <= 12 and "." not in digits):
            continue
        scales = (1, 100) if HUNDREDTHS.match(text, found.end()) else (1,)
        candidates = [abs(v) * scale for v in shown if v < 0 or not found[1] for scale in scales]
        if not any(abs(value - size) <= half * (1 + 1e-9) for value in candidates):
            missing.append(found[0])
    return missing


@pytest.mark.parametrize("path", [*CHAPTERS, APPENDIX], ids=lambda path: path.stem)
def test_numbers_in_the_prose_are_in_the_outputs(path):
    code = "\n".join(cell.source for cell in shown_cells(path))
    assert unsupported(prose(path), printed(path), code) == []


def test_the_check_on_numbers_can_fail():
    text, outputs = prose(CHAPTERS[0]), printed(CHAPTERS[0])
    known = unsupported(text, outputs)
    for right, wrong in [
        ("−0.1338", "−0.1339"),
        ("0.0083", "−0.0093"),
        ("1,519", "1,591"),
        ("9.3", "9.5"),
    ]:
        assert right in text
        assert set(unsupported(text.replace(right, wrong), outputs)) - set(known) == {wrong}
    assert unsupported("a slope of −0.25", "0.25") == ["−0.25"]


@pytest.mark.parametrize(
    "path", NOTEBOOKS + ANSWERS, ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_every_cell_was_run_in_order(path):
    """Nbval passes a notebook that has no stored outputs to compare."""
    counts = [cell.execution_count for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1))


@each_chapter
def test_a_chapter_has_figures_proofs_and_solved_exercises(path):
    text = prose(path)
    results = re.findall(r"```\{prf:(?:theorem|lemma|corollary)\}(.*?)\n```\n\n(.{14})", text, re.S)
    assert results
    for statement, following in results:
        assert following == "```{prf:proof}"
        names = re.findall(r"`([\w.]+)`", statement.partition("*In code:*")[2])
        assert names
        assert all(map(exists, names))
    assert text.count(":label: ex-") == text.count("```{solution} ex-") == 3
    drawn = [
        c for c in cells(path, "code") if any("image/png" in o.get("data", {}) for o in c.outputs)
    ]
    assert len(drawn) >= 2
    assert all(c.metadata.mystnb.figure.caption and c.metadata.mystnb.image.alt for c in drawn)


@each_chapter
def test_problems_are_answered_outside_the_book_and_only_there(path):
    text, answers = prose(path), prose(ROOT / "answers" / path.name)
    titles = re.findall(r"```\{exercise\} (.*)\n:label: prob-", text)
    headings = re.findall(r"^## (.*)", answers, re.MULTILINE)
    assert len(titles) == len(headings) == 4
    assert all(title in heading for title, heading in zip(titles, headings, strict=True))
    assert "```{solution} prob-" not in text
    assert "{cite" in text.partition("## Sources and further reading")[2]


def test_each_step_of_the_walk_mends_the_refusal_before_it():
    walk = printed(ROOT / "chapters" / "manual" / "own-data.ipynb")
    causes = ["skiprows=", "na_values=", "decimal=", "percent signs", "totals row", "normalize="]
    for cause, refusal in zip(causes, re.findall("Refused: .*", walk), strict=True):
        assert cause in refusal


def exists(name):
    owner, _, last = f"al.{name}".rpartition(".")
    found = functools.reduce(getattr, owner.split(".")[1:], al)
    return hasattr(found, last)


def test_the_guide_to_the_sources_is_complete_and_leads_somewhere():
    guide, book = GUIDE.read_text(), "\n".join(map(prose, CHAPTERS))
    first_cells = " ".join(re.findall(r"^\| ([G(][^|]*)\|", guide, re.M))
    assert all(f"G{i} " in first_cells for i in range(1, 17))
    assert all(f"({i})" in first_cells for i in range(1, 28))
    for label in re.findall(r"\{(?:prf:ref|eq)\}`(.*?)`", guide):
        assert f":label: {label}\n" in book or f"$$ ({label})" in book, label
    for label in re.findall(r"\{ref\}`(.*?)`", guide):
        assert f"({label})=\n" in book, label
    assert ".ipynb" not in guide  # The top of a chapter is too far from the result.
    for name in re.findall(r"(?<!\})`([\w.]+)`", guide):
        assert exists(name), name


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "chapters" / "manual" / "api.md").read_text()
    assert [
        name for name in al.__all__ if not re.search(rf"auto\w+:: (allocation\.)?{name}\b", page)
    ] == []


def public_functions():
    owners = [al, al.textbook, *filter(inspect.isclass, map(vars(al).get, al.__all__))]
    members = [member for owner in owners for member in vars(owner).values()]
    return [
        function
        for function in filter(inspect.isfunction, [*members, al.datasets.load])
        if function.__module__.startswith("allocation") and not function.__name__.startswith("_")
    ]


@pytest.mark.parametrize("function", public_functions(), ids=lambda f: f.__qualname__)
def test_an_entry_describes_each_of_its_arguments(function):
    arguments = inspect.getdoc(function).partition("Args:\n")[2].partition("\n\n")[0]
    expected = [name for name in inspect.signature(function).parameters if name != "self"]
    assert re.findall(r"^    (\w+): \S", arguments, re.M) == expected


def test_what_is_copied_from_the_api_page_runs(site, browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.goto((site / "chapters" / "manual" / "api.html").as_uri())
        page.wait_for_selector("button.copybtn", state="attached")
        copied = []
        for button in page.locator("button.copybtn").all():
            button.click()
            copied.append(page.evaluate("navigator.clipboard.readText()"))

    examples = [f for f in public_functions() if ">>>" in f.__doc__]
    (textbook_data,) = [code for code in copied if "import textbook" in code]
    assert len(set(copied)) == len(examples) + 1
    for code in copied:
        exec(f"{textbook_data}\n{code}" if "textbook." in code else code, {})


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_code_fits_a_desktop_page(path):
    lines = [line for cell in cells(path, "code") for line in cell.source.splitlines()]
    assert [line for line in lines if len(line) > COLUMNS] == []


def test_no_link_is_a_bare_number():
    pages = [*map(prose, NOTEBOOKS), *(p.read_text() for p in (ROOT / "chapters").rglob("*.md"))]
    assert re.findall(r"\[\d+\]\(.*?\)", "\n".join(pages)) == []


@pytest.fixture(scope="module")
def processes():
    """Give each chapter a fresh process, forked from one that has done the slow imports."""
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    return context


@pytest.mark.parametrize(
    ("chapter", "old", "new"),
    [
        (1, "log(totexp)", "log(income)"),
        (2, "totexp", "log(totexp)"),
        (3, "linux", "log(linux)"),
        (4, "log(totexp)", "log(income)"),
        (5, '"age', '"log(age)'),
        (6, "tenure", "female"),
        (7, "~ educ", "~ I(educ ** 2)"),
        (8, "consumption ~ income", "log(consumption) ~ log(income)"),
        # In a demand system the theory chooses the regressors, so these add the suggested trend.
        (9, '"controls": None', '"controls": "I(year - 1959)"'),
        (10, '"expenditure": "x_total"', '"expenditure": "x_total", "controls": "year"'),
        (11, "linux", "log(linux)"),
        (12, '"depth"', '"log(depth)"'),
        (13, '"controls": None', '"controls": "I(year - 1959)"'),
        (14, "log(gdp)", "urban"),
        (15, '"windows", ', ""),  # These are columns, and the data have no other to offer.
        (16, "age + sex", "age + transfers"),
    ],
)
def test_a_model_changed_in_one_place_carries_through(processes, tmp_path, chapter, old, new):
    """The same run gives each seeded problem a ten-digit student number."""
    script = "\n".join(cell.source for cell in shown_cells(CHAPTERS[chapter - 1]))
    (line,) = [line for line in script.splitlines() if old in line and MARKED.search(line)]
    changed, seeds = SEED.subn("seed = 9876543210", script.replace(line, line.replace(old, new)))
    assert seeds
    path = tmp_path / "chapter.py"
    path.write_text(f"import matplotlib\nmatplotlib.use('Agg')\n{changed}", encoding="utf-8")
    process = processes.Process(target=runpy.run_path, args=[str(path)])
    process.start()
    process.join()
    assert process.exitcode == 0


@each_chapter
def test_a_seed_follows_the_problem_that_mentions_it(path):
    shown = [cell for cell in nbformat.read(path, 4).cells if not is_removed(cell)]
    before_seeds = [one.source for one, two in itertools.pairwise(shown) if SEED.search(two.source)]
    assert before_seeds
    for text in before_seeds:
        box = " ".join(text.rpartition("```{exercise}")[2].split())
        assert ":label: prob-" in box
        assert "cell below" in box
        assert box.endswith("```")


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: path.stem)
def test_the_answers_take_a_seed_of_any_length(path):
    """Only default_rng does. The older generator, which pandas would use, stops at 2**32."""
    tree = ast.parse("\n".join(cell.source for cell in cells(path, "code")))
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    generators = [call for call in calls if ast.unparse(call.func) == "np.random.default_rng"]
    assert uses_of_seed(tree) == sum(map(uses_of_seed, generators)) > 0


def uses_of_seed(tree):
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    return sum(name.id == "seed" and isinstance(name.ctx, ast.Load) for name in names)


@pytest.mark.parametrize("name", al.datasets.NAMES)
def test_the_columns_of_a_data_set_can_be_looked_up(name):
    columns = list(al.datasets.load(name))
    entry = (ROOT / "data" / "README.md").read_text().partition(f"## {name}\n")[2]
    assert re.findall(r"`(\w+)`", re.search(r"Columns\n(.*?)\n\n", entry, re.S)[1]) == columns
    listed = re.search(rf"``{name}``: (.*?)\.", al.datasets.load.__doc__, re.S)[1]
    assert re.findall(r"\w+", listed) == columns


def test_the_readme_example():
    example = re.search(r"```pycon\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    test = doctest.DocTestParser().get_doctest(example, {}, "README", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(test)
    assert outcome == (0, 5)


def test_there_is_one_version():
    assert f"\nversion: {al.__version__}\n" in (ROOT / "CITATION.cff").read_text()
