"""Keeps the loss a sum of terms that each depend on one example.

Clipping bounds a unit's own gradient. If the unit also changes the others' gradients, as through a
divisor that counts the batch's tokens, their sum can move by far more than the clip norm.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.graph import Node
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from privet import InputError

from .gradients.tracing import leaves_below
from .wide_scores import cross_entropies, is_wide_loss, linear

_LIKELIHOODS = (functional.cross_entropy, functional.nll_loss)
_DIVISIONS = (Tensor.div, Tensor.div_, Tensor.__truediv__, Tensor.__itruediv__, torch.div)
_DISTANCES = (
    functional.mse_loss,
    functional.l1_loss,
    functional.smooth_l1_loss,
    functional.huber_loss,
)
_WATCHED = set(
    map(id, (*_LIKELIHOODS, *_DIVISIONS, *_DISTANCES, functional.linear, Tensor.backward))
)

_REFUSAL = "privet refusal"  # A key in the metadata of a node that the loss must not depend on.
_ADDITIVE = tuple(f"{name}Backward" for name in ("Add", "Sub", "Rsub", "Neg", "ToCopy", "Clone"))
_PRODUCTS = ("MulBackward", "DivBackward")
_CURVED = tuple(
    f"{name}Backward" for name in ("Sqrt", "Pow", "Exp", "Log", "Log10", "Abs", "Reciprocal")
)
_SCALAR_ARITHMETIC = (*_ADDITIVE, *_PRODUCTS, *_CURVED)
_MEAN, _SUM = 1, 2  # As PyTorch's losses save their reduction.

PER_EXAMPLE = (
    "Compute one loss for each example, as in (losses * mask).sum(1) / mask.sum(1).clamp(min=1), "
    "and take the mean of those."
)
_BATCH_DIVISOR = (
    "the loss is divided by a tensor, such as the number of tokens in the batch, so each example "
    f"changes the others' gradients. {PER_EXAMPLE} Write a constant divisor as a Python number."
)
_SELECTION = (
    "the loss is a mean over a selection from the batch, so each example changes the others' "
    f"gradients. {PER_EXAMPLE} cross_entropy may be given all positions, with ignore_index."
)
_NOT_LINEAR = (
    "the loss is a root, a ratio or another non-linear function of a total over the batch, so each "
    "example changes the others' gradients. Compute it for each example, as from a loss with "
    'reduction="none", and take the mean of those.'
)
_BROADCAST = (
    "the loss is given a column and a vector, so it compares each example's output with every "
    "example's target. Give them the same shape, as with output.squeeze(1)."
)
_NOT_A_MEAN = (
    'the loss is a sum that is not divided by the number of rows, but loss_reduction is "mean". '
    'Pass loss_reduction="sum" if it is a sum over examples, or one divided by a constant. If the '
    f"divisor counts something in the batch, it mixes examples. {PER_EXAMPLE}"
)
_NOT_A_SUM = (
    'the loss is a mean over the batch, but loss_reduction is "sum". Pass loss_reduction="mean", '
    'or give the loss reduction="sum".'
)
_OUTSIDE = (
    "the loss depends on a trainable parameter outside the module that make_private was given, so "
    "its gradient would be neither clipped nor noised. Put all that is trained into that module "
    "and its optimizer. Freeze the rest, or run it under torch.no_grad()."
)


class LossGuard(TorchFunctionMode):
    """Between a microbatch's forward pass and its step: makes the likelihood losses per-example,
    and refuses in `backward()` the commonest losses that are not."""

    def __init__(
        self,
        rows: int,
        loss_reduction: str | None,
        before_backward: Callable[[Tensor], Tensor],
        model: nn.Module | None = None,
    ) -> None:
        """Without a reduction no loss counts as mixing, which suits microbatches of one row. With
        a model, the whole graph is searched for parameters that are not its own.
        `before_backward` takes the loss, and gives the one to start from."""
        self._model = model
        self._rows = rows
        self._loss_reduction = loss_reduction
        self._before_backward = before_backward
        self.active = True

    def enter(self) -> None:
        """Displaces any other guard: one that an error left behind would judge by other rows."""
        for mode in torch.overrides._get_current_function_mode_stack():  # type: ignore[no-untyped-call]
            if isinstance(mode, LossGuard):
                mode.leave()
        self.__enter__()  # type: ignore[no-untyped-call]

    def leave(self) -> None:
        """Unlike __exit__, this is safe where the guard is not on top of this thread's modes."""
        self.active = False
        current = torch.overrides._get_current_function_mode
        while isinstance(top := current(), LossGuard) and not top.active:  # type: ignore[no-untyped-call]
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
        if function in _DIVISIONS:
            result = function(*args, **kwargs)
            by_tensor = len(args) > 1 and isinstance(args[1], Tensor) and not args[1].requires_grad
            return _marked(result, _BATCH_DIVISOR) if by_tensor and result.dim() == 0 else result
        if function in _DISTANCES:
            result = function(*args, **kwargs)
            crossed = {args[0].shape, args[1].shape} == {(self._rows,), (self._rows, 1)}
            return _marked(result, _BROADCAST) if crossed and self._rows > 1 else result
        loss = args[0]
        if (root := loss.grad_fn) is not None:
            self.active = False  # It stays so after a refusal, which no step will follow.
            if self._model is not None:
                _require_own_parameters(root, self._model)
            if self._loss_reduction and loss.dim() == 0:
                self._inspect(root, ())
                self._require_linear(root)
            self.active = True
        return function(self._before_backward(loss), *args[1:], **kwargs)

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
            return _marked(function(scores, target, **options), _SELECTION)
        plain = not wide and options["weight"] is None and not options.get("label_smoothing")
        if plain and target.is_cpu and options["ignore_index"] not in target.numpy():
            return function(scores, target, **options)  # The same, and small models feel the ops.
        each = cross_entropies if wide else function
        losses = each(scores, target, **options | {"reduction": "none"})
        if targets > self._rows:
            counts = (target != options["ignore_index"]).reshape(self._rows, -1).sum(1)
            losses = losses.reshape(self._rows, -1).sum(1) / counts.clamp_(min=1)
        return losses.mean()

    def _inspect(self, node: Node, factors: tuple[float, ...]) -> None:
        """Follows sums and constant multiples of scalars down to the reductions over the batch.
        What it does not know, it lets pass: `check` is the thorough test."""
        if _REFUSAL in node.metadata:  # type: ignore[operator]
            raise InputError(node.metadata[_REFUSAL])  # type: ignore[index]
        name = node.name()
        inputs = [each for each, _ in node.next_functions if each is not None]
        if name.startswith(_PRODUCTS) and len(inputs) == 1:
            first = node.next_functions[0][0] is not None
            factor = float(getattr(node, "_saved_other" if first else "_saved_self"))
            if name.startswith("Div"):
                factor = 1 / factor if factor else math.inf
            self._inspect(inputs[0], (*factors, factor))
        elif name.startswith(_ADDITIVE):
            for each in inputs:
                self._inspect(each, factors)
        elif inputs:
            self._judge(self._reduction_of(node, inputs[0].name()), factors)

    def _require_linear(self, root: Node) -> None:
        """Follows all arithmetic on scalars down to the reductions. A loop over the examples has
        one or more of those for each, and may do with them what it likes."""
        seen, stack = set(), [(root, False)]
        ends: list[tuple[Node, bool]] = []
        while stack:
            if (visit := stack.pop()) in seen:
                continue
            seen.add(visit)
            node, curved = visit
            name = node.name()
            if not name.startswith(_SCALAR_ARITHMETIC):
                ends.append(visit)
                continue
            inputs = [each for each, _ in node.next_functions if each is not None]
            product = name.startswith(_PRODUCTS) and len(inputs) > 1
            divisor = name.startswith("Div") and node.next_functions[0][0] is None
            curved = curved or product or divisor or name.startswith(_CURVED)
            stack += [(each, curved) for each in inputs]
        if len(ends) < self._rows and any(curved and self._spans_rows(end) for end, curved in ends):
            raise InputError(_NOT_LINEAR)

    def _spans_rows(self, node: Any) -> bool:
        if not node.name().startswith(("MeanBackward", "SumBackward")):
            return hasattr(node, "_saved_reduction")
        shape = node._saved_self_sym_sizes
        return bool(shape) and shape[0] % self._rows == 0

    def _reduction_of(self, node: Any, source: str) -> int | None:
        name = node.name()
        if not name.startswith(("MeanBackward", "SumBackward")):
            return getattr(node, "_saved_reduction", None)
        over_rows = self._spans_rows(node)
        if name.startswith("Sum"):
            return _SUM if over_rows and not source.startswith(("Mean", "Div")) else None
        if not over_rows and source.startswith(("IndexBackward", "MaskedSelectBackward")):
            raise InputError(_SELECTION)
        return _MEAN if over_rows and not source.startswith(("Sum", "Mul")) else None

    def _judge(self, reduction: int | None, factors: tuple[float, ...]) -> None:
        if self._rows == 1 or 0 in factors:
            return
        if reduction == _SUM and self._loss_reduction == "mean":
            if not self._any_counts_rows([1 / factor for factor in factors]):
                raise InputError(_NOT_A_MEAN)
        elif (reduction, self._loss_reduction) == (_MEAN, "sum") and not self._any_counts_rows(
            factors
        ):
            raise InputError(_NOT_A_SUM)

    def _any_counts_rows(self, numbers: Sequence[float]) -> bool:
        shares = (abs(number) / self._rows for number in numbers)
        return any(0.5 < s < math.inf and math.isclose(s, round(s), rel_tol=1e-6) for s in shares)


def _require_own_parameters(root: Node, model: nn.Module) -> None:
    own = {id(parameter) for parameter in model.parameters()}
    if any(isinstance(leaf, nn.Parameter) and id(leaf) not in own for leaf in leaves_below(root)):
        raise InputError(_OUTSIDE)


def _marked(result: Tensor, refusal: str) -> Tensor:
    if result.grad_fn is not None:
        result.grad_fn.metadata[_REFUSAL] = refusal  # type: ignore[index]
    return result
