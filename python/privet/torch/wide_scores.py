"""A frozen output layer over a large vocabulary, and its cross-entropy, on the CPU.

PyTorch maps fresh memory for four tensors as large as the scores, page by page, which takes longer
than much of the arithmetic. Here only the scores and their gradient are that large.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .gradients.autograd_state import in_checkpoint, in_transform
from .gradients.native import in_huge_pages

WIDE = 1 << 22  # Values of the scores.
_BLOCK = 1 << 19


def is_wide_loss(scores: Tensor, target: Tensor) -> bool:
    flat = scores.numel() >= WIDE and scores.dim() == 2 and target.shape == scores.shape[:1]
    return flat and _is_ordinary(scores)


def cross_entropies(scores: Tensor, target: Tensor, **options: Any) -> Tensor:
    """`cross_entropy`, for options whose reduction is "none"."""
    losses_of = functools.partial(functional.cross_entropy, **options)
    losses: Tensor = _InBlocks.apply(scores, target, losses_of)
    return losses


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if (
        bias is None
        and type(weight) is torch.nn.Parameter
        and not weight.requires_grad
        and weight.dim() == 2
        and _is_ordinary(input)
        and input.shape[:-1].numel() * len(weight) >= WIDE
        and not torch.is_autocast_enabled("cpu")
    ):
        scores: Tensor = _FrozenLinear.apply(input, weight)
        return scores
    return functional.linear(input, weight, bias)


def _is_ordinary(tensor: Tensor) -> bool:
    """A checkpointed segment is not: it is run again with PyTorch's own operations."""
    return (
        type(tensor) is Tensor
        and tensor.is_cpu
        and tensor.dtype is torch.float32
        and tensor.requires_grad
        and not tensor.is_nested
        and torch.is_grad_enabled()
        and not in_checkpoint()
        and not in_transform()
    )


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(weight)
        return torch.matmul(inputs, weight.T, out=in_huge_pages(*inputs.shape[:-1], len(weight)))

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None]:
        return outer @ ctx.saved_tensors[0], None


def _blocks(scores: Tensor, *others: Tensor) -> "zip[tuple[Tensor, ...]]":
    rows = max(_BLOCK // scores.shape[1], torch.get_num_threads())
    return zip(*(torch.split(tensor, rows) for tensor in (scores, *others)), strict=True)


class _InBlocks(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, target: Tensor, losses_of: Callable[..., Tensor]
    ) -> Tensor:
        ctx.save_for_backward(scores, target)
        ctx.losses_of = losses_of
        return torch.cat([losses_of(*block) for block in _blocks(scores, target)])

    @staticmethod
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        scores, target = ctx.saved_tensors
        if torch.is_grad_enabled():  # For a second derivative, which the blocks would lose.
            losses = ctx.losses_of(scores, target)
            return torch.autograd.grad(losses, scores, outer, create_graph=True)[0], None, None
        gradient = in_huge_pages(*scores.shape)
        for block, targets, outers, out in _blocks(scores, target, outer, gradient):
            with torch.enable_grad():
                leaf = block.detach().requires_grad_()
                losses = ctx.losses_of(leaf, targets)
            out.copy_(torch.autograd.grad(losses, leaf, outers)[0])
        return gradient, None, None
