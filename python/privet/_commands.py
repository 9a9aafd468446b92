"""Runs the commands of the program in this process, so both check and answer in the same way."""

import functools
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any

from . import _core
from ._flags import flags_of, json_of
from .errors import InputError, PrivetWarning, reworded

_declared_flags = functools.cache(_core.flags_of)


def run(
    command: str,
    keywords: Mapping[str, Any],
    *,
    datasets: Mapping[str, _core.Dataset] | None = None,
    rows: _core.Source | None = None,
    model: _core.Model | None = None,
) -> tuple[dict[str, Any], str]:
    """The answer as JSON and as text. `datasets` are by the flag that each stands for."""
    _require_known(command, keywords)
    flags = flags_of(**_with_lists_as_json(keywords))
    answer, text, messages = _core.run(command, flags, datasets or {}, rows, model)
    for message in messages if command != "template" else ():  # Its note is in its text.
        warning = PrivetWarning(reworded(message.removeprefix("warning: ")))
        warnings.warn(warning, stacklevel=_depth_of_user())
    return answer, text


def _require_known(command: str, keywords: Mapping[str, Any]) -> None:
    required = {flag.replace("-", "_"): needed for flag, needed in _declared_flags(command).items()}
    known = required.keys() - {"dataset", "ledger"}
    for keyword in keywords.keys() - known:
        raise TypeError(f"{command} has no keyword '{keyword}'; it has {', '.join(sorted(known))}")
    for keyword, value in keywords.items():
        if value is None and required[keyword]:
            raise InputError(f"{command} needs `{keyword}`")


def _with_lists_as_json(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A plan or events may be given as they are, in place of their file."""
    changed = dict(keywords)
    for keyword, listed in [("plan", "plan"), ("proposed", "plan"), ("events", "events")]:
        value = keywords.get(keyword)
        if value is not None and not isinstance(value, str | os.PathLike):
            changed |= {keyword: f"the {listed}", f"{listed}_json": json_of(value)}
    return changed


def _depth_of_user() -> int:
    """The `stacklevel` at which the caller's warning leaves this package."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, depth = frame.f_back, depth + 1
    return depth
