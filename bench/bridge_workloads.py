"""What bench/bridge.py trains: a model, random data of the right shape, and a loss."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import bridge_models as models
import torch
from common import ROOT
from torch import Tensor, nn
from torch.nn import functional

sys.path.append(str(ROOT / "examples"))

GPT2_TOKENS = 50_257


@dataclass(frozen=True)
class Workload:
    model: Callable[[], nn.Module]
    batch: int
    shape: tuple[int, ...]
    classes: int
    text: bool = False
    microbatch: int | None = None  # For all sides: the peers accumulate gradients.
    adam: bool = False
    vocabulary: int | None = None  # Of a text that has one label.
    seconds: float = 0.5  # Of a side's turn.

    def data(self) -> tuple[Tensor, Tensor]:
        rows = 32 * self.batch
        if self.text:
            tokens = torch.randint(self.classes, (rows, *self.shape))
            return tokens, tokens.roll(-1, 1)
        labels = torch.randint(self.classes, (rows,))
        if self.vocabulary:
            return torch.randint(self.vocabulary, (rows, *self.shape)), labels
        return torch.randn(rows, *self.shape), labels

    def optimizer(self, model: nn.Module) -> torch.optim.Optimizer:
        parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        return torch.optim.Adam(parameters) if self.adam else torch.optim.SGD(parameters, 0.01)

    def criterion(self) -> nn.Module:
        return TextLoss() if self.text else nn.CrossEntropyLoss()


class TextLoss(nn.Module):
    """Each example's mean over its tokens. Opacus's ghost mode sets `reduction`."""

    reduction = "mean"

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        each = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
        losses = each.view_as(labels).mean(1)
        return losses if self.reduction == "none" else losses.mean()


class Logits(nn.Module):
    """A Hugging Face model with a tensor in and a tensor out, as all of Opacus's modes take it."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        positions = torch.arange(tokens.shape[1], device=tokens.device).expand_as(tokens)
        logits: Tensor = self.model(tokens, position_ids=positions, use_cache=False).logits
        return logits


def lora() -> nn.Module:
    from lora import lora_model

    return Logits(lora_model()).train()


def gpt2() -> nn.Module:
    from transformers import GPT2Config, GPT2LMHeadModel

    return Logits(GPT2LMHeadModel(GPT2Config())).train()  # Speed does not need trained weights.


def text_classifier(batch: int) -> Workload:
    model = partial(models.TextClassifier, 3001, 7)
    return Workload(model, batch, (47,), 7, adam=True, vocabulary=3001, seconds=0.2)


UNTUNED = {f"text-{batch}": text_classifier(batch) for batch in (12, 72, 720)}
WORKLOADS = {
    "image-mlp": Workload(partial(models.mlp, 784, 512, 256, 10), 512, (784,), 10),
    "cnn": Workload(models.cnn, 512, (1, 28, 28), 10),
    "lora": Workload(lora, 32, (32,), GPT2_TOKENS, text=True, microbatch=16, adam=True),
    "logistic": Workload(partial(models.mlp, 108, 2), 256, (108,), 2),
    "table-mlp": Workload(partial(models.mlp, 108, 128, 64, 2), 512, (108,), 2),
    "resnet": Workload(models.resnet18, 32, (3, 32, 32), 10),
    "transformer": Workload(
        partial(models.Transformer, 2000, 64, 128, 2), 64, (64,), 2000, text=True, adam=True
    ),
    **UNTUNED,
    "gpt2": Workload(gpt2, 128, (128,), GPT2_TOKENS, text=True, microbatch=32, adam=True),
}
ON_REQUEST = {"gpt2"}  # Too slow without an accelerator.
