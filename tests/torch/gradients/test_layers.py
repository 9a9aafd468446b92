"""Every kind of layer against brute force, for single rows and for units of several."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.parametrizations import weight_norm
from torch.utils.checkpoint import checkpoint

ROWS = 6
UNITS = torch.tensor([0, 1, 1, 2, 0, 1])


@pytest.fixture(params=[None, UNITS], ids=["rows", "units"])
def check(request, brute):
    def run(model, *batch, **options):
        with torch.no_grad():  # Ones and zeros would hide mistakes.
            for parameter in model.parameters():
                parameter.add_(0.1 * torch.randn_like(parameter))
        brute.check(model, batch, unit_of_row=request.param, **options)

    return run


def values(*shape):
    return torch.randn(ROWS, *shape)


def tokens(*shape, below=5):
    return torch.randint(below, (ROWS, *shape))


# Few positions in wide layers take Gram matrices, and many in narrow ones the gradient itself.
MODULES = {
    "linear": (lambda: nn.Linear(40, 30), (40,)),
    "linear-wider-than-a-run": (lambda: nn.Linear(2100, 3, bias=False), (2100,)),
    "linear-of-several-blocks": (lambda: nn.Linear(275, 203), (275,)),
    "linear-short-sequence": (lambda: nn.Linear(40, 30), (3, 40)),
    "linear-long-sequence": (lambda: nn.Linear(4, 3), (5, 7, 4)),
    "conv1d": (lambda: nn.Conv1d(4, 6, 3, 2, 1, groups=2), (4, 17)),
    "conv1d-same": (lambda: nn.Conv1d(2, 3, 3, padding="same", dilation=2), (2, 9)),
    "conv2d": (lambda: nn.Conv2d(3, 4, (3, 2), (2, 1), (1, 2), (1, 2)), (3, 8, 7)),
    "conv2d-valid": (lambda: nn.Conv2d(1, 20, 3, padding="valid"), (1, 9, 9)),
    "conv2d-many-filters": (lambda: nn.Conv2d(2, 37, 2), (2, 7, 8)),
    "conv2d-wide": (lambda: nn.Conv2d(24, 40, 3, 2, 1), (24, 3, 4)),
    "conv2d-depthwise": (lambda: nn.Conv2d(4, 8, 3, groups=4, bias=False), (4, 6, 6)),
    "conv2d-few-positions": (lambda: nn.Conv2d(24, 64, 3, 2, 1, groups=2), (24, 3, 4)),
    "conv2d-one-position": (lambda: nn.Conv2d(8, 24, 2, groups=2), (8, 2, 2)),
    "conv2d-reflect": (lambda: nn.Conv2d(2, 3, 3, 1, 1, padding_mode="reflect"), (2, 5, 5)),
    "conv2d-circular": (lambda: nn.Conv2d(2, 3, 2, 1, "same", padding_mode="circular"), (2, 5, 5)),
    "conv3d": (lambda: nn.Conv3d(2, 4, (2, 3, 1), 2, 1, groups=2), (2, 4, 5, 3)),
    "layer-norm": (lambda: nn.LayerNorm(7), (7,)),
    "layer-norm-two-axes": (lambda: nn.LayerNorm((3, 4), bias=False), (5, 3, 4)),
    "rms-norm": (lambda: nn.RMSNorm(7), (3, 7)),
    "group-norm": (lambda: nn.GroupNorm(2, 6), (6, 3, 4)),
    "group-norm-flat": (lambda: nn.GroupNorm(2, 8), (8,)),
    "instance-norm": (lambda: nn.InstanceNorm2d(3, affine=True), (3, 4, 4)),
    "conv-transpose": (lambda: nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, groups=2), (4, 3, 3)),
    "prelu": (lambda: nn.PReLU(3), (3, 4)),
    "weight-norm": (lambda: weight_norm(nn.Conv1d(3, 4, 2)), (3, 5)),
    "encoder": (lambda: nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True), (ROWS, 8)),
    "in-place": (
        lambda: nn.Sequential(nn.Linear(4, 5), nn.ReLU(True), nn.LayerNorm(5), nn.SiLU(True)),
        (3, 4),
    ),
}


@pytest.mark.usefixtures("either_arithmetic")
@pytest.mark.parametrize("name", MODULES)
def test_module(check, name):
    make, shape = MODULES[name]
    check(make(), values(*shape))


@pytest.mark.filterwarnings("ignore:Using padding='same' with even kernel")
def test_same_padding_of_an_even_kernel(check):
    check(nn.Conv2d(2, 3, (2, 4), padding="same"), values(2, 5, 6))


@pytest.mark.parametrize("frozen", ["weight", "bias"])
@pytest.mark.parametrize(
    "name", ["linear-short-sequence", "conv2d", "layer-norm", "conv-transpose"]
)
def test_half_frozen(check, name, frozen):
    make, shape = MODULES[name]
    model = make()
    getattr(model, frozen).requires_grad_(False)
    check(model, values(*shape))


@pytest.mark.parametrize("options", [{}, {"padding_idx": 2}, {"padding_idx": -1}, {"sparse": True}])
def test_embedding_with_repeated_tokens(check, options):
    check(nn.Embedding(5, 4, **options), tokens(9))


def test_embedding_of_one_token_a_row(check):
    check(nn.Embedding(5, 4), tokens().int())


def test_embedding_bag(check):
    check(nn.EmbeddingBag(5, 4), tokens(3))


@pytest.mark.parametrize("length", [1, 4, ROWS, 2 * ROWS])
@pytest.mark.parametrize(
    "add",
    [
        lambda x, table, at: x + table(at[None]),
        lambda x, table, at: table(at) + x,
        lambda x, table, at: x.add_(2 * table(at).unsqueeze(0).to(x.dtype)),
        lambda x, table, at: x * (table(at[None]) + table(at.flip(0)[None])),
        lambda x, table, at: x + table(at).expand(len(x), -1, -1),
        lambda x, table, at: x + table.weight[: len(at)],
        lambda x, table, at: x + table.weight[at],
    ],
)
def test_positions_that_all_rows_share(check, model_of, add, length):
    model = model_of(
        lambda m, x: add(m.tokens(x), m.positions, torch.arange(x.shape[1])).cumsum(1),
        tokens=nn.Embedding(5, 3),
        positions=nn.Embedding(2 * ROWS, 3),
    )
    check(model, tokens(length))


def test_a_row_s_own_lookup_that_is_broadcast(check, model_of):
    model = model_of(lambda m, x, i: x * m.table(i)[:, None], table=nn.Embedding(5, 3))
    check(model, values(ROWS, 3), tokens())


@pytest.mark.parametrize(("vocabulary", "width"), [(5, 4), (90, 70)])
@pytest.mark.parametrize(
    "head",
    [
        lambda x, weight: functional.linear(x, weight),
        lambda x, weight: x @ weight.T,
        lambda x, weight: torch.einsum("btd,vd->btv", x, weight),
    ],
)
def test_tied_embedding(check, model_of, head, vocabulary, width):
    table = nn.Embedding(vocabulary, width, padding_idx=0)
    nn.init.normal_(table.weight, std=0.1)
    check(model_of(lambda m, x: head(m.table(x).tanh(), m.table.weight), table=table), tokens(4))


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.Linear(30, 30), (30,)),
        (lambda: nn.Linear(3, 3), (8, 3)),
        (lambda: nn.Conv1d(40, 40, 3, padding=1), (40, 2)),
        (lambda: nn.Conv1d(2, 2, 3), (2, 12)),
        (lambda: nn.LayerNorm(5), (2, 5)),
    ],
)
def test_a_layer_used_twice(check, make, shape):
    layer = make()
    check(nn.Sequential(layer, nn.Tanh(), layer), values(*shape))


BARE = {
    "transposed": (lambda m, x: functional.linear(m.lin(x).tanh(), m.lin.weight.t()), (1,)),
    "scale": (lambda m, x: (1 + m.p.float()) * m.lin(x), (20,)),
    "scalar": (lambda m, x: m.lin(x) / m.p.exp(), ()),
    "shift-of-the-input": (lambda m, x: m.lin(m.p - x), (1, 3, 20)),
    "class-token": (lambda m, x: m.lin(torch.cat([m.p.expand(len(x), -1, -1), x], 1)), (1, 1, 20)),
    "repeated": (lambda m, x: m.lin(torch.cat([m.p.repeat(len(x), 1, 1), x], 1)), (1, 2, 20)),
    "queries": (lambda m, x: x @ m.lin(m.p).T, (4, 20)),
    "vector": (lambda m, x: m.lin(x) @ m.p, (20,)),
    "on-the-left": (lambda m, x: m.p @ m.lin(x), (2, 3)),
    "masked": (lambda m, x: functional.linear(x, m.p * torch.ones(ROWS, 20).triu()), (ROWS, 20)),
    "scaled-addmm": (lambda m, x: torch.addmm(m.lin.bias, x[:, 0], m.p, alpha=2), (20, 20)),
    "indexed": (lambda m, x: m.lin(x) * m.p[(x > 0).long()], (2,)),
    "scale-of-a-frozen-weight": (
        lambda m, x: m.lin(x) @ (m.p * nn.Parameter(torch.ones(20, ROWS), requires_grad=False)),
        (20, 1),
    ),
    "read-only": (lambda m, x: m.lin(x.type_as(m.p)) * m.p.detach() * m.p.shape[0], (20,)),
    "attention-bias": (
        lambda m, x: functional.scaled_dot_product_attention(m.lin(x), x, x, m.p),
        (3, 3),
    ),
}


@pytest.mark.parametrize("name", BARE)
def test_bare_parameter(check, model_of, name):
    function, shape = BARE[name]
    check(model_of(function, lin=nn.Linear(20, 20), p=torch.randn(shape) / 3), values(3, 20))


def test_bilinear(check):
    check(nn.Bilinear(3, 4, 2), values(3), values(4))


@pytest.mark.parametrize("length", [4, ROWS])
@pytest.mark.parametrize("options", [{}, {"add_bias_kv": True}, {"kdim": 5, "vdim": 5}])
def test_cross_attention_with_the_batch_second(check, model_of, options, length):
    def attend(m, x, memory):
        memory = memory.transpose(0, 1)
        return m.attention(x.transpose(0, 1), memory, memory)[0].transpose(0, 1)

    model = model_of(attend, attention=nn.MultiheadAttention(8, 2, **options))
    check(model, values(length, 8), values(3, options.get("kdim", 8)))


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(3, 4, 2, bidirectional=True),
        lambda: nn.LSTM(3, 40, proj_size=30, batch_first=True),
        lambda: nn.GRU(3, 4, 2, bias=False, batch_first=True),
        lambda: nn.GRU(3, 4, bidirectional=True),
        lambda: nn.RNN(3, 4),
        lambda: nn.RNN(3, 4, nonlinearity="relu"),
    ],
)
def test_recurrent(check, model_of, make):
    def run(m, x):
        axis = 0 if m.rnn.batch_first else 1
        output, state = m.rnn(x.transpose(0, axis))
        parts = [output.transpose(0, axis), *(part.transpose(0, 1) for part in as_tuple(state))]
        return torch.cat([part.flatten(1) for part in parts], 1)

    check(model_of(run, rnn=make()), values(ROWS, 3))


def as_tuple(state):
    return state if isinstance(state, tuple) else (state,)


@pytest.mark.parametrize("cell", [nn.LSTMCell, nn.GRUCell, nn.RNNCell])
def test_recurrent_cell(check, model_of, cell):
    model = model_of(lambda m, x: as_tuple(m.cell(x[:, 1], m.cell(x[:, 0])))[0], cell=cell(3, 4))
    check(model, values(2, 3))


@pytest.mark.parametrize("reentrant", [False, True])
def test_gradient_checkpointing(check, model_of, reentrant):
    def run(m, x):
        return m.last(checkpoint(m.inner, m.first(x), use_reentrant=reentrant))

    encoder = nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True)
    inner = nn.Sequential(encoder, model_of(lambda m, x: x * m.p.exp(), p=torch.randn(8)))
    check(model_of(run, first=nn.Linear(3, 8), inner=inner, last=nn.Linear(8, 2)), values(4, 3))


def test_dropout_is_not_drawn_again(brute):
    """With the mask of the whole batch, each row's gradient comes from one pass over all rows."""
    model = nn.TransformerEncoderLayer(8, 2, 16, 0.5, batch_first=True)
    x = values(4, 8)

    def losses(model, rows):
        torch.manual_seed(1)
        return brute.losses(model, x)[rows]

    brute.check(model, [torch.arange(ROWS)], losses)


def test_float64_and_a_summed_loss(check):
    model = nn.Sequential(nn.Conv1d(2, 3, 2), nn.Linear(30, 30), nn.LayerNorm(30)).double()
    check(model, values(2, 31).double(), reduction="sum")


def test_a_lone_unit_takes_any_model(brute, model_of):
    model = model_of(lambda m, x: m.lin(x - x.mean(0)) + m.lin.weight.norm(), lin=nn.Linear(3, 2))
    brute.check(model, [values(3)], unit_of_row=torch.zeros(ROWS, dtype=torch.int64))


@pytest.mark.filterwarnings("ignore:Using `torch.compile.module.` when there are global hooks")
def test_a_compiled_model_runs_eagerly_while_it_is_armed(brute):
    graphs = []
    model = nn.Sequential(nn.Linear(4, 5), nn.ReLU(), nn.Linear(5, 2))
    compiled = torch.compile(model, backend=lambda graph, _: graphs.append(graph) or graph)
    x = values(4)
    exact = brute.gradients(model, [x]).norm(dim=1)
    torch.testing.assert_close(brute.record(compiled, [x]).norms(), exact, rtol=2e-4, atol=0)
    assert not graphs
