"""The layers that a model must not have."""

from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.instancenorm import _InstanceNorm

from privet import InputError
from privet._frames import is_a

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
        if is_a(parameter, "torch.distributed.tensor", "DTensor"):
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
    if is_a(layer, "torch.distributed.fsdp", "FullyShardedDataParallel", "FSDPModule"):
        return f"is sharded, and {_UNSHARDED}"
    return None
