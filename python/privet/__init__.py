"""Differential privacy under one durable budget for each dataset.

    visits = privet.Dataset("visits.toml")
    visits.init(epsilon=3, delta=1e-6)
    visits.mean("age", by="sex", epsilon=0.5).to_pandas()

The words are those of the command line, with its flags as keywords. `privet.sklearn` has
estimators for scikit-learn, and `privet.torch` trains PyTorch models.
"""

from . import _core, audit
from .accounting import account, calibrate, epsilon, risk
from .answers import Amount, Answer, Audit, Budget, Plan, Release, Report
from .dataset import Dataset, template
from .errors import BudgetExceeded, Error, InputError, PrivetWarning, StorageError
from .ledger import Ledger
from .model import Model

__version__: str = _core.version

__all__ = [
    "Amount",
    "Answer",
    "Audit",
    "Budget",
    "BudgetExceeded",
    "Dataset",
    "Error",
    "InputError",
    "Ledger",
    "Model",
    "Plan",
    "PrivetWarning",
    "Release",
    "Report",
    "StorageError",
    "account",
    "audit",
    "calibrate",
    "epsilon",
    "risk",
    "template",
]
