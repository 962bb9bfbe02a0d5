"""Linear expressions in named quantities. They are parsed, never evaluated as Python."""

import math
import re
from collections.abc import Sequence

from ..errors import AllocationError, nearest

# Maps the position of a name to its multiplier; the constant sits under CONSTANT.
Linear = dict[int, float]
CONSTANT = -1

NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
OPERATOR = re.compile(r"==?|[-+*/();]|(?<![0-9]),|,(?![0-9])")
DEEPEST = 50


def _squeeze(text: str) -> str:
    """Drop backticks and the spaces that carry no meaning."""
    words = " ".join(text.replace("`", "").replace("\N{MINUS SIGN}", "-").split())
    return re.sub(r" ?([^\w .]) ?", r"\1", words)


def combine(first: Linear, second: Linear, multiplier: float) -> Linear:
    """Return first + multiplier × second."""
    return first | {key: first.get(key, 0) + multiplier * value for key, value in second.items()}


class Parser:
    """Reads sums, multiples and brackets of the given names."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.positions: dict[str, int | None] = {}
        for position, name in enumerate(map(_squeeze, names)):
            self.positions[name] = None if name in self.positions else position
        self.widths = sorted({len(name) for name in self.positions if name}, reverse=True)
        self.text = ""
        self.tokens: list[str | Linear] = []

    def expression(self, text: str) -> Linear:
        """Read one expression, such as "income - tax"."""
        self._scan(text)
        value = self._sum(0)
        if self.tokens:
            raise self._error("it is not one linear expression")
        return value

    def equations(self, text: str) -> list[Linear]:
        """Read equations as expressions that equal zero; "a = b = 0" gives two."""
        self._scan(text)
        differences = []
        while True:
            sides = [self._sum(0)]
            while self._take("=", "=="):
                sides.append(self._sum(0))
            if self.tokens and not self._take(",", ";"):
                raise self._error("an operator is missing, or a bracket has no partner")
            if len(sides) == 1 or all(set(side) == {CONSTANT} for side in sides):
                raise self._error(f"write an equation, such as '{self.names[-1]} = 0'")
            differences += [self._finite(combine(side, sides[-1], -1)) for side in sides[:-1]]
            if not self.tokens:
                return differences

    def _scan(self, text: str) -> None:
        self.text, self.tokens = text, []
        lines = [line.strip(" \t,;") for line in text.splitlines() if line.strip()]
        # Lines are separate equations if each is one. Otherwise they continue one another.
        text, at = _squeeze(";".join(lines) if all("=" in line for line in lines) else text), 0
        while at < len(text):
            if name := self._name_at(text, at):
                if (position := self.positions[name]) is None:
                    raise self._error(f"'{name}' could be either of two names; rename one")
                self.tokens.append({position: 1.0})
                at += len(name)
            elif found := NUMBER.match(text, at) or OPERATOR.match(text, at):
                self.tokens.append({CONSTANT: float(found[0])} if found.re is NUMBER else found[0])
                at = found.end()
            elif text[at] == " ":
                at += 1
            elif unknown := re.match(r"\w[^\[=+*/-]*(\[[^=]*?\]+)?", text[at : at + 200]):
                hint = nearest(unknown[0], self.names)
                raise AllocationError(f"In '{self.text[:200]}', '{unknown[0]}' is unknown. {hint}")
            else:
                raise self._error(f"'{text[at]}' has no place in a linear equation")
        self.tokens.reverse()

    def _name_at(self, text: str, at: int) -> str:
        for width in self.widths:
            name, end = text[at : at + width], at + width
            if name in self.positions and not re.fullmatch(r"\w\w", text[end - 1 : end + 1]):
                return name
        return ""

    def _take(self, *operators: str) -> object:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in operators else None

    def _sum(self, depth: int) -> Linear:
        value = self._product(depth)
        while sign := self._take("+", "-"):
            value = combine(value, self._product(depth), -1 if sign == "-" else 1)
        return self._finite(value)

    def _product(self, depth: int) -> Linear:
        value = self._factor(depth)
        while operator := self._take("*", "/"):
            other = self._factor(depth)
            if operator == "*" and set(value) == {CONSTANT}:
                value, other = other, value
            if set(other) != {CONSTANT}:
                raise self._error("it is not linear; multiply and divide by numbers only")
            if operator == "/" and other[CONSTANT] == 0:
                raise self._error("it divides by zero")
            value = combine({}, value, 1 / other[CONSTANT] if operator == "/" else other[CONSTANT])
        return value

    def _factor(self, depth: int) -> Linear:
        if depth > DEEPEST:
            raise self._error(f"it nests more than {DEEPEST} deep")
        token = self.tokens.pop() if self.tokens else "the end"
        if isinstance(token, dict):
            return token
        if token in ("+", "-"):
            return combine({}, self._factor(depth + 1), -1 if token == "-" else 1)
        if token == "*":
            raise self._error("it is not linear; powers are not allowed")
        if token != "(":
            raise self._error(f"a name or a number is needed before {token}")
        value = self._sum(depth + 1)
        if not self._take(")"):
            raise self._error("a bracket is not closed")
        return value

    def _finite(self, value: Linear) -> Linear:
        if not all(math.isfinite(v) and (v == 0 or 1e-60 < abs(v) < 1e60) for v in value.values()):
            raise self._error("its numbers must be 0, or between 1e-60 and 1e60 in size")
        return value

    def _error(self, reason: str) -> AllocationError:
        return AllocationError(f"Cannot read '{self.text[:200]}': {reason}.")
