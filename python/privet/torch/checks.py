"""A free test that a model and its loss treat each example on its own."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from privet import InputError

from .batches import take_rows
from .gradients.nests import tensors_in
from .guard import Guard
from .losses import PER_EXAMPLE
from .models import require_supported
from .passes import Passes
from .probe import rows_first
from .run import open_runs
from .state import State

_PAIRS = 4
_MODEL_NAMES = ("model", "module", "net", "network", "m")


def check(
    model: nn.Module,
    batch: Any,
    loss: Callable[..., Tensor] | None = None,
    *,
    loss_reduction: Literal["mean", "sum"] = "mean",
    rewrite_loss: bool = False,
) -> None:
    """Raises InputError if one example can change another's gradient, or if training would refuse.

    It needs no ledger and leaves the model as it was. It tries the batch that it is given, which
    should have a few rows of different lengths and classes, so passing is evidence and not proof.

    Args:
        batch: as the loader yields it. `(x, *targets)` is run as `model(x)`, a mapping as
            `model(**batch)`, and anything else as `model(batch)`.
        loss: `loss(output, *targets)`, such as `nn.CrossEntropyLoss()`; for a mapping,
            `loss(output)` or `loss(output, batch)`. A function whose first parameter is named
            `model` is called as `loss(model, batch)`, and runs the model itself. The default is
            the output's own `loss`.
        rewrite_loss: judge `cross_entropy` and `nll_loss` as training computes them, with a mean
            for each example, and not as they are written.
    """
    require_supported(model)
    tensors = [tensor for tensor in tensors_in(batch) if tensor.dim() > 0]
    rows = len(tensors[0]) if tensors else 0
    if rows < 2:
        raise InputError("check needs a batch of two rows or more, along its tensors' first axis")
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    loss_of = _loss_function(model, loss)
    with _left_as_it_was(model, parameters):
        trial = _Trial(model, parameters, batch, rows, loss_of)
        if trial.mixes(rewritten=True):
            raise InputError(
                "an example's gradient depends on the other examples in its batch, so clipping "
                "would not bound its influence. Look for a mean, a norm, a count or a comparison "
                f"across the batch, in the model or the loss. {PER_EXAMPLE}"
            )
        if not rewrite_loss and trial.mixes(rewritten=False):
            raise InputError(
                "as it is written, the loss mixes examples: cross_entropy or nll_loss divides by "
                "the tokens or the class weights of the whole batch. Training computes that call "
                "with a mean for each example instead, which passes this test. To accept that, "
                f"pass rewrite_loss=True. Or else: {PER_EXAMPLE}"
            )
        passes = Passes(model, parameters, loss_reduction, lone_rows=False)
        try:
            passes.begin(batch, rows, None, lambda: rows_first(batch), lambda: None)
            loss_of(batch).backward()  # type: ignore[no-untyped-call]
            passes.finish()
        finally:
            passes.end()


def _loss_function(model: nn.Module, loss: Callable[..., Tensor] | None) -> Callable[[Any], Tensor]:
    names = list(inspect.signature(loss).parameters) if inspect.isfunction(loss) else None

    def loss_of(batch: Any) -> Tensor:
        if loss is not None and names and names[0] in _MODEL_NAMES:
            return loss(model, batch)
        targets: Sequence[Any]
        if isinstance(batch, Mapping):
            output, targets = model(**batch), [batch]
        elif isinstance(batch, tuple | list):
            output, targets = model(batch[0]), batch[1:]
        else:
            output, targets = model(batch), []
        if loss is not None:
            return loss(output) if names and len(names) == 1 else loss(output, *targets)
        own = output.get("loss") if isinstance(output, Mapping) else output
        if not isinstance(own, Tensor) or own.dim() > 0:
            raise InputError("the model's output has no loss; give check a loss function")
        return own

    return loss_of


@contextmanager
def _left_as_it_was(model: nn.Module, parameters: list[nn.Parameter]) -> Iterator[None]:
    with ExitStack() as stack:
        for run in open_runs(parameters):
            stack.enter_context(run.set_aside())
        for parameter in parameters:
            stack.callback(setattr, parameter, "grad", parameter.grad)
        for layer in model.modules():
            stack.callback(setattr, layer, "training", layer.training)
        stack.enter_context(_same_randomness(model))
        stack.enter_context(torch.enable_grad())
        model.train()
        yield


def _same_randomness(model: nn.Module) -> Any:
    devices = {p.device for p in model.parameters() if p.device.type != "cpu"}
    kind = next((device.type for device in devices), "cpu")
    return torch.random.fork_rng([device.index for device in devices], device_type=kind)


class _Precision(TorchFunctionMode):
    """The coarsest rounding that any result has had, as under an autocast inside the loss."""

    epsilon = 0.0

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        if isinstance(result, Tensor) and result.is_floating_point():
            self.epsilon = max(self.epsilon, torch.finfo(result.dtype).eps)
        return result


class _Trial:
    """With G the gradient of a batch made of two groups of rows, a sum over examples has
    G(a, b) + G(b, a) = G(a, a) + G(b, b). Every pass gets the same random numbers at the same
    places, so this holds under dropout too."""

    def __init__(
        self,
        model: nn.Module,
        parameters: list[nn.Parameter],
        batch: Any,
        rows: int,
        loss_of: Callable[[Any], Tensor],
    ) -> None:
        self._model, self._parameters, self._loss_of = model, parameters, loss_of
        self._batch, self._rows = batch, rows
        self._state = State(model)
        self._precision = _Precision()

    def mixes(self, rewritten: bool) -> bool:
        half = self._rows // 2
        groups = [(list(range(half)), list(range(half, 2 * half)))]
        groups += [([0], [row]) for row in range(1, min(self._rows, _PAIRS + 1))]
        return any(self._interact(a, b, rewritten) for a, b in groups)

    def _interact(self, a: list[int], b: list[int], rewritten: bool) -> bool:
        residual, scale = self._gradient(a + b, rewritten), 0.0
        if not residual.isfinite().all():
            raise InputError("this batch's gradient is not finite; check with other rows")
        scale += float(residual.norm())
        for sign, chosen in ((1, b + a), (-1, a + a), (-1, b + b)):
            gradient = self._gradient(chosen, rewritten)
            scale += float(gradient.norm())
            residual.add_(gradient, alpha=sign)
        return not float(residual.norm()) <= max(1e-4, 2 * self._precision.epsilon) * scale

    def _gradient(self, chosen: list[int], rewritten: bool) -> Tensor:
        batch = take_rows(self._batch, self._rows, chosen)
        self._state.remember(values=True)
        with ExitStack() as stack:
            stack.enter_context(_same_randomness(self._model))
            stack.enter_context(self._precision)
            if rewritten:
                guard = Guard(len(chosen))
                guard.enter()
                stack.callback(guard.leave)
            value = self._loss_of(batch)
        self._state.require_unchanged()
        if value.dim() > 0 or not value.requires_grad:
            raise InputError("the loss must be one number that depends on a trainable parameter")
        for parameter in self._parameters:
            parameter.grad = None
        value.backward()  # type: ignore[no-untyped-call]
        parts = [torch.zeros_like(p) if p.grad is None else p.grad for p in self._parameters]
        return torch.cat([part.to_dense().flatten().float() for part in parts])
