"""A classifier and a regressor for scikit-learn, trained with DP-SGD. Each `fit` is a charge.

The guarantee covers what these estimators learn from the rows that `fit` is given. It does not
cover a step before them that learns from the data, such as `StandardScaler`, nor exact scores.
"""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._flags import Data, Number, Path
from .dataset import Dataset
from .errors import InputError
from .keywords import TrainKeywords
from .ledger import Ledger

_Columns = dict[str, dict[str, Any]]


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):
    ledger: Path
    epsilon: Number
    delta: Number
    bounds: tuple[ArrayLike, ArrayLike] | None = None
    columns: Mapping[str, Mapping[str, Any]] | None = None
    public_size: int | None = None
    max_rows: int | None = None
    model: Path | None = None
    epochs: Number | None = None
    batch_size: Number | None = None
    learning_rate: Number | None = None
    max_grad_norm: Number | None = None
    training: TrainKeywords | None = None

    def fit(self, X: Data, y: ArrayLike, unit_ids: ArrayLike | None = None) -> Self:
        """Trains, and charges `epsilon` and `delta` to the ledger.

        If the ledger protects people, `X` needs their ID column, or `unit_ids` one ID for each row.
        """
        ledger = Ledger.open(self.ledger)
        unit = ledger.privacy_unit
        table = _named_columns(X)
        if table is None:
            names, shape = None, _dense(X).shape[1:]
            columns = self._declare_array(_dense(X))
            table = _array_columns(X, columns)
        else:
            names, shape = list(table), (len(table),)
            columns = self._declare([name for name in names if name.lower() != unit.lower()])
        if unit_ids is not None:
            if unit == "row":
                raise InputError("this ledger protects rows; `unit_ids` need one made for people")
            table[unit] = unit_ids
        target = "target"
        while target in (name.lower() for name in [*table, *columns]):
            target += "_"
        dataset = Dataset(
            table | {target: _one_axis(y)},
            ledger=ledger,
            columns=columns | {target: self._declare_target()},
            public_size=self.public_size,
            max_rows=self.max_rows,
        )
        self.model_ = dataset.train(target, **self._keywords())
        self._columns, self._shape, self.n_features_in_ = columns, shape, int(np.prod(shape))
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = np.array(names, object)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = tags.input_tags.allow_nan = True
        return tags

    def _declare_target(self) -> dict[str, Any]:
        raise NotImplementedError

    def _keywords(self) -> TrainKeywords:
        own = [
            "epsilon",
            "delta",
            "model",
            "epochs",
            "batch_size",
            "learning_rate",
            "max_grad_norm",
        ]
        given: Any = {name: getattr(self, name) for name in own if getattr(self, name) is not None}
        for name in given.keys() & (self.training or {}).keys():
            raise InputError(f"`{name}` is a parameter of its own; take it out of `training`")
        keywords: TrainKeywords = given | dict(self.training or {})
        return keywords

    def _declare(self, names: Sequence[str]) -> _Columns:
        if self.columns is not None:
            if self.bounds is not None:
                raise InputError("give `columns` or `bounds`, not both")
            return {name: dict(column) for name, column in self.columns.items()}
        if self.bounds is None:
            return {name: {"type": "number"} for name in names}
        try:
            lower, upper = (np.broadcast_to(end, len(names)) for end in self.bounds)
        except (TypeError, ValueError):
            raise InputError(
                f"`bounds` is (lower, upper), each a number or {len(names)} of them"
            ) from None
        return {name: {"bounds": ends} for name, *ends in zip(names, lower, upper, strict=True)}

    def _declare_array(self, X: np.ndarray) -> _Columns:
        """With the same bounds throughout, the whole row is one column, which is read faster.

        The model shows its declarations, so they must not follow X's type: one None can change it.
        """
        uniform = isinstance(self.bounds, Sequence) and all(map(np.isscalar, self.bounds))
        if uniform and self.columns is None:
            return {"x": {"shape": X.shape[1:], "bounds": self.bounds}}
        if X.ndim > 2:
            raise InputError("images need `bounds` for all their values, such as (0, 255)")
        return self._declare([f"x{at}" for at in range(X.shape[1])])

    def _rows(self, X: Data) -> dict[str, Any]:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and (table := _named_columns(X)) is not None:
            return table
        X = _dense(X)
        if X.shape[1:] != self._shape:
            raise InputError(f"the rows of X have the shape {X.shape[1:]}, not {self._shape}")
        return (
            _array_columns(X, self._columns)
            if names is None
            else dict(zip(names, X.T, strict=True))
        )


@dataclass(kw_only=True, eq=False, repr=False)
class PrivateClassifier(ClassifierMixin, _Estimator):
    """A classifier that charges `epsilon` and `delta` to `ledger` at each `fit`.

    Nothing is read from the data for free. `classes` lists the labels. `bounds` is (lower, upper),
    each a number or one for each feature; or `columns` declares features as a dataset file does;
    with neither, bounds are bought. So is the number of units, unless `public_size` gives it.

    `model` and the rest are the keywords of `Dataset.train`, and `training` holds any further ones.
    The fitted `model_` is a `privet.Model`. Clones and pickles share the ledger's one budget.
    """

    classes: Sequence[Any] | None = None

    def fit(self, X: Data, y: ArrayLike, unit_ids: ArrayLike | None = None) -> Self:
        super().fit(X, y, unit_ids)
        self.classes_ = self._sorted_classes()
        return self

    def predict_proba(self, X: Data) -> np.ndarray:
        """The probability of each of `classes_`, for each row."""
        rows = self._rows(X)
        return self.model_.predict_proba(rows)

    def predict(self, X: Data) -> np.ndarray:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _sorted_classes(self) -> np.ndarray:
        """Sorted, as scikit-learn's scores assume."""
        if self.classes is None:
            raise InputError(
                "list the labels in `classes`, from what is known without the data: which labels "
                "occur can give a person away. If they are unknown, buy them first, with the "
                "histogram of a text column."
            )
        return np.unique(np.array(list(self.classes)))

    def _declare_target(self) -> dict[str, Any]:
        return {"categories": self._sorted_classes()}


@dataclass(kw_only=True, eq=False, repr=False)
class PrivateRegressor(RegressorMixin, _Estimator):
    """A regressor, with the parameters of `PrivateClassifier`.

    In place of `classes` it has `target_bounds`, which are bought if they are left out.
    """

    target_bounds: tuple[float, float] | None = None

    def predict(self, X: Data) -> np.ndarray:
        """The value that it predicts for each row."""
        rows = self._rows(X)
        return self.model_.predict(rows)

    def _declare_target(self) -> dict[str, Any]:
        return {"type": "number", "bounds": self.target_bounds}


def _named_columns(X: Data) -> dict[str, Any] | None:
    """Those of a frame of pandas, Polars or pyarrow."""
    names = (
        getattr(X, "column_names", None) if hasattr(X, "num_rows") else getattr(X, "columns", None)
    )
    return None if names is None else {str(name): X[name] for name in names}


def _dense(X: Data) -> np.ndarray:
    # For lists NumPy would choose one type that fits all cells, so one could change the others.
    is_listed = isinstance(X, list | tuple) and not any(hasattr(row, "dtype") for row in X)
    array = np.asarray(X.toarray() if hasattr(X, "toarray") else X, object if is_listed else None)
    if array.ndim < 2:
        raise InputError("X needs a row of features for each example; reshape it with (-1, 1)")
    return array


def _array_columns(X: Data, columns: _Columns) -> dict[str, Any]:
    array = _dense(X)
    stored = [name for name, column in columns.items() if "from" not in column]
    if len(stored) == 1 and "shape" in columns[stored[0]]:
        return {stored[0]: _numbers(array) if array.dtype.kind in "OUS" else array}
    if array.shape[1:] != (len(stored),):
        raise InputError(f"X needs the {len(stored)} columns that `columns` declares, in order")
    return dict(zip(stored, array.T, strict=True))


def _numbers(cells: np.ndarray) -> np.ndarray:
    def number(cell: Data) -> float:
        return np.nan if cell is None or type(cell).__name__ == "NAType" else float(cell)

    with contextlib.suppress(TypeError, ValueError, OverflowError):  # Their messages quote cells.
        return np.fromiter(map(number, cells.flat), float).reshape(cells.shape)
    raise InputError("X has a cell that is not a number; declare such features with `columns`")


def _one_axis(y: Data) -> Data:
    if y is None:
        raise InputError("`fit` needs the target y")
    return np.asarray(y)[:, 0] if np.shape(y)[1:] == (1,) else y
