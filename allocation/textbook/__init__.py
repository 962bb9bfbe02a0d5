r"""The book's formulas on plain arrays, written as they are printed.

These functions invert matrices and build :math:`n \times n` projections. They are slow, check
nothing and lose digits on badly scaled data. Read them beside the proofs, and use the estimators
for real work. The examples share this small data set, so run these lines first:

>>> import numpy as np
>>> from allocation import textbook
>>> x = np.array([0.0, 1, 2, 3])
>>> X = np.column_stack([np.ones(4), x])
>>> Y = np.array([[0.2, 0.8], [0.3, 0.7], [0.6, 0.4], [0.5, 0.5]])
"""

# ruff: noqa: F403, I001 (the files are in the book's order, and hold only public functions)
from .adding_up import *
from .partialling import *
from .restrictions import *
from .series import *
from .bounded import *
from .inference import *
from .welfare import *

__all__ = [
    name for name, value in vars().items() if getattr(value, "__module__", "").startswith(__name__)
]
