"""Each library's frames give what the same rows give in a file."""

import datetime
import decimal
import subprocess
import sys
import traceback
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

import privet

EXACT = {"epsilon": 1e9}
SECRET = "Ada Lovelace, born 1815"


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def unevenly_chunked(frame):
    columns = {
        name: pa.chunked_array([values[:cut], values[cut:cut], values[cut:]])
        for cut, (name, values) in enumerate((n, pa.array(frame[n])) for n in frame)
    }
    return pa.table(columns)


FORMS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes().astype({"sex": "string[python]"}),
    "arrow-backed": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categoricals": lambda frame: frame.astype("category"),
    "index": lambda frame: frame.set_index(["id", "sex"]),
    "other names": lambda frame: frame.rename(columns=str.upper).assign(junk=object()),
    "polars": pl.from_pandas,
    "polars categoricals": lambda frame: pl.from_pandas(frame).cast({"sex": pl.Categorical}),
    "polars lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "table": arrow,
    "sliced table": lambda frame: arrow(pd.concat([frame[-3:], frame])).slice(3),
    "chunks": unevenly_chunked,
    "stream": lambda frame: arrow(frame).to_reader(max_chunksize=300),
    "arrow dataset": lambda frame: pa.dataset.dataset(arrow(frame)),
    "scanner": lambda frame: pa.dataset.dataset(arrow(frame)).scanner(),
    "duckdb": lambda frame: duckdb.from_arrow(arrow(frame)),
    "arrays": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "lists": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(index=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_the_figures_of_its_file(frame, dataset_of, form):
    frame.loc[::7, ["dose", "sex"]] = None
    frame.to_csv("visits.csv", index=False)
    file, held = (
        dataset_of(rows, privacy_unit="id") for rows in ("visits.csv", FORMS[form](frame))
    )
    assert held.check() == file.check()
    # The cap is bought, so this reads twice.
    sums = [dataset.sum("dose", by="sex", **EXACT).to_numpy()["value"] for dataset in (held, file)]
    assert sums[0] == pytest.approx(sums[1], abs=0.01)
    assert dataset_of(FORMS[form](frame)).count(**EXACT).value == 2000


def test_many_parts_and_long_texts_are_all_read(dataset_of):
    labels = ["a label of more than twelve bytes", "short", "another that is long enough"]
    codes = np.arange(200_000) % 3
    frame = pl.DataFrame({"key": pl.Series(labels).gather(codes), "x": codes})[1:]
    columns = {"key": {"categories": labels}, "x": {"bounds": [0, 2]}}
    sums = dataset_of(frame, columns=columns).sum("x", by="key", **EXACT).to_numpy()["value"]
    assert sums == pytest.approx([0, 66_667, 2 * 66_666], abs=0.01)


@pytest.mark.parametrize(
    "ids",
    [
        pd.array([2**62, 2**62, 2**62 + 1], "Int64"),
        pd.Series([7, 7.0, "8"], dtype=object),
        [uuid.UUID(int=1), uuid.UUID(int=1), decimal.Decimal(2)],
        pl.Series([uuid.UUID(int=1), uuid.UUID(int=1), uuid.UUID(int=2)], dtype=pl.Object),
        np.array([b"a", b"a", b"b"]),
        np.array([1, 1, 2], ">i2"),
    ],
)
def test_equal_ids_are_one_person(dataset_of, ids):
    assert dataset_of({"id": ids}, privacy_unit="id", columns={}).check().people == 2


@pytest.mark.parametrize(
    "days",
    [
        np.array(["2020-03-01", "NaT"], "M8[D]"),
        np.array(["2020-03-01T23:59", "NaT"], "M8[m]"),
        pd.Series(pd.to_datetime(["2020-03-01 23:00", None])).dt.tz_localize("-05:00"),
        [datetime.date(2020, 3, 1), pd.NaT],
        [datetime.datetime(2020, 3, 1, 12), pd.NA],
    ],
)
def test_a_time_has_the_date_of_its_own_zone(dataset_of, days):
    dataset = dataset_of({"seen": days}, columns={"seen": {"type": "date"}})
    assert dataset.count(where="seen == 2020-03-01", **EXACT).value == 1
    assert dataset.count(where="seen is missing", **EXACT).value == 1


@pytest.mark.parametrize(
    "cells",
    [
        np.array([1, np.nan, np.inf], np.float16),
        np.ma.array([1, 5, 10], mask=[0, 1, 0]),
        np.array([[1], [np.nan], [10]]),
        [True, None, "10,0"],
        [1.0, np.float32("nan"), 12.345],
        pd.Categorical([1, None, 10]),
    ],
)
def test_gaps_are_missing_and_outliers_clamped(dataset_of, cells):
    dataset = dataset_of({"x": cells}, columns={"x": {"bounds": [0, 10]}}, decimal=",")
    assert dataset.mean("x", **EXACT).value == pytest.approx(5.5, abs=0.01)


def test_booleans_are_categories_and_numbers(dataset_of):
    flags = np.array([True, False, False, False])
    columns = {"a": {"categories": [False, True]}, "b": {"bounds": [0, 1]}}
    dataset = dataset_of({"a": flags, "b": flags}, columns=columns)
    assert dataset.proportion("a", of=False, **EXACT).value == pytest.approx(0.75)
    assert dataset.mean("b", **EXACT).value == pytest.approx(0.25, abs=1e-3)


def test_an_array_takes_its_names_from_the_declarations_or_the_header(dataset_of):
    array = np.arange(12).reshape(4, 3)
    columns = {name: {"bounds": [0, 20]} for name in "abc"}
    assert dataset_of(array, columns=columns).sum("b", **EXACT).value == pytest.approx(22, abs=0.01)
    named = dataset_of(array, header=["b", "x", "y"], columns={"b": columns["b"]})
    assert named.sum("b", **EXACT).value == pytest.approx(18, abs=0.01)
    with pytest.raises(privet.InputError, match="header"):
        dataset_of(array, columns={"b": columns["b"]}).check()


def damaged_text():
    offsets = pa.py_buffer(np.array([0, 1 << 30, 2], np.int32))
    return pa.Array.from_buffers(pa.string(), 2, [None, offsets, pa.py_buffer(b"fm")])


def damaged_views():
    views = pa.py_buffer(np.array([100, 0, 0, 1 << 30], np.int32))
    return pa.Array.from_buffers(pa.string_view(), 1, [None, views, pa.py_buffer(b"f" * 100)])


def failing_stream():
    def batches():
        yield pa.record_batch({"sex": ["f"]})
        raise ValueError(SECRET)

    return pa.RecordBatchReader.from_batches(pa.schema({"sex": pa.string()}), batches())


def used_stream():
    stream = pa.table({"sex": ["f"]}).to_reader()
    stream.read_all()
    return stream


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"sex": ["f", SECRET]}, "row 1 of the frame .* not a declared category"),
        (lambda: {"sex": ["f", "\ud800"]}, "row 1 of the frame .* encoding"),
        (lambda: {"sex": ["f", {"name": SECRET}]}, "type dict"),
        (lambda: {"sex": [object()]}, "type object"),
        (lambda: {"age": [1]}, "no column 'sex'"),
        (lambda: {"sex": np.zeros((2, 3))}, "shape"),
        (lambda: pd.DataFrame([["f", "m"]], columns=["sex", "sex"]), "more than once"),
        (lambda: pl.LazyFrame({"sex": [SECRET]}).cast(pl.Int64), "raised polars"),
        (lambda: duckdb.sql(f"select x::int as sex from (values ('{SECRET}')) t(x)"), "left out"),
        (lambda: pa.table({"sex": damaged_text()}), "damaged"),
        (lambda: pa.table({"sex": damaged_views()}), "damaged"),
        (failing_stream, "left out"),
        (used_stream, "only once"),
        (lambda: duckdb.from_arrow(used_stream()), "only once"),
        (lambda: iter([{"sex": "f"}]), "cannot read a list_iterator"),
    ],
)
def test_a_bad_frame_costs_nothing_and_shows_no_cell(make, message):
    ledger = privet.Ledger.create("own.ledger", epsilon=1, privacy_unit="row")
    columns = {"sex": {"categories": ["f", "m"]}}
    with pytest.raises(privet.InputError, match=message) as caught:
        privet.Dataset(make(), ledger=ledger, columns=columns).count(by="sex", epsilon=1, name="a")
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None
    assert ledger.entries == []


def test_columns_of_unequal_length_are_refused(dataset_of):
    with pytest.raises(privet.InputError, match="number of rows"):
        dataset_of({"age": [1, 2], "sex": ["f"]}).mean("age", by="sex", epsilon=1)


def test_an_empty_table_is_answered(frame, dataset_of):
    for empty in (frame[:0], frame[:0].astype("category"), arrow(frame[:0])):
        assert dataset_of(empty).count("sex", name="a", **EXACT).value == 0


def test_a_query_runs_once_a_request_and_only_for_the_columns_used(frame, dataset_of):
    seen = []

    def watched(name):
        return pl.col(name).map_batches(lambda x: seen.append(name) or x, return_dtype=pl.Float64)

    query = pl.from_pandas(frame).lazy().cast({"age": pl.Float64})
    dataset = dataset_of(query.with_columns(watched("age"), watched("dose")), privacy_unit="id")
    dataset.mean("age", epsilon=1, dry_run=True)
    assert seen == []
    dataset.mean("age", epsilon=1, name="two passes and a fingerprint")
    assert seen == ["age"]


def test_a_replay_follows_the_cells_that_the_request_used(frame):
    ledger = privet.Ledger.create("own.ledger", epsilon=1, privacy_unit="id")
    columns = {"age": {"bounds": [0, 100]}, "sex": {"categories": ["f", "m"]}}

    def ask(rows, **more):
        dataset = privet.Dataset(rows, ledger=ledger, columns=columns | more)
        return dataset.mean("age", by="sex", epsilon=1, name="ages")

    first = ask(frame)
    for same in (
        frame[::-1],
        pl.from_pandas(frame),
        frame.astype("category"),
        frame.assign(dose=0),
    ):
        assert ask(same, dose={"type": "number"}).rows == first.rows
    swapped = frame.assign(age=np.roll(frame["age"], 1))
    for changed in (frame[1:], swapped, frame.assign(id=frame["id"] + 1), frame.replace("f", "m")):
        with pytest.raises(privet.InputError, match="source has changed"):
            ask(changed)


def test_a_replay_follows_the_time_zone(dataset_of):
    columns = {"seen": {"bounds": ["2020-01-01", "2020-12-31"]}}

    def night(zone):
        return pa.table({"seen": pa.array([1_580_522_400], pa.timestamp("s", zone))})

    first = dataset_of(night("UTC"), columns=columns)
    first.median("seen", name="day", **EXACT)
    moved = privet.Dataset(night("-05:00"), columns=columns, ledger=first.ledger)
    with pytest.raises(privet.InputError, match="source has changed"):
        moved.median("seen", name="day", **EXACT)


@pytest.mark.parametrize("kind", [object, "category"])
def test_an_id_that_is_a_number_in_some_rows_cannot_split_a_person(kind):
    def people(*ids):
        frame = pd.DataFrame({"Patient ID": pd.Series(ids, dtype=kind)})
        return privet.Dataset(frame, privacy_unit="patient_id").check().people

    assert people(7, "7", "008", "X1", 2**60, str(2**60 + 1)) == 5
    for split in [(7, "007", "X1"), (7.0, "7.0"), (np.int64(7), " +7")]:
        with pytest.raises(privet.InputError, match="one person would count as two"):
            people(*split)


def test_a_categorical_of_truth_values_is_read_as_those(dataset_of):
    frame = pd.DataFrame({"died": pd.Categorical([True, False, True])})
    dataset = dataset_of(frame, columns={"died": {"categories": [True], "other": "rest"}})
    assert [row["value"] for row in dataset.histogram("died", **EXACT).rows] == [2, 1]


def test_the_last_declared_edge_may_be_infinite(dataset_of):
    edges = [0, 18, np.inf]
    columns = {"age": {"bounds": [0, 100]}, "band": {"from": "age", "edges": edges}}
    plan = [
        {"statistic": "histogram", "column": "band"},
        {"statistic": "histogram", "column": "age", "edges": np.array(edges)},
    ]
    for release in dataset_of({"age": [1, 70, 80]}, columns=columns).plan(plan, **EXACT).releases:
        assert [row["value"] for row in release.rows] == [1, 2]


def test_arrays_that_change_after_they_are_fetched_do_not_reach_the_request(dataset_of):
    ages = np.full(100, 10.0)

    class Meddling:
        def __array__(self, dtype=None, copy=None):
            ages[:] = 90
            return np.full(100, "f")

    dataset = dataset_of({"age": ages, "sex": Meddling()})
    means = [dataset.mean("age", where="sex == f", **EXACT).value for _ in range(2)]
    assert means == pytest.approx([10, 90], abs=0.01)


def test_the_import_is_light_and_pandas_needs_no_pyarrow():
    script = """
import sys
import privet
heavy = {"duckdb", "numpy", "pandas", "polars", "pyarrow", "pyspark", "sklearn", "torch"}
assert not heavy & sys.modules.keys()
sys.modules["pyarrow"] = None
import pandas
frame = pandas.DataFrame({"id": ["a", "a", "b"]})
assert privet.Dataset(frame, privacy_unit="id").check().people == 2
"""
    subprocess.run([sys.executable, "-c", script], check=True)
