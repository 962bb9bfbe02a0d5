"""The book's data sets, which are installed with the library."""

from importlib import resources

import pandas as pd

from .errors import AllocationError, nearest

NAMES = (
    "arctic_lake",
    "browsers",
    "budget_uk",
    "canada",
    "food",
    "food_expenditure",
    "income_uk",
    "jobs",
    "klem",
    "wage1",
)


def load(name: str) -> pd.DataFrame:
    """Return a fresh copy of a data set. A time series is indexed by its year or period.

    :doc:`/chapters/manual/data-sets` gives their origins, units and licences. Their columns are:

    - ``arctic_lake``: sand, silt, clay, depth.
    - ``browsers``: ie, firefox, chrome, safari, opera, other, windows, osx, linux, chromeos.
    - ``budget_uk``: food, fuel, clothing, alcohol, transport, other, totexp, income, age,
      children.
    - ``canada``: year, market, food, restaurants, rent, operations, furniture, clothing,
      transport, recreation, personal, p_food, p_restaurants, p_rent, p_operations, p_furniture,
      p_clothing, p_transport, p_recreation, p_personal, spending, age, sex, no_car, transfers,
      weight.
    - ``food``: meat, produce, cereal, other, p_meat, p_produce, p_cereal, p_other, x_meat,
      x_produce, x_cereal, x_other, x_total.
    - ``food_expenditure``: food, income, persons.
    - ``income_uk``: year, quarter, income, consumption.
    - ``jobs``: country, region, year, agriculture, industry, services, gdp, urban.
    - ``klem``: cost, capital, labor, energy, materials, p_capital, p_labor, p_energy,
      p_materials.
    - ``wage1``: wage, educ, exper, tenure, female.

    Args:
        name: The name of a data set, such as ``"budget_uk"``.

    Returns:
        A data frame, which the caller is free to change.

    Raises:
        AllocationError: If no data set has that name.

    Example:
        >>> import allocation as al
        >>> al.datasets.load("klem").loc[1959, ["capital", "energy"]].to_dict()
        {'capital': 0.06185, 'energy': 0.04563}
    """
    if not (isinstance(name, str) and name in NAMES):
        raise AllocationError(f"There is no data set {name!r}. {nearest(str(name), NAMES)}")
    with (resources.files("allocation.data") / f"{name}.csv").open("rb") as file:
        data = pd.read_csv(file)
    if name == "browsers":
        return data.set_index(pd.PeriodIndex(data.pop("month"), freq="M"))
    if name == "income_uk":
        quarters = pd.PeriodIndex.from_fields(year=data.year, quarter=data.quarter, freq="Q")
        return data.set_index(quarters.rename("period"))
    return data.set_index("year") if name in ("food", "klem") else data
