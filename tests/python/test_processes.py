"""Ctrl-C, threads, forks and copies."""

import _thread
import contextlib
import copy
import multiprocessing
import pickle
import signal
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import privet

ENDLESS = {"model": "mlp:64", "noise_multiplier": 1000, "delta": 1e-5, "batch_size": 100}


@contextlib.contextmanager
def ctrl_c_once(ready):
    """The thread that presses it can run only while the GIL is released."""

    def press():
        while not ready():
            time.sleep(0.01)
        _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    threading.Thread(target=press, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as caught:  # noqa: PT012
        yield caught
        for _ in range(500):  # On a fast machine the call may end first.
            time.sleep(0.01)


def soon():
    time.sleep(0.1)
    return True


def test_ctrl_c_leaves_a_checkpoint_and_resuming_is_free(visits):
    run = {"steps": 10**7, "checkpoint_steps": 20, "threads": 1, **ENDLESS}
    used = [0]
    for resume in (False, True):
        with ctrl_c_once(
            lambda: any(e.get("steps_used", 0) > used[-1] for e in visits.ledger.entries)
        ) as caught:
            visits.train("sick", resume=resume, **run)
        assert "resume=True" in caught.value.__notes__[0]
        (entry,) = visits.ledger.entries
        used.append(entry["steps_used"])
        assert f"after {used[-1]} of" in caught.value.__notes__[0]
    assert Path("0.ledger.1.checkpoint").exists()


def test_a_resumed_run_gives_its_model_and_leaves_no_checkpoint(visits):
    run = {"steps": 3000, "threads": 1, "model": "mlp:64", "epsilon": 1, "delta": 1e-5}
    run["name"] = "so that it is resumed even if it ends before Ctrl-C arrives"
    with ctrl_c_once(lambda: visits.ledger.entries):
        visits.train("sick", **run)
    assert visits.train("sick", resume=True, **run).entry == 1
    assert [path.name for path in Path().iterdir()] == ["0.ledger"]


def test_ctrl_c_stops_reading_before_any_charge(dataset_of):
    # The same chunk again and again: eight billion rows that take no memory.
    chunk = pa.array(np.zeros(1 << 23, np.int8))
    ages = pa.chunked_array([chunk] * 1000)
    dataset = dataset_of({"age": ages})
    for name in (None, "so that the fingerprint comes first"):
        with ctrl_c_once(soon) as caught:
            dataset.mean("age", epsilon=1, name=name)
        assert caught.value.__notes__ == ["Nothing was charged."]
    assert dataset.ledger.entries == []


def test_a_release_that_is_stopped_in_its_second_pass_resumes_for_free(dataset_of):
    ages = pa.chunked_array([pa.array(np.ones(1 << 23, np.int8))] * 2)
    dataset = dataset_of({"age": ages}, columns={"age": {"type": "number"}})
    with ctrl_c_once(lambda: dataset.ledger.entries):
        dataset.mean("age", epsilon=1)
    assert dataset.mean("age", epsilon=1, resume=True).value == pytest.approx(1, abs=0.01)
    assert len(dataset.ledger.entries) == 1


@pytest.mark.parametrize("age", ["sum(hash(range))", "hash(range)"], ids=["at once", "streamed"])
def test_a_signal_stops_a_query(dataset_of, age):
    rows = f"select {age} as age from range(4000000000)"
    dataset = dataset_of(duckdb.connect().sql(f"select age from ({rows}) where age % 50 = 0"))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(KeyboardInterrupt):
        dataset.mean("age", epsilon=1)
    assert dataset.ledger.entries == []


def test_ctrl_c_stops_an_audit_and_the_accountant(visits):
    with ctrl_c_once(soon):
        privet.audit.training(visits, "sick", steps=10**7, **ENDLESS)
    events = [
        {"mechanism": "sampled_gaussian", "sample_rate": 0.01, "noise_multiplier": 1 + at / 1000}
        for at in range(2000)
    ]
    with ctrl_c_once(soon) as caught:
        privet.epsilon(events=events, delta=1e-5, plot="curve.svg")
    assert caught.value.__notes__ == ["Nothing was charged."]


def test_ctrl_c_ends_a_wait_for_a_locked_ledger(visits):
    with contextlib.closing(sqlite3.connect(visits.ledger.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        with ctrl_c_once(soon) as caught:
            visits.count(epsilon=1)
    assert "locked" in caught.value.__notes__[0]
    assert visits.ledger.entries == []


def answered(dataset):
    try:
        return dataset.sum("dose", epsilon=1).value
    except privet.BudgetExceeded:
        return None


def test_threads_and_copies_share_one_budget(visits):
    copies = [visits, copy.copy(visits), copy.deepcopy(visits), pickle.loads(pickle.dumps(visits))]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(answered, copies * 4))
    assert sum(answer is not None for answer in answers) == 10
    assert pickle.loads(pickle.dumps(visits.ledger)).remaining.epsilon == 0


def test_threads_share_a_query(dataset_of):
    dataset = dataset_of(duckdb.connect().sql("select range % 7 as age from range(1000000)"))
    with ThreadPoolExecutor(3) as pool:
        counts = pool.map(lambda _: dataset.count("age", epsilon=np.inf).value, range(6))
    assert set(counts) == {1_000_000}


def test_forks_draw_their_own_noise_while_threads_use_the_ledger(frame, dataset_of):
    frame.to_parquet("visits.parquet")
    dataset = dataset_of("visits.parquet", budget=10**6)
    context = multiprocessing.get_context("fork")
    results, done = context.SimpleQueue(), threading.Event()

    def keep_spending():
        while not done.wait(0.002):
            answered(dataset)

    answered(dataset)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_spending)
        children = [
            context.Process(target=lambda: results.put(answered(dataset))) for _ in range(12)
        ]
        for child in children:
            time.sleep(0.003)
            child.start()
        done.set()
    deadline = time.monotonic() + 30
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()
    assert [child.exitcode for child in children] == [0] * 12
    # Shared noise would give one value. No value has a chance above 1%, so independent draws give
    # three or fewer with a chance below C(12, 3) x 0.03^9 < 1e-11.
    assert len({results.get() for _ in children}) > 3
