"""Cancellation, values that are not finite, low precision, and the stated bound on rounding."""

import pytest
import torch
from torch import nn

from privet.torch.gradients import UnitGradients, units

pytestmark = pytest.mark.usefixtures("either_arithmetic")


def pairing(model, x, gradient):
    """A loss whose gradient at the output is given, so that the exact answer is known."""
    return (model(x) * gradient).flatten(1).sum(1)


def exact_gradients(x, gradient):
    return (gradient.double().mT @ x.double()).flatten(1)


@pytest.mark.parametrize("width", [1, 64])
@pytest.mark.parametrize("as_rows", [False, True])
def test_gradients_of_10000_and_minus_9999_in_one_unit(brute, width, as_rows):
    x = torch.randint(1, 9, (4, 1, width)).float().repeat(1, 2, 1)
    gradient = torch.tensor([10000.0, -9999.0]).view(1, 2, 1).repeat(4, 1, width)
    exact = exact_gradients(x, gradient).norm(dim=1)
    batch, unit_of_row = [x, gradient], None
    if as_rows:
        batch, unit_of_row = [x.flatten(0, 1), gradient.flatten(0, 1)], torch.arange(8) // 2
        exact /= 2
    model = nn.Linear(width, width, bias=False)
    norms = brute.record(model, batch, pairing, unit_of_row, "sum").norms()
    assert (norms >= exact).all()
    assert (norms <= 2 * exact).all()


@pytest.mark.parametrize("size", [1e-30, 1e-22, 1e15])
def test_norms_survive_underflow(brute, size):
    x, gradient = torch.randn(4, 1, 9) * size, torch.randn(4, 1, 7)
    norms = brute.record(nn.Linear(9, 7, bias=False), [x, gradient], pairing, None, "sum").norms()
    assert (norms >= exact_gradients(x, gradient).norm(dim=1)).all()
    assert norms.isfinite().all()


@pytest.mark.parametrize(
    ("rows", "positions", "spread"),
    [(700, 1, 1.0), (40, 4, 1.0), (300, 4, 1.0), (40, 4, 1e-4), (5, 4, 1e-7)],
)
def test_sum_is_within_the_stated_rounding(brute, rows, positions, spread):
    """Alternating signs cancel all but `spread` of each unit's gradient."""
    x = torch.rand(rows, 1, 48) + spread * torch.rand(rows, positions, 48)
    signs = (-1.0) ** torch.arange(positions)[:, None]
    gradient = signs * torch.rand(rows, 1, 40)
    model = nn.Linear(48, 40, bias=False)
    recorder = UnitGradients(model, model.parameters())
    allowed = recorder.rounding(4096, 1) / (2 * 4096 + 1) * rows
    norms = brute.record(model, [x, gradient], pairing, None, "sum", recorder).norms()
    exact = exact_gradients(x, gradient)
    assert (norms >= exact.norm(dim=1)).all()
    clip = norms.min() / 2
    factors = (clip / norms).float()
    assert (brute.sum_of(recorder, factors) - factors.double() @ exact).norm() <= allowed * clip
    if spread == 1e-4:  # A plain float32 product would not have done.
        plain = (gradient * factors[:, None, None]).flatten(0, 1).T @ x.flatten(0, 1)
        assert (plain.flatten() - factors.double() @ exact).norm() > allowed * clip


@pytest.mark.parametrize(
    ("rows", "outputs", "inputs"), [(5, 1, 64), (130, 300, 150), (700, 17, 257), (1500, 33, 70)]
)
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_sums_of_gradients_with_and_without_zeros(brute, rows, outputs, inputs, density):
    x = torch.randn(rows, inputs)
    gradient = torch.randn(rows, outputs) * (torch.rand(rows, outputs) < density)
    model = nn.Linear(inputs, outputs, bias=False)
    recorder = brute.record(model, [x, gradient], pairing, None, "sum")
    recorder.norms()
    factors = torch.rand(rows)
    exact = ((gradient.double() * factors[:, None]).T @ x.double()).flatten()
    assert (brute.sum_of(recorder, factors) - exact).norm() <= 1e-6 * exact.norm()


def test_rounding_is_small_at_usual_sizes():
    model = nn.Linear(2, 2)
    recorder = UnitGradients(model, model.parameters())
    assert recorder.rounding(16, 1) < 0.0021
    assert recorder.rounding(1024, 8) < 0.01


@pytest.fixture
def every_form(model_of):
    def run(m, tokens, x):
        h = m.norm(m.tied(tokens) + m.sparse(tokens) * x)
        h = m.wide(m.narrow(h.view(len(h), 2, -1)).view_as(h)[..., None]).flatten(2)
        return m.act(m.single(h[:, 0])) @ m.tied.weight.T

    return model_of(
        run,
        tied=nn.Embedding(50, 32),
        sparse=nn.Embedding(50, 32),
        norm=nn.LayerNorm(32),
        narrow=nn.Conv1d(2, 2, 3, padding=1),
        wide=nn.Conv2d(3, 24, (30, 1)),
        single=nn.Linear(3, 32),
        act=nn.PReLU(),
    )


def every_form_batch(rows=8):
    return [torch.randint(50, (rows, 3)), torch.randn(rows, 3, 32)]


@pytest.mark.parametrize("unit_of_row", [None, torch.tensor([0, 1, 2, 3, 3, 4, 4, 4])])
@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
def test_a_unit_that_is_not_finite_adds_zeros(brute, every_form, poison, unit_of_row):
    batch = every_form_batch()
    exact = brute.gradients(every_form, batch, unit_of_row=unit_of_row)
    batch[1][3, 1, 5] = poison
    recorder = brute.record(every_form, batch, unit_of_row=unit_of_row)
    norms = recorder.norms()
    sound = torch.arange(len(norms)) != 3
    assert norms[3] == torch.inf
    torch.testing.assert_close(norms[sound], exact[sound].norm(dim=1), rtol=3e-4, atol=0)
    expected = exact[sound].sum(0)
    assert (
        brute.sum_of(recorder, torch.ones(len(norms))) - expected
    ).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("unit_of_row", [None, torch.arange(8) // 2])
def test_slabs_do_not_change_the_result(brute, every_form, monkeypatch, unit_of_row):
    monkeypatch.setattr(units, "CPU_SLAB", 700)
    brute.check(every_form, every_form_batch(), unit_of_row=unit_of_row, error=1e-4)


@pytest.mark.parametrize("unit_of_row", [None, torch.arange(8) // 2])
def test_no_tensor_is_made_on_the_default_device(brute, every_form, unit_of_row):
    """As with a model on a graphics card, whose device is not the default one."""
    batch, out = every_form_batch(), torch.empty(sum(p.numel() for p in every_form.parameters()))
    factors = torch.ones(8 if unit_of_row is None else 4)
    expected = brute.gradients(every_form, batch, lambda m, *b: m(*b).sum(1), unit_of_row).sum(0)
    with torch.device("meta"):
        recorder = brute.record(every_form, batch, lambda m, *b: m(*b).sum(1), unit_of_row)
        recorder.norms()
        recorder.clipped_sum(factors, out)
    assert (out - expected).norm() < 1e-4 * expected.norm()


@pytest.mark.parametrize("kind", ["autocast", "weights"])
def test_bfloat16_norms_and_sums_are_wider(brute, every_form, kind):
    """The norm holds for what is summed to float32's precision, which bfloat16's would miss."""
    batch = every_form_batch(4)
    exact = brute.gradients(every_form, batch, lambda m, *b: m(*b).mean(1))
    if kind == "weights":
        every_form.bfloat16()
        batch[1] = batch[1].bfloat16()
    for unit in range(4):
        with torch.autocast("cpu", torch.bfloat16, enabled=kind == "autocast"):
            recorder = brute.record(every_form, batch, lambda m, *b: m(*b).float().mean(1))
            norm = recorder.norms()[unit]
            summed = brute.sum_of(recorder, torch.eye(4)[unit] / 3) * 3
        assert summed.norm() <= norm <= summed.norm() * 1.0002
        assert (summed - exact[unit]).norm() < 0.2 * exact[unit].norm()


def test_reduced_precision_of_products_is_set_aside(brute, request):
    matmul = torch.backends.mkldnn.matmul
    model = nn.Linear(40, 30).double()
    recorder = brute.record(model, [torch.randn(4, 40).double()])
    recorder.norms()
    seen = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "matmul" in function.__name__:
                seen.append(matmul.fp32_precision)
            return function(*args, **(kwargs or {}))

    request.addfinalizer(lambda: setattr(matmul, "fp32_precision", "none"))
    matmul.fp32_precision = "bf16"
    with Watch():
        brute.sum_of(recorder, torch.ones(4))
    assert set(seen) == {"ieee"}
    assert matmul.fp32_precision == "bf16"
