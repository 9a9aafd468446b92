"""What a model must not have or do: anything that learns from the data outside its gradients."""

import sys

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.instancenorm import _InstanceNorm

from privet import InputError

_UNSHARDED = (
    "privet needs each example's whole gradient on one rank. Give make_private the whole model on "
    "every rank; to save memory, pass microbatch_size, or train a part, as with LoRA."
)


def require_supported(model: nn.Module) -> None:
    for name, layer in model.named_modules():
        if (fault := _fault_of(layer)) is not None:
            place = f"layer '{name}'" if name else "the model"
            raise InputError(f"{place} ({type(layer).__name__}) {fault}")
    for name, parameter in model.named_parameters():
        if _is_a(parameter, "torch.distributed.tensor", "DTensor"):
            raise InputError(f"parameter '{name}' is sharded, and {_UNSHARDED}")


def _fault_of(layer: nn.Module) -> str | None:
    if isinstance(layer, _BatchNorm):
        return (
            "mixes the examples of a batch, and learns statistics without noise. Replace it with "
            "nn.GroupNorm or nn.LayerNorm before you make the optimizer."
        )
    if isinstance(layer, _InstanceNorm) and layer.track_running_stats:
        return "learns statistics without noise. Make it with track_running_stats=False."
    if isinstance(layer, nn.Embedding | nn.EmbeddingBag):
        if layer.max_norm is not None:
            return "rescales the rows that a batch looks up, which shows them. Leave max_norm out."
        if layer.scale_grad_by_freq:
            return "counts tokens across the batch. Leave scale_grad_by_freq out."
    if isinstance(layer, nn.DataParallel):
        return "splits a batch among copies. Pass its .module, and use torchrun for several GPUs."
    if _is_a(layer, "torch.distributed.fsdp", "FullyShardedDataParallel", "FSDPModule"):
        return f"is sharded, and {_UNSHARDED}"
    return None


def _is_a(value: object, module: str, *classes: str) -> bool:
    """isinstance, without the slow import of a module that the program does not use."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, c) for c in classes))


class State:
    """Notices what a forward pass changes in the model. That would be published without noise."""

    def __init__(self, model: nn.Module) -> None:
        self._places = [
            (f"{prefix}.{name}".lstrip("."), layer._buffers, name)
            for prefix, layer in model.named_modules()
            for name in layer._buffers
        ]
        self._parameters = [(n, p) for n, p in model.named_parameters() if p.is_floating_point()]
        self._buffers: list[tuple[Tensor | None, int, Tensor | None]] = []
        self._sums: list[Tensor] = []

    def remember(self, values: bool) -> None:
        """A write through `.data` leaves no trace but in the values, which cost a pass over them.
        Parameters are too large to copy, so they are told by their sums."""
        self.forget()
        for _, owner, key in self._places:
            buffer = owner[key]
            copied = buffer.detach().clone() if values and buffer is not None else None
            self._buffers.append((buffer, _version(buffer), copied))
        if values:
            self._sums = [_sum(parameter) for _, parameter in self._parameters]

    def forget(self) -> None:
        self._buffers, self._sums = [], []

    def require_unchanged(self) -> None:
        """Puts back the buffers that it can before it raises."""
        changed = self._restore_buffers()
        for (name, parameter), total in zip(self._parameters, self._sums, strict=False):
            if not _equal(_sum(parameter), total):
                changed.append(name)
        self.forget()
        if changed:
            raise InputError(
                f"the forward pass changes '{changed[0]}', which would be published without noise. "
                "Remove that update, or put its layer in eval() mode if that stops it. Do not "
                "publish the model as it is now."
            )

    def _restore_buffers(self) -> list[str]:
        changed = []
        for (name, owner, key), seen in zip(self._places, self._buffers, strict=False):
            buffer, version, copied = seen
            same = owner[key] is buffer and _version(buffer) == version
            if same and (buffer is None or copied is None or _equal(buffer, copied)):
                continue
            changed.append(name)
            owner[key] = buffer
            if buffer is not None and copied is not None:
                buffer.data = copied
        return changed


def _sum(parameter: Tensor) -> Tensor:
    values = parameter.detach()
    return (values if values.itemsize > 1 else values.view(torch.uint8)).sum()


def _version(buffer: Tensor | None) -> int:
    return 0 if buffer is None or buffer.is_inference() else buffer._version


def _equal(one: Tensor, other: Tensor) -> bool:
    if one.layout != torch.strided:
        one, other = one.to_dense(), other.to_dense()
    return one.shape == other.shape and bool(
        ((one == other) | (one != one) & (other != other)).all()
    )
