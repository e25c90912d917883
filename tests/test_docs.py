"""The examples of today's docs run, and so do those of the last release, as they stood."""

import logging
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, SMOL, ascii_only, needs_llama_cpp, numbered_rows, write
from stand_in_hub import TOKEN, Hub
from test_generation import GARDEN, diligent, marking
from test_narrate import narrating

from droidcall.cli.main import command_parser
from droidcall.reading import locations

pytestmark = pytest.mark.slow

RELEASE = "283b14e"  # 0.3
FOR_DEVELOPERS = {"docs/architecture.md", "docs/benchmarks.md"}
# A fenced block with the prose before it, which may say to save the block under a name.
BLOCK = re.compile(r"(?P<prose>.*?)```(?P<language>\w*)\n(?P<code>.*?)```", re.DOTALL)
FILE_NAME = re.compile(r"<!-- file: (\S+) -->|Save (?:this|these)[^`]*? as\s+`(\S+)`")
# Commands like these are only parsed, and such programs only compiled. Other tests run their like.
NOT_RUN = re.compile(
    "|".join(
        [
            "Qwen/|qwen|google/|adapter gemma",  # hours of training
            "--corrections mobile-actions|--plan release.toml|push release",  # the real sources
            "^play ",  # it serves until it is interrupted: see test_play.py
            "--engine ray|trust_remote_code|--config requests",  # another environment
            "one_example_per_turn|to_stock_roles|unsloth",  # the card's lines: see test_recipes.py
        ]
    )
)
TOPV2 = "domain\tutterance\tsemantic_parse\nnavigation\tgo to Rye\t"
TOPV2 += "[IN:GET_DIRECTIONS go to [SL:DESTINATION Rye ] ]\n"
SHEET = 'request,function,utterance,label\nTorch on,torch,Light please,"torch()"\n'
# The files that a page takes for granted.
INPUTS = {
    "building.md": {"rows.jsonl": numbered_rows(2)},
    "corpora.md": {"topv2/navigation_train.tsv": TOPV2},
    "generation.md": {"garden.py": GARDEN},
    "play.md": {"drawn.jsonl": numbered_rows(40), "real.jsonl": numbered_rows(2)},
    "python.md": {"garden.py": GARDEN},
    "sources.md": {"rows.csv": SHEET, "api.jsonl": [{"name": "torch", "description": "Lights."}]},
}


def examples_in(page):
    """Each example as (kind, text). The kind is "sh", "python", "output" or a file's name."""
    examples = []
    for block in BLOCK.finditer(page):
        if names := FILE_NAME.findall(block["prose"]):
            examples.append(("".join(names[-1]), block["code"]))
        elif block["language"] in ("python", "output"):
            examples.append((block["language"], block["code"]))
        elif block["language"] == "sh":
            lines = block["code"].replace("\\\n", "")
            examples += [("sh", line) for line in re.findall(r"(?m)(?:^|&& )droidcall (.*)", lines)]
    return examples


def released(path):
    """A page as the release had it. A clone without history has none."""
    words = ["git", "-C", ROOT, "show", f"{RELEASE}:{path}"]
    return subprocess.run(words, capture_output=True, encoding="utf-8").stdout


def pages():
    today = {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")}
    earlier = {f"docs/{name}" for name in released("docs").split() if name.endswith(".md")}
    for path in sorted(({"README.md"} | today | earlier) - FOR_DEVELOPERS):
        name = Path(path).name
        marks = [needs_llama_cpp] if name == "phone.md" else []
        examples = examples_in((ROOT / path).read_text("utf-8")) if (ROOT / path).exists() else []
        old_examples = examples_in(released(path))
        if any(kind in ("sh", "python") for kind, _ in examples):
            yield pytest.param(name, examples, id=name, marks=marks)
        if any(example not in examples for example in old_examples):
            yield pytest.param(name, old_examples, id=f"{RELEASE}-{name}", marks=marks)


def teaching(request):
    if "reference calls" in str(request):
        return marking(request)
    return narrating(request) if "[like_this]" in str(request) else diligent(request)


@pytest.fixture
def hub_environment():
    """The Hub's clients read their address when imported, so they get a process of their own."""
    hub = Hub()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    yield environment | {
        "HF_ENDPOINT": hub.url,
        "HF_HOME": str(Path("hf").resolve()),
        "HF_TOKEN": TOKEN,
        "HF_HUB_DISABLE_XET": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    }
    hub.close()


@pytest.mark.parametrize(("name", "examples"), list(pages()))
def test_the_examples_of_a_page_run(
    name, examples, run, serve, tiny, hub_environment, monkeypatch, caplog, capsys
):
    teacher = serve(teaching)
    monkeypatch.setenv("MODEL", "scripted")
    monkeypatch.setenv("BASE_URL", teacher.url)
    monkeypatch.setattr(locations, "_pinned_source", lambda _: locations.open_source("sample"))
    caplog.set_level(logging.INFO, "droidcall")  # puts back the level that an example sets
    model = str(ascii_only(tiny, "model"))
    for path, content in INPUTS.get(name, {}).items():
        file = write(path, content if isinstance(content, list) else [])
        if isinstance(content, str):
            file.write_text(content)
    if name == "rewards.md":
        run(*f"train sample --config chat --model {model} --out adapter --max-steps 1".split())

    variables, printed = {}, ""
    for kind, text in examples:
        if kind == "output":  # it may leave lines out
            assert set(text.splitlines()) <= {"", *(printed + capsys.readouterr().out).splitlines()}
            printed = ""
            continue
        text = text.replace(SMOL, model)
        if kind == "sh":
            text = os.path.expandvars(text.replace("base-url URL", "base-url $BASE_URL"))
            command, *words = shlex.split(text, comments=True)
            if "MiniLM" in text and name != "tutorial.md":  # a whole training takes minutes
                words += ["--max-steps", "20"]
            command_parser(command).parse_args(words)
            program = ["-m", "droidcall.cli.main", command, *words]
        elif kind == "python":
            code = compile(text, name, "exec")
            program = ["-c", f"import droidcall\n{text}"]
        else:
            Path(kind).write_text(text, encoding="utf-8")
            continue
        if NOT_RUN.search(text):
            continue
        if "you/" in text:
            done = subprocess.run(
                [sys.executable, *program], capture_output=True, text=True, env=hub_environment
            )
            assert done.returncode == 0, done.stderr
            printed += done.stdout
        elif kind == "sh":
            printed += run(command, *words, status=int("# exits with 1" in text)).out
        else:
            exec(code, variables)
