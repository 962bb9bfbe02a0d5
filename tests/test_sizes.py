"""A quick part of `benchmarks/sizes.py`: tests seldom reject a truth, and do find an effect."""

import numpy as np
import pytest
import sizes

from allocation.core import ar1_tests, bootstrap
from allocation.results import portmanteau

CONVENTIONS = (", hc0", ", hc1", ", cr1", ", nw", ", ml")


@pytest.fixture(autouse=True)
def _fewer_draws(monkeypatch):
    for module in (ar1_tests, bootstrap, portmanteau):  # A test at 5% is as accurate with 99.
        monkeypatch.setattr(module, "DRAWS", 99)


def by_default(name, effect, samples):
    found = sizes.rates(name, effect, samples)
    return found[~found.index.str.endswith(CONVENTIONS)]


@pytest.mark.parametrize("name", sizes.DESIGNS)
def test_true_hypotheses(name):
    _, limit, samples = sizes.DESIGNS[name]
    samples //= 10
    noise = np.sqrt(limit * (1 - limit) / samples)
    assert by_default(name, 0, samples).max() <= limit + 3 * noise


@pytest.mark.parametrize("name", sizes.DESIGNS)
def test_plain_effects(name):
    assert by_default(name, 1, 8).min() > 0.5


def test_the_conventions_do_reject_too_often():
    assert sizes.rates("a_reform_in_two_of_48_states", 0, 100)["one, cr1"] > 0.2
