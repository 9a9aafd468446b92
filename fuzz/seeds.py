"""What each fuzzer starts from: a few small inputs, and the words of its format."""

import datetime
import decimal
import gzip
import io
import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Start(NamedTuple):
    seeds: Sequence[str | bytes]
    words: str  # Separated by spaces.


NUMBERS = """0 1 -1 -0.0 0.1 1e-5 1e-300 5e-324 1e100 1e308 1e400 inf -inf nan 1/3 16777216
    2147483648 9007199254740993 9223372036854775807 18446744073709551615 """
DATES = "2020-02-29 0001-01-01 9999-12-31 T10:30:00Z 31/12/2020 Feb %Y %y %m %b %d %j %H %z "
# No-break and zero-width spaces, a byte-order mark, an accent on its own, a minus and a ligature.
UNICODE = "\u00a0 \u200b \ufeff \u0301 \u2212 \ufb01 "
COLUMN_KEYS = """bounds categories categories_file aliases other type required from edges width
    period shape format number date text category day week month quarter year true false """
COLUMN_NAMES = "id age cost sex grade home town seen born month band female male other "

DATASET_FILES = [
    """source = "a.csv"
privacy_unit = "id"
max_rows = 4
missing = ["?", -9]
[columns]
age = { bounds = [0, 100], required = true }
sex = { categories = ["f", "m"], aliases = { w = "f" }, other = "x" }
band = { from = "age", edges = [0, 18, 100] }
tens = { from = "age", width = 12.5 }
""",
    """source = ["a*.csv", "b.csv"]
privacy_unit = "row"
neighbours = "replace-one"
public_size = 10
header = ["seen", "n"]
encoding = "latin1"
separator = ";"
decimal = ","
[columns]
seen = { type = "date", bounds = [2020-01-01, 2020-03-31], format = "%d.%m.%Y" }
week = { from = "seen", period = "week" }
n = { categories = [1, 2.5], other = 0 }
""",
    """privacy_unit = "row"
source.x = "x.npy"
columns.x = { shape = [2, 3], bounds = [0, 1] }
columns.line.categories_file = "dataset.toml"
""",
]

PLAN_FILES = [
    """[[release]]
statistic = "mean"
column = "age"
by = ["sex"]
where = "age >= 18"
max-rows = 2
""",
    """[[release]]
statistic = "histogram"
column = "seen"
edges = [2020-01-01, 2020-06-01, 2020-12-31]
units = true
[[release]]
statistic = "sum"
column = "cost"
weight = 0.5
name = "costs"
""",
    'release = [{ statistic = "quantile", column = "age", q = [0.25, 0.5], max_rows = 1 }]',
    'release = [{ statistic = "proportion", column = "grade", of = 10, suppress-below = 5 }]',
    '# delta\nrelease = [{ statistic = "count", by = "home town", max-rows = 1 }]',
]

CLAUSES = [
    "age >= 18 and sex in (f, 'male')",
    "`home town` != 'it''s'\nseen < 2020-06-01",
    "band <= 18 and grade > 2 and month not in [2020-02]",
    "born is not missing\ncost = -1e3",
]

CELLS = [
    'x, "y" \r\n,\n"a,""",5" disk\n',
    '"1,234.5",+1\'000\n2020-03-01T10:30,13.4.2020',
    'FEMALE,Ne\u0301\n"Mar 5, 2020", NA ',
]

VISITS = """id,age,cost,sex,grade,home town,seen,born
7,41,"1,234.5",F,2.50,"St. ""A""
on sea",2020-03-01T10:30,31/12/1980
p8, NA ,-999,x,10,Orléans,"Mar 5, 2020",?
"""


def tables() -> list[str | bytes]:
    rows = pa.table(
        {
            "id": [7, 8],
            "age": pa.array([41.5, None], pa.float32()),
            "cost": [decimal.Decimal("12.50"), None],
            "sex": ["f", "male"],
            "grade": pa.array([1, 10], pa.uint8()),
            "home town": [b"Bath", None],
            "seen": pa.array([1_590_000_000_000, None], pa.timestamp("ms", "+01:00")),
            "born": [datetime.date(1980, 12, 31), None],
        }
    )
    parquet = io.BytesIO()
    pq.write_table(rows, parquet, compression="none", write_statistics=False, store_schema=False)
    return [
        VISITS,
        "Visits\r\n\r\n" + VISITS.replace(",", ";"),
        VISITS.encode("utf-16"),
        gzip.compress(VISITS.encode(), mtime=0),
        "1,1'000,true,male,1,x,20200301,2020-01-01\n",
        parquet.getvalue(),
    ]


def arrays() -> list[bytes]:
    def npy(descr: str, fortran_order: bool, shape: tuple[int, ...], size: int) -> bytes:
        header = str({"descr": descr, "fortran_order": fortran_order, "shape": shape}).encode()
        return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(range(size))

    plain = [
        struct.pack(">4B3I", 0, 0, 0x08, 3, 2, 2, 3) + bytes(range(12)),
        struct.pack(">4BI2f", 0, 0, 0x0D, 1, 2, 0.5, 1e30),
        npy("<f8", False, (2, 2), 32),
        npy(">i2", True, (2, 2, 3), 24),
        npy("<u8", False, (3,), 24),
    ]
    return plain + [gzip.compress(array, mtime=0) for array in plain]


def architecture(image: tuple[int, int, int], **rest: object) -> dict[str, Any]:
    sizes = dict(zip(("channels", "height", "width"), image, strict=True))
    return (
        sizes
        | {"one_hot": 0, "indices": 0, "layers": [], "task": "regression", "outputs": 1}
        | rest
    )


def checkpoint() -> str:
    header: dict[str, Any] = {
        "__metadata__": {
            "format": "privet-checkpoint",
            "format_version": "1",
            "architecture": json.dumps(architecture((1, 1, 1))),
            "steps_taken": "3",
            "steps_averaged": "0",
        }
    }
    for at, name in enumerate(["0.weight", "0.bias", "average.0.weight", "average.0.bias"]):
        shape = [1, 1] if name.endswith("weight") else [1]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [4 * at, 4 * at + 4]}
    return json.dumps(header) + "\n" + "abcd" * 4


def model(columns: dict[str, Any], network: dict[str, Any]) -> str:
    """The last column is the target."""
    *features, target = ({"column": name, "bounds": [0, 9], "range": [-1, 1]} for name in columns)
    recipe = dict.fromkeys(["max_rows", "size", "sample_rate", "steps", "noise_multiplier"], 1)
    recipe |= dict.fromkeys(["max_grad_norm", "learning_rate", "momentum", "average"], 1)
    declarations = {"privacy_unit": "row", "columns": columns}
    parts = {
        "architecture": network,
        "encoding": {"features": features, "target": target, "declarations": declarations},
        "recipe": recipe | {"neighbours": "add-remove", "optimizer": "sgd", "schedule": "linear"},
        "privacy": {"private": True},
    }
    return json.dumps(parts, separators=(",", ":"))


def models() -> list[str]:
    number, category = {"type": "number"}, {"categories": [1, 2]}
    embedding = [{"type": "embedding", "dimensions": 2}, {"type": "dense", "outputs": 3}]
    image = [
        {"type": "convolution", "filters": 4, "kernel": 3, "stride": 1, "padding": 1},
        {"type": "group_norm", "groups": 2},
        {"type": "gelu"},
        {"type": "max_pool", "kernel": 2, "stride": 1},
        {"type": "layer_norm"},
    ]
    return [
        model(
            {"a": number, "b": category, "y": number},
            architecture((2, 1, 1), one_hot=3, indices=1, layers=embedding),
        ),
        model(
            {"x": {"shape": [2, 7, 6], "bounds": [0, 9]}, "y": category},
            architecture((2, 7, 6), layers=image, task="classification", outputs=2),
        ),
    ]


EVENTS = [
    '[{"mechanism": "laplace", "epsilon": "1/3", "count": 10}]',
    '[{"mechanism": "discrete_laplace", "epsilon": 0.5, "sensitivity": 4}]',
    '[{"mechanism": "gaussian", "noise_multiplier": 2.5}, {"mechanism": "non_private"}]',
    """[{"mechanism": "sampled_gaussian", "sample_rate": 0.1, "noise_multiplier": 3, "count": 9,
    "neighbours": "replace-one"}]""",
    '[{"mechanism": "exponential", "epsilon": 1}]',
    '[{"mechanism": "generic", "epsilon": 0.5, "delta": 1e-9, "count": 3}]',
]

STARTS = {
    "array": Start(arrays(), NUMBERS + "True False |u1 |i1 |b1 <u2 >i4 <u4 <i8 >f4 <f2 L, (),"),
    "cells": Start(CELLS, NUMBERS + DATES + UNICODE + 'NULL N/A 1.234,5 12,34,567 "" "," false'),
    "checkpoint": Start([checkpoint()], NUMBERS + "null [] {} privet-model F16 first_moment."),
    "dataset_file": Start(
        DATASET_FILES,
        NUMBERS + DATES + UNICODE + COLUMN_KEYS + "ledger on_invalid utf-16 ''' \"\"\" \\u0000",
    ),
    "events": Start(EVENTS, NUMBERS + 'add-remove "count": null true [] {} 1000000000000'),
    "model": Start(models(), NUMBERS + COLUMN_KEYS + "null [] {} average_pool relu tanh adam"),
    "plan_file": Start(
        PLAN_FILES,
        NUMBERS + COLUMN_NAMES + "2020-02-29 1000000 variance stddev median distinct max-groups "
        "denominator mechanism laplace gaussian nonnegative",
    ),
    "table": Start(tables(), NUMBERS + DATES + UNICODE + COLUMN_NAMES + '"" "," PAR1'),
    "where": Start(
        CLAUSES, NUMBERS + DATES + UNICODE + COLUMN_NAMES + "== <> or 'né,\u00a0e' '[18, 65)' \"\""
    ),
}
