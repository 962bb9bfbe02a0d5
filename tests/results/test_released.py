"""Estimates that have been released stay as they were.

released.json holds what these calls gave at commit 288119b. Never refresh it from later code.
"""

import json
from pathlib import Path

import numpy as np
from cases import close, survey

import allocation as al


def estimates():
    data = survey().assign(tall=lambda d: d.z > 0)
    goods = data, ["a", "b", "c"], ["pa", "pb", "pc"]
    for estimator, options in (al.fractional_logit, {"weights": "w"}), (al.dirichlet, {}):
        fit = estimator("a + b + c ~ x * region + I(x**2) + log(spend) + tall", data, **options)
        yield f"{estimator.__name__} effects", fit.effects()
    quadratic = al.aids(*goods, "spend", quadratic=True)
    systems = {
        "translog": (al.translog(*goods), "allen"),
        "la_aids": (al.la_aids(*goods, "spend", absorb="region"), "hicksian"),
        "stone": (al.la_aids(*goods, "spend", index="stone"), "marshallian"),
        "aids": (quadratic, "hicksian"),
    }
    for place, at in {"sample": None, "row": 7, "frame": data.head(20)}.items():
        yield f"compensation, {place}", quadratic.compensation({"pa": 1.2}, at)
        for name, (fit, kind) in systems.items():
            yield f"{name} {kind}, {place}", fit.elasticities(kind, at)


def test_released_estimates_are_unchanged():
    released = json.loads(Path(__file__).with_name("released.json").read_text())
    found = dict(estimates())
    assert list(found) == list(released)
    for name, cells in released.items():
        close(np.ravel(found[name].estimate), cells, 1e-6, 1e-8)
