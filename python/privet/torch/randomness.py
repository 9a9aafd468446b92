"""Secret seeds for a model's own randomness, such as dropout.

Under a seed that others know, masks are a fixed function of a row's place in its batch. One more
unit would then move the rows after it to other masks, and change their gradients too.
"""

import random
import secrets
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

# The CPU generator's state, in words of 64 bits: its seed, its position, the Mersenne Twister's.
_SEED, _TWISTER, _WORDS = 0, 3, 624
_AT_ONCE = 32  # Making one state alone would take 3% of a small model's step.


class SecretSeeds:
    """Gives PyTorch's generators a new secret state at each `hide`, until `restore`."""

    def __init__(self) -> None:
        self._unused: list[Tensor] = []
        self._label = secrets.randbits(63)
        self._replaced: list[tuple[torch.Generator, Tensor, int]] = []

    def hide(self, device: torch.device) -> None:
        self._unused = self._unused or _cpu_states(_AT_ONCE, self._label)
        generator = torch.default_generator
        self._replaced.append((generator, generator.get_state(), self._label))
        generator.set_state(self._unused.pop())
        if device.type == "cuda":
            generator, seed = torch.cuda.default_generators[device.index], secrets.randbits(63)
            self._replaced.append((generator, generator.get_state(), seed))
            generator.manual_seed(seed)

    def restore(self) -> None:
        while self._replaced:
            generator, state, seed = self._replaced.pop()
            if generator.initial_seed() == seed:  # Else the user has seeded it meanwhile.
                generator.set_state(state)


def _cpu_states(count: int, label: int) -> list[Tensor]:
    """Random throughout: of a seed the generator would take 32 bits, and so few can all be tried.
    The label is only what `initial_seed` then gives."""
    states = np.tile(torch.Generator().get_state().numpy().view(np.uint64), (count, 1))
    words = np.frombuffer(secrets.token_bytes(4 * _WORDS * count), np.uint32)
    states[:, _TWISTER : _TWISTER + _WORDS] = words.reshape(count, _WORDS)
    states[:, _SEED] = label
    return [torch.from_numpy(state) for state in states.view(np.uint8)]


def start_worker(own_start: Callable[[int], None] | None, worker: int) -> None:
    """A loader's `worker_init_fn`: the user's, and then secret states for all three generators."""
    if own_start is not None:
        own_start(worker)
    SecretSeeds().hide(torch.device("cpu"))
    random.seed()
    np.random.seed()
