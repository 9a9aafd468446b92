"""Tensors that come from parameters and not from the batch, and the way back to the parameters.

Such a tensor keeps its ordinary autograd graph. Where it meets the batch, each unit's gradient is
taken and pulled back through that graph. A gradient that is not taken flows on as usual, to a
lookup, which checks its layout, or to the parameter, where it is refused. So following a tensor is
only an opportunity, and losing track of one is never silently wrong.
"""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import SupportsIndex, TypeVar

import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge

from .recording import Recording, Use
from .refusals import ONE_AT_A_TIME, UnsupportedError
from .shares import Share
from .terms import Patches, Term, in_own_order, unit_gradients

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Slot:
    """A trainable parameter."""

    index: int
    name: str
    parameter: nn.Parameter
    shape: torch.Size


@dataclass(frozen=True, eq=False)
class LookedUp:
    """An embedding's output. All rows may share it, as they do a position's."""

    edge: GradientEdge
    receive_rows: Callable[[Tensor], None]  # Takes each row's gradient of the whole output.


@dataclass(slots=True)
class Origin:
    """Of a weight, made from parameters alone, or else of what was made from `lookups`."""

    recording: Recording
    slots: tuple[Slot, ...]
    lookups: tuple[LookedUp, ...] = ()
    direct: bool = False  # The source itself, but for its type and perhaps a transposition.
    transposed: bool = False
    version: int = 0  # Of a derived tensor, which is no longer followed once it is overwritten.


class Weight:
    """A weight in an operation: its value, cut off from autograd, and where its gradient goes."""

    __slots__ = ("edge", "origin", "value")

    def __init__(self, tensor: Tensor, origin: Origin) -> None:
        self.value = tensor.detach()
        self.origin = origin
        self.edge = None if origin.direct else torch.autograd.graph.get_gradient_edge(tensor)

    def add(self, term: Term) -> None:
        origin = self.origin
        if origin.direct:
            if origin.transposed:
                assert not isinstance(term, Patches)
                term = term.transposed()
            self._share(0).add(term)
        else:
            gradients, order = unit_gradients(term, origin.recording.units)
            self._add_units(in_own_order(gradients, self.value.shape, order))

    def add_rows(self, gradients: Tensor) -> None:
        """Takes each row's gradient, in float32 or wider."""
        origin = self.origin
        if origin.direct and not origin.lookups and not origin.transposed:
            self._share(0).add_explicit(origin.recording.units.gather(gradients))
            return
        gradients = gradients.reshape(len(gradients), *self.value.shape)
        if not origin.lookups:
            self._add_units(origin.recording.units.gather(gradients))
        elif origin.direct:
            origin.lookups[0].receive_rows(gradients)
        else:
            pulled = self._pull_back([lookup.edge for lookup in origin.lookups], gradients)
            for position, values in pulled.items():
                origin.lookups[position].receive_rows(values)

    def _add_units(self, gradients: Tensor) -> None:
        origin = self.origin
        if origin.direct:
            pulled = {0: gradients.mT if origin.transposed else gradients}
        else:
            pulled = self._pull_back([slot.parameter for slot in origin.slots], gradients)
        for position, values in pulled.items():
            self._share(position).add_explicit(values)

    def _share(self, position: int) -> Share:
        slot = self.origin.slots[position]
        return self.origin.recording.share(slot.index, slot.shape)

    def _pull_back(
        self, sources: Sequence[GradientEdge | Tensor], gradients: Tensor
    ) -> dict[int, Tensor]:
        """Each gradient's counterpart at the sources that it reaches, by their position."""
        assert self.edge is not None
        edge = self.edge
        edges = [
            source if isinstance(source, GradientEdge) else _edge_of(source) for source in sources
        ]

        def pull(gradient: Tensor) -> dict[int, Tensor]:
            found = torch.autograd.grad(
                [edge], edges, [gradient], retain_graph=True, allow_unused=True
            )
            return {position: each for position, each in enumerate(found) if each is not None}

        return for_each_row(pull, gradients.to(self.value.dtype))


def _edge_of(parameter: Tensor) -> GradientEdge:
    with torch._C.DisableTorchFunctionSubclass(), torch.enable_grad():
        return torch.autograd.graph.get_gradient_edge(parameter)


def for_each_row(function: Callable[..., Result], *batches: Tensor) -> Result:
    """torch.func.vmap, which refuses what it cannot do, such as drawing random numbers again."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "There is a performance drop")
            result: Result = torch.func.vmap(function)(*batches)
            return result
    except (RuntimeError, ValueError, IndexError) as error:
        raise UnsupportedError(
            "is used by an operation that cannot be repeated row by row. Express it with linear "
            f"layers, convolutions, embeddings or elementwise arithmetic. {ONE_AT_A_TIME}"
        ) from error


# By id, while they are armed. An attribute would be pickled with the parameter.
PARAMETER_ORIGINS: dict[int, Origin] = {}


def origin_of(value: object) -> Origin | None:
    origin = PARAMETER_ORIGINS.get(id(value))
    if origin is not None:
        assert isinstance(value, Tensor)
        return origin if value.requires_grad else None
    origin = getattr(value, "privet_origin", None)
    if isinstance(origin, Origin) and isinstance(value, Tensor):
        return origin if origin.recording.open and origin.version == value._version else None
    return None


def as_weight(value: object) -> Weight | None:
    """The value as a weight, if it was made from trainable parameters alone."""
    origin = origin_of(value)
    if origin is None or origin.lookups:
        return None
    assert isinstance(value, Tensor)
    return Weight(value, origin)


class Followed(Tensor):
    """A tensor with an origin. `tracking` gives the class its `__torch_function__`."""

    privet_origin: Origin

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        plain: str | tuple[object, ...] = self.detach().__reduce_ex__(protocol)  # type: ignore[no-untyped-call]
        return plain


def follow(tensor: Tensor, origin: Origin) -> Tensor:
    if type(tensor) in (Tensor, Followed):
        origin.version = tensor._version
        tensor.__class__ = Followed
        tensor.privet_origin = origin  # type: ignore[attr-defined]
    return tensor


def site_of(weight: Weight, kind: Hashable, output: Tensor) -> Hashable:
    return weight.origin.slots[0].index, kind, output.dim()


def tap(
    weight: Weight,
    kind: Hashable,
    output: Tensor,
    leading: int,
    receive: Callable[..., bool | None],
    *kept: Tensor,
) -> Tensor:
    """Records a use of the weight: see Use."""
    use = Use(site_of(weight, kind, output), weight.origin.slots[0].name, leading, receive)
    return weight.origin.recording.tap(output, use, *kept)
