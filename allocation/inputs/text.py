"""A column of text, read as numbers or as labels. Where it is neither, the message says why."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ..core.linalg import Array
from ..errors import MOST_COEFFICIENTS, AllocationError, quote, row_name

# Text that starts as a number does, perhaps after a sign or a currency: "12%", "£1,200", "<5".
STARTS_AS_NUMBER = re.compile(r"\W*\d")
DOTTED_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
BAND_OR_DATE = re.compile(r".*\d\s*([-–/:Q]|to)\s*\d.*|\d+\+|[<>≤≥]=?\s*\d+")
LEADING_ZERO = re.compile(r"0\d+")
EMPTY = ("", "nan")


def is_words(values: pd.Series) -> bool:
    """Tell whether a column is all text, none of which starts as a number does."""
    # The head settles a column of numbers, or of identifiers, without reading it all.
    cells = _distinct(values.head(20 * MOST_COEFFICIENTS), str(values.name))[1]
    if len(cells) <= MOST_COEFFICIENTS < len(values):
        cells = _distinct(values, str(values.name))[1]
    filled = [cell for cell in cells if str(cell).strip()]
    return bool(filled) and all(
        isinstance(c, str) and not STARTS_AS_NUMBER.match(c) for c in filled
    )


def as_numbers(values: pd.Series, name: str) -> Array:
    """Let pandas read the cells as numbers, with NaN for the empty ones."""
    codes, cells = _distinct(values, name)
    texts = [str(int(c)) if isinstance(c, bool | np.bool_) else str(c).strip() for c in cells]
    numbers = pd.to_numeric(np.array(texts, dtype=object), errors="coerce").astype(float)

    def refusal(place: int, fault: str) -> AllocationError:
        row = row_name(values.index, np.argmax(codes == place))
        return AllocationError(f"Column '{name}' holds {texts[place][:60]!r} in row {row}, {fault}")

    dotted = [place for place, cell in enumerate(cells) if isinstance(cell, str) and "." in cell]
    if dotted and all(DOTTED_THOUSANDS.fullmatch(texts[place]) for place in dotted):
        raise refusal(
            dotted[0],
            "where the dot could mark thousands or decimals. For thousands, read the file with "
            'thousands=".". For decimals, convert the column with pd.to_numeric.',
        )
    if codes_among := [place for place, cell in enumerate(texts) if LEADING_ZERO.fullmatch(cell)]:
        raise refusal(
            codes_among[0],
            f"whose leading zero could mark a code. For categories, write C({quote(name)}). For "
            "numbers, convert the column with pd.to_numeric.",
        )
    for place in np.flatnonzero(np.isnan(numbers)).tolist():
        if texts[place].casefold() not in EMPTY:
            raise refusal(place, f"which is not a number. {_remedy(cells[place], name)}")
    return np.append(numbers, np.nan)[codes]


def _remedy(cell: object, name: str) -> str:
    as_categories = f"A regressor that holds categories is written C({quote(name)})."
    if not isinstance(cell, str):
        return "Convert the column to real numbers; for dates, use pd.to_datetime and count days."
    if cell.strip() == name:
        return "The headings are repeated there: remove that row."
    if BAND_OR_DATE.fullmatch(cell.strip()):
        return (
            f"{as_categories} For a trend, convert dates with pd.to_datetime, and count the days "
            f"with I(({quote(name)} - pd.Timestamp('2000-01-01')).dt.days)."
        )
    if "%" in cell:
        return (
            "Remove the percent signs, and make any decimal comma a point, with "
            f".str.rstrip('% ').str.replace(',', '.').astype(float). {as_categories}"
        )
    if re.search(r"\d,\d", cell):
        return "Say what the comma means: read the file with decimal=',' or thousands=','."
    if re.search(r"\d", cell) and not cell.startswith("#"):  # #DIV/0! holds no number.
        return f"Rewrite it with no units or spaces, and a leading - if negative. {as_categories}"
    return f"If it marks a missing value, read the file with na_values=[{cell!r}]. {as_categories}"


def as_labels(values: pd.Series, name: str) -> pd.Categorical:
    """Read a column of text as labels. Stray spaces are ignored, and a blank is missing."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array
    codes, cells = _distinct(values, name)
    tidy = [
        (unicodedata.normalize("NFKC", cell).strip() or None) if isinstance(cell, str) else cell
        for cell in cells
    ]
    try:
        sort = len(tidy) <= MOST_COEFFICIENTS
        merged, labels = pd.factorize(pd.Series(tidy, dtype=object), sort=sort)
    except TypeError as error:
        raise AllocationError(f"Column '{name}' mixes kinds of label: {error}.") from error
    seen: dict[str, object] = {}
    for label in labels[:MOST_COEFFICIENTS]:
        spelling = " ".join(str(label).casefold().rstrip(".,;").split())
        if (twin := seen.setdefault(spelling, label)) is not label:
            raise AllocationError(
                f"Column '{name}' holds both {twin!r} and {label!r}. Spell them alike or, if "
                "they really differ, convert the column with .astype('category')."
            )
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], labels)


def _distinct(values: pd.Series, name: str) -> tuple[Array, list[Any]]:
    try:
        codes, cells = values.array.factorize()
    except TypeError as error:
        raise AllocationError(f"Column '{name}' must hold one value in each cell.") from error
    return codes, cells.tolist()
