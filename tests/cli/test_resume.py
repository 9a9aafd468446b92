"""Interrupted training: never more steps than were paid for, and never a second charge."""

import contextlib
import json
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from training_data import entries, train, visit_lines, write_visits

STEPS = 2000
RUN = ("--epsilon", 5, "--delta", "1e-5", "--model", "mlp:64,64", "--threads", 1)
RUN += ("--steps", STEPS, "--sample-rate", 0.1, "--checkpoint-steps", 100, "--holdout", 0.2)


@pytest.fixture(autouse=True)
def _visits(privet):
    write_visits(privet, 'privacy_unit = "row"', rows=2000)


def start(privet, *flags, out="model"):
    command = privet.command(*train(*RUN, "--json", *flags, out=out))
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=privet.folder, stdout=pipe, stderr=pipe, text=True)


def progress(privet):
    """The steps that the ledger has marked, and the plan that it keeps."""
    with contextlib.closing(sqlite3.connect(privet.folder / "visits.ledger", 60)) as ledger:
        row = ledger.execute("SELECT steps_used, plan FROM progress").fetchone()
    return (row[0], json.loads(row[1])) if row else (0, None)


def metadata(path):
    data = path.read_bytes()
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]


def steps_in(path):
    return int(metadata(path)["steps_taken"]) if path.exists() else 0


def interrupt(privet):
    """Starts a run, and stops it with Ctrl-C once it has taken some steps."""
    run = start(privet)
    while run.poll() is None and not (privet.folder / "model.checkpoint").exists():
        time.sleep(0.005)
    run.send_signal(signal.SIGINT)
    output, message = run.communicate()
    assert (run.returncode, output) == (1, "")
    assert "--resume" in message


def test_ctrl_c_leaves_a_checkpoint_and_a_resume_finishes_for_free(privet):
    interrupt(privet)
    checkpoint = privet.folder / "model.checkpoint"
    used, plan = progress(privet)
    assert 0 < used == steps_in(checkpoint) < STEPS
    assert str(plan["holdout_key"][0]) not in json.dumps(metadata(checkpoint))
    assert "--resume" in privet.refusal(*train(*RUN))
    assert "another request" in privet.refusal(*train(*RUN, "--resume", "--momentum", 0.5))
    answer = privet.json(*train(*RUN, "--resume"))
    assert (answer["entry"], answer["size"]) == (1, plan["recipe"]["size"])
    assert progress(privet) == (STEPS, plan)
    assert not checkpoint.exists()
    assert len(entries(privet)) == 1
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] > 0.8


def test_kills_at_random_moments_never_let_out_unmarked_steps(privet):
    chance = random.Random(1)
    checkpoint = privet.folder / "model.checkpoint"
    for _ in range(8):
        run = start(privet, *(["--resume"] if entries(privet) else []))
        marked = progress(privet)[0]
        while chance.random() < 0.99 and run.poll() is None and progress(privet)[0] == marked:
            time.sleep(0.002)
        time.sleep(chance.uniform(0, 0.02))
        run.kill()
        run.communicate()
        assert steps_in(checkpoint) <= progress(privet)[0] <= STEPS
    if not any(entry["answered"] for entry in entries(privet)):
        assert privet.json(*train(*RUN, "--resume"))["entry"] == 1
    assert progress(privet)[0] == STEPS
    assert len(entries(privet)) == 1


def test_two_resumes_at_once_share_the_steps_that_are_left(privet):
    interrupt(privet)
    paths = [privet.folder / name for name in ("model.checkpoint", "other.checkpoint")]
    shutil.copy(*paths)
    shared = steps_in(paths[0])
    runs = [start(privet, "--resume", out=out) for out in ("model", "other")]
    for run in runs:
        run.communicate()
        assert run.returncode in (0, 3)
    assert shared + sum(max(steps_in(path) - shared, 0) for path in paths) <= STEPS
    for path in filter(Path.exists, paths):
        assert privet.json(*train(*RUN, "--resume", out=path.stem))["entry"] == 1
    assert (privet.folder / "model").read_bytes() == (privet.folder / "other").read_bytes()
    assert progress(privet)[0] == STEPS
    assert len(entries(privet)) == 1


def test_an_older_checkpoint_gets_only_the_steps_that_are_left(privet):
    interrupt(privet)
    checkpoint = privet.folder / "model.checkpoint"
    old, kept = checkpoint.read_bytes(), steps_in(checkpoint)
    run = start(privet, "--resume")
    while run.poll() is None and progress(privet)[0] == kept:
        time.sleep(0.005)
    run.terminate()
    run.communicate()
    lost = progress(privet)[0] - kept
    checkpoint.write_bytes(old)
    assert f"{lost} of the {STEPS} steps" in privet.run(*train(*RUN, "--resume")).stderr
    assert progress(privet)[0] == STEPS


def test_a_lost_checkpoint_leaves_the_rest_of_the_steps(privet):
    interrupt(privet)
    (privet.folder / "model.checkpoint").unlink()
    assert "cannot be taken again" in privet.run(*train(*RUN, "--resume")).stderr
    assert progress(privet)[0] == STEPS


def test_a_resume_refuses_what_would_spoil_the_run(privet):
    interrupt(privet)
    assert "Give the --out" in privet.refusal(*train(*RUN, "--resume", out="elsewhere"))
    privet.run("init", "visits.toml", "--ledger", "new.ledger", "--epsilon", 9, "--delta", "1e-4")
    assert "no such request" in privet.refusal(*train(*RUN, "--resume", "--ledger", "new.ledger"))
    assert "checkpoint" in privet.refusal("evaluate", "model.checkpoint", "visits.toml")
    privet.write("visits.csv", "\n".join(visit_lines(2001)))
    assert "source has changed" in privet.refusal(*train(*RUN, "--resume"))


def test_a_finished_run_is_not_resumed_as_if_it_were_of_todays_data(privet):
    flags = ("--epsilon", 1, "--delta", "1e-5", "--steps", 20)
    privet.run(*train(*flags))
    privet.write("visits.csv", "\n".join(visit_lines(2000, seed=2)))
    assert "'privet show' and entry 1" in privet.refusal(*train(*flags, "--resume", out="again"))
    assert not (privet.folder / "again").exists()
    privet.run("show", "visits.toml", 1, "--out", "again")
    assert (privet.folder / "again").read_bytes() == (privet.folder / "model").read_bytes()
    assert len(entries(privet)) == 1


def test_the_checkpoint_of_a_finished_run_leads_to_its_model(privet):
    interrupt(privet)
    shutil.copy(privet.folder / "model.checkpoint", privet.folder / "other.checkpoint")
    privet.run(*train(*RUN, "--resume"))
    assert privet.json(*train(*RUN, "--resume", out="other"))["replayed"]
    assert (privet.folder / "model").read_bytes() == (privet.folder / "other").read_bytes()
    assert not (privet.folder / "other.checkpoint").exists()


def test_a_disk_that_stays_full_costs_the_steps_of_one_checkpoint(privet):
    (privet.folder / "out").mkdir()
    run = start(privet, out="out/model")
    while run.poll() is None and progress(privet)[1] is None:
        time.sleep(0.002)
    (privet.folder / "out").rename(privet.folder / "gone")
    for _ in range(3):
        assert "training goes on" in run.stderr.readline()
    run.kill()
    run.communicate()
    assert progress(privet)[0] <= steps_in(privet.folder / "gone" / "model.checkpoint") + 100


def test_a_model_that_cannot_be_written_is_not_lost(privet):
    flags = ("--epsilon", 1, "--delta", "1e-5", "--steps", STEPS, "--model", "mlp:64,64")
    (privet.folder / "out").mkdir()
    command = privet.command(*train(*flags, "--checkpoint-steps", 500, out="out/model"))
    run = subprocess.Popen(command, cwd=privet.folder, stderr=subprocess.PIPE, text=True)
    while run.poll() is None and progress(privet)[1] is None:
        time.sleep(0.002)
    (privet.folder / "out").rename(privet.folder / "gone")
    message = run.communicate()[1]
    assert run.returncode == 1
    assert "training goes on" in message
    assert "safe in entry 1" in message
    assert "'privet show'" in message
    privet.run("show", "visits.toml", 1, "--out", "model")
    assert privet.json("evaluate", "model", "visits.toml")["rows"] == 2000
