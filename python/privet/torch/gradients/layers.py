"""The common layers. Each runs as usual with its weights cut off from autograd, so that only the
input's gradient is computed, and keeps what its weights' gradients are made of.

The functions take the arguments of their namesakes in PyTorch, and return None for a call that
they do not cover.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import get_gradient_edge
from torch.nn import functional

from .arithmetic import wide_type, widen
from .layouts import Layout
from .origins import LookedUp, Origin, Weight, as_weight, follow, tap
from .terms import Lookup, Outer, Patches, Window

Function = Callable[..., Any]


class _Affine:
    """A layer's weight and bias, of which either may be frozen or absent."""

    __slots__ = ("bias", "trained", "values", "weight")

    def __init__(self, weight: Tensor | None, bias: Tensor | None) -> None:
        self.weight, self.bias = as_weight(weight), as_weight(bias)
        self.values: tuple[Any, Any] = (
            self.weight.value if self.weight else weight,
            self.bias.value if self.bias else bias,
        )
        self.trained = self.weight or self.bias

    def tap(self, kind: str, x: Tensor, output: Tensor, leading: int, receive: Function) -> Tensor:
        assert self.trained is not None
        if not self.weight:
            return tap(self.trained, kind, output, leading, receive)
        # As autocast did.
        x = x.detach() if x.dtype is output.dtype else x.detach().to(output.dtype)
        return tap(self.trained, kind, output, leading, receive, x)

    def applies_to(self, x: Tensor) -> bool:
        return self.trained is not None and as_weight(x) is None

    @property
    def rows(self) -> int:
        assert self.trained is not None
        return self.trained.origin.recording.units.rows


def _sum_positions(values: Tensor) -> Tensor:
    return values.sum(1, dtype=wide_type(values))


def _dense(
    x: Tensor, weight: Tensor, bias: Tensor | None, run: Function, transposed: bool
) -> Tensor | None:
    layer = _Affine(weight, bias)
    if not layer.applies_to(x) or weight.dim() != 2:
        return None
    if layer.bias and layer.bias.value.shape != (weight.shape[int(transposed)],):
        return None

    def receive(layout: Layout, gradient: Tensor, x: Tensor | None = None) -> None:
        rows = layer.rows
        gradient = layout.as_matrix(gradient, rows)
        if layer.weight and x is not None:
            x = layout.as_matrix(x, rows)
            layer.weight.add(Outer(x, gradient, rows) if transposed else Outer(gradient, x, rows))
        if layer.bias:
            positions, width = gradient.shape[0] // rows, gradient.shape[1]
            if positions != 1:
                gradient = _sum_positions(gradient.view(rows, positions, width))
            layer.bias.add_rows(widen(gradient))

    return layer.tap("linear", x, run(*layer.values), x.dim() - 1, receive)


def linear(_: Function, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
    return _dense(input, weight, bias, lambda w, b: functional.linear(input, w, b), False)


def matmul(_: Function, input: Tensor, other: Tensor) -> Tensor | None:
    return _dense(input, other, None, lambda w, _: torch.matmul(input, w), True)


def addmm(_: Function, input: Tensor, mat1: Tensor, mat2: Tensor) -> Tensor | None:
    """Hugging Face's Conv1D."""
    return _dense(mat1, mat2, input, lambda w, b: torch.addmm(b, mat1, w), True)


def convolution(
    function: Function,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: str | int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
) -> Tensor | None:
    """With zeros for padding: the modules apply the other modes beforehand."""
    layer = _Affine(weight, bias)
    if not layer.applies_to(input) or input.dim() != weight.dim():
        return None
    kernel = weight.shape[2:]

    def receive(layout: Layout, gradient: Tensor, x: Tensor | None = None) -> None:
        gradient = layout.by_row(gradient, layer.rows, 1 + len(kernel))
        if layer.weight and x is not None:
            x = layout.by_row(x, layer.rows, 1 + len(kernel))
            window = _window(kernel, stride, padding, dilation, groups)
            layer.weight.add(Patches(gradient, x, window))
        if layer.bias:
            layer.bias.add_rows(_sum_channels(gradient))

    output = function(input, *layer.values, stride, padding, dilation, groups)
    return layer.tap("convolution", input, output, 1, receive)


def _sum_channels(values: Tensor) -> Tensor:
    """From (rows, images, channels, ...) to (rows, channels)."""
    return values.sum((1, *range(3, values.dim())), dtype=wide_type(values))


def _window(
    kernel: Sequence[int],
    stride: int | Sequence[int],
    padding: str | int | Sequence[int],
    dilation: int | Sequence[int],
    groups: int,
) -> Window:
    def by_axis(value: int | Sequence[int]) -> list[int]:
        values = [value] if isinstance(value, int) else list(value)
        return values * (len(kernel) // len(values))

    dilations = by_axis(dilation)
    if padding == "same":
        spans = [(size - 1) * step for size, step in zip(kernel, dilations, strict=True)]
        margins = [(span // 2, span - span // 2) for span in spans]
    else:
        margins = [(each, each) for each in by_axis(0 if isinstance(padding, str) else padding)]
    return Window(kernel, by_axis(stride), dilations, margins, groups)


def embedding(
    _: Function,
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor | None:
    table = as_weight(weight)
    if table is None or max_norm is not None or scale_grad_by_freq:
        return None
    return _look_up(table, input, padding_idx)


def getitem(_: Function, tensor: Tensor, index: object) -> Tensor | None:
    """`table[indices]` is an embedding too."""
    table = as_weight(tensor)
    if table is None or tensor.dim() != 2 or not isinstance(index, Tensor):
        return None
    if index.dtype not in (torch.int32, torch.int64):
        return None
    indices = index.to(tensor.device)
    return _look_up(table, torch.where(indices < 0, indices + len(tensor), indices), None)


def _look_up(table: Weight, indices: Tensor, padding: int | None) -> Tensor:
    entries, width = table.value.shape
    recording = table.origin.recording
    rows = recording.units.rows

    def add(indices: Tensor, values: Tensor) -> None:
        if padding is not None:
            values = values.masked_fill((indices == padding % entries)[..., None], 0)
        table.add(Lookup(indices.long(), values, entries))

    def receive(layout: Layout, gradient: Tensor, indices: Tensor) -> None:
        add(layout.by_row(indices, rows, 0), layout.by_row(gradient, rows, 1))

    def receive_rows(gradients: Tensor) -> None:
        add(indices.reshape(1, -1).expand(rows, -1), gradients.reshape(rows, -1, width))

    output = functional.embedding(indices, table.value)
    output = tap(table, "embedding", output, indices.dim(), receive, indices)
    looked_up = LookedUp(get_gradient_edge(output), receive_rows)
    return follow(output, Origin(recording, table.origin.slots, (looked_up,), direct=True))


def _normalization(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    run: Function,
    leading: int,
    reduce: Callable[[Tensor], Tensor],
) -> Tensor | None:
    """The normalised input is computed again, which is cheaper than keeping it."""
    layer = _Affine(weight, bias)
    if not layer.applies_to(x):
        return None
    features = x.dim() - leading

    def receive(layout: Layout, gradient: Tensor, x: Tensor | None = None) -> None:
        if layer.weight and x is not None:
            products = run(widen(x), None, None).mul_(gradient)
            layer.weight.add_rows(reduce(layout.by_row(products, layer.rows, features)))
        if layer.bias:
            layer.bias.add_rows(reduce(layout.by_row(gradient, layer.rows, features)))

    return layer.tap("normalization", x, run(x, *layer.values), leading, receive)


def layer_norm(
    function: Function,
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    def run(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> object:
        return function(x, normalized_shape, weight, bias, eps)

    leading = input.dim() - len(normalized_shape)
    return _normalization(input, weight, bias, run, leading, _sum_positions)


def rms_norm(
    function: Function,
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor | None:
    def run(x: Tensor, weight: Tensor | None, _: None) -> object:
        return function(x, normalized_shape, weight, eps)

    leading = input.dim() - len(normalized_shape)
    return _normalization(input, weight, None, run, leading, _sum_positions)


def group_norm(
    function: Function,
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor | None:
    def run(x: Tensor, weight: Tensor | None, bias: Tensor | None) -> object:
        return function(x, num_groups, weight, bias, eps)

    return _normalization(input, weight, bias, run, 1, _sum_channels)
