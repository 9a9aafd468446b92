"""init, budget and show, names and replays, and the budget across processes."""

import json
import resource
import sqlite3
import subprocess
from contextlib import closing

import pytest

DECLARATIONS = """
source = "visits.csv"
privacy_unit = "row"
public_size = 2000

[columns]
age = { bounds = [0, 100] }
sex = { categories = ["female", "male"] }
"""
COUNT = ("release", "visits.toml", "count", "--epsilon")
INIT = ("init", "visits.toml", "--epsilon")


@pytest.fixture(autouse=True)
def _visits(privet):
    privet.write("visits.toml", DECLARATIONS)
    privet.write("visits.csv", "age,sex\n" + "40,female\n60,male\n" * 1000)


def budget(privet):
    return privet.json("budget", "visits.toml")


def test_budget_lists_who_spent_what(privet):
    privet.run(*INIT, 1, "--delta", "1e-6")
    privet.run(*COUNT, 0.1, "--name", "january", "--note", "for the board")
    privet.run(*COUNT, 0.9)
    state = budget(privet)
    assert state["total"] == {"epsilon": 1, "delta": 1e-6}
    assert state["spent"] == {"epsilon": 1, "delta": 0}
    assert state["remaining"] == {"epsilon": 0, "delta": 1e-6}
    first, second = state["entries"]
    assert (first["name"], first["note"], first["epsilon"]) == ("january", "for the board", 0.1)
    assert first["who"]
    assert first["stages"][0]["events"]
    assert second["entry"] == 2
    assert "for the board" in privet.run("budget", "visits.toml").stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["0"], "--epsilon"),
        (["nan"], "--epsilon"),
        (["1", "--delta", "0.1"], "delta of 0.1 is too large"),
        (["1", "--composition", "best"], "basic or renyi"),
        (["1", "--composition", "renyi"], "needs a delta"),
        (["1", "--max-per-request", "lots"], "--max-per-request"),
        (["1", "--ledger", "visits.csv"], "not a privet ledger"),
        (["1", "--ledger", "no/such/folder"], "cannot write"),
    ],
)
def test_init_refuses_nonsense_and_makes_no_ledger(privet, flags, cause):
    assert cause in privet.refusal(*INIT, *flags)
    assert sorted(path.name for path in privet.folder.iterdir()) == ["visits.csv", "visits.toml"]


def test_init_warns_of_a_delta_above_one_over_the_size(privet):
    assert "1 / public_size" in privet.run(*INIT, 1, "--delta", "1e-3").stderr
    assert privet.run(*INIT, 1, "--delta", "1e-5").stderr == ""


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["release", "absent.toml", "count", "--epsilon", 1], "absent.toml"),
        (["release", "visits.toml", "mean", "height", "--epsilon", 1], "height"),
        ([*COUNT, 1, "--colour", "red"], "--colour"),
        ([*COUNT, -1], "--epsilon"),
        ([*COUNT, "inf"], "ledger is private"),
        ([*COUNT, 1, "--insecure-seed", 1], "--insecure-seed"),
        ([*COUNT, 1, "--name", 12], "--name"),
        ([*COUNT, 1, "--ledger", "absent.ledger"], "no ledger"),
        ([*COUNT, 1, "--resume"], "no such request"),
        (["show", "visits.toml", 1], "no entry"),
    ],
)
def test_bad_usage_names_its_cause_and_costs_nothing(privet, arguments, cause):
    privet.run(*INIT, 5)
    assert cause in privet.refusal(*arguments)
    assert budget(privet)["entries"] == []


def test_bad_data_names_its_place_and_costs_nothing(privet):
    privet.run(*INIT, 5)
    mean = ("release", "visits.toml", "mean", "age", "--epsilon", 1)
    privet.write("visits.csv", "age,sex\n40,female\nforty,male\n")
    message = privet.refusal(*mean)
    assert "line 3" in message
    assert "age" in message
    assert "forty" not in message
    (privet.folder / "visits.csv").unlink()
    assert "visits.csv" in privet.refusal(*mean)
    assert budget(privet)["entries"] == []


def test_no_output_replaces_another_datasets_ledger(privet):
    privet.run(*INIT, 5)
    privet.run(*INIT, 2, "--ledger", "other.json")
    assert "never written over" in privet.refusal(*COUNT, 1, "--out", "other.json")
    assert budget(privet)["entries"] == []
    assert privet.json("budget", "visits.toml", "--ledger", "other.json")["total"]["epsilon"] == 2


def test_a_request_above_the_limit_is_refused(privet):
    privet.run(*INIT, 5, "--max-per-request", 0.5)
    assert "allows 0.5 a request" in privet.refusal(*COUNT, 0.6, code=3)
    privet.run(*COUNT, 0.5)


def test_the_ledger_fixes_the_unit_and_the_relation(privet):
    privet.run(*INIT, 5)
    privet.write("visits.toml", 'neighbours = "replace-one"' + DECLARATIONS)
    assert "was made for" in privet.refusal(*COUNT, 1)


def test_totals_are_the_budget_without_its_history(privet):
    privet.run(*INIT, 1)
    privet.run(*COUNT, 0.25)
    whole = privet.json("budget", "visits.toml")
    assert len(whole.pop("entries")) == 1
    assert privet.json("budget", "visits.toml", "--totals") == whole


def test_show_prints_an_answer_again(privet):
    privet.run(*INIT, 5)
    first = privet.json(*COUNT, 0.1, "--name", "total")
    second = privet.run("release", "visits.toml", "mean", "age", "--by", "sex", "--epsilon", 1)
    (privet.folder / "visits.csv").unlink()
    assert privet.json("show", "visits.toml", 1) == first
    assert privet.json("show", "visits.toml", "total") == first
    assert privet.run("show", "visits.toml", 2).stdout == second.stdout


def test_a_name_replays_only_the_same_request_on_the_same_data(privet):
    privet.run(*INIT, 0.1)
    named = (*COUNT, 0.1, "--name", "total")
    first = privet.json(*named)
    assert privet.json(*named) == {**first, "replayed": True}
    assert "another request" in privet.refusal(*named, "--by", "sex")
    privet.write("visits.csv", "age,sex\n" + "40,female\n61,male\n" * 1000)
    assert "privet show" in privet.refusal(*named)
    assert len(budget(privet)["entries"]) == 1


def race(privet, *arguments):
    """The answers of 32 processes started together; the others must have been refused."""
    command = privet.command(*arguments, "--json")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    racers = [subprocess.Popen(command, cwd=privet.folder, **pipes) for _ in range(32)]
    outputs = [racer.communicate()[0] for racer in racers]
    assert {racer.returncode for racer in racers} <= {0, 3}
    return [json.loads(output) for output in outputs if output]


def test_racing_processes_get_exactly_what_fits(privet):
    privet.run(*INIT, 1)
    assert sorted(answer["entry"] for answer in race(privet, *COUNT, 0.1)) == list(range(1, 11))


def test_racing_processes_with_one_name_all_get_one_answer(privet):
    privet.run(*INIT, 0.001)
    answers = race(privet, *COUNT, 0.001, "--name", "total")
    assert len(answers) == 32
    assert len({answer["rows"][0]["value"] for answer in answers}) == 1
    assert len(budget(privet)["entries"]) == 1


def test_an_answer_that_could_not_be_printed_is_kept(privet):
    privet.run(*INIT, 1)
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            privet.command(*COUNT, 1), cwd=privet.folder, stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert b"show" in done.stderr
    assert privet.json("show", "visits.toml", 1)["rows"]


def test_an_answer_that_could_not_be_stored_is_not_shown_and_is_resumed_for_free(privet):
    privet.run(*INIT, 1)
    edges = ",".join(str(edge / 10) for edge in range(1001))
    histogram = ("release", "visits.toml", "histogram", "age", "--edges", edges, "--epsilon", 1)
    room = (privet.folder / "visits.ledger").stat().st_size + 32_768
    done = subprocess.run(
        privet.command(*histogram),
        cwd=privet.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"--resume" in done.stderr
    assert [entry["answered"] for entry in budget(privet)["entries"]] == [False]
    answer = privet.json(*histogram, "--resume")
    assert "entry 1, has its answer" in privet.refusal(*histogram, "--resume")
    assert privet.json("show", "visits.toml", 1) == answer
    assert budget(privet)["spent"]["epsilon"] == 1


def test_a_resume_without_the_name_renews_the_source_of_a_named_entry(privet):
    privet.run(*INIT, 1)
    named = (*COUNT, 1, "--name", "total")
    privet.run(*named)
    with closing(sqlite3.connect(privet.folder / "visits.ledger")) as ledger, ledger:
        ledger.execute("DELETE FROM answers")  # As after a crash.
    privet.write("visits.csv", "age,sex\n" + "40,female\n" * 500)
    answer = privet.json(*COUNT, 1, "--resume")
    assert privet.json(*named) == {**answer, "replayed": True}
    privet.write("visits.csv", "age,sex\n" + "40,female\n60,male\n" * 1000)
    assert "source has changed" in privet.refusal(*named)


def test_a_renyi_ledger_says_what_is_left_and_keeps_its_order(privet):
    privet.run(*INIT, 1, "--delta", "1e-5", "--composition", "renyi")
    for _ in range(25):
        privet.run(*COUNT, 0.04)
    state = budget(privet)
    assert 0 < state["spent"]["epsilon"] < 1
    assert "largest single request" in privet.run("budget", "visits.toml").stdout
    left = state["remaining"]["epsilon"]
    privet.refusal(*COUNT, left * 1.05, code=3)
    privet.run(*COUNT, left)
    with closing(sqlite3.connect(privet.folder / "visits.ledger")) as ledger:
        costs = [json.loads(cost) for (cost,) in ledger.execute("SELECT renyi FROM entries")]
    assert {cost["order"] for cost in costs} == {state["renyi"]["order"]}


def test_a_non_private_ledger_stamps_its_answers(privet):
    assert "protects nobody" in privet.run(*INIT, "inf").stderr
    seeded = [privet.json(*COUNT, 0.01, "--insecure-seed", 7) for _ in range(2)]
    assert seeded[0]["private"] is False
    assert seeded[0]["rows"] == seeded[1]["rows"]
    assert budget(privet)["remaining"]["epsilon"] == "inf"
