"""Times whole training loops through privet.torch beside Opacus's modes and plain PyTorch.

    python bench/bridge.py [--device cuda] [--only speed|memory] [WORKLOAD...]

privet's loop has everything in it: Poisson sampling, secure noise and the ledger. The peers gather
batches of a fixed size straight from the tensors, and Opacus keeps its default, insecure noise.
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from bridge_workloads import ON_REQUEST, UNTUNED, WORKLOADS, Workload
from common import CORES, hardware, print_table
from torch import Tensor
from torch.utils.data import DataLoader, TensorDataset

MODES = ("ghost", "hooks", "ew", "functorch")
SIDES = ("pytorch", *MODES, "privet")
ROUNDS = 5  # The sides take turns, so a slow spell falls on all. Each side's median counts.
PATIENCE = 120  # After so many seconds of rounds, a workload starts no more of them.
MEMORY_STEPS = 3

Loop = Iterator[int]  # Makes a step, and yields the rows that it took.


@dataclass(frozen=True)
class Machine:
    device: torch.device
    noise: Literal["cpu", "kernel"]  # Where privet draws it.


def random_batches(workload: Workload, device: torch.device) -> Iterator[list[Tensor]]:
    data = workload.data()
    while True:
        for rows in torch.split(
            torch.randperm(len(data[0])), workload.microbatch or workload.batch
        ):
            yield [part.index_select(0, rows).to(device) for part in data]


def peer_loop(workload: Workload, mode: str | None, device: torch.device) -> Loop:
    model = workload.model().to(device)
    optimizer, criterion = workload.optimizer(model), workload.criterion()
    if mode:
        from opacus_peer import with_opacus

        model, optimizer, criterion = with_opacus(model, optimizer, criterion, mode, workload.batch)
    parts = workload.batch // (workload.microbatch or workload.batch)
    for count, (inputs, labels) in enumerate(random_batches(workload, device), 1):
        last = count % parts == 0
        criterion(model(inputs), labels).backward()
        if mode and parts > 1:  # As its BatchMemoryManager does.
            optimizer.signal_skip_step(not last)  # type: ignore[attr-defined]
        if mode or last:
            optimizer.step()
            optimizer.zero_grad()
        if last:
            yield workload.batch


def privet_loop(workload: Workload, machine: Machine) -> Loop:
    import privet.torch

    device = machine.device
    module, dataset = workload.model().to(device), TensorDataset(*workload.data())
    criterion = workload.criterion()
    with tempfile.TemporaryDirectory() as folder:
        model, optimizer, loader = privet.torch.make_private(
            module=module,
            optimizer=workload.optimizer(module),
            data_loader=DataLoader(dataset, workload.batch),
            ledger=privet.Ledger.create(
                Path(folder, "bench.ledger"), epsilon=1000, delta=1e-5, privacy_unit="row"
            ),
            public_size=len(dataset),
            noise_multiplier=1.0,
            target_delta=1e-5,
            steps=50_000,
            max_grad_norm=1.0,
            microbatch_size=workload.microbatch,
            device_noise=machine.noise,
        )
        rows = 0
        for inputs, labels in itertools.chain.from_iterable(itertools.repeat(loader)):
            optimizer.zero_grad()
            criterion(model(inputs.to(device)), labels.to(device)).backward()
            optimizer.step()
            rows += len(labels)
            if optimizer.stepped:
                yield rows
                rows = 0


def make_loop(workload: Workload, side: str, machine: Machine) -> Loop:
    if side == "privet":
        return privet_loop(workload, machine)
    return peer_loop(workload, None if side == "pytorch" else side, machine.device)


def now(device: torch.device) -> float:
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return time.perf_counter()


def pace(loop: Loop, device: torch.device, seconds: float) -> float:
    start, rows = now(device), 0
    while time.perf_counter() - start < seconds:
        rows += next(loop)
    return rows / (now(device) - start)


def measure_speed(name: str, machine: Machine) -> dict[str, float]:
    """Rows a second for each side that can train the model."""
    workload = WORKLOADS[name]
    loops = {side: make_loop(workload, side, machine) for side in SIDES}
    best = {}
    for side, loop in list(loops.items()):
        try:
            best[side] = pace(loop, machine.device, workload.seconds)  # Only to warm up.
        except Exception as error:
            if side not in MODES:
                raise
            print(f"{name}: Opacus's {side} mode fails: {error!r:.120}", file=sys.stderr)
            del loops[side]
    paces: dict[str, list[float]] = {side: [] for side in loops}
    deadline = time.perf_counter() + PATIENCE
    for _ in range(ROUNDS):
        for side, loop in loops.items():
            paces[side].append(pace(loop, machine.device, workload.seconds))
            best[side] = max(best[side], paces[side][-1])
        modes = [mode for mode in MODES if mode in loops]
        for mode in modes:
            if 1.5 * best[mode] < max(best[other] for other in modes):  # Too far behind to be best.
                del loops[mode]
        print(f"{name}:", *(f"{s} {each[-1]:.1f}," for s, each in paces.items()), file=sys.stderr)
        if time.perf_counter() > deadline:
            break
    return {side: statistics.median(each) for side, each in paces.items()}


def best_mode(paces: dict[str, float]) -> str | None:
    return max((mode for mode in MODES if mode in paces), key=paces.__getitem__, default=None)


def speed_row(name: str, paces: dict[str, float]) -> list[str]:
    mode = best_mode(paces)
    cells = [f"{paces[s]:,.{int(paces[s] < 100)}f}" if s in paces else "fails" for s in SIDES]
    against_opacus = f"{paces['privet'] / paces[mode]:.2f}x" if mode else ""
    return [name, *cells, against_opacus, f"{paces['privet'] / paces['pytorch']:.0%}"]


def peak_megabytes(device: torch.device) -> float:
    if device.type != "cpu":
        return torch.accelerator.max_memory_allocated(device) / 2**20
    status = Path("/proc/self/status").read_text()
    return float(status.partition("VmHWM:")[2].split()[0]) / 2**10


def memory_row(name: str, machine: Machine) -> list[str]:
    def peak(side: str) -> float:
        flags = [f"--device={machine.device}", f"--device-noise={machine.noise}"]
        command = [sys.executable, __file__, name, *flags, f"--peak-of={side}"]
        return float(subprocess.check_output(command))

    plain, private = peak("pytorch"), peak("privet")
    return [name, f"{plain:,.0f}", f"{private:,.0f}", f"{private / plain:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=", ".join(WORKLOADS))
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--device-noise", choices=("cpu", "kernel"), default="cpu")
    parser.add_argument("--only", choices=("speed", "memory"))
    parser.add_argument("--peak-of", choices=SIDES, help="print one side's peak memory, in MiB")
    arguments = parser.parse_args()
    names = arguments.workloads or [name for name in WORKLOADS if name not in ON_REQUEST]
    if not set(names) <= set(WORKLOADS):
        parser.error(f"the workloads are: {', '.join(WORKLOADS)}")
    device = arguments.device
    machine = Machine(device, arguments.device_noise)
    warnings.simplefilter("ignore")
    torch.set_num_threads(CORES)
    if arguments.peak_of:
        loop = make_loop(WORKLOADS[names[0]], arguments.peak_of, machine)
        sum(itertools.islice(loop, MEMORY_STEPS))
        print(peak_megabytes(device))
        return

    place = torch.cuda.get_device_name(device) if device.type == "cuda" else hardware()
    if arguments.only != "memory":
        paces = {name: measure_speed(name, machine) for name in names}
        print(f"Training, in rows a second, on {place}\n")
        sides = ["PyTorch", *(f"Opacus {mode}" for mode in MODES), "privet"]
        header = ["workload", *sides, "against best Opacus", "of PyTorch"]
        print_table(header, itertools.starmap(speed_row, paces.items()))
    if arguments.only != "speed":
        print(f"Peak memory, in MiB, on {place}\n")
        sized = arguments.workloads or [name for name in names if name not in UNTUNED]
        rows = (memory_row(name, machine) for name in sized)
        print_table(["workload", "PyTorch", "privet", "against PyTorch"], rows)


if __name__ == "__main__":
    main()
