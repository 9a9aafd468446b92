"""The budget, which lives in a file and never in this process."""

from __future__ import annotations

import os
import pathlib
from collections.abc import Mapping
from typing import Any, Unpack

from . import _core
from ._commands import run
from ._flags import Number, Path
from .answers import Amount, Answer, Budget, Plan, Release, Report
from .errors import InputError
from .keywords import Composition, Neighbours, Outputs, ReportKeywords
from .model import Model


class LedgerUser:
    """What a `Dataset` and a `Ledger` can both do with the ledger's file. All of it is free."""

    def _open(self) -> _core.Dataset:
        raise NotImplementedError

    def _run(self, command: str, keywords: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        return run(command, keywords, datasets={"dataset": self._open()})

    def init(
        self,
        *,
        epsilon: Number,
        delta: Number | None = None,
        composition: Composition | None = None,
        max_per_request: Number | None = None,
    ) -> Budget:
        """Makes the ledger. One that is there is replaced only while it has no entries.

        `epsilon` and `delta` are the guarantee for all that will ever be released; `math.inf` is
        for public data. Training and unknown keys need a delta. The "renyi" `composition` answers
        more small requests. `max_per_request` refuses any request above that epsilon.
        """
        limits = {"composition": composition, "max_per_request": max_per_request}
        return Budget(*self._run("init", {"epsilon": epsilon, "delta": delta, **limits}))

    def budget(self) -> Budget:
        """The `total`, what is `spent` and `remaining`, and the `entries`, as they are now."""
        return Budget(*self._run("budget", {}))

    def show(
        self, entry: int | str, *, as_drawn: bool = False, **keywords: Unpack[Outputs]
    ) -> Answer:
        """A stored answer again, by its number or name: a `Release`, `Plan`, `Model` or scores.

        `as_drawn` leaves out the post-processing that it was released with.
        """
        answer, text = self._run("show", {"entry": entry, "as_drawn": as_drawn, **keywords})
        if answer.get("kind") == "train" and "target" in answer:  # PyTorch keeps its own models.
            return Model._of_entry(self._open(), answer, text)
        kind = Plan if "releases" in answer else Release if "statistic" in answer else Answer
        return kind(answer, text)

    def report(
        self,
        out: Path | None = None,
        *,
        title: str | None = None,
        **keywords: Unpack[ReportKeywords],
    ) -> Report:
        """The public record, as a page that a privacy officer can sign. `out` names its HTML file.

        `proposed` is a plan, whose cost and error over `repeat` runs the page then projects.
        """
        page = {"title": title} | ({} if out is None else {"out": out})
        return Report(*self._run("report", {**page, **keywords}), title)


class Ledger(LedgerUser):
    """A handle on a ledger's file, from `Ledger.create` or `Ledger.open`.

    It holds the path and no budget, so its copies, pickled or in other processes, share the one.
    """

    path: pathlib.Path
    """Absolute."""
    privacy_unit: str
    """The column that identifies a person, or "row"."""
    neighbours: Neighbours

    def __init__(self, path: Path) -> None:
        """The same as `Ledger.open`."""
        self._set(path, "row", "add-remove", None)
        budget = self._totals()
        self._set(path, budget["privacy_unit"], budget["neighbours"], None)

    @classmethod
    def open(cls, path: Path) -> Ledger:
        """A ledger that exists. A missing or damaged file is an error, never a fresh budget."""
        return cls(path)

    @classmethod
    def create(
        cls,
        path: Path,
        *,
        epsilon: Number,
        delta: Number | None = None,
        privacy_unit: str,
        neighbours: Neighbours = "add-remove",
        public_size: int | None = None,
        composition: Composition | None = None,
        max_per_request: Number | None = None,
    ) -> Ledger:
        """Makes a ledger, as `init` does for a dataset.

        `privacy_unit` is the column that identifies a person, or "row" if nobody has more than one
        row. `public_size` serves only to warn of a delta that is too large.
        """
        if not privacy_unit:
            raise InputError('set `privacy_unit` to the column that identifies a person, or "row"')
        ledger = cls.__new__(cls)
        ledger._set(path, privacy_unit, neighbours, public_size)
        ledger.init(
            epsilon=epsilon, delta=delta, composition=composition, max_per_request=max_per_request
        )
        return ledger

    @property
    def total(self) -> Amount:
        """The guarantee for all that is ever released under it."""
        return self._totals().total

    @property
    def spent(self) -> Amount:
        """What has been used so far, by any process."""
        return self._totals().spent

    @property
    def remaining(self) -> Amount:
        """The largest request that still fits."""
        return self._totals().remaining

    @property
    def entries(self) -> list[dict[str, Any]]:
        """Who asked for what and when, and what it cost."""
        return list(self.budget()["entries"])

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ledger) and other.path == self.path

    def __hash__(self) -> int:
        return hash(self.path)

    def __repr__(self) -> str:
        return f"privet.Ledger.open({str(self.path)!r})"

    def _totals(self) -> Budget:
        return Budget(*self._run("budget", {"totals": True}))

    def _set(self, path: Path, unit: str, neighbours: Neighbours, size: int | None) -> None:
        self.path = pathlib.Path(path).absolute()
        self.privacy_unit, self.neighbours, self._public_size = unit, neighbours, size

    def _open(self) -> _core.Dataset:
        return _core.Dataset.of_ledger(
            self.path, self.privacy_unit, self.neighbours, self._public_size
        )
