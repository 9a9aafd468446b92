"""What a step gives the optimiser: the clipped sum, the noise and the divisor."""

import copy
import math
import pickle

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import privet

WIDE = 25_000  # 200,003 parameters.
PATHS = ["cpu", "kernel"]  # On the CPU, the kernel's code takes the path of a model on a device.


def single_rows(data, rows):
    return [data[[int(row)]] for row in rows]


@pytest.mark.parametrize("clip", [0.1, 10])
@pytest.mark.parametrize("device_noise", PATHS)
def test_microbatches_and_threads_change_no_update(lab, clip, device_noise):
    data = lab.data(14)
    expected = lab.clipped_sum(lab.model(), single_rows(data, range(14)), clip) / 14
    updates, threads = [], torch.get_num_threads()
    for size, workers in [(None, 1), (7, 2), (2, 1), (1, 2)]:
        torch.set_num_threads(workers)
        settings = {"microbatch_size": size, "device_noise": device_noise}
        job = lab.start(
            data=data, batch_size=14, noise_multiplier=0, max_grad_norm=clip, **settings
        )
        before, seen = job.weights, job.take()
        assert max(len(x) for x, _, _ in seen) <= (size or 14)
        assert torch.allclose(before - job.weights, 0.1 * job.gradient, atol=1e-7)
        updates.append(job.gradient)
    torch.set_num_threads(threads)
    assert lab.close(updates[0], expected)
    assert all((update - updates[0]).norm() < 1e-4 * expected.norm() for update in updates)


@pytest.mark.parametrize("device_noise", PATHS)
def test_a_later_step_holds_nothing_of_an_earlier_one(lab, device_noise):
    data, model = lab.data(14), lab.model()
    expected = lab.clipped_sum(lab.model(), single_rows(data, range(14)), 0.1) / 14
    settings = {"microbatch_size": 4, "max_grad_norm": 0.1, "device_noise": device_noise}
    standstill = torch.optim.SGD(model.parameters(), lr=0)
    job = lab.start(model, data, 14, standstill, noise_multiplier=0, **settings)
    job.take(3)
    assert lab.close(job.gradient, expected)


@pytest.mark.parametrize(("clip", "size"), [(0.1, None), (10, 2)])
@pytest.mark.parametrize("device_noise", PATHS)
def test_a_batch_has_one_draw_of_the_accounted_noise(lab, clip, size, device_noise):
    settings = {"max_grad_norm": clip, "microbatch_size": size, "device_noise": device_noise}
    job = lab.start(lab.model(WIDE), noise_multiplier=3, **settings)
    job.take(2, lambda model, batch: 0 * lab.loss(model, batch))
    assert lab.has_deviation(job.gradient, 3 * clip / 10)
    assert not lab.has_deviation(job.gradient, 0.98 * 3 * clip / 10)


def test_noise_is_independent_across_tensors_steps_and_seeded_runs(lab):
    draws = []
    for _ in range(2):
        model = nn.Sequential(nn.Linear(4, 200), *(nn.Linear(200, 200) for _ in range(2)))
        torch.manual_seed(7)
        job = lab.start(model)
        for _ in range(2):
            job.take(1, lambda model, batch: 0 * lab.loss(model, batch))
            draws += [layer.weight.grad.flatten() / 0.2 for layer in model[1:]]
    for i, one in enumerate(draws):
        for j, other in enumerate(draws[: i + 1]):
            assert lab.has_deviation(one + other, math.sqrt(2)) == (i != j)


def test_manual_seed_does_not_fix_the_batches(lab):
    def rows():
        job = lab.start(data=lab.data(200), batch_size=100)
        torch.manual_seed(7)
        return next(iter(job.loader))[2].tolist()

    assert rows() != rows()


@pytest.mark.parametrize("rows", [3, 4])
def test_the_divisor_is_the_expected_batch_whatever_the_data(lab, rows):
    job = lab.start(data=lab.data(rows), batch_size=2, public_size=4, noise_multiplier=0)
    for _ in range(8):
        model = copy.deepcopy(job.model)
        [(_, _, taken)] = job.take()
        total = lab.clipped_sum(model, single_rows(lab.data(rows), taken), 1)
        assert lab.close(job.gradient, total / 2 + torch.zeros_like(job.gradient))


def test_a_summed_loss_gives_the_same_update(lab):
    data = lab.data(12)
    job = lab.start(data=data, batch_size=12, noise_multiplier=0, loss_reduction="sum")
    job.take(1, lambda model, b: functional.cross_entropy(model(b[0]), b[1], reduction="sum"))
    assert lab.close(
        job.gradient, lab.clipped_sum(lab.model(), single_rows(data, range(12)), 1) / 12
    )


@pytest.mark.parametrize("size", [None, 16])
def test_a_person_is_sampled_whole_and_clipped_once(lab, size):
    data, ids = lab.data(60), [f"p{row * row % 23}" for row in range(60)]
    settings = {"unit_ids": ids, "public_size": 12, "microbatch_size": size, "max_grad_norm": 0.5}
    job = lab.start(data=data, batch_size=11, noise_multiplier=0, **settings)
    rows = torch.cat([rows for _, _, rows in job.take()]).tolist()
    people = [[row for row in range(60) if ids[row] == id_] for id_ in {ids[row] for row in rows}]
    assert sorted(rows) == sorted(row for person in people for row in person)
    expected = lab.clipped_sum(lab.model(), [data[person] for person in people], 0.5) / 11
    assert lab.close(job.gradient, expected)


def test_max_rows_keeps_so_many_of_each_person(lab, caplog):
    ids = torch.arange(40) // 20
    job = lab.start(batch_size=2, public_size=2, unit_ids=ids, max_rows=3)
    assert ids[job.take()[0][2]].tolist() == [0, 0, 0, 1, 1, 1]
    assert "3 of each are kept" in caplog.text


def test_a_row_that_is_not_finite_adds_nothing(lab):
    data = lab.data(6)
    expected = lab.clipped_sum(lab.model(), single_rows(data, range(1, 6)), 1) / 6
    data.tensors[0][0, 0] = math.nan
    job = lab.start(data=data, batch_size=6, noise_multiplier=0)
    job.take()
    assert lab.close(job.gradient, expected)


def test_an_infinite_epsilon_neither_clips_nor_adds_noise(lab):
    job = lab.start(batch_size=40, ledger=lab.ledger(math.inf), target_epsilon=math.inf)
    job.take(1, lambda model, batch: 100 * lab.loss(model, batch))
    assert lab.close(job.gradient, 100 * lab.clipped_sum(lab.model(), [lab.data()[:]], math.inf))
    assert job.optimizer.statement["private"] is False


def test_a_seed_repeats_a_run_on_a_ledger_that_is_not_private(lab):
    def weights(seed):
        job = lab.start(ledger=lab.ledger(math.inf), insecure_seed=seed)
        job.take(3)
        return job.weights

    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))
    with pytest.raises(privet.InputError, match="this ledger is private"):
        lab.start(insecure_seed=1)


@pytest.mark.parametrize("size", [None, 3, 1])
def test_no_gradient_is_visible_before_its_noise(lab, size):
    job = lab.start(microbatch_size=size)
    for batch in job.loader:
        lab.loss(job.model, batch).backward()
        assert all(p.grad is None for p in job.model.parameters())
        job.optimizer.step()
        assert all((p.grad is not None) == job.optimizer.stepped for p in job.model.parameters())
    lab.loss(job.model, lab.data()[:]).backward()
    assert all(p.grad is None for p in job.model.parameters())


@pytest.mark.parametrize("end", ["close", "finish", "forget"])
def test_the_model_is_an_ordinary_one_after_the_run(lab, end):
    job = lab.start(steps=2)
    model = job.model
    job.take(2 if end == "finish" else 1)
    next(iter(job.loader))
    if end == "close":
        job.optimizer.close()
    elif end == "forget":
        del job
    model.zero_grad()
    lab.loss(model, lab.data()[:]).backward()
    assert all(p.grad is not None and type(p) is nn.Parameter for p in model.parameters())


@pytest.mark.parametrize("public_size", [40, 10**9])
def test_the_model_copies_and_evaluates_as_before_in_mid_step(lab, public_size):
    job, x = lab.start(public_size=public_size), lab.data()[:][0]
    for batch in job.loader:
        loss = lab.loss(job.model, batch)
        copies = [copy.deepcopy(job.model), pickle.loads(pickle.dumps(job.model))]
        with torch.no_grad():
            assert all(torch.equal(each(x), job.model(x)) for each in copies)
        assert job.model.state_dict().keys() == lab.model().state_dict().keys()
        loss.backward()
        job.optimizer.step()
        break
    copies[0](x).sum().backward()
    assert all(p.grad is not None for p in copies[0].parameters())


def test_low_precision_and_channels_last_parameters_get_their_gradients(lab):
    model = nn.Sequential(nn.Conv2d(2, 3, 2), nn.Flatten()).to(memory_format=torch.channels_last)
    data = TensorDataset(torch.randn(8, 2, 2, 2).bfloat16(), torch.arange(8) % 3)
    expected = lab.clipped_sum(model, [(x[None].float(), y[None]) for x, y in data], 1) / 8
    job = lab.start(model.bfloat16(), data, 8, noise_multiplier=0)
    job.take()
    assert model[0].weight.grad.stride() == model[0].weight.stride()
    assert (job.gradient - expected).norm() < 0.03 * expected.norm()


@pytest.mark.parametrize("kind", ["autocast", "weights"])
def test_in_bfloat16_one_more_row_leaves_the_others_gradients_alone(lab, kind):
    """The last row has no target, so it changes nothing but the divisor of the mean."""
    dtype = torch.bfloat16 if kind == "weights" else torch.float32
    x, y = lab.data(257).tensors[0].to(dtype), torch.tensor([0] * 256 + [-100])

    def loss(model, batch):
        with torch.autocast("cpu", torch.bfloat16, enabled=kind == "autocast"):
            return lab.loss(model, batch)

    sums = []
    for rows in (256, 257):
        model, data = lab.model().to(dtype), TensorDataset(x[:rows], y[:rows])
        job = lab.start(model, data, 300, public_size=300, noise_multiplier=0, max_grad_norm=3)
        job.take(loss=loss)
        sums.append(job.gradient.double() * 300)
    assert (sums[1] - sums[0]).norm() < 1e-3 * 3


def test_a_mean_in_bfloat16_is_refused(lab):
    job = lab.start(lab.model().bfloat16(), batch_size=40)
    with pytest.raises(privet.InputError, match=r"output.float\(\)"):
        job.take(loss=lambda model, batch: model(batch[0].bfloat16()).square().mean())
    job.take(loss=lambda model, batch: model(batch[0].bfloat16()).float().square().mean())


def test_the_margin_leaves_a_large_model_its_clip_norm(lab):
    job = lab.start(data=lab.data(), loader=DataLoader(lab.data(), 256), public_size=10**5)
    text = job.optimizer._run.account.statement().replace(
        '"parameters":43', '"parameters":100000000'
    )
    shared = {"rank": 0, "ranks": 1, "share_seed": 0, "threads": 1}
    rounding = job.optimizer._run._passes.gradients.rounding
    steps = privet._core.TorchSteps(text, 40, None, [], rounding, **shared)
    assert 0.99 < steps.unit_norm < 1 - 1.5 * 1e4 * steps.grid_step
    with pytest.raises(privet.InputError, match="smaller microbatch_size"):
        lab.start(batch_size=10**5, public_size=10**6)
    lab.start(batch_size=10**5, public_size=10**6, microbatch_size=256, steps=1)
