"""The card's lines for trainers, and what else it tells someone who trains."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from datasets import load_dataset
from helpers import ROOT, SMOL, TEMPLATES, api, call, droid, numbered_rows, read, several_turns

import droidcall
from droidcall.dataset import manifest as shards

TWO_CALLS = droid(call("dial", number="7"), call("photo"), query="Ring 7, and take a picture.")
LOOK_UP = droid(call("get_tide"), query="When is high tide?", tools=[api("get_tide")])
ROWS = [several_turns(), TWO_CALLS, LOOK_UP]
BOTH = ["rectified", "rectified_chat"]


def blocks(configs, rows=ROWS, **options):
    """The code of the card's section on training, pointed at the folder."""
    droidcall.build(rows, "out", configs=configs, **options)
    section = Path("out/README.md").read_text("utf-8").partition("## Train on it")[2]
    section = section.partition("## Lengths")[0].replace("<this repo or folder>", "out")
    return re.findall(r"(?s)```\w+\n(.*?)```", section)


def chats():
    return list(load_dataset("out", "rectified_chat", split="train")["messages"])


def replies():
    return [each["content"] for chat in chats() for each in chat if each["role"] == "assistant"]


def learned(lines, tiny, template):
    """The text of the labels of each example that the lines give the trainer."""
    model = shutil.copytree(tiny, "tiny")
    shutil.copy(TEMPLATES / template, Path(model, "chat_template.jinja"))
    exec(lines.replace(SMOL, model).replace("trainer.train()", ""), variables := {})
    trainer = variables["trainer"]
    assert "endgeneration" not in trainer.processing_class.chat_template
    batch = trainer.data_collator(list(trainer.train_dataset))
    return [trainer.processing_class.decode(labels[labels != -100]) for labels in batch["labels"]]


@pytest.mark.slow
@pytest.mark.parametrize("configs", [BOTH, ["compact", "rectified"]])
def test_trl_learns_each_of_the_models_turns_and_nothing_else(tiny, configs):
    labels = learned(blocks(configs, columns="source")[0], tiny, "smollm2.jinja")
    blocks(BOTH)
    assert labels == [f"{reply}<|im_end|>\n" for reply in replies()]
    assert len(labels) == 3 + 3 + 1


@pytest.mark.slow
def test_trl_learns_the_thoughts_that_a_template_drops_from_earlier_turns(tiny):
    labels = learned(blocks(BOTH)[0], tiny, "qwen3.jinja")
    assert [text.replace("\n", "") for text in labels] == [
        reply.replace("\n", "") + "<|im_end|>" for reply in replies()
    ]


def test_the_lines_from_rectified_give_rectified_chat_without_this_package():
    lines = f"from datasets import load_dataset\n{blocks(BOTH, failures=1, negatives=1)[1]}"
    lines += "import sys\nassert 'droidcall' not in sys.modules\n"
    lines += "print(json.dumps(list(rows['messages'])))"
    done = subprocess.run([sys.executable, "-c", lines], capture_output=True, check=True)
    assert json.loads(done.stdout) == chats()


def test_mlx_gets_a_line_that_ends_at_each_of_the_models_turns():
    (lines,) = [code for code in blocks(BOTH) if "train.jsonl" in code]
    exec(lines, {})
    written = [line["messages"] for line in read("mlx_data/train.jsonl")]
    assert [messages[-1]["content"] for messages in written] == replies()
    assert written[-1] == chats()[-1]


@pytest.mark.parametrize(("config", "loaded"), [("app", ["app"]), ("chat", []), ("raw", [])])
def test_the_card_trains_only_on_a_config_that_its_lines_keep_whole(config, loaded):
    lines = "".join(blocks([config], numbered_rows(2)))
    assert re.findall(r'load_dataset\("out", "(\w+)"', lines) == loaded


def test_the_docs_show_the_cards_lines():
    page = (ROOT / "docs/trainers.md").read_text("utf-8")
    assert re.findall(r"(?s)```\w+\n(.*?)```", page)[2:] == blocks(BOTH)


@pytest.mark.parametrize(("reasoning", "has_dates"), [("derived", True), ("templates", False)])
def test_the_card_says_what_a_thought_holds(reasoning, has_dates):
    droidcall.build(ROWS, "out", configs="rectified", reasoning=reasoning)
    assert ("date or time is worked out" in Path("out/README.md").read_text("utf-8")) == has_dates


def test_the_card_names_only_the_commonest_functions():
    names = [f"f{number:02}" for number in [*range(23), 22]]
    droidcall.build([droid(call(name), tools=[api(name)]) for name in names], "out", configs="raw")
    listed = ", ".join(f"{name} 1" for name in names[:19])
    sentence = f"in the sources: f22 2, {listed}. manifest.json has the other 3.\n"
    assert sentence in Path("out/README.md").read_text("utf-8")


def test_llama_factory_finds_every_shard_of_both_its_configs(monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    monkeypatch.setattr(shards, "_GROUP_ROWS", 2)
    lines = "".join(blocks(["rectified_chat", "sharegpt"]))
    entries = json.loads(Path("out/dataset_info.json").read_text())
    keys = ["rectified_chat_train", "rectified_chat_train_1", "sharegpt_train", "sharegpt_train_1"]
    assert list(entries) == keys
    assert f"--dataset {keys[0]},{keys[1]}\n" in lines
    assert Path("out", entries[keys[1]].pop("file_name")).match("rectified_chat/train-00001-*")
    assert entries[keys[1]] == {
        "formatting": "sharegpt",
        "columns": {"messages": "messages"},
        "tags": {
            "role_tag": "role",
            "content_tag": "content",
            "user_tag": "user",
            "assistant_tag": "assistant",
            "system_tag": "system",
        },
    }
    # It skips a row whose turns don't alternate from the user's to the model's.
    for chat in chats():
        roles = [message["role"] for message in chat]
        assert roles == ["system", *["user", "assistant"] * (len(chat) // 2)]
    assert len(chats()) == len(ROWS)
