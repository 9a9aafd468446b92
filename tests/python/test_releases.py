"""Statistics, plans and the ledger, and their agreement with the command line."""

import base64
import datetime
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import privet

DATASET_FILE = """
source = "visits.csv"
privacy_unit = "id"
max_rows = 2
[columns]
age = { bounds = [0, 100] }
sex = { categories = ["f", "m"] }
"""
PLAN = [
    {"statistic": "count", "by": ["sex"], "name": "rows"},
    {"statistic": "quantile", "column": "age", "q": np.array([0.25, 0.75]), "weight": 2},
]


def program(*arguments):
    command = [sys.executable, "-m", "privet", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


@pytest.fixture
def on_file(frame):
    frame.to_csv("visits.csv", index=False)
    Path("visits.toml").write_text(DATASET_FILE)
    dataset = privet.Dataset("visits.toml")
    dataset.init(epsilon=3, delta=1e-6)
    return dataset


def test_every_statistic_gives_its_value(frame, dataset_of):
    exact = {"epsilon": 1e9}
    visits = dataset_of(frame, privacy_unit="id", max_rows=2)
    age = frame["age"]
    found = [
        (visits.count(**exact), 2000),
        (visits.count(units=True, **exact), 1000),
        (
            visits.count(where=["age >= 18", "sex == f"], **exact),
            sum((age >= 18) & (frame.sex == "f")),
        ),
        (visits.sum("age", **exact), age.sum()),
        (visits.mean("age", **exact), age.mean()),
        (visits.mean("age", denominator=1000, **exact), 2 * age.mean()),
        (visits.proportion("sex", of="m", **exact), (frame.sex == "m").mean()),
        (visits.variance("age", **exact), age.var(ddof=0)),
        (visits.stddev("age", **exact), age.std(ddof=0)),
        (visits.distinct("sex", **exact), 2),
    ]
    assert [float(release) for release, _ in found] == pytest.approx([x for _, x in found], 1e-4)
    assert visits.median("age", **exact).value == pytest.approx(age.median(), abs=1)
    quartiles = visits.quantile("age", [0.25, 0.75], **exact).to_numpy()
    assert quartiles["value"] == pytest.approx(age.quantile([0.25, 0.75]).values, abs=1)
    bins = visits.histogram("age", edges=[0, 50, 100], **exact).to_numpy()
    assert list(bins["value"]) == [sum(age < 50), sum(age >= 50)]


def test_an_answer_is_that_of_the_command_line(on_file):
    release = on_file.mean("age", by="sex", epsilon=0.5, name="ages")
    assert json.loads(program("show", "visits.toml", 1, "--json")) == release.json
    words = ["release", "visits.toml", "mean", "age", "--by", "sex", "--epsilon", 0.5]
    replay = on_file.mean("age", by="sex", epsilon=0.5, name="ages")
    assert program(*words, "--name", "ages") == f"{replay}\n"
    assert replay.replayed
    assert not release.replayed
    assert on_file.budget().spent == (0.5, 0)


def test_a_release_becomes_frames(visits):
    release = visits.mean("age", by="sex", epsilon=1)
    table = release.to_pandas()
    assert list(table) == ["sex", "value", "low", "high"]
    assert list(table["sex"]) == ["f", "m"]
    assert list(table["value"]) == [row["value"] for row in release.rows]
    assert release.to_polars().to_dict(as_series=False) == table.to_dict("list")
    assert release.to_arrow().to_pydict() == table.to_dict("list")
    assert list(release.to_pandas(counts=True)["count"]) == [row["count"] for row in release.rows]
    with pytest.raises(privet.InputError, match="2 rows"):
        _ = release.value


def test_post_processing_hides_rows_and_the_ledger_keeps_them(visits):
    assert visits.count(by="sex", epsilon=1, suppress_below=5000).to_pandas().empty
    assert visits.show(1).rows == []
    assert len(visits.show(1, as_drawn=True).to_polars()) == 2


def test_a_plan_is_one_charge_from_a_list_or_its_file(visits):
    plan = visits.plan(PLAN, epsilon=1, out="tables", name="monthly")
    assert [release.statistic for release in plan.releases] == ["count", "quantile"]
    assert list(plan.named["rows"].to_pandas()["sex"]) == ["f", "m"]
    assert Path("tables/rows.csv").exists()
    Path("plan.toml").write_text(
        '[[release]]\nstatistic = "count"\nby = ["sex"]\nname = "rows"\n'
        '[[release]]\nstatistic = "quantile"\ncolumn = "age"\nq = [0.25, 0.75]\nweight = 2\n'
    )
    assert visits.release(plan="plan.toml", epsilon=1, name="monthly").replayed
    assert len(visits.ledger.entries) == 1
    with pytest.raises(privet.InputError, match="release 2: a release has no key 'colour'"):
        visits.plan([PLAN[0], {"colour": "red"}], epsilon=1)


def test_a_dry_run_needs_no_rows_and_no_ledger():
    columns = {"seen": {"type": "date", "bounds": [datetime.date(2020, 1, 1), "2020-12-31"]}}
    dataset = privet.Dataset({}, privacy_unit="row", columns=columns)
    preview = dataset.count("seen", epsilon=0.5, dry_run=True)
    assert preview.noise["scale"] == 2
    with pytest.raises(privet.InputError, match="dry run"):
        preview.to_pandas()
    with pytest.raises(privet.InputError, match="no ledger"):
        dataset.count(epsilon=1)


def test_floats_spend_a_budget_exactly(frame, dataset_of):
    dataset = dataset_of(frame, budget=2)
    for epsilon in [0.4, 0.4, np.float32(0.4), np.float64(0.4), "0.4"]:
        dataset.count(epsilon=epsilon)
    assert dataset.ledger.remaining.epsilon == 0
    with pytest.raises(privet.BudgetExceeded):
        dataset.count(epsilon=1e-9)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"epsilon": math.nan}, privet.InputError, "`epsilon` must be"),
        ({"epsilon": -1}, ValueError, "`epsilon` must be"),
        ({"epsilon": True}, privet.InputError, "`epsilon` must be"),
        ({}, privet.InputError, "either `epsilon`, the privacy"),
        ({"epsilon": 1, "max_groups": 0}, privet.InputError, "`max_groups`"),
        ({"epsilon": 1, "insecure_seed": 1}, privet.InputError, "`insecure_seed`"),
        ({"epsilon": 1, "resume": True}, privet.InputError, "`resume=True`"),
        ({"epsilon": 1, "by": {"sex"}}, privet.InputError, "no fixed order"),
        ({"epsilon": 1, "out": "visits.csv"}, privet.InputError, "overwrite a file"),
        ({"epsilon": 1, "out": "absent/table.csv"}, privet.InputError, "absent"),
        ({"epsilon": 1, "group_by": "sex"}, TypeError, "no keyword 'group_by'"),
        ({"epsilon": 1, "ledger": "other.ledger"}, TypeError, "no keyword 'ledger'"),
        ({"epsilon": 4}, privet.BudgetExceeded, "3 is left"),
    ],
)
def test_a_bad_request_names_its_cause_and_costs_nothing(on_file, keywords, error, message):
    with pytest.raises(error, match=message):
        on_file.mean("age", **keywords)
    assert on_file.ledger.entries == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": {"x": {"bounds": [0, math.inf]}}}, "finite"),
        ({"columns": {"x": {"bounds": [1, 0]}}}, "bounds"),
        ({"privacy_unit": None}, "privacy_unit"),
        ({"colums": {}}, "'colums' is not known"),
    ],
)
def test_bad_declarations_are_refused(frame, keys, message):
    with pytest.raises(privet.InputError, match=message):
        privet.Dataset(frame, **{"privacy_unit": "row"} | keys)


def test_files_take_declarations_and_survive_a_change_of_folder(frame, dataset_of, monkeypatch):
    frame.to_csv("a.csv", sep=";", header=False, index=False)
    Path("sexes.txt").write_text("f\nm\n")
    columns = {"sex": {"categories_file": "sexes.txt"}}
    dataset = dataset_of([Path("a.csv")], header=frame.columns, separator=";", columns=columns)
    monkeypatch.chdir("/")
    assert dataset.check().rows == dataset.count("sex", epsilon=1e9).value == 2000


def test_a_ledger_stands_alone_and_is_never_made_by_opening_it(frame):
    with pytest.raises(privet.InputError, match="no ledger"):
        privet.Ledger.open("own.ledger")
    with pytest.warns(privet.PrivetWarning, match="delta") as caught:
        privet.Ledger.create(
            "own.ledger", epsilon=3, delta=1e-3, privacy_unit="id", public_size=9999
        )
    assert caught[0].filename == __file__
    ledger = privet.Ledger.open("own.ledger")
    privet.Dataset(frame, ledger=ledger).count(units=True, epsilon=1, note="why")
    assert (ledger.privacy_unit, ledger.total, ledger.remaining.epsilon) == ("id", (3, 1e-3), 2)
    assert ledger.entries[0]["note"] == "why"
    assert isinstance(ledger.show(1), privet.Release)
    with pytest.raises(privet.InputError, match="entries"):
        privet.Ledger.create("own.ledger", epsilon=30, privacy_unit="id")


def test_users_text_stays_text_in_a_notebook(dataset_of):
    label = '"><script>alert(1)</script>'
    dataset = dataset_of({"key": [label]}, budget=2, columns={"key": {"categories": [label, "b"]}})
    drawn = dataset.histogram("key", epsilon=1)._repr_html_()
    chart = base64.b64decode(re.search(r'base64,([^"]+)"', drawn)[1]).decode()
    report = dataset.report("report.html", title=label, proposed=[{"statistic": "count"}])
    assert report.to_html() == Path("report.html").read_text()
    for page in (drawn, chart, report.to_html(), dataset.report(title=label)._repr_html_()):
        assert "<script" not in page
        assert "lt;script" in page


def test_a_template_holds_names_and_no_value(on_file, frame):
    assert privet.template("visits.csv") == program("template", "visits.csv")
    assert "# 'dose': {}," in privet.template(frame)
