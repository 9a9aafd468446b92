"""The user's optimiser, which sees noisy gradients and nothing else."""

import json
import weakref
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import nn
from torch.optim import Optimizer

from privet import InputError

from .passes import log
from .run import Run
from .schedule import Schedule

_CHECKPOINT_FORMAT = 1

# Optimisers that were given to a run that has not ended. They stay here if the caller drops what
# make_private returned, since the old loop would then train without any privacy.
_TAKEN: "weakref.WeakSet[Optimizer]" = weakref.WeakSet()


def trainable_parameters(optimizer: Optimizer) -> list[nn.Parameter]:
    if isinstance(optimizer, torch.optim.LBFGS | torch.optim.SparseAdam):
        raise InputError(
            f"{type(optimizer).__name__} cannot work from one dense noisy gradient a step. Use "
            "another optimizer, such as SGD or Adam."
        )
    return [p for group in optimizer.param_groups for p in group["params"] if p.requires_grad]


class PrivateOptimizer(Optimizer):
    """Shares its parameter groups, state and hooks with `original`, which takes the steps."""

    def __init__(self, original: Optimizer, run: Run) -> None:
        self.original = original
        self.stepped = False
        """Whether the last step() changed the weights: False after all but a batch's last part."""
        self._run = run
        self._covered = {id(parameter) for parameter in run.parameters}
        self._schedule = Schedule(original)
        original.register_step_pre_hook(_refuse_direct_step)
        _TAKEN.add(original)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "original":
            raise AttributeError(name)
        if name == "_step_supports_amp_scaling":  # What an enabled GradScaler asks before a step.
            raise InputError(
                "GradScaler would scale gradients before they are clipped, and skip steps by the "
                "data. Make it with enabled=False, and use torch.autocast with bfloat16."
            )
        return getattr(self.original, name)

    def __reduce__(self) -> NoReturn:
        self._run.__reduce__()

    @property
    def statement(self) -> dict[str, Any]:
        """The run's public account, as `show` gives it. It has "entry" once it is charged."""
        account = self._run.account
        return dict(self._run.statement if account is None else json.loads(account.statement()))

    @property
    def epsilon(self) -> float:
        """What the whole run is charged, however many of its steps are taken."""
        return float(self._run.statement["epsilon"])

    @property
    def delta(self) -> float:
        return float(self._run.statement["delta"])

    @property
    def noise_multiplier(self) -> float:
        return float(self._run.statement["noise_multiplier"])

    @property
    def max_grad_norm(self) -> float:
        return float(self._run.statement["max_grad_norm"])

    @property
    def steps(self) -> int:
        """The steps paid for."""
        return self._run.steps_paid

    @property
    def steps_taken(self) -> int:
        """With those that earlier processes used."""
        return self._run.steps_taken

    @property
    def steps_left(self) -> int:
        return self.steps - self.steps_taken

    def close(self) -> None:
        """Ends the run early. The model is an ordinary one again, and a resume gets the rest."""
        if self._run.is_training:
            _TAKEN.discard(self.original)
        self._run.close()

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Each batch starts without gradients in any case."""
        if not self._run.awaits_step:
            self.original.zero_grad(set_to_none)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Clips the microbatch in hand. After a batch's last, adds the noise and updates."""
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        self.stepped = False
        self._require_covered()
        self._schedule.require_steady()
        if not self._run.step():
            self._schedule.hold(self)
            return loss
        self._schedule.release(self)
        _TAKEN.discard(self.original)
        try:
            self.original.step()
        finally:
            if self.steps_left:
                _TAKEN.add(self.original)
        self.stepped = True
        return loss

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        raise InputError(
            "the trained parameters are fixed by make_private. Add the group before that call."
        )

    def state_dict(self) -> dict[str, Any]:
        """The original's, with the run's identity and step under "privet". It may be published."""
        run = self._run
        run.settle()
        progress = {
            "format": _CHECKPOINT_FORMAT,
            "entry_identity": None if run.account is None else run.account.identity,
            "steps_taken": run.steps_taken,
            "steps": run.steps_paid,
        }
        return {**self.original.state_dict(), "privet": progress}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """The steps that are left come from the ledger, never from the checkpoint."""
        state = dict(state_dict)
        if (progress := state.pop("privet", None)) is not None:
            self._require_same_run(progress)
        self.original.load_state_dict(state)

    def _require_same_run(self, progress: dict[str, Any]) -> None:
        if progress["format"] > _CHECKPOINT_FORMAT:
            raise InputError(
                "this checkpoint is from a later release of privet; upgrade to load it"
            )
        account, identity = self._run.account, progress["entry_identity"]
        if account is None or identity is None:
            return
        if identity == account.identity:
            if (lost := self.steps_taken - progress["steps_taken"]) > 0:
                log.warning(
                    "%d of the %d steps are used but are not in this checkpoint, and cannot be "
                    "taken again",
                    lost,
                    self.steps,
                )
        elif progress["steps_taken"] < progress["steps"]:
            raise InputError(
                "this checkpoint is from another run, which had steps left. To finish that run at "
                "no further cost, call make_private with its name and resume=True. To pay for a "
                'new run from this state, delete the checkpoint\'s "privet" key.'
            )

    def _require_covered(self) -> None:
        for group in self.original.param_groups:
            for parameter in group["params"]:
                if id(parameter) in self._covered:
                    continue
                parameter.grad = None
                if parameter.requires_grad:
                    raise InputError(
                        "the optimizer has a parameter that was unfrozen or added after "
                        "make_private, so its gradient would be neither clipped nor noised. Make "
                        "it trainable before that call, with a learning rate of 0 until it is due."
                    )


def _refuse_direct_step(optimizer: Optimizer, *_: Any) -> None:
    if optimizer in _TAKEN:
        raise InputError(
            "this optimizer was given to make_private, which changes nothing in place. Call step() "
            "on the one that it returned: model, optimizer, loader = make_private(...)"
        )
