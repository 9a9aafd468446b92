"""Each library's frames as a source. A library is never imported here: its frame brings it."""

import os
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from . import _core
from ._core import Frame
from ._flags import Data
from .errors import Error, InputError

T = TypeVar("T")


def is_a(data: Data, module: str, *classes: str) -> bool:
    """isinstance, without the slow import of a module that the program does not use."""
    library = sys.modules.get(module)
    return library is not None and isinstance(data, tuple(getattr(library, c) for c in classes))


def _stream(data: Data) -> Frame:
    return Frame.of_stream(data.__arrow_c_stream__())


def _discreetly(call: Callable[[], T]) -> T:
    """Errors end up in logs, and those of other libraries quote cells."""
    try:
        return call()
    except (Error, MemoryError):
        raise
    except Exception as error:
        if str(error) == "Query interrupted":  # What DuckDB makes of a Ctrl-C.
            raise KeyboardInterrupt from None
        kind = f"{type(error).__module__}.{type(error).__name__}".removeprefix("builtins.")
    raise InputError(  # Outside the handler, so that the first is not kept as its context.
        f"reading the frame raised {kind}. Nothing was charged. Its message may quote a cell, so "
        "it is left out: evaluate the frame yourself to see it."
    )


def _require_rows(frame: Frame) -> Frame:
    """For what may stand on a stream that is used up, which looks just like an empty one."""
    if frame.rows == 0:
        raise InputError(
            "the query or stream gave no rows. A stream can be read only once: if it has been, "
            "make it again, or give a table in its place. Nothing was charged."
        )
    return frame


class Reader:
    """One request's view of a frame. The C++ asks for its names, and then for some columns."""

    def __init__(self, data: Data, declarations: Mapping[str, Any]) -> None:
        self.data = data
        self.declarations = declarations

    def names(self) -> list[str]:
        return _discreetly(lambda: [str(name) for name in self._names()])

    def fetch(self, places: list[int]) -> Frame:
        return _discreetly(lambda: self._fetch(places))

    def _names(self) -> Sequence[Any]:
        raise NotImplementedError

    def _fetch(self, places: list[int]) -> Frame:
        raise NotImplementedError

    def _frame(self, rows: int, columns: Sequence[tuple[Any, Any]]) -> Frame:
        from ._arrays import Converter

        made = [Converter(str(name), self.declarations).column(cells) for name, cells in columns]
        return Frame(rows, made)


class Pandas(Reader):
    """The named levels of the index count as columns, since the ID is often there."""

    def _names(self) -> Sequence[Any]:
        # Rows that are then sorted in place stay as they are.
        self.data = self.data.copy(deep=False)
        names = list(self.data.columns)
        self._levels = [n for n in self.data.index.names if n is not None and n not in names]
        return names + self._levels

    def _fetch(self, places: list[int]) -> Frame:
        width, index = self.data.shape[1], self.data.index
        picked = [
            self.data.iloc[:, at]
            if at < width
            else index.get_level_values(self._levels[at - width])
            for at in places
        ]
        return self._frame(len(index), [(column.name, column) for column in picked])


class Polars(Reader):
    def _names(self) -> Sequence[Any]:
        self.data = self.data.clone()
        return list(self.data.columns)

    def _fetch(self, places: list[int]) -> Frame:
        picked = [self.data.to_series(at) for at in places]
        return self._frame(self.data.height, [(column.name, column) for column in picked])


class LazyPolars(Reader):
    def _names(self) -> Sequence[Any]:
        return list(self.data.collect_schema())

    def _fetch(self, places: list[int]) -> Frame:
        polars = sys.modules["polars"]
        if not places:
            return _require_rows(Frame(self.data.select(polars.len()).collect().item(), []))
        table = self.data.select(polars.nth(places)).collect()
        return _require_rows(self._frame(table.height, [(c.name, c) for c in table.iter_columns()]))


class ArrowTable(Reader):
    def _names(self) -> Sequence[Any]:
        return list(self.data.schema.names)

    def _fetch(self, places: list[int]) -> Frame:
        return _stream(self.data.select(places)) if places else Frame(self.data.num_rows, [])


class ArrowDataset(ArrowTable):
    def _fetch(self, places: list[int]) -> Frame:
        names = self._names()
        return _require_rows(_stream(self.data.to_table(columns=[names[at] for at in places])))


class DuckDb(Reader):
    # A connection runs one query at a time, and a relation does not say which is its own.
    _turn = threading.RLock()

    def _names(self) -> Sequence[Any]:
        with self._turn:
            return list(self.data.columns)

    def _fetch(self, places: list[int]) -> Frame:
        with self._turn:
            if not places:
                return _require_rows(Frame(self.data.aggregate("count(*)").fetchall()[0][0], []))
            picked = ", ".join(f"#{at + 1}" for at in places)
            return _require_rows(_stream(self.data.project(picked)))


class Stored(Reader):
    """What a stream gave when it was read, once."""

    def _names(self) -> Sequence[Any]:
        return list(self.data.names)

    def _fetch(self, places: list[int]) -> Frame:
        columns = self.data.columns
        return Frame(self.data.rows, [columns[at] for at in places])


class Columns(Reader):
    """A dict of arrays, or an array."""

    def _names(self) -> Sequence[Any]:
        named = self.data if isinstance(self.data, Mapping) else self._named(self.data)
        self._arrays, self._keys = named, list(named)
        return self._keys

    def _fetch(self, places: list[int]) -> Frame:
        picked = [(self._keys[at], self._arrays[self._keys[at]]) for at in places]
        first = picked[0][1] if picked else next(iter(self._arrays.values()), ())
        return self._frame(len(first), picked)

    def _named(self, data: Data) -> Mapping[str, Any]:
        import numpy

        array = numpy.array(data, object) if isinstance(data, list | tuple) else data
        array = array if isinstance(array, numpy.ma.MaskedArray) else numpy.asarray(array)
        if array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        declared = {n: c for n, c in self.declarations["columns"].items() if "from" not in c}
        names = list(self.declarations.get("header") or declared)
        if len(names) == 1 and (array.ndim == 1 or "shape" in declared.get(names[0], ())):
            return {names[0]: array.tolist() if array.dtype == object else array}
        if array.ndim != 2 or array.shape[1] != len(names):
            raise InputError(
                f"an array with rows of shape {list(array.shape[1:])} does not hold the "
                f"{len(names)} columns that are named ({', '.join(names[:20])}). Name all its "
                "columns with `header`, or give a dict of arrays."
            )
        return {name: array[:, at] for at, name in enumerate(names)}


def is_file(data: Data) -> bool:
    """Whether it is what the key `source` takes: a path, a list of them or one for each column."""
    named = list(data.values()) if isinstance(data, Mapping) else data
    paths = named if isinstance(named, list | tuple) else [named]
    return bool(paths) and all(isinstance(path, str | os.PathLike) for path in paths)


def _is_spark(data: Data) -> bool:
    return any(kind.__module__.startswith("pyspark.") for kind in type(data).__mro__)


def _reader_for(data: Data) -> type[Reader] | None:
    libraries: list[tuple[type[Reader], str, list[str]]] = [
        (Pandas, "pandas", ["DataFrame"]),
        (Polars, "polars", ["DataFrame"]),
        (LazyPolars, "polars", ["LazyFrame"]),
        (ArrowTable, "pyarrow", ["Table", "RecordBatch"]),
        (ArrowDataset, "pyarrow.dataset", ["Dataset"]),
        (DuckDb, "duckdb", ["DuckDBPyRelation"]),
    ]
    for reader, module, classes in libraries:
        if is_a(data, module, *classes):
            return reader
    if isinstance(data, Frame):
        return Stored
    is_array = hasattr(data, "__array__") and not hasattr(data, "__arrow_c_stream__")
    return Columns if is_array or isinstance(data, Mapping | list | tuple) else None


def reusable(data: Data) -> Data:
    """The frame itself, or all the rows of a stream that might not give them a second time."""
    if _is_spark(data) or _reader_for(data):
        return data
    if is_a(data, "pyarrow.dataset", "Scanner"):
        data = _discreetly(data.to_reader)
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(
            f"cannot read a {type(data).__name__}. Give a path, a data frame, an array, a dict of "
            "arrays or anything with __arrow_c_stream__."
        )
    return _require_rows(_discreetly(lambda: _stream(data)))


def names_of(data: Data) -> list[str]:
    """The names of a frame's columns. No row is read."""
    if _is_spark(data):
        return list(data.columns)
    reader = _reader_for(data)
    if reader is None:
        raise InputError(f"cannot name the columns of a {type(data).__name__} without reading it")
    return reader(data, {"columns": {}}).names()


def source_of(data: Data, declarations: Mapping[str, Any]) -> _core.Source:
    """A source for one request. `declarations` name the columns of a bare array."""
    if _is_spark(data):
        from .spark import source_of as spark_source

        source: _core.Source = spark_source(data)
        return source
    data = reusable(data)
    return _core.source_of((_reader_for(data) or Stored)(data, declarations))
