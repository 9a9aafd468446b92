"""Tensors in any nest of sequences, mappings and dataclasses."""

import dataclasses
from collections.abc import Mapping

from torch import Tensor


def tensors_in(nest: object) -> list[Tensor]:
    if isinstance(nest, Tensor):
        return [nest]
    if isinstance(nest, tuple | list):
        return [tensor for item in nest for tensor in tensors_in(item)]
    if isinstance(nest, Mapping):
        return tensors_in(list(nest.values()))
    if dataclasses.is_dataclass(type(nest)):
        fields = dataclasses.fields(nest)  # type: ignore[arg-type]
        return tensors_in([getattr(nest, field.name, None) for field in fields])
    return []
