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

from .adding_up import *  # noqa: F403
from .bounded import *  # noqa: F403
from .inference import *  # noqa: F403
from .partialling import *  # noqa: F403
from .restrictions import *  # noqa: F403
from .series import *  # noqa: F403
from .welfare import *  # noqa: F403
