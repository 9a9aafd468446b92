"""Times the end of a step on a GPU: rounding a sum to the grid, adding noise, and dividing.

Nothing is overlapped here, so the CPU's noise counts in full. In training it is drawn during the
backward pass.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import torch
from common import hardware, print_table
from torch.utils.data import DataLoader, TensorDataset

import privet
import privet.torch

ROUNDS = 11
# Near 16 times the clip norm, the most draws are left for the host to finish.
NOISE_MULTIPLIERS = (1, 15)


def milliseconds(step: Callable[[], object], reset: Callable[[], object]) -> str:
    def now() -> float:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter()

    seconds = []
    for _ in range(ROUNDS):
        reset()
        start = now()
        step()
        seconds.append(now() - start)
    return f"{statistics.median(seconds) * 1000:,.2f}"


def time_privet(
    model: torch.nn.Module, noise: Literal["cpu", "kernel"], noise_multiplier: float
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        _, optimizer, _ = privet.torch.make_private(
            module=model,
            optimizer=torch.optim.SGD(model.parameters()),
            data_loader=DataLoader(TensorDataset(torch.zeros(1000)), 10),
            ledger=privet.Ledger.create(
                Path(folder, "bench.ledger"), epsilon=1000, delta=1e-5, privacy_unit="row"
            ),
            public_size=1000,
            noise_multiplier=noise_multiplier,
            target_delta=1e-5,
            steps=10_000,
            device_noise=noise,
        )
        sums = optimizer._run._sums

        def reset() -> None:
            sums.clear()
            sums.next_sum().normal_(std=1e-4)

        taken = milliseconds(sums.release, reset)
        optimizer.close()
        return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--parameters", type=int, default=100_000_000)
    arguments = parser.parse_args()
    model = torch.nn.Linear(arguments.parameters, 1, bias=False, device=arguments.device)
    sums = torch.zeros_like(model.weight)
    insecure = milliseconds(lambda: sums.add_(torch.randn_like(sums)).div_(10), sums.zero_)
    rows = [
        [each, time_privet(model, "kernel", each), time_privet(model, "cpu", each), insecure]
        for each in NOISE_MULTIPLIERS
    ]
    gpu = f"{torch.cuda.get_device_name()} and " if arguments.device == "cuda" else ""
    print(f"Noise for {arguments.parameters:,} parameters, in ms, on {gpu}{hardware()}\n")
    print_table(["noise multiplier", "kernel", "CPU, copied", "torch.randn (insecure)"], rows)


if __name__ == "__main__":
    main()
