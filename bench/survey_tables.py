"""The survey's features that read tables. Every peer reads the same file, diffprivlib by Polars."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import claims
import diffprivlib.tools
import numpy as np
import opendp.prelude as dp
import polars as pl
import survey
from claims import AREAS, PAYERS, WIDE_COLUMNS, claims_file, claims_glob, labs_file
from features import Call, Feature, Job, flags, with_budget
from table_peers import duckdb_rows, opendp_of, opendp_query, scan

import privet

ROWS = (2_003, 200_003, 2_000_003)
GROUPS = tuple(AREAS * claims.items(rows) for rows in ROWS)
WIDE_ROWS = (211, 2_003, 20_011)
FILES = (11, 201, 2_011)
PLANNED = WIDE_COLUMNS[:301]
AMOUNTS = (0.0, 5000.0)
CANDIDATES = [float(amount) for amount in range(0, 5001, 5)]
EDGES = [0, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000]
CAP = 4
DELTA = 1e-9

OPENDP = "OpenDP", "opendp.prelude, polars"
DIFFPRIVLIB = "diffprivlib", "diffprivlib.tools, polars"
EITHER = "diffprivlib or OpenDP", DIFFPRIVLIB[1]  # Whichever is faster at that size.
DUCKDB = "DuckDB, not private", "duckdb"

Peer = Callable[[Path], object]


def declare(folder: Path, table: Path, unit: str, columns: Mapping[str, Any]) -> Path:
    lines = [f'source = "{table}"', f'privacy_unit = "{unit}"', "[columns]"]
    for name, keys in columns.items():
        lines += [f"{name}.{key} = {json.dumps(value)}" for key, value in keys.items()]
    path = folder / "dataset.toml"
    path.write_text("\n".join(lines))
    return path


def release(dataset: Path, peer: Call | None, *what: str, **keys: object) -> Job:
    keywords: dict[str, Any] = {"epsilon": 1, **keys}
    words = ["release", dataset, *what, *flags(keywords)]
    return Job(words, partial(with_budget(dataset).release, *what, **keywords), peer)


def statistic(
    name: str,
    what: str,
    tool: tuple[str, str],
    peer: Peer | Sequence[Peer],
    *,
    suffix: str = "csv",
    unit: str = "row",
    **keys: object,
) -> Feature:
    def prepare(rows: int, folder: Path) -> Job:
        table = claims_file(rows, suffix)
        dataset = declare(folder, table, unit, claims.claim_columns(rows))
        fastest = peer if callable(peer) else peer[ROWS.index(rows)]
        return release(dataset, partial(fastest, table), *what.split(), **keys)

    return Feature(name, *tool, "rows", ROWS, prepare)


def duckdb(query: str) -> Peer:
    return lambda table: duckdb_rows(query.format(f"'{table}'"))


def diffprivlib_of(tool: str, column: str, where: pl.Expr | bool = True, **keys: object) -> Peer:
    def run(table: Path) -> object:
        values = scan(table).filter(where).select(column).drop_nulls().collect().to_series()
        return getattr(diffprivlib.tools, tool)(values.to_numpy(), **keys)

    return run


def opendp(*wanted: pl.Expr, by: tuple[str, ...] = (), unit: str = "row") -> Peer:
    """With public keys, which OpenDP takes from the data at no cost."""

    def run(table: Path) -> object:
        groups = len(PAYERS) if by else 1
        margin = dp.polars.Margin(
            list(by), invariant="keys", max_length=ROWS[-1], max_groups=groups
        )
        query = opendp_query(table, unit, margin)
        if unit != "row":  # Truncation takes away the claim that the keys are public.
            query = query.truncate_per_group(CAP).group_by(*by).agg(*wanted)
            return query.with_keys(pl.LazyFrame({"payer": PAYERS})).release().collect()
        query = query.group_by(*by).agg(*wanted) if by else query.select(*wanted)
        return query.release().collect()

    return run


def opendp_providers(table: Path) -> object:
    query = opendp_query(table, "row", dp.polars.Margin(max_length=ROWS[-1]), DELTA)
    return query.group_by("provider").agg(dp.len(signed=True)).release().collect()


def quantile_peers(levels: list[float], opendp_from: int, by: tuple[str, ...] = ()) -> list[Peer]:
    def by_diffprivlib(table: Path) -> object:
        frame = scan(table).select("amount", *by).drop_nulls().collect()
        return [
            diffprivlib.tools.quantile(group["amount"].to_numpy(), levels, bounds=AMOUNTS)
            for group in (frame.partition_by(by) if by else [frame])
        ]

    each = (opendp_of("amount").quantile(q, CANDIDATES).alias(str(q)) for q in levels)
    by_opendp = opendp(*each, by=by)
    return [by_opendp if rows >= opendp_from else by_diffprivlib for rows in ROWS]


def diffprivlib_payers(table: Path) -> object:
    codes = scan(table).select(pl.col("payer").cast(pl.Enum(PAYERS)).to_physical()).collect()
    count = len(PAYERS)
    return diffprivlib.tools.histogram(codes.to_series().to_numpy(), bins=count, range=(0, count))


def template(rows: int, _: Path) -> Job:
    table = claims_file(rows)
    peer = partial(duckdb("DESCRIBE FROM {}"), table)
    return Job(["template", table], partial(privet.template, table), peer)


def check(rows: int, folder: Path) -> Job:
    table, columns = claims_file(rows), claims.claim_columns(rows)
    dataset = declare(folder, table, "member", columns)
    counts = ", ".join(f"count({name}) AS {name}" for name in columns)
    peer = duckdb(
        f"SELECT n, count(*), sum(COLUMNS(* EXCLUDE n)) "
        f"FROM (SELECT count(*) AS n, {counts} FROM {{}} GROUP BY member) GROUP BY n"
    )
    return Job(["check", dataset], privet.Dataset(dataset).check, partial(peer, table))


def many_groups(out: str | None, groups: int, folder: Path) -> Job:
    rows = ROWS[GROUPS.index(groups)]
    table = claims_file(rows)
    dataset = declare(folder, table, "row", claims.claim_columns(rows))

    def peer() -> object:
        keys, bins = scan(table).select("area", "item").collect(), (AREAS, groups // AREAS)
        counts, *_ = diffprivlib.tools.histogram2d(
            *keys.to_numpy().T, bins=bins, range=[(0, count) for count in bins]
        )
        area, item = np.indices(bins).reshape(2, -1)
        frame = pl.DataFrame({"area": area, "item": item, "value": counts.ravel()})
        return frame.write_csv(folder / "peer.csv") if out else frame.write_csv()

    keys = {"by": ["area", "item"]} | ({"out": folder / out} if out else {})
    return release(dataset, peer if groups < GROUPS[-1] else None, "count", **keys)


def declare_labs(folder: Path, table: Path) -> Path:
    columns = {name: {"bounds": [0, 200]} for name in WIDE_COLUMNS}
    return declare(folder, table, "row", {"payer": {"categories": PAYERS}, **columns})


def wide_plan(rows: int, folder: Path) -> Job:
    table, plan = labs_file(rows), folder / "plan.toml"
    plan.write_text("".join(f'[[release]]\nstatistic="mean"\ncolumn="{n}"\n' for n in PLANNED))

    def peer() -> object:
        values = scan(table).select(PLANNED).collect().to_numpy()
        return diffprivlib.tools.mean(values, axis=0, bounds=(0, 200))

    return release(declare_labs(folder, table), peer, plan=plan)


def two_of_many(suffix: str, rows: int, folder: Path) -> Job:
    table = labs_file(rows, suffix)
    peer = diffprivlib_of("mean", "lab_700", pl.col("payer") == "Medicaid", bounds=(0, 200))
    dataset = declare_labs(folder, table)
    return release(dataset, partial(peer, table), "mean", "lab_700", where="payer == Medicaid")


def many_files(suffix: str, files: int, folder: Path) -> Job:
    table = claims_glob(files, suffix)
    dataset = declare(folder, table, "row", {"amount": {"bounds": AMOUNTS}})
    return release(dataset, partial(MEAN, table), "mean", "amount")


MEAN = diffprivlib_of("mean", "amount", bounds=AMOUNTS)
OPENDP_MEAN = opendp_of("amount").mean(AMOUNTS)
QUARTILES = [0.25, 0.5, 0.75]
DECILES = [level / 10 for level in range(1, 10)]
FEATURES = [
    Feature("template", *DUCKDB, "rows", ROWS, template),
    Feature("check", *DUCKDB, "rows", ROWS, check),
    statistic("count by payer", "count", DIFFPRIVLIB, diffprivlib_payers, by="payer"),
    statistic(
        "sum, filtered",
        "sum amount",
        DIFFPRIVLIB,
        diffprivlib_of("sum", "amount", pl.col("days") >= 3, bounds=AMOUNTS),
        where="days >= 3",
    ),
    statistic("mean", "mean amount", DIFFPRIVLIB, MEAN),
    statistic(
        "proportion",
        "proportion payer",
        DIFFPRIVLIB,
        lambda table: diffprivlib.tools.mean(
            scan(table).select(pl.col("payer") == "Veterans").collect().to_numpy(), bounds=(0, 1)
        ),
        of="Veterans",
    ),
    statistic("stddev", "stddev days", DIFFPRIVLIB, diffprivlib_of("std", "days", bounds=(0, 60))),
    statistic(
        "histogram",
        "histogram amount",
        DIFFPRIVLIB,
        diffprivlib_of("histogram", "amount", bins=np.array(EDGES), range=AMOUNTS),
        edges=EDGES,
    ),
    statistic("median", "median amount", EITHER, quantile_peers([0.5], ROWS[2])),
    statistic("deciles", "quantile amount", EITHER, quantile_peers(DECILES, ROWS[1]), q=DECILES),
    statistic(
        "quartiles by payer",
        "quantile amount",
        EITHER,
        quantile_peers(QUARTILES, ROWS[2], by=("payer",)),
        q=QUARTILES,
        by="payer",
    ),
    statistic(
        "distinct", "distinct provider", OPENDP, opendp(opendp_of("provider").n_unique(signed=True))
    ),
    statistic("bought bounds", "mean paid", DUCKDB, duckdb("SELECT avg(paid) FROM {}")),
    statistic("text keys", "count", OPENDP, opendp_providers, by="provider", delta=DELTA),
    statistic(
        "per person",
        "mean amount",
        OPENDP,
        opendp(OPENDP_MEAN, by=("payer",), unit="member"),
        unit="member",
        by="payer",
        max_rows=CAP,
    ),
    statistic(
        "per person, bought cap",
        "sum amount",
        DUCKDB,
        duckdb("SELECT sum(total) FROM (SELECT sum(amount) AS total FROM {} GROUP BY member)"),
        unit="member",
    ),
    statistic("gzipped CSV", "mean amount", DIFFPRIVLIB, MEAN, suffix="csv.gz"),
    statistic("one row group", "mean amount", DIFFPRIVLIB, MEAN, suffix="parquet"),
    Feature("many groups, printed", *DIFFPRIVLIB, "groups", GROUPS, partial(many_groups, None)),
    Feature("many groups, --out", *DIFFPRIVLIB, "groups", GROUPS, partial(many_groups, "out.csv")),
    Feature("plan of 301 means", *DIFFPRIVLIB, "rows", WIDE_ROWS, wide_plan),
    *(
        Feature(name.format(kind), *DIFFPRIVLIB, unit, sizes, partial(prepare, kind.lower()))
        for name, unit, sizes, prepare in [
            ("2 of 1,004 columns, {}", "rows", WIDE_ROWS, two_of_many),
            ("small {} files", "files", FILES, many_files),
        ]
        for kind in ("CSV", "Parquet")
    ),
]

if __name__ == "__main__":
    survey.main(FEATURES)
