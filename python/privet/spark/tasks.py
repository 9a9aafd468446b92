"""The executors' side: the functions that `mapInArrow` runs, and the rows that pass between them.

Each such row is a key and some bytes: a bucket and its parcel, or a task and a piece of its
subtotal. A failure travels the same way, under a negative key. Spark would otherwise run the task
again, and wrap the message in its own.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

import pyarrow as pa
from pyspark import TaskContext

from .. import __version__, _core
from ..errors import Error, InputError

SCHEMA = "key int, bytes binary"
BAD_INPUT, FAILURE = -1, -2

# Spark gathers 10,000 rows into a batch, so parcels and pieces should be of about 16 KiB.
PACKED_AT_ONCE = 32 << 20
PIECE = 16 << 10

Batches = Iterator[pa.RecordBatch]
Rows = Iterable[tuple[int, bytes]]


def task(step: str, *orders: bytes) -> Callable[[Batches], Batches]:
    """A function that Spark can unpickle even where privet is missing, so that it can say so."""
    wanted, failure = __version__, FAILURE

    def on_executor(batches: Batches) -> Batches:
        try:
            from privet import __version__ as found
        except ImportError:
            found = ""
        if found == wanted:
            from privet.spark.tasks import run

            yield from run(step, batches, *orders)
        else:
            has = f"has privet {found}" if found else "cannot import privet"
            message = (
                f"an executor {has}. Install privet {wanted}, as on the driver, for the Python "
                "that PYSPARK_PYTHON names on every executor."
            )
            keys = pa.array([failure], pa.int32())
            yield pa.record_batch([keys, [message.encode()]], ["key", "bytes"])
        deque(batches, maxlen=0)  # Spark ends a worker that leaves input unread.

    return on_executor


def run(step: str, batches: Batches, brief: bytes, questions: bytes = b"") -> Batches:
    try:
        executor = _core.SparkExecutor(brief)
        if step == "pack":
            yield from pack(executor, batches)
        elif step == "tally":
            parcels = (parcel for _, parcel in rows_of(batches))
            yield pieces(executor.tally(questions, parcels))
        else:
            yield pieces(executor.merge(questions, joined(rows_of(batches))))
    except Error as error:
        key = BAD_INPUT if isinstance(error, InputError) else FAILURE
        yield batch_of([(key, str(error).encode())])


def partition() -> int:
    context = TaskContext.get()
    assert context is not None
    return context.partitionId()


def pack(executor: _core.SparkExecutor, batches: Batches) -> Batches:
    first_row = 0
    for table in tables_of(batches):
        yield batch_of(executor.pack(table.__arrow_c_stream__(), partition(), first_row))
        first_row += table.num_rows


def tables_of(batches: Batches) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        size += batch.nbytes + 8 * batch.num_rows * batch.num_columns  # Decoding widens cells.
        if size >= PACKED_AT_ONCE:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def batch_of(rows: Rows) -> pa.RecordBatch:
    """Built from buffers, since `pa.array` would import pandas into every worker."""
    keys, values = zip(*rows, strict=True)
    offsets = array("i", accumulate(map(len, values), initial=0))

    def column(kind: pa.DataType, *buffers: object) -> pa.Array:
        return pa.Array.from_buffers(kind, len(keys), [None, *map(pa.py_buffer, buffers)])

    columns = [column(pa.int32(), array("i", keys)), column(pa.binary(), offsets, b"".join(values))]
    return pa.RecordBatch.from_arrays(columns, ["key", "bytes"])


def rows_of(batches: Batches) -> Rows:
    return unless_failed(
        (key, value.as_py())
        for batch in batches
        for key, value in zip(batch[0].to_pylist(), batch[1], strict=True)
    )


def unless_failed(rows: Rows) -> Rows:
    for key, value in rows:
        if key < 0:
            raise (InputError if key == BAD_INPUT else Error)(value.decode())
        yield key, value


def pieces(subtotal: bytes) -> pa.RecordBatch:
    """The last piece is short, if need be empty."""
    key = partition()
    return batch_of((key, subtotal[at : at + PIECE]) for at in range(0, len(subtotal) + 1, PIECE))


def joined(rows: Rows) -> Iterator[bytes]:
    """A shuffle keeps the order of one task's rows."""
    waiting = defaultdict(list)
    for key, piece in rows:
        waiting[key].append(piece)
        if len(piece) < PIECE:
            yield b"".join(waiting.pop(key))
