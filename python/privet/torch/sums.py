"""Where a batch's clipped sums wait for their noise."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor

from privet import _core

from .device_noise import DeviceSum


class Sums:
    """A step is `next_sum` for each microbatch, then `release`. `account` is on rank 0 alone."""

    def __init__(
        self, steps: _core.TorchSteps, account: _core.TorchAccount | None, device: torch.device
    ) -> None:
        self.device = device
        self.begun = False  # Whether the ledger has marked the step.
        self._steps = steps
        self._account = account

    def prepare(self) -> None:
        """Starts what can be done during the backward pass."""

    def next_sum(self) -> Tensor:
        """Flat room for a microbatch's clipped sum, to be overwritten whole."""
        raise NotImplementedError

    def release(self) -> Tensor:
        """The noisy mean, in memory that no later sum uses: the caller may keep it, as `.grad`.
        The run's first release pays for the run."""
        raise NotImplementedError

    def clear(self) -> None:
        self.begun = False

    def _begin(self) -> None:
        if self._account is not None:
            self._account.begin_step(self._steps)
        self.begun = True


class HostSums(Sums):
    """On the CPU of one process, one pass over one buffer rounds, adds noise and divides."""

    def __init__(self, steps: _core.TorchSteps, account: _core.TorchAccount, size: int) -> None:
        super().__init__(steps, account, torch.device("cpu"))
        self._size = size
        self._latest: Tensor | None = None
        self._earlier: Tensor | None = None

    def next_sum(self) -> Tensor:
        if self._latest is None:
            self._latest = torch.empty(self._size, dtype=torch.float32, device="cpu")
            return self._latest
        if self._earlier is None:
            self._earlier = torch.zeros_like(self._latest, dtype=torch.float64)
        self._steps.add_on_grid(self._latest.numpy(), self._earlier.numpy())
        return self._latest

    def release(self) -> Tensor:
        self._begin()
        total = self.next_sum().zero_() if self._latest is None else self._latest
        earlier = None if self._earlier is None else self._earlier.numpy()
        self._steps.release(total.numpy(), earlier, torch.get_num_threads())
        return total

    def clear(self) -> None:
        super().clear()
        self._latest = self._earlier = None


class DeviceSums(Sums):
    """On any device, and across ranks. Rank 0 adds the one draw of noise to its own sum, after the
    ledger has marked the step, so the all-reduce gives no rank a total that is bare or unpaid."""

    def __init__(
        self,
        steps: _core.TorchSteps,
        account: _core.TorchAccount | None,
        size: int,
        device: torch.device,
        noise: Literal["cpu", "kernel"],
        all_reduce: Callable[[Tensor], object] | None,
    ) -> None:
        super().__init__(steps, account, device)
        self._total = DeviceSum(size, device, noise, draws=account is not None)
        self._all_reduce = all_reduce
        self._paid = False
        self.clear()

    def prepare(self) -> None:
        if self._paid and not self.begun:
            self._begin()

    def next_sum(self) -> Tensor:
        return self._total.next_sum()

    def release(self) -> Tensor:
        if not self.begun:
            self._begin()
        return self._total.release(self._all_reduce)

    def clear(self) -> None:
        super().clear()
        self._total.open(self._steps.grid_step, self._steps.mean_per_grid_step)

    def _begin(self) -> None:
        super()._begin()
        self._paid = True
        if self._account is not None:
            self._total.draw(self._steps.take_noise())
