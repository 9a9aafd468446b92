"""privet's own kernels, for float32 on the CPU. They bound their rounding at no cost in speed, and
read a convolution's patches in place."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from privet import _core

FEWEST_ROUNDINGS = 12  # With shorter chains than this allows, float64 is faster.
_SMALL = 1 << 15  # So few values are done sooner than they reach another core.


def takes(tensor: Tensor) -> bool:
    """Whether the tensor suits the kernels once it is widened."""
    return tensor.is_cpu and tensor.dtype != torch.float64 and tensor.numel() > 0


def keep_freed_memory() -> None:
    """A step frees all its activations at once, and glibc would hand them back to the system only
    to fault them in again. It keeps up to twice the largest block that was ever freed."""
    torch.empty(16 << 20, dtype=torch.uint8, device="cpu")


def in_huge_pages(*shape: int) -> Tensor:
    """Room for float32 values. For a large block NumPy asks for huge pages; PyTorch does not."""
    return torch.from_numpy(np.empty(shape, np.float32))


def _rows(matrix: Tensor) -> NDArray[Any]:
    rows = matrix.numpy()
    return rows if rows.strides[1] == rows.itemsize else matrix.contiguous().numpy()


def _threads(lefts: NDArray[Any] | None, rights: NDArray[Any]) -> int:
    values = rights.size + (0 if lefts is None else lefts.size)
    return torch.get_num_threads() if values > _SMALL else 1


def add_squares(totals: Tensor, left: Tensor | None, right: Tensor) -> None:
    lefts, rights = None if left is None else _rows(left), _rows(right)
    _core.add_squares(totals.numpy(), lefts, rights, _threads(lefts, rights))


def weighted_sum(
    out: Tensor, left: Tensor | None, right: Tensor, weights: Tensor, roundings: int
) -> None:
    lefts, rights = None if left is None else _rows(left), _rows(right)
    threads = _threads(lefts, rights)
    _core.weighted_sum(out.numpy(), lefts, rights, weights.numpy(), roundings, threads)


@lru_cache(maxsize=256)
def _grid(counts: tuple[int, ...], steps: tuple[int, ...]) -> NDArray[np.uintp]:
    return np.asarray(np.array(steps) @ np.indices(counts).reshape(len(counts), -1), np.uintp)


def convolution_gradients(patches: Tensor, images: Tensor, gradients: Tensor) -> Tensor:
    """Each image's gradient, with the filters last.

    `patches` is a view of the contiguous `images`, as (images, channels, *corners, *kernel).
    """
    last = gradients.dim()
    shape, steps = tuple(patches.shape), patches.stride()
    corners = _grid(shape[2:last], steps[2:last])
    patch = _grid((shape[1], *shape[last:]), (steps[1], *steps[last:]))
    out = in_huge_pages(len(images), len(patch) * gradients.shape[1])
    _core.convolution_gradients(
        out.view(-1).numpy(),
        _rows(images.flatten(1)),
        _rows(gradients.flatten(1)),
        corners,
        patch,
        torch.get_num_threads(),
    )
    return out
