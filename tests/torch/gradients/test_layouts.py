"""Rows that are not on the first axis are found, and rows that cannot be told apart are refused."""

import copy
import io
import pickle
from dataclasses import dataclass

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence

from privet import InputError
from privet.torch.gradients import UnitGradients

ROWS = 16

LAYOUTS = {
    "second": lambda lin, x: lin(x.transpose(0, 1).contiguous()).transpose(0, 1),
    "second-and-one-position-read": lambda lin, x: lin(x.transpose(0, 1))[0],
    "flattened": lambda lin, x: lin(x.flatten(0, 1)).view(len(x), -1),
    "flattened-by-time": lambda lin, x: (
        lin(x.transpose(0, 1).flatten(0, 1)).unflatten(0, (-1, len(x))).transpose(0, 1)
    ),
}


@pytest.mark.parametrize("length", [3, ROWS])
@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_is_found_and_then_remembered(brute, model_of, name, length):
    layers = nn.Sequential(nn.Linear(4, 5), nn.LayerNorm(5), nn.Linear(5, 2))
    model = model_of(lambda m, x: LAYOUTS[name](m.layers, x).cumsum(1), layers=layers)
    recorder = brute.check(model, [torch.randn(ROWS, length, 4)])
    passes = []
    x = torch.randn(length, length, 4, requires_grad=True)
    x.register_hook(passes.append)
    brute.record(model, [x], into=recorder).norms()
    assert len(passes) == 1
    brute.check(model, [x.detach()], into=recorder)


@pytest.mark.parametrize("length", [3, ROWS])
def test_a_model_that_takes_and_gives_the_batch_second(brute, model_of, length):
    def losses(model, x):
        return model(x.transpose(0, 1)).sin().sum((0, 2))

    model = model_of(lambda m, x: m.lin(x).cumsum(0), lin=nn.Linear(4, 2))
    brute.check(model, [torch.randn(ROWS, length, 4)], losses)


def test_layout_is_found_behind_weights_that_are_zero(brute, model_of):
    """As in a fresh LoRA adapter, whose first matrix has no gradient yet."""
    layers = nn.Sequential(nn.Linear(4, 2), nn.Linear(2, 4))
    nn.init.zeros_(layers[1].weight)
    model = model_of(lambda m, x: LAYOUTS["second"](m.layers, x).cumsum(1), layers=layers)
    x = torch.randn(ROWS, ROWS, 4)
    recorder = brute.check(model, [x])
    nn.init.normal_(layers[1].weight)
    brute.check(model, [x], into=recorder)


def test_parts_that_are_called_directly(brute, model_of):
    def losses(model, x):
        return model.head(LAYOUTS["second"](model.body, x).sum(1)).sin().sum(1)

    model = model_of(None, body=nn.Linear(4, 3), head=nn.Linear(3, 2), unused=nn.Linear(2, 2))
    brute.check(model, [torch.randn(ROWS, ROWS, 4)], losses)


LENGTH = 18
STEPS = torch.arange(LENGTH) / LENGTH
GRAPH = torch.outer(STEPS, STEPS).cos()
BY_CHANCE = {
    "frequencies": lambda m, x, _: m.lin(x + (m.p * STEPS[:, None]).sin()),
    "outer": lambda m, x, _: m.lin(x + torch.outer(STEPS, m.p).sin()),
    "expanded": lambda m, x, _: m.lin(x + m.p.expand(LENGTH, -1) * STEPS[:, None]),
    "speaker": lambda m, x, i: m.lin(x.transpose(0, 1) * m.table(i)[None]).mean(0),
    "graph": lambda m, x, _: torch.einsum("vw,bwd,ed->bve", GRAPH, x, m.lin.weight),
}


@pytest.mark.parametrize("name", BY_CHANCE)
def test_a_later_batch_is_by_chance_as_large_as_another_axis(brute, model_of, name):
    parts = {"p": torch.randn(4), "lin": nn.Linear(4, 2), "table": nn.Embedding(5, 4)}
    model, recorder = model_of(BY_CHANCE[name], **parts), None
    for rows in (20, LENGTH, LENGTH // 2):
        batch = [torch.randn(rows, LENGTH, 4), torch.randint(5, (rows,))]
        recorder = brute.check(model, batch, into=recorder)


def by_time(model, x):
    return model(x).sin().sum((0, 2))


@pytest.mark.parametrize("rows", [LENGTH, 19])
def test_a_layer_that_is_first_used_in_a_later_batch(brute, model_of, rows):
    """As when layers are dropped at random."""
    layers = nn.ModuleList([nn.Linear(4, 2), nn.Linear(4, 2)])
    model = model_of(lambda m, x: m.layers[m.chosen](x.transpose(0, 1)), layers=layers, chosen=0)
    recorder = brute.check(model, [torch.randn(20, LENGTH, 4)], by_time)
    model.chosen = 1
    brute.check(model, [torch.randn(rows, LENGTH, 4)], by_time, into=recorder)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.head(x).transpose(0, 1).log_softmax(2),
        lambda m, x: m.head(x.transpose(0, 1).contiguous()),
        lambda m, x: m.head(m.frozen(x.transpose(0, 1))[0]),
    ],
)
def test_a_square_output_with_time_first_is_refused_until_its_axis_is_known(
    brute, model_of, function
):
    model = model_of(function, head=nn.Linear(4, 3), frozen=nn.GRU(4, 4).requires_grad_(False))
    recorder = brute.record(model, [torch.randn(LENGTH, LENGTH, 4)], by_time)
    with pytest.raises(InputError, match="either may hold the rows"):
        recorder.norms()
    for rows in (3, LENGTH):
        brute.check(model, [torch.randn(rows, LENGTH, 4)], by_time, into=recorder)


@pytest.mark.parametrize(
    "losses",
    [
        lambda m, x: m(x.transpose(0, 1).contiguous().transpose(0, 1)).sin().sum((1, 2)),
        lambda m, x: m.forward(x.transpose(0, 1)).sin().sum((0, 2)),
    ],
    ids=["batch first, and stored with time first", "time first, and no output to trace"],
)
def test_the_axis_of_a_square_batch_is_not_guessed(brute, losses):
    recorder = brute.record(nn.Linear(4, 3), [torch.randn(ROWS, ROWS, 4)], losses)
    with pytest.raises(InputError, match="either may hold the rows"):
        recorder.norms()


@dataclass
class Output:
    scores: torch.Tensor


def test_an_output_that_is_a_dataclass_is_traced(brute, model_of):
    def losses(model, x):
        return model(x).scores.sin().sum(1)

    model = model_of(lambda m, x: Output(m.lin(x).softmax(0)), lin=nn.Linear(4, 2))
    with pytest.raises(InputError, match="cannot be told apart"):
        brute.record(model, [torch.randn(ROWS, 4)], losses).norms()
    model.function = lambda m, x: Output(m.lin(x.transpose(0, 1)).sum(0))
    brute.check(model, [torch.randn(ROWS, 3, 4)], losses)


def test_a_gradient_hook_is_not_ignored(brute):
    model = nn.Linear(4, 2)
    model.weight.register_hook(lambda gradient: gradient * torch.eye(2, 4))
    brute.check(model, [torch.randn(1, 4)])
    with pytest.raises(InputError, match="'weight' has a gradient hook"):
        brute.record(model, [torch.randn(ROWS, 4)]).norms()


def test_a_weight_of_which_a_part_is_trained(brute, model_of):
    def run(m, x):
        return functional.linear(x, torch.where(torch.eye(2, 4) > 0, m.p, m.p.detach()))

    brute.check(model_of(run, p=torch.randn(2, 4)), [torch.randn(ROWS, 4)])


def test_tracing_leaves_other_gradients_alone(brute):
    x = torch.randn(ROWS, 4, requires_grad=True)
    model = nn.Linear(4, 2)
    (expected,) = torch.autograd.grad(brute.losses(model, x).mean(), x)
    brute.record(model, [x]).norms()
    torch.testing.assert_close(x.grad, expected)


class Opaque(torch.autograd.Function):
    @staticmethod
    def forward(context, x, scale):
        return x * scale

    @staticmethod
    def backward(context, gradient):
        return gradient, gradient.sum(0)


APART = "cannot be told apart"
REFUSED = {
    "reversed": (lambda m, x: m.b(m.a(x.flip(0)).flip(0)), APART),
    "centred": (lambda m, x: m.b((h := m.a(x)) - h.mean(0)), APART),
    "softmax-over-rows": (lambda m, x: m.a(x).softmax(0), APART),
    "routed": (lambda m, x: torch.cat([m.a(x[:5]), m.b(x[5:])]), APART),
    "shared-input": (lambda m, x: m.a(x) + m.b(torch.ones(1, 4)), APART),
    "shared-input-of-equal-size": (
        lambda m, x: x[:, None] + m.b(torch.ones(ROWS, 4)),
        "either may",
    ),
    "custom-function": (lambda m, x: Opaque.apply(m.a(x), m.b.bias), "'b.bias' got a gradient"),
    "row-of-a-table": (lambda m, x: m.a(x) * m.b.weight.repeat(4, 1), "a part for each row"),
    "mixing-operation": (lambda m, x: torch.einsum("bi,ci,ij->bj", x, x, m.a.weight), "einsum"),
    "complex-filter": (
        lambda m, x: (m.a(x) * torch.complex(m.b.bias, m.b.weight[0])).abs(),
        "complex numbers",
    ),
    "complex-result": (lambda m, x: torch.complex(m.a(x), m.b.bias).abs(), "complex numbers"),
    "batch-norm": (
        lambda m, x: functional.batch_norm(x, None, None, m.a.bias, training=True),
        "GroupNorm",
    ),
    "frequency": (
        lambda m, x: functional.embedding((x > 0).long(), m.a.weight, scale_grad_by_freq=True),
        "scale_grad_by_freq",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_model(brute, model_of, name):
    function, message = REFUSED[name]
    model = model_of(function, a=nn.Linear(4, 4), b=nn.Linear(4, 4))
    recorder = brute.record(model, [torch.randn(ROWS, 4)])
    with pytest.raises(InputError, match=message):
        recorder.norms()
    assert all(parameter.grad is None for parameter in model.parameters())


def test_packed_sequence_is_refused(brute, model_of):
    def run(m, x):
        return m.rnn(pack_padded_sequence(x, [3] * len(x), batch_first=True))[1][0]

    recorder = brute.record(model_of(run, rnn=nn.GRU(4, 2)), [torch.randn(ROWS, 3, 4)])
    with pytest.raises(InputError, match="padded batch"):
        recorder.norms()


def twice(model, x):
    loss = model(x).sum()
    loss.backward(retain_graph=True)
    loss.backward()


def gradient_penalty(model, x):
    (slope,) = torch.autograd.grad(model(x.requires_grad_()).sum(), x, create_graph=True)
    (model(x).sum() + slope.norm()).backward()


LOOPS = {
    "penalty": (lambda m, x: (m(x).sum() + m.weight.square().sum()).backward(), "weight_decay"),
    "penalty-alone": (lambda m, x: m.weight.norm().backward(), "weight_decay"),
    "same-loss-twice": (twice, "second backward"),
    "two-losses": (lambda m, x: [m(x).sum().backward() for _ in "ab"], "second backward"),
    "gradient-penalty": (gradient_penalty, "create_graph"),
    "fewer-rows": (lambda m, x: m(x[1:]).sum().backward(), "exactly the rows"),
    "twice-the-rows": (lambda m, x: m(x.repeat(2, 1)).sum().backward(), "exactly the rows"),
    "no-backward": (lambda m, x: m(x), "no gradient reached"),
}


@pytest.mark.parametrize("traced_before", [False, True])
@pytest.mark.parametrize("name", LOOPS)
def test_refused_loop(brute, name, traced_before):
    model, x = nn.Linear(4, 2), torch.randn(ROWS, 4)
    recorder = UnitGradients(model, model.parameters())
    if traced_before:
        brute.check(model, [x], into=recorder)
    loop, message = LOOPS[name]
    recorder.begin(ROWS, None, "sum")
    loop(model, x)
    with pytest.raises(InputError, match=message):
        recorder.norms()
    brute.check(model, [x.detach()], into=recorder)


def test_stray_forward_passes_do_no_harm(brute):
    def losses(model, x):
        model(torch.randn(3, 4))
        with torch.no_grad():
            model(x)
        return brute.losses(model, x)

    brute.check(nn.Linear(4, 2), [torch.randn(ROWS, 4)], losses)


def test_every_trainable_parameter_must_be_covered(brute):
    model = nn.Linear(4, 2)
    with pytest.raises(InputError, match="'bias' is trainable"):
        UnitGradients(model, [model.weight])
    with pytest.raises(InputError, match="not the module's"):
        UnitGradients(model, [*model.parameters(), nn.Parameter(torch.ones(1))])
    lazy = nn.LazyLinear(2)
    with pytest.raises(InputError, match="lazy"):
        UnitGradients(lazy, lazy.parameters())
    model.bias.requires_grad_(False)
    recorder = UnitGradients(model, [model.weight])
    model.bias.requires_grad_(True)
    with pytest.raises(InputError, match="'bias' is trainable"):
        brute.record(model, [torch.randn(ROWS, 4)], into=recorder).norms()


@pytest.mark.parametrize("rows", [1, ROWS])
def test_an_armed_model_is_copied_and_saved_as_before(brute, rows):
    model = nn.Sequential(nn.Embedding(5, 4), nn.Linear(4, 5))
    model[1].weight = model[0].weight
    x = torch.randint(5, (rows, 3))
    expected = model(x)
    recorder = brute.record(model, [x])
    assert b"privet" not in pickle.dumps(model)
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    torch.testing.assert_close(torch.load(file, weights_only=True), dict(model.state_dict()))
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    recorder.end()
    for each in (model, *copies):
        assert {type(parameter) for parameter in each.parameters()} == {nn.Parameter}
        assert each[1].weight is each[0].weight
        assert torch.equal(each(x), expected)
        each(x).sum().backward()
        assert each[0].weight.grad is not None
