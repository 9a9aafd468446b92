"""Time and memory of a grouped mean, beside DuckDB with no privacy, OpenDP and PipelineDP.

Usage: grouping.py [duckdb] [opendp] [pipeline] [plan] [scale]. privet is timed as a whole process,
ledger included; the peers are timed after their imports.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import opendp.prelude as dp
import pipeline_dp
import polars as pl
from common import hardware, print_table, program, run_json
from table_peers import duckdb_rows, opendp_of, opendp_query, scan
from tables import REGIONS, dataset_file, table_file

ROWS = 10_000_000
PIPELINE_ROWS = 200_000
CAP = 4
MEAN = ["mean", "cost", "--by", "region"]
CASES = list(product(["csv", "parquet"], ["row", "person"]))


def seconds(run: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        run()
        return time.perf_counter() - start

    return min(once() for _ in range(repeats))


def privet(table: Path, unit: str, words: list[str], repeats: int = 3) -> tuple[float, float]:
    """The least seconds, and the peak megabytes. The unit "bought" is a person with no cap."""
    with tempfile.TemporaryDirectory() as name:
        keys = f"max_rows = {CAP}" if unit == "person" else ""
        dataset = dataset_file(table, Path(name), "row" if unit == "row" else "person", keys)
        run_json("privet", "init", dataset, "--epsilon", 100, "--delta", 1e-4, "--json")
        peak = Path(name) / "peak"
        command = ["/usr/bin/time", "-f", "%M", "-o", peak, program("privet"), "release", dataset]
        command += [*words, "--epsilon", "1", "--json"]
        took = seconds(lambda: subprocess.check_output([str(word) for word in command]), repeats)
        return took, int(peak.read_text()) / 1024


def duck(table: Path, unit: str) -> None:
    query = f"SELECT region, avg(cost) FROM '{table}' GROUP BY region"
    if unit == "person":
        query = (
            "SELECT region, sum(total) / sum(costs) FROM (SELECT region, sum(cost) AS total, "
            f"count(cost) AS costs FROM '{table}' GROUP BY person, region) GROUP BY region"
        )
    assert len(duckdb_rows(query)) == len(REGIONS)


def opendp(table: Path, unit: str) -> None:
    known = dp.polars.Margin(
        by=["region"], invariant="keys", max_length=ROWS, max_groups=len(REGIONS)
    )
    query = opendp_query(table, unit, known)
    if unit == "person":
        query = query.truncate_per_group(CAP)
    query = query.group_by("region").agg(opendp_of("cost").mean((0.0, 500.0)))
    if unit == "person":  # Truncation takes away the claim that the keys are public.
        query = query.with_keys(pl.LazyFrame({"region": REGIONS}))
    assert len(query.release().collect()) == len(REGIONS)


def pipeline(table: Path, unit: str) -> None:
    frame = scan(table).collect()
    accountant = pipeline_dp.NaiveBudgetAccountant(1, 0)
    parameters = pipeline_dp.AggregateParams(
        [pipeline_dp.Metrics.MEAN],
        max_partitions_contributed=1 if unit == "row" else CAP,
        max_contributions_per_partition=1,
        min_value=0,
        max_value=500,
        contribution_bounds_already_enforced=unit == "row",
    )
    means = pipeline_dp.DPEngine(accountant, pipeline_dp.LocalBackend()).aggregate(
        frame.select("person", "region", "cost").drop_nulls().rows(),
        parameters,
        pipeline_dp.DataExtractors(
            privacy_id_extractor=None if unit == "row" else lambda row: row[0],
            partition_extractor=lambda row: row[1],
            value_extractor=lambda row: row[2],
        ),
        public_partitions=REGIONS,
    )
    accountant.compute_budgets()
    assert len(list(means)) == len(REGIONS)


def beside(name: str, peer: Callable[[Path, str], None], rows: int, repeats: int) -> None:
    lines = []
    for suffix, unit in CASES:
        table = table_file(rows, suffix)
        ours, _ = privet(table, unit, MEAN)
        theirs = seconds(partial(peer, table, unit), repeats)
        lines.append(
            [f"{rows:,}", suffix, unit, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}"]
        )
    print_table(["rows", "file", "unit", "privet, s", f"{name}, s", f"{name} / privet"], lines)


def plan() -> None:
    """Twenty statistics beside one."""
    statistics = ["sum", "mean", "variance", "stddev", "median"]
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "plan.toml"
        path.write_text(
            "".join(
                f'[[release]]\nstatistic = "{statistic}"\ncolumn = "{column}"\nby = ["{key}"]\n'
                for statistic, column, key in product(
                    statistics, ["age", "cost"], ["sex", "region"]
                )
            )
        )
        table = table_file(ROWS, "csv")
        lines = []
        for unit, (label, words) in product(
            ["row", "person"], [("1", MEAN), ("20", ["--plan", str(path)])]
        ):
            took, peak = privet(table, unit, words, 1)
            lines.append([unit, label, f"{took:.2f}", f"{peak:.0f}"])
    print_table(["unit", "statistics", "seconds", "peak MB"], lines)


def scale() -> None:
    """Parquet files with ten rows a person."""
    quartiles = ["quantile", "cost", "--q", "0.25,0.5,0.75", "--by", "region"]
    sizes = [ROWS, 5 * ROWS, 10 * ROWS]
    tables = [table_file(rows, "parquet", rows // 10) for rows in sizes]
    lines = []
    for label, unit, words in [
        ("mean, per row", "row", MEAN),
        ("quartiles, per row", "row", quartiles),
        (f"mean, {CAP} rows a person", "person", MEAN),
        ("mean, cap bought", "bought", MEAN),
    ]:
        runs = [privet(table, unit, words, 1) for table in tables]
        lines.append([label, *(f"{took:.2f} s, {peak:.0f} MB" for took, peak in runs)])
    print_table(["by region", *(f"{rows:,} rows" for rows in sizes)], lines)


if __name__ == "__main__":
    parts: dict[str, Callable[[], None]] = {
        "duckdb": partial(beside, "DuckDB", duck, ROWS, 3),
        "opendp": partial(beside, "OpenDP", opendp, ROWS, 1),
        "pipeline": partial(beside, "PipelineDP", pipeline, PIPELINE_ROWS, 1),
        "plan": plan,
        "scale": scale,
    }
    print(hardware(), end="\n\n")
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
