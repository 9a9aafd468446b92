"""Releases from Spark frames. With no limit on the ledger, epsilon = inf gives exact totals."""

import datetime
import decimal
import math
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyspark import TaskContext, cloudpickle
from pyspark.sql import functions as sql

import privet
from privet.spark import frame as driver
from privet.spark import tasks

pytestmark = [
    pytest.mark.filterwarnings("ignore:this ledger protects nobody"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

EXACT = {"epsilon": math.inf}
COLUMNS = {
    "sex": {"categories": ["female", "male"]},
    "clinic": {"type": "text"},
    "ward": {"type": "text"},
    "age": {"bounds": [0, 100]},
    "cost": {"type": "number"},
    "seen": {"type": "date", "bounds": ["2020-01-01", "2020-12-31"]},
    "month": {"from": "seen", "period": "month"},
}
PLAN = [
    {"statistic": "count", "by": ["clinic"], "units": True},
    {"statistic": "histogram", "column": "month", "where": ["age >= 18"]},
    {"statistic": "sum", "column": "age", "by": ["sex"]},
    {"statistic": "mean", "column": "age", "by": ["clinic", "sex"]},
    {"statistic": "variance", "column": "age"},
    {"statistic": "stddev", "column": "age", "where": ["sex == female"]},
    {"statistic": "proportion", "column": "sex", "of": "male", "by": ["month"]},
    {"statistic": "quantile", "column": "age", "q": [0.1, 0.5, 0.9], "by": ["clinic"]},
    {"statistic": "median", "column": "seen"},
    {"statistic": "distinct", "column": "ward", "by": ["clinic"]},
]
# Each person has one cost, so the bounds that are bought do not depend on which row is looked at.
BUYING_PLAN = [*PLAN, {"statistic": "mean", "column": "cost", "by": ["sex"]}]


@pytest.fixture(scope="module")
def visits():
    """1,000 people with six rows each, which lie far apart."""
    random = np.random.default_rng(1)
    rows = 6000
    person = np.arange(rows) % 1000
    return pa.table(
        {
            "person": person,
            "sex": random.choice(["female", "Male ", ""], rows),
            "clinic": [f"clinic {number}" for number in random.zipf(1.5, rows) % 30],
            "ward": [f"ward {number}" for number in random.integers(0, 400, rows)],
            "age": pa.array(random.uniform(-5, 110, rows), mask=random.random(rows) < 0.05),
            "cost": random.lognormal(4, 1, 1000)[person],
            "seen": np.datetime64("2020-01-01") + random.integers(0, 366, rows),
        }
    )


@pytest.fixture
def dataset(tmp_path):
    """Makes a dataset with a ledger of its own."""

    def make(source, columns=COLUMNS, budget=math.inf, privacy_unit="person", **keys):
        ledger = tmp_path / f"{len(list(tmp_path.iterdir()))}.ledger"
        made = privet.Dataset(
            source, columns=columns, privacy_unit=privacy_unit, ledger=ledger, **keys
        )
        made.init(epsilon=budget, **({} if budget == math.inf else {"delta": 1e-5}))
        return made

    return make


def values(answer):
    return [row["value"] for row in answer["rows"]]


def rows_of(plan):
    return [release["rows"] for release in plan["releases"]]


def entries(dataset):
    return len(dataset.budget()["entries"])


def is_plausible(hits, trials, chance):
    """By Hoeffding's inequality, the true chance is rejected with a probability below 1e-9."""
    return abs(hits - trials * chance) <= math.sqrt(trials * math.log(2 / 1e-9) / 2)


def once_in_partition(frame, partition, mark, act):
    """The same rows. In the first attempt at that partition, `act` follows the first of them."""

    def interfere(batches):
        for batch in batches:
            yield batch
            if TaskContext.get().partitionId() == partition and not mark.exists():
                mark.touch()
                act()

    return frame.mapInArrow(interfere, frame.schema)


def executor_finder():
    """A function that gives, within a task, the process of that task's executor."""

    def find():
        daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
        executor = int(daemon.rpartition(")")[2].split()[1])
        assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{executor}/cmdline").read_bytes()
        return executor

    return find


def executors(spark):
    find = executor_finder()
    return set(spark.sparkContext.parallelize(range(8), 8).map(lambda _: find()).collect())


@pytest.mark.parametrize("partitions", [1, 7, 200])
def test_totals_before_noise_equal_those_of_one_machine(
    spark, configure, visits, dataset, partitions
):
    configure("spark.sql.shuffle.partitions", min(partitions, 7))
    frame = spark.createDataFrame(visits).repartition(partitions)
    ours = dataset(frame, max_rows=6).plan(PLAN, **EXACT)
    assert rows_of(ours) == rows_of(dataset(visits, max_rows=6).plan(PLAN, **EXACT))
    assert all(rows_of(ours))


def test_rows_as_units_with_a_public_size(spark, visits, dataset):
    keys = {"privacy_unit": "row", "neighbours": "replace-one", "public_size": 6000}
    frame = spark.createDataFrame(visits)
    ours = dataset(frame, **keys).plan(BUYING_PLAN[1:], **EXACT)
    assert rows_of(ours) == rows_of(dataset(visits, **keys).plan(BUYING_PLAN[1:], **EXACT))
    assert values(dataset(frame, privacy_unit="row").count(**EXACT)) == [6000]
    with pytest.raises(privet.InputError, match="public_size"):
        dataset(frame.limit(5999), **keys).mean("age", **EXACT)


def test_check_gives_the_figures_of_one_machine(spark, visits, dataset):
    uneven = visits.slice(0, 5500)
    assert dict(dataset(spark.createDataFrame(uneven)).check()) == dict(dataset(uneven).check())


def test_a_cap_that_binds_keeps_a_uniform_sample(spark, dataset):
    people, visits, cap = 100_000, 5, 2
    # A person's first visit lies in the first partition, and so on.
    frame = spark.range(0, people * visits, numPartitions=visits).selectExpr(
        f"id % {people} as person", f"id div {people} as visit"
    )
    capped = dataset(frame, {"visit": {"categories": list(range(visits))}}, max_rows=cap)
    kept = values(capped.histogram("visit", **EXACT))
    assert sum(kept) == people * cap
    assert all(is_plausible(count, people, cap / visits) for count in kept)
    # The gap to a chance of 0.425 is over twice the limit, so luck cannot hide it.
    assert not any(is_plausible(count, people, 0.425) for count in kept)
    assert values(capped.histogram("visit", **EXACT)) != kept


def test_a_retried_task_counts_once_and_noise_is_added_once(spark, dataset, tmp_path):
    groups = 10_000
    frame = spark.range(0, 3 * groups, numPartitions=4).selectExpr(
        "id as person", f"id % {groups} as group"
    )
    frame = once_in_partition(frame, 2, tmp_path / "failed", lambda: 1 / 0)
    paid = dataset(frame, {"group": {"categories": list(range(groups))}}, budget=1, max_rows=1)
    unmoved = values(paid.histogram("group", epsilon=1)).count(3)
    assert (tmp_path / "failed").exists()
    assert entries(paid) == 1
    # The chance that discrete Laplace noise of scale 1 is 0, and that two draws add up to 0.
    assert is_plausible(unmoved, groups, math.tanh(1 / 2))
    assert not is_plausible(unmoved, groups, math.tanh(1 / 2) ** 2 / math.tanh(1))


def test_ids_are_equal_as_on_one_machine_and_not_as_in_spark(spark, configure, dataset):
    configure("spark.sql.shuffle.partitions", 7)
    spellings = ["\u00e9{}", " e\u0301{}\t", "\u00a0\u00e9{} ", "\u00c9{}"]  # The last is another.
    table = pa.table({"person": [form.format(n) for form in spellings for n in range(50)]})
    frame = spark.createDataFrame(table).select(sql.collate("person", "UTF8_LCASE").alias("PERSON"))
    assert values(dataset(frame, {}, max_rows=1).count(**EXACT)) == [100]


def test_adaptive_execution_leaves_a_heavy_person_whole(spark, configure, dataset):
    configure("spark.sql.adaptive.coalescePartitions.enabled", "true")
    configure("spark.sql.adaptive.advisoryPartitionSizeInBytes", "1k")
    configure("spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", "1k")
    frame = spark.range(0, 200_000, numPartitions=4).selectExpr("if(id < 100, id, -1) as person")
    assert values(dataset(frame, {}, max_rows=3).count(**EXACT)) == [103]


def test_spark_types_and_odd_names(spark, configure, dataset):
    configure("spark.sql.session.timeZone", "America/New_York")
    night = datetime.datetime(2020, 3, 1, 2, 30)
    table = pa.table(
        {
            "person": [0.0, -0.0, 7.0],
            "a.b `c`": pa.array([decimal.Decimal("0.25")] * 3, pa.decimal128(20, 4)),
            "Instant": pa.array([night] * 3, pa.timestamp("us", "UTC")),
            "clock": pa.array([night] * 3, pa.timestamp("us")),
            "flag": [True, True, None],
            "unused": [[1], [2], [3]],
        }
    )
    day = {"type": "date", "bounds": ["2020-01-01", "2020-12-31"]}
    columns = {
        "a.b `c`": {"bounds": [0, 1]},
        "instant": day,
        "clock": day,
        "flag": {"categories": [False, True]},
    }
    plan = [
        {"statistic": "count", "units": True},
        {"statistic": "sum", "column": "a.b `c`"},
        {"statistic": "histogram", "column": "flag"},
        {"statistic": "median", "column": "clock"},
        {"statistic": "median", "column": "instant"},
    ]
    frame = spark.createDataFrame(table.rename_columns(list("abcdef"))).toDF(*table.column_names)
    ours = rows_of(dataset(frame, columns, max_rows=3).plan(plan, **EXACT))
    assert ours[:-1] == rows_of(dataset(table, columns, max_rows=3).plan(plan[:-1], **EXACT))
    assert [rows[0]["date"] for rows in ours[-2:]] == ["2020-03-01", "2020-02-29"]


def test_an_empty_frame_is_answered(spark, visits, dataset):
    nobody = dataset(spark.createDataFrame(visits).where("false"), max_rows=2)
    assert values(nobody.count(by="sex", **EXACT)) == [0, 0]


def test_both_passes_see_the_same_rows_of_a_changing_frame(spark, dataset, tmp_path):
    def spoilt_when_read_again(batches):
        mark = tmp_path / f"read {TaskContext.get().partitionId()}"
        cost = "spoilt" if mark.exists() else "3"
        mark.touch()
        for batch in batches:
            yield pa.record_batch({"person": batch[0], "cost": [cost] * batch.num_rows})

    frame = spark.range(0, 5000, numPartitions=2).mapInArrow(
        spoilt_when_read_again, "person long, cost string"
    )
    paid = dataset(frame, budget=200)
    answer = paid.mean("cost", epsilon=100)
    assert [stage["label"] for stage in answer["stages"]] == ["caps", "bounds", "answer"]
    assert values(answer) == [pytest.approx(3, abs=0.5)]
    with pytest.raises(privet.InputError, match="not a number"):  # So nothing stayed in a cache.
        paid.mean("cost", epsilon=100)
    assert entries(paid) == 1


def test_a_name_replays_until_a_column_that_it_reads_changes(spark, visits, dataset):
    frame = spark.createDataFrame(visits)
    paid = dataset(frame, budget=1, max_rows=2)

    def release(source):
        again = privet.Dataset(source, columns=COLUMNS, max_rows=2, ledger=paid.ledger)
        return again.mean("age", by="clinic", epsilon=1, delta=1e-6, name="ages")

    first = release(frame)
    replay = release(frame.repartition(3).withColumn("cost", sql.rand()))
    assert replay["replayed"]
    assert replay["rows"] == first["rows"]
    with pytest.raises(privet.InputError, match="source has changed"):
        release(frame.withColumn("clinic", sql.upper(sql.collate("clinic", "UTF8_LCASE"))))
    assert entries(paid) == 1


def test_a_dry_run_starts_no_job(spark, dataset):
    frame = spark.range(10).select(sql.raise_error("read").cast("long").alias("person"))
    assert dataset(frame, {}, max_rows=2).count(epsilon=1, dry_run=True)["noise"]["scale"] == 2


@pytest.mark.parametrize(
    ("age", "error", "message"),
    [
        ("if(id = 7, 'secret', '1')", privet.InputError, "row 3 in partition 1 .* column 'age'"),
        ("cast(concat('secret', id) as int)", privet.Error, "CAST_INVALID_INPUT"),
        ("array(id)", privet.InputError, "column 'age' has the type array<bigint>"),
    ],
)
def test_bad_input_costs_nothing_and_is_not_quoted(spark, dataset, age, error, message):
    frame = spark.range(0, 10, numPartitions=2).selectExpr("id as person", f"{age} as age")
    paid = dataset(frame, budget=1)
    with pytest.raises(error, match=message) as caught:
        paid.mean("age", epsilon=1)
    assert "secret" not in str(caught.value)
    assert (caught.value.__cause__, caught.value.__context__) == (None, None)
    assert entries(paid) == 0


def test_keys_that_do_not_fit_on_the_driver_are_refused_before_the_charge(spark, dataset):
    frame = spark.range(0, 50_000, numPartitions=2).selectExpr(
        "id as person", "cast(id as string) as clinic", "1 as age"
    )
    paid = dataset(frame, budget=1)  # The cap is bought, so the totals come after the charge.
    with pytest.raises(privet.InputError, match=r"more than 1 MiB .*spark.driver.maxResultSize"):
        paid.mean("age", by="clinic", epsilon=1, delta=1e-6)
    assert entries(paid) == 0


def test_what_spark_cannot_do_is_refused_with_the_way_out(spark, visits, dataset):
    paid = dataset(spark.createDataFrame(visits), max_rows=2)
    with pytest.raises(privet.InputError, match=r"frame\.write\.parquet"):
        paid.train("sex", features=["age"], epsilon=1, delta=1e-6)
    with pytest.raises(privet.InputError, match="no fixed order"):
        paid.count(epsilon=1, insecure_seed=1)
    with pytest.raises(privet.InputError, match="streaming"):
        dataset(spark.readStream.format("rate").load()).count(epsilon=1)
    with pytest.raises(privet.InputError, match="not a Spark SQL DataFrame"):
        dataset(spark.sparkContext.emptyRDD()).count(epsilon=1)
    assert entries(paid) == 0


def test_executors_with_another_version_are_named(spark, dataset, monkeypatch):
    monkeypatch.setattr(tasks, "__version__", "99")
    paid = dataset(spark.range(3).toDF("person"), {}, budget=1, max_rows=1)
    with pytest.raises(privet.Error, match=f"has privet {privet.__version__}. Install privet 99"):
        paid.count(epsilon=1)
    assert entries(paid) == 0


def test_a_task_can_say_that_privet_is_missing():
    script = (
        "import pickle, sys; sys.modules['privet'] = None; "
        "print(*pickle.load(sys.stdin.buffer)(iter([])).__next__()[1].to_pylist())"
    )
    task = cloudpickle.dumps(tasks.task("pack", b""))
    assert b"cannot import privet" in subprocess.check_output(
        [sys.executable, "-c", script], input=task
    )


def test_a_failure_after_the_charge_can_be_resumed(spark, dataset, monkeypatch):
    paid = dataset(spark.range(100).toDF("person"), {}, budget=1)
    run = driver.Passes.__call__
    with monkeypatch.context() as patch:

        def run_and_fall_behind(passes, questions):
            totals = run(passes, questions)
            patch.setattr(tasks, "__version__", "99")
            return totals

        patch.setattr(driver.Passes, "__call__", run_and_fall_behind)
        with pytest.raises(privet.Error, match=r"Entry 1 is paid for.*resume"):
            paid.count(epsilon=1)
    assert paid.count(epsilon=1, resume=True)["entry"] == 1


def test_executors_killed_before_and_after_the_charge_change_nothing(
    spark, configure, visits, dataset, tmp_path, monkeypatch
):
    configure("spark.sql.shuffle.partitions", 7)
    first, find = executors(spark), executor_finder()
    assert len(first) == 2
    frame = spark.createDataFrame(visits).repartition(7)
    frame = once_in_partition(frame, 5, tmp_path / "kill", lambda: os.kill(find(), signal.SIGKILL))
    paid = dataset(frame)
    run = driver.Passes.__call__

    def run_after_a_kill(passes, questions):
        if entries(paid) == 1:
            (survivor,) = (process for process in first if Path(f"/proc/{process}").exists())
            os.kill(survivor, signal.SIGKILL)  # With it go the parcels that it kept.
        return run(passes, questions)

    monkeypatch.setattr(driver.Passes, "__call__", run_after_a_kill)
    ours = paid.plan(BUYING_PLAN, **EXACT)
    assert rows_of(ours) == rows_of(dataset(visits).plan(BUYING_PLAN, **EXACT))
    assert entries(paid) == 1
    assert not any(Path(f"/proc/{process}").exists() for process in first)
