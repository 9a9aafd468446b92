"""Times DP-SGD steps beside Opacus's three modes and PyTorch without privacy, on the same threads.

    python bench/training.py [WORKLOAD...]

privet draws Poisson batches from the whole dataset, gathers them and adds secure noise. The peers
get batches that are already tensors, and Opacus keeps its default noise, which is not secure.
"""

import itertools
import math
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from common import CORES, hardware, print_table, run_json
from opacus_peer import with_opacus
from torch import nn

UNITS = 32_768
ROUNDS = 3  # Each side's best counts. The sides take turns, so a slow spell falls on all.
SECONDS = 0.5
LEARNING_RATE = 0.1
MODES = ("ghost", "hooks", "ew")

Step = Callable[[], None]


@dataclass(frozen=True)
class Workload:
    model: str
    batch: int  # In people.
    shape: tuple[int, ...] = ()  # Of the dense input: floats if it is flat, and otherwise bytes.
    categories: tuple[int, ...] = ()  # For each one-hot column.
    classes: int = 2
    rows: int = 1  # Of each person.


WORKLOADS = {
    "logistic": Workload("logistic", 256, (108,)),
    "table-mlp": Workload("mlp:128,64", 512, (108,)),
    "image-mlp": Workload("mlp:512,256", 512, (1, 28, 28), classes=10),
    "cnn": Workload("cnn", 512, (1, 28, 28), classes=10),
    "odd-widths": Workload("mlp:101,53", 300, (77,), classes=3),
    "batch-32": Workload("mlp:128,64", 32, (108,)),
    "batch-8192": Workload("mlp:128,64", 8192, (108,)),
    "one-hot": Workload("mlp:64", 512, categories=(1000,) * 10),
    "colour-cnn": Workload("cnn", 256, (3, 32, 32), classes=10),
    "people": Workload("mlp:128,64", 256, (108,), rows=4),
}


def make_columns(workload: Workload) -> dict[str, np.ndarray]:
    """Random rows, with labels that depend on them so that training has something to learn."""
    random = np.random.default_rng(1)
    rows = UNITS * workload.rows
    columns: dict[str, np.ndarray] = {}
    if len(workload.shape) == 1:
        columns["x"] = random.random((rows, *workload.shape), np.float32) * 255
    elif workload.shape:
        columns["x"] = random.integers(0, 256, (rows, *workload.shape), np.uint8)
    for index, count in enumerate(workload.categories):
        columns[f"c{index}"] = random.integers(0, count, rows)
    first = next(iter(columns.values())).reshape(rows, -1)[:, 0]
    columns["y"] = (first // (first.max() / workload.classes + 1)).astype(np.int64)
    return columns


def write_dataset(workload: Workload, columns: dict[str, np.ndarray], folder: Path) -> Path:
    arrays = {**columns, "id": np.arange(UNITS).repeat(workload.rows)}
    for name, values in arrays.items():
        np.save(folder / f"{name}.npy", values)
    counts = {f"c{index}": count for index, count in enumerate(workload.categories)}
    lines = [
        f'privacy_unit = "id"\nmax_rows = {workload.rows}'
        if workload.rows > 1
        else 'privacy_unit = "row"',
        f"public_size = {UNITS}",
        "[source]",
        *(f'{name} = "{name}.npy"' for name in arrays if name != "id" or workload.rows > 1),
        "[columns]",
        f"x = {{ shape = {list(workload.shape)}, bounds = [0, 255] }}" if workload.shape else "",
        *(
            f"{name} = {{ categories = {list(range(count))} }}"
            for name, count in {**counts, "y": workload.classes}.items()
        ),
    ]
    path = folder / "data.toml"
    path.write_text("\n".join(lines))
    return path


def privet_pace(workload: Workload, dataset: Path) -> float:
    flags = {
        "target": "y",
        "model": workload.model,
        "batch-size": workload.batch,
        "steps": 200_000,
        "noise-multiplier": 1,
        "delta": 1e-5,
        "max-grad-norm": 1,
        "learning-rate": LEARNING_RATE,
        "average": 0,
        "threads": CORES,
    }
    report = run_json("train_bench", dataset, SECONDS, *(f"{k}={v}" for k, v in flags.items()))
    return float(report["steps_per_second"])


class SumOfEmbeddings(nn.Module):
    """A dense layer on one-hot columns, from their indices."""

    def __init__(self, positions: int, width: int) -> None:
        super().__init__()
        self.table = nn.Embedding(positions, width)

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        return torch.sum(self.table(indices), 1)


class MeanOfRows(nn.Module):
    """Opacus has one loss for each example, so a person's rows are averaged before it."""

    def forward(self, logits: torch.Tensor) -> torch.Tensor:
        return logits.mean(1)


def torch_model(workload: Workload, sparse: bool) -> nn.Module:
    layers: list[nn.Module] = []
    if workload.model == "cnn":
        layers += [nn.Conv2d(workload.shape[0], 16, 8, 2, 2), nn.Tanh(), nn.MaxPool2d(2, 1)]
        layers += [nn.Conv2d(16, 32, 4, 2), nn.Tanh(), nn.MaxPool2d(2, 1), nn.Flatten()]
        width = nn.Sequential(*layers)(torch.zeros(1, *workload.shape)).shape[1]
        return nn.Sequential(*layers, nn.Linear(width, 32), nn.Tanh(), nn.Linear(32, 10))
    width = sum(workload.categories) or math.prod(workload.shape)
    for size in map(int, filter(None, workload.model.partition(":")[2].split(","))):
        first = SumOfEmbeddings if sparse and not layers else nn.Linear
        layers += [first(width, size), nn.ReLU()]
        width = size
    layers.append(nn.Linear(width, workload.classes))
    return nn.Sequential(*layers, *([MeanOfRows()] if workload.rows > 1 else []))


def torch_batches(
    workload: Workload, columns: dict[str, np.ndarray], sparse: bool
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    units = min(4 * workload.batch, UNITS)
    rows = {name: torch.from_numpy(x[: units * workload.rows]) for name, x in columns.items()}
    labels = rows.pop("y")[:: workload.rows]
    if workload.categories:
        starts = torch.tensor([0, *itertools.accumulate(workload.categories[:-1])])
        inputs = torch.stack(list(rows.values()), 1) + starts
        if not sparse:
            inputs = torch.zeros(units, sum(workload.categories)).scatter_(1, inputs, 1.0)
    else:
        inputs = rows["x"].float() / 127.5 - 1
        if workload.model != "cnn":
            inputs = inputs.reshape(units, workload.rows, -1).squeeze(1)
    batches = torch.split(inputs, workload.batch), torch.split(labels, workload.batch)
    return list(zip(*batches, strict=True))


def torch_step(
    workload: Workload, columns: dict[str, np.ndarray], mode: str | None, sparse: bool
) -> Step:
    """One step in an Opacus mode, or with no privacy."""
    model = torch_model(workload, sparse)
    optimizer: torch.optim.Optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    criterion: nn.Module = nn.CrossEntropyLoss()
    if mode:
        model, optimizer, criterion = with_opacus(model, optimizer, criterion, mode, workload.batch)
    batches = itertools.cycle(torch_batches(workload, columns, sparse))

    def step() -> None:
        inputs, labels = next(batches)
        optimizer.zero_grad()
        criterion(model(inputs), labels).backward()
        optimizer.step()

    return step


def torch_pace(step: Step) -> float:
    step()
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < SECONDS:
        step()
        steps += 1
    return steps / elapsed


def measure(name: str) -> list[str]:
    workload = WORKLOADS[name]
    columns = make_columns(workload)
    forms = (False, True) if workload.categories else (False,)
    peers = {
        (mode, sparse): torch_step(workload, columns, mode, sparse)
        for mode in (None, *MODES)
        for sparse in forms
    }
    best = dict.fromkeys((None, *MODES, "privet"), 0.0)
    with tempfile.TemporaryDirectory() as folder:
        dataset = write_dataset(workload, columns, Path(folder))
        for _ in range(ROUNDS):
            best["privet"] = max(best["privet"], privet_pace(workload, dataset))
            for (mode, sparse), step in list(peers.items()):
                pace = torch_pace(step)
                best[mode] = max(best[mode], pace)
                if 2 * pace < max(best[other] for other in MODES):
                    del peers[mode, sparse]  # Too far behind to be the best mode.
    opacus = max(best[mode] for mode in MODES)
    examples = workload.batch * workload.rows
    return [
        name,
        *(f"{examples * pace:,.0f}" for pace in best.values()),
        f"{best['privet'] / opacus:.1f}x",
        f"{best['privet'] / best[None]:.2f}x",
    ]


def main() -> None:
    names = sys.argv[1:] or list(WORKLOADS)
    if not set(names) <= set(WORKLOADS):
        raise SystemExit(f"the workloads are: {', '.join(WORKLOADS)}")
    warnings.simplefilter("ignore")
    torch.set_num_threads(CORES)
    print(f"Training, in rows a second, on {hardware()}\n")
    header = ["workload", "PyTorch", *(f"Opacus {mode}" for mode in MODES), "privet"]
    print_table([*header, "against best Opacus", "against PyTorch"], map(measure, names))


if __name__ == "__main__":
    main()
