"""The driver's side: a pass as a Spark query. It uses only what Spark Connect has too."""

import contextlib
import re
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame, functions, types

from .. import _core
from ..errors import Error, InputError
from . import tasks

T = TypeVar("T")

READABLE = (
    types.StringType,
    types.BinaryType,
    types.NumericType,
    types.BooleanType,
    types.DateType,
    types.TimestampType,
    types.TimestampNTZType,
    types.NullType,
)


def source_of(frame: object) -> _core.Source:
    """A source for the frame. No row is read until a release needs it."""
    if not hasattr(type(frame), "mapInArrow"):
        raise InputError(
            f"a {type(frame).__name__} is not a Spark SQL DataFrame; convert it to one, for "
            "instance with .to_spark() or .toDF()"
        )
    return _core.spark_source(Frame(frame))  # type: ignore[arg-type]


def without_cells(compute: Callable[[], T]) -> T:
    """Spark's errors quote the cells that they trip over, so only their class is passed on."""
    try:
        return compute()
    except (ImportError, Warning):  # From the driver's own set-up.
        raise
    except Exception as error:
        condition = getattr(error, "getCondition", None) or getattr(error, "getErrorClass", None)
        cause = (condition and condition()) or type(error).__name__
    raise Error(
        f"Spark could not finish the job ({cause}). Its message may quote a cell, so it is left "
        "to Spark's log. Check that frame.write.format('noop').mode('overwrite').save() runs, and "
        "that the executors have the driver's Python with pyarrow."
    )


class Frame:
    """What `stats::cluster::Cluster` asks of a frame. Columns are given by their positions."""

    def __init__(self, frame: DataFrame) -> None:
        if frame.isStreaming:
            raise InputError(
                "a streaming frame has no last row. Write the stream to a table, and release "
                "from spark.read.table(...)."
            )
        self.fields = frame.schema.fields
        self.names = [field.name for field in self.fields]
        # Spark would read dots and backticks in a name, and may hold two names equal.
        self.frame = frame.toDF(*(f"c{position}" for position in range(len(self.fields))))

    def column(self, position: int) -> Column:
        field = self.fields[position]
        if not isinstance(field.dataType, READABLE):
            raise InputError(
                f"the Spark frame's column '{field.name}' has the type "
                f"{field.dataType.simpleString()}, which is not a number, a date or text. Cast it "
                "to one of those."
            )
        column = self.frame[f"c{position}"]
        # An instant falls on the day that Spark shows for it, in the session's time zone.
        is_instant = isinstance(field.dataType, types.TimestampType)
        return column.cast("timestamp_ntz").alias(f"c{position}") if is_instant else column

    def most_bytes(self) -> int:
        setting = without_cells(
            lambda: self.frame.sparkSession.conf.get("spark.driver.maxResultSize", "1g")
        )
        number, unit = re.findall(r"(\d+)([kmgtp]?)", str(setting).lower())[0]
        size = int(number) << 10 * " kmgtp".index(unit or " ")
        return (size or 1 << 62) // 4  # Spark takes 0 for no limit.

    def fingerprint(self, positions: Sequence[int]) -> str:
        """Sums of the rows' hashes, which depend on neither their order nor their partitions."""
        cells = [functions.lit(0)]
        for position in positions:
            column = self.column(position)
            # Spark's hash passes over a null, and follows a text's collation.
            is_text = isinstance(self.fields[position].dataType, types.StringType)
            cells += [column.isNull(), column.cast("binary") if is_text else column]
        hashes = self.frame.select(functions.xxhash64(*cells).alias("hash"))
        # Pieces of 22 bits cannot overflow their sums.
        sums = [f"sum(shiftright(hash, {shift}) & {2**22 - 1})" for shift in (0, 22, 44)]
        return str(list(without_cells(hashes.selectExpr("count(*)", *sums).collect)[0]))

    def start(
        self, brief: bytes, positions: Sequence[int], by_person: bool, twice: bool
    ) -> Callable[[bytes], bytes]:
        columns = [self.column(position) for position in positions]
        rows = self.frame.select(columns or [functions.lit(True)])
        return without_cells(lambda: Passes(rows, brief, by_person, twice))


class Passes:
    """Runs passes over the same parcels, which are kept no longer than this object."""

    def __init__(self, rows: DataFrame, brief: bytes, by_person: bool, twice: bool) -> None:
        self.brief = brief
        self.parcels = rows.mapInArrow(tasks.task("pack", brief), tasks.SCHEMA)
        if twice:
            self.parcels = self.parcels.persist(StorageLevel.DISK_ONLY)
            weakref.finalize(self, drop, self.parcels)
        if by_person:
            # Adaptive execution may join such partitions but never splits one, as it would for a
            # join or a `rebalance`. The merge checks that no bucket came out of two tasks.
            self.parcels = self.parcels.repartition("key")

    def __call__(self, questions: bytes) -> bytes:
        def totals() -> list[Any]:
            tally = tasks.task("tally", self.brief, questions)
            merge = tasks.task("merge", self.brief, questions)
            subtotals = self.parcels.mapInArrow(tally, tasks.SCHEMA)
            return subtotals.repartition(1).mapInArrow(merge, tasks.SCHEMA).collect()

        (merged,) = tasks.joined(tasks.unless_failed(without_cells(totals)))
        return merged


def drop(parcels: DataFrame) -> None:
    with contextlib.suppress(Exception):  # A session that has ended has dropped them already.
        parcels.unpersist()
