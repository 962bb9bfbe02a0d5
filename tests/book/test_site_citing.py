"""A reader can cite the book, and follow what it cites."""

import re
import subprocess

from playwright.sync_api import expect


def test_a_numbered_box_shows_its_link(page):
    page.goto("chapters/02-many-equations.html")
    for label, title in [
        ("thm-ols-adds-up", "Theorem 2.2"),
        ("ex-merging", "Exercise 2.1"),
        ("fig-next-pound", "Figure 2.1"),
        ("equation-eq-system", "(2.1)"),
    ]:
        expect(page.locator(f"#{label}")).to_contain_text(title)
        link = page.locator(f"#{label} a.headerlink[href='#{label}']")
        expect(link).to_be_visible()
        expect(link).to_have_css("opacity", "1")
        link.focus()
        expect(link).to_be_focused()
        link.click()
        assert page.url.endswith(f"#{label}")


def test_a_problem_is_called_one(site):
    names = []
    for path in site.glob("chapters/**/*.html"):
        text = path.read_text()
        names += re.findall(r'id="(ex|prob)-[^>]*>\s*<p[^>]*><span[^>]*>(\w+) \d+\.\d', text)
        names += re.findall(r"#(ex|prob)-[^>]*><span[^>]*>(\w+) \d+\.\d<", text)
    assert set(names) == {("ex", "Exercise"), ("prob", "Problem")}


def test_a_link_to_a_seeded_problem_shows_its_seed(page, settle):
    page.goto("chapters/01-two-shares.html#prob-two-own-sample")
    settle()
    box, cell = page.locator(":target"), page.locator(":target + .cell")
    expect(box).to_contain_text("cell below")
    expect(box.locator(".admonition-title")).to_be_in_viewport()
    expect(cell.get_by_text("Put your student number here")).to_be_in_viewport()


def test_a_citation_leads_to_its_marked_entry(page):
    page.goto("chapters/manual/citing.html")
    page.locator("article a[href*=bibliography]", has_text="1969").last.click()
    entry = page.locator(".citation:target")
    expect(entry).to_have_text(re.compile(r"^\s*Barten, A\. P\. \(1969\)\. Maximum"))
    expect(entry).to_be_in_viewport()
    expect(entry).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    surnames = [text.split()[0].strip(",") for text in page.locator(".citation").all_inner_texts()]
    assert surnames == sorted(surnames, key=str.lower)


def test_the_example_in_citing_exists(site):
    theorem = re.search(r"Theorem \d+\.\d+", (site / "chapters/manual/citing.html").read_text())[0]
    assert f'"caption-number">{theorem} <' in (site / "chapters/02-many-equations.html").read_text()


def test_bibtex_accepts_the_entry(page, program, tmp_path):
    page.goto("chapters/manual/citing.html")
    (tmp_path / "book.bib").write_text(page.locator(".highlight-bibtex pre").inner_text())
    (tmp_path / "paper.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{book}\n")
    log = subprocess.check_output([program("TeX", "bibtex"), "paper"], cwd=tmp_path, text=True)
    assert "Warning" not in log
