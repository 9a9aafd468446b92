"""Generated tables of hospital visits for the benchmarks, kept between runs."""

import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "privet" / "tables"
ROWS_AT_ONCE = 1_000_000
ROWS_A_PERSON = 5
SEXES = ["female", "male"]
REGIONS = [f"region {number:02}" for number in range(50)]
CLINICS = [f"clinic {number:04}" for number in range(2000)]
COLUMNS = f"""
[columns]
sex = {{ categories = {SEXES} }}
region = {{ categories = {REGIONS} }}
clinic = {{ type = "text" }}
age = {{ bounds = [0, 100] }}
cost = {{ bounds = [0, 500] }}
seen = {{ type = "date", bounds = [2020-01-01, 2020-12-31] }}
month = {{ from = "seen", period = "month" }}
"""


def pieces(rows: int, people: int) -> Iterator[pa.Table]:
    """Each person's rows lie scattered over the whole table, and 2% of the costs are missing."""
    random = np.random.default_rng(1)
    for start in range(0, rows, ROWS_AT_ONCE):
        size = min(ROWS_AT_ONCE, rows - start)
        cost = random.lognormal(4, 1, size).round(2)
        yield pa.table(
            {
                "person": random.integers(0, people, size) + 10_000_000,
                "sex": pa.array(SEXES).take(random.integers(0, len(SEXES), size)),
                "region": pa.array(REGIONS).take(random.integers(0, len(REGIONS), size)),
                "clinic": pa.array(CLINICS).take(random.zipf(1.3, size) % len(CLINICS)),
                "age": random.integers(0, 100, size),
                "cost": pa.array(cost, mask=random.random(size) < 0.02),
                "seen": np.datetime64("2020-01-01") + random.integers(0, 366, size),
            }
        )


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """The file or folder of that name, which `write` makes on first use."""
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.getpid()}-{name}")
        write(draft)
        draft.rename(path)
    return path


def table_file(rows: int, suffix: str, people: int | None = None) -> Path:
    """A "csv" or "parquet" file. Both hold the same rows."""
    people = people or max(1, rows // ROWS_A_PERSON)

    def write(path: Path) -> None:
        schema = next(pieces(1, 1)).schema
        plain = csv.WriteOptions(quoting_style="none")
        with (
            csv.CSVWriter(path, schema, write_options=plain)
            if suffix == "csv"
            else parquet.ParquetWriter(path, schema)
        ) as writer:
            for piece in pieces(rows, people):
                writer.write_table(piece)

    return cached(f"visits-{rows}-{people}.{suffix}", write)


def dataset_file(table: Path, folder: Path, unit: str = "row", keys: str = "") -> Path:
    """Writes a dataset file for `table`, with the unit "row" or "person" and any further keys."""
    path = folder / f"{table.stem}-{table.suffix[1:]}-{unit}.toml"
    path.write_text(f'source = "{table}"\nprivacy_unit = "{unit}"\n{keys}\n{COLUMNS}')
    return path


if __name__ == "__main__":
    for kind in ("csv", "parquet"):
        print(table_file(int(sys.argv[1]), kind))
