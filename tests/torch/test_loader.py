"""The batches: Poisson samples in the shape that the user's loader gave them."""

import math
from collections import namedtuple

import pytest
import torch
from torch import nn
from torch.utils import data
from torch.utils.data import DataLoader

import privet

Pair = namedtuple("Pair", "x y")


class Nested(data.Dataset):
    def __init__(self, rows):
        self.rows = rows

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, row):
        x, y, number = self.rows[row]
        return {"inputs": Pair(x, y), "more": {"number": [number], "text": f"row {row}"}}


class Reshaping(nn.Linear):
    def forward(self, x):
        return super().forward(x.view(len(x), -1))  # Fails on zero rows.


class Stream(data.IterableDataset):
    def __iter__(self):
        yield 0


def nested_loss(lab):
    return lambda model, batch: lab.loss(model, batch["inputs"])


def test_batches_are_poisson_samples_at_the_public_rate(lab):
    job = lab.start(data=lab.data(100), batch_size=100, public_size=400, steps=4000)
    batches = [job.optimizer._run._steps.draw_batch()[0][0] for _ in range(4000)]
    sizes = torch.tensor([len(rows) for rows in batches]).double()
    # Hoeffding's bound on 400,000 coins, at a false-alarm rate of 1e-6.
    limit = math.sqrt(math.log(2 / 1e-6) / (2 * 400_000))
    assert abs(sizes.mean() / 100 - 0.25) < limit < abs(sizes.mean() / 100 - 0.26)
    # The variance of sizes is 18.75, give or take 0.42; a fixed size has none.
    assert 16 < sizes.var() < 21.5


def test_passes_use_exactly_the_steps_paid_for(lab):
    job = lab.start(batch_size=12, epochs=3)
    ends = []
    for _ in range(3):
        for batch in job.loader:
            lab.loss(job.model, batch).backward()
            job.optimizer.step()
        ends.append(job.optimizer.steps_taken)
    assert ends == [4, 7, 10]
    assert job.optimizer.steps_left == 0
    with pytest.raises(privet.BudgetExceeded, match="all 10 steps"):
        job.take()


def test_the_length_follows_from_the_public_size(lab):
    assert {len(lab.start(data=lab.data(n), public_size=45).loader) for n in (3, 40, 90)} == {5}


@pytest.mark.parametrize("device_noise", ["cpu", "kernel"])
def test_an_empty_batch_is_noise_an_update_and_a_count(lab, device_noise):
    # At this rate all three batches are empty, but for a chance of 3e-8.
    settings = {"public_size": 10**9, "steps": 3, "device_noise": device_noise}
    job = lab.start(Reshaping(4, 20_000), Nested(lab.data(10)), 1, **settings)
    for step in range(3):
        before, [batch] = job.weights, job.take(1, nested_loss(lab))
        assert batch["inputs"].x.shape == (0, 4)
        assert batch["more"]["number"][0].shape == (0,)
        assert batch["more"]["text"] == []
        assert lab.has_deviation(before - job.weights, 0.1 * 2)
        assert not lab.has_deviation(before - job.weights, 0.1 * 2 * 0.97)
        assert job.optimizer.steps_taken == step + 1
    assert job.ledger.entries[0]["steps_used"] == 3


def test_ten_records_at_a_rate_of_a_hundredth(lab):
    job = lab.start(data=Nested(lab.data(10)), batch_size=1, public_size=100, steps=200)
    sizes = [len(batch["inputs"].x) for batch in job.take(200, nested_loss(lab))]
    assert len(sizes) == 200
    assert min(sizes) == 0 < max(sizes)
    assert job.weights.isfinite().all()


@pytest.mark.parametrize("persistent", [False, True])
def test_workers_and_collate_functions_load_the_rows_that_were_drawn(lab, persistent):
    def collate(rows):
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    def run(**loading):
        loader = DataLoader(lab.data(), 4, **loading)
        settings = {"ledger": lab.ledger(math.inf), "insecure_seed": 3, "microbatch_size": 3}
        job = lab.start(loader=loader, **settings)
        rows = [batch[2].tolist() for steps in (2, 11) for batch in job.take(steps)]
        return rows, job.weights.tolist()

    assert run(collate_fn=collate, num_workers=1, persistent_workers=persistent) == run()


def test_subsets_of_tensors_give_their_own_rows(lab):
    part = data.Subset(data.Subset(lab.data(), range(10, 30)), [5, -1, 0])
    assert lab.start(data=part, batch_size=3).take()[0][2].tolist() == [15, 29, 10]


def test_a_batch_that_is_only_looked_at_comes_again(lab):
    job = lab.start(microbatch_size=4)
    with torch.no_grad():
        looked_at = [rows.tolist() for _, _, rows in job.loader]
    assert next(iter(job.loader))[2].tolist() == looked_at[0]
    assert job.ledger.entries == []
    assert [rows.tolist() for _, _, rows in job.take(4)] == looked_at


def test_a_pass_that_is_left_in_mid_batch_goes_on_there(lab):
    job = lab.start(batch_size=40, microbatch_size=8, noise_multiplier=0)
    while not job.optimizer.stepped:
        lab.loss(job.model, next(iter(job.loader))).backward()
        job.optimizer.step()
    rows = [lab.data()[[row]] for row in range(40)]
    assert lab.close(job.gradient, lab.clipped_sum(lab.model(), rows, 1) / 40)


class Augmented(data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, row):
        return torch.rand(4)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_known_seed_does_not_fix_the_augmentation(lab, workers):
    def first_batch():
        loader = DataLoader(Augmented(), 4, num_workers=workers, generator=torch.Generator())
        job = lab.start(data=loader.dataset, loader=loader)
        torch.manual_seed(0)
        return next(iter(job.loader))

    assert not torch.equal(first_batch(), first_batch())


def test_parts_of_one_dataset_may_be_joined_and_a_sampler_told_its_epoch(lab):
    rows = lab.data()
    joined = data.ConcatDataset(data.random_split(rows, [30, 10]))
    sampler = data.DistributedSampler(joined, num_replicas=1, rank=0)
    job = lab.start(loader=DataLoader(joined, 40, sampler=sampler))
    job.loader.sampler.set_epoch(1)
    [batch] = job.take()
    assert sorted(batch[2].tolist()) == list(range(40))


def test_a_shuffled_loader_is_replaced_openly(lab, caplog):
    lab.start(loader=DataLoader(lab.data(), 10, shuffle=True, drop_last=True))
    assert "replaces the loader's RandomSampler with Poisson sampling" in caplog.text


@pytest.mark.parametrize(
    ("make", "fix"),
    [
        (lambda d: DataLoader(d, 5, sampler=data.WeightedRandomSampler([1] * 40, 40)), "weight"),
        (lambda d: DataLoader(d, 5, sampler=data.SubsetRandomSampler(range(9))), "Subset"),
        (lambda d: DataLoader(d, 5, sampler=data.RandomSampler(d, True)), "Leave the sampler out"),
        (lambda d: DataLoader(d, 5, sampler=data.RandomSampler(d, num_samples=9)), "Subset"),
        (lambda d: DataLoader(d, batch_sampler=[[0, 1]]), "no batch_sampler"),
        (lambda d: DataLoader(data.Subset(d, [0, 1, 1]), 2), "each row once"),
        (lambda d: DataLoader(data.ConcatDataset([d, data.Subset(d, [7])]), 2), "each row once"),
        (lambda d: DataLoader(data.Subset(d, range(30, 50)), 2), "past the end"),
        (lambda d: DataLoader(Stream(), 5), "__getitem__"),
        (lambda d: [d[:]], "must be a torch DataLoader"),
    ],
)
def test_other_samplers_are_refused(lab, make, fix):
    with pytest.raises(privet.InputError, match=fix):
        lab.start(loader=make(lab.data()))
