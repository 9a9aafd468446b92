"""What the calls give back: the JSON of the command line, which prints and draws itself."""

from __future__ import annotations

import base64
import html
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._flags import Json
from .errors import InputError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Amount(NamedTuple):
    """An amount of privacy budget."""

    epsilon: float
    delta: float


class Answer(Mapping[str, Any]):
    """The answer of a command.

    `json` is what `--json` prints. Its keys serve as items and as attributes: `answer["epsilon"]`,
    `answer.epsilon`. Printing gives the text of the command line.
    """

    def __init__(self, json: dict[str, Any], text: str) -> None:
        self.json = json
        self._text = text

    def __getitem__(self, key: str) -> Json:
        return self.json[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.json)

    def __len__(self) -> int:
        return len(self.json)

    def __getattr__(self, key: str) -> Json:
        found = vars(self).get("json", {})  # Absent while it is being unpickled.
        if key not in found:
            raise AttributeError(f"this answer has no '{key}'; it has {', '.join(found)}")
        return float("inf") if key.startswith("epsilon") and found[key] == "inf" else found[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    @property
    def replayed(self) -> bool:
        """Whether this is the stored answer of an earlier request of its name, and so was free."""
        return bool(self.json.get("replayed"))

    def _repr_html_(self) -> str:
        return f'<pre style="max-height:45em;overflow:auto">{html.escape(repr(self))}</pre>'


class _Drawn(Answer):
    def to_svg(self) -> str:
        """The chart of the values and their intervals, as `plot=` writes it."""
        return _core.release_plot(self._drawn_json())

    def _require_values(self) -> None:
        if self.json.get("dry_run"):
            raise InputError("a dry run has no values, only the noise that they would get")

    def _drawn_json(self) -> str:
        self._require_values()
        return json.dumps(self.json)

    def _repr_html_(self) -> str:
        if self.json.get("dry_run"):
            return super()._repr_html_()
        # As an image its styles stay out of the notebook, and nothing in it can run.
        chart = base64.b64encode(self.to_svg().encode()).decode()
        image = (
            f'<img alt="The values and their intervals" src="data:image/svg+xml;base64,{chart}">'
        )
        return super()._repr_html_() + image


class Release(_Drawn):
    """One statistic. `rows` has a key, a value and a 95% interval for each group."""

    @property
    def value(self) -> float:
        """The noisy value of a release that has one row."""
        return self._only("value")

    @property
    def low(self) -> float:
        """The lower end of its 95% interval."""
        return self._only("low")

    @property
    def high(self) -> float:
        """The upper end of its 95% interval."""
        return self._only("high")

    def __float__(self) -> float:
        return self.value

    def to_numpy(self, *, counts: bool = False) -> dict[str, Any]:
        """An array for each column of the table: the keys, then value, low and high.

        `counts` adds the noisy count behind a mean or a variance, as it does for the frames.
        """
        import numpy

        table = _core.table_of(self._drawn_json())
        if not counts and "count" not in self.json["keys"]:
            table.pop("count", None)
        columns = table.items()
        return {n: numpy.array(x, str) if isinstance(x, list) else x for n, x in columns}

    def to_pandas(self, *, counts: bool = False) -> pandas.DataFrame:
        """The table as a pandas frame."""
        import pandas

        return pandas.DataFrame(self.to_numpy(counts=counts))

    def to_polars(self, *, counts: bool = False) -> polars.DataFrame:
        """The table as a Polars frame."""
        import polars

        return polars.DataFrame(self.to_numpy(counts=counts))

    def to_arrow(self, *, counts: bool = False) -> pyarrow.Table:
        """The table as a pyarrow table."""
        import pyarrow

        return pyarrow.table(self.to_numpy(counts=counts))

    def _only(self, field: str) -> float:
        self._require_values()
        rows = self.json["rows"]
        if len(rows) != 1:
            raise InputError(f"this release has {len(rows)} rows, not one; use rows or to_pandas()")
        return float(rows[0][field])


class Plan(_Drawn):
    """Several statistics that were one charge."""

    @property
    def releases(self) -> list[Release]:
        """Each of them, in the order of the plan."""
        return [Release(r, _core.release_text(json.dumps(r))) for r in self.json["releases"]]

    @property
    def named(self) -> dict[str, Release]:
        """The same by name."""
        return {release["name"]: release for release in self.releases}


class Budget(Answer):
    """The state of a ledger. It is for the curator: `entries` says who asked for what, and when."""

    @property
    def total(self) -> Amount:
        """The guarantee for all that is ever released under the ledger."""
        return self._amount("total")

    @property
    def spent(self) -> Amount:
        """What its entries have used."""
        return self._amount("spent")

    @property
    def remaining(self) -> Amount:
        """The largest request that still fits."""
        return self._amount("remaining")

    def _amount(self, key: str) -> Amount:
        return Amount(float(self.json[key]["epsilon"]), float(self.json[key]["delta"]))


class _Page(Answer):
    def to_html(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        style = "width:100%;height:45em;border:0;background:white"
        page = html.escape(self.to_html())
        return f'<iframe sandbox title="privet" style="{style}" srcdoc="{page}"></iframe>'


class Report(_Page):
    """The public record of a ledger."""

    def __init__(self, json: dict[str, Any], text: str, title: str | None) -> None:
        super().__init__(json, text)
        self._title = title

    def to_html(self) -> str:
        """The whole page."""
        return _core.record_page(json.dumps(self.json), self._title)


class Audit(_Page):
    """What an audit found. It is exact, so it is not for publication. See its `verdict`."""

    def to_html(self) -> str:
        """The whole page."""
        return _core.audit_page(json.dumps(self.json))
