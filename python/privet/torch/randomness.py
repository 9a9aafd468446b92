"""Secret seeds for a model's own randomness, such as dropout.

Under a seed that others know, masks are a fixed function of a row's place in its batch. One more
unit would then move the rows after it to other masks, and change their gradients too.
"""

import secrets

import torch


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

    def restore(self) -> None:
        for generator, state in self._states:
            if generator.initial_seed() == self._seed:  # Else the user has seeded it meanwhile.
                generator.set_state(state)
