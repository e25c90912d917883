"""A tiny random model that is built as FunctionGemma is: SentencePiece, BOS and call tokens."""

import json
import shutil
from pathlib import Path

import pytest
from families import converting_in_this_process
from helpers import TEMPLATES, TOOLS, needs_llama_cpp, numbered_rows, read, write

from droidcall.builders.options import RowSettings
from droidcall.models.inference.exchange import Request
from droidcall.models.inference.model import Model
from droidcall.models.inference.template import grammar_of
from droidcall.reading.catalogs.tools import read_tools

pytestmark = pytest.mark.slow
TURNS = ["<start_of_turn>", "<end_of_turn>"]
BLOCKS = ["declaration", "call", "response"]
CALLS = ["<escape>", *(f"<{end}_function_{kind}>" for kind in BLOCKS for end in ("start", "end"))]


@pytest.fixture(scope="module")
def gemma(tmp_path_factory):
    import sentencepiece
    from transformers import AutoTokenizer, Gemma3ForCausalLM, Gemma3TextConfig, set_seed

    folder = tmp_path_factory.mktemp("gemma")
    with (folder / "tokenizer.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter([json.dumps(row) for row in numbered_rows(20)]),
            model_writer=file,
            model_type="bpe",
            vocab_size=384,
            byte_fallback=True,
            add_dummy_prefix=False,
            remove_extra_whitespaces=False,
            normalization_rule_name="identity",
            user_defined_symbols=[*TURNS, *CALLS, "<mask>"],
            minloglevel=2,
            **{f"{name}_id": id for id, name in enumerate(["pad", "eos", "bos", "unk"])},
            **{f"{name}_piece": f"<{name}>" for name in ["pad", "eos", "bos", "unk"]},
        )
    settings = {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True}
    write(folder / "tokenizer_config.json", [settings])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens([*TURNS, *CALLS], special_tokens=True)
    tokenizer.chat_template = (TEMPLATES / "gemma3.jinja").read_text()
    tokenizer.save_pretrained(folder)
    set_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "head_dim": 32, "num_hidden_layers": 6}
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1, "query_pre_attn_scalar": 32}
    model = Gemma3ForCausalLM(Gemma3TextConfig(vocab_size=len(tokenizer), **sizes, **heads))
    ends = ["<eos>", "<end_of_turn>", "<start_function_response>"]
    model.generation_config.eos_token_id = tokenizer.convert_tokens_to_ids(ends)
    # llama-server fails on a reply that is not UTF-8.
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    model.lm_head.weight.data[[not text.isascii() for text in texts]] = 0
    model.save_pretrained(folder)
    return folder


@needs_llama_cpp
@pytest.mark.parametrize(("config", "add_bos"), [("app", False), ("functiongemma", True)])
def test_it_becomes_a_gguf_that_reads_the_tokens_of_training(run, gemma, config, add_bos):
    rows = write("rows.jsonl", numbered_rows(3))
    run("train", rows, "--config", config, "--model", gemma, "--out", "adapter", "--max-steps", 1)
    with converting_in_this_process():
        manifest = run("package", "adapter", "--out", "phone", "--json").json()
    assert (manifest["bos"], manifest["add_bos"]) == ("<bos>", add_bos)
    assert {*TURNS, "<bos>"} <= set(manifest["special_tokens"])
    example = read("phone/examples.jsonl")[0]
    assert example["prompt"].startswith("<bos>") is not add_bos
    assert example["prompt_tokens"][:2] == [2, 4]
    assert Path("phone/kotlin").exists() is (config == "app")


def test_the_grammar_lets_it_write_each_token_of_a_call(gemma):
    import torch

    local = Model(str(gemma)).open()
    grammar = grammar_of("functiongemma", read_tools(TOOLS, set()), RowSettings())
    constraint = local._constraint([Request(grammar=grammar)])
    reply = "<start_function_call>call:dial{number:<escape>1<escape>}<end_function_call>"
    written = [2]
    for token in local._template.encode(f"{reply}<start_function_response>"):
        scores = constraint(torch.tensor([written]), torch.zeros(1, len(local._tokenizer)))
        assert scores[0, token] == 0, local._tokenizer.decode([*written, token])
        written.append(token)


def test_a_models_own_sampling_settings_are_not_applied(gemma, tmp_path):
    def reply(folder):
        ((_, written),) = Model(str(folder)).open().complete([Request(text="Ring", max_tokens=12)])
        return written.text

    bent = Path(shutil.copytree(gemma, tmp_path / "bent")) / "generation_config.json"
    settings = {"repetition_penalty": 50.0, "no_repeat_ngram_size": 1}
    write(bent, [json.loads(bent.read_text()) | settings])
    assert reply(bent.parent) == reply(gemma) != ""
