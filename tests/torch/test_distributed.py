"""Two real processes under Gloo, on the loopback interface."""

import datetime
import functools
import math
import os
import signal
import time
import weakref

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, Subset

import privet
from privet.torch.ranks import add_up


@pytest.fixture
def on_two_ranks(lab, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    def join(work, rank):
        store = dist.FileStore(str(lab.folder / f"{work.__name__}.store"), 2)
        patience = datetime.timedelta(seconds=40)
        dist.init_process_group("gloo", store=store, rank=rank, world_size=2, timeout=patience)
        return work(rank)

    return lambda work: lab.in_processes(*(functools.partial(join, work, rank) for rank in (0, 1)))


@pytest.mark.parametrize("wrapped", [None, "before", "after"])
def test_two_ranks_give_the_update_of_one(lab, on_two_ranks, wrapped):
    settings = {"ledger": lab.ledger(math.inf), "noise_multiplier": 0, "microbatch_size": 6}

    def train(rank):
        model = lab.model()
        model[0].bias.data += rank  # Rank 0's weights count.
        if wrapped == "before":
            model = DistributedDataParallel(model)
        loader = DataLoader(lab.data(), 40, sampler=DistributedSampler(lab.data()))
        job = lab.start(model, loader=loader, **settings)
        if wrapped == "after":
            job.model = DistributedDataParallel(job.model)
        rows = torch.cat([rows for _, _, rows in job.take()])
        job.take(2)
        return rows, job.gradient, job.weights

    first, second = on_two_ranks(train)
    assert len(settings["ledger"].entries) == 1
    assert sorted([*first[0].tolist(), *second[0].tolist()]) == list(range(40))
    assert 0 < len(first[0]) < 40
    assert torch.equal(first[2], second[2])
    alone = lab.start(batch_size=40, **settings)
    alone.take(3)
    assert (first[1] - alone.gradient).norm() < 1e-4 * alone.gradient.norm()


def test_one_draw_of_noise_serves_all_ranks_also_with_an_empty_share(lab, on_two_ranks):
    exact, private, row = lab.ledger(math.inf), lab.ledger(), lab.data(1)

    def train(rank):
        gradients = []
        for ledger, noise in [(exact, 0), (private, 3)]:
            given = ledger if rank == 0 else "not on this machine"
            job = lab.start(lab.model(25_000), row, 1, ledger=given, noise_multiplier=noise)
            [(x, _, _)] = job.take()
            gradients.append(job.gradient)
        job.take()
        return len(x), *gradients, job.gradient

    first, second = on_two_ranks(train)
    assert sorted([first[0], second[0]]) == [0, 1]
    assert all(map(torch.equal, first[1:], second[1:]))
    assert lab.close(first[1], lab.clipped_sum(lab.model(25_000), [row[:]], 1))
    for noise in (first[2] - first[1], (first[3] + first[2]) / math.sqrt(2)):
        assert lab.has_deviation(noise, 3)
        assert not lab.has_deviation(noise, 3 * 0.98)
    assert len(private.entries) == 1


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_leads_to_a_resume(lab, on_two_ranks, victim):
    settings = {"ledger": lab.ledger(), "name": "run", "resume": "auto"}

    def crash(rank):
        job = lab.start(**settings)
        job.take(5)
        if rank == victim:
            os.kill(os.getpid(), signal.SIGKILL)
        with pytest.raises(RuntimeError):
            job.take()
        assert all(p.grad is None for p in job.model.parameters())
        job.optimizer.close()
        return "survived"

    def resume(rank):
        job = lab.start(**settings)
        left = job.optimizer.steps_left
        job.take(left)
        with pytest.raises(privet.BudgetExceeded):
            job.take()
        return left

    assert on_two_ranks(crash)[1 - victim] == "survived"
    first, second = on_two_ranks(resume)
    assert 10 <= first == second <= 15
    [entry] = settings["ledger"].entries
    assert entry["steps_used"] == 20


def test_the_last_sum_is_not_left_for_a_gloo_thread_to_free(on_two_ranks):
    """That takes the GIL, which aborts a process that has begun to exit."""

    def add(rank):
        total = torch.ones(3)
        add_up(total)
        kept = weakref.ref(total)
        del total
        time.sleep(0.1)
        return kept().tolist()

    assert on_two_ranks(add) == [[2, 2, 2]] * 2


def test_a_refusal_reaches_every_rank(lab, on_two_ranks):
    ledger = lab.ledger(3)

    def refuse(rank):
        from torch.distributed.fsdp import fully_shard

        for settings, cause in [
            ({"steps": 20 + rank}, "ranks differ"),
            ({"data": Subset(lab.data(), [rank, 1 - rank]), "batch_size": 1}, "ranks differ"),
            ({"loss_reduction": ["mean", "none"][rank]}, "loss_reduction"),
            ({"model": fully_shard(lab.model())}, "whole model on every rank"),
            ({"target_epsilon": 4}, "budget"),
        ]:
            with pytest.raises(privet.Error, match=cause):
                lab.start(ledger=ledger, **settings)
        return True

    assert on_two_ranks(refuse) == [True, True]
    assert ledger.entries == []


def test_torchrun_without_a_process_group_is_refused(lab, monkeypatch):
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "run")
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(privet.InputError, match="init_process_group"):
        lab.start()
