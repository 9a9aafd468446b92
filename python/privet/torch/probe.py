"""Tells rows from time steps where a batch has as many of each.

The loop's calls of modules are made once more, without gradients and with one row repeated. The
axis that grows holds the rows. That is sound if the inputs grew along their own rows, so only those
grow whose rows are known: from the loader, or from an earlier call.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.overrides import TorchFunctionMode
from torch.utils.hooks import RemovableHandle
from torch.utils.weak import WeakTensorKeyDictionary

from .batches import map_columns
from .gradients.autograd_state import current_pass
from .gradients.nests import tensors_in

RowAxes = list[tuple[Tensor, int]]  # Tensors, each with its axis of rows.
Loaded = Callable[[], RowAxes]

_MOST_CALLS = 16  # An evaluation before the step must not fill the memory.


def rows_first(batch: Any) -> RowAxes:
    return [(tensor, 0) for tensor in tensors_in(batch) if tensor.dim() > 0]


@dataclass
class _Call:
    module: nn.Module
    inputs: tuple[Any, Any]
    outputs: list[Tensor]
    autocast: tuple[str, torch.dtype, bool]
    trains: bool


class ForwardProbe:
    """Of one microbatch. Nothing runs again until a question is asked."""

    def __init__(
        self, model: nn.Module, trained: Sequence[Tensor], rows: int, loaded: Loaded
    ) -> None:
        self._model = model
        self._trained, self._rows, self._loaded = trained, rows, loaded
        self._hooks: list[RemovableHandle] = []
        self._calls: deque[_Call] = deque(maxlen=_MOST_CALLS)
        self._outermost: nn.Module | None = None
        self._known: RowAxes | None = None
        self._used: set[int] = set()
        self._doubts = 0  # Calls that train, and failed or had the rows second.
        self._constant: RowAxes = []  # Axes that are as long as the batch by chance.

    def listen(self) -> None:
        self._hooks = [
            register_module_forward_pre_hook(self._before),
            register_module_forward_hook(self._after, with_kwargs=True),
        ]

    def close(self) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        self._calls.clear()  # Their graphs refer back to this object.
        self._known, self._constant = None, []

    def axis_of(self, output: Tensor) -> int | None:
        """Of the rows, in a tensor that a call has returned."""
        self._repeat_calls()
        return next((axis for tensor, axis in self._known or () if tensor is output), None)

    def is_constant(self, output: Tensor, axis: int) -> bool:
        """Whether that axis, as long as the batch, is seen to stay so with a row more."""
        self._repeat_calls()
        return any(tensor is output and own == axis for tensor, own in self._constant)

    def keeps_rows_first(self) -> bool:
        """Whether the calls use all trainable parameters, and never with the rows second."""
        self._repeat_calls()
        return len(self._used) == len(self._trained) and not self._doubts

    def _before(self, module: nn.Module, args: Any) -> None:
        """The model counts inside a wrapper too, since its output is traced before that returns."""
        if (self._outermost is None or module is self._model) and current_pass() is None:
            self._outermost = module

    def _after(self, module: nn.Module, args: Any, kwargs: Any, output: Any) -> None:
        if module is self._outermost:
            self._outermost = None
            kind = self._trained[0].device.type
            autocast = kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
            trains = torch.is_grad_enabled() and any(p.requires_grad for p in module.parameters())
            self._calls.append(_Call(module, (args, kwargs), tensors_in(output), autocast, trains))

    def _repeat_calls(self) -> None:
        """Up to the last that trains: later ones are losses and metrics."""
        while any(call.trains for call in self._calls):
            call = self._calls.popleft()
            self._outermost = call.module
            self._doubts += call.trains
            with suppress(Exception):  # As from an input that has not grown with the others.
                self._repeat(call)
            self._outermost = None

    def _repeat(self, call: _Call) -> None:
        rows, watch = self._rows, _Downstream(self._trained, self._rows)
        with torch.no_grad(), torch.autocast(*call.autocast), _attributes_kept(call.module):
            if self._known is None:
                self._known = [(t, axis) for t, axis in self._loaded() if t.shape[axis] == rows]
            if not (axes := _input_axes(tensors_in(call.inputs), rows, self._known)):
                return
            args, kwargs = map_columns(lambda x: _grown(x, axes.get(id(x))), call.inputs)
            with watch:
                outputs = tensors_in(call.module.forward(*args, **kwargs))
        for real, grown in list(zip(call.outputs, outputs, strict=True)):
            for axis, size in enumerate(real.shape[:2]):
                one_more = (*real.shape[:axis], rows + 1, *real.shape[axis + 1 :])
                if size == rows and grown.shape == one_more:
                    self._known.append((real, axis))
                elif size == rows == grown.shape[axis]:
                    self._constant.append((real, axis))
        if call.trains and not watch.rows_second:
            self._used |= watch.used
            self._doubts -= 1


def _input_axes(inputs: list[Tensor], rows: int, known: RowAxes) -> dict[int, int]:
    """By id, for those that have rows."""
    if len(inputs) == 1 and inputs[0].dim() > 1 and inputs[0].shape.count(rows) == 1:
        return {id(inputs[0]): inputs[0].shape.index(rows)}
    found = {id(each): _axes_in(each, known) for each in inputs}
    certain = {key: min(axes) for key, axes in found.items() if len(axes) == 1}
    if len(common := set(certain.values())) != 1:
        return certain
    # A copy of a mask of ones equals its transpose too, and goes with the other inputs.
    return {key: min(common) for key, axes in found.items() if common <= axes}


def _axes_in(given: Tensor, known: RowAxes) -> set[int]:
    """Those that may hold the rows, if this is a view of a known tensor or of a copy of one."""
    whole = given if given._base is None else given._base
    shared, copied = set(), set()
    for tensor, axis in known:
        rows = tensor.shape[axis]
        if whole is (tensor if tensor._base is None else tensor._base):
            shared.add((rows, tensor.stride(axis)))
        elif _is_copy(whole, tensor):
            copied.add((rows, whole.stride(axis)))
        if tensor.dim() > 1 and axis < 2 and _is_copy(whole, tensor.transpose(0, 1)):
            copied.add((rows, whole.stride(1 - axis)))
    steps = enumerate(zip(given.shape, given.stride(), strict=True))
    return {axis for axis, step in steps if step in (shared or copied)}


def _is_copy(copy: Tensor, tensor: Tensor) -> bool:
    return copy.shape == tensor.shape and torch.equal(copy, tensor.to(copy))


def _grown(column: Any, axis: int | None) -> Any:
    return column if axis is None else torch.cat([column, column.narrow(axis, 0, 1)], axis)


@contextmanager
def _attributes_kept(model: nn.Module) -> Iterator[None]:
    """The loss may yet read what the real pass has left on a layer."""
    before = [(vars(layer), dict(vars(layer))) for layer in model.modules()]
    try:
        yield
    finally:
        for attributes, values in before:
            attributes.update(values)


class _Downstream(TorchFunctionMode):
    """Follows all that is computed from the trainable parameters."""

    def __init__(self, trained: Sequence[Tensor], rows: int) -> None:
        self.used: set[int] = set()
        self.rows_second = False
        self._rows = rows
        self._trained = set(map(id, trained))
        self._followed = WeakTensorKeyDictionary(dict.fromkeys(trained))

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        sources = [each for each in tensors_in([args, kwargs]) if each in self._followed]
        for tensor in tensors_in(result) if sources else ():
            self.used |= self._trained.intersection(map(id, sources))
            self._followed[tensor] = None
            self.rows_second |= tensor.shape[:2] == (self._rows, self._rows + 1)
        return result
