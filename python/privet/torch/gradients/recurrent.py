"""Recurrent layers, unrolled into linear ones, since fused kernels hide the gates' gradients."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from . import layers
from .layers import Function

State = tuple[Tensor, ...]  # The hidden state, and an LSTM's cell.


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    output = layers.linear(functional.linear, x, weight, bias)
    return functional.linear(x, weight, bias) if output is None else output


def _step(kind: str, from_input: Tensor, from_state: Tensor, state: State) -> State:
    if kind == "lstm":
        admit, forget, candidate, emit = (from_input + from_state).chunk(4, -1)
        cell = forget.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * cell.tanh(), cell
    if kind == "gru":
        inputs, states = from_input.chunk(3, -1), from_state.chunk(3, -1)
        reset, keep = (inputs[0] + states[0]).sigmoid(), (inputs[1] + states[1]).sigmoid()
        candidate = (inputs[2] + reset * states[2]).tanh()
        return (candidate + keep * (state[0] - candidate),)
    total = from_input + from_state
    return (total.tanh() if kind == "rnn_tanh" else total.relu(),)


def _as_state(state: Tensor | Sequence[Tensor]) -> State:
    return (state,) if isinstance(state, Tensor) else tuple(state)


def cell(
    function: Function,
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    w_ih: Tensor,
    w_hh: Tensor,
    b_ih: Tensor | None = None,
    b_hh: Tensor | None = None,
) -> Tensor | State:
    kind, state = function.__name__.removesuffix("_cell"), _as_state(hx)
    state = _step(kind, _linear(input, w_ih, b_ih), _linear(state[0], w_hh, b_hh), state)
    return state if kind == "lstm" else state[0]


def _sweep(
    kind: str, x: Tensor, state: State, weights: Sequence[Tensor], biased: bool, reverse: bool
) -> tuple[Tensor, State]:
    """One direction of one layer, batch first."""
    b_ih, b_hh = weights[2:4] if biased else (None, None)
    projections = weights[4 if biased else 2 :]
    steps = _linear(x, weights[0], b_ih).unbind(1)
    outputs = []
    for from_input in reversed(steps) if reverse else steps:
        state = _step(kind, from_input, _linear(state[0], weights[1], b_hh), state)
        for projection in projections:
            state = (_linear(state[0], projection), *state[1:])
        outputs.append(state[0])
    return torch.stack(outputs[::-1] if reverse else outputs, 1), state


def sequence(
    function: Function,
    input: Tensor,
    hx: Tensor | Sequence[Tensor],
    params: Sequence[Tensor],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
) -> State | None:
    if not isinstance(has_biases, bool):  # A packed sequence, whose rows are sorted and cut.
        return None
    directions = 2 if bidirectional else 1
    count = len(params) // (num_layers * directions)
    x = input if batch_first else input.transpose(0, 1)
    last_states = []
    for layer in range(num_layers):
        if layer > 0:
            x = functional.dropout(x, dropout, train)
        outputs = []
        for direction in range(directions):
            sweep = layer * directions + direction
            weights = params[sweep * count : (sweep + 1) * count]
            state = tuple(part[sweep] for part in _as_state(hx))
            output, state = _sweep(function.__name__, x, state, weights, has_biases, direction == 1)
            outputs.append(output)
            last_states.append(state)
        x = torch.cat(outputs, -1)
    x = x if batch_first else x.transpose(0, 1).contiguous()
    return x, *(torch.stack(parts) for parts in zip(*last_states, strict=True))
