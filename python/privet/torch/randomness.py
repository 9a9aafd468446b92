"""Secret seeds for a model's own randomness, such as dropout.

Under a seed that others know, masks are a fixed function of a row's place in its batch. One more
unit would then move the rows after it to other masks, and change their gradients too.
"""

import random
import secrets
from collections.abc import Callable

import numpy as np
import torch

# In the CPU generator's state, the Mersenne Twister's words follow its seed and its position.
_WORDS, _FIRST_WORD = 624, 3


class SecretSeeds:
    """Reseeds PyTorch's generators for the CPU and a device, until `restore`."""

    def __init__(self, device: torch.device) -> None:
        generators = [torch.default_generator]
        if device.type == "cuda":
            generators.append(torch.cuda.default_generators[device.index])
        self._seed = secrets.randbits(63)
        self._states = [(generator, generator.get_state()) for generator in generators]
        for generator in generators:
            generator.manual_seed(self._seed)
        _fill_cpu_state()

    def restore(self) -> None:
        for generator, state in self._states:
            if generator.initial_seed() == self._seed:  # Else the user has seeded it meanwhile.
                generator.set_state(state)


def _fill_cpu_state() -> None:
    """The CPU's generator takes only 32 bits of a seed, and so few can all be tried."""
    state = torch.default_generator.get_state()
    words = np.frombuffer(secrets.token_bytes(4 * _WORDS), np.uint32)
    state.numpy().view(np.uint64)[_FIRST_WORD : _FIRST_WORD + _WORDS] = words
    torch.default_generator.set_state(state)


def start_worker(own_start: Callable[[int], None] | None, worker: int) -> None:
    """A loader's `worker_init_fn`: the user's, and then secret states for all three generators."""
    if own_start is not None:
        own_start(worker)
    _fill_cpu_state()
    random.seed()
    np.random.seed()
