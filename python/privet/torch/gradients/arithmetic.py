"""Squared norms and weighted sums whose rounding is bounded, in whatever order a library adds.

A rounding is a relative error of 2^-24. A float32 sum of n terms gives each at most n of them.

Both work on rows of two matrices, and row r stands for the outer product of the two rows r. Without
a left matrix it stands for the right row itself.
"""

from contextlib import AbstractContextManager, ExitStack

import torch
from torch import Tensor

from . import native

ROUNDING = 2.0**-24

_NORM_RUN = 1024  # The most squares that are added in float32.
# Covers the product of two squared norms, with 1026 roundings each, about twice over. It is the
# same for every way to a norm, so that which way is taken cannot move a unit's clip factor.
SQUARE_SLACK = 1 + 2.0**-12

_MIN_RUN = 48  # Shorter runs of a product are slower than float64.
_PARTIAL_VALUES = 1 << 22


def wide_type(values: Tensor) -> torch.dtype:
    return torch.float64 if values.dtype == torch.float64 else torch.float32


def widen(values: Tensor) -> Tensor:
    """In float32 or wider."""
    return values if values.dtype in (torch.float32, torch.float64) else values.float()


def full_precision(device: torch.device) -> AbstractContextManager[object]:
    """Keeps autocast, TF32 and bfloat16 products away from float32 arithmetic."""
    kind = device.type
    matmul = (torch.backends.cuda if kind == "cuda" else torch.backends.mkldnn).matmul
    stack = ExitStack()
    if (precision := matmul.fp32_precision) not in ("ieee", "none"):
        stack.callback(setattr, matmul, "fp32_precision", precision)
        matmul.fp32_precision = "ieee"
    if torch.is_autocast_enabled(kind):
        stack.enter_context(torch.autocast(kind, enabled=False))
    return stack


def add_squares(totals: Tensor, left: Tensor | None, right: Tensor) -> None:
    """Adds each row's squared norm to its float64 total: see SQUARE_SLACK for what it may lack.

    It is not finite if a value is not, and may be so once either side has a norm of 2^63.
    """
    left, right = None if left is None else widen(left), widen(right)
    if native.takes(right):
        native.add_squares(totals, left, right)
    else:
        totals += _squares(right) if left is None else _squares(left) * _squares(right)


def _squares(rows: Tensor) -> Tensor:
    width = rows.shape[1]
    whole = max(0, width - 1) // _NORM_RUN * _NORM_RUN
    total: Tensor = torch.linalg.vector_norm(rows[:, whole:], dim=1).double().square_()
    if whole > 0:
        runs = torch.unflatten(rows[:, :whole], 1, (-1, _NORM_RUN))
        total += torch.linalg.vector_norm(runs, dim=2).double().square_().sum(1)
    return total.add_(width * 2.0**-100)  # For squares that underflow.


def weighted_sum(
    out: Tensor, left: Tensor | None, right: Tensor, weights: Tensor, roundings: int
) -> None:
    """Overwrites the flat float32 `out` with the sum of the rows times their float64 weights.

    Beside those of float64, no term meets more than `roundings` roundings, or one if that is 0.
    """
    left, right = None if left is None else widen(left), widen(right)
    if native.takes(right) and roundings >= native.FEWEST_ROUNDINGS:
        native.weighted_sum(out, left, right, weights, roundings)
    else:
        left = right.new_ones(len(right), 1) if left is None else left
        out.copy_(product(left, right, weights, roundings).flatten())


def product(left: Tensor, right: Tensor, weights: Tensor, roundings: int) -> Tensor:
    """As weighted_sum, in PyTorch's operations. The result may be float64."""
    with full_precision(right.device):
        return _product(left, right, weights, roundings)


def _product(left: Tensor, right: Tensor, weights: Tensor, roundings: int) -> Tensor:
    run = roundings - 3  # The weight is rounded, then applied, and the result is stored.
    depth, dtype = len(left), wide_type(right)
    if run < min(depth, _MIN_RUN):
        dtype, run = torch.float64, depth
    left, right, weights = left.to(dtype), right.to(dtype), weights.to(dtype).unsqueeze(1)
    if left.shape[1] <= right.shape[1]:
        left = left * weights
    else:
        right = right * weights
    whole = (depth - 1) // run * run
    total = left[whole:].T @ right[whole:]
    if whole > 0:
        total = total.double()
        step = run * max(1, _PARTIAL_VALUES // max(1, total.numel()))
        for lefts, rights in zip(
            torch.split(left[:whole], step), torch.split(right[:whole], step), strict=True
        ):
            partial = torch.unflatten(lefts, 0, (-1, run)).mT @ torch.unflatten(
                rights, 0, (-1, run)
            )
            total += partial.sum(0, dtype=torch.float64)
    return total
