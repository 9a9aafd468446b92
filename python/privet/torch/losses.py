"""Whether a loss is a sum of terms that each depend on one example.

Clipping bounds a unit's own gradient. If the unit also changes the others' gradients, as through a
divisor that counts the batch's tokens, their sum can move by far more than the clip norm.
"""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.autograd.graph import Node

from privet import InputError

from .gradients.tracing import leaves_below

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
BATCH_DIVISOR = (
    "the loss is divided by a tensor, such as the number of tokens in the batch, so each example "
    f"changes the others' gradients. {PER_EXAMPLE} Write a constant divisor as a Python number."
)
SELECTION = (
    "the loss is a mean over a selection from the batch, so each example changes the others' "
    f"gradients. {PER_EXAMPLE} cross_entropy may be given all positions, with ignore_index."
)
_NOT_LINEAR = (
    "the loss is a root, a ratio or another non-linear function of a total over the batch, so each "
    "example changes the others' gradients. Compute it for each example, as from a loss with "
    'reduction="none", and take the mean of those.'
)
BROADCAST = (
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
_GIVEN_GRADIENT = (
    "backward() was given a gradient, whose weights may let each example change the others' "
    "gradients. Make them part of the loss, and call backward() on that one number."
)
_HIDDEN = (
    "the loss is computed inside a reentrant checkpoint, which hides whether it mixes examples. "
    'Return one loss for each example, as from reduction="none", and take their mean outside.'
)
_OUTSIDE = (
    "the loss depends on a trainable parameter outside the module that make_private was given, so "
    "its gradient would be neither clipped nor noised. Put all that is trained into that module "
    "and its optimizer. Freeze the rest, or run it under torch.no_grad()."
)


class LossJudge:
    """Refuses the commonest losses that mix examples, by their graphs."""

    def __init__(
        self,
        rows: int,
        loss_reduction: str | None,
        model: nn.Module | None,
        rowless: set[tuple[int, ...]],
    ) -> None:
        """Without a reduction no loss counts as mixing, which suits microbatches of one row. With
        a model, the whole graph is searched for parameters that are not its own. `rowless`
        collects a run's reduced shapes that had no rows, such as that of a stack of losses: some
        later batch's size may divide theirs by chance."""
        self._rowless = rowless
        self._rows = rows
        self._loss_reduction = loss_reduction
        self._model = model

    def require_sound(self, loss: Tensor, has_gradient: bool) -> None:
        """Of what a backward pass starts from, with a gradient of the caller's or without."""
        if (root := loss.grad_fn) is None:
            return
        if self._model is not None:
            _require_own_parameters(root, self._model)
        if self._loss_reduction and has_gradient:
            raise InputError(_GIVEN_GRADIENT)
        if self._loss_reduction and loss.numel() == 1:
            self._inspect(root, ())
            self._require_linear(root)

    def _inspect(self, node: Node, factors: tuple[float, ...]) -> None:
        """Follows sums and constant multiples of scalars down to the reductions over the batch.
        What it does not know, it lets pass: `check` is the thorough test."""
        _require_unmarked(node)
        name = node.name()
        if name == "CheckpointFunctionBackward":
            raise InputError(_HIDDEN)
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
            self._judge(self._reduction_of(node, inputs[0]), factors)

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
        if not self._fits_rows(node):
            self._rowless.add(node._saved_self_sym_sizes)
        return node._saved_self_sym_sizes not in self._rowless

    def _fits_rows(self, node: Any) -> bool:
        shape = node._saved_self_sym_sizes
        return bool(shape) and shape[0] % self._rows == 0

    def _reduction_of(self, node: Any, reduced: Node) -> int | None:
        name, source = node.name(), reduced.name()
        if not name.startswith(("MeanBackward", "SumBackward")):
            return getattr(node, "_saved_reduction", None)
        _require_unmarked(reduced)
        over_rows = self._spans_rows(node)
        if name.startswith("Sum"):
            return _SUM if over_rows and not source.startswith(("Mean", "Div")) else None
        if not self._fits_rows(node) and source.startswith(
            ("IndexBackward", "MaskedSelectBackward")
        ):
            raise InputError(SELECTION)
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


def marked(result: Tensor, refusal: str) -> Tensor:
    """The result, which is then refused as a loss, or as what a loss adds up."""
    if result.grad_fn is not None:
        result.grad_fn.metadata[_REFUSAL] = refusal  # type: ignore[index]
    return result


def _require_unmarked(node: Node) -> None:
    if _REFUSAL in node.metadata:  # type: ignore[operator]
        raise InputError(node.metadata[_REFUSAL])  # type: ignore[index]
