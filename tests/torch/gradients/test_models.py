"""With the noise off, a step through make_private equals brute force and Opacus."""

import copy
import math
import runpy
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.nn.utils import parameters_to_vector
from torch.utils.data import DataLoader, TensorDataset

import privet
import privet.torch

ROWS = 6
MODELS = runpy.run_path(str(Path(__file__).parents[3] / "bench" / "bridge_models.py"))
CASES = {
    "mlp": lambda: (MODELS["mlp"](784, 512, 256, 10), torch.randn(ROWS, 784)),
    "cnn": lambda: (MODELS["cnn"](), torch.randn(ROWS, 1, 28, 28)),
    "resnet": lambda: (MODELS["resnet18"](16), torch.randn(ROWS, 3, 16, 16)),
    "transformer": lambda: (MODELS["Transformer"](200, 8, 64, 2), torch.randint(10, (ROWS, 8))),
}


def losses(model, x, y):
    each = functional.cross_entropy(model(x).movedim(-1, 1), y, reduction="none")
    return each.reshape(len(x), -1).mean(1)


def update(model, optimizer, batches):
    before = parameters_to_vector(model.parameters()).detach().double()
    for batch in batches:
        optimizer.zero_grad()
        losses(model, *batch).mean().backward()
        optimizer.step()
    return before - parameters_to_vector(model.parameters()).detach()


class Case:
    """Every row is in the one batch, and the rate makes the update a large one."""

    def __init__(self, name, brute, folder):
        self.model, x = CASES[name]()
        self.batch = x, torch.randint(10, x.shape if name == "transformer" else (ROWS,))
        self.gradients = brute.gradients(self.model, self.batch, losses)
        self.norms = self.gradients.norm(dim=1)
        self.ledger = privet.Ledger.create(
            folder / "a.ledger", epsilon=math.inf, privacy_unit="row"
        )

    def settings(self, clip):
        model = copy.deepcopy(self.model)
        return {
            "module": model,
            "optimizer": torch.optim.SGD(model.parameters(), lr=100 * ROWS),
            "data_loader": DataLoader(TensorDataset(*self.batch), ROWS),
            "noise_multiplier": 0,
            "max_grad_norm": clip,
        }

    def by_privet(self, clip, **more):
        settings = {"ledger": self.ledger, "public_size": ROWS, "steps": 1, **more}
        return update(*privet.torch.make_private(**self.settings(clip), **settings))

    def by_brute_force(self, clip):
        return 100 * (clip / self.norms).clamp(max=1) @ self.gradients

    def by_opacus(self, clip):
        engine = pytest.importorskip("opacus").PrivacyEngine()
        return update(*engine.make_private(**self.settings(clip), poisson_sampling=False))


@pytest.mark.filterwarnings("ignore:this ledger protects nobody")
@pytest.mark.filterwarnings("ignore:Secure RNG turned off", "ignore:Full backward hook")
@pytest.mark.parametrize("reference", [Case.by_brute_force, Case.by_opacus])
@pytest.mark.parametrize("name", CASES)
def test_update(brute, tmp_path, name, reference):
    case = Case(name, brute, tmp_path)

    # Where all units are clipped, the update is the same one, shortened by the clip margin.
    clip = float(case.norms.min()) / 2
    expected, actual = reference(case, clip), case.by_privet(clip)
    shortening = actual.norm() / expected.norm()
    assert 0.996 < shortening < 1
    assert (actual / shortening - expected).norm() < 2e-4 * expected.norm()

    clip = float(case.norms.median())
    expected, actual = reference(case, clip), case.by_privet(clip, microbatch_size=4)
    assert (actual - expected).norm() < 4e-3 * expected.norm()
    assert (actual - case.by_brute_force(math.inf)).norm() > 8e-3 * expected.norm()
