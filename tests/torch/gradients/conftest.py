"""Brute force: one ordinary backward pass for each unit."""

import pytest
import torch

from privet.torch.gradients import UnitGradients, native


def trainable(model):
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


def curved_losses(model, *batch):
    """A loss for each row, with a gradient that differs at every output."""
    output = model(*batch)
    output = output.reshape(len(output), -1).to(torch.promote_types(output.dtype, torch.float32))
    return (output + torch.arange(output.shape[1])).sin().sum(1)


class Brute:
    trainable = staticmethod(trainable)
    losses = staticmethod(curved_losses)

    @staticmethod
    def gradients(model, batch, losses=curved_losses, unit_of_row=None):
        """Each unit's gradient of its mean loss, flat and in float64."""
        unit_of_row = torch.arange(len(batch[0])) if unit_of_row is None else unit_of_row
        gradients = []
        for unit in unit_of_row.unique():
            model.zero_grad()
            losses(model, *(part[unit_of_row == unit] for part in batch)).mean().backward()
            each = [torch.zeros_like(p) if p.grad is None else p.grad for p in trainable(model)]
            gradients.append(torch.cat([part.to_dense().flatten() for part in each]).double())
        model.zero_grad()
        return torch.stack(gradients)

    @staticmethod
    def record(model, batch, losses=curved_losses, unit_of_row=None, reduction="mean", into=None):
        """The recorder after a backward pass."""
        recorder = into or UnitGradients(model, trainable(model))
        recorder.begin(len(batch[0]), unit_of_row, reduction)
        getattr(losses(model, *batch), reduction)().backward()
        return recorder

    @staticmethod
    def sum_of(recorder, factors):
        out = torch.full((recorder.size,), torch.nan)
        recorder.clipped_sum(factors, out)
        return out.double()

    def check(self, model, batch, losses=curved_losses, unit_of_row=None, error=2e-5, **options):
        """Holds the norms, and each parameter's weighted sum, to brute force."""
        exact = self.gradients(model, batch, losses, unit_of_row)
        recorder = self.record(model, batch, losses, unit_of_row, **options)
        assert all(parameter.grad is None for parameter in model.parameters())
        norms = recorder.norms()
        assert norms.dtype == torch.float64
        ratios = norms / exact.norm(dim=1)
        assert ratios.min() >= min(1, 1 + 1e-4 - error)
        assert ratios.max() <= 1 + 2e-4 + error
        factors = torch.linspace(0.2, 1, len(norms))
        expected = factors.double() @ exact
        sizes = [parameter.numel() for parameter in trainable(model)]
        errors = (self.sum_of(recorder, factors) - expected).split(sizes)
        for wrong, right in zip(errors, expected.split(sizes), strict=True):
            assert wrong.norm() <= error * (right.norm() + 0.01 * expected.norm())
        return recorder


@pytest.fixture
def brute():
    torch.manual_seed(0)
    return Brute()


class Lambda(torch.nn.Module):
    """A model from a function of itself and the input, and the parts that the function names."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, torch.nn.Parameter(part) if torch.is_tensor(part) else part)

    def forward(self, *inputs):
        return self.function(self, *inputs)


@pytest.fixture
def model_of():
    return Lambda


@pytest.fixture(params=["native", "portable"])
def either_arithmetic(request, monkeypatch):
    """With privet's CPU kernels, and with the PyTorch operations that other devices run."""
    if request.param == "portable":
        monkeypatch.setattr(native, "takes", lambda _: False)
