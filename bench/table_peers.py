"""How the benchmarks of tables set up DuckDB and OpenDP."""

from pathlib import Path
from typing import Any

import duckdb
import opendp.prelude as dp
import polars as pl
from common import CORES

dp.enable_features("contrib")


def duckdb_rows(query: str) -> list[Any]:
    with duckdb.connect(config={"threads": CORES}) as database:
        database.execute("SET enable_progress_bar = false")
        return list(database.execute(query).fetchall())


def scan(table: Path) -> pl.LazyFrame:
    return pl.scan_parquet(table) if table.suffix == ".parquet" else pl.scan_csv(table)


def opendp_of(column: str) -> Any:  # noqa: ANN401
    """The methods that OpenDP adds to a Polars column once it is imported."""
    return pl.col(column).dp  # type: ignore[attr-defined]


def opendp_query(
    table: Path, unit: str, margin: dp.polars.Margin, delta: float | None = None
) -> dp.polars.LazyFrameQuery:
    """The start of a query at epsilon 1. `unit` is "row" or the column of IDs."""
    return dp.Context.compositor(
        data=scan(table),
        privacy_unit=dp.unit_of(contributions=1, identifier=None if unit == "row" else unit),
        privacy_loss=dp.loss_of(epsilon=1.0, delta=delta),
        split_evenly_over=1,
        margins=[margin],
    ).query()
