"""Sums and noise on the model's device: on CPU tensors, and on a GPU if there is one."""

import contextlib
import math
import threading

import pytest
import torch
from torch import nn

import privet
import privet.torch.private
from privet import _core
from privet.torch.device_noise import DeviceSum
from privet.torch.sums import DeviceSums

CPU = torch.device("cpu")
SIZE = 5001
both_ways = pytest.mark.parametrize("noise", ["cpu", "kernel"])


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)


class Steps:
    """The mechanism of a seeded run, driven by hand."""

    def __init__(self, lab, noise_multiplier=1.5, size=SIZE):
        job = lab.start(
            nn.Linear(size, 1, bias=False),
            ledger=lab.ledger(math.inf),
            noise_multiplier=noise_multiplier,
            insecure_seed=1,
        )
        self.account, self.steps = job.optimizer._run.account, job.optimizer._run._steps

    def sums(self, count, size=SIZE):
        """In quarters of a grid step, so that some are ties."""
        quarters = torch.randint(-(2**23), 2**23, (count, size))
        return quarters * (self.steps.grid_step / 4)

    def noise(self):
        self.account.begin_step(self.steps)
        return self.steps.take_noise()

    def open(self, total):
        total.open(self.steps.grid_step, self.steps.mean_per_grid_step)

    def on_device(self, total, sums, all_reduce=None, draws=True):
        self.open(total)
        if draws:
            total.draw(self.noise())
        for each in sums:
            total.next_sum().copy_(each)
        return total.release(all_reduce)

    def native(self, sums):
        earlier = torch.zeros(SIZE, dtype=torch.float64).numpy()
        for each in sums:
            self.steps.add_on_grid(each.numpy(), earlier)
        mean = torch.zeros(SIZE)
        self.account.begin_step(self.steps)
        self.steps.release(mean.numpy(), earlier, 1)
        return mean


@pytest.mark.parametrize(("noise", "noise_multiplier"), [("cpu", 1.5), ("cpu", 0), ("kernel", 0)])
def test_gives_the_native_mean_bit_for_bit(lab, device, noise, noise_multiplier):
    ours, theirs = Steps(lab, noise_multiplier), Steps(lab, noise_multiplier)
    total = DeviceSum(SIZE, device, noise)
    batches = [ours.sums(count) for count in (40, 0, 1, 2, 0)]
    # All are compared at the end, so a step must not touch an earlier one's mean or noise.
    means = [ours.on_device(total, sums) for sums in batches]
    for mean, sums in zip(means, batches, strict=True):
        assert torch.equal(mean.cpu(), theirs.native(sums))


def test_the_kernel_gives_what_its_code_gives_on_the_host_on_any_stream(lab, device):
    size = 2_000_003  # With this much noise the host finishes about four draws a step.
    ours, theirs = Steps(lab, 15, size), Steps(lab, 15, size)
    total, reference = DeviceSum(size, device, "kernel"), DeviceSum(size, CPU, "kernel")
    on_gpu = device.type == "cuda"
    with torch.cuda.stream(torch.cuda.Stream()) if on_gpu else contextlib.nullcontext():
        for count in (2, 0):
            sums = ours.sums(count, size)
            assert torch.equal(ours.on_device(total, sums).cpu(), theirs.on_device(reference, sums))


@both_ways
def test_ranks_together_give_the_mean_of_one(lab, device, noise):
    ours, theirs = Steps(lab), Steps(lab)
    alone, first = DeviceSum(SIZE, device, noise), DeviceSum(SIZE, device, noise)
    second = DeviceSum(SIZE, device, noise, draws=False)
    sums = ours.sums(3)
    for split in (1, 0, 3):
        sent = torch.empty(SIZE, dtype=torch.float64, device=device)
        ours.on_device(second, sums[split:], sent.copy_, draws=False)
        mean = ours.on_device(first, sums[:split], lambda total, sent=sent: total.add_(sent))
        assert torch.equal(mean, theirs.on_device(alone, sums))


@both_ways
def test_a_dropped_batch_leaves_neither_its_sums_nor_its_noise(lab, device, noise):
    ours, theirs = Steps(lab), Steps(lab)
    total, reference = DeviceSum(SIZE, device, noise), DeviceSum(SIZE, device, noise)
    ours.open(total)
    total.draw(ours.noise())
    for each in ours.sums(2):
        total.next_sum().copy_(each)
    first, second = (theirs.on_device(reference, []) for _ in range(2))
    # The kernel takes its key at the release, so the dropped batch never had one.
    assert torch.equal(ours.on_device(total, []), first if noise == "kernel" else second)
    assert not torch.equal(first, second)


def test_draws_while_the_caller_goes_on(device):
    may_finish = threading.Event()

    class SlowNoise:
        def fill(self, out):
            out[:] = 3 if may_finish.wait(20) else 0

    total = DeviceSum(4, device)
    total.open(0.5, 10)
    total.draw(SlowNoise())
    total.next_sum().fill_(1)
    may_finish.set()
    assert total.release().tolist() == [50] * 4


@both_ways
def test_lets_out_nothing_without_one_fresh_draw(lab, device, noise):
    steps, total = Steps(lab), DeviceSum(SIZE, device, noise)
    steps.open(total)
    with pytest.raises(RuntimeError, match="without its noise"):
        total.release(lambda _: None)
    total.draw(used := steps.noise())
    with pytest.raises(RuntimeError, match="one draw"):
        total.draw(steps.noise())
    total.release()
    with pytest.raises(RuntimeError, match="fresh batch"):
        total.release()

    steps.open(total)
    total.draw(used)
    with pytest.raises(RuntimeError, match="has been used"):
        total.release()

    other_rank = DeviceSum(SIZE, device, noise, draws=False)
    steps.open(other_rank)
    with pytest.raises(RuntimeError, match="on one process"):
        other_rank.draw(steps.noise())
    with pytest.raises(RuntimeError, match="without its noise"):
        other_rank.release()


def test_refuses_the_kernel_where_it_cannot_run():
    with pytest.raises(privet.InputError, match='device_noise="cpu"'):
        _core.NoiseKernel(1_000_000)
    with pytest.raises(privet.InputError, match="does not run on meta"):
        DeviceSum(SIZE, torch.device("meta"), "kernel")


def test_refuses_a_grid_that_float32_cannot_scale_to():
    with pytest.raises(privet.InputError, match="max_grad_norm"):
        DeviceSum(SIZE, CPU).open(2.0**-130, 1)


def test_a_seeded_run_ends_with_the_weights_of_the_native_path(lab, monkeypatch):
    def weights():
        job = lab.start(ledger=lab.ledger(math.inf), insecure_seed=1, microbatch_size=4)
        job.take(6)
        return job.weights

    native = weights()
    monkeypatch.setattr(
        privet.torch.private, "HostSums", lambda *given: DeviceSums(*given, CPU, "cpu", None)
    )
    assert torch.equal(weights(), native)


@both_ways
def test_training_clips_and_adds_the_noise_that_was_paid_for(lab, device, noise):
    rows = lab.data(4)

    def loss(model, batch):
        return lab.loss(model, [part.to(device) for part in batch])

    def start(**settings):
        model = lab.model(25_000).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0)
        return lab.start(
            model, rows, 4, optimizer, microbatch_size=2, device_noise=noise, **settings
        )

    exact, private = start(noise_multiplier=0), start(noise_multiplier=3)
    exact.take(loss=loss)
    units = [rows[row : row + 1] for row in range(4)]
    assert lab.close(4 * exact.gradient.cpu(), lab.clipped_sum(lab.model(25_000), units, 1))
    draws = []
    for _ in range(3):  # The first is drawn at the step, and the others during the backward pass.
        private.take(loss=loss)
        draws.append(4 * (private.gradient - exact.gradient))
    for each in (draws[0], sum(draws) / math.sqrt(3)):
        assert lab.has_deviation(each, 3)
        assert not lab.has_deviation(each, 3 * 0.97)
