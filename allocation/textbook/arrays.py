"""The one type that the formulas use."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
