"""Watches the user's forward and backward pass over one microbatch."""

import logging
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.nn.parallel import DistributedDataParallel
from torch.utils.hooks import RemovableHandle

from privet import InputError

from .batches import add_stand_in, drop_stand_in
from .gradients import UnitGradients
from .gradients.nests import tensors_in
from .guard import Guard
from .losses import LossJudge
from .probe import ForwardProbe, Loaded
from .randomness import SecretSeeds
from .ranks import silence
from .state import State

log = logging.getLogger("privet.torch")


class Passes:
    """`begin` when a microbatch is handed out; `finish` at its step, or `end` without one."""

    def __init__(
        self, model: nn.Module, parameters: list[nn.Parameter], loss_reduction: str, lone_rows: bool
    ) -> None:
        """With `lone_rows` no microbatch has two rows, so no loss can mix examples."""
        self.gradients = UnitGradients(model, parameters)
        self.parameters = parameters
        self.hides_seeds = False
        self._model = model
        self._layers = {id(layer) for layer in model.modules()}
        self._loss_reduction = loss_reduction
        self._lone_rows = lone_rows
        self._state = State(model)
        self._seeds = SecretSeeds()
        self._rowless: set[tuple[int, ...]] = set()  # See LossJudge.
        self._checked_values = False
        self._rows: int | None = None
        self._hooks: list[RemovableHandle] = []
        self._guard: Guard | None = None
        self._before_backward: Callable[[], None] = lambda: None
        self._fresh: list[Tensor] = []
        self._spent: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()
        self._foreign = False
        self._parameter_hooks: list[RemovableHandle] = []
        self._told = False

    def attach(self) -> None:
        """From now on, a backward pass on other data than a fresh batch leaves no gradient."""
        self._parameter_hooks = [
            parameter.register_post_accumulate_grad_hook(self._drop_gradient)  # type: ignore[no-untyped-call]
            for parameter in self.parameters
        ]

    def detach(self) -> None:
        self.end()
        while self._parameter_hooks:
            self._parameter_hooks.pop().remove()

    def begin(
        self,
        batch: Any,
        rows: int,
        unit_of_row: Tensor | None,
        loaded: Loaded,
        before_backward: Callable[[], None],
    ) -> None:
        self.end()
        self._rows, self._before_backward, self._foreign = rows, before_backward, False
        self._fresh = tensors_in(batch)
        for tensor in self._fresh:
            self._spent.pop(id(tensor), None)
        self._hooks = [register_module_forward_pre_hook(self._before_forward)]
        if rows > 0:
            probe = ForwardProbe(self._model, self.parameters, rows, loaded)
            self.gradients.begin(rows, unit_of_row, self._loss_reduction, probe)
            return
        for parameter in self.parameters:
            parameter.grad = None
        self._hooks += [
            self._model.register_forward_pre_hook(add_stand_in, with_kwargs=True),
            self._model.register_forward_hook(drop_stand_in, with_kwargs=True),
        ]

    def finish(self) -> Tensor | None:
        """Each unit's norm, or None for an empty batch. Raises InputError if the passes did
        anything that clipping would not cover."""
        rows, guard = self._rows, self._guard
        bypassed = guard is not None and not guard.active
        self._stop_watching()
        self._state.require_unchanged()
        if bypassed:
            raise InputError(
                "this batch's loss was refused, or another private model ran before its step. "
                "Take the batch from the loader again, and train one model at a time."
            )
        if self._foreign:
            raise InputError(
                "the model was given other rows than the fresh batch that the loader has just "
                "yielded. Give it exactly that batch, and run any other forward pass under "
                "torch.no_grad()."
            )
        while self._fresh:
            tensor = self._fresh.pop()
            self._spent[id(tensor)] = tensor
        if not rows:
            return None
        norms = self.gradients.norms()
        if not (self._lone_rows or (guard is not None and guard.saw_backward)):
            raise InputError(
                "privet did not see the loss that this backward pass started from, so it may mix "
                "examples. Call the model as model(x), and then loss.backward() on the same thread."
            )
        self._checked_values = True
        return norms

    def end(self) -> None:
        self._stop_watching()
        self._fresh = []
        self._state.forget()
        self.gradients.end()

    def _stop_watching(self) -> None:
        self._rows = None
        while self._hooks:
            self._hooks.pop().remove()
        if self._guard is not None:
            self._guard.leave()
            self._guard = None
        self._seeds.restore()

    def _before_forward(self, layer: nn.Module, args: Any) -> None:
        """A global hook, so that the model holds nothing that a copy would take along."""
        if id(layer) not in self._layers or not torch.is_grad_enabled():
            return
        self._hooks[0].remove()
        if (wrapper := DistributedDataParallel._get_active_ddp_module()) is not None:  # type: ignore[no-untyped-call]
            silence(wrapper)
        self._foreign = bool(args) and layer is self._model and self._is_foreign(args[0])
        self._state.remember(values=not self._checked_values)
        if self.hides_seeds:
            self._seeds.hide(self.parameters[0].device)
        if self._rows and not self._foreign:
            judged = None if self._lone_rows else self._loss_reduction
            searched = None if self._checked_values else self._model
            judge = LossJudge(self._rows, judged, searched, self._rowless)
            self._guard = Guard(self._rows, judge, self.gradients.locator, self._start_backward)
            self._guard.enter()

    def _start_backward(self, loss: Tensor) -> Tensor:
        self._before_backward()
        return self.gradients.without_divisor(loss)

    def _is_foreign(self, given: object) -> bool:
        """Whether this is a batch that has had its step, or one of another length."""
        if not isinstance(given, Tensor):
            return False
        alike = [t for t in self._fresh if t.dim() > 1 and t.shape[1:] == given.shape[1:]]
        resized = bool(alike) and all(len(tensor) != len(given) for tensor in alike)
        time_first = given.shape[1:2] == (self._rows,)
        return (resized and not time_first) or id(given) in self._spent

    def _drop_gradient(self, parameter: Tensor) -> None:
        if self._rows:
            return
        parameter.grad = None
        if self._rows is None and not self._told:
            self._told = True
            log.warning(
                "privet dropped the gradients of a backward pass that was not on a fresh batch of "
                "its loader. To end the private run and get ordinary gradients, call "
                "optimizer.close()."
            )
