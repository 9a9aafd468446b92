"""The LoRA example, on the real model."""

import runpy
import sys
from pathlib import Path

import pytest

import privet

pytest.importorskip("peft")
EXAMPLE = Path(__file__).parents[3] / "examples" / "lora.py"


def test_lora_example_trains_saves_and_is_charged_once(tmp_path, monkeypatch):
    from safetensors.torch import load_file

    text, out = tmp_path / "notes.txt", tmp_path / "adapter"
    text.write_text("".join(f"Note {number} is short.\r\n\r\n" for number in range(50)))
    flags = "--public-size 50 --steps 2 --batch-size 4 --length 8 --epsilon 2"
    monkeypatch.setattr(sys, "argv", ["", f"--text={text}", f"--out={out}", *flags.split()])
    runpy.run_path(str(EXAMPLE), run_name="__main__")

    weights = load_file(out / "adapter_model.safetensors")
    trained = [tensor for name, tensor in weights.items() if "lora_B" in name]  # They start at 0.
    assert len(trained) == 6
    assert all(tensor.isfinite().all() and tensor.any() for tensor in trained)
    assert 1.9 < privet.Ledger(f"{text}.ledger").budget().spent.epsilon <= 2
    with pytest.raises(SystemExit, match="budget"):
        runpy.run_path(str(EXAMPLE), run_name="__main__")
