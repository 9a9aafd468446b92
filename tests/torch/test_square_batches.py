"""A first batch with as many rows as time steps, under a model that treats each position alone."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset, default_collate

import privet

SIZE = 6


class Tagger(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.frozen = nn.GRU(4, 4, batch_first=True).requires_grad_(False)
        self.head = nn.Linear(4, 3)

    def forward(self, *args, **kwargs):
        self.latest = self.function(self, *args, **kwargs)
        return self.latest


def alone(model, x):
    return model.head(x)


def on_backbone(model, x, mask=None):
    return model.head(model.frozen(x if mask is None else x * mask[..., None])[0])


def swap(tensor):
    return tensor.transpose(0, 1)


def in_bfloat16(model, x):
    with torch.autocast("cpu", torch.bfloat16):
        return model(x.bfloat16()).float().view(len(x), -1)


@torch.no_grad()
def features(model, x):
    return model.frozen(x)[0].detach()


def left_on_the_model(model, x):
    model(x)
    return model.latest


# The model's function, the loop's way from a batch to its scores, and the batch's length.
CASES = {
    "backbone": (on_backbone, lambda m, x, _: m(x), SIZE),
    "shifted": (on_backbone, lambda m, x, _: m(x[:, :-1]), SIZE + 1),
    "copied": (on_backbone, lambda m, x, ones: m(x=x.clone(), mask=ones.float()), SIZE),
    "view of a copy": (on_backbone, lambda m, x, _: m(x.clone()[:, 1:]), SIZE + 1),
    "patches": (
        lambda m, x: m.head(x.view(len(x), -1, 4)),
        lambda m, x, _: m(x.flatten(1) / 2),
        SIZE,
    ),
    "time first": (alone, lambda m, x, _: swap(m(swap(x))), SIZE),
    "time first, copied": (alone, lambda m, x, _: swap(m(swap(x).contiguous())), SIZE),
    "time first inside": (lambda m, x: m.head(swap(x)), lambda m, x, _: swap(m(x)), SIZE),
    "time first, mixed": (lambda m, x: m.head(swap(x)).cumsum(0), lambda m, x, _: swap(m(x)), SIZE),
    "flat output": (
        lambda m, x: m.head(x).flatten(0, 1),
        lambda m, x, _: m(x).view(len(x), -1),
        SIZE,
    ),
    "backbone outside": (alone, lambda m, x, _: m(features(m, x)), SIZE),
    "backbone outside, time first": (alone, lambda m, x, _: swap(m(swap(features(m, x)))), SIZE),
    "parts called": (None, lambda m, x, _: m.head(m.frozen(x)[0]), SIZE),
    "wrapped": (alone, lambda m, x, _: nn.Sequential(m)(x), SIZE),
    "as many classes": (
        lambda m, x: m.head(x).repeat(1, 1, 2).flatten(0, 1),
        lambda m, x, _: m(x).view(len(x), -1),
        5,
    ),
    "attribute": (alone, lambda m, x, _: left_on_the_model(m, x), SIZE),
}


def sequences(length=SIZE):
    torch.manual_seed(0)
    return TensorDataset(torch.randn(SIZE, length, 4), torch.ones(SIZE, length, dtype=torch.long))


def require_exact(lab, function, scores_of, data, collate=default_collate):
    def loss(model, batch):
        scores = scores_of(model, *batch)
        return functional.softplus(scores).flatten(1).sum(1).mean()

    model = Tagger(function)
    expected = lab.clipped_sum(model, [collate([row]) for row in data], 1, loss)
    loader = DataLoader(data, SIZE, collate_fn=collate)
    job = lab.start(model, data, loader=loader, noise_multiplier=0)
    assert len(job.take(1, loss)) == 1
    assert lab.close(job.gradient, expected / SIZE)
    job.take(1, loss)


@pytest.mark.parametrize("name", CASES)
def test_each_row_is_clipped_and_not_each_time_step(lab, name):
    function, scores_of, length = CASES[name]
    require_exact(lab, function, scores_of, sequences(length))


def test_under_autocast(lab):
    require_exact(lab, CASES["flat output"][0], lambda m, x, _: in_bfloat16(m, x), sequences())


@pytest.mark.parametrize("batch_first", [True, False])
def test_the_collation_says_where_the_rows_are(lab, batch_first):
    def collate(rows):
        return [pad_sequence([x for x, _ in rows], batch_first)]

    def scores_of(model, x):
        return model(x) if batch_first else swap(model(x))

    require_exact(lab, alone, scores_of, sequences(), collate)


@pytest.mark.parametrize(
    ("function", "scores_of"),
    [
        (alone, lambda m, x, _: swap(m(swap(x).contiguous().sin()))),
        (lambda m, x: swap(m.head(swap(x))).flatten(0, 1), lambda m, x, _: m(x).view(len(x), -1)),
        (None, lambda m, x, _: swap(m.head(swap(x)))),
    ],
    ids=[
        "an input of unknown origin",
        "time first, and no output to trace",
        "time first in a part",
    ],
)
def test_the_axis_is_never_guessed(lab, function, scores_of):
    with pytest.raises(privet.InputError, match="either may hold the rows"):
        require_exact(lab, function, scores_of, sequences())


@pytest.mark.parametrize(
    "mix",
    [lambda h: h.softmax(0), lambda h: h[:, 0] @ h.flatten(0, 1).T],
    ids=["over the rows", "each row with all rows' positions"],
)
def test_mixing_is_still_refused(lab, mix):
    job = lab.start(Tagger(lambda m, x: mix(m.head(x))), sequences(), SIZE)
    with pytest.raises(privet.InputError, match="cannot be told apart"):
        job.take(1, lambda model, batch: model(batch[0]).square().mean())


def test_hugging_faces_token_classifier_on_a_frozen_backbone(lab):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 9}
    off = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    torch.manual_seed(0)
    model = transformers.BertForTokenClassification(transformers.BertConfig(**sizes, **off))
    model.bert.requires_grad_(False)
    data = [
        {"input_ids": x, "attention_mask": torch.ones_like(x), "labels": x % 2}
        for x in torch.randint(9, (SIZE, SIZE))
    ]

    def loss(model, batch):
        return model(**{name: value.clone() for name, value in batch.items()}).loss

    expected = lab.clipped_sum(model, [default_collate([row]) for row in data], 0.1, loss)
    job = lab.start(model, data, SIZE, noise_multiplier=0, max_grad_norm=0.1)
    job.take(1, loss)
    assert lab.close(job.gradient, expected / SIZE)


def test_a_shifted_batch_with_time_first_is_not_taken_for_another(lab):
    torch.manual_seed(0)
    data = TensorDataset(torch.randint(9, (SIZE, SIZE)))
    job = lab.start(nn.Embedding(9, 3), data, SIZE)
    job.take(1, lambda model, batch: model(batch[0][:, :-1].T).square().mean())


def test_check_takes_such_a_batch():
    privet.torch.check(Tagger(alone), sequences()[:], lambda output: output.square().mean())
