"""The built site, driven in Chromium on this machine."""

import functools
import re
from urllib.parse import unquote, urlsplit

import matplotlib.pyplot as plt
import pytest
from playwright.sync_api import expect

from allocation import book

UNFOLD = """() => {
    document.querySelectorAll('article details').forEach(box => box.open = true);
    document.querySelectorAll('.toggle-hidden .toggle-button').forEach(button => button.click());
}"""
# Whatever passes the edge of a box, unless that box scrolls and a cue follows it.
CUT_OFF = """selector => [...document.querySelectorAll(selector)].filter(item => {
    const {left, right} = item.getBoundingClientRect();
    for (let box = item.parentElement; box; box = box.parentElement) {
        const overflow = getComputedStyle(box).overflowX, edge = box.getBoundingClientRect();
        if (overflow == 'visible' && box != document.body) continue;
        if (left > edge.left - 2 && right < edge.right + 2) continue;
        const cue = (box.closest('div.math') ?? box).nextElementSibling;
        const cued = cue?.checkVisibility() && cue.textContent.startsWith('Scroll sideways');
        return !(cued && /auto|scroll/.test(overflow) && left > edge.left - 2);
    }
}).map(item => item.parentElement.textContent)"""


def test_a_page(each_page, address, site):
    """Typesetting a page is slow, so one visit serves all three checks."""
    check_that_it_renders(each_page)
    check_that_its_links_lead_somewhere(each_page, address, site)
    if each_page.viewport_size["width"] < 500:
        check_that_no_formula_table_or_code_is_clipped(each_page)


def check_that_it_renders(page):
    if count := page.locator("article .math").count():
        expect(page.locator("article .math mjx-container")).to_have_count(count)
    assert page.locator("mjx-merror, mjx-mtext[style*='red']").all_inner_texts() == []
    assert page.evaluate(
        "[...document.querySelectorAll('article img')].every(i => i.naturalWidth && i.alt)"
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if page.viewport_size["width"] > 500:  # Only on a phone may a formula scroll.
        assert page.locator("div.math:has(+ .scroll-cue), .too-wide").all_text_contents() == []
    stops = "article mjx-container[tabindex='0']:not(div.math:has(+ .scroll-cue) *)"
    assert page.locator(stops).count() == 0
    toggles = page.locator("article :is(summary, .toggle-button)")
    names = toggles.evaluate_all("all => all.map(toggle => toggle.ariaLabel)")
    assert len(names) == len(set(names))
    assert not re.search(
        r"\$|\{(prf|cite|eq|numref)", " ".join(page.locator("article p").all_inner_texts())
    )


@functools.cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text()))


def check_that_its_links_lead_somewhere(page, address, site):
    for link in set(page.evaluate("[...document.links].map(a => a.href)")):
        if link.startswith(address):
            parts = urlsplit(link)
            target = site / parts.path[1:]
            assert target.is_file(), link
            assert not parts.fragment or unquote(parts.fragment) in anchors(target), link


def check_that_no_formula_table_or_code_is_clipped(page):
    page.add_style_tag(content="* { transition: none !important }")
    page.evaluate(UNFOLD)
    page.evaluate("async () => { for (const _ of 'abc') await new Promise(requestAnimationFrame) }")
    assert page.evaluate(CUT_OFF, "article mjx-math") == []
    assert page.evaluate(CUT_OFF, "article :is(tr, pre > span, .viewcode-block > span)") == []


def test_the_menu(page):
    page.goto("index.html")
    page.wait_for_url("**/chapters/index.html")
    if page.viewport_size["width"] < 500:
        page.locator("button.primary-toggle:visible").click()
    page.locator("nav.bd-links").get_by_text("9. Restrictions").click()
    expect(page.locator("article h1")).to_contain_text("Restrictions")


def test_solutions_unfold(page):
    page.goto("chapters/01-two-shares.html")
    solution, code = page.locator("div.solution").first, page.locator(".tag_hide-cell").first
    height = solution.bounding_box()["height"]
    expect(solution).to_have_class(re.compile("toggle-hidden"))
    solution.locator(".admonition-title").click()
    page.wait_for_function(
        "h => document.querySelector('div.solution').offsetHeight > h + 50", arg=height
    )
    expect(code.locator("pre")).to_be_hidden()
    code.locator("summary").click()
    expect(code.locator("pre")).to_contain_text("rsquared")
    expect(code.locator("pre")).to_be_visible()


@pytest.mark.parametrize("name", ["01-two-shares", "06-partialling-out", "07-omitted-variables"])
def test_a_slider_changes_its_picture(page, name):
    page.goto(f"chapters/{name}.html")
    shown = page.locator(".slider img:visible")
    before = shown.get_attribute("src")
    page.locator(".slider input").press("ArrowRight")
    expect(shown).to_have_count(1)
    assert shown.get_attribute("src") != before
    expect(page.locator(".slider output")).to_have_text(shown.get_attribute("data-value"))


@pytest.fixture
def slider(monkeypatch):
    shown = {}
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.update(bundle))
    book.slider(lambda _: plt.figure(figsize=(1, 1)), [0.25, 0.5, 0.75], "Slope", 1)
    return shown["text/html"]


def test_a_slider_speaks_its_value(page, slider):
    page.set_content(slider)
    control = page.get_by_role("slider", name="Slope", exact=True)
    expect(control).to_have_attribute("aria-valuetext", "0.5")
    control.press("ArrowRight")
    expect(control).to_have_attribute("aria-valuetext", "0.75")
    expect(page.get_by_text("run this cell")).to_be_hidden()


def test_a_slider_without_scripts_says_how_to_start_it(page, slider):
    page.set_content(re.sub(r' on\w+="[^"]*"', "", slider))
    expect(page.get_by_text("run this cell")).to_be_visible()
    expect(page.locator("input")).to_be_hidden()
    expect(page.locator("img:visible")).to_have_count(1)


@pytest.mark.parametrize("key", [None, "Enter"])
def test_a_figure_enlarges(page, key):
    page.goto("chapters/02-many-equations.html")
    figure, enlarged = page.locator("#fig-next-pound img"), page.locator("dialog[open] img")
    hint = page.locator("#fig-next-pound").get_by_text("Tap the figure")
    expect(hint).to_be_visible(visible=page.viewport_size["width"] < 500)
    figure.press(key) if key else figure.click()
    expect(enlarged).to_be_visible()
    assert enlarged.bounding_box()["width"] > max(750, figure.bounding_box()["width"])
    page.get_by_role("button", name="Close").click()
    expect(enlarged).to_have_count(0)


def test_the_dark_theme_prints_dark_text(page):
    page.emulate_media(color_scheme="dark")
    page.goto("chapters/02-many-equations.html")
    page.emulate_media(media="print")
    for selector in ("h1", "p", "pre span", "td"):
        expect(page.locator(f"article {selector}").first).to_have_css("color", "rgb(0, 0, 0)")


def test_only_notebooks_download(page):
    menu = page.locator(".article-header-buttons")
    page.goto("chapters/02-many-equations.html")
    expect(menu).not_to_contain_text(".pdf")
    page.goto("chapters/manual/notation.html")
    expect(menu.locator(".fa-download")).to_have_count(0)
