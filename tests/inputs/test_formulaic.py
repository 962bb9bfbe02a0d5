"""What the library assumes of formulaic. Run these before raising the cap on its version."""

import inspect

import numpy as np
import pandas as pd
import pytest
from cases import close, survey
from formulaic import Formula, ModelSpec, model_matrix
from formulaic.materializers import PandasMaterializer
from formulaic.parser.algos.tokenize import tokenize
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval

from allocation.inputs import formula, scope
from allocation.inputs.materializer import Materializer


def test_tokens_tell_numbers_from_names_and_operators():
    kinds = [(token.kind.value, token.token) for token in tokenize("(x + log(z))**2")]
    assert kinds == [
        ("context", "("),
        ("name", "x"),
        ("operator", "+"),
        ("python", "log(z)"),
        ("context", ")"),
        ("operator", "**"),
        ("value", "2"),
    ]


def test_terms_stay_in_the_order_written():
    parsed = Formula("y ~ x:z + log(w)", _ordering="none").rhs
    methods = [[factor.eval_method.value for factor in term.factors] for term in parsed]
    assert methods == [["literal"], ["lookup", "lookup"], ["python"]]


def test_a_transform_keeps_what_it_learnt_in_the_state():
    state = {}
    stateful_eval("center(x)", TRANSFORMS | {"x": pd.Series([1.0, 3.0])}, None, state, None)
    close(stateful_eval("center(x)", TRANSFORMS | {"x": pd.Series([9.0])}, None, state, None), 7)


@pytest.mark.parametrize("name", scope.BASES)
def test_a_basis_takes_its_size_as_the_second_argument(name):
    matrix = model_matrix(f"{name}(x, 5) - 1", survey())
    assert matrix.shape[1] == 5


@pytest.mark.parametrize(
    "right", ["region + region:x", "C(g, Sum) + bs(x, df=4):z", "poly(x, 2) * C(g > 5)"]
)
def test_evaluating_and_then_encoding_gives_formulaics_own_matrix(right):
    data, spec = survey(), ModelSpec(Formula(right), na_action="ignore")
    maker, columns = Materializer(60, {}), {name: v.to_numpy() for name, v in data.items()}
    values = maker.evaluate(formula.factors(spec.formula), columns, spec)
    parts = maker.encode(spec, values)[0].values()
    ours = pd.DataFrame({name: column for part in parts for name, column in part.items()})
    pd.testing.assert_frame_equal(ours, model_matrix(right, data).__wrapped__, check_dtype=False)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("_lookup", ["name"]),
        ("_evaluate", ["expr", "metadata", "spec"]),
        ("_evaluate_factor", ["factor", "spec", "drop_rows"]),
    ],
)
def test_the_private_methods_that_are_used_keep_their_arguments(method, arguments):
    assert [*inspect.signature(getattr(PandasMaterializer, method)).parameters][1:] == arguments


def test_a_factor_is_evaluated_once_and_encoding_uses_that_value():
    spec = ModelSpec(Formula("log(x) - 1"))
    maker = PandasMaterializer(pd.DataFrame({"x": [1.0, 1.0]}), {"log": lambda x: x + next(calls)})
    calls = iter([5, 7])
    maker._evaluate_factor(spec.formula[0].factors[0], spec, set())
    close(maker.get_model_matrix(spec), [[6], [6]])


def test_a_spec_records_the_categories_and_each_terms_columns():
    spec = model_matrix("x + region", survey()).model_spec
    assert [*spec.encoder_state["region"][1]["categories"]] == ["north", "south", "west"]
    assert [len(part.columns) for part in spec.structure] == [1, 1, 2]
    assert [part.term for part in spec.structure] == [*spec.formula]


def test_an_earlier_term_claims_its_dummies_first():
    for right, widths in [("x + x:region", [1, 1, 2]), ("x:region", [1, 3])]:
        spec = model_matrix(Formula(right, _ordering="none"), survey()).model_spec
        assert [len(part.columns) for part in spec.structure] == widths


def test_our_materializer_does_not_replace_formulaics_own():
    assert PandasMaterializer.for_data(survey()) is PandasMaterializer


def test_the_faults_that_are_worked_around_are_still_there():
    assert TRANSFORMS["exp10"](np.array(2.0)) != 100
    assert "sqrt" not in TRANSFORMS
