"""A reader goes from a theorem to its code, and from the API to the source and back."""

import functools
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from playwright.sync_api import expect

from allocation import book, textbook

API = "chapters/manual/api.html"


@functools.cache
def article(path):
    return BeautifulSoup(path.read_text(), "html.parser").article


def follow(site, start, link):
    """Give the page and the element that a link on the page `start` leads to."""
    address = urlsplit(urljoin(start, link["href"]))
    return address.path, article(site / address.path).find(id=address.fragment)


def test_a_theorem_leads_to_its_listing(page):
    page.goto("chapters/02-many-equations.html")
    page.locator("#thm-ols-adds-up").get_by_role("link", name="textbook.ols", exact=True).click()
    listing = page.locator(".listing:has(:target) pre")
    expect(listing).to_be_in_viewport(ratio=0.9)
    expect(listing).to_contain_text("inv(X.T @ X) @ X.T @ Y")
    expect(listing.locator(".k").first).to_have_text("def")  # Highlighted as a keyword.
    expect(page.locator("article")).not_to_contain_text("book.show")


def test_every_function_is_on_the_site_outside_any_fold_or_cell(site):
    pages = map(article, site.glob("chapters/*.html"))
    listings = [listing for page in pages for listing in page.select(".listing pre")]
    expected = [book.listing(getattr(textbook, name)) for name in textbook.__all__]
    assert sorted(listing.get_text().strip() for listing in listings) == sorted(expected)
    for listing in listings:
        assert not listing.find_parent("details")
        assert not listing.find_parent(class_=["cell", "solution", "dropdown"])


def test_every_entry_links_to_its_source_and_back(site):
    entries = article(site / API).select("dl.py:not(.attribute) > dt[id]")
    assert len(entries) > len(textbook.__all__)
    for entry in entries:
        link = entry.select_one("a:has(.viewcode-link)")
        assert link, entry["id"]
        page, source = follow(site, API, link)
        assert entry["id"].rpartition(".")[2] in source.get_text()
        assert follow(site, page, source.select_one(".viewcode-back")) == (API, entry)


def test_every_textbook_entry_links_to_a_chapter(site):
    for name in textbook.__all__:
        entry = article(site / API).find(id=f"allocation.textbook.{name}").find_next("dd")
        links = entry.select("a[href^='../']")
        assert links, name
        assert all(follow(site, API, link)[1] for link in links), name


def test_source_pages_stay_out_of_the_search(site):
    assert '"page": "_modules' not in (site / "_static" / "passages.js").read_text()
