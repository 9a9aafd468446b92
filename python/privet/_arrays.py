"""NumPy arrays and pandas series as Arrow columns. This needs no pyarrow."""

import re
import sys
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any

import numpy as np

from ._core import Column
from ._flags import Data
from .errors import InputError

_FORMATS = {
    np.dtype(code): arrow
    for code, arrow in zip(
        ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"], "cCsSiIlLfg", strict=True
    )
}
_TIME_FORMATS = {"s": "tss:", "ms": "tsm:", "us": "tsu:", "ns": "tsn:"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")


def _key(name: str) -> str:
    """The same for all the names that match one declaration."""
    return re.sub(r"[\W_]", "", name.casefold())


class Converter:
    """Converts one column. What can be written to is copied, so later changes do not reach it."""

    def __init__(self, name: str, declarations: Mapping[str, Any]) -> None:
        self._name = name
        self._decimal = declarations.get("decimal", ".")
        self._has_shape = "shape" in declarations["columns"].get(name, ())
        self._is_id = _key(name) == _key(declarations.get("privacy_unit", "row"))

    def column(self, cells: Data) -> Column:
        """Any sequence of cells."""
        library = type(cells).__module__.partition(".")[0]
        if library == "pandas":
            return self._series(sys.modules["pandas"].Series(cells, copy=False))
        if library == "polars" and cells.dtype.is_object():  # Its stream would hold addresses.
            return self._objects(cells.to_list())
        if library == "polars" and len(getattr(cells.dtype, "shape", ())) > 1:
            return self._array(cells.to_numpy())
        if library == "pyarrow" and not hasattr(cells, "__arrow_c_stream__"):
            cells = sys.modules["pyarrow"].chunked_array([cells])
        if hasattr(cells, "__arrow_c_stream__"):
            return Column.of_stream(cells.__arrow_c_stream__())
        if isinstance(cells, list | tuple):
            return self._objects(list(cells))
        if isinstance(cells, np.ma.MaskedArray):
            return self._array(cells.data, np.ma.getmaskarray(cells))
        return self._array(np.asarray(cells))

    def _series(self, series: Data) -> Column:
        pandas, dtype = sys.modules["pandas"], series.dtype
        if isinstance(dtype, pandas.CategoricalDtype) and len(dtype.categories):
            codes, entries = series.array.codes, dtype.categories.to_numpy()
            # Truth values would become codes themselves, and an entry cannot be a code.
            entries = entries.astype(object) if entries.dtype == bool else entries
            return self._array(codes, codes < 0).as_codes_of(self._array(entries))
        if isinstance(dtype, pandas.DatetimeTZDtype):
            return self._array(series.dt.tz_localize(None).to_numpy())
        if isinstance(series.array, pandas.arrays.ArrowExtensionArray):
            return self.column(series.array.__arrow_array__())
        if hasattr(dtype, "numpy_dtype"):  # Nullable: as floats, long IDs would lose digits.
            values = series.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
            return self._array(values, series.isna().to_numpy())
        return self._array(series.to_numpy())

    def _array(self, values: np.ndarray, missing: np.ndarray | None = None) -> Column:
        kind = values.dtype.kind
        if values.shape[1:] == (1,) and not self._has_shape:
            values = values[:, 0]
        if values.ndim == 0 or (values.ndim > 1 and kind not in "biuf") or kind in "cmV":
            raise InputError(
                f"the column '{self._name}' ({values.dtype}, {values.ndim} axes) holds neither a "
                "number, a date or a text in each row, nor an array of numbers"
            )
        if kind in "biuf":
            column = self._numbers(values)
        elif kind == "M":
            column = self._times(values)
            missing = np.isnat(values) | (False if missing is None else missing.ravel())
        else:
            column = self._objects(values.tolist())
        if missing is None or not missing.any():
            return column
        valid = ~missing.reshape(len(missing), -1).any(axis=1)
        return column.with_nulls(np.packbits(valid, bitorder="little").tobytes())

    def _numbers(self, values: np.ndarray) -> Column:
        if values.dtype.kind == "b":
            codes = Column.of_array(values.astype(np.uint8, order="C"), "C")
            return codes if values.ndim > 1 else codes.as_codes_of(self._objects([False, True]))
        dtype = values.dtype.newbyteorder("=")
        dtype = dtype if dtype in _FORMATS else np.dtype(float)
        return Column.of_array(values.astype(dtype, order="C"), _FORMATS[dtype])

    def _times(self, values: np.ndarray) -> Column:
        unit, count = np.datetime_data(values.dtype)
        if unit in "YMWD":
            return Column.of_array(values.astype("M8[D]").astype(np.int32), "tdD")
        unit = unit if unit in _TIME_FORMATS and count == 1 else "s"
        return Column.of_array(values.astype(f"M8[{unit}]").view(np.int64), _TIME_FORMATS[unit])

    def _objects(self, cells: list[Any]) -> Column:
        if not cells or not isinstance(cells[0], np.ndarray | list | tuple):
            if self._is_id:
                self._require_one_spelling(cells)
            return Column.of_objects(cells, self._bytes)
        try:
            rows = np.array(cells)
        except ValueError:
            raise InputError(f"the rows of '{self._name}' are not all of one shape") from None
        return self._array(rows)

    def _require_one_spelling(self, ids: list[Any]) -> None:
        """pandas guesses a type for each stretch of a file, so "007" in one is 7 in the next."""
        kinds = set(map(type, ids))
        numeric = {kind for kind in kinds if issubclass(kind, int | float | np.number)}
        if not numeric or numeric == kinds:
            return
        spellings = {self._text(cell) for cell in {cell for cell in ids if type(cell) in numeric}}
        numbers = {Decimal(text) for text in spellings if _NUMBER.fullmatch(text)}
        others = {cell.strip() for cell in ids if isinstance(cell, str)} - spellings
        if any(_NUMBER.fullmatch(text) and Decimal(text) in numbers for text in others):
            raise InputError(
                f"the column '{self._name}' holds an ID both as a number and as text that is spelt "
                "another way, with zeros in front for instance, so one person would count as two. "
                f"Read it all as text, as with pandas.read_csv(..., dtype={{{self._name!r}: str}})."
            )

    def _bytes(self, cell: object) -> bytes:
        """What a file would hold. A lone surrogate stays invalid, for the scan to name its row."""
        return cell if isinstance(cell, bytes) else self._text(cell).encode(errors="surrogatepass")

    def _text(self, cell: object) -> str:
        if isinstance(cell, Enum):
            return self._text(cell.value)
        if isinstance(cell, bool | np.bool_):
            return "true" if cell else "false"
        if isinstance(cell, float | np.floating | Decimal):
            # 7.0 and 7 are one ID, as they are in a column of floats.
            whole = not isinstance(cell, Decimal) and float(cell).is_integer()
            return str(int(cell)) if whole else str(cell).replace(".", self._decimal)
        if type(cell).__name__ in ("NAType", "NaTType") or (
            isinstance(cell, np.datetime64) and np.isnat(cell)
        ):
            return ""
        # An object's default text holds its address, which would make each row a person.
        has_text = any("__str__" in vars(kind) for kind in type(cell).__mro__[:-1])
        if isinstance(cell, str | int | date) or (has_text and not hasattr(cell, "__len__")):
            return str(cell)
        raise InputError(
            f"the column '{self._name}' holds an object of type {type(cell).__name__}; convert "
            "its cells to numbers, dates or text"
        )
