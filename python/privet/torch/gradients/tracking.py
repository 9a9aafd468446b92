"""Sees every operation on a trainable parameter, inside its module or not.

While it is armed, a parameter has a class with `__torch_function__`. It stays the same object, and
the model gets no hook and no wrapper.
"""

import copy
import inspect
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn

from . import broadcasts, layers, recomputed, recurrent
from .autograd_state import in_checkpoint
from .layers import Function
from .nests import tensors_in
from .origins import PARAMETER_ORIGINS, Followed, Origin, Slot, follow, origin_of
from .recording import Recording

_ARITHMETIC = ("add", "sub", "mul", "div", "truediv", "true_divide", "pow", "multiply", "subtract")
_ELEMENTWISE = {
    *(
        form.format(name)
        for name in _ARITHMETIC
        for form in ("{}", "{}_", "__{}__", "__r{}__", "__i{}__")
    ),
    *("divide", "rsub", "maximum", "minimum", "where", "lerp", "addcmul", "addcdiv", "masked_fill"),
}
_RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")

_RULES: dict[str, Function] = {
    "linear": layers.linear,
    "addmm": layers.addmm,
    "embedding": layers.embedding,
    "__getitem__": layers.getitem,
    "layer_norm": layers.layer_norm,
    "rms_norm": layers.rms_norm,
    "group_norm": layers.group_norm,
    "scaled_dot_product_attention": broadcasts.attention,
    **dict.fromkeys(("matmul", "__matmul__", "mm"), layers.matmul),
    **dict.fromkeys(("conv1d", "conv2d", "conv3d"), layers.convolution),
    **dict.fromkeys(_RECURRENT, recurrent.sequence),
    **dict.fromkeys((f"{kind}_cell" for kind in _RECURRENT), recurrent.cell),
    **dict.fromkeys(_ELEMENTWISE, broadcasts.elementwise),
    **dict.fromkeys(
        ("expand", "expand_as", "broadcast_to", "repeat", "tile", "repeat_interleave"),
        broadcasts.expand,
    ),
}

_CASTS = {"to", "type", "type_as", "float", "double", "half", "bfloat16", "contiguous", "clone"}
_TRANSPOSITIONS = {"t", "T", "mT", "transpose", "permute"}
# Other tensors among their arguments give only a type or a shape.
_OF_FIRST_ONLY = {"to", "type_as", "view_as", "reshape_as", "expand_as"}
# What a lookup may go through on its way to being broadcast. It is followed no further, since most
# lookups are the batch itself.
_KEEP_LOOKUP = {
    *_CASTS, *_TRANSPOSITIONS, *_ELEMENTWISE, *_OF_FIRST_ONLY,
    *("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "__getitem__", "dropout"),
    *("expand", "repeat", "cat"),
}  # fmt: skip

_HINTS = {
    **dict.fromkeys(_RECURRENT, "a packed sequence. Give the layer the padded batch."),
    "embedding": "max_norm or scale_grad_by_freq, which mix examples. Leave them out.",
    "batch_norm": "batch norm, which mixes examples. Use GroupNorm or LayerNorm.",
}


def _dispatch(
    _: type,
    function: Function,
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> object:
    kwargs = kwargs or {}
    if function is nn.functional.multi_head_attention_forward:  # Made of operations with rules.
        return torch.overrides.redispatch_function(function, types, args, kwargs)  # type: ignore[no-untyped-call]
    with torch._C.DisableTorchFunctionSubclass():
        name = getattr(function, "__name__", "")
        if name == "__set__" or not torch.is_grad_enabled():
            return function(*args, **kwargs)
        if name == "__get__":
            result = function(*args)
            name = getattr(function.__self__, "__name__", "")  # type: ignore[attr-defined]
            return _derived(name, result, args) if name in _TRANSPOSITIONS else result
        rule = _RULES.get(name)
        if rule is not None and _accepts(rule, args, kwargs):
            result = rule(function, *args, **kwargs)
            if result is not None:
                return result
        return _without_rule(name, function, args, kwargs)


def _accepts(rule: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Rare forms of a call, such as addmm with a scale, have arguments that its rule lacks."""
    code = rule.__code__
    if code.co_flags & inspect.CO_VARKEYWORDS:
        return "out" not in kwargs
    names = code.co_varnames[1 : code.co_argcount]
    return len(args) <= len(names) and (not kwargs or all(name in names for name in kwargs))


def _without_rule(
    name: str, function: Function, args: Sequence[Any], kwargs: dict[str, Any]
) -> object:
    tensors = tensors_in(args[:1] if name in _OF_FIRST_ONLY else (*args, *kwargs.values()))
    origins = [origin_of(tensor) for tensor in tensors]
    weights = [origin for origin in origins if origin and not origin.lookups]
    if weights and name in _HINTS:
        for origin in weights:
            origin.recording.hints.update((slot.index, _HINTS[name]) for slot in origin.slots)
        return function(*args, **kwargs)
    overwrites = "out" in kwargs or (name.endswith("_") and name != "__getitem__")
    repeatable = weights and name not in _ELEMENTWISE and not overwrites
    if repeatable and _may_meet_batch(function, tensors, origins, weights[0]):
        result = recomputed.recompute(function, *args, **kwargs)
        if result is not None:
            return result
    with _outside_checkpoints(bool(weights) or name in _KEEP_LOOKUP):
        return _derived(name, function(*args, **kwargs), tensors, origins)


def _outside_checkpoints(followed: bool) -> AbstractContextManager[None]:
    """The way back to a parameter is taken under vmap, where no segment can be run again."""
    if followed and in_checkpoint():
        return torch.autograd.graph.saved_tensors_hooks(Tensor.detach, lambda kept: kept)
    return nullcontext()


def _may_meet_batch(
    function: Function, tensors: Sequence[Tensor], origins: Sequence[Origin | None], weight: Origin
) -> bool:
    return any(
        origin.lookups
        if origin
        else tensor.requires_grad or recomputed.has_rows_first(function, number, tensor, weight)
        for number, (tensor, origin) in enumerate(zip(tensors, origins, strict=True))
    )


def _derived(
    name: str, result: object, tensors: Sequence[Tensor], origins: Sequence[Origin | None] = ()
) -> object:
    """Follows the result, if all that needs a gradient in it is weights, or all is lookups."""
    outputs = [each for each in tensors_in(result) if each.grad_fn and not each.is_complex()]
    if not outputs:
        return result
    origins = origins or [origin_of(tensor) for tensor in tensors]
    sources = [o for tensor, o in zip(tensors, origins, strict=True) if o or tensor.requires_grad]
    known = [origin for origin in sources if origin]
    if not known or len(known) < len(sources):
        return result
    first = known[0]
    if any((bool(o.lookups), o.recording) != (bool(first.lookups), first.recording) for o in known):
        return result
    if first.lookups and name not in _KEEP_LOOKUP:
        return result
    slots = tuple(dict.fromkeys(slot for origin in known for slot in origin.slots))
    lookups = tuple(dict.fromkeys(lookup for origin in known for lookup in origin.lookups))
    for output in outputs:
        origin = Origin(first.recording, slots, lookups)
        if first.direct and name in _CASTS and output.device == tensors[0].device:
            origin.direct, origin.transposed = True, first.transposed
        elif first.direct and not lookups and _is_transposition(name, tensors[0], output):
            origin.direct, origin.transposed = True, not first.transposed
        follow(output, origin)
    return result


def _is_transposition(name: str, tensor: Tensor, output: Tensor) -> bool:
    if name not in _TRANSPOSITIONS or tensor.dim() != 2:
        return False
    return (output.shape, output.stride()) == (tensor.shape[::-1], tensor.stride()[::-1])


class _Armed(nn.Parameter):
    __torch_function__ = classmethod(_dispatch)  # type: ignore[var-annotated]

    def __deepcopy__(self, memo: dict[int, Any]) -> nn.Parameter:
        values = copy.deepcopy(self.data)
        copied: nn.Parameter = memo.setdefault(id(self), nn.Parameter(values, self.requires_grad))
        return copied


Followed.__torch_function__ = classmethod(_dispatch)  # type: ignore[assignment, method-assign]


def can_arm(parameter: Tensor) -> bool:
    return type(parameter) in (nn.Parameter, _Armed)


# Compiled code hides its operations, so it runs eagerly while any parameter is armed.
_stances: list[AbstractContextManager[None]] = []


def arm(slots: Iterable[Slot], recording: Recording) -> None:
    if not PARAMETER_ORIGINS:
        _stances.append(torch.compiler.set_stance("force_eager"))  # Takes effect at once.
    for slot in slots:
        PARAMETER_ORIGINS[id(slot.parameter)] = Origin(recording, (slot,), direct=True)
        slot.parameter.__class__ = _Armed


def disarm(slots: Iterable[Slot], recording: Recording) -> None:
    """Leaves alone the parameters that a later recording has taken over."""
    for slot in slots:
        origin = PARAMETER_ORIGINS.get(id(slot.parameter))
        if origin and origin.recording is recording:
            del PARAMETER_ORIGINS[id(slot.parameter)]
            slot.parameter.__class__ = nn.Parameter
    if _stances and not PARAMETER_ORIGINS:
        _stances.pop().__exit__(None, None, None)
