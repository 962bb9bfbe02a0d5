"""The text of a formula, parsed into formulaic's terms.

In `x + log(z):g` the terms are `x` and `log(z):g`, and the second has the factors `log(z)` and `g`.
"""

import ast
import functools
import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import formulaic
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term, Token

from ..errors import AllocationError, quote

Terms = tuple[Term, ...]
INTERCEPT: Term = formulaic.Formula("1")[0]
QUOTED_NAME = re.compile(r"`([^`]+)`|\bQ\((['\"])(.+?)\2\)")
ALIAS = re.compile(r"_quoted_([0-9a-f]+)_")
POWERS, PRODUCTS = ("**", "^"), ("*", ":", "/")


def parse(formula: object, absorb: Any = None) -> tuple[Terms, Terms, Any]:
    """Split "a + b ~ x | g" into its left terms, its right terms and what to absorb."""
    sides = _parse(formula) if isinstance(formula, str) else ()
    if len(sides) not in (2, 3) or not sides[0]:
        raise AllocationError("A formula is a string with two sides, such as 'a + b + c ~ x + z'.")
    if len(sides) == 3 and absorb is not None:
        raise AllocationError("Name the absorbed columns after | or in absorb=, and not in both.")
    return sides[0], sides[1], variables(factors(sides[2])) if len(sides) == 3 else absorb


def parse_side(keyword: str, given: object) -> Terms:
    """Read the terms of a keyword such as controls="x + z", or a list of such terms."""
    if isinstance(given, list | tuple) and all(isinstance(term, str) for term in given):
        given = " + ".join(given) or "1"
    sides = _parse(given) if isinstance(given, str) else ()
    if len(sides) != 1:
        raise AllocationError(f"With a formula, {keyword}= is a string of terms, such as 'x + z'.")
    return sides[0]


@functools.lru_cache(maxsize=256)
def _parse(text: str) -> tuple[Terms, ...]:
    code = QUOTED_NAME.sub(lambda found: alias(found[1] or found[3]), text)
    try:
        tokens = [token for token in tokenize(code) if token.kind]
        _refuse_arithmetic(tokens, text)
        parsed = formulaic.Formula(code, _ordering="none")
    except AllocationError:
        raise
    except Exception as error:  # Formulaic lets Python's own syntax errors through.
        reason = written(str(error)).split("\n")[0]
        raise AllocationError(
            f"Cannot read the formula '{text[:200]}': "
            f"{'List the terms by name.' if '`.`' in reason else reason} "
            "Names with spaces or symbols go in `backticks`."
        ) from error
    sides = [parsed]
    if hasattr(parsed, "lhs"):
        sides = [parsed.lhs, *(parsed.rhs if isinstance(parsed.rhs, tuple) else [parsed.rhs])]
    if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
        return ()
    return tuple(map(tuple, sides))


def _refuse_arithmetic(tokens: list[Token], text: str) -> None:
    """In a formula, operators act on sets of terms, and x**2 or x/100 would quietly be x."""
    words = ["", *(token.token for token in tokens), ""]
    end_of_left = next((i for i, word in enumerate(words) if word.startswith("~")), 0)
    for i, token in enumerate(tokens, start=1):
        before, word, after = words[i - 1 : i + 2]
        if "|" in words[:i] and token.kind.value != "name" and word not in ("+", "|"):
            raise AllocationError(
                f"After | come only the names of columns, joined by +, and '{word}' is not one. "
                "To absorb something else, such as each pair of two labels, make it a column first."
            )
        if token.kind.value == "value":
            is_intercept = word in ("0", "1") and before not in PRODUCTS and after not in PRODUCTS
            misread = not (is_intercept or before in POWERS)
        elif word in POWERS:
            misread = i < end_of_left or not _ends_with_sum_of_terms(words[:i])
        else:
            on_left = i < end_of_left and token.kind.value == "operator" and word != "+"
            misread = on_left or (word in PRODUCTS and before == after)
        if misread:
            raise AllocationError(
                f"In '{text[:200]}', '{word}' would not do arithmetic. "
                "Put arithmetic inside I(), as in I(x**2) or I(food / income)."
            )


def _ends_with_sum_of_terms(words: list[str]) -> bool:
    """Recognise (a + b), whose square means its terms and their interactions."""
    depth, inside = 0, set()
    for word in reversed(words):
        depth += (word == ")") - (word == "(")
        if depth == 0:
            break
        inside.add(word)
    return "+" in inside and not inside & {"-", "0", "1"}


def alias(name: str) -> str:
    """Give a column a Python identifier. Formulaic's own would confuse "t ($)" with "t (%)"."""
    return name if name.isascii() and quote(name) == name else f"_quoted_{name.encode().hex()}_"


def written(text: str) -> str:
    """Restore the caller's names, in backticks if inside a call."""

    def original(found: re.Match[str]) -> str:
        name, before = bytes.fromhex(found[1]).decode(), text[: found.start()]
        return quote(name) if before.count("(") > before.count(")") else name

    return ALIAS.sub(original, text)


def term_name(term: Term) -> str:
    """Write a term as the caller did."""
    return ":".join(written(factor.expr) for factor in factors([term])) or "Intercept"


def common_terms(first: Terms, second: Terms) -> list[str]:
    """Name the terms that two sets share, whatever the order of their factors."""
    return [term_name(term) for term in second if term in first]


def main_effects_first(terms: Terms) -> Terms:
    """Order terms so that an interaction gets only the dummies that its main effects leave."""
    return tuple(sorted(terms, key=lambda term: term.degree))


def factors(terms: Iterable[Term]) -> list[Factor]:
    """List the distinct factors of some terms. The intercept has none."""
    return list(dict.fromkeys(f for term in terms for f in term.factors if f.expr != "1"))


def is_column(factor: Factor) -> bool:
    """Tell a bare name from an expression."""
    return factor.eval_method is Factor.EvalMethod.LOOKUP


def of_columns(names: Iterable[str]) -> Terms:
    """Make each of some columns a term."""
    return tuple(Term([Factor(alias(name), eval_method="lookup")]) for name in names)


def variables(some: Iterable[Factor]) -> list[str]:
    """List the names that some factors read."""
    return list(dict.fromkeys(name for factor in some for name in names_in(factor.expr).variables))


class Names(NamedTuple):
    """The names that a factor reads, those of them that it treats as numbers, and its calls."""

    variables: list[str]
    numbers: set[str]
    functions: set[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: str) -> Names:
    """Formulaic's own list misses `day` in (day - start).dt.days."""
    nodes = list(ast.walk(ast.parse(code)))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names = [node for node in nodes if isinstance(node, ast.Name) and node.id not in local]
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    as_labels = [operand for node in nodes for operand in _label_operands(node)]
    read = {node: written(node.id) for node in names if node not in called}
    numbers = {name for node, name in read.items() if node not in as_labels}
    return Names(list(read.values()), numbers, {node.id for node in names if node in called})


def is_arithmetic(code: str, functions: Collection[str]) -> bool:
    """Tell whether some code only does arithmetic and comparisons, and calls these functions."""
    kinds = (ast.Name, ast.Constant, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call)
    parts = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.expr)]
    is_plain = all(isinstance(node, kinds) for node in parts) and "@" not in code
    return is_plain and names_in(code).functions <= {*functions}


def _label_operands(node: ast.AST) -> list[ast.expr]:
    """Find what this piece of code treats as labels, as C(g), g.map(...) and g == "01" do."""
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[first, *_]):
            return [first]
        case ast.Attribute(value=owner) | ast.Subscript(value=owner):
            return [owner]
        case ast.Compare(left=left, comparators=[ast.Constant(value=str())]):
            return [left]
        case ast.Compare(left=ast.Constant(value=str()), comparators=right):
            return right
    return []
