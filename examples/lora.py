"""Fine-tunes distilgpt2 with LoRA under differential privacy.

    python examples/lora.py --out notes-lora
    python examples/lora.py --out my-lora --text notes.txt --public-size 20000

Each line of the text is one privacy unit, so no person should have more than one. Without --text
the script makes up clinic notes. It needs transformers and peft beside privet[torch].
"""

import argparse
import random
from pathlib import Path

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedTokenizerBase,
)

import privet
import privet.torch

MODEL = "distilbert/distilgpt2"
PADDING = -100  # The label that cross_entropy ignores.
MADE_UP_NOTES = 2000


def made_up_notes(count: int, seed: int) -> list[str]:
    pick = random.Random(seed).choice
    complaints = ("a dry cough", "back pain", "a mild fever", "dizziness", "a rash", "poor sleep")
    plans = ("rest and fluids", "a blood test", "physiotherapy", "a referral", "watch and wait")
    return [
        f"Patient aged {pick(range(18, 90))} reports {pick(complaints)} for {pick(range(2, 15))} "
        f"days. Plan: {pick(plans)}. Review in {pick(range(2, 7))} weeks."
        for _ in range(count)
    ]


def encode(
    tokenizer: PreTrainedTokenizerBase, lines: list[str], length: int
) -> tuple[Tensor, Tensor]:
    """Each line's tokens, and the token that follows each. The length does not come from the data.

    Padding is on the right, where a causal model never looks, so it needs no attention mask.
    """
    end = tokenizer.eos_token_id
    labels = torch.full((len(lines), length), PADDING)
    for row, tokens in enumerate(tokenizer(lines, truncation=True, max_length=length).input_ids):
        kept = [*tokens, end][:length]
        labels[row, : len(kept)] = torch.tensor(kept)
    inputs = functional.pad(labels[:, :-1], (1, 0), value=end)
    return inputs.masked_fill(inputs == PADDING, end), labels


def example_losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Each example's mean over its own tokens. A mean over all tokens of the batch would make one
    example's weight depend on the lengths of the others."""
    losses = functional.cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none")
    return losses.view_as(labels).sum(1) / (labels != PADDING).sum(1)


def lora_model() -> PeftModel:
    model = AutoModelForCausalLM.from_pretrained(MODEL)
    config = LoraConfig(r=8, lora_alpha=16, target_modules=["c_attn"], fan_in_fan_out=True)
    adapted = get_peft_model(model, config)
    assert isinstance(adapted, PeftModel)
    return adapted


@torch.no_grad()
def mean_loss(model: nn.Module, inputs: Tensor, labels: Tensor) -> float:
    model.eval()
    return float(example_losses(model(input_ids=inputs).logits, labels).mean())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--out", type=Path, required=True, help="a folder for the adapter")
    parser.add_argument("--text", type=Path, help="UTF-8 text, with one example a line")
    parser.add_argument("--public-size", type=int, help="about how many lines; it is published")
    parser.add_argument("--ledger", type=Path, help="default: beside the text, or else the adapter")
    parser.add_argument("--epsilon", type=float, default=3)
    parser.add_argument("--delta", type=float, default=1e-6)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--batch-size", type=int, default=32, help="expected")
    parser.add_argument("--microbatch-size", type=int, default=16)
    parser.add_argument("--length", type=int, default=32, help="in tokens; longer lines are cut")
    parser.add_argument("--learning-rate", type=float, default=5e-3)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments = parser.parse_args()
    if arguments.text and not arguments.public_size:
        parser.error("--text needs --public-size: a round figure that may be published")
    return arguments


def open_ledger(arguments: argparse.Namespace) -> privet.Ledger:
    """The first run makes a ledger with just its own budget, so a second run is refused."""
    path = arguments.ledger or Path(f"{arguments.text or arguments.out}.ledger")
    if path.exists():
        return privet.Ledger(path)
    return privet.Ledger.create(
        path, epsilon=arguments.epsilon, delta=arguments.delta, privacy_unit="row"
    )


def main() -> None:
    arguments = parse_arguments()
    device = torch.device(arguments.device)
    if arguments.text:
        text = arguments.text.read_text(encoding="utf-8-sig")
        lines = [line for line in text.split("\n") if line.strip()]
    else:
        lines = made_up_notes(MADE_UP_NOTES, seed=0)
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = lora_model().to(device)
    dataset = TensorDataset(*encode(tokenizer, lines, arguments.length))
    # Progress is measured on public text: a loss on the private lines would be outside the budget.
    public = [part.to(device) for part in encode(tokenizer, made_up_notes(8, seed=1), 32)]
    before = mean_loss(model, *public)

    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    model, optimizer, loader = privet.torch.make_private(
        module=model.train(),
        optimizer=torch.optim.Adam(trainable, arguments.learning_rate),
        data_loader=DataLoader(dataset, arguments.batch_size),
        ledger=open_ledger(arguments),
        public_size=arguments.public_size or MADE_UP_NOTES,
        target_epsilon=arguments.epsilon,
        target_delta=arguments.delta,
        steps=arguments.steps,
        max_grad_norm=1.0,
        microbatch_size=arguments.microbatch_size,
    )
    while optimizer.steps_left:
        for inputs, labels in loader:
            optimizer.zero_grad()
            logits = model(input_ids=inputs.to(device)).logits
            example_losses(logits, labels.to(device)).mean().backward()  # type: ignore[no-untyped-call]
            optimizer.step()

    model.save_pretrained(str(arguments.out))
    print(f"Loss on made-up notes: {before:.3f} before, {mean_loss(model, *public):.3f} after")
    print(f"Saved the adapter in {arguments.out}")


if __name__ == "__main__":
    try:
        main()
    except privet.Error as error:
        raise SystemExit(error) from None
