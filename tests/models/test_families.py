"""Training, merging and packaging with the real libraries, for each family of model."""

import json
import re
import subprocess
import sys
from pathlib import Path

import families
import pytest
from helpers import SMOL, TEMPLATES, needs_llama_cpp, numbered_rows, read, write

from droidcall.builders.config import View
from droidcall.core.tokenizers import load_tokenizer
from droidcall.models.inference.template import Template, fix_todays_date, prompt_with_empty_thought
from droidcall.models.runtimes import gguf
from droidcall.models.training.data import IGNORED, examples_of

pytestmark = pytest.mark.slow
THINKING = """qwen3 qwen3_5_think qwen3_5_nothink qwen3_thinking_2507 smollm3 glm4moe glm5
olmo3_think nemotron_3_nano deepseek_r1_distill gemma4 gptoss smollm2 llama3_2""".split()


def training(family, *more):
    base, rows = families.make(family, Path("base")), write("rows.jsonl", numbered_rows(8))
    words = ["train", rows, "--config", "app", "--model", base, "--out", "adapter"]
    return [*map(str, words), "--max-steps", "2", *more]


@needs_llama_cpp
@pytest.mark.parametrize("family", sorted(families.FAMILIES.keys() - {"lfm3"}))
def test_a_family_is_trained_and_answers_in_the_pinned_runtime(run, family, monkeypatch, caplog):
    monkeypatch.setattr("droidcall.models.shipping.package._REPLY_TOKENS", 8)
    run(*training(family))
    assert "can't make a GGUF" not in caplog.text
    run("merge", "adapter", "--out", "merged")
    assert not json.loads(Path("merged/config.json").read_text()).get("mtp_num_hidden_layers")
    with families.converting_in_this_process():
        run("package", "merged", "--out", "phone")
    example = read("phone/examples.jsonl")[0]
    assert example["reply"].startswith("[") and Path("phone/kotlin/Trained.kt").exists()
    assert example["prompt"].count("<think>") == example["prompt"].count("</think>")


def test_a_model_that_cant_be_packaged_is_named_before_it_trains(run):
    assert "llama.cpp 9222 does not know Lfm3ForCausalLM" in run(*training("lfm3")).err
    run("merge", "adapter", "--out", "merged")


@pytest.mark.parametrize(
    ("name", "ships"),
    [("all-MiniLM-L6-v2", True), ("paraphrase-multilingual-MiniLM-L12-v2", False)],
)
def test_an_encoders_tokenizer_tells_whether_it_ships(name, ships, caplog):
    gguf.warn_if_unshippable(
        type("BertModel", (), {})(), load_tokenizer(f"sentence-transformers/{name}")
    )
    assert ("can't make a GGUF" not in caplog.text) == ships


@needs_llama_cpp
def test_the_listed_architectures_are_those_of_the_pinned_converter():
    words = [sys.executable, gguf._program("convert_hf_to_gguf.py"), "--print-supported-models"]
    listed = subprocess.run(words, capture_output=True, text=True).stderr.partition("MMPROJ")[0]
    assert re.findall(r"- (\S+)", listed) == gguf.ARCHITECTURES.read_text().split()


def test_with_two_gpus_and_no_launcher_one_is_used(run, monkeypatch):
    from trl import SFTConfig

    set_up = SFTConfig.__post_init__

    def with_two_gpus(arguments):
        set_up(arguments)
        arguments._n_gpu = 2

    monkeypatch.setattr(SFTConfig, "__post_init__", with_two_gpus)
    assert "Training on one GPU" in run(*training("llama")).err


@pytest.mark.parametrize("name", THINKING)
def test_the_first_token_that_is_learned_is_the_replys_own(name):
    tokenizer = load_tokenizer(SMOL, TEMPLATES / f"{name}.jinja")
    prompt_with_empty_thought(tokenizer)
    exchange = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "[]"}]
    examples = examples_of(View(exchange * 2), Template(tokenizer))
    learned = tokenizer.decode([t for row in examples for t in row["labels"] if t != IGNORED])
    assert learned.startswith("[]") and learned.count("[]") == 2 and "think" not in learned


@pytest.mark.parametrize("name", ["llama3_2", "smollm3", "gptoss"])
def test_a_template_writes_the_same_date_on_any_day(name):
    tokenizer = load_tokenizer(SMOL, TEMPLATES / f"{name}.jinja")
    fix_todays_date(tokenizer)
    prompt = Template(tokenizer).render([{"role": "user", "content": "Hi"}], [], open_reply=True)
    assert re.search("26 July? 2024|2024-07-26", prompt)
    assert "strftime_now" not in tokenizer.chat_template
