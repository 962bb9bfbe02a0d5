"""Settings for the workers, the notebooks and the docstring examples."""

import doctest
import os
from pathlib import Path

import matplotlib
import pytest

from allocation import textbook

matplotlib.use("Agg")
collect_ignore = ["chapters/_ext", "tests/benchmarks"]

# These start first, so that no worker is left with a long file at the end. The first two build the
# PDF and the site side by side.
LONGEST = [
    "test_pdf.py",
    "test_site.py",
    "test_install.py",
    "test_chapters.py",
    "test_sizes.py",
    "test_crossed.py",
    "test_coverage.py",
]


def pytest_configure(config):
    config.option.nbval_sanitize_with = str(config.rootpath / "tests" / "nbval.cfg")
    # Workers and kernels inherit these. With a worker on every core, more threads only compete.
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers(config):
    """A file goes whole to one worker, so for a single file start none."""
    paths = {Path(argument.partition("::")[0]) for argument in config.args}
    return 0 if len(paths) == 1 and paths.pop().is_file() else None


def pytest_collection_modifyitems(items):
    rank = {name: place for place, name in enumerate(LONGEST)}
    items.sort(key=lambda item: rank.get(item.path.name, len(rank)))


@pytest.fixture(autouse=True)
def _textbook_data(request, doctest_namespace):
    """Give the examples in `textbook` the small data set that its module docstring defines."""
    if request.path.parent.name == "textbook":
        for example in doctest.DocTestParser().get_examples(textbook.__doc__):
            exec(example.source, doctest_namespace)
