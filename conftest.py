"""Settings for the notebooks and the docstring examples."""

import doctest

import matplotlib
import pytest

from allocation import textbook

matplotlib.use("Agg")
collect_ignore = ["chapters/_ext", "tests/benchmarks"]


def pytest_configure(config):
    config.option.nbval_sanitize_with = str(config.rootpath / "tests" / "nbval.cfg")


@pytest.fixture(autouse=True)
def _textbook_data(request, doctest_namespace):
    """Give the examples in `textbook` the small data set that its module docstring defines."""
    if request.path.parent.name == "textbook":
        for example in doctest.DocTestParser().get_examples(textbook.__doc__):
            exec(example.source, doctest_namespace)
