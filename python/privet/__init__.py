"""Differential privacy under one durable budget for each dataset."""

from . import _core

__version__: str = _core.version
