"""A search leads to a passage."""

import re

import pytest
from playwright.sync_api import expect

from allocation import book

desktop = pytest.mark.parametrize("page", ["desktop"], indirect=True)


@pytest.mark.parametrize("query", ["3SLS", "singular", "Engel", "Frisch-Waugh-Lovell"])
def test_a_search_brings_its_match_into_view(page, query):
    page.goto("chapters/manual/citing.html")
    page.locator(".search-button__button:visible").first.click()
    page.locator("input[type=search]:visible").first.fill(query)
    page.keyboard.press("Enter")
    page.locator("#search-results li a").first.click()
    page.wait_for_url("**/chapters/**")
    match = page.locator("article mark").first
    expect(match).to_contain_text(query.split("-")[0], ignore_case=True)
    expect(match).to_be_in_viewport()


def test_the_reader_keeps_their_place_after_a_search(page, settle):
    page.goto("search.html?q=merging turns")
    page.locator("#search-results li a").first.click()
    page.wait_for_url("**/chapters/**")
    settle()
    expect(page.locator("article mark").first).to_be_in_viewport()
    place = page.locator("#thm-ols-adds-up .admonition-title")
    place.evaluate("title => title.scrollIntoView({block: 'center', behavior: 'instant'})")
    permalink = place.locator(".headerlink").evaluate("link => link.href")

    page.reload()
    settle()
    expect(place).to_be_in_viewport()
    page.goto("chapters/manual/citing.html")
    page.go_back()
    settle()
    expect(place).to_be_in_viewport()
    assert permalink.endswith(".html#thm-ols-adds-up")


@desktop
def test_search_knows_the_words_that_students_use(page):
    page.goto("search.html?q=Frisch-Waugh-Lovell")
    expect(page.locator("#search-results li a").first).to_contain_text("Theorem 6.")

    def places(query):
        return page.evaluate("query => Search.find(query).map(found => found.place)", query)

    for query, chapter in [("FWL", "6. "), ("idempotent", "6. "), ("endogeneity", "5. ")]:
        assert places(query)[0].startswith(chapter), query
    for query in ("heteroscedasticity", "multicollinearity"):
        assert any(place[0].isdigit() for place in places(query)), query
    assert places("heteroskedasticity") == places("heteroscedasticity")


def test_hidden_notes_stay_out_of_the_search(site):
    assert book.NOTE in (site / "chapters" / "06-partialling-out.html").read_text()
    assert book.NOTE not in (site / "_static" / "passages.js").read_text()


def test_previews_are_readable(page):
    page.goto("search.html?q=singular")
    results = page.locator("#search-results")
    expect(results.locator("mjx-container").first).to_be_visible()
    expect(results).not_to_contain_text(re.compile(r"\\[a-z(]"))


def test_a_match_in_a_solution_unfolds(page):
    page.goto("search.html?q=merging turns")
    page.locator("#search-results li a").first.click()
    expect(page.locator(".solution mark").first).to_be_in_viewport()


@pytest.mark.parametrize("query", ["zzyzx", "<b>(*"])
def test_an_odd_query_gets_an_answer(page, query):
    page.goto(f"search.html?q={query}")
    expect(page.locator("#search-results")).to_contain_text(f"match “{query}”")
