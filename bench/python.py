"""Times the Python package beside the same peers as the program, whole call against whole call.

    python bench/python.py [accounting] [training] [statistics] [frames]

Each part imports its own peers, and those of `statistics` have an environment of their own.
"""

import statistics
import sys
import tempfile
import time
import tomllib
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from common import CORES, hardware, print_table

import privet

ROWS = 10_000_000
CAP = 4


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    def once() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def with_ledger(source: object, folder: Path, keys: dict[str, Any]) -> privet.Dataset:
    dataset = privet.Dataset(source, ledger=Path(tempfile.mkdtemp(dir=folder)) / "ledger", **keys)
    with warnings.catch_warnings(action="ignore", category=privet.PrivetWarning):
        dataset.init(epsilon=10**6, delta=1e-3)
    return dataset


def accounting(_: Path) -> None:
    from accounting import ROWS, TARGET, peer_noise
    from accounting_peers import pld_epsilon

    calls: list[tuple[str, Callable[[], float], Callable[[], float]]] = [
        (
            ", ".join(f"{value:g}" for value in row),
            partial(privet.epsilon, **row._asdict()),
            partial(pld_epsilon, row),
        )
        for row in ROWS
    ]
    rate, epsilon, steps, delta = TARGET
    noise = partial(privet.calibrate, sample_rate=rate, epsilon=epsilon, steps=steps, delta=delta)
    calls.append(("calibration", noise, peer_noise))
    times = [(label, seconds(ours), seconds(theirs, 1)) for label, ours, theirs in calls]
    print_table(
        ["rate, multiplier, steps, delta", "privet, ms", "dp-accounting, ms", "speed-up"],
        ([label, f"{1000 * a:.1f}", f"{1000 * b:.0f}", f"{b / a:.0f}x"] for label, a, b in times),
    )
    mean = statistics.geometric_mean(theirs / ours for _, ours, theirs in times[:-1])
    print(f"Geometric mean of the speed-ups of epsilon: {mean:.0f}x\n")


def training(folder: Path) -> None:
    """privet's time is that of all of `train`: it copies, reads, accounts, charges and stores."""
    import torch
    from training import MODES, UNITS, WORKLOADS, make_columns, torch_pace, torch_step

    warnings.simplefilter("ignore")
    torch.set_num_threads(CORES)
    lines = []
    for name, steps in [
        ("logistic", 20_000),
        ("table-mlp", 2500),
        ("image-mlp", 200),
        ("cnn", 150),
    ]:
        workload = WORKLOADS[name]
        arrays = make_columns(workload)
        columns = {
            "x": {"shape": workload.shape, "bounds": [0, 255]},
            "y": {"categories": range(workload.classes)},
        }
        dataset = with_ledger(
            arrays, folder, {"privacy_unit": "row", "public_size": UNITS, "columns": columns}
        )
        run: dict[str, Any] = {"noise_multiplier": 1, "delta": 1e-5, "max_grad_norm": 1}
        run |= {"model": workload.model, "batch_size": workload.batch, "average": 0}
        peers = {mode: torch_step(workload, arrays, mode, False) for mode in (None, *MODES)}
        ours, best = 0.0, dict.fromkeys(peers, 0.0)
        for _ in range(2):
            ours = max(ours, steps / seconds(partial(dataset.train, "y", steps=steps, **run), 1))
            best = {mode: max(best[mode], torch_pace(step)) for mode, step in peers.items()}
        plain, opacus = best.pop(None), max(best.values())
        paces = (f"{workload.batch * pace:,.0f}" for pace in (plain, opacus, ours))
        lines.append([name, steps, *paces, f"{ours / opacus:.1f}x", f"{ours / plain:.2f}x"])
    header = ["workload", "steps", "PyTorch", "best Opacus", "privet"]
    print_table([*header, "against Opacus", "against PyTorch"], lines)


def grouped_mean(source: object, unit: str, folder: Path) -> float:
    from tables import COLUMNS

    keys = tomllib.loads(COLUMNS) | {"max_rows": CAP if unit == "person" else None}
    dataset = with_ledger(source, folder, keys | {"privacy_unit": unit})
    return seconds(lambda: dataset.mean("cost", by="region", epsilon=1).to_numpy())


def releases(folder: Path) -> None:
    from grouping import CASES, duck, opendp
    from tables import table_file

    lines = []
    for suffix, unit in CASES:
        table = table_file(ROWS, suffix)
        ours = grouped_mean(table, unit, folder)
        peers = seconds(partial(opendp, table, unit), 1), seconds(partial(duck, table, unit), 2)
        times = (f"{took:.3f}" for took in (ours, *peers))
        lines.append([suffix, unit, *times, *(f"{took / ours:.1f}x" for took in peers)])
    header = ["file", "unit", "privet, s", "OpenDP, s", "DuckDB, s"]
    print_table([*header, "against OpenDP", "against DuckDB"], lines)


def frames(folder: Path) -> None:
    import duckdb
    import polars
    from pyarrow import parquet
    from tables import table_file

    file = table_file(ROWS, "parquet")
    table = parquet.read_table(file, columns=["person", "region", "cost"])
    sources: dict[str, Callable[[], Any]] = {
        "CSV file": lambda: table_file(ROWS, "csv"),
        "Parquet file": lambda: file,
        "pandas": table.to_pandas,
        "pandas, categorical": lambda: table.to_pandas(categories=["region"]),
        "pandas, objects": lambda: table.to_pandas().astype({"region": object}),
        "Polars": lambda: polars.from_arrow(table),
        "pyarrow": lambda: table,
        "Polars query of the Parquet file": lambda: polars.scan_parquet(file),
        "DuckDB query of the Parquet file": lambda: duckdb.read_parquet(str(file)),
    }
    lines = []
    for name, make in sources.items():
        source = make()
        lines.append([name, *(f"{grouped_mean(source, u, folder):.3f}" for u in ("row", "person"))])
    print_table(["source", "per row, s", "per person, s"], lines)


if __name__ == "__main__":
    parts = {"accounting": accounting, "training": training, "frames": frames}
    print(hardware(), end="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        for chosen in sys.argv[1:] or parts:
            (parts | {"statistics": releases})[chosen](Path(scratch))
