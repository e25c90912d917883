"""Tiny random models of the families that people train, each with its own chat template.

All have SmolLM2's vocabulary, which llama.cpp's converter knows.
"""

import runpy
import sys
from contextlib import contextmanager
from unittest import mock

from helpers import SMOL, TEMPLATES

from droidcall.core.tokenizers import load_tokenizer
from droidcall.models.runtimes import gguf

_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 4096,
}
_MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 32, "mamba_d_state": 16, "mamba_chunk_size": 16}
_QWEN3_5 = {
    "head_dim": 256,
    "layer_types": ["linear_attention", "full_attention"],
    "full_attention_interval": 2,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "mtp_num_hidden_layers": 1,
}
_VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1}
# By transformers' name for a family: its template in TRL's folder, and its further settings.
FAMILIES = {
    "llama": ("llama3_2", {}),
    "smollm3": ("smollm3", {"num_hidden_layers": 4}),
    "qwen3": ("qwen3", {"head_dim": 32}),
    "qwen3_5_text": ("qwen3_5_think", _QWEN3_5),
    "lfm2": ("lfm2", {"layer_types": ["conv", "full_attention"], "block_multiple_of": 32}),
    "lfm3": ("lfm3", {"layer_types": ["conv", "full_attention"]}),
    "granitemoehybrid": (
        "smollm2",
        _MAMBA
        | {"layer_types": ["mamba", "attention"], "num_local_experts": 0}
        | {"shared_intermediate_size": 64, "num_experts_per_tok": 0},
    ),
    "falcon_h1": ("smollm2", _MAMBA | {"mamba_d_ssm": 128, "head_dim": 32}),
}


def make(family, folder):
    """Save a model of a family, or with "gemma3" one that also has a vision tower."""
    from transformers import AutoConfig, AutoModelForCausalLM, set_seed

    template, own = FAMILIES.get(family, ("smollm2", {"head_dim": 32}))
    tokenizer = load_tokenizer(SMOL, TEMPLATES / f"{template}.jinja")
    ends = {f"{name}_token_id": tokenizer.eos_token_id for name in ("eos", "pad")}
    settings = _SIZES | own | ends | {"vocab_size": len(tokenizer), "bos_token_id": 1}
    if family == "gemma3":
        vision = _VISION | {"num_attention_heads": 1, "image_size": 28, "patch_size": 14}
        settings = {"text_config": settings, "vision_config": vision, "mm_tokens_per_image": 4}
    set_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings))
    # llama-server fails on a reply that is not UTF-8.
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    model.get_output_embeddings().weight.data[[not text.isascii() for text in texts]] = 0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@contextmanager
def converting_in_this_process():
    """A new process would spend most of a tiny model's conversion on importing torch."""

    in_a_process = gguf.run

    def run(command, step):
        if not str(command[1]).endswith(".py"):
            return in_a_process(command, step)
        with mock.patch.multiple(sys, argv=list(map(str, command[1:])), path=list(sys.path)):
            runpy.run_path(sys.argv[0], run_name="__main__")

    with mock.patch.object(gguf, "run", run):
        yield
