"""Squared norms and weighted products whose rounding is bounded, in whatever order a library adds.

A rounding is a relative error of 2^-24. A float32 sum of n terms gives each at most n of them.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor

ROUNDING = 2.0**-24

_NORM_RUN = 1024  # The most squares that are added in float32.
# Covers the product of two results of `squares`, with 1026 roundings each, twice over. It is the
# same for every way to a norm, so that which way is taken cannot move a unit's clip factor.
SQUARE_SLACK = 1 + 2.0**-12

_MIN_RUN = 48  # Shorter runs of a product are slower than float64.
_PARTIAL_VALUES = 1 << 22


def widen(values: Tensor) -> Tensor:
    """In float32 or wider."""
    return values if values.dtype in (torch.float32, torch.float64) else values.float()


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Keeps autocast, TF32 and bfloat16 products away from float32 arithmetic."""
    backend = torch.backends.cuda if device.type == "cuda" else torch.backends.mkldnn
    matmul = backend.matmul
    with ExitStack() as stack:
        if matmul.fp32_precision not in ("ieee", "none"):
            stack.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
            matmul.fp32_precision = "ieee"
        if torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def squares(values: Tensor) -> Tensor:
    """Squared norms along the last axis, in float64: at most 1026 roundings short of the truth.

    They are not finite if a value is not, and may be so from a norm of 2^63 on. The constant
    covers squares that underflow.
    """
    values = widen(values)
    width = values.shape[-1]
    whole = (width - 1) // _NORM_RUN * _NORM_RUN
    total: Tensor = torch.linalg.vector_norm(values[..., whole:], dim=-1).double().square_()
    if whole > 0:
        runs = values[..., :whole].unflatten(-1, (-1, _NORM_RUN))
        total += torch.linalg.vector_norm(runs, dim=-1).double().square_().sum(-1)
    return total.add_(width * 2.0**-100)


def weighted_product(left: Tensor, right: Tensor, weights: Tensor, roundings: int) -> Tensor:
    """For each group g, the sum over n of weights[n] x the outer product of [g, n] of both sides.

    No term meets more than `roundings` roundings, one more to store the result included, beside
    those of float64. The weights are float64.
    """
    run = roundings - 3  # The weight is rounded, then applied, and the result is stored.
    depth = left.shape[1]
    dtype = torch.promote_types(widen(left[:0]).dtype, right.dtype)
    if run < min(depth, _MIN_RUN):
        dtype, run = torch.float64, depth
    left, right, weights = left.to(dtype), right.to(dtype), weights.to(dtype).unsqueeze(1)
    if left.shape[2] <= right.shape[2]:
        left = left * weights
    else:
        right = right * weights
    rest = (depth - 1) // run * run if depth else 0
    total = left[:, rest:].mT @ right[:, rest:]
    if rest > 0:
        total = total.double()
        step = run * max(1, _PARTIAL_VALUES // total.numel())
        for first in range(0, rest, step):
            runs = slice(first, min(first + step, rest))
            lefts, rights = (side[:, runs].unflatten(1, (-1, run)) for side in (left, right))
            total += (lefts.mT @ rights).sum(1, dtype=torch.float64)
    return total
