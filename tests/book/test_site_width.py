"""Tables and menus on a narrow screen. test_site.py checks that no page is clipped."""

import pytest
from playwright.sync_api import expect

phone = pytest.mark.parametrize("page", ["phone"], indirect=True)


@phone
def test_row_labels_stay_in_view(page):
    page.goto("chapters/05-instruments.html")
    table = page.locator("table.dataframe").filter(has_text="transport").first
    last = table.locator("tbody tr").first.locator("td").last
    expect(page.locator(".scroll-cue").first).to_be_attached()
    last.scroll_into_view_if_needed()
    expect(last).to_be_in_viewport(ratio=0.9)
    expect(table.locator("tbody th").first).to_be_in_viewport(ratio=0.9)


@phone
def test_contents_closes_on_the_section_picked(page):
    page.goto("chapters/02-many-equations.html")
    page.locator("button.secondary-toggle").tap()
    page.locator("dialog[open]").get_by_text("Engel curves").tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#engel-curves h2")).to_be_in_viewport()
