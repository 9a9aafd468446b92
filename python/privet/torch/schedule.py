"""Keeps the learning rate still between the microbatches of a batch."""

import functools
import weakref
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from privet import InputError

# By id, optimisers whose last step() took a microbatch that did not end its batch.
_ACCUMULATING: "weakref.WeakValueDictionary[int, Optimizer]" = weakref.WeakValueDictionary()


class Schedule:
    def __init__(self, original: Optimizer) -> None:
        self._original = original
        self._rates: list[float] | None = None

    def hold(self, private: Optimizer) -> None:
        """Until the batch's last microbatch. A scheduler may have either optimiser."""
        self._rates = self._learning_rates()
        for optimizer in (private, self._original):
            _ACCUMULATING[id(optimizer)] = optimizer
        _make_patient(LRScheduler)

    def release(self, private: Optimizer) -> None:
        if id(private) in _ACCUMULATING:
            del _ACCUMULATING[id(private)]
            _ACCUMULATING.pop(id(self._original), None)

    def require_steady(self) -> None:
        rates, self._rates = self._rates, None
        if rates is not None and rates != self._learning_rates():
            raise InputError(
                "the learning rate changed between two microbatches of one batch. Their number "
                "depends on the data, so the schedule would too. Use a torch.optim.lr_scheduler, "
                "or change the rate only if optimizer.stepped, and by optimizer.steps_taken."
            )

    def _learning_rates(self) -> list[float]:
        return [float(group.get("lr") or 0) for group in self._original.param_groups]


def _make_patient(scheduler: type[LRScheduler]) -> None:
    """Makes step() do nothing between microbatches, in this class and all that derive from it.

    An optimiser does not know its schedulers, and whatever is set on an instance goes into its
    state_dict, so this is done to the class. Schedulers of other optimisers act as before.
    """
    step = vars(scheduler).get("step")
    if step is not None and not hasattr(step, "privet_patient"):

        @functools.wraps(step)
        def patient_step(self: LRScheduler, *args: Any, **kwargs: Any) -> None:
            if id(getattr(self, "optimizer", None)) not in _ACCUMULATING:
                step(self, *args, **kwargs)
            elif any(value is not None for value in (*args, *kwargs.values())):
                raise InputError(
                    "the scheduler was given a value between two microbatches of one batch. A "
                    "count of those depends on the data, and would show in the learning rate. Call "
                    "it only if optimizer.stepped, and count by optimizer.steps_taken."
                )

        patient_step.privet_patient = True  # type: ignore[attr-defined]
        scheduler.step = patient_step  # type: ignore[method-assign]
    for derived in scheduler.__subclasses__():
        _make_patient(derived)
