"""Any other operation on weights and the batch: torch.func repeats it for each row alone.

Only that one operation is repeated, never a whole module, so no dropout is drawn again.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_unflatten

from .arithmetic import widen
from .layers import Function
from .layouts import BATCH_FIRST, Layout
from .origins import Origin, as_weight, for_each_row, site_of, tap
from .refusals import ONE_AT_A_TIME, UnsupportedError

_TOLERANCE = 0.05  # Far above bfloat16's rounding, and far below what a wrong axis does.


def has_rows_first(function: Function, number: int, tensor: Tensor, weight: Origin) -> bool:
    """Of a call's tensor of that number, given the origin of its first weight."""
    if isinstance(tensor, nn.Parameter) or tensor.dim() == 0:
        return False
    recording = weight.recording
    place = (weight.slots[0].index, function, number, tensor.dim())
    return recording.locator.holds_rows(place, len(tensor) == recording.units.rows)


class _Call:
    """An operation, with the places of its weights and of the batch among its arguments."""

    def __init__(self, function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        self.function = function
        self.values, self.structure = tree_flatten((tuple(args), kwargs))
        weights = {place: as_weight(value) for place, value in enumerate(self.values)}
        self.weights = {place: weight for place, weight in weights.items() if weight}
        self.first = next(iter(self.weights.values()))
        places = [place for place, value in enumerate(self.values) if isinstance(value, Tensor)]
        self.batch = [
            place
            for number, place in enumerate(places)
            if place not in self.weights
            and has_rows_first(function, number, self.values[place], self.first.origin)
        ]
        for place, weight in self.weights.items():
            self.values[place] = weight.value

    def run(self, values: list[Any]) -> object:
        args, kwargs = tree_unflatten(values, self.structure)
        return self.function(*args, **kwargs)

    def take_batch(self) -> list[Tensor]:
        """From here on the call holds no activation, and has its constants in full precision."""
        batch = [self.values[place].detach() for place in self.batch]
        for place, value in enumerate(self.values):
            if isinstance(value, Tensor):
                self.values[place] = None if place in self.batch else _full(value)
        return batch

    def run_row(self, weights: Sequence[Tensor], row: Sequence[Tensor]) -> Tensor:
        values = list(self.values)
        for place, weight in zip(self.weights, weights, strict=True):
            values[place] = weight
        for place, part in zip(self.batch, row, strict=True):
            values[place] = part.unsqueeze(0)
        output = self.run(values)
        assert isinstance(output, Tensor)
        return output

    @property
    def weight_values(self) -> list[Tensor]:
        return [self.values[place] for place in self.weights]


def _full(tensor: Tensor) -> Tensor:
    return widen(tensor.detach()) if tensor.is_floating_point() else tensor


def _agrees_row_by_row(call: _Call, batch: Sequence[Tensor], output: Tensor) -> bool:
    try:
        again = for_each_row(lambda *row: call.run_row(call.weight_values, row), *map(_full, batch))
    except UnsupportedError:
        return False
    if again.shape != (len(output), 1, *output.shape[1:]):
        return False
    expected = widen(output).reshape(len(output), -1)
    error = (again.reshape(expected.shape) - expected).norm(dim=1)
    scale = expected.norm(dim=1).nan_to_num(0, 0)
    return not (error > _TOLERANCE * (scale + scale.mean()) + 1e-6).any()


def recompute(function: Function, *args: object, **kwargs: object) -> Tensor | None:
    call = _Call(function, args, kwargs)
    output = call.run(call.values)
    if not isinstance(output, Tensor) or output.is_complex():
        return None
    if not output.is_floating_point():
        return output
    batch = call.take_batch()
    kind = (function.__name__, *call.batch)
    site = site_of(call.first, kind, output)
    with torch.no_grad():
        trusted = not call.first.origin.recording.locator.is_new(site)
        agrees = trusted or _agrees_row_by_row(call, batch, output)

    def row_gradients(gradient: Tensor, *row: Tensor) -> list[Tensor]:
        def pairing(weights: Sequence[Tensor]) -> Tensor:
            return (call.run_row(weights, row) * gradient).sum()

        return list(torch.func.grad(pairing)(call.weight_values))

    def receive(layout: Layout, gradient: Tensor, *batch: Tensor) -> None:
        if not agrees or layout != BATCH_FIRST:
            raise UnsupportedError(
                f"is used by {function.__name__}, which must take and give the batch as the first "
                f"axis, treat each row alone and draw no random numbers. {ONE_AT_A_TIME}"
            )
        gradients = for_each_row(row_gradients, widen(gradient), *map(_full, batch))
        for weight, each in zip(call.weights.values(), gradients, strict=True):
            weight.add_rows(each)

    return tap(call.first, kind, output, min(1, output.dim()), receive, *batch)
