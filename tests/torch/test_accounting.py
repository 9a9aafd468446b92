"""The ledger's side: what is charged and when, and that no more steps are ever taken."""

import contextlib
import copy
import json
import os
import pickle
import signal
import sqlite3
import time

import pytest
import torch

import privet


def used(job):
    return job.ledger.entries[0]["steps_used"]


def test_the_whole_run_is_charged_at_its_first_step(lab):
    job = lab.start(target_epsilon=2.5, name="first", note="a try")
    lab.loss(job.model, next(iter(job.loader))).backward()
    assert job.ledger.entries == []
    job.optimizer.step()
    [entry] = job.ledger.entries
    assert (entry["epsilon"], entry["delta"], entry["name"]) == (2.5, 1e-5, "first")
    noise = privet.calibrate(sample_rate=0.25, steps=20, epsilon=2.5, delta=1e-5)
    assert job.optimizer.noise_multiplier == pytest.approx(noise, rel=1e-3)
    assert entry["stages"][0]["events"][0]["noise_multiplier"] == job.optimizer.noise_multiplier
    job.take(19)
    assert len(job.ledger.entries) == 1


def test_ctrl_c_ends_a_wait_for_a_locked_ledger(lab):
    def work():
        job = lab.start()
        lab.loss(job.model, next(iter(job.loader))).backward()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with contextlib.closing(sqlite3.connect(job.ledger.path)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                if os.fork() == 0:  # A step keeps the GIL, so no thread could press it.
                    time.sleep(0.3)
                    os.kill(os.getppid(), signal.SIGINT)
                    os._exit(0)
                job.optimizer.step()
        return job.ledger.entries

    assert lab.in_processes(work) == [[]]


def test_microbatches_are_accounted_as_one_batch(lab):
    settings = {"noise_multiplier": 1, "steps": 100, "microbatch_size": 10}
    job = lab.start(data=lab.data(1000), batch_size=80, **settings)
    assert len(job.take()) >= 4
    assert job.optimizer.steps_taken == 1
    assert job.optimizer.epsilon == pytest.approx(5.613, abs=0.005)
    assert job.ledger.entries[0]["epsilon"] == job.optimizer.epsilon


def test_a_run_that_does_not_fit_is_refused_at_once_and_again_at_its_step(lab):
    ledger = lab.ledger(3)
    with pytest.raises(privet.BudgetExceeded):
        lab.start(ledger=ledger, target_epsilon=4)
    with pytest.raises(privet.InputError, match="the ledger is private"):
        lab.start(ledger=ledger, noise_multiplier=0)
    one, other = (lab.start(ledger=ledger, target_epsilon=2) for _ in range(2))
    one.take()
    before = other.weights
    with pytest.raises(privet.BudgetExceeded):
        other.take()
    assert torch.equal(other.weights, before)
    assert all(p.grad is None for p in other.model.parameters())


def test_the_entry_shows_like_any_other(lab):
    job = lab.start(target_epsilon=2, name="images")
    job.take(5)
    job.optimizer.close()
    assert "Sequential model, trained in PyTorch (5 of 20 steps used)" in str(job.ledger.budget())
    answer = job.ledger.show("images")
    assert dict(answer) == job.optimizer.statement
    assert (answer["steps"], answer["sample_rate"], answer["max_grad_norm"]) == (20, 0.25, 1)
    assert "Sequential in PyTorch, 43 parameters" in str(answer)
    job.ledger.report(lab.folder / "record.html")
    assert "training loop are the curator" in (lab.folder / "record.html").read_text()


def test_the_real_size_is_nowhere_on_record(lab):
    job = lab.start(data=lab.data(7919), public_size=8000)
    job.take()
    entry = job.ledger.entries[0]
    assert "7919" not in json.dumps(
        [entry["request"], entry["what"], job.optimizer.statement["size"]]
    )
    with pytest.raises(privet.InputError, match="give public_size"):
        lab.start(public_size=None)


def test_the_ledger_may_be_a_path_or_a_dataset(lab):
    (lab.folder / "visits.csv").write_text("id,age\n1,30\n")
    declared = 'source = "visits.csv"\nprivacy_unit = "id"\npublic_size = 20\nmax_rows = 3\n'
    (lab.folder / "visits.toml").write_text(declared + "[columns]\nage = { bounds = [0, 99] }\n")
    visits = privet.Dataset(lab.folder / "visits.toml")
    visits.init(epsilon=50, delta=1e-4)
    for ledger in (visits, lab.folder / "visits.toml"):
        job = lab.start(ledger=ledger, public_size=None, unit_ids=torch.arange(40) // 2)
        assert [job.optimizer.statement[key] for key in ("size", "max_rows")] == [20, 3]
    lab.start(ledger=str(lab.folder / "visits.ledger"), unit_ids=range(40)).take()
    assert len(visits.budget()["entries"]) == 1
    with pytest.raises(privet.InputError, match="no ledger"):
        lab.start(ledger=lab.folder / "missing.ledger")


def test_the_ledgers_unit_neighbours_and_composition_are_honoured(lab):
    with pytest.raises(privet.InputError, match="give unit_ids"):
        lab.start(ledger=lab.ledger(privacy_unit="patient"))
    with pytest.raises(privet.InputError, match="made for rows"):
        lab.start(ledger=lab.ledger(), unit_ids=range(40))
    replacing = lab.ledger(neighbours="replace-one")
    with pytest.raises(privet.InputError, match="exact number"):
        lab.start(ledger=replacing, public_size=41)
    job = lab.start(ledger=replacing, noise_multiplier=4, steps=400)
    assert job.optimizer.epsilon == pytest.approx(13.115, abs=0.01)
    renyi = lab.start(
        ledger=lab.ledger(3, composition="renyi"), target_epsilon=3, target_delta=5e-5
    )
    renyi.take()
    assert renyi.ledger.entries[0]["divergence"] > 0


def test_a_step_is_marked_before_the_optimizer_sees_it(lab):
    job, marked = lab.start(steps=40), []
    job.optimizer.register_step_pre_hook(lambda *_: marked.append(used(job)))
    job.take(40)
    assert all(step <= steps <= 2 * step + 1 for step, steps in enumerate(marked, 1))


def test_a_checkpoint_resumes_with_every_step_that_is_left(lab):
    def start(**more):
        model = lab.model()
        optimizer = torch.optim.Adam(model.parameters())
        return lab.start(model, optimizer=optimizer, ledger=ledger, epochs=5, name="run", **more)

    ledger = lab.ledger()
    first = start()
    first.take(9)
    torch.save(first.optimizer.state_dict(), lab.folder / "checkpoint")
    assert used(first) == 9
    with pytest.raises(privet.InputError, match="resume=True"):
        start()
    second = start(resume=True)
    second.optimizer.load_state_dict(torch.load(lab.folder / "checkpoint"))
    for _ in range(5):
        for batch in second.loader:
            lab.loss(second.model, batch).backward()
            second.optimizer.step()
    assert {int(state["step"]) for state in second.optimizer.state.values()} == {20}
    assert (len(ledger.entries), used(second)) == (1, 20)
    with pytest.raises(privet.BudgetExceeded, match="are used"):
        first.take()
    with pytest.raises(privet.BudgetExceeded, match="nothing to resume"):
        start(resume=True)


def test_an_old_checkpoint_brings_no_steps_back(lab, caplog):
    first = lab.start()
    first.take(2)
    old = first.optimizer.state_dict()
    first.take(5)
    second = lab.start(first.model, ledger=first.ledger, resume=True)
    second.optimizer.load_state_dict(old)
    assert second.optimizer.steps_left == 13
    assert "5 of the 20 steps are used" in caplog.text
    with pytest.raises(privet.InputError, match="taken over"):
        first.take()
    with pytest.raises(privet.InputError, match="another run"):
        lab.start(ledger=first.ledger).optimizer.load_state_dict(old)


def test_a_resume_is_the_same_run_and_never_a_charge(lab):
    ledger = lab.ledger()
    with pytest.raises(privet.InputError, match="no such run"):
        lab.start(ledger=ledger, name="run", resume=True)
    with pytest.raises(privet.InputError, match="needs a name"):
        lab.start(ledger=ledger, resume="auto")
    rivals = [lab.start(ledger=ledger, name="run", resume="auto") for _ in range(2)]
    rivals[0].take()
    with pytest.raises(privet.InputError, match="already has this name"):
        rivals[1].take()
    with pytest.raises(privet.InputError, match="another request"):
        lab.start(ledger=ledger, name="run", resume=True, noise_multiplier=1)
    lab.start(ledger=ledger, name="run", resume="auto", microbatch_size=2).take()
    assert len(ledger.entries) == 1


def test_killed_and_racing_processes_never_take_more_than_was_paid_for(lab):
    ledger = lab.ledger()
    settings = {"ledger": ledger, "name": "run", "steps": 60}

    def killed():
        job = lab.start(**settings)
        job.take(10)
        os.kill(os.getpid(), signal.SIGKILL)

    def resumed():
        steps = 0
        try:
            job = lab.start(resume=True, **settings)
            while job.take():
                steps += 1
        except privet.BudgetExceeded:
            return steps

    assert lab.in_processes(killed) == [None]
    marked = ledger.entries[0]["steps_used"]
    assert 10 <= marked <= 20
    assert sum(lab.in_processes(resumed, resumed)) == 60 - marked
    assert len(ledger.entries) == 1


def test_a_run_passes_to_no_copy_and_no_fork(lab):
    job = lab.start()
    job.take(4)
    for handle in (job.optimizer, job.loader):
        for duplicate in (copy.deepcopy, pickle.dumps):
            with pytest.raises(TypeError, match="cannot be copied"):
                duplicate(handle)
    lab.loss(job.model, next(iter(job.loader))).backward()

    def child():
        with pytest.raises(privet.InputError, match="forked process"):
            job.optimizer.step()
        job.optimizer.close()
        return True

    marked = used(job)
    assert lab.in_processes(child) == [True]
    assert used(job) == marked
    job.optimizer.step()


def test_a_ledger_that_is_swapped_stops_the_run(lab):
    job = lab.start()
    job.take()
    job.optimizer.state_dict()
    os.replace(lab.ledger().path, job.ledger.path)
    with pytest.raises(privet.InputError, match="no longer the ledger"):
        job.take()
