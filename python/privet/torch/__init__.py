"""DP-SGD for PyTorch models, in the usual training loop and under a privet ledger."""

from .checks import check
from .loader import PrivateLoader
from .optimizer import PrivateOptimizer
from .private import make_private

__all__ = ["PrivateLoader", "PrivateOptimizer", "check", "make_private"]
