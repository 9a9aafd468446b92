"""Sees the operations between a microbatch's forward pass and its step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .gradients.autograd_state import current_pass, in_transform
from .gradients.locating import Locator
from .losses import BATCH_DIVISOR, BROADCAST, SELECTION, LossJudge, marked
from .wide_scores import cross_entropies, is_wide_loss, linear

_LIKELIHOODS = (functional.cross_entropy, functional.nll_loss)
_DIVISIONS = (Tensor.div, Tensor.div_, Tensor.__truediv__, Tensor.__itruediv__, torch.div)
_DISTANCES = (
    functional.mse_loss,
    functional.l1_loss,
    functional.smooth_l1_loss,
    functional.huber_loss,
)
_BACKWARDS = (Tensor.backward, torch.autograd.backward)
# What makes an order of rows, or applies one.
_ORDERINGS = (
    *(Tensor.__getitem__, Tensor.__setitem__, Tensor.index_copy_, torch.randperm),
    *(
        getattr(owner, name)
        for owner in (torch, Tensor)
        for name in ("sort", "argsort", "topk", "index_select", "index_copy")
    ),
)
_WATCHED = set(
    map(id, (*_LIKELIHOODS, *_DIVISIONS, *_DISTANCES, *_BACKWARDS, *_ORDERINGS, functional.linear))
)


class Guard(TorchFunctionMode):
    """Makes the likelihood losses per-example, has the loss judged before its backward pass, and
    tells the locator where rows may have moved."""

    def __init__(
        self,
        rows: int,
        judge: LossJudge | None = None,
        locator: Locator | None = None,
        before_backward: Callable[[Tensor], Tensor] = lambda loss: loss,
    ) -> None:
        """`before_backward` takes the loss, and gives the one to start from."""
        self.active = True
        self.saw_backward = False
        self._rows = rows
        self._judge = judge
        self._locator = locator
        self._before_backward = before_backward
        self._by_row: list[tuple[Tensor, Tensor]] = []  # For Locator.trace_from_losses.

    def enter(self) -> None:
        """Displaces any other guard: one that an error left behind would judge by other rows."""
        for mode in torch.overrides._get_current_function_mode_stack():  # type: ignore[no-untyped-call]
            if isinstance(mode, Guard):
                mode.leave()
        self.__enter__()  # type: ignore[no-untyped-call]

    def leave(self) -> None:
        """Unlike __exit__, this is safe where the guard is not on top of this thread's modes."""
        self.active = False
        current = torch.overrides._get_current_function_mode
        while isinstance(top := current(), Guard) and not top.active:  # type: ignore[no-untyped-call]
            top.__exit__(None, None, None)  # type: ignore[no-untyped-call]

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if id(function) not in _WATCHED or not self.active:
            return function(*args, **kwargs) if kwargs else function(*args)
        kwargs = kwargs or {}
        if function is functional.linear:
            return linear(*args, **kwargs)
        if function in _LIKELIHOODS:
            return self._likelihood(function, *args, **kwargs)
        if function in _BACKWARDS and current_pass() is None:  # Else it is a checkpoint's own.
            return function(self._start(args[0], kwargs), *args[1:], **kwargs)
        result = function(*args, **kwargs)
        if function in _DIVISIONS:
            by_tensor = len(args) > 1 and isinstance(args[1], Tensor) and not args[1].requires_grad
            return marked(result, BATCH_DIVISOR) if by_tensor and args[1].dim() == 0 else result
        if function in _DISTANCES:
            crossed = {args[0].shape, args[1].shape} == {(self._rows,), (self._rows, 1)}
            return marked(result, BROADCAST) if crossed and self._rows > 1 else result
        if function not in _BACKWARDS and not self.saw_backward and not in_transform():
            self._look_for_orders((*args, *kwargs.values(), result))
        return result

    def _start(self, losses: Tensor | tuple[Tensor, ...], options: Any) -> Any:
        """What the backward pass should start from, in place of these."""
        if not isinstance(losses, Tensor):
            return [self._start(loss, options) for loss in losses]
        if self._judge is not None:
            self.active = False  # It stays so after a refusal, which no step will follow.
            gradient = options.get("gradient", options.get("grad_tensors"))
            self._judge.require_sound(losses, has_gradient=gradient is not None)
            self.active = True
        while self._locator is not None and self._by_row:
            self._locator.trace_from_losses(*self._by_row.pop())
        self.saw_backward = True
        return self._before_backward(losses)

    def _look_for_orders(self, values: tuple[Any, ...]) -> None:
        for value in values:
            if isinstance(value, tuple):
                self._look_for_orders(value)
            elif self._locator is not None and (order := _as_order(value, self._rows)) is not None:
                self._locator.suspect(order)

    def _likelihood(self, function: Any, scores: Tensor, target: Tensor, **options: Any) -> Any:
        """PyTorch's mean divides by the batch's targets that count, or by their total weight. Here
        each example is divided by the number of its own targets that count."""
        if options["size_average"] is not None or options["reduce"] is not None:
            options["reduction"] = torch.nn._reduction.legacy_get_string(
                options.pop("size_average"), options.pop("reduce")
            )
        if scores.element_size() < 4 and scores.requires_grad:  # As autocast would.
            scores = scores.float()
            options["weight"] = None if options["weight"] is None else options["weight"].float()
        wide = function is functional.cross_entropy and is_wide_loss(scores, target)
        if wide and options["reduction"] == "none":
            return cross_entropies(scores, target, **options)
        if (
            options["reduction"] != "mean"
            or target.is_floating_point()  # Probabilities: the divisor is the number of rows.
            or not (scores.requires_grad and torch.is_grad_enabled())
        ):
            return function(scores, target, **options)
        targets = target.numel()
        if targets == 0 or (len(target) if target.dim() else 1) % self._rows:
            return marked(function(scores, target, **options), SELECTION)
        plain = not wide and options["weight"] is None and not options.get("label_smoothing")
        if plain and target.is_cpu and options["ignore_index"] not in target.numpy():
            return function(scores, target, **options)  # The same, and small models feel the ops.
        each = cross_entropies if wide else function
        losses = each(scores, target, **options | {"reduction": "none"})
        if targets > self._rows:
            counts = (target != options["ignore_index"]).reshape(self._rows, -1).sum(1)
            losses = losses.reshape(self._rows, -1)
            if self._locator is not None and current_pass() is None:
                self._by_row.append((losses, counts))
            losses = losses.sum(1) / counts.clamp(min=1)
        return losses.mean()


def _as_order(value: object, rows: int) -> NDArray[np.integer] | None:
    """The value as an array, if it holds each row's number once."""
    if isinstance(value, Tensor):
        if value.dtype not in (torch.int64, torch.int32) or value.dim() != 1 or len(value) != rows:
            return None
        value = value.numpy(force=True)
    elif isinstance(value, list) and all(isinstance(each, int | np.integer) for each in value):
        value = np.array(value)
    if not isinstance(value, np.ndarray) or value.shape != (rows,) or value.dtype.kind not in "iu":
        return None
    return value if (np.sort(value) == np.arange(rows)).all() else None
