"""One microbatch's backward pass: the gradient at each use of a parameter, put in order by row."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from .autograd_state import current_pass
from .locating import Locator, Tap
from .refusals import ONE_AT_A_TIME, UnsupportedError
from .shares import Share
from .units import Units

_TOKEN = torch.empty(0, device="cpu", requires_grad=True)


@dataclass(slots=True)
class Use:
    """One operation on trainable parameters."""

    site: Hashable  # The same in every microbatch.
    name: str  # Of a parameter, for messages.
    leading: int  # How many of the output's first axes may hold rows.
    # Takes the layout, the output's gradient and what was kept. Returns whether the gradient has
    # been dealt with in full, and must not flow on.
    receive: Callable[..., bool | None]


class _Context(Tap, Protocol):
    recording: "Recording"
    use: Use
    recomputed: bool
    needs_input_grad: tuple[bool, ...]
    saved_tensors: tuple[Tensor, ...]

    def save_for_backward(self, *tensors: Tensor) -> None: ...
    def set_materialize_grads(self, value: bool) -> None: ...


class _Tap(torch.autograd.Function):
    """Hands an output's gradient to the recording. The token makes autograd call it."""

    @staticmethod
    def forward(
        context: _Context,
        output: Tensor,
        token: Tensor,
        recording: "Recording",
        use: Use,
        *kept: Tensor,
    ) -> Tensor:
        context.recording, context.use = recording, use
        context.recomputed = current_pass() is not None
        context.set_materialize_grads(False)
        context.save_for_backward(*kept)
        return output.detach()  # Not a view, so an activation may overwrite it.

    @staticmethod
    def backward(context: _Context, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        if gradient is not None and context.recording.arrive(context, gradient):
            gradient = None
        return gradient, *[None] * (len(context.needs_input_grad) - 1)


class Recording:
    def __init__(self, units: Units, locator: Locator) -> None:
        self.units = units
        self.locator = locator
        self.open = True
        self.shares: dict[int, Share] = {}
        self.refusal: str | None = None
        self.hints: dict[int, str] = {}  # Why an operation on that parameter was not recorded.
        # Whether gradients may pass through 16 bits, or through an accelerator's TF32.
        self.coarse = units.device.type != "cpu"
        self._backward_pass: int | None = None

    def tap(self, output: Tensor, use: Use, *kept: Tensor) -> Tensor:
        """The output, whose gradient will go to the use together with the kept tensors."""
        if self.open:
            self.locator.expect(use.site)
        self.coarse = self.coarse or output.element_size() < 4 or torch.is_autocast_enabled("cpu")
        tapped: Tensor = _Tap.apply(output, _TOKEN, self, use, *kept)
        return tapped

    def feeds(self, loss: Tensor) -> bool:
        """Whether the loss comes from one of the taps."""
        stack = [loss.grad_fn]
        seen = {None, *stack}
        while stack and (node := stack.pop()) is not None:
            if getattr(node, "recording", None) is self:
                return True
            stack += (fresh := {later for later, _ in node.next_functions} - seen)
            seen |= fresh
        return False

    def share(self, index: int, shape: torch.Size) -> Share:
        if index not in self.shares:
            self.shares[index] = Share(shape, self.units)
        return self.shares[index]

    def close(self) -> None:
        self.open = False
        self.shares = {}

    def arrive(self, context: _Context, gradient: Tensor) -> bool:
        use = context.use
        if self.locator.marks is not None:
            marks = gradient.isnan().reshape(*gradient.shape[: use.leading], -1).any(-1)
            self.locator.marks.append((use.site, marks))
        elif self.open and self.refusal is None:
            try:
                self._check_single_pass(context.recomputed)
                layout = self.locator.layout_at(use.site, use.leading, gradient, context)
                return bool(use.receive(layout, gradient, *context.saved_tensors))
            except UnsupportedError as error:
                self.refusal = f"parameter '{use.name}' {error}"
        return False

    def _check_single_pass(self, recomputed: bool) -> None:
        if torch.is_grad_enabled():
            raise UnsupportedError(
                "is in a backward pass with create_graph=True, as for a gradient penalty. Leave "
                f"the penalty out. {ONE_AT_A_TIME}"
            )
        if recomputed:  # A reentrant checkpoint runs a pass of its own inside the user's.
            return
        if self._backward_pass not in (None, current_pass()):
            raise UnsupportedError(
                "is in a second backward pass for one batch. Add the losses up and call backward() "
                "once. To accumulate gradients, pass microbatch_size and step after each batch."
            )
        self._backward_pass = current_pass()
