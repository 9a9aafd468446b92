"""The optimiser as other code uses it, and the loops that it refuses."""

import pytest
import torch
from torch import nn
from torch.optim import lr_scheduler

import privet


def test_a_scheduler_steps_once_a_batch_whenever_it_was_made(lab):
    model = lab.model()
    original = torch.optim.SGD(model.parameters(), lr=1, momentum=0.9)
    early = lr_scheduler.ExponentialLR(original, 0.5)
    job = lab.start(model, batch_size=20, optimizer=original, microbatch_size=2, epochs=2)
    late = lr_scheduler.ChainedScheduler([lr_scheduler.StepLR(job.optimizer, 2, 0.1)])
    bystander = torch.optim.SGD(lab.model().parameters())
    other, turns = lr_scheduler.StepLR(bystander, 1), 0
    for _ in range(2):
        for batch in job.loader:
            lab.loss(model, batch).backward()
            for each in (job.optimizer, early, late, bystander, other):
                each.step()
            turns += 1
    assert (early.last_epoch, other.last_epoch) == (4, turns)
    assert turns > 4
    assert job.optimizer.param_groups[0]["lr"] == pytest.approx(0.5**4 * 0.1**2)
    assert "step" not in early.state_dict()


def test_a_rate_that_follows_the_microbatches_is_refused(lab):
    job = lab.start(batch_size=40, microbatch_size=4)

    def decaying(model, batch):
        job.optimizer.param_groups[0]["lr"] *= 0.9
        return lab.loss(model, batch)

    with pytest.raises(privet.InputError, match=r"optimizer\.stepped"):
        job.take(1, decaying)


def test_a_scheduler_that_is_given_the_count_of_microbatches_is_refused(lab):
    job = lab.start(batch_size=40, microbatch_size=4)
    scheduler = lr_scheduler.CosineAnnealingWarmRestarts(job.optimizer, 10)
    lab.loss(job.model, next(iter(job.loader))).backward()
    job.optimizer.step()
    with pytest.raises(privet.InputError, match=r"optimizer\.steps_taken"):
        scheduler.step(1 / len(job.loader))


@pytest.mark.parametrize("fused", [False, True])
def test_a_gradient_scaler_is_refused_for_free(lab, fused):
    model, scaler = lab.model(), torch.amp.GradScaler("cpu")
    job = lab.start(
        model, batch_size=40, optimizer=torch.optim.Adam(model.parameters(), fused=fused)
    )
    scaler.scale(lab.loss(model, next(iter(job.loader)))).backward()
    with pytest.raises(privet.InputError, match="bfloat16"):
        scaler.step(job.optimizer)
    assert job.ledger.entries == []


def test_the_clip_norm_is_read_and_not_set(lab):
    job = lab.start(max_grad_norm=2)
    assert job.optimizer.max_grad_norm == 2
    with pytest.raises(AttributeError):
        job.optimizer.max_grad_norm = 5


def test_a_closure_is_called_once(lab):
    job = lab.start()
    batch, losses = next(iter(job.loader)), []

    def closure():
        losses.append(lab.loss(job.model, batch))
        losses[-1].backward()
        return losses[-1]

    assert [job.optimizer.step(closure)] == losses
    assert isinstance(job.optimizer, torch.optim.Optimizer)


def own_loader(lab, job):
    lab.loss(job.model, lab.data()[:10]).backward()


def other_rows(lab, job):
    next(iter(job.loader))
    lab.loss(job.model, lab.data(80)[:]).backward()


def skipped(lab, job):
    for batch in job.loader:
        lab.loss(job.model, batch).backward()


def no_backward(lab, job):
    next(iter(job.loader))


def unfrozen(lab, job):
    job.model[0].bias.requires_grad_(True)
    lab.loss(job.model, next(iter(job.loader))).backward()


@pytest.mark.parametrize(
    ("loop", "fix"),
    [
        (own_loader, "loader that make_private returned"),
        (other_rows, "exactly that batch"),
        (skipped, "microbatch_size"),
        (no_backward, "loss.backward"),
        (unfrozen, "before that call"),
    ],
)
def test_a_step_that_would_void_the_guarantee_is_refused_for_free(lab, loop, fix):
    model = lab.model()
    model[0].bias.requires_grad_(False)
    job = lab.start(model, batch_size=20)
    before = job.weights
    loop(lab, job)
    with pytest.raises(privet.InputError, match=fix):
        job.optimizer.step()
    assert torch.equal(job.weights, before)
    assert job.ledger.entries == []


def test_a_frozen_parameter_keeps_no_old_gradient(lab):
    model = lab.model()
    lab.loss(model, lab.data()[:]).backward()
    bias = model[0].bias.requires_grad_(False).clone()
    lab.start(model).take()
    assert torch.equal(model[0].bias, bias)


def test_a_gradient_that_is_kept_stays_as_it_was(lab):
    job = lab.start(batch_size=40, microbatch_size=8)
    job.take()
    kept = job.model[0].weight.grad.detach()
    before = kept.clone()
    job.take()
    assert torch.equal(kept, before)


def test_a_batch_serves_one_step(lab):
    job = lab.start(batch_size=40)
    [spent] = job.take()
    with pytest.raises(privet.InputError, match="fresh batch"):
        job.optimizer.step()
    with pytest.raises(privet.InputError, match="fresh batch"):
        job.take(1, lambda model, _: lab.loss(model, spent))
    job.take()
    assert job.optimizer.steps_taken == 2


def test_an_error_in_mid_batch_counts_no_unit_twice(lab, monkeypatch):
    job = lab.start(batch_size=40, microbatch_size=8, noise_multiplier=0)
    gradients, calls = job.optimizer._run._passes.gradients, iter(range(100))
    whole = gradients.clipped_sum

    def failing(factors, out):
        if next(calls) == 2:
            raise MemoryError
        whole(factors, out)

    monkeypatch.setattr(gradients, "clipped_sum", failing)
    with pytest.raises(MemoryError):
        job.take()
    job.take()
    rows = [lab.data()[[row]] for row in range(40)]
    assert lab.close(job.gradient, lab.clipped_sum(lab.model(), rows, 1) / 40)


def test_the_original_optimizer_and_new_groups_are_refused(lab):
    job = lab.start()
    with pytest.raises(privet.InputError, match="the one that it returned"):
        job.optimizer.original.step()
    with pytest.raises(privet.InputError, match="before that call"):
        job.optimizer.add_param_group({"params": [nn.Parameter(torch.ones(1))]})


@pytest.mark.parametrize("size", [None, 1])
def test_a_trainable_layer_outside_the_module_is_refused(lab, size):
    job, head = lab.start(batch_size=40, microbatch_size=size), nn.Linear(3, 3)

    def loss(model, batch):
        return lab.loss(nn.Sequential(model, head), batch)

    with pytest.raises(privet.InputError, match="outside the module"):
        job.take(1, loss)
    assert head.weight.grad is None
    assert job.ledger.entries == []
    head.requires_grad_(False)
    job.take(1, loss)


def test_the_old_loop_is_refused_when_the_result_is_dropped(lab):
    model = lab.model()
    original = torch.optim.SGD(model.parameters())
    lab.start(model, optimizer=original)
    lab.loss(model, lab.data()[:]).backward()
    with pytest.raises(privet.InputError, match="the one that it returned"):
        original.step()
    job = lab.start(model, optimizer=original)
    job.take()
    job.optimizer.close()
    original.step()


@pytest.mark.parametrize(
    ("make", "fix"),
    [
        (lambda model: torch.optim.SGD(model[2].parameters()), "Give it to the optimizer"),
        (
            lambda model: torch.optim.SGD([*model.parameters(), torch.ones(1).requires_grad_()]),
            "not the module's",
        ),
        (lambda model: torch.optim.LBFGS(model.parameters()), "SGD or Adam"),
    ],
)
def test_an_optimizer_must_cover_the_model(lab, make, fix):
    model = lab.model()
    with pytest.raises(privet.InputError, match=fix):
        lab.start(model, optimizer=make(model))


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"target_epsilon": 1, "noise_multiplier": 1}, "either target_epsilon or"),
        ({"target_delta": None}, "give target_delta"),
        ({"steps": None}, "epochs or steps"),
        ({"steps": 3, "epochs": 1}, "not both"),
        ({"public_size": 9}, "batch_size"),
        ({"max_grad_norm": float("nan")}, "max_grad_norm"),
        ({"microbatch_size": 0}, "microbatch_size"),
        ({"loss_reduction": "none"}, "loss_reduction"),
        ({"name": "12"}, "whole number"),
        ({"unit_ids": range(39)}, "one ID for each row"),
        ({"unit_ids": ["a"] * 39 + [None]}, "missing ID"),
        ({"unit_ids": ["a"] * 39 + [""]}, "missing ID"),
        ({"unit_ids": torch.full([40], torch.nan)}, "missing ID"),
    ],
)
def test_bad_settings_name_their_cause(lab, settings, fix):
    with pytest.raises(privet.InputError, match=fix):
        lab.start(**settings)
