"""A model must not learn from the data outside its gradients."""

import torch
from torch import Tensor, nn

from privet import InputError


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
