"""The whole book prints, with every reference resolved and nothing past the margin."""

import re
import subprocess

from allocation import book, textbook


def test_the_pdf(program, build):
    for name in ("xelatex", "latexmk"):
        program("TeX", name)
    pdftotext = program("Poppler", "pdftotext")
    folder = build("pdflatex") / "latex"
    text = subprocess.check_output([pdftotext, folder / "allocation-models.pdf", "-"], text=True)
    for landmark in ("Theorem 1.1", "Figure 1.2", "Exercise 12.3", "API reference", "Zellner"):
        assert landmark in text
    assert "??" not in text
    assert text.count("Answer on page") == 48
    assert text.index("Problem 16.7") < text.index("Merging turns")  # From an answer in chapter 2.
    running = " ".join(text.split())
    assert "section A.2" in running
    assert "weights, absorb – As for ols" in running
    assert "Adding an estimator" not in running
    assert "Shown here: stage = 1." in running
    assert re.findall(r"Exercise \d+\.[4-7]|Problem \d+\.[1-3]\b", running) == []
    assert "Theorem A.4 (Aitken)" in text
    assert re.search(r"^Barten, A\. P\. \(1969\)\. Maximum", text, re.MULTILINE)
    assert not re.search(r"^\[\d+\]", text[text.rindex("Aitchison, J.") :], re.MULTILINE)

    # Without -raw, Poppler may read a listing's aligned comments as a second column.
    command = [pdftotext, "-raw", folder / "allocation-models.pdf", "-"]
    pages = ["".join(p.split()) for p in subprocess.check_output(command, text=True).split("\f")]
    labels = (folder / "allocation-models.aux").read_text()
    for name in textbook.__all__:
        assert f":code-{name}}}" in labels, f"links to {name} lead nowhere"
        listing = "".join(book.listing(getattr(textbook, name)).split())
        assert any(listing in page for page in pages), f"{name} is not whole on one page"

    log = (folder / "allocation-models.log").read_text(errors="replace")
    assert (
        re.findall(r".*(?:Missing character|[Rr]eference .* undefined|multiply defined).*", log)
        == []
    )
    overruns = re.findall(r"Overfull \\[hv]box \(([\d.]+)pt.*", log)
    assert [points for points in overruns if float(points) > 2] == []
