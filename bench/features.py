"""How the survey describes a feature: the same request for each interface, and for its peer."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import privet

Call = Callable[[], object]


@dataclass(frozen=True)
class Job:
    """One request at one size. Each form must bear repeating."""

    words: Sequence[object]  # What follows `privet`.
    python: Call
    peer: Call | None  # None at a size that takes the peer minutes.


@dataclass(frozen=True)
class Feature:
    name: str
    peer: str
    imports: str  # What a script that uses the peer imports, such as "duckdb".
    unit: str  # What the sizes count.
    sizes: tuple[int, ...]  # Small, usual, and ten times the usual.
    prepare: Callable[[int, Path], Job]  # From a size and an empty folder. It is not timed.


def flags(keywords: Mapping[str, object]) -> list[str]:
    """Python's keywords as the command line's flags."""
    return [
        f"--{key.replace('_', '-')}="
        + ",".join(map(str, value if isinstance(value, list) else [value]))
        for key, value in keywords.items()
    ]


def with_budget(path: Path) -> privet.Dataset:
    """Opens a dataset file, and gives it a ledger that repeats do not exhaust."""
    dataset = privet.Dataset(path)
    with warnings.catch_warnings(action="ignore", category=privet.PrivetWarning):
        dataset.init(epsilon=10**6, delta=1e-3)
    return dataset
