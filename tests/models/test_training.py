import json
import os
import re
import socket
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import families
import pytest
from helpers import (
    SMOL,
    TEMPLATES,
    TOOLS,
    call,
    conversation_of,
    droid,
    numbered_rows,
    read,
    several_turns,
    write,
)

from droidcall.builders.options import Context, RowSettings
from droidcall.core.tokenizers import load_tokenizer
from droidcall.dataset.rows import read_valid
from droidcall.models.evaluation.tasks import Task
from droidcall.models.evaluation.trial import first_request
from droidcall.models.inference.model import Model
from droidcall.models.inference.template import TRAINABLE, Template, drop_stock_system, view_of
from droidcall.models.training import trainer
from droidcall.models.training.data import examples_of, prepare
from droidcall.models.training.sources import read_together
from droidcall.reading.locations import open_source

pytestmark = pytest.mark.slow

ROW = droid(call("photo"), call("dial", number="#0"), tools=TOOLS[:2], system="Today is Monday.")
URI = "content://com.example.provider/images/NUMBER"
END = "<|im_end|>"
AS_CODE = f"$result0 = photo()\nresult1 = dial(number=result0)${END}"
AS_JSON = f"${json.dumps(ROW['answers'], indent=2)}${END}"
PHOTO = '{"name": "photo", "arguments": {}}'
DIAL = f'{{"name": "dial", "arguments": {{"number": "{URI}"}}}}'
LABELS = {
    "code": [AS_CODE],
    "code_short": [AS_CODE],
    "json": [AS_JSON],
    "json_short": [AS_JSON],
    "compact": [
        '[{"name":"photo","arguments":{}},{"name":"dial","arguments":{"number":"#0"}}]' + END
    ],
    "chat": [f"<tool_call>\n{text}\n</tool_call>{END}" for text in (PHOTO, DIAL)],
    "rectified": [
        f"<think>…</think>\n<tool_call>{PHOTO}</tool_call>{END}",
        f"<think>…</think>\n<tool_call>{DIAL}</tool_call>{END}",
        f"<think>…</think>\n<answer>…</answer>{END}",
    ],
    "functiongemma": [
        f"<start_function_call>call:{text}<end_function_call><start_function_response>"
        for text in ("photo{}", f"dial{{number:<escape>{URI}<escape>}}")
    ],
}
LABELS["rectified_chat"] = LABELS["rectified"]
LABELS["app"] = LABELS["compact"]


def learned(labels, tokenizer):
    spans = [
        tokenizer.decode(list(run))
        for kept, run in groupby(labels, lambda token: token >= 0)
        if kept
    ]
    spans = [re.sub(r"images/\d+", "images/NUMBER", span) for span in spans]
    return [re.sub(r"<(think|answer)>[^<]+<", r"<\1>…<", span) for span in spans]


def recipe(folder="adapter"):
    return json.loads(Path(folder, "droidcall.json").read_text())


@pytest.mark.parametrize("config", TRAINABLE)
def test_the_loss_covers_what_the_model_should_write(run, tiny, config, monkeypatch):
    loss = "balanced_loss" if config == "app" else "loss_of_labelled_tokens"
    seen, compute_loss = [], getattr(trainer, loss)

    def watching(self, model, inputs, *more, **named):
        seen.append(inputs["labels"][0].tolist())
        return compute_loss(self, model, inputs, *more, **named)

    monkeypatch.setattr(trainer, loss, watching)
    rows = write("rows.jsonl", [ROW, droid(call("dial", number="held out"), split="test")])
    run("train", rows, "--config", config, "--model", tiny, "--out", "adapter", "--max-steps", "2")
    assert [learned(labels, load_tokenizer(tiny)) for labels in seen] == [LABELS[config]] * 2
    asked_in, options = Task(rows).prompting(Model(str(tiny), adapter="adapter"))
    assert (asked_in, options.tools_to_show) == (config, 4)
    assert [tool["name"] for tool in recipe()["tools"]] == ["dial", "photo"]


@pytest.fixture(scope="module", params=["qwen2_5", "qwen3", "qwen3_5_nothink", "llama3_1"])
def template(request):
    return Template(load_tokenizer(SMOL, TEMPLATES / f"{request.param}.jinja"))


@pytest.mark.parametrize("config", TRAINABLE)
def test_training_and_evaluation_see_the_same_prompt(config, template):
    conversation = conversation_of(ROW)
    examples = examples_of(view_of(conversation, config, Context()), template)
    request = first_request(conversation, [], config, Context())
    asked = request.text or template.render(request.messages, request.tools, open_reply=True)
    tokens = template.encode(asked)
    assert template.tokenizer.decode(examples[0]["input_ids"]).startswith(asked)
    assert set(examples[0]["labels"][: len(tokens)]) == {-100}
    written = "".join(
        span for example in examples for span in learned(example["labels"], template.tokenizer)
    )
    assert (written.count("dial") > 0, "success" in written) == (True, False)


def test_a_template_without_a_system_role_gets_the_text_in_the_user_turn():
    template = Template(load_tokenizer(SMOL, TEMPLATES / "gemma.jinja"))
    (example,) = examples_of(view_of(conversation_of(ROW), "code_short", Context()), template)
    text = template.tokenizer.decode(example["input_ids"])
    assert re.search(r"<start_of_turn>user\nCarry out .*\n\nToday is Monday.\n\n<functions>", text)


def test_lost_text_and_cut_labels_stop_it_before_the_first_step(run, tiny):
    words = ["train", write("rows.jsonl", [ROW]), "--model", tiny, "--out", "adapter", "--config"]
    assert "too-long in 1 rows" in run(*words, "code", "--max-length", "50", status=1).err
    Path("plain.jinja").write_text("{% for m in messages %}{{ m.content }}\n{% endfor %}")
    assert (
        "lost-call in 1 rows" in run(*words, "chat", "--chat-template", "plain.jinja", status=1).err
    )
    assert "can't learn from" in run(*words, "raw", status=2).err
    assert not Path("adapter").exists()


def test_resume_keep_the_best_merge_and_evaluate(run, tiny):
    import torch
    from peft import PeftModel
    from transformers import AutoModelForCausalLM

    rows = write("rows.jsonl", [*numbered_rows(6), droid(call("photo"), split="test")])
    words = [
        "train",
        rows,
        "--config",
        "json_short",
        "--model",
        tiny,
        "--out",
        "adapter",
        "--separators",
        "<",
        ">",
    ]
    words += ["--learning-rate", "0.05", "--batch-size", "1", "--save-steps", "1"]
    run(*words, "--max-steps", "2")
    Path("adapter/checkpoints/checkpoint-3").mkdir()  # as a kill during a save leaves it
    assert "Going on from step 2" in run(*words, "--max-steps", "4").err
    assert "already trained" in run(*words, "--max-steps", "4").err
    assert "another rank" in run(*words, "--rank", "2", status=2).err
    state = json.loads(Path("adapter/checkpoints/checkpoint-4/trainer_state.json").read_text())
    losses = {
        entry["step"]: entry["eval_loss"] for entry in state["log_history"] if "eval_loss" in entry
    }
    best = min(losses, key=losses.get)
    assert (list(losses), recipe()["result"]["best_step"]) == ([1, 2, 3, 4], best)
    assert recipe()["rows"] == {"set_aside": 0, "train": 5, "validation": 1}
    weights = "adapter_model.safetensors"
    assert (
        Path("adapter", weights).read_bytes()
        == Path(f"adapter/checkpoints/checkpoint-{best}", weights).read_bytes()
    )

    assert "did not write" in run("merge", "adapter", "--out", "adapter", status=2).err
    for _ in range(2):
        run("merge", "adapter", "--out", "merged")
    tokens = torch.tensor([[1, 500, 900, 42]])
    base = AutoModelForCausalLM.from_pretrained(tiny)
    plain = base(tokens).logits
    adapted = PeftModel.from_pretrained(base, "adapter")(tokens).logits
    assert torch.allclose(
        AutoModelForCausalLM.from_pretrained("merged")(tokens).logits, adapted, atol=1e-5
    )
    assert not torch.allclose(plain, adapted, atol=1e-3)
    assert load_tokenizer("merged").chat_template == load_tokenizer(tiny).chat_template

    results = [
        run("evaluate", rows, *model, "--max-tokens", "3", "--json").json()
        for model in (["--adapter", "adapter"], ["--model", "merged"])
    ]
    assert [(result["config"], result["options"]["separators"]) for result in results] == [
        ("json_short", ["<", ">"])
    ] * 2
    assert (
        len(
            {str(read(f"{result['folder']}/predictions.jsonl")[0]["replies"]) for result in results}
        )
        == 1
    )


def test_the_papers_preset(run, tiny):
    run(
        "train",
        write("rows.jsonl", [ROW]),
        "--config",
        "code",
        "--model",
        tiny,
        "--out",
        "adapter",
        "--preset",
        "paper",
        "--max-steps",
        "1",
    )
    lora = json.loads(Path("adapter/adapter_config.json").read_text())
    assert (lora["r"], lora["lora_alpha"], recipe()["settings"]["learning_rate"]) == (
        8,
        16,
        1.41e-5,
    )
    step = recipe()["settings"]["batch_size"] * recipe()["settings"]["gradient_accumulation"]
    assert (step, lora["lora_dropout"]) == (64, 0.08)
    assert len({name.rpartition(".")[2] for name in lora["target_modules"]}) == 7


# Starting the processes takes far longer than training, so one launch trains two models.
TWO_TRAININGS = """
import runpy
import droidcall

droidcall.train("rows.jsonl", "app", "with-vision", "vision-adapter", max_steps=2)
runpy.run_module("droidcall.cli.main", run_name="__main__")
"""


def test_two_processes_under_accelerate_also_with_a_vision_tower(tiny):
    from safetensors import safe_open

    families.make("gemma3", Path("with-vision"))
    Path("both.py").write_text(TWO_TRAININGS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = [
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_processes",
        "2",
        "--main_process_port",
        str(port),
    ]
    words = [
        "both.py",
        "train",
        write("rows.jsonl", numbered_rows(9)),
        "--config",
        "code_short",
    ]
    words += [
        "--model",
        tiny,
        "--out",
        "adapter",
        "--epochs",
        "1",
        "--batch-size",
        "1",
        "--save-steps",
        "2",
    ]
    environment = {
        **os.environ,
        "CUDA_VISIBLE_DEVICES": "",
        "GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0",
    }
    done = subprocess.run(
        [sys.executable, *launch, *words],
        capture_output=True,
        text=True,
        env=environment,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert recipe()["result"]["steps"] == 4  # one process would take 8
    assert done.stdout.count("ended at step 4.") == 1
    with safe_open("vision-adapter/adapter_model.safetensors", "pt") as weights:
        names = weights.keys()
    assert len(names) == 2 * 2 * 7 and all("language_model" in name for name in names)


def test_a_masked_turn_is_never_learned():
    row = several_turns()
    row["messages"][2]["loss"] = False
    valid = read_valid([row, ROW])
    template = Template(load_tokenizer(SMOL, TEMPLATES / "qwen2_5.jinja"))
    example = prepare(valid, "chat", RowSettings(), template, 0, 4096).train[0]
    assert learned(example["labels"], template.tokenizer) == [
        f"Yes, three below.{END}",
        f"Any time.{END}",
    ]
    for config in ("rectified", "functiongemma"):
        assert prepare(valid, config, RowSettings(), template, 0, 4096).rows == {
            "train": 1,
            "set_aside": 1,
        }


def test_app_takes_one_pass_over_all_rows_with_no_stock_system_text(run, tiny):
    rows = write("rows.jsonl", numbered_rows(8))
    run("train", rows, "--config", "app", "--model", tiny, "--out", "adapter")
    settings = [recipe()["settings"][name] for name in ("epochs", "learning_rate", "rank")]
    assert (settings, recipe()["rows"]) == ([1, 8e-4, 32], {"set_aside": 0, "train": 8})
    prompt = Template(load_tokenizer("adapter")).render([{"role": "user", "content": "Hi"}], [])
    assert prompt == "<|im_start|>user\nHi<|im_end|>\n"


def test_one_pass_is_validated_only_at_its_end(run, tiny):
    rows = write("rows.jsonl", [*numbered_rows(12), droid(call("photo"), split="validation")])
    printed = run("train", rows, "--config", "app", "--model", tiny, "--out", "adapter").out
    state = json.loads(Path("adapter/checkpoints/checkpoint-3/trainer_state.json").read_text())
    assert not any("eval_loss" in entry for entry in state["log_history"])
    assert f"Its validation loss is {recipe()['result']['validation_loss']:.4f}." in printed


def test_an_app_run_of_release_0_3_goes_on_as_it_began(run, tiny):
    Path("stock.jinja").write_text(load_tokenizer(tiny).chat_template)
    words = ["train", write("rows.jsonl", numbered_rows(8)), "--config", "app", "--model", tiny]
    words += ["--out", "adapter", "--save-steps", "1", "--max-steps"]
    run(*words, "1", "--preset", "small", "--chat-template", "stock.jinja")
    earlier = {key: value for key, value in recipe().items() if key != "preset"}
    Path("adapter/droidcall.json").write_text(json.dumps(earlier))
    assert "Going on from step 1" in run(*words, "2").err


@pytest.mark.parametrize("name", ["qwen2_5", "qwen3", "llama3_1", "gemma"])
def test_dropping_the_stock_system_text_keeps_a_rows_own(name):
    tokenizer = load_tokenizer(SMOL, TEMPLATES / f"{name}.jinja")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    before = Template(tokenizer).render(messages, [])
    drop_stock_system(tokenizer)
    assert Template(tokenizer).render(messages, []) == before
    assert "assistant." not in Template(tokenizer).render(messages[1:], [])


def test_a_small_source_is_repeated_beside_a_large_one():
    sizes = {"drawn.jsonl": 80, "some.jsonl": 10, "few.jsonl": 2, "many.jsonl": 30}
    sources = [open_source(write(name, numbered_rows(size))) for name, size in sizes.items()]
    valid = read_together(sources, None)
    assert [row.number for row in valid.rows] == list(range(122))
    assert valid.repeats == dict.fromkeys(range(80, 90), 2) | {90: 6, 91: 6}
