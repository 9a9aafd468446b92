"""Rows, what is public about them, and their budget."""

from __future__ import annotations

import functools
import os
import pathlib
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, Unpack, cast, overload

from . import _core, _frames
from ._commands import run
from ._flags import Data, Number, Path, json_of
from .answers import Answer, Plan, Release
from .errors import InputError
from .keywords import (
    AnyReleaseKeywords,
    Declarations,
    Listed,
    PlanKeywords,
    ReleaseKeywords,
    TrainKeywords,
)
from .ledger import Ledger, LedgerUser
from .model import Model


def template(source: Data) -> str:
    """Declarations to fill in, from the names of the columns alone.

    For a file this is a dataset file, and for a frame a call of `Dataset`.
    """
    if isinstance(source, str | os.PathLike):
        return run("template", {"file": source})[1]
    columns = "".join(f"        # {name!r}: {{}},\n" for name in _frames.names_of(source))
    return f"""\
# All of this is public. Fill it in from what is known without the data, never from the data.
privet.Dataset(
    frame,
    privacy_unit="",  # The column that identifies a person, or "row".
    ledger="dataset.ledger",
    columns={{  # As {{"bounds": [0, 100]}}, {{"categories": ["a", "b"]}} or {{"type": "text"}}.
{columns}    }},
)
"""


def is_dataset_file(source: Data) -> bool:
    return isinstance(source, str | os.PathLike) and pathlib.Path(source).suffix == ".toml"


class Dataset(LedgerUser):
    """Rows under a privacy budget.

    `Dataset("visits.toml")` opens a dataset file, and `ledger` may replace the one that it names.

    Otherwise give the keys of a dataset file as keywords: `privacy_unit`, `columns`, `ledger` and
    so on. They are public, so never take a bound or a category from the data. `source` is then a
    file or glob, a pandas or Polars frame, a pyarrow table or dataset, a DuckDB relation, a Spark
    frame, a dict of arrays, a 2-D array, or any Arrow stream. Each request reads the columns that
    it uses as they are then; a stream is read once, here.

    Every statistic takes `epsilon` (or `error`, the accuracy to pay for) and `delta`; `by`,
    `where`, `max_rows`, `max_groups` and `mechanism`; `nonnegative`, `suppress_below`, `out` and
    `plot`; and `name`, `note`, `dry_run` and `resume`. With a `name`, repeating a request is free.

    The budget is in the ledger's file, so copies of this object share it.
    """

    def __init__(
        self, source: Data, *, ledger: Path | None = None, **declarations: Unpack[Declarations]
    ) -> None:
        keys: dict[str, Any] = dict(declarations)
        self._file = self._frame = None
        if isinstance(source, str | os.PathLike) and (is_dataset_file(source) or not keys):
            if keys:
                raise InputError(f"set `{next(iter(keys))}` in the dataset file, not beside it")
            self._file = pathlib.Path(source).absolute()
        elif _frames.is_file(source):
            keys["source"] = source
        if isinstance(ledger, Ledger):
            keys.setdefault("privacy_unit", ledger.privacy_unit)
            keys.setdefault("neighbours", ledger.neighbours)
        self._keys, self._folder = json_of(keys), pathlib.Path.cwd()
        self._declared = self._declare()
        if ledger is not None:
            self._declared.ledger = pathlib.Path(ledger).absolute()
        if self._file is None and "source" not in keys:
            self._frame = _frames.reusable(source)

    @property
    def declarations(self) -> dict[str, Any]:
        """What is public about it, under the keys of a dataset file."""
        return cast("dict[str, Any]", self._declared.declarations)

    @property
    def ledger(self) -> Ledger:
        """Its ledger, which must exist."""
        return Ledger.open(self._ledger_path())

    def check(self) -> Answer:
        """Reads the rows against the declarations. Free, exact and not for publication."""
        return Answer(*self._run("check", {}))

    def count(self, column: str | None = None, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """The number of rows, or of people with `units=True`, that have `column` if it is given."""
        return self.release("count", column, **keywords)

    def sum(self, column: str, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """The total of a column, each value clamped to its bounds."""
        return self.release("sum", column, **keywords)

    def mean(
        self, column: str, *, denominator: Number | None = None, **keywords: Unpack[ReleaseKeywords]
    ) -> Release:
        """The mean of a column; with `denominator`, its noisy sum over that public number."""
        return self.release("mean", column, denominator=denominator, **keywords)

    def proportion(
        self,
        column: str,
        *,
        of: str | float | bool | date | None = None,
        **keywords: Unpack[ReleaseKeywords],
    ) -> Release:
        """The share of rows whose column has the value `of`, with its numerator and denominator."""
        return self.release("proportion", column, of=of, **keywords)

    def variance(self, column: str, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """The variance of a column."""
        return self.release("variance", column, **keywords)

    def stddev(self, column: str, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """The standard deviation of a column."""
        return self.release("stddev", column, **keywords)

    def quantile(
        self, column: str, q: Number | Iterable[Number], **keywords: Unpack[ReleaseKeywords]
    ) -> Release:
        """One quantile or several, such as `[0.25, 0.5, 0.75]`, which then share the budget."""
        return self.release("quantile", column, q=q, **keywords)

    def median(self, column: str, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """The median of a column."""
        return self.release("median", column, **keywords)

    def histogram(
        self,
        column: str,
        *,
        edges: Iterable[Number | date] | None = None,
        **keywords: Unpack[ReleaseKeywords],
    ) -> Release:
        """A count for each category, or for each bin between `edges`."""
        return self.release("histogram", column, edges=edges, **keywords)

    def distinct(self, column: str, **keywords: Unpack[ReleaseKeywords]) -> Release:
        """How many different values a column has."""
        return self.release("distinct", column, **keywords)

    def plan(self, plan: Listed, **keywords: Unpack[PlanKeywords]) -> Plan:
        """Many statistics for one tightly composed charge.

        `plan` is a plan file, or a dict for each release with the keys `statistic`, `column`,
        `name`, `weight` and the keywords of that statistic.
        """
        return self.release(plan=plan, **keywords)

    @overload
    def release(
        self, statistic: str, column: str | None = None, **keywords: Unpack[AnyReleaseKeywords]
    ) -> Release: ...

    @overload
    def release(self, *, plan: Listed, **keywords: Unpack[PlanKeywords]) -> Plan: ...

    def release(
        self, statistic: str | None = None, column: str | None = None, **keywords: Any
    ) -> Release | Plan:
        """A statistic by its name, or a `plan`, as on the command line."""
        answer, text = self._run("release", {"statistic": statistic, "column": column, **keywords})
        return (Plan if "releases" in answer else Release)(answer, text)

    def train(self, target: str, **keywords: Unpack[TrainKeywords]) -> Model:
        """Trains a model of `target` with DP-SGD, for one charge of `epsilon` and `delta`.

        `model` is "logistic", "linear", "mlp:128,64", "cnn" or a TOML file. The other keywords are
        the flags of `privet train`; those left out follow from public values. The model is kept in
        the ledger, and `out` writes it to a file too. Ctrl-C leaves a checkpoint, from which the
        same call with `resume=True` goes on at no further cost.
        """
        if (features := keywords.get("features")) is not None and len(features) == 0:
            raise InputError("`features` is empty; leave it out to use all the declared columns")
        answer, text = self._run("train", {"target": target, **keywords})
        return Model._of_entry(self._declared, answer, text)

    def __repr__(self) -> str:
        columns = ", ".join(self.declarations["columns"])
        return f"<privet.Dataset of [{columns}], for each {self._declared.privacy_unit}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_declared": self._declared.ledger}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._declared = self._declare()
        if state["_declared"].name:
            self._declared.ledger = state["_declared"]

    @functools.cached_property
    def _layout(self) -> dict[str, Any]:
        return self.declarations

    def _declare(self) -> _core.Dataset:
        if self._file is not None:
            return _core.Dataset.open(self._file)
        return _core.Dataset.of_keys(self._keys, self._folder)

    def _ledger_path(self) -> pathlib.Path:
        if not self._declared.ledger.name:
            raise InputError('this dataset has no ledger; name one, as in ledger="visits.ledger"')
        return self._declared.ledger

    def _open(self) -> _core.Dataset:
        if self._frame is None:
            return self._declared
        return self._declared.with_source(_frames.source_of(self._frame, self._layout))

    def _run(self, command: str, keywords: Mapping[str, Any]) -> tuple[dict[str, Any], str]:
        if command != "check" and not keywords.get("dry_run"):
            self._ledger_path()
        return super()._run(command, keywords)
