"""A grouped mean per person on Spark, beside Spark with no privacy, Tumult and PipelineDP.

Usage: spark.py [--rows N] [plain] [tumult] [pipeline] [growth]. All run in one session with an
executor process for each core, read the same Parquet file, and are timed after a run on a small
one. A private peer is stopped once it has taken --patience times as long as privet.
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyspark
from common import CORES, hardware, print_table
from pyspark.sql import DataFrame, SparkSession, functions
from tables import REGIONS, table_file

import privet

CAP = 4
SMALL = 20_000
Contender = Callable[[DataFrame], object]


def session(home: Path) -> SparkSession:
    """A local cluster writes its executors' logs under Spark's home, so it gets one of its own."""
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION=next(home.glob("jars/spark-core_*")).name.split("_")[1][:4],
        SPARK_LOCAL_IP="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    spark = (
        SparkSession.builder.master(f"local-cluster[{CORES},1,3072]")
        .config("spark.executor.memory", "3g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", 4 * CORES)
        .config("spark.sql.execution.arrow.pyspark.enabled", "true")
        .config("spark.sql.warehouse.dir", str(home / "warehouse"))
        .getOrCreate()
    )
    spark.sparkContext.setLogLevel("OFF")
    return spark


def ours(frame: DataFrame, by: str = "region", max_rows: int | None = CAP) -> None:
    with tempfile.TemporaryDirectory() as folder:
        visits = privet.Dataset(
            frame,
            privacy_unit="person",
            ledger=Path(folder) / "ledger",
            columns={
                "region": {"categories": REGIONS},
                "clinic": {"type": "text"},
                "cost": {"bounds": [0, 500]},
            },
        )
        visits.init(epsilon=1, delta=1e-8)
        delta = 1e-8 if by == "clinic" else 0
        answer = visits.mean("cost", by=by, max_rows=max_rows, epsilon=1, delta=delta)
        assert answer.rows


def plain(frame: DataFrame) -> None:
    each = frame.groupBy("person", "region").agg(
        functions.sum("cost").alias("total"), functions.count("cost").alias("costs")
    )
    means = each.groupBy("region").agg(functions.sum("total") / functions.sum("costs"))
    assert len(means.collect()) == len(REGIONS)


def tumult(frame: DataFrame) -> None:
    import tmlt.analytics as ta

    budget = ta.PureDPBudget(1)
    rows = frame.select("person", "region", "cost").dropna()
    private = ta.Session.from_dataframe(budget, "visits", rows, ta.AddRowsWithID("person"))
    query = (
        ta.QueryBuilder("visits")
        .enforce(ta.MaxRowsPerID(CAP))
        .groupby(ta.KeySet.from_dict({"region": REGIONS}))
        .average("cost", low=0, high=500)
    )
    assert len(private.evaluate(query, budget).collect()) == len(REGIONS)


def pipeline(frame: DataFrame) -> None:
    import pipeline_dp as dp

    accountant = dp.NaiveBudgetAccountant(1, 0)
    parameters = dp.AggregateParams(
        [dp.Metrics.MEAN],
        max_partitions_contributed=CAP,
        max_contributions_per_partition=1,
        min_value=0,
        max_value=500,
    )
    engine = dp.DPEngine(accountant, dp.SparkRDDBackend(frame.sparkSession.sparkContext))
    means = engine.aggregate(
        frame.select("person", "region", "cost").dropna().rdd,
        parameters,
        dp.DataExtractors(
            privacy_id_extractor=lambda row: row[0],
            partition_extractor=lambda row: row[1],
            value_extractor=lambda row: row[2],
        ),
        public_partitions=REGIONS,
    )
    accountant.compute_budgets()
    assert len(means.collect()) == len(REGIONS)


def visits(spark: SparkSession, rows: int, people: int | None = None) -> DataFrame:
    return spark.read.parquet(str(table_file(rows, "parquet", people)))


def seconds(contender: Contender, frame: DataFrame, limit: float | None = None) -> float | None:
    """Nothing if it had to be stopped at the limit."""
    done, late = threading.Event(), threading.Event()

    def stop_when_late() -> None:
        wait = limit
        while not done.wait(wait):
            late.set()
            frame.sparkSession.sparkContext.cancelAllJobs()
            wait = 0.5

    watcher = threading.Thread(target=stop_when_late)
    start = time.perf_counter()
    watcher.start()
    try:
        contender(frame)
        return time.perf_counter() - start
    except Exception:
        if not late.is_set():
            raise
        return None
    finally:
        done.set()
        watcher.join()


def best(contender: Contender, frame: DataFrame, repeats: int) -> float:
    return min(seconds(contender, frame) or 0 for _ in range(repeats))


def compare(spark: SparkSession, peers: list[str], options: argparse.Namespace) -> None:
    small, frame = visits(spark, SMALL), visits(spark, options.rows)
    ours(small)
    took = best(ours, frame, options.repeats)
    lines = [["privet", f"{took:.1f}", "1"]]
    for name in peers:
        label, peer = PEERS[name]
        peer(small)
        limit = options.patience * took
        theirs = (
            best(peer, frame, options.repeats) if peer is plain else seconds(peer, frame, limit)
        )
        bound = "over " if theirs is None else ""
        theirs = theirs or limit
        lines.append([label, f"{bound}{theirs:.1f}", f"{bound}{theirs / took:.2f}"])
    print_table([f"{options.rows:,} rows", "seconds", "time / privet's"], lines)


def growth(spark: SparkSession, options: argparse.Namespace) -> None:
    rows = options.rows // 4
    ours(visits(spark, rows))
    cases: list[tuple[str, int, int, Contender]] = [
        ("50 declared regions", SMALL, SMALL // 5, ours),
        ("50 declared regions", rows, rows // 5, ours),
        ("50 declared regions", rows, rows // 1000, ours),
        ("2,000 selected clinics", rows, rows // 5, partial(ours, by="clinic")),
        ("50 declared regions, cap bought", rows, rows // 5, partial(ours, max_rows=None)),
    ]
    lines = []
    for label, size, people, contender in cases:
        took = best(contender, visits(spark, size, people), options.repeats)
        lines.append([label, f"{size:,}", f"{people:,}", f"{took:.1f}"])
    print_table(["mean by", "rows", "people", "seconds"], lines)


PEERS: dict[str, tuple[str, Contender]] = {
    "plain": ("Spark, no privacy", plain),
    "tumult": ("Tumult Analytics", tumult),
    "pipeline": ("PipelineDP", pipeline),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*PEERS, "growth"])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--patience", type=float, default=3)
    options = parser.parse_args()
    print(f"{hardware()}; Spark {pyspark.__version__}", end="\n\n")
    with tempfile.TemporaryDirectory() as home, session(Path(home)) as spark:
        if peers := [part for part in options.parts if part in PEERS]:
            compare(spark, peers, options)
        if "growth" in options.parts:
            growth(spark, options)


if __name__ == "__main__":
    main()
