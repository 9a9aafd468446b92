"""The failures that a caller can act on. No message holds a value from the data."""

import re


class Error(Exception):
    """The base of privet's exceptions."""


class InputError(Error, ValueError):
    """Bad arguments or bad data. Nothing was charged, and the message names the way out."""


class BudgetExceeded(Error):
    """The ledger refused the request. Nothing was charged."""


class StorageError(Error, OSError):
    """The ledger could not be read or written: the disk is full, say."""


class PrivetWarning(UserWarning):
    """What the command line would print on standard error."""


SWITCHES = frozenset({"as_drawn", "dry_run", "nonnegative", "offline", "resume", "units"})

_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?: (?:[A-Z]+(?:\.[a-z]+)?)\b)?")
_COMMAND = re.compile(r"'privet (init|show|budget|train|check)(?: [A-Z-][^']*)?'")


def reworded(message: str) -> str:
    """A message for the command line, with its flags as keywords and its commands as methods."""

    def keyword(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        return f"`{name}=True`" if name in SWITCHES else f"`{name}`"

    message = message.removesuffix(" Run it with --help to see an example.")
    return _FLAG.sub(keyword, _COMMAND.sub(r"`\1()`", message)).replace("same command", "same call")
