"""One equation of a fit, in the form that the maketables package looks for."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

COLUMNS = {"estimate": "b", "std_error": "se", "statistic": "t", "p_value": "p"}
COLUMNS |= {"conf_low": "ci95l", "conf_high": "ci95u"}


@dataclass(frozen=True, eq=False)
class Equation:
    """What ``fit["food"]`` gives. Pass a list of them to ``maketables.ETable``.

    Attributes:
        name: The left side.
        table: Its lines of the fit's ``tidy``, by term.
        statistics: The number of rows, ``"N"``, and the kind of errors, ``"se_type"``.
        absorbed: The names of any absorbed effects.
    """

    name: str
    table: pd.DataFrame
    statistics: dict[str, Any]
    absorbed: tuple[str, ...]

    @property
    def __maketables_coef_table__(self) -> pd.DataFrame:
        return self.table.rename(columns=COLUMNS)

    @property
    def __maketables_depvar__(self) -> str:
        return self.name

    @property
    def __maketables_fixef_string__(self) -> str | None:
        return "+".join(self.absorbed) or None

    @property
    def __maketables_default_stat_keys__(self) -> list[str]:
        return list(self.statistics)

    def __maketables_stat__(self, key: str) -> Any:
        return self.statistics.get(key)

    def __repr__(self) -> str:
        return f"{self.name}\n{self.table.to_string()}"
