"""Examples must not affect each other: not in a layer, a buffer or the loss."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

import privet
from privet.torch import check
from privet.torch.passes import Passes


class Applying(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.register_buffer("seen", torch.zeros(4))

    def forward(self, x):
        return self.function(self, x)


def learn(layer, x):
    layer.seen.data += x.mean(0).detach()
    return x


def with_layer(layer):
    return nn.Sequential(nn.Linear(4, 4), layer, nn.Linear(4, 3))


def tagger():
    torch.manual_seed(0)
    return nn.Sequential(nn.Embedding(9, 6), nn.Linear(6, 9))


def sentences(rows=6):
    """Row i has i + 1 tokens that count."""
    tokens = torch.randint(9, (rows, 8), generator=torch.Generator().manual_seed(2))
    padding = torch.arange(8) > torch.arange(rows)[:, None]
    return TensorDataset(tokens, tokens.flip(1).masked_fill(padding, -100))


def token_losses(model, batch):
    return functional.cross_entropy(model(batch[0]).mT, batch[1], reduction="none"), batch[1] >= 0


def flat_token_mean(model, batch):
    return functional.cross_entropy(model(batch[0]).flatten(0, 1), batch[1].flatten())


def token_mean(model, batch):
    return nn.NLLLoss()(model(batch[0]).log_softmax(-1).mT, batch[1])


def masked_mean(model, batch):
    losses, mask = token_losses(model, batch)
    return losses.sum() / mask.sum()


def sum_of_shares(model, batch):
    losses, mask = token_losses(model, batch)
    return (losses / mask.sum()).sum()


def counted_mean(model, batch):
    losses, mask = token_losses(model, batch)
    return losses.sum() / int(mask.sum())


def selected_mean(model, batch):
    losses, mask = token_losses(model, batch)
    return 2 * losses[mask].mean()


def selected_targets(model, batch):
    mask = batch[1] >= 0
    return functional.cross_entropy(model(batch[0])[mask], batch[1][mask])


def example_mean(model, batch):
    losses, mask = token_losses(model, batch)
    return (losses.sum(1) / mask.sum(1)).mean()


@pytest.mark.parametrize(
    ("layer", "fix"),
    [
        (nn.BatchNorm1d(4), "GroupNorm"),
        (nn.InstanceNorm1d(4, track_running_stats=True), "track_running_stats=False"),
        (nn.Embedding(4, 4, max_norm=1), "Leave max_norm out"),
        (nn.Embedding(4, 4, scale_grad_by_freq=True), "Leave scale_grad_by_freq out"),
        (nn.DataParallel(nn.Linear(4, 4)), "torchrun"),
    ],
)
def test_layers_that_mix_examples_are_refused(lab, layer, fix):
    with pytest.raises(privet.InputError, match=f"layer '1'.*{fix}"):
        lab.start(with_layer(layer))


def test_a_buffer_that_learns_is_refused_and_put_back(lab):
    model = with_layer(Applying(learn))
    with pytest.raises(privet.InputError, match=r"changes '1\.seen'"):
        check(model, lab.data()[:8], lab.loss)
    job = lab.start(model, batch_size=40)
    with pytest.raises(privet.InputError, match=r"changes '1\.seen'"):
        job.take()
    assert not model[1].seen.any()
    assert job.ledger.entries == []


def test_a_parameter_that_is_set_from_the_data_is_refused(lab):
    def centre(layer, inputs):
        layer.bias.data -= inputs[0].detach().mean()

    job = lab.start(batch_size=40)
    job.model[2].register_forward_pre_hook(centre)
    with pytest.raises(privet.InputError, match=r"changes '2\.bias'"):
        job.take()


def test_a_known_seed_does_not_fix_dropout_and_still_holds_afterwards(lab):
    def masks():
        job, seen = lab.start(with_layer(nn.Dropout()), batch_size=40), []
        job.model[1].register_forward_hook(lambda *each: seen.append(each[2] == 0))
        torch.manual_seed(7)
        job.take()
        return seen[0].tolist(), float(torch.rand(1))

    one, other = masks(), masks()
    assert one[0] != other[0]
    assert one[1] == other[1]


def follows_from_seed():
    """Whether the generator's next numbers are among those that its seed of 32 bits gives."""
    seeded = torch.Generator().manual_seed(torch.initial_seed())
    return bool((torch.rand(1000, generator=seeded).unfold(0, 2, 1) == torch.rand(2)).all(1).any())


def test_dropout_does_not_follow_from_a_seed_that_could_be_guessed(lab):
    job, seen = lab.start(batch_size=40), []
    assert follows_from_seed()
    job.model[0].register_forward_hook(lambda *_: seen.append(follows_from_seed()))
    job.take()
    assert seen == [False]


def test_no_two_steps_get_the_same_random_numbers(lab):
    job, seen = lab.start(batch_size=40, steps=70, noise_multiplier=10), set()
    job.model.register_forward_hook(lambda *_: seen.add(int(torch.randint(2**62, ()))))
    job.take(70)
    assert len(seen) == 70


def seed_all(_):
    for seed in (torch.manual_seed, np.random.seed, random.seed):
        seed(1)


def test_augmentation_in_workers_does_not_follow_from_a_seed(lab):
    def draws():
        def collate(_):
            return follows_from_seed(), np.random.rand(), random.random()

        settings = {"collate_fn": collate, "num_workers": 1, "worker_init_fn": seed_all}
        return next(iter(lab.start(loader=DataLoader(lab.data(), 40, **settings)).loader))

    one, other = draws(), draws()
    assert not one[0]
    assert one[1] != other[1]
    assert one[2] != other[2]


def test_a_refused_loss_has_no_step_and_troubles_no_other_model(lab):
    job = lab.start(tagger(), sentences(), 6)
    loss = masked_mean(job.model, next(iter(job.loader)))
    with pytest.raises(privet.InputError, match="divided by a tensor"):
        loss.backward()
    masked_mean(tagger(), sentences(5)[:]).backward()
    loss.backward()
    with pytest.raises(privet.InputError, match="was refused"):
        job.optimizer.step()


@pytest.mark.parametrize("loss", [flat_token_mean, token_mean, example_mean])
@pytest.mark.parametrize("size", [None, 2])
def test_a_mean_over_all_tokens_is_made_per_example(lab, loss, size):
    data = sentences()
    job = lab.start(tagger(), data, 6, noise_multiplier=0, max_grad_norm=2, microbatch_size=size)
    job.take(1, loss)
    alone = lab.clipped_sum(tagger(), [data[[row]] for row in range(6)], 2, loss)
    assert lab.close(job.gradient, alone / 6)


def test_class_weights_are_not_divided_by_those_of_the_batch(lab):
    def loss(model, batch, reduction="mean"):
        criterion = nn.CrossEntropyLoss(torch.tensor([1, 2, 0.1]), reduction=reduction)
        return criterion(model(batch[0]), batch[1])

    job = lab.start(batch_size=40, noise_multiplier=0)
    job.take(1, loss)
    rows = [lab.data()[[row]] for row in range(40)]
    alone = lab.clipped_sum(lab.model(), rows, 1, lambda *each: loss(*each, "sum"))
    assert lab.close(job.gradient, alone / 40)


@pytest.mark.parametrize(
    "loss", [masked_mean, sum_of_shares, counted_mean, selected_mean, selected_targets]
)
def test_other_means_over_all_tokens_are_refused_unless_rows_go_alone(lab, loss):
    job = lab.start(tagger(), sentences(), 6)
    with pytest.raises(privet.InputError, match="one loss for each example"):
        job.take(1, loss)
    assert job.ledger.entries == []
    lab.start(tagger(), sentences(), 6, microbatch_size=1).take(1, loss)


def weighted_by_gradient(model, batch):
    losses, mask = token_losses(model, batch)
    losses.backward(mask / mask.sum())


def on_another_thread(model, batch):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(masked_mean(model, batch).backward).result()


def in_a_reentrant_checkpoint(model, batch):
    def head(hidden):
        return functional.cross_entropy(model[1](hidden).mT, batch[1])

    checkpoint(head, model[0](batch[0]), use_reentrant=True).backward()


def without_calling_the_model(model, batch):
    flat_token_mean(lambda x: model[1].forward(model[0].forward(x)), batch).backward()


@pytest.mark.parametrize(
    ("loop", "cause"),
    [
        (lambda *each: torch.autograd.backward(masked_mean(*each)), "divided by a tensor"),
        (lambda *each: torch.autograd.backward([selected_mean(*each)]), "over a selection"),
        (weighted_by_gradient, "given a gradient"),
        (in_a_reentrant_checkpoint, "reentrant checkpoint"),
        (on_another_thread, "did not see"),
        (without_calling_the_model, "did not see"),
    ],
)
def test_no_other_way_to_a_backward_pass_lets_a_loss_mix_examples(lab, loop, cause):
    def take(job):
        for batch in job.loader:
            loop(job.model, batch)
            job.optimizer.step()

    job = lab.start(tagger(), sentences(), 6)
    with pytest.raises(privet.InputError, match=cause):
        take(job)
    assert job.ledger.entries == []
    take(lab.start(tagger(), sentences(), 6, microbatch_size=1))


def test_autograds_backward_serves_as_the_method_does(lab):
    model = lab.model()
    model[1] = Applying(lambda _, x: checkpoint(torch.tanh, x, use_reentrant=True))
    job = lab.start(model, batch_size=40, noise_multiplier=0)
    half = lab.loss(job.model, next(iter(job.loader))) / 2
    torch.autograd.backward([half, half])
    job.optimizer.step()
    alone = lab.clipped_sum(lab.model(), [lab.data()[[row]] for row in range(40)], 1)
    assert lab.close(job.gradient, alone / 40)


@pytest.mark.parametrize("rows", [4, 6])
def test_targets_that_are_flattened_with_time_first_are_refused(lab, rows):
    def loss(model, batch, order=lambda each: each):
        scores, targets = order(model(batch[0].T)), order(batch[1].T)
        return functional.cross_entropy(scores.flatten(0, 1), targets.flatten())

    data = sentences(rows)
    job = lab.start(tagger(), data, rows, noise_multiplier=0)
    with pytest.raises(privet.InputError, match="each row's targets together"):
        job.take(1, loss)
    job.take(1, lambda *each: loss(*each, lambda tensor: tensor.transpose(0, 1)))
    alone = lab.clipped_sum(tagger(), [data[[row]] for row in range(rows)], 1, loss)
    assert lab.close(job.gradient, alone / rows)


class Sorting(nn.Module):
    """Sorts its rows by a key, such as their lengths, and puts them back in order."""

    def __init__(self, move, inner):
        super().__init__()
        self.move, self.inner = move, inner
        self.first, self.last = nn.Linear(4, 4), nn.Linear(4, 3)
        self.keys = list(range(40))

    def forward(self, x):
        order = sorted(range(len(x)), key=self.keys.__getitem__)
        back = sorted(range(len(x)), key=order.__getitem__)
        return self.last(self.move(self.inner(self.move(self.first(x), order)), back))


MOVES = {
    "list": lambda x, order: x[order],
    "array": lambda x, order: x[np.array(order), :],
    "select": lambda x, order: x.index_select(0, index=torch.tensor(order)),
    "gather": lambda x, order: x.gather(0, torch.tensor(order).argsort().expand(4, -1).T),
}


@pytest.mark.parametrize("called", [True, False], ids=["called", "forward"])
@pytest.mark.parametrize("name", MOVES)
def test_sorting_is_refused_when_it_first_moves_a_row(lab, name, called):
    def loss(model, batch):
        return lab.loss(model if called else model.forward, batch)

    job = lab.start(Sorting(MOVES[name], nn.Linear(4, 4)), batch_size=40)
    job.take(2, loss)
    job.model.keys[20:22] = 21, 20
    with pytest.raises(privet.InputError, match="Do not sort"):
        job.take(1, loss)


def test_sorting_around_a_frozen_layer_does_no_harm(lab):
    model = Sorting(MOVES["list"], nn.Tanh())
    job = lab.start(model, batch_size=40, noise_multiplier=0)
    job.take()
    model.keys.reverse()
    alone = lab.clipped_sum(model, [lab.data()[[row]] for row in range(40)], 1)
    job.take()
    assert lab.close(job.gradient, alone / 40)


def root_of_mean(output, y):
    return functional.mse_loss(output[:, 0], y.float()).sqrt()


def focal_of_mean(output, y):
    mean = functional.cross_entropy(output, y)
    return (1 - torch.exp(-mean)) ** 2 * mean


def dice_of_batch(output, y):
    chances, truth = output.sigmoid(), functional.one_hot(y, 3)
    return 1 - 2 * (chances * truth).sum() / (chances.sum() + truth.sum())


def column_against_vector(output, y):
    return functional.mse_loss(output[:, :1], y.float())


@pytest.mark.filterwarnings("ignore:Using a target size")
@pytest.mark.parametrize(
    ("loss", "fix"),
    [
        (root_of_mean, "for each example"),
        (focal_of_mean, "for each example"),
        (dice_of_batch, "for each example"),
        (column_against_vector, "same shape"),
    ],
)
def test_a_loss_of_the_whole_batch_is_refused_and_of_each_row_is_not(lab, loss, fix):
    def each_row(model, batch):
        output, y = model(batch[0]), batch[1]
        return sum(loss(output[row, None], y[row, None]) for row in range(len(y))) / len(y)

    job = lab.start(batch_size=40)
    with pytest.raises(privet.InputError, match=fix):
        job.take(1, lambda model, batch: loss(model(batch[0]), batch[1]))
    assert job.ledger.entries == []
    if loss is not focal_of_mean:  # Its cross_entropy would be given a selection.
        job.take(1, each_row)


def test_a_wrong_loss_reduction_is_refused(lab):
    def squares(model, batch):
        return model(batch[0]).square()

    with pytest.raises(privet.InputError, match='loss_reduction="sum"'):
        lab.start(batch_size=40).take(1, lambda *each: squares(*each).sum() / 64)
    with pytest.raises(privet.InputError, match='loss_reduction="mean"'):
        lab.start(batch_size=40, loss_reduction="sum").take()
    job = lab.start(batch_size=40)
    job.take(1, lambda *each: 0.5 * squares(*each).sum() / 40 + squares(*each).mean(0).sum())
    job = lab.start(batch_size=40, loss_reduction="sum")
    job.take(1, lambda *each: squares(*each).mean() * 40)


def test_a_sum_over_tasks_is_not_taken_for_one_over_as_many_rows(lab):
    def tasks(model, batch):
        return torch.stack([each.square().mean() for each in model(batch[0]).T]).sum()

    model = lab.model()
    passes = Passes(model, list(model.parameters()), "mean", lone_rows=False)
    for rows in (8, 3):
        batch = lab.data(rows)[:]
        passes.begin(batch, rows, None, list, lambda: None)
        tasks(model, batch).backward()
        assert len(passes.finish()) == rows


def test_hugging_faces_own_loss_is_made_per_example(lab):
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 9, "n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 8}
    off = dict.fromkeys(
        ["resid_pdrop", "embd_pdrop", "attn_pdrop", "bos_token_id", "eos_token_id"], 0
    )
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **off))
    data = [{"input_ids": x, "labels": y} for x, y in sentences(7)][1:]

    def loss(model, batch):
        return model(**batch).loss

    batch = torch.utils.data.default_collate(data)
    with pytest.raises(privet.InputError, match="rewrite_loss=True"):
        check(model, batch)
    check(model, batch, rewrite_loss=True)
    rows = [{key: value[None] for key, value in row.items()} for row in data]
    alone = lab.clipped_sum(model, rows, 3, loss)
    job = lab.start(copy.deepcopy(model), data, 6, noise_multiplier=0, max_grad_norm=3)
    job.take(1, loss)
    assert lab.close(job.gradient, alone / 6)

    job = lab.start(model, data, 1, public_size=10**9)
    assert len(job.take(1, loss)[0]["labels"]) == 0
    model.save_pretrained(lab.folder / "saved")
    saved = transformers.GPT2LMHeadModel.from_pretrained(lab.folder / "saved")
    assert torch.equal(saved.lm_head.weight, model.lm_head.weight)


@pytest.mark.parametrize("loss", [flat_token_mean, masked_mean, counted_mean, selected_targets])
def test_check_finds_a_loss_that_mixes_examples(loss):
    with pytest.raises(privet.InputError, match="one loss for each example"):
        check(tagger(), sentences()[:], loss)


@pytest.mark.parametrize(
    "function",
    [
        lambda _, x: x - x.detach().mean(0),
        lambda _, x: x / x.abs().max(),
        lambda layer, x: 0.9 * x + 0.1 * x.roll(1, 0) if layer.training else x,
        lambda _, x: (x @ x.T).softmax(1) @ x,
    ],
)
def test_check_finds_a_layer_that_mixes_examples(lab, function):
    model = nn.Sequential(Applying(function), nn.Dropout(0.2), lab.model()).eval()
    with pytest.raises(privet.InputError, match="depends on the other examples"):
        check(model, lab.data()[:8][:2], nn.CrossEntropyLoss())


def test_check_passes_what_is_sound_and_changes_nothing(lab):
    def halved(model, batch):
        with torch.autocast("cpu", torch.bfloat16):
            return lab.loss(model, batch)

    check(tagger(), sentences()[:], example_mean)
    model = with_layer(nn.Dropout()).eval()
    job = lab.start(model, batch_size=40)
    batch = next(iter(job.loader))
    random_state = torch.get_rng_state()
    check(model, batch[:2], functional.cross_entropy)
    check(model, batch[0], lambda output: output.square().mean())
    check(model, batch, halved)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert not model.training
    assert all(p.grad is None for p in model.parameters())
    assert job.ledger.entries == []
    lab.loss(model, batch).backward()
    job.optimizer.step()
