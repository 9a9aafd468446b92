"""Generated tables for the survey: odd sizes, skewed keys, long text IDs and quoted cells."""

import functools
import gzip
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from tables import cached

PAYERS = ["Medicare", "Medicaid", "Self pay", "Mutual, Inc.", "Veterans", "Employer", "Charity"]
NOTES = ["", "routine", 'said "no pain", sent home', "follow-up in 2 weeks, by phone", "see chart"]
AREAS = 997
ROWS_A_GROUP = 2
ROWS_A_FILE = 101
WIDE_COLUMNS = [f"lab_{number}" for number in range(1003)]


def items(rows: int) -> int:
    """With the areas, these make a group for every two rows."""
    return max(1, rows // (ROWS_A_GROUP * AREAS))


def claim_columns(rows: int) -> dict[str, Any]:
    return {
        "payer": {"categories": PAYERS},
        "provider": {"type": "text"},
        "area": {"categories": list(range(AREAS))},
        "item": {"categories": list(range(items(rows)))},
        "amount": {"bounds": [0, 5000]},
        "days": {"bounds": [0, 60]},
        "paid": {"type": "number"},
    }


@functools.lru_cache(maxsize=1)
def claims(rows: int) -> pa.Table:
    """A member has three rows on average, and a few have hundreds."""
    random = np.random.default_rng(7)

    def skewed(labels: list[str], power: float) -> pa.Array:
        return pa.array(labels).take((random.random(rows) ** power * len(labels)).astype(int))

    members = [str(uuid.UUID(bytes=random.bytes(16))) for _ in range(rows // 3)]
    amount = random.lognormal(5, 1.2, rows).round(2)
    return pa.table(
        {
            "member": skewed(members, 2),
            "served": np.datetime64("2023-01-01") + random.integers(0, 365, rows),
            "payer": skewed(PAYERS, 3),
            "provider": skewed([f"Practice {n}, Suite {n % 89}" for n in range(rows // 20)], 4),
            "note": skewed(NOTES, 1),
            "area": random.integers(0, AREAS, rows),
            "item": random.integers(0, items(rows), rows),
            "amount": pa.array(amount, mask=random.random(rows) < 0.03),
            "days": random.geometric(0.2, rows),
            "paid": (amount * random.random(rows)).round(2),
        }
    )


def labs(rows: int) -> pa.Table:
    random = np.random.default_rng(8)
    values = {name: random.gamma(4, 9, rows).round(1) for name in WIDE_COLUMNS}
    return pa.table({"payer": claims(rows)["payer"], **values})


def write(table: pa.Table, path: Path) -> None:
    """CSV has quotes around all text, as R writes it. Parquet has a single row group."""
    if path.suffix == ".parquet":
        parquet.write_table(table, path, row_group_size=len(table))
    elif path.suffix == ".gz":
        with gzip.open(path, "wb", compresslevel=4) as file:
            csv.write_csv(table, file)
    else:
        csv.write_csv(table, path)


def claims_file(rows: int, suffix: str = "csv") -> Path:
    return cached(f"claims-{rows}.{suffix}", lambda path: write(claims(rows), path))


def labs_file(rows: int, suffix: str = "csv") -> Path:
    return cached(f"labs-{rows}.{suffix}", lambda path: write(labs(rows), path))


def claims_glob(files: int, suffix: str) -> Path:
    def write_all(folder: Path) -> None:
        folder.mkdir()
        for number in range(files):
            piece = claims(files * ROWS_A_FILE).slice(number * ROWS_A_FILE, ROWS_A_FILE)
            write(piece, folder / f"{number}.{suffix}")

    return cached(f"claims-{files}-{suffix}-files", write_all) / f"*.{suffix}"
