"""Hugging Face's architectures, small and with random weights, against brute force."""

import pytest
import torch
from torch.nn import functional

transformers = pytest.importorskip("transformers")

ROWS = 4
SMALL = {"vocab_size": 60, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def gpt2():
    config = transformers.GPT2Config(**SMALL, n_positions=8, bos_token_id=0, eos_token_id=0)
    return transformers.GPT2LMHeadModel(config)


def llama():
    config = transformers.LlamaConfig(**SMALL, intermediate_size=48, tie_word_embeddings=True)
    return transformers.LlamaForCausalLM(config)


def bert():
    return transformers.BertForMaskedLM(transformers.BertConfig(**SMALL, intermediate_size=48))


def t5():
    config = transformers.T5Config(**SMALL, d_kv=8, d_ff=48, decoder_start_token_id=0)
    return transformers.T5ForConditionalGeneration(config)


def token_losses(model, tokens, mask):
    more = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    logits = model(input_ids=tokens, attention_mask=mask, **more).logits
    return (functional.cross_entropy(logits.mT, tokens.flip(1), reduction="none") * mask).mean(1)


def text(length):
    mask = torch.ones(ROWS, length, dtype=torch.int64)
    mask[1, -2:] = 0
    return [torch.randint(1, 6, (ROWS, length)), mask]


@pytest.mark.parametrize("length", [ROWS, 7])
@pytest.mark.parametrize("make", [gpt2, llama, bert, t5])
def test_language_model(brute, make, length):
    brute.check(make().eval(), text(length), token_losses, error=1e-4)


def test_vision_transformer(brute):
    config = transformers.ViTConfig(**SMALL, intermediate_size=48, image_size=8, patch_size=4)
    model = transformers.ViTForImageClassification(config).eval()
    brute.check(model, [torch.randn(ROWS, 3, 8, 8)], lambda m, x: m(x).logits[:, 0], error=1e-4)


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointed_gpt2(brute, reentrant):
    model = gpt2()
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    model.activation_checkpointing_enable({"use_reentrant": reentrant})
    brute.check(model, text(5), token_losses, error=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["q_proj", "v_proj"]},
        {"target_modules": ["q_proj"], "use_dora": True},
        {"target_modules": ["embed_tokens", "o_proj"], "modules_to_save": ["norm"]},
    ],
)
@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_lora(brute, options):
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(r=2, init_lora_weights=False, **options)
    model = peft.get_peft_model(llama(), config).eval()
    brute.check(model, text(5), token_losses, torch.tensor([0, 1, 1, 2]), error=1e-4)


def test_save_pretrained_while_armed(brute, tmp_path):
    model = gpt2()
    model.save_pretrained(tmp_path / "before")
    recorder = brute.record(model, text(5), token_losses)
    model.save_pretrained(tmp_path / "armed")
    recorder.end()
    before, armed = ((tmp_path / name / "model.safetensors") for name in ("before", "armed"))
    assert before.read_bytes() == armed.read_bytes()
