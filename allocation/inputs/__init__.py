"""From the caller's data to a checked `Design`.

A formula and a data frame go through `shares`, `formula`, `from_formula`, `scope`, `columns`,
`rows`, `matrix`, `materializer`, `totals` and `design`. Read them in that order.
"""
