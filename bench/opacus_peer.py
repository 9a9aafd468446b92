"""Opacus as the training benchmarks run it: with its default noise, on batches of a fixed size."""

import torch
from opacus import PrivacyEngine
from torch import nn
from torch.optim import Optimizer
from torch.utils.data import DataLoader, TensorDataset


def with_opacus(
    model: nn.Module, optimizer: Optimizer, criterion: nn.Module, mode: str, batch: int
) -> tuple[nn.Module, Optimizer, nn.Module]:
    made = PrivacyEngine().make_private(
        module=model,
        optimizer=optimizer,
        criterion=criterion,
        data_loader=DataLoader(TensorDataset(torch.zeros(32 * batch)), batch),
        noise_multiplier=1.0,
        max_grad_norm=1.0,
        grad_sample_mode=mode,
        poisson_sampling=False,
    )
    return made[0], made[1], made[2] if mode == "ghost" else criterion
