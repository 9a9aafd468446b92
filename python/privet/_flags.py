"""Keyword arguments as the flags of the command line, which the C++ then parses and checks."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

from .errors import SWITCHES, InputError

Path: TypeAlias = str | os.PathLike[str]
Number: TypeAlias = float | str | Decimal | Fraction
"""A float counts as the decimal that it prints as, so five charges of 0.4 fill a budget of 2."""
Data: TypeAlias = Any
"""A file, a frame, a series or an array, of libraries that need not be installed."""
Json: TypeAlias = Any


def flags_of(**keywords: object) -> list[tuple[str, str]]:
    """A flag for each keyword that is not None, and one for each item of a list."""
    flags: list[tuple[str, str]] = []
    for keyword, value in keywords.items():
        name = keyword.replace("_", "-")
        if keyword in SWITCHES:
            flags += [(name, "true")] if value else []
        elif keyword in ("sample_rate", "epochs") and isinstance(value, float):
            flags.append((name, _simplest(value)))
        elif value is not None:
            flags += [(name, _text(item)) for item in _items(value)]
    return flags


def json_of(value: object) -> str:
    """Declarations, a plan or events as JSON, in the forms that their files would have."""
    try:
        return json.dumps(_plain(value), allow_nan=False)
    except ValueError:
        raise InputError("bounds and other declared numbers cannot be NaN") from None


def _items(value: object) -> list[Any]:
    plain = _plain(value)
    return plain if isinstance(plain, list) else [plain]


def _text(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _plain(value: object) -> Json:
    if isinstance(value, float) and math.isinf(value):  # JSON has no such number.
        return str(value)
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Mapping):
        return {_text(_plain(key)): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, set | frozenset):
        raise InputError("a set has no fixed order; give a list")
    if hasattr(value, "dtype") and hasattr(value, "item") and getattr(value, "shape", 0) == ():
        # A scalar of NumPy's. A float32 counts as the decimal that it prints as.
        kind = getattr(value.dtype, "kind", "")
        return float(str(value)) if kind == "f" else str(value) if kind == "M" else value.item()
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return str(value)


def _simplest(rate: float) -> str:
    """256 / 60000 as that fraction: its decimal could make the count of steps one too many."""
    if 0 < rate < 1e9 and float(fraction := Fraction(rate).limit_denominator(10**9)) == rate:
        return str(fraction)
    return str(float(rate))
