"""Tensors that all rows share and that meet the batch by broadcasting: a scale, a class token, a
position's embedding. They are expanded first, so that the gradient arrives before it is summed."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from .arithmetic import widen
from .layers import Function
from .layouts import Layout
from .origins import Origin, Weight, origin_of, tap
from .refusals import ONE_AT_A_TIME, UnsupportedError


def _padded(shape: Sequence[int], dimensions: int) -> tuple[int, ...]:
    return (1,) * (dimensions - len(shape)) + tuple(shape)


def _grows_by_rows(
    function: Function, tensor: Tensor, origin: Origin, shape: Sequence[int]
) -> bool:
    rows = origin.recording.units.rows
    own = _padded(tensor.shape, len(shape))
    grown = tuple(axis for axis, size in enumerate(shape) if size != own[axis])
    if not grown:
        return False
    fits = any(shape[axis] == rows if axis > 0 else shape[axis] % rows == 0 for axis in grown)
    place = (origin.slots[0].index, function, len(shape), grown)
    return origin.recording.locator.holds_rows(place, fits)


def _broadcast(tensor: Tensor, origin: Origin, shape: Sequence[int]) -> Tensor:
    shared = Weight(tensor, origin)
    own = _padded(tensor.shape, len(shape))
    rows = origin.recording.units.rows

    def receive(layout: Layout, gradient: Tensor) -> bool:
        if own[layout.axis] == 1:
            shared.add_rows(layout.split(widen(gradient), rows).sum_to_size(rows, *own))
            return True
        if origin.lookups:  # It has rows of its own, and the lookup will take their gradients.
            return False
        raise UnsupportedError(
            f"has a part for each row of the batch. Give all rows the same. {ONE_AT_A_TIME}"
        )

    expanded = (tensor if origin.lookups else shared.value).expand(shape)
    return tap(shared, "broadcast", expanded, len(shape), receive)


def elementwise(function: Function, *args: object, **kwargs: object) -> object:
    tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, Tensor)]
    origins = [origin_of(tensor) for tensor in tensors]
    if all(
        not origin.lookups if origin else isinstance(tensor, nn.Parameter)
        for tensor, origin in zip(tensors, origins, strict=True)
    ):
        return None  # Weights among themselves.
    shape = torch.broadcast_tensors(*(tensor.detach() for tensor in tensors))[0].shape  # type: ignore[no-untyped-call]
    meets_batch = any(
        bool(origin.lookups) if origin else tensor.requires_grad
        for tensor, origin in zip(tensors, origins, strict=True)
    )
    expanded = {
        id(tensor): _broadcast(tensor, origin, shape)
        for tensor, origin in zip(tensors, origins, strict=True)
        if origin
        and (
            (meets_batch and not origin.lookups) or _grows_by_rows(function, tensor, origin, shape)
        )
    }
    if not expanded:
        return None
    # A tensor without axes does not widen the result's type, as it would once it is expanded.
    typed = [tensor for tensor in tensors if tensor.dim() > 0 and tensor.is_floating_point()]
    for tensor in tensors:
        if typed and tensor.dim() == 0 and id(tensor) in expanded:
            expanded[id(tensor)] = expanded[id(tensor)].to(typed[0].dtype)
    return function(
        *(expanded.get(id(value), value) for value in args),
        **{name: expanded.get(id(value), value) for name, value in kwargs.items()},
    )


def expand(function: Function, tensor: Tensor, *args: object, **kwargs: object) -> Tensor | None:
    """Also `repeat` and its like, where they only fill axes of size one."""
    origin = origin_of(tensor)
    if origin is None:
        return None
    result = function(tensor.detach(), *args, **kwargs)
    shape = result.shape
    if len(shape) < tensor.dim():
        return None
    sizes = zip(_padded(tensor.shape, len(shape)), shape, strict=True)
    if any(own not in (1, size) for own, size in sizes):
        return None
    if not _grows_by_rows(function, tensor, origin, shape):
        return None
    expanded = _broadcast(tensor, origin, shape)
    return expanded.contiguous() if result.is_contiguous() else expanded


def attention(
    function: Function,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    *args: object,
    **kwargs: object,
) -> object:
    """A learned bias on the scores, such as T5's for relative positions."""
    origin = origin_of(attn_mask)
    if origin is None or attn_mask is None:
        return None
    mask = _broadcast(attn_mask, origin, (*query.shape[:-1], key.shape[-2]))
    return function(query, key, value, mask, *args, **kwargs)
