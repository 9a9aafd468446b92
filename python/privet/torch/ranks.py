"""The processes of a torch.distributed job. Without one there is a single rank, and no traffic."""

import importlib
import os
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from privet import Error, InputError

T = TypeVar("T")

# A Gloo thread lets go of a collective only after its caller has gone on. If it is the last to hold
# the tensor it takes the GIL, which aborts a process that has begun to exit. So the latest
# collective is held here, past the end of its run.
_LATEST_WORK: deque[object] = deque(maxlen=1)

# The first optimiser would import this module, whose default arguments keep the process group of
# that moment for good. destroy_process_group() would then leave Gloo's threads running.
if dist.is_available():
    importlib.import_module("torch.distributed.nn.functional")


class Ranks:
    def __init__(self) -> None:
        joined = dist.is_available() and dist.is_initialized()
        self.rank = dist.get_rank() if joined else 0
        self.count = dist.get_world_size() if joined else 1
        if not joined and "TORCHELASTIC_RUN_ID" in os.environ and os.environ["WORLD_SIZE"] != "1":
            raise InputError(
                "this is one of torchrun's processes, and each would pay for a run of its own. "
                "Call torch.distributed.init_process_group() before make_private."
            )

    def together(self, work: Callable[[], T]) -> T:
        """This rank's result. If privet refuses on one rank it refuses on all, so none hangs."""
        try:
            result = work()
        except Error as error:
            self._gather(error)
            raise
        for refusal in self._gather(None):
            if refusal is not None:
                raise refusal
        return result

    def of_first(self, value: Any) -> Any:
        return self._gather(value)[0]

    def require_alike(self, job: object) -> None:
        if any(each != job for each in self._gather(job)):
            raise InputError(
                "the ranks differ in their settings, their trainable parameters or their data. "
                "Give every rank the same call and the whole dataset, in the same order: privet "
                "shares it out. A random_split needs a generator with the same seed on each."
            )

    def _gather(self, value: Any) -> list[Any]:
        gathered = [value] * self.count
        if self.count > 1:
            dist.all_gather_object(gathered, value)
        return gathered

    def share_weights(self, model: nn.Module) -> None:
        """Gives every rank the weights of rank 0."""
        if self.count == 1:
            return
        with torch.no_grad():
            for tensor in (*model.parameters(), *model.buffers()):
                values = tensor.detach().contiguous()
                _complete(dist.broadcast(values, 0, async_op=True), values)
                tensor.copy_(values)


def add_up(total: Tensor) -> None:
    """Over all ranks, in place."""
    _complete(dist.all_reduce(total, async_op=True), total)


def _complete(work: Any, tensor: Tensor) -> None:
    work.wait()
    if tensor.is_cpu:
        _LATEST_WORK.append(work)


def silence(wrapper: DistributedDataParallel) -> None:
    """Puts the wrapper in no_sync() for good: it would average gradients before they are clipped,
    and wait for ranks that have another number of microbatches."""
    wrapper.require_backward_grad_sync = False
    wrapper.require_forward_param_sync = False
