"""The library installs without the book's tools, and the archive's notebooks run with it."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(
    path.relative_to(ROOT)
    for path in ROOT.glob("chapters/**/[!.]*.ipynb")
    if ".ipynb_checkpoints" not in path.parts
)
CHECK = """
import importlib.util, sys, allocation as al, allocation.book
assert al.__file__.startswith(sys.prefix) and not importlib.util.find_spec("jupyter_book")
print(sum(len(al.datasets.load(name)) for name in al.datasets.NAMES))
print(al.ols("sand + silt + clay ~ depth", al.datasets.load("arctic_lake")).nobs)
"""


def run(*command, cwd):
    clean = {
        k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV", "MPLBACKEND")
    }
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def uv(program):
    return os.environ.get("UV") or program("uv", "uv")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in ("allocation", "data"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(uv, requirement, folder, *options):
    """Make an environment that holds only the requirement, and return its folder of programs."""
    environment = folder / ".venv"
    run(uv, "venv", "--python", sys.executable, environment, cwd=folder)
    # Without --python, a uv started as `python -m uv` would install into that Python.
    run(uv, "pip", "install", "--python", environment, *options, requirement, cwd=folder)
    programs = environment / ("Scripts" if os.name == "nt" else "bin")
    rows = sum(len(path.read_text().splitlines()) - 1 for path in ROOT.glob("data/*.csv"))
    assert run(programs / "python", "-c", CHECK, cwd=folder).split() == [str(rows), "39"]
    return programs


def test_installing_from_git(uv, program, source, tmp_path):
    git = (program("Git", "git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *words, cwd=source)
    install(uv, f"git+{source.as_uri()}", tmp_path)


@pytest.fixture(scope="module")
def unpacked(uv, site, tmp_path_factory):
    """Do as the landing page says, in an empty environment."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.unpack_archive(site / "allocation-models.zip", folder)
    folder = folder / "allocation-models"
    landing = BeautifulSoup((site / "chapters" / "index.html").read_text(), "html.parser")
    *command, requirement = shlex.split(landing.select_one(".highlight-bash").get_text())
    assert command == ["python", "-m", "pip", "install"]
    assert requirement.startswith("./")  # By name, pip would fetch a stranger's package.
    return folder, install(uv, requirement, folder, "--compile-bytecode")


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_from_the_archive_runs(unpacked, notebook):
    folder, programs = unpacked
    run(programs / "jupyter-execute", notebook.relative_to("chapters"), cwd=folder)
