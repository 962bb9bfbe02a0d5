"""Displays, tables and menus on a narrow screen. test_site.py checks that no page is clipped."""

import pytest
from playwright.sync_api import expect

phone = pytest.mark.parametrize("page", ["phone"], indirect=True)


def test_a_display_breaks_only_in_a_narrow_window(page, settle):
    page.goto("chapters/15-dynamics.html")
    settle()
    second_line = page.locator("#equation-eq-error-correction mjx-mtr").nth(1)
    narrow = page.viewport_size["width"] < 500
    expect(second_line).to_be_attached(attached=narrow)
    page.set_viewport_size({"width": 1280 if narrow else 360, "height": 800})
    expect(second_line).to_be_attached(attached=not narrow)
    expect(page.locator("#equation-eq-error-correction mjx-mtr").first).to_be_visible()


@phone
@pytest.mark.parametrize(
    ("name", "label"),
    [("02-many-equations", "eq-ols-covariance"), ("06-partialling-out", "eq-beta-one")],
)
def test_a_number_hides_none_of_its_formula(page, settle, name, label):
    page.goto(f"chapters/{name}.html")
    settle()
    display = page.locator(f"#equation-{label}")
    formula, window, number = (
        display.locator(part).bounding_box() for part in ("mjx-math", "mjx-container", ".eqno")
    )
    assert formula["x"] + formula["width"] <= window["x"] + window["width"] + 1
    assert number["y"] >= formula["y"] + formula["height"]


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
