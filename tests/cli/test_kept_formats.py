"""Ledgers, models and checkpoints of every format version still open whole.

If one of these fails, mend the code: the files under tests/fixtures stand for those that users
keep, and never change.
"""

import hashlib
import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import torch
from torch_entry import take_steps

from privet import BudgetExceeded

FOLDERS = sorted((Path(__file__).resolve().parents[1] / "fixtures").glob("format-*"))


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def expected(request, privet):
    """What the version that made the files printed. Copies of them are in the program's folder."""
    shutil.copytree(request.param, privet.folder, dirs_exist_ok=True)
    return json.loads((request.param / "expected.json").read_text())


@pytest.fixture(params=["basic.ledger", "renyi.ledger"])
def ledger(request):
    return request.param


def cut_to(now, then):
    """`now` without the keys that have been added since."""
    if isinstance(then, dict):
        return {key: cut_to(now[key], value) for key, value in then.items()}
    if isinstance(then, list):
        return [cut_to(*pair) for pair in zip(now, then, strict=True)]
    return now


def budget(privet, ledger):
    return privet.json("budget", "visits.toml", "--ledger", ledger)


def test_the_budget_and_its_history_are_what_they_were(privet, expected, ledger):
    then = expected["ledgers"][ledger]["budget"]
    assert cut_to(budget(privet, ledger), then) == then
    count = ("release", "visits.toml", "count", "--max-rows", 1, "--ledger", ledger, "--epsilon")
    privet.run(*count, min(then["remaining"]["epsilon"], 10))
    if ledger == "basic.ledger":
        privet.refusal(*count, 0.001, code=3)
    assert budget(privet, ledger)["remaining"]["epsilon"] < then["remaining"]["epsilon"]


def test_answers_are_shown_replayed_and_reported(privet, expected, ledger):
    kept = expected["ledgers"][ledger]
    for command, then in kept["answered"].items():
        shown = privet.json("show", "visits.toml", then["entry"], "--ledger", ledger)
        assert cut_to(shown, then) == then
        if "--name" in command:
            assert privet.json(*shlex.split(command)) == {**shown, "replayed": True}
    finished = [entry["entry"] for entry in kept["budget"]["entries"] if entry["answered"]]
    for entry in finished:
        assert privet.run("show", "visits.toml", entry, "--ledger", ledger).stdout
    record = privet.json("report", "visits.toml", "--ledger", ledger, "--out", "report.html")
    assert [entry["entry"] for entry in record["entries"] if "answer" in entry] == finished
    assert budget(privet, ledger)["spent"] == kept["budget"]["spent"]


def test_a_model_comes_back_from_the_ledger_and_keeps_its_hash(privet, expected, ledger):
    privet.run("show", "visits.toml", "sick", "--ledger", ledger, "--out", "again.model")
    model = (privet.folder / ledger.replace(".ledger", "-sick.model")).read_bytes()
    assert (privet.folder / "again.model").read_bytes() == model
    scores = privet.json("evaluate", "again.model", "visits.toml", "--epsilon", 1, "--dry-run")
    assert scores["model_sha256"] == hashlib.sha256(model).hexdigest()


def test_unfinished_entries_are_resumed_for_free(privet, expected, ledger):
    kept = expected["ledgers"][ledger]
    count = privet.json(*shlex.split(kept["unanswered"]), "--resume")
    done = privet.run(*shlex.split(kept["interrupted"]), "--resume", "--json")
    assert done.stderr == ""  # Of steps that are lost, for one.
    model = json.loads(done.stdout)
    assert [count["entry"], model["entry"]] == [
        entry["entry"] for entry in kept["budget"]["entries"] if not entry["answered"]
    ]
    now = budget(privet, ledger)
    assert now["spent"] == kept["budget"]["spent"]
    assert now["entries"][model["entry"] - 1]["steps_used"] == model["steps"]
    ages = privet.json("predict", ledger.replace(".ledger", "-age.model"), "new-visits.csv")
    assert len(ages["prediction"]) == 10


def test_a_pytorch_run_gets_only_the_steps_that_it_has_left(privet, expected, ledger):
    state = torch.load(privet.folder / ledger.replace(".ledger", "-optimizer.pt"))
    with pytest.raises(BudgetExceeded, match="used all"):
        take_steps(privet.folder / ledger, "finished", 1, state)
    assert take_steps(privet.folder / ledger, "stopped", 2, state)["privet"]["steps_taken"] == 4
    now = budget(privet, ledger)
    assert now["spent"] == expected["ledgers"][ledger]["budget"]["spent"]
    assert now["entries"][-1]["steps_used"] == now["entries"][-1]["steps_paid"]


def test_models_predict_what_they_did_and_export(privet, expected):
    for command, then in expected["predictions"].items():
        now = privet.json(*command.split())
        for column, values in then.items():
            assert now[column] == pytest.approx(values, abs=1e-5)
        privet.run("export", command.split()[1], "--onnx", "model.onnx")


def test_the_files_of_today_have_a_fixture_and_later_ones_are_refused(privet, expected):
    privet.run("init", "visits.toml", "--epsilon", 1)
    with closing(sqlite3.connect(privet.folder / "visits.ledger")) as today:
        (version,) = today.execute("PRAGMA user_version").fetchone()
        schema = today.execute("SELECT sql FROM sqlite_schema ORDER BY name").fetchall()
        today.execute(f"PRAGMA user_version = {version + 1}")
    assert "upgrade" in privet.refusal("budget", "visits.toml")
    shutil.copy(FOLDERS[0].with_name(f"format-{version}") / "basic.ledger", privet.folder / "same")
    with closing(sqlite3.connect(privet.folder / "same")) as kept:
        assert kept.execute("SELECT sql FROM sqlite_schema ORDER BY name").fetchall() == schema
