"""A trained model."""

from __future__ import annotations

import functools
import json
import os
from typing import TYPE_CHECKING, Any, Unpack, cast

from . import _core, _frames
from ._commands import run
from ._flags import Data, Number, Path
from .answers import Answer
from .errors import InputError
from .keywords import Names, Spending

if TYPE_CHECKING:
    import numpy


class Model(Answer):
    """A network with its feature encoding, from `Dataset.train` or `Model.load`.

    As an `Answer` it is the privacy statement: `epsilon`, `delta`, `noise_multiplier` and so on. It
    may be published, copied and pickled. Its predictions are exact functions of their rows.

    Rows are a file, a `Dataset`, any frame, a dict of arrays, or an array whose columns are
    `feature_names`. They are read with the model's own bounds and categories.
    """

    def __init__(self, json: dict[str, Any], text: str, network: _core.Model | None) -> None:
        super().__init__(json, text)
        self._network = network
        self._file: str | None = None

    @classmethod
    def load(cls, path: Path) -> Model:
        """Reads a file that `save` or `privet train` wrote."""
        network = _core.Model.read(path)
        model = cls(json.loads(network.statement), _core.training_text(network.statement), network)
        model._file = os.path.abspath(path)
        return model

    @classmethod
    def _of_entry(cls, dataset: _core.Dataset, answer: dict[str, Any], text: str) -> Model:
        dry = answer.get("dry_run")
        return cls(
            answer, text, None if dry else _core.Model.of_entry(dataset, str(answer["entry"]))
        )

    def save(self, path: Path) -> None:
        """Writes one safetensors file, atomically. It replaces no file but another model."""
        self._trained().save(path)

    def export(self, onnx: Path) -> Answer:
        """Writes the model as ONNX. The answer says how columns become its inputs."""
        return Answer(*run("export", {"model": self._file, "onnx": onnx}, model=self._trained()))

    @property
    def feature_names(self) -> list[str]:
        """The columns that it reads, in the order that a bare array must have them."""
        return [
            name for name, column in self._features()["columns"].items() if "from" not in column
        ]

    @property
    def classes(self) -> numpy.ndarray:
        """The labels of the target, in the order of `predict_proba`."""
        import numpy

        labels = self._trained().labels
        if not labels:
            raise InputError("this model predicts a number, so it has no classes")
        if set(labels) == {"false", "true"}:
            return numpy.array([label == "true" for label in labels])
        encoding = self._encoding
        declared = encoding["declarations"]["columns"][encoding["target"]["column"]]
        as_declared = declared.get("categories", ())  # These are numbers if they were given so.
        return numpy.asarray(as_declared if len(as_declared) == len(labels) else labels)

    def predict(self, rows: Data) -> numpy.ndarray:
        """The label or the value that it predicts for each row."""
        if not self._trained().labels:
            return self._predict(rows)[:, 0]
        labels: numpy.ndarray = self.classes[self.predict_proba(rows).argmax(axis=1)]
        return labels

    def predict_proba(self, rows: Data) -> numpy.ndarray:
        """A row of probabilities for each row, with a column for each of `classes`."""
        return self._predict(rows)[:, : len(self.classes)]  # Raises where there are no classes.

    def evaluate(
        self,
        dataset: Data,
        *,
        where: Names | None = None,
        epsilon: Number | None = None,
        delta: Number | None = None,
        **keywords: Unpack[Spending],
    ) -> Answer:
        """Its `accuracy` (with `auc` for two classes) or `rmse` on rows that have the target.

        The scores are exact, free and not for publication. With `epsilon` they are noisy, may be
        published, and are charged to the ledger of `dataset`, which must then be a `Dataset`.
        """
        flags = {"where": where, "epsilon": epsilon, "delta": delta, **keywords}
        rows = self._dataset(dataset, by_person=False)
        return Answer(*run("evaluate", flags, datasets={"dataset": rows}, model=self._trained()))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_network": self._network and self._network.to_bytes(), "_file": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        network = state["_network"] and _core.Model.of_bytes(state["_network"])
        vars(self).update(state, _network=network)

    def _trained(self) -> _core.Model:
        if self._network is None:
            raise InputError("a dry run trains nothing; call `train` without `dry_run`")
        return self._network

    @functools.cached_property
    def _encoding(self) -> dict[str, Any]:
        return cast("dict[str, Any]", self._trained().encoding)

    def _features(self) -> dict[str, Any]:
        encoding = self._encoding
        columns = encoding["declarations"]["columns"]
        used = {feature["column"] for feature in encoding["features"]}
        used |= {columns[name].get("from") for name in used}
        own = {"columns": {name: columns[name] for name in columns if name in used}, "header": None}
        return {**encoding["declarations"], **own}

    def _predict(self, rows: Data) -> numpy.ndarray:
        from .dataset import Dataset

        if isinstance(rows, Dataset):
            rows = rows._open()
        elif not isinstance(rows, str | os.PathLike):
            rows = _frames.source_of(rows, self._features())
        return self._trained().predict(rows)

    def _dataset(self, rows: Data, *, by_person: bool) -> _core.Dataset:
        """Labelled rows. Those that are no dataset get the model's declarations, and no ledger."""
        from .dataset import Dataset, is_dataset_file

        if isinstance(rows, Dataset):
            return rows._open()
        if is_dataset_file(rows):
            return Dataset(rows)._open()
        keys = self._encoding["declarations"] | dict.fromkeys(
            ["public_size", "neighbours", "max_rows"]
        )
        if not _frames.is_file(rows):
            keys["header"] = None
        if not by_person:
            keys["privacy_unit"] = "row"
        return Dataset(rows, **keys)._open()
