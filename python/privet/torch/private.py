"""make_private: checks a model, an optimiser and a loader, and plans their run."""

import json
import os
import secrets
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim import Optimizer
from torch.utils.data import DataLoader

from privet import Dataset, InputError, Ledger, _core
from privet._flags import Number, flags_of

from .datasets import announce_replacement, digest, require_replaceable
from .loader import PrivateLoader
from .models import require_supported
from .optimizer import PrivateOptimizer, trainable_parameters
from .passes import Passes, log
from .ranks import Ranks, add_up, silence
from .run import Rows, Run, open_runs
from .sums import DeviceSums, HostSums, Sums

Module = TypeVar("Module", bound=nn.Module)
Flags = list[tuple[str, str]]


def make_private(
    *,
    module: Module,
    optimizer: Optimizer,
    data_loader: DataLoader[Any],
    ledger: Ledger | Dataset | str | os.PathLike[str],
    public_size: int | None = None,
    target_epsilon: Number | None = None,
    target_delta: Number | None = None,
    noise_multiplier: Number | None = None,
    epochs: Number | None = None,
    steps: int | None = None,
    max_grad_norm: Number | None = None,
    microbatch_size: int | None = None,
    loss_reduction: Literal["mean", "sum"] = "mean",
    unit_ids: ArrayLike | None = None,
    max_rows: int | None = None,
    name: str | None = None,
    note: str | None = None,
    resume: bool | Literal["auto"] = False,
    device_noise: Literal["cpu", "kernel"] = "cpu",
    insecure_seed: int | None = None,
) -> tuple[Module, PrivateOptimizer, PrivateLoader]:
    """Returns the same model, and the optimiser and loader to train it with by DP-SGD.

    Nothing is charged here. The whole run is charged at its first step, but a run that the ledger
    cannot pay for is refused now, with BudgetExceeded. Under torch.distributed every rank makes the
    same call with the whole dataset, and rank 0 alone opens the ledger.

    Args:
        data_loader: its `batch_size` is the expected number of units in a batch, over all ranks.
        public_size: a number of units that may be published; a round figure serves. The sample
            rate is `batch_size / public_size`. A Dataset may declare it instead.
        target_epsilon: with `target_delta`, the cost. The noise is the least that fits it.
        noise_multiplier: in place of `target_epsilon`, which then follows.
        epochs: or `steps`. Steps are `ceil(epochs / sample_rate)`.
        max_grad_norm: the norm that each unit's gradient is clipped to; 1 by default.
        microbatch_size: the most rows that the loader yields at once. The loop stays the same,
            and the weights change once a batch.
        loss_reduction: whether the loss is the "mean" or the "sum" of its rows' losses.
        unit_ids: the person of each row, for a ledger that protects people.
        max_rows: the rows kept of each person, chosen at random; the Dataset's, or 16.
        name: for the ledger's entry. It must be new, unless the run is resumed.
        resume: True takes the steps that an earlier run with these settings has left, and never
            charges. "auto" does so if `name` has an entry, and else starts the run.
        device_noise: "kernel" draws the noise on the GPU.
        insecure_seed: fixes batches and noise, on a ledger made with an infinite epsilon alone.
    """
    if isinstance(optimizer, PrivateOptimizer):
        optimizer = optimizer.original
    model = _unwrapped(module)
    ranks = Ranks()

    def check_inputs() -> tuple[Flags, Rows | None]:
        _require_choices(loss_reduction, resume, device_noise)
        _require_cost(target_epsilon, target_delta, noise_multiplier)
        require_supported(model)
        require_replaceable(data_loader, has_people=unit_ids is not None)
        flags = flags_of(
            model=type(model).__name__,
            parameters=sum(parameter.numel() for parameter in trainable_parameters(optimizer)),
            batch_size=data_loader.batch_size,
            public_size=public_size,
            epsilon=target_epsilon,
            delta=target_delta,
            noise_multiplier=noise_multiplier,
            epochs=epochs,
            steps=steps,
            max_grad_norm=max_grad_norm,
            microbatch_size=microbatch_size,
            max_rows=max_rows,
            name=name,
            note=note,
            insecure_seed=insecure_seed,
        )
        if resume:
            flags.append(("resume", "auto" if resume == "auto" else "true"))
        return flags, None if unit_ids is None else _numbered(unit_ids)

    flags, unit_of_row = ranks.together(check_inputs)
    parameters = trainable_parameters(optimizer)
    lone_rows = microbatch_size == 1 and unit_ids is None
    passes = ranks.together(lambda: Passes(model, parameters, loss_reduction, lone_rows))
    if ranks.count > 1:
        shapes = [tuple(parameter.shape) for parameter in parameters]
        ranks.require_alike((flags, shapes, digest(data_loader.dataset, unit_of_row)))
    run = _start(ranks, ledger, flags, len(data_loader.dataset), unit_of_row, passes, device_noise)  # type: ignore[arg-type]
    ranks.share_weights(model)
    if ranks.rank == 0:
        announce_replacement(data_loader)
    return module, PrivateOptimizer(optimizer, run), PrivateLoader(data_loader, run)


def _start(
    ranks: Ranks,
    ledger: Ledger | Dataset | str | os.PathLike[str],
    flags: Flags,
    rows: int,
    unit_of_row: Rows | None,
    passes: Passes,
    device_noise: Literal["cpu", "kernel"],
) -> Run:
    for earlier in open_runs():
        earlier.settle()  # This may be the resume of one of them.
    account = ranks.together(lambda: _account(ledger, flags) if ranks.rank == 0 else None)
    plan = account and (account.statement(), account.steps_used_before, secrets.randbits(64))
    statement, steps_used, share_seed = ranks.of_first(plan)
    size = passes.gradients.size

    def start() -> Run:
        steps = _core.TorchSteps(
            statement,
            rows,
            unit_of_row,
            flags,
            passes.gradients.rounding,
            rank=ranks.rank,
            ranks=ranks.count,
            share_seed=share_seed,
            threads=torch.get_num_threads(),
        )
        plan = json.loads(statement)
        _tell_of_losses(steps, plan)

        def sums_on(device: torch.device) -> Sums:
            if account and ranks.count == 1 and device.type == device_noise == "cpu":
                return HostSums(steps, account, size)
            all_reduce = add_up if ranks.count > 1 else None
            return DeviceSums(steps, account, size, device, device_noise, all_reduce)

        return Run(plan, steps_used, account, steps, passes, sums_on)

    return ranks.together(start)


def _tell_of_losses(steps: _core.TorchSteps, plan: dict[str, Any]) -> None:
    if steps.dropped_rows:
        log.warning("some people have over max_rows rows; %d of each are kept", plan["max_rows"])
    if (kept := steps.unit_norm / float(plan["max_grad_norm"])) < 0.95:
        log.warning(
            "the margin for rounding takes %.0f%% of max_grad_norm; a smaller microbatch_size "
            "takes less",
            100 * (1 - kept),
        )


def _account(ledger: Ledger | Dataset | str | os.PathLike[str], flags: Flags) -> _core.TorchAccount:
    if isinstance(ledger, str | os.PathLike) and not isinstance(ledger, Ledger | Dataset):
        ledger = Dataset(ledger) if os.fspath(ledger).endswith(".toml") else Ledger.open(ledger)
    if not isinstance(ledger, Ledger | Dataset):
        raise InputError("ledger must be a privet.Ledger, a privet.Dataset, or the path of either")
    return _core.TorchAccount(ledger._open(), flags)


def _unwrapped(module: nn.Module) -> nn.Module:
    if not isinstance(module, DistributedDataParallel):
        return module
    silence(module)
    inner: nn.Module = module.module
    return inner


def _require_choices(loss_reduction: str, resume: object, device_noise: str) -> None:
    for keyword, value, choices in [
        ("loss_reduction", loss_reduction, ("mean", "sum")),
        ("resume", resume, (False, True, "auto")),
        ("device_noise", device_noise, ("cpu", "kernel")),
    ]:
        if value not in choices:
            raise InputError(f"{keyword} must be {' or '.join(map(repr, choices))}, not {value!r}")


def _require_cost(epsilon: Number | None, delta: Number | None, noise: Number | None) -> None:
    """The planner refuses these too, but in the words of the command line."""
    if (epsilon is None) == (noise is None):
        raise InputError(
            "give either target_epsilon or noise_multiplier: each follows from the other"
        )
    if delta is None and str(epsilon) != "inf" and noise != 0:
        raise InputError("give target_delta, well below 1 / the number of people, such as 1e-6")


def _numbered(unit_ids: Any) -> Rows:
    """The IDs as numbers from 0, without gaps."""
    if isinstance(unit_ids, torch.Tensor):
        unit_ids = unit_ids.numpy(force=True)
    # NumPy would turn a list's NaN among texts into "nan", and round large numbers among floats.
    ids = np.asarray(unit_ids, dtype=None if hasattr(unit_ids, "__array__") else object)
    if ids.ndim != 1:
        raise InputError("unit_ids must have one ID for each row of the loader's dataset")
    try:
        distinct, numbers = np.unique(ids, return_inverse=True)
        missing = (distinct != distinct).any()
    except TypeError:  # None cannot be ordered, and pandas's NA cannot be compared.
        missing = True
    if missing or (ids.dtype.kind in "OUT" and any(each in ("", None) for each in distinct)):
        raise InputError(
            "unit_ids has a missing ID, or IDs of different types. Give every row its person, or "
            "leave out the rows that have none."
        )
    return numbers.astype(np.int64)
