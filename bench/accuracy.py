"""Error of privet, OpenDP, diffprivlib and PipelineDP on two real tables, at equal guarantees.

Usage: accuracy.py [totals] [quantiles] [close] [clinics]. PRIVET_REAL_DATA names the folder of
adult-train.csv and covid_testing.csv.
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import diffprivlib.tools
import numpy as np
import opendp.prelude as dp
import pandas as pd
import pipeline_dp
import polars as pl
from common import REAL_DATA, print_table, run_json
from numpy.typing import ArrayLike
from pipeline_dp import combiners
from table_peers import opendp_of

dp.enable_features("contrib", "idealized-numerics")

TOTAL_TRIALS = 1000
QUANTILE_TRIALS = 50
MEDIAN_TRIALS = 400
TIED_TRIALS = 2000
CLINIC_TRIALS = 40
CAP = 4
DELTA = 1e-6
LEVELS = {
    "median": [0.5],
    "quartiles": [0.25, 0.5, 0.75],
    "deciles": [level / 10 for level in range(1, 10)],
}

Draw = Callable[[], ArrayLike]


@dataclass
class Column:
    """Values that are clamped and capped already, so that every tool sees the same rows."""

    name: str
    people: np.ndarray
    values: np.ndarray
    bounds: tuple[float, float]
    cap: int


@dataclass
class Task:
    column: Column
    statistic: str
    neighbours: str
    epsilon: float
    trials: int = TOTAL_TRIALS

    @property
    def levels(self) -> list[float]:
        return LEVELS.get(self.statistic, [])

    @property
    def size_is_public(self) -> bool:
        return self.neighbours == "replace-one"

    def truth(self) -> ArrayLike:
        values = self.column.values
        if self.levels:
            return np.quantile(values, self.levels)
        exact: dict[str, Any] = {"count": len, "sum": np.sum, "mean": np.mean, "variance": np.var}
        return float(exact[self.statistic](values))

    def error(self, draws: Sequence[Any]) -> float:
        return float(np.sqrt(np.mean((np.array(draws, float) - self.truth()) ** 2)))

    def least_error(self, ways: Sequence[Draw]) -> str:
        errors = [self.error([draw() for _ in range(self.trials)]) for draw in ways]
        return f"{min(errors):.3g}" if errors else "-"


def read_tests() -> pd.DataFrame:
    return pd.read_csv(REAL_DATA / "covid_testing.csv").sample(frac=1, random_state=1)


def read_columns() -> dict[str, Column]:
    adult = pd.read_csv(REAL_DATA / "adult-train.csv", header=None, usecols=[0, 2])
    tests = read_tests()
    capped = tests.groupby("subject_id").head(CAP)

    def column(
        name: str, people: pd.Series, values: pd.Series, bounds: tuple[float, float]
    ) -> Column:
        cap = CAP if len(set(people)) < len(people) else 1
        return Column(
            name, np.asarray(people), np.clip(np.asarray(values, float), *bounds), bounds, cap
        )

    columns = [
        column("Adult age", adult.index, adult[0], (17.0, 90.0)),
        column("Adult fnlwgt", adult.index, adult[2], (0.0, 1.5e6)),
        column("tests age", tests.index, tests.age, (0.0, 100.0)),
        column("patients age", capped.subject_id, capped.age, (0.0, 100.0)),
    ]
    return {column.name: column for column in columns}


def write_dataset(folder: Path, frame: pd.DataFrame, keys: str, delta: float = 0) -> Path:
    frame.to_csv(folder / "rows.csv", index=False)
    dataset = folder / "rows.toml"
    dataset.write_text(f'source = "rows.csv"\nprivacy_unit = "id"\n{keys}')
    run_json("privet", "init", dataset, "--epsilon", 10_000, "--delta", delta, "--json")
    return dataset


def privet_draws(task: Task) -> list[Any]:
    column = task.column
    with tempfile.TemporaryDirectory() as name:
        dataset = write_dataset(
            Path(name),
            pd.DataFrame({"id": column.people, "x": column.values}),
            f'neighbours = "{task.neighbours}"\npublic_size = {len(set(column.people))}\n'
            f"max_rows = {column.cap}\n[columns]\n"
            f"x = {{ bounds = {list(column.bounds)}, required = true }}\n",
        )

        def release(*words: object) -> dict[str, Any]:
            return run_json("privet", "release", dataset, *words, "--json")

        if task.levels:  # The quantiles of one plan would share, and so coarsen, the grid.
            words = ("quantile", "x", "--q", ",".join(map(str, task.levels)))
            answers = [release(*words, "--epsilon", task.epsilon) for _ in range(task.trials)]
        else:  # With no delta, a plan gives each of its releases an equal part of epsilon.
            plan = Path(name) / "plan.toml"
            one = f'[[release]]\nstatistic = "{task.statistic}"\ncolumn = "x"\n'
            plan.write_text(one * task.trials)
            answers = release("--plan", plan, "--epsilon", task.epsilon * task.trials)["releases"]
    return [[row["value"] for row in answer["rows"]] for answer in answers]


def opendp_draws(task: Task, shifted: bool = False) -> list[Draw]:
    """Quantiles need candidates: both a coarse and a fine list are tried, and the better counts.

    If `shifted`, each trial moves the candidates by a random part of their spacing.
    """
    column = task.column
    values = np.ascontiguousarray(column.values)
    size = len(values) if task.size_is_public else None
    distance = column.cap * (2 if task.size_is_public else 1)

    space = dp.vector_domain(dp.atom_domain(T=float, nan=False), size=size), dp.symmetric_distance()
    if task.levels:
        lower, upper = column.bounds
        whole = int(upper - lower) + 1

        def quantiles(points: int) -> Draw:
            def one(level: float) -> dp.Measurement:
                make = partial(
                    dp.m.make_private_quantile,
                    *space,
                    dp.max_divergence(),
                    list(np.linspace(lower, upper, points)),
                    level,
                )
                return make(make(1.0).map(distance) * len(task.levels) / task.epsilon)

            each = [one(level) for level in task.levels]
            reach = (upper - lower) / (points - 1) / 2 if shifted else 0
            random = np.random.default_rng()

            def draw() -> ArrayLike:
                offset = random.uniform(-reach, reach)
                return sorted(measure(values - offset) + offset for measure in each)

            return draw

        return [quantiles(whole), quantiles(1001)] if whole < 1001 else [quantiles(10_001)]
    clamped = space >> dp.t.then_clamp(column.bounds)
    if task.statistic in ("count", "sum") or task.size_is_public:
        exact = {
            "count": dp.t.then_count,
            "sum": dp.t.then_sum,
            "mean": dp.t.then_mean,
            "variance": lambda: dp.t.then_variance(ddof=0),
        }[task.statistic]()
        stage = clamped >> exact
        total = stage(values)
        scale = dp.binary_search_param(
            lambda s: stage >> dp.m.then_laplace(s), distance, task.epsilon
        )
        noise = dp.m.make_laplace(stage.output_domain, stage.output_metric, scale)
        return [lambda: noise(total)]
    if task.statistic == "variance":
        return []  # It needs a public size.
    frame = pl.LazyFrame({"x": values})
    context = dp.Context.compositor(
        data=frame,
        privacy_unit=dp.unit_of(contributions=column.cap),
        privacy_loss=dp.loss_of(epsilon=task.epsilon),
        split_evenly_over=1,
        margins=[dp.polars.Margin(max_length=50_000)],
    )
    mean = context.query().select(opendp_of("x").mean(column.bounds)).resolve()
    return [lambda: mean(frame).collect().item()]


def diffprivlib_draws(task: Task) -> list[Draw]:
    if not task.size_is_public:
        return []
    settings = {"epsilon": task.epsilon, "bounds": task.column.bounds}
    values = task.column.values

    def draw() -> ArrayLike:
        accountant = diffprivlib.BudgetAccountant()
        if task.levels:
            return np.sort(
                diffprivlib.tools.quantile(values, task.levels, accountant=accountant, **settings),
                axis=None,
            )
        tool = getattr(diffprivlib.tools, task.statistic.replace("variance", "var"))
        return float(tool(values, accountant=accountant, **settings))

    return [draw]


def pipeline_draws(task: Task) -> list[Draw]:
    """Its own combiners add the rows up once, and then draw the noise for each trial."""
    if task.size_is_public:
        return []
    metrics = [pipeline_dp.Metrics.PERCENTILE(100 * level) for level in task.levels]
    lower, upper = (None, None) if task.statistic == "count" else task.column.bounds
    parameters = pipeline_dp.AggregateParams(
        metrics=metrics or [getattr(pipeline_dp.Metrics, task.statistic.upper())],
        max_partitions_contributed=1,
        max_contributions_per_partition=task.column.cap,
        min_value=lower,
        max_value=upper,
    )
    accountant = pipeline_dp.NaiveBudgetAccountant(task.epsilon, 0)
    combiner = combiners.create_compound_combiner(parameters, accountant)
    accountant.compute_budgets()
    totals = combiner.create_accumulator(task.column.values.tolist())
    return [lambda: list(combiner.compute_metrics(totals))]


def error_row(task: Task) -> list[str]:
    errors = [f"{task.error(privet_draws(task)):.3g}"]
    for peer in (opendp_draws, diffprivlib_draws, pipeline_draws):
        errors.append(task.least_error(peer(task)))
    return [task.column.name, task.statistic, task.neighbours, f"{task.epsilon:g}", *errors]


def print_errors(tasks: Sequence[Task]) -> None:
    tools = ["privet", "OpenDP", "diffprivlib", "PipelineDP"]
    print_table(["column", "statistic", "neighbours", "epsilon", *tools], map(error_row, tasks))


def totals() -> None:
    columns = read_columns()
    statistics = ["count", "sum", "mean", "variance"]
    print_errors(
        [
            Task(columns[name], statistic, "add-remove", 1)
            for name in ("Adult age", "patients age")
            for statistic in statistics
        ]
        + [
            Task(columns[name], statistic, "replace-one", 1)
            for name in ("Adult age", "tests age")
            for statistic in statistics[1:]
        ]
    )


def quantiles() -> None:
    columns = read_columns()
    settings = [
        ("Adult age", "add-remove", 0.1),
        ("Adult fnlwgt", "add-remove", 0.1),
        ("patients age", "add-remove", 1),
        ("Adult fnlwgt", "replace-one", 0.1),
        ("tests age", "replace-one", 0.25),
    ]
    print_errors(
        [
            Task(columns[name], levels, neighbours, epsilon, QUANTILE_TRIALS)
            for name, neighbours, epsilon in settings
            for levels in LEVELS
        ]
    )


def close() -> None:
    """The quantiles that a few trials cannot settle."""
    columns = read_columns()
    medians = [
        Task(columns["Adult fnlwgt"], "median", neighbours, 0.1, MEDIAN_TRIALS)
        for neighbours in ("add-remove", "replace-one")
    ]
    print_errors(
        [*medians, Task(columns["patients age"], "quartiles", "add-remove", 1, TIED_TRIALS)]
    )
    print_table(
        ["neighbours", "OpenDP's median, shifted"],
        [[task.neighbours, task.least_error(opendp_draws(task, shifted=True))] for task in medians],
    )


def pipeline_clinics(
    visits: Sequence[tuple[int, str, float]],
    groups: int,
    metric: pipeline_dp.aggregate_params.Metric,
    **settings: object,
) -> int:
    accountant = pipeline_dp.NaiveBudgetAccountant(1, DELTA)
    rows = pipeline_dp.DPEngine(accountant, pipeline_dp.LocalBackend()).aggregate(
        visits,
        pipeline_dp.AggregateParams(
            [metric],
            max_partitions_contributed=groups,
            max_contributions_per_partition=1,
            **settings,
        ),
        pipeline_dp.DataExtractors(
            privacy_id_extractor=lambda row: row[0],
            partition_extractor=lambda row: row[1],
            value_extractor=lambda row: row[2],
        ),
    )
    accountant.compute_budgets()
    return len(list(rows))


def clinics_row(statistic: str, groups: int) -> list[object]:
    """Clinics that get a value, where a patient has one test in each of up to `groups` of them."""
    tests = (
        read_tests()
        .drop_duplicates(["subject_id", "clinic_name"])
        .groupby("subject_id")
        .head(groups)
    )
    frame = pd.DataFrame({"id": tests.subject_id, "clinic": tests.clinic_name, "x": tests.age})
    is_mean = statistic == "mean age"

    with tempfile.TemporaryDirectory() as name:
        dataset = write_dataset(
            Path(name),
            frame,
            f"max_rows = {groups}\n[columns]\n"
            'clinic = { type = "text" }\nx = { bounds = [0, 100] }\n',
            1e-3,
        )
        words = ["mean", "x"] if is_mean else ["count", "--units"]
        words += ["--by", "clinic", "--epsilon", "1", "--delta", str(DELTA), "--json"]
        ours = [
            len(run_json("privet", "release", dataset, *words)["rows"])
            for _ in range(CLINIC_TRIALS)
        ]

    lazy = pl.LazyFrame({"clinic": frame.clinic.tolist(), "x": frame.x.tolist()})
    context = dp.Context.compositor(
        data=lazy,
        privacy_unit=dp.unit_of(
            contributions=[
                dp.polars.Bound(per_group=groups),
                dp.polars.Bound(by=["clinic"], per_group=1, num_groups=groups),
            ]
        ),
        privacy_loss=dp.loss_of(epsilon=1.0, delta=DELTA),
        split_evenly_over=1,
        margins=[
            dp.polars.Margin(max_length=50_000),
            dp.polars.Margin(by=["clinic"], max_groups=1000),
        ],
    )
    wanted = [dp.len(signed=True), *([opendp_of("x").sum((0.0, 100.0))] if is_mean else [])]
    measure = context.query().group_by("clinic").agg(*wanted).resolve()
    opendp = [len(measure(lazy).collect()) for _ in range(CLINIC_TRIALS)]

    visits = list(frame.itertuples(index=False))
    metric = pipeline_dp.Metrics.MEAN if is_mean else pipeline_dp.Metrics.PRIVACY_ID_COUNT
    settings = (
        {"min_value": 0, "max_value": 100} if is_mean else {"post_aggregation_thresholding": True}
    )
    pipeline = [
        pipeline_clinics(visits, groups, metric, **settings) for _ in range(CLINIC_TRIALS // 10)
    ]
    return [statistic, groups, *(f"{np.mean(kept):.1f}" for kept in (ours, opendp, pipeline))]


def clinics() -> None:
    print_table(
        ["statistic", "clinics a patient", "privet", "OpenDP", "PipelineDP"],
        [
            clinics_row(statistic, groups)
            for statistic in ("patients", "mean age")
            for groups in (1, 3)
        ],
    )


if __name__ == "__main__":
    if not REAL_DATA.is_dir():
        raise SystemExit("set PRIVET_REAL_DATA to the folder of the two real tables")
    parts = {part.__name__: part for part in (totals, quantiles, close, clinics)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
