"""The gradients of a microbatch's units: their norms, and their sum once they are clipped."""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook
from torch.utils.hooks import RemovableHandle

from privet import InputError

from . import native, tracking
from .arithmetic import ROUNDING, SQUARE_SLACK
from .locating import KnownLayouts, Locator, Probe
from .origins import Slot
from .recording import Recording
from .refusals import ONE_AT_A_TIME
from .shares import Form, Weights, without
from .terms import in_own_order
from .units import Units

_MAX_NORM = 2.0**60  # Up to here no float32 sum overflows, and no weight underflows.
_ROUNDINGS_PER_ROW = 80
# A small microbatch may spend so many in all, a thousandth of the clip norm, on faster sums.
_ROUNDINGS_PER_MICROBATCH = 1 << 14


class UnitGradients:
    """A microbatch is: `begin`, a forward and a backward pass, `norms`, then `clipped_sum`.

    Claims, with g(u) the gradient of unit u's mean loss as it is made up of the activations and
    output gradients that PyTorch has computed:

    1. norm(u) is at least the L2 norm of g(u). It is infinite if g(u) is not finite or may
       overflow, and the unit then adds exact zeros, whatever its factor.
    2. If factor(u) x norm(u) <= c for all units, with c >= 2^-30, the sum is within
       R x 2^-24 x rows x c of the exact one, where R is the roundings allowed for each row.

    Why: see `shares` for each parameter, where a unit is allowed R x rows / units roundings less a
    twentieth. Minkowski's inequality joins the parameters. The twentieth covers errors of higher
    order, those of float64, and underflow.
    """

    def __init__(self, module: nn.Module, parameters: Iterable[nn.Parameter]) -> None:
        self._module = module
        self._slots = _slots(module, list(parameters))
        self._frozen = [(n, p) for n, p in module.named_parameters() if not p.requires_grad]
        self._sizes = [slot.shape.numel() for slot in self._slots]
        self.size = sum(self._sizes)
        self._roundings_per_row = _ROUNDINGS_PER_ROW
        self._layouts = KnownLayouts()
        self._recording: Recording | None = None
        self._hooks: list[RemovableHandle] = []
        self._watching = False
        self._probe: Probe | None = None
        self._coarse = any(
            each.is_floating_point() and each.element_size() < 4 for each in module.parameters()
        )
        self._is_mean = False
        self._loss_scale: NDArray[np.float64] | float = 1.0
        self._kept: tuple[Units, dict[int, Form], Tensor | None] | None = None
        native.keep_freed_memory()

    def rounding(self, max_rows: int, max_unit_rows: int = 1) -> float:
        """Commits later sums to a bound, and returns it as mechanisms::Arithmetic defines it.

        A microbatch has at most `max_rows` rows, and those that hold its units and one more have at
        most `max_unit_rows` more together. Claim 2 holds for each.
        """
        self._roundings_per_row = max(_ROUNDINGS_PER_ROW, _ROUNDINGS_PER_MICROBATCH // max_rows)
        return self._roundings_per_row * ROUNDING * (2 * max_rows + max_unit_rows)

    def begin(
        self, rows: int, unit_of_row: Tensor | None, loss_reduction: str, probe: Probe | None = None
    ) -> None:
        """Arms the model for a microbatch, whose loss is a "mean" or a "sum" over its rows."""
        self.end()
        if rows < 1 or loss_reduction not in ("mean", "sum"):
            raise ValueError("a microbatch has a row or more, and a loss that is a mean or a sum")
        for slot in self._slots:
            slot.parameter.grad = None
        units = Units(rows, unit_of_row, self._slots[0].parameter.device)
        self._is_mean = loss_reduction == "mean"
        self._loss_scale = _loss_scale(units, rows if self._is_mean else 1)
        self._recording = Recording(units, Locator(units, self._layouts, self._watch, probe))
        if units.count == 1:  # A lone unit's gradient is the ordinary one.
            self._hooks = [
                slot.parameter.register_post_accumulate_grad_hook(  # type: ignore[no-untyped-call]
                    partial(_take_gradient, self._recording, slot)
                )
                for slot in self._slots
                if slot.parameter.requires_grad
            ]
            return
        tracking.arm(self._slots, self._recording)
        if self._layouts.learning:
            if probe is not None:
                self._probe = probe
                probe.listen()  # First, so that it has seen a call by the time that is traced.
            self._watch()
        else:
            self._hooks = [register_module_forward_pre_hook(self._before_forward)]

    @property
    def locator(self) -> Locator:
        """Of the microbatch that has begun."""
        assert self._recording is not None
        return self._recording.locator

    def without_divisor(self, loss: Tensor) -> Tensor:
        """What the backward pass should start from: in low precision, the sum and not the mean.

        Each gradient would be rounded together with the mean's 1 / rows. One more row would then
        round all others differently, which in bfloat16 moves their sum by up to a third of the
        clip norm among a few hundred rows.
        """
        recording = self._recording
        if recording is None or not self._is_mean or recording.units.count == 1:
            return loss
        if not (self._coarse or recording.coarse) or not recording.feeds(loss):
            return loss
        if loss.element_size() < 4:
            recording.refusal = (
                "the loss is a mean in 16 bits, whose rounding lets each example change the "
                "others' gradients. Compute it from output.float()."
            )
        self._loss_scale = _loss_scale(recording.units, 1)
        with torch.enable_grad():
            return loss * recording.units.rows

    def norms(self) -> Tensor:
        """Disarms the model, and bounds each unit's norm, in float64 on the CPU.

        Raises InputError if the passes did anything that those bounds would not cover.
        """
        recording = self._recording
        if recording is None:
            raise RuntimeError("norms() needs a microbatch that has begun")
        units, shares = recording.units, recording.shares
        self._disarm()
        self._check(recording)
        if units.count > 1:
            recording.locator.remember()
        forms = {}
        for index in list(shares):
            if (form := shares.pop(index).finish()) is not None:
                forms[index] = form
        if not forms:
            raise InputError(
                "no gradient reached the model. Call loss.backward() before optimizer.step(), "
                "for every batch."
            )
        squares = torch.zeros(units.count, dtype=torch.float64, device=units.device)
        for form in forms.values():
            form.add_squares(squares)
        norms = np.sqrt(squares.cpu().numpy()) * (self._loss_scale * math.sqrt(SQUARE_SLACK))
        sound = norms <= _MAX_NORM  # False for NaN.
        dropped = None
        if not sound.all():
            dropped = torch.from_numpy(~sound).to(units.device)
            norms[~sound] = np.inf
        self._kept = units, forms, dropped
        return torch.from_numpy(norms)

    def clipped_sum(self, factors: Tensor, out: Tensor) -> None:
        """Overwrites `out`, flat and in the parameters' order, with the weighted sum."""
        if self._kept is None:
            raise RuntimeError("clipped_sum() comes once, after norms()")
        (units, forms, dropped), self._kept = self._kept, None
        scaled = np.multiply(factors.cpu().numpy(), self._loss_scale, dtype=np.float64)
        of_unit = torch.from_numpy(scaled).to(units.device)
        roundings = int(0.95 * self._roundings_per_row * units.rows / units.count)
        weights = Weights(without(of_unit, dropped), dropped, roundings)
        for slot, part in zip(self._slots, out.split_with_sizes(self._sizes), strict=True):
            form = forms.pop(slot.index, None)
            if form is None:
                part.zero_()
            elif form.order is None:
                form.write_sum(part, weights)
            else:
                form.write_sum(total := torch.empty_like(part), weights)
                part.view(slot.shape).copy_(in_own_order(total, slot.shape, form.order))

    def end(self) -> None:
        """Disarms the model and drops what was kept. Nothing of this object stays on the model."""
        if self._recording is not None:
            self._disarm()
            for slot in self._slots:
                slot.parameter.grad = None
        self._kept = None

    def _disarm(self) -> None:
        assert self._recording is not None
        tracking.disarm(self._slots, self._recording)
        self._recording.close()
        if self._probe is not None:
            self._probe.close()
        self._recording, self._probe, self._watching = None, None, False
        while self._hooks:
            self._hooks.pop().remove()

    def _watch(self) -> None:
        if not self._watching:
            self._watching = True
            self._hooks.append(register_module_forward_hook(self._after_forward, with_kwargs=True))

    def _before_forward(self, module: nn.Module, args: object) -> None:
        """A module looks for hooks after its forward pass only if there was one before it. This
        lets `_watch` come in between, and spares the inner modules the cost of hooks."""
        if module is self._module and torch.is_grad_enabled():
            self._hooks[0].remove()

    def _after_forward(
        self, module: nn.Module, args: object, kwargs: object, output: object
    ) -> None:
        if module is self._module and self._recording is not None and torch.is_grad_enabled():
            self._recording.locator.trace_from_model([args, kwargs], output)

    def _check(self, recording: Recording) -> None:
        unseen = [slot for slot in self._slots if slot.parameter.grad is not None]
        for slot in unseen:
            slot.parameter.grad = None
        if recording.refusal is not None:
            raise InputError(recording.refusal)
        if unseen:
            raise InputError(_unseen_path(unseen[0].name, recording.hints.get(unseen[0].index)))
        for name, parameter in self._frozen:
            if parameter.requires_grad:
                raise InputError(_not_covered(name))
        for slot in self._slots:
            if slot.parameter._backward_hooks and recording.units.count > 1:
                raise InputError(
                    f"parameter '{slot.name}' has a gradient hook, which would never be called. "
                    "Remove it. To train part of a weight, use torch.where(mask, weight, "
                    f"weight.detach()) in the model. {ONE_AT_A_TIME}"
                )


def _loss_scale(units: Units, divisor: int) -> NDArray[np.float64] | float:
    return float(divisor) if units.sizes is None else divisor / units.sizes.cpu().numpy()


def _take_gradient(recording: Recording, slot: Slot, parameter: Tensor) -> None:
    gradient, parameter.grad = parameter.grad, None
    if gradient is not None:
        recording.share(slot.index, slot.shape).add_explicit(gradient.detach().to_dense())


def _unseen_path(name: str, hint: str | None) -> str:
    if hint is not None:
        return f"parameter '{name}' is used with {hint}"
    return (
        f"parameter '{name}' got a gradient that cannot be split by example, as from a penalty on "
        "weights, complex numbers, a custom autograd function, or compiled or scripted code. For a "
        "penalty, use the optimizer's weight_decay; otherwise use plain PyTorch operations. "
        + ONE_AT_A_TIME
    )


def _not_covered(name: str) -> str:
    return (
        f"parameter '{name}' is trainable, but was not among the optimizer's trainable parameters "
        "at the start. Give it to the optimizer beforehand, or call its requires_grad_(False)."
    )


def _slots(module: nn.Module, parameters: list[nn.Parameter]) -> list[Slot]:
    names = {id(parameter): name for name, parameter in module.named_parameters()}
    given = {id(parameter) for parameter in parameters}
    if not parameters:
        raise InputError("the model has no trainable parameter. Unfreeze the ones to train.")
    if not given <= names.keys() or len(given) < len(parameters):
        raise InputError(
            "the optimizer has a parameter twice, or one that is not the module's. Make it from "
            "module.parameters(), and put all that is trained into the module."
        )
    for name, parameter in module.named_parameters():
        if parameter.requires_grad and id(parameter) not in given:
            raise InputError(_not_covered(name))
    for parameter in parameters:
        name = names[id(parameter)]
        if not tracking.can_arm(parameter) or not parameter.is_floating_point():
            raise InputError(
                f"parameter '{name}' is not an ordinary floating-point nn.Parameter. Run a lazy "
                "module once beforehand, and freeze quantized, sharded or complex parameters."
            )
        if parameter.device != parameters[0].device:
            raise InputError(
                f"parameter '{name}' is on another device than the first. Keep all trainable "
                "parameters on one device."
            )
    return [Slot(i, names[id(each)], each, each.shape) for i, each in enumerate(parameters)]
