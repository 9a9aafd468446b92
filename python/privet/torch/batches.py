"""Batches as collate functions make them: tensors in any nest of mappings and sequences."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .gradients.nests import tensors_in


def map_columns(function: Callable[[Any], Any], batch: Any) -> Any:
    """A copy of the nest, with the function applied to each tensor, array or list of scalars."""
    if isinstance(batch, Tensor | np.ndarray):
        return function(batch)
    if isinstance(batch, MutableMapping):
        result = copy.copy(batch)
        for key, value in batch.items():
            result[key] = map_columns(function, value)
        return result
    if isinstance(batch, Mapping):
        return {key: map_columns(function, value) for key, value in batch.items()}
    if isinstance(batch, tuple) and hasattr(batch, "_fields"):
        return type(batch)(*(map_columns(function, item) for item in batch))
    if isinstance(batch, tuple | list):
        if batch and all(isinstance(item, str | bytes | int | float) for item in batch):
            return function(batch)
        return type(batch)(map_columns(function, item) for item in batch)
    if dataclasses.is_dataclass(batch) and not isinstance(batch, type):
        fields = [field.name for field in dataclasses.fields(batch) if field.init]
        return dataclasses.replace(
            batch, **{name: map_columns(function, getattr(batch, name)) for name in fields}
        )
    return batch


def take_rows(batch: Any, rows: int, chosen: list[int]) -> Any:
    """The chosen rows of a batch that has so many. Columns of another length stay whole."""

    def take(column: Any) -> Any:
        if isinstance(column, tuple | list):
            return type(column)(column[row] for row in chosen) if len(column) == rows else column
        return column[chosen] if column.shape[:1] == (rows,) else column

    return map_columns(take, batch)


# Many models cannot take zero rows: a `view(len(x), -1)` is enough to fail. For an empty batch
# these two hooks give the model one row of zeros, and cut its outputs back to none. They hold no
# state, so a model that is copied or pickled meanwhile is none the worse.


def add_stand_in(_: torch.nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
    def fill(column: Any) -> Any:
        if not isinstance(column, Tensor) or column.shape[:1] != (0,):
            return column
        stand_in = column.new_zeros(1, *column.shape[1:])
        stand_in.privet_stand_in = True  # type: ignore[attr-defined]
        return stand_in

    return map_columns(fill, args), map_columns(fill, kwargs)


def drop_stand_in(_: torch.nn.Module, args: Any, kwargs: Any, output: Any) -> Any:
    if not any(hasattr(tensor, "privet_stand_in") for tensor in tensors_in([args, kwargs])):
        return output
    return take_rows(output, 1, [])
