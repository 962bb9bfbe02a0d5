"""What the built site calls things. A reader's copy takes its numbers from here."""

import functools
from dataclasses import dataclass
from pathlib import Path

import appendix_numbers
from bs4 import BeautifulSoup

HEADINGS = ["h1", "h2", "h3", "h4"]


@dataclass(frozen=True)
class Target:
    """Something to refer to: its page, and a name such as "Theorem 2.2"."""

    page: str
    name: str
    number: str = ""  # Given for a section that is cited by its number.


def plain(element):
    return " ".join(element.get_text().split()).removesuffix("#")


class Site:
    """The pages in a folder of HTML. `labels` gives each label's page and anchor."""

    def __init__(self, folder: Path, pages, notebooks, labels):
        self.notebooks, self.labels = notebooks, labels
        self.articles = {
            page: BeautifulSoup(
                (folder / f"{page}.html").read_text("utf-8"), "html.parser"
            ).find("article")
            for page in pages
        }

    @functools.cached_property
    def _numbered(self):
        found = {}
        for page, article in self.articles.items():
            for number in article.select(".caption-number, .eqno"):
                label = number.find_parent(id=True)["id"].removeprefix("equation-")
                found[label] = Target(page, plain(number))
            for anchor in article.select(".listing > [id]"):
                found[anchor["id"]] = Target(page, anchor["id"])
        return found

    def target(self, label):
        """Whatever has no number of its own is known by the heading that follows it."""
        if label in self._numbered:
            return self._numbered[label]
        page, anchor = self.labels[label]
        heading = self.articles[page].find(id=anchor).find_next(HEADINGS)
        number = heading.select_one(".section-number")
        by_number = number and page == appendix_numbers.PAGE
        cited_as = plain(number).rstrip(".") if by_number else ""
        return Target(page, heading.find(string=True, recursive=False), cited_as)

    def title(self, page):
        return plain(self.articles[page].h1)

    def headings(self, page):
        """Give the page's headings as shown, with their numbers."""
        numbers = (
            heading.select_one(".section-number")
            for heading in self.articles[page].find_all(HEADINGS)
            if not heading.find_parent(class_="cell")
        )
        return [plain(number) if number else "" for number in numbers]

    def citations(self, page):
        """Give the text of each citation on a page, in order."""
        return [plain(span) for span in self.articles[page].select(".bibtex-citation")]

    def references(self, page):
        """Give the entries of the bibliography that a page cites."""
        links = self.articles[page].select(".bibtex-citation a[href]")
        cited = {link["href"].partition("#")[2] for link in links}
        bibliography = self.articles["chapters/manual/bibliography"]
        entries = bibliography.find_all(id=cited.__contains__)
        return [_as_markdown(entry) for entry in entries]


def _as_markdown(entry):
    text = plain(entry)
    for emphasis in entry.find_all("em"):
        text = text.replace(plain(emphasis), f"*{plain(emphasis)}*", 1)
    return text
