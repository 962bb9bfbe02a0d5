"""What `help` and the API reference show of each public function and method."""

import inspect
import pydoc

import pytest

import allocation as al

EXPORTED = {name: getattr(al, name) for name in al.__all__}
FUNCTIONS = {name: value for name, value in EXPORTED.items() if inspect.isfunction(value)}
METHODS = {
    f"{owner}.{name}": member
    for owner, value in EXPORTED.items()
    if inspect.isclass(value)
    for name, member in vars(value).items()
    if inspect.isfunction(member) and not name.startswith("_")
}
PUBLIC = FUNCTIONS | METHODS | {"datasets.load": al.datasets.load}


@pytest.mark.parametrize("name", PUBLIC)
def test_it_says_what_it_returns_after_its_arguments(name):
    _, heading, after = inspect.getdoc(PUBLIC[name]).partition("\nReturns:\n    ")
    assert heading
    assert "Args:" not in after


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_names_its_theorem(name):
    assert ":prf:ref:`thm-" in FUNCTIONS[name].__doc__


@pytest.mark.parametrize("name", PUBLIC)
def test_help_shows_a_short_signature(name):
    """NumPy's ArrayLike, if written out, takes thousands of characters."""
    shown = pydoc.plaintext.document(PUBLIC[name])
    signature = shown[: shown.index(inspect.getdoc(PUBLIC[name]).splitlines()[0])]
    assert (
        len(" ".join(signature.split())) < 40 * len(inspect.signature(PUBLIC[name]).parameters) + 60
    )
