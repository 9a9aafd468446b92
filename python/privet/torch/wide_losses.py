"""Cross-entropy over a large vocabulary, on the CPU.

PyTorch's makes three tensors as large as the scores, and mapping their fresh memory takes longer
than the arithmetic. Block by block, only the gradient is that large.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

WIDE = 1 << 22  # The values from which scores are taken in blocks.
_BLOCK = 1 << 19


def is_wide(scores: Tensor, target: Tensor) -> bool:
    return (
        scores.numel() >= WIDE
        and type(scores) is Tensor
        and scores.is_cpu
        and scores.dtype is torch.float32
        and scores.dim() == 2
        and target.shape == scores.shape[:1]
        and scores.requires_grad
        and torch.is_grad_enabled()
    )


def cross_entropies(scores: Tensor, target: Tensor, **options: Any) -> Tensor:
    """`cross_entropy`, for options whose reduction is "none"."""
    losses_of = functools.partial(functional.cross_entropy, **options)
    losses: Tensor = _InBlocks.apply(scores, target, losses_of)  # type: ignore[no-untyped-call]
    return losses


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
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor, None, None]:
        scores, target = ctx.saved_tensors
        gradient = torch.empty_like(scores)
        for block, targets, outers, out in _blocks(scores, target, outer, gradient):
            with torch.enable_grad():
                leaf = block.detach().requires_grad_()
                losses = ctx.losses_of(leaf, targets)
            out.copy_(torch.autograd.grad(losses, leaf, outers)[0])
        return gradient, None, None
