"""The caller's table: finding a column in it, and reading that as numbers, labels or dates."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe
from numpy.typing import ArrayLike

from ..core.linalg import LARGEST_EXACT_INTEGER, Array
from ..errors import AllocationError, listing, nearest, row_name
from . import text

Table: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike
# NumPy or pandas arrays, by the name of their column.
Columns = dict[str, Any]
SINGLE_ROUNDING = float(np.finfo(np.float32).eps)
LARGEST_CELL = 1e60


def as_frame(data: object) -> pd.DataFrame:
    """Accept a pandas or Polars data frame, or a dictionary of columns."""
    if isinstance(data, pd.DataFrame):
        return data
    if is_into_dataframe(data):
        table = nw.from_native(data, eager_only=True)
        return pd.DataFrame({name: as_pandas(table[name]) for name in table.columns}, copy=False)
    if not isinstance(data, dict):
        raise AllocationError(f"The data must be a data frame, not {type(data).__name__}.")
    try:
        return pd.DataFrame(data)
    except (TypeError, ValueError) as error:
        raise AllocationError(f"The data do not form a table of columns: {error}.") from error


def as_pandas(column: nw.Series[Any]) -> Any:
    """Convert a Polars or Arrow column, without pyarrow. A null does not make it floats."""
    if column.dtype in (nw.Categorical, nw.Enum):
        labels = column.dtype.categories if isinstance(column.dtype, nw.Enum) else None
        return pd.Categorical(column.to_list(), labels, ordered=labels is not None)
    if column.dtype.is_nested() or column.dtype in (nw.Int128, nw.UInt128):
        return pd.Series(column.to_list(), dtype=object)
    if (column.dtype.is_integer() or column.dtype == nw.Boolean) and column.null_count():
        filled = column.fill_null(False if column.dtype == nw.Boolean else 0).to_numpy()
        return pd.Series(pd.array(filled)).mask(column.is_null().to_numpy())
    values = pd.Series(column.to_numpy())
    zone = getattr(column.dtype, "time_zone", None)
    return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values


def own_copy(index: pd.Index) -> pd.Index:
    """Copy labels, so that writing to one table's cannot change another's."""
    return index.view() if isinstance(index, pd.RangeIndex) else index.copy(deep=True)


def has_named_columns(data: object) -> bool:
    """Tell what `as_frame` accepts from a bare array."""
    return isinstance(data, pd.DataFrame | dict) or is_into_dataframe(data)


def find(data: pd.DataFrame, name: str) -> pd.Series:
    """Find a column, or a level of the index, by its name."""
    if name in data.columns:
        found = data[name]
        if isinstance(found, pd.DataFrame):
            raise AllocationError(f"More than one column is named '{name}'. Rename the others.")
        return found
    if name in data.index.names:
        return pd.Series(data.index.get_level_values(name), index=data.index)
    for label in data.columns:
        if str(label) == name:  # Years as headings arrive from spreadsheets as integers.
            return find(data, label)
    raise AllocationError(f"There is no column '{name}'. {_why_absent(data, name)}")


def _why_absent(data: pd.DataFrame, name: str) -> str:
    for heading in map(str, data.columns):
        for separator in ";\t|,":
            if separator in heading and name in re.split(r'[;\t|,"]', heading):
                return f"It is part of the heading {heading!r}: read with sep={separator!r}."
    top = data.head(20)
    if name in {
        str(cell).strip() for cell in [*top.to_numpy().flat, *top.index.to_frame().values.flat]
    }:
        return "The name appears among the rows: skip the lines above the headings, with skiprows=."
    if any(name in re.split(r"\W+", str(heading).strip()) for heading in data.columns):
        return f"{nearest(name, data.columns)} Names with spaces or symbols go in `backticks`."
    return nearest(name, data.columns)


def read(
    stored: Mapping[str, pd.Series], numeric: Collection[str]
) -> tuple[Columns, dict[str, Array]]:
    """Read some columns, and mark their empty cells. Text is labels, except in `numeric` ones."""
    columns: Columns = {}
    empty: dict[str, Array] = {}
    for name, values in stored.items():
        kind = values.dtype.kind
        if kind == "f" or (name in numeric and kind not in "iub"):
            columns[name] = numbers(values, name)
            empty |= empty_cells(columns[name][:, None], [name], values.index)
            continue
        if is_categorical(values) and values.dtype != "category":  # These are Arrow's.
            values = values.array.__arrow_array__().to_pandas()
        if kind in "OU" and not is_categorical(values):
            columns[name] = text.as_labels(values, name).astype(object)
        else:
            columns[name] = values.array
        if (missing := pd.isna(columns[name])).any():
            empty[name] = np.asarray(missing)
    return columns, empty


def length(columns: Columns) -> int:
    """Count the rows."""
    return len(next(iter(columns.values()), ()))


def take(columns: Columns, rows: Array | list[int] | slice) -> Columns:
    """Pick some rows."""
    return {name: values[rows] for name, values in columns.items()}


def keep(columns: Columns, kept: Array | None) -> Columns:
    """Keep rows with no empty cell, in plain NumPy types where there are such."""
    columns = columns if kept is None else take(columns, kept)
    return {name: _plain(values) for name, values in columns.items()}


def _plain(values: Any) -> Any:
    if isinstance(values, pd.Categorical):
        return values.remove_unused_categories()
    if values.dtype.kind == "M":  # Arrow's dates cannot be compared with text.
        return pd.DatetimeIndex(values).array
    if values.dtype.kind in "iu" and values.dtype.itemsize < 8:
        return np.asarray(values, dtype=np.int64)
    return np.asarray(values) if values.dtype.kind in "iub" else values


def as_floats(values: Any) -> Array:
    """Convert a NumPy or pandas array of numbers, with NaN for its empty cells."""
    if isinstance(values, np.ndarray):
        return values.astype(float, copy=False)
    return values.to_numpy(dtype=float, na_value=np.nan)


def is_categorical(values: pd.Series) -> bool:
    """Tell whether the caller has marked a column as categories."""
    return values.dtype.type is pd.CategoricalDtype.type


def is_single_precision(values: pd.Series) -> bool:
    """Tell whether a column was rounded to seven digits. Whole numbers lose nothing."""
    if values.dtype.kind != "f" or values.dtype.itemsize >= 8:
        return False
    floats = as_floats(values.array)
    return bool((floats % 1 > 0).any() or (np.abs(floats) > 1 / SINGLE_ROUNDING).any())


def holds_numbers(values: pd.Series) -> bool:
    """Tell numbers, even with some text among them, from names of categories and from dates."""
    if is_categorical(values) or values.dtype.kind not in "OU":
        return values.dtype.kind in "fiub"
    return not text.is_words(values)


def numbers(values: pd.Series, name: str) -> Array:
    """Read a column as floats, with NaN for empty cells. The result may be the caller's array."""
    if values.dtype.kind in "fiub":
        return as_floats(values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array)
    return text.as_numbers(values, name)


def label_codes(values: pd.Series, name: str) -> tuple[Array, Array]:
    """Number the distinct labels of any column, with −1 for an empty cell, and list them."""
    if values.dtype.kind in "OU":
        codes, seen = text.as_labels(values, name).factorize()
        return codes, np.asarray(seen)
    if values.dtype.kind != "f":
        return values.array.factorize()
    # As plain floats, every kind of NaN counts as empty.
    codes, seen = pd.factorize(numbers(values, name))
    if len(seen) and np.abs(seen).max() > LARGEST_EXACT_INTEGER:
        raise AllocationError(
            f"The labels in '{name}' are so long that they lose digits as floats. Read them with "
            "dtype=str."
        )
    return codes, seen


def require_seen(name: str, found: pd.Index, seen: pd.Index) -> None:
    """Refuse categories that the fit has no coefficient for."""
    if len(new := found[seen.get_indexer(found) < 0]):
        kind = {"string": "text", "boolean": "True or False"}.get(seen.inferred_type, "labels")
        raise AllocationError(
            f"'{name}' has the category {listing(new)}, which the fit never saw. Use one of "
            f"{listing(seen)}, as {'numbers' if seen.dtype.kind in 'iuf' else kind}, or leave "
            "those rows out."
        )


def all_ordinary(A: Array) -> bool:
    """Tell in one quick pass that no cell is missing, infinite or too large to square."""
    flat = A.ravel(order="K")
    return bool(np.einsum("i,i->", flat, flat) < LARGEST_CELL**2)


def empty_cells(A: Array, names: Sequence[str], index: pd.Index) -> dict[str, Array]:
    """Mark the empty cells of each column that has any, and refuse infinite ones."""
    empty = {}
    for name, values in [] if all_ordinary(A) else zip(names, A.T, strict=True):
        if (huge := np.abs(values) > LARGEST_CELL).any():
            row = row_name(index, huge.argmax())
            raise AllocationError(
                f"Column '{name}' holds {values[huge][0]:g} in row {row}. Numbers "
                f"must be finite and below {LARGEST_CELL:g}: mend the cell or change the units."
            )
        if (missing := np.isnan(values)).any():
            empty[name] = missing
    return empty
