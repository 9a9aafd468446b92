"""A private run: which microbatch is due, and what its step lets out."""

import os
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from privet import BudgetExceeded, Error, InputError, _core

from .passes import Passes
from .probe import Loaded
from .sums import Sums

Rows = NDArray[np.int64]
_NO_ROWS: list[tuple[Rows, Rows | None]] = [(np.empty(0, np.int64), None)]

_NO_BATCH = (
    "optimizer.step() needs a fresh batch from the loader that make_private returned, and each "
    "batch serves one step. Iterate over that loader, and step once for each batch."
)
_SKIPPED = (
    "a batch of this pass had no optimizer.step(), and choosing among batches would void the "
    "guarantee. Step once for every batch, an empty one too, before you take the next. To "
    "accumulate gradients, give make_private a microbatch_size."
)

_RUNS: "weakref.WeakSet[Run]" = weakref.WeakSet()


class Microbatch(NamedTuple):
    step: int
    part: int
    rows: Rows
    unit_of_row: Rows | None


class Run:
    """Claim: each step lets out the noisy mean of a Poisson batch of its own, once.

    Why: a batch is drawn for its step and kept until that step is taken. Looking at it, or leaving
    a pass, changes nothing: the next pass starts with the same microbatch. So no batch can be
    skipped, and none has two steps.
    """

    def __init__(
        self,
        statement: dict[str, Any],
        steps_used: int,
        account: _core.TorchAccount | None,
        steps: _core.TorchSteps,
        passes: Passes,
        sums_on: Callable[[torch.device], Sums],
    ) -> None:
        self.statement = statement
        self.account = account
        self.parameters = passes.parameters
        self.steps_taken = self.steps_before = steps_used
        self.steps_paid: int = statement["steps"]
        self._steps = steps
        self._passes = passes
        self._sums_on = sums_on
        self._sums = sums_on(self.parameters[0].device)
        self._batches: deque[list[tuple[Rows, Rows | None]]] = deque()  # From `steps_taken` on.
        self._part = 0  # The microbatches of this step that are in the sums.
        self._in_hand: tuple[Microbatch, Any, Loaded] | None = None
        self._refusal = _NO_BATCH
        self._layout = _layout_of(self.parameters)
        self._process = os.getpid()
        for earlier in open_runs(self.parameters):
            earlier.close()
        passes.hides_seeds = statement["private"]
        passes.attach()
        self._finalizer = weakref.finalize(self, _close, passes, account)
        _RUNS.add(self)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a private optimizer or loader cannot be copied or pickled, since its steps were paid "
            "for once. Save optimizer.state_dict(), and go on with make_private(resume=True)."
        )

    @property
    def is_training(self) -> bool:
        return self._finalizer.alive and self.steps_taken < self.steps_paid

    @property
    def awaits_step(self) -> bool:
        return self._in_hand is not None

    def close(self) -> None:
        self._in_hand = None
        self._finalizer()

    def settle(self) -> None:
        _settle(self.account)

    def require_usable(self) -> None:
        if self._process != os.getpid():
            raise InputError(
                "a private run does not pass to a forked process, which would spend the same steps "
                "again. Call make_private in the process that trains."
            )
        if not self._finalizer.alive:
            raise InputError(
                "this private run was closed, or a later make_private has taken over its model. "
                "Use the optimizer and the loader of the latest call."
            )

    def microbatches(self, end: int) -> Iterator[Microbatch]:
        """Those that are due before step `end`. A loader may read them ahead of their steps."""
        step, first = self.steps_taken, self._part
        while step < end:
            while len(self._batches) <= step - self.steps_taken:
                self._batches.append(self._steps.draw_batch() or _NO_ROWS)
            batch = self._batches[step - self.steps_taken]
            for part in range(first, len(batch)):
                yield Microbatch(step, part, *batch[part])
            step, first = max(step + 1, self.steps_taken), 0

    def hand_out(self, microbatch: Microbatch, batch: Any, loaded: Loaded) -> None:
        """Readies the model for the microbatch, if it is the one that is due."""
        self.require_usable()
        self._in_hand = None
        place, due = microbatch[:2], (self.steps_taken, self._part)
        if place != due or self.steps_taken >= self.steps_paid:
            self._refusal = _SKIPPED if place > due else _NO_BATCH
            self._passes.end()
            return
        device = self.parameters[0].device
        if device != self._sums.device and self._part == 0 and not self._sums.begun:
            self._sums = self._sums_on(device)
        units = microbatch.unit_of_row
        self._passes.begin(
            batch,
            len(microbatch.rows),
            None if units is None else torch.from_numpy(units),
            loaded,
            self._sums.prepare,
        )
        self._in_hand = microbatch, batch, loaded

    def step(self) -> bool:
        """Adds the microbatch in hand to its batch. After the last one it returns True, and each
        parameter's `.grad` is its part of the noisy mean."""
        self.require_usable()
        if self.steps_taken >= self.steps_paid:
            raise BudgetExceeded(
                f"all {self.steps_paid} steps that this run paid for are used. Nothing more was "
                "charged. Loop over as many epochs or steps as make_private was given, or until "
                "optimizer.steps_left is 0; to train on, call make_private again."
            )
        in_hand, self._in_hand = self._in_hand, None
        refusal, self._refusal = self._refusal, _NO_BATCH
        if in_hand is None:
            raise InputError(refusal)
        try:
            mean = self._add_microbatch()
        except BaseException:
            # The sums may hold half a microbatch, so the batch starts again, unless it is spent.
            self._passes.end()
            self._leave_batch()
            raise
        if mean is None:
            return False
        self._leave_batch()
        self._set_gradients(mean)
        return True

    def _add_microbatch(self) -> Tensor | None:
        if (norms := self._passes.finish()) is not None:
            factors = torch.from_numpy(self._steps.clip_factors(norms.cpu().numpy()))
            self._passes.gradients.clipped_sum(factors, self._sums.next_sum())
        self._part += 1
        return self._sums.release() if self._part == len(self._batches[0]) else None

    def _leave_batch(self) -> None:
        if self._sums.begun:
            self._batches.popleft()
            self.steps_taken += 1
        self._part = 0
        self._sums.clear()
        if self.steps_taken == self.steps_paid:
            self._passes.detach()

    def _set_gradients(self, mean: Tensor) -> None:
        for parameter, place in zip(self.parameters, self._layout, strict=True):
            if parameter.requires_grad:
                view = mean.as_strided(*place)
                alike = parameter.dtype is view.dtype and parameter.is_contiguous()
                parameter.grad = view if alike else torch.empty_like(parameter).copy_(view)

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Gives the model ordinary gradients for a while."""
        self._passes.detach()
        try:
            yield
        finally:
            if self.is_training:
                self._passes.attach()
            if self._in_hand is not None:
                self.hand_out(*self._in_hand)


def _layout_of(parameters: list[nn.Parameter]) -> list[tuple[torch.Size, tuple[int, ...], int]]:
    """Each one's shape, strides and offset in a flat tensor, so that its view is one operation."""
    sizes = [parameter.numel() for parameter in parameters]
    parts = torch.empty(sum(sizes), device="meta").split_with_sizes(sizes)
    views = [part.view(p.shape) for part, p in zip(parts, parameters, strict=True)]
    return [(view.shape, view.stride(), int(view.storage_offset())) for view in views]


def _settle(account: _core.TorchAccount | None) -> None:
    """Gives back the steps that were marked ahead. If that fails they stay marked, which is safe,
    and is no reason to lose a checkpoint."""
    if account is not None:
        with suppress(Error):
            account.settle()


def _close(passes: Passes, account: _core.TorchAccount | None) -> None:
    passes.detach()
    _settle(account)


def open_runs(parameters: list[nn.Parameter] | None = None) -> list[Run]:
    """Those of this process; or of them, those that train any of these parameters."""
    runs = [run for run in _RUNS if run._finalizer.alive]
    if parameters is None:
        return runs
    given = {id(parameter) for parameter in parameters}
    return [run for run in runs if any(id(parameter) in given for parameter in run.parameters)]
