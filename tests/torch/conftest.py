"""Small runs, and what they should give by brute force."""

import copy
import itertools
import math
import multiprocessing
import traceback
import warnings
from dataclasses import dataclass

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

import privet
import privet.torch
from privet.torch.run import open_runs


def classify(model, batch):
    return functional.cross_entropy(model(batch[0]), batch[1])


def flat(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


@dataclass
class Job:
    model: nn.Module
    optimizer: privet.torch.PrivateOptimizer
    loader: privet.torch.PrivateLoader
    ledger: privet.Ledger

    @property
    def weights(self):
        return flat(self.model.parameters())

    @property
    def gradient(self):
        return flat(p.grad for p in self.model.parameters() if p.requires_grad)

    def take(self, steps=1, loss=classify):
        """Takes so many steps, and returns the microbatches that they had."""
        seen = []
        while steps:
            for batch in self.loader:
                self.optimizer.zero_grad()
                loss(self.model, batch).backward()
                self.optimizer.step()
                seen.append(batch)
                if not (steps := steps - self.optimizer.stepped):
                    break
        return seen


class Lab:
    loss = staticmethod(classify)

    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()

    def ledger(self, epsilon=100, privacy_unit="row", **settings):
        path = self.folder / f"{next(self._numbers)}.ledger"
        delta = None if epsilon == math.inf else 1e-4
        with warnings.catch_warnings(action="ignore", category=privet.PrivetWarning):
            return privet.Ledger.create(
                path, epsilon=epsilon, delta=delta, privacy_unit=privacy_unit, **settings
            )

    @staticmethod
    def data(rows=40):
        """Rows of four features and a class. The last column is each row's number."""
        source = torch.Generator().manual_seed(1)
        x = torch.randn(rows, 4, generator=source)
        return TensorDataset(x, torch.randint(3, (rows,), generator=source), torch.arange(rows))

    @staticmethod
    def model(width=5):
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(4, width), nn.Tanh(), nn.Linear(width, 3))

    def start(self, model=None, data=None, batch_size=10, optimizer=None, loader=None, **settings):
        """A run of 20 steps on a new ledger, which is not private if there is no noise."""
        model = self.model() if model is None else model
        data = self.data() if data is None else data
        if "target_epsilon" not in settings:
            settings.setdefault("noise_multiplier", 2)
        if "epochs" not in settings:
            settings.setdefault("steps", 20)
        if "ledger" not in settings:
            exact = settings.get("noise_multiplier") == 0
            unit = "person" if "unit_ids" in settings else "row"
            settings["ledger"] = self.ledger(math.inf if exact else 100, unit)
        return Job(
            *privet.torch.make_private(
                module=model,
                optimizer=optimizer or torch.optim.SGD(model.parameters(), lr=0.1),
                data_loader=DataLoader(data, batch_size) if loader is None else loader,
                **{"public_size": len(data), "target_delta": 1e-5, **settings},
            ),
            settings["ledger"],
        )

    @staticmethod
    def clipped_sum(model, units, clip, loss=classify):
        """One ordinary backward pass for each unit's batch."""
        model = copy.deepcopy(model)
        trainable = [p for p in model.parameters() if p.requires_grad]
        total = 0
        for unit in units:
            gradient = flat(torch.autograd.grad(loss(model, unit), trainable))
            total = total + gradient * min(1, clip / gradient.norm())
        return total

    @staticmethod
    def close(actual, expected):
        """Equal but for the clip margin."""
        return bool((actual - expected).norm() <= 0.006 * expected.norm())

    @staticmethod
    def has_deviation(noise, deviation):
        """The mean square of n Gaussians passes these bounds with a chance below 1e-6, by the
        inequalities of Laurent and Massart."""
        n, x = noise.numel(), math.log(2 / 1e-6)
        excess = float(noise.double().square().mean()) / deviation**2 - 1
        return -2 * math.sqrt(x / n) <= excess <= 2 * math.sqrt(x / n) + 2 * x / n

    def in_processes(self, *works):
        """Runs each function in a forked process. A killed one's result is None."""

        def run(work, path):
            torch.set_num_threads(1)
            try:
                torch.save((work(), None), path)
            except BaseException:
                torch.save((None, traceback.format_exc()), path)

        paths = [self.folder / f"{next(self._numbers)}.result" for _ in works]
        context = multiprocessing.get_context("fork")
        children = [
            context.Process(target=run, args=each) for each in zip(works, paths, strict=True)
        ]
        for child in children:
            child.start()
        for child in children:
            child.join(60)
            child.kill()
        results = [torch.load(path) if path.exists() else (None, None) for path in paths]
        failures = [failure for _, failure in results if failure]
        assert not failures, failures[0]
        return [result for result, _ in results]


@pytest.fixture
def lab(tmp_path):
    yield Lab(tmp_path)
    for run in open_runs():
        run.close()
