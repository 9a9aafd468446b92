"""The noisy mean of a batch whose clipped sums stay on the model's device."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

import torch

from privet import InputError, _core

# Scaling a float32 by a power of two in this range loses nothing that rounding would keep.
_FINEST_GRID, _COARSEST_GRID = 2.0**-100, 2.0**100


class _CopiedNoise:
    """Noise that the run's own sampler draws on the CPU while the device is busy."""

    def __init__(self, parameters: int, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None  # type: ignore[no-untyped-call]
        self._buffer = torch.empty(
            parameters, dtype=torch.int32, device="cpu", pin_memory=self._stream is not None
        )
        self._drawing: Future[torch.Tensor] | None = None

    def start(self, noise: _core.StepNoise) -> None:
        if self._drawing is not None:
            self._drawing.exception()  # Waits: a dropped batch's draw may still use the buffer.
        # The thread ends with its draw, so that none is alive when a loader forks its workers.
        background = ThreadPoolExecutor(1, "privet-noise")
        self._drawing = background.submit(self._draw, noise)
        background.shutdown(wait=False)

    def _draw(self, noise: _core.StepNoise) -> torch.Tensor:
        noise.fill(self._buffer.numpy())
        if self._stream is None:
            return self._buffer.to(self._device)
        # A new tensor each step: the device may not yet have read the last one.
        # This thread starts on GPU 0, and a stream alone would go back there and open a context.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            copy = self._buffer.to(self._device, non_blocking=True)
        self._stream.synchronize()
        return copy

    def add_to(self, total: torch.Tensor) -> None:
        assert self._drawing is not None
        noise = self._drawing.result()
        self._drawing = None
        if self._stream is not None:
            noise.record_stream(torch.cuda.current_stream(self._device))
        total.add_(noise)


class DeviceSum:
    """Rounds each microbatch's sum to the grid, adds those and the noise exactly, and divides.

    This is the arithmetic of the native trainer: whole numbers of grid steps, below 2^53, in
    float64. A logical batch is `open`; `next_sum` for each microbatch and `draw` once, in any
    order; then `release`. Across processes exactly one must have `draws` set.
    """

    def __init__(
        self,
        parameters: int,
        device: torch.device,
        noise: Literal["cpu", "kernel"] = "cpu",
        draws: bool = True,
    ) -> None:
        self._latest = torch.empty(parameters, dtype=torch.float32, device=device)
        self._total = torch.empty(parameters, dtype=torch.float64, device=device)
        device = self._total.device  # With its index.
        self._kernel = _open_kernel(device) if draws and noise == "kernel" else None
        self._copied = _CopiedNoise(parameters, device) if draws and self._kernel is None else None
        self._draws = draws
        self._noise: _core.StepNoise | None = None
        self._is_open = self._has_latest = self._has_total = False
        self._steps_per_one = self._mean_per_step = 0.0

    def open(self, grid_step: float, mean_per_grid_step: float) -> None:
        """Begins a logical batch, and drops one that was not released."""
        if not _FINEST_GRID <= grid_step <= _COARSEST_GRID:
            raise InputError("max_grad_norm is too far from 1 for float32 sums; rescale the loss")
        self._steps_per_one, self._mean_per_step = 1 / grid_step, mean_per_grid_step
        self._noise = None
        self._is_open, self._has_latest, self._has_total = True, False, False

    def draw(self, noise: _core.StepNoise) -> None:
        """Takes the batch's noise. The earlier this is, the more of the draw is overlapped."""
        self._require_open()
        if self._noise is not None or not self._draws:
            raise RuntimeError("a batch takes one draw of noise, on one process")
        self._noise = noise
        if self._copied is not None:
            self._copied.start(noise)

    def next_sum(self) -> torch.Tensor:
        """Room for a microbatch's clipped sum, to be overwritten whole before the next call."""
        self._require_open()
        self._fold_latest()
        self._has_latest = True
        return self._latest

    def release(self, all_reduce: Callable[[torch.Tensor], object] | None = None) -> torch.Tensor:
        """The noisy mean, in a new tensor. `all_reduce` adds up the processes' totals in place."""
        self._require_open()
        if self._noise is None and (self._draws or all_reduce is None):
            raise RuntimeError("a sum is never released without its noise")
        self._is_open = False
        if self._kernel is not None and all_reduce is None:
            return self._run_kernel(torch.empty_like(self._latest))
        total = self._noisy_total()
        if all_reduce is not None:
            all_reduce(total)
        return total.mul_(self._mean_per_step).float()

    def _require_open(self) -> None:
        if not self._is_open:
            raise RuntimeError("a step needs a fresh batch")

    def _fold_latest(self) -> None:
        if not self._has_latest:
            return
        steps = self._latest.mul_(self._steps_per_one).round_()
        if self._has_total:
            self._total.add_(steps)
        else:
            self._total.copy_(steps)
        self._has_latest, self._has_total = False, True

    def _noisy_total(self) -> torch.Tensor:
        self._fold_latest()
        if self._kernel is not None:
            return self._run_kernel(torch.empty_like(self._total))
        if not self._has_total:
            self._total.zero_()
        if self._copied is not None:
            self._copied.add_to(self._total)
        return self._total

    def _run_kernel(self, out: torch.Tensor) -> torch.Tensor:
        """Fills a float32 tensor with the mean, or a float64 one with the total in grid steps."""
        assert self._kernel is not None
        assert self._noise is not None
        with torch.cuda.device(out.get_device()):  # Does nothing on the CPU.
            self._kernel.release(
                self._noise,
                stream=torch.cuda.current_stream().cuda_stream if out.is_cuda else 0,
                size=out.numel(),
                latest=self._latest.data_ptr() if self._has_latest else 0,
                earlier=self._total.data_ptr() if self._has_total else 0,
                steps_per_one=self._steps_per_one,
                mean_per_step=self._mean_per_step,
                mean=out.data_ptr() if out.dtype == torch.float32 else 0,
                total=out.data_ptr() if out.dtype == torch.float64 else 0,
            )
        return out


def _open_kernel(device: torch.device) -> _core.NoiseKernel:
    if device.type == "cpu":
        return _core.NoiseKernel(None)
    if device.type != "cuda":
        raise InputError(f'the noise kernel does not run on {device.type}; use device_noise="cpu"')
    with torch.cuda.device(device):
        return _core.NoiseKernel(device.index)
