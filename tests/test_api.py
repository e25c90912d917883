"""The Python interface."""

import doctest
import inspect
import json
import logging
import os
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import datasets
import pytest
from helpers import ROOT, SMOL, numbered_rows, read, write
from huggingface_hub import HfApi
from stand_in_hub import Hub

import droidcall
from droidcall.audit import audit
from droidcall.builders.config import TEXT, Config
from droidcall.builders.configs import CONFIGS
from droidcall.cli import commands
from droidcall.cli.main import command_parser

COMMANDS = {name: command_parser(name) for name in commands.COMMANDS}
MODULES = [module.name for module in pkgutil.walk_packages(droidcall.__path__, "droidcall.")]


@pytest.mark.parametrize("name", [*COMMANDS, "load"])
def test_each_command_is_a_documented_function_with_its_options(name):
    function = audit if name == "audit" else getattr(droidcall, name)
    parameters = inspect.signature(function).parameters
    assert all(p.kind is not p.VAR_KEYWORD and p.annotation != p.empty for p in parameters.values())
    args, _, example = function.__doc__.partition("Args:")[2].partition("Example:")
    assert ([p for p in parameters if not re.search(rf"\b{p}[,:]", args)], ">>>" in example) == (
        [],
        True,
    )
    if name in COMMANDS:
        options = {each.dest for each in COMMANDS[name]._actions} - {"help", "json"}
        options -= {"port"} if name == "results" else set()
        assert options == set(parameters)


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_docstrings(module):
    if module == "droidcall.models.tagger.fit":  # its classes are made of torch's
        pytest.importorskip("torch")
    assert doctest.testmod(import_module(module)).failed == 0


def test_importing_loads_nothing_heavy():
    code = "import sys, droidcall; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"datasets", "torch", "pyarrow", "numpy", "msgspec"}


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        tuple,
        iter,
        lambda rows: [rows],
        lambda rows: {"train": rows},
        datasets.Dataset.from_list,
    ],
)
def test_a_list_of_rows_is_one_source(wrap):
    built = droidcall.build(wrap(numbered_rows(3)), "out", configs="rectified", splits="train")
    assert str(built).startswith("rectified: 3 read, 3 written, 0 set aside; rows: train 3\n")
    assert list(built["configs"]) == ["rectified"]
    assert droidcall.split(wrap(numbered_rows(3)), "data", num_test=1) == {"train": 2, "test": 1}


def test_rows_among_sources_are_refused():
    with pytest.raises(droidcall.DroidCallError, match="mixes rows and sources"):
        droidcall.build(["sample", *numbered_rows(1)], "out")


def test_messages_show_once_and_follow_logging(capsys, caplog):
    def warned():
        droidcall.build(numbered_rows(1), "out", configs="raw")
        return capsys.readouterr().err.count("states no licence")

    assert (warned(), caplog.record_tuples[0][:2]) == (1, ("droidcall", logging.WARNING))
    own = logging.StreamHandler()
    logging.getLogger().addHandler(own)
    try:
        assert warned() == 1
    finally:
        logging.getLogger().removeHandler(own)
    with caplog.at_level(logging.ERROR, "droidcall"):
        assert warned() == 0


def test_receipts_are_only_for_outputs_that_the_user_named(serve, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    droidcall.evaluate(numbered_rows(1), model="m", base_url=serve(lambda _: "No.").url)
    assert not Path("cache").exists()
    droidcall.results(csv="results.csv")
    assert len(os.listdir("cache/droidcall/written")) == 1


def test_a_new_config_is_one_entry(run, monkeypatch, capsys):
    config = Config({"text": TEXT}, lambda row, _: [{"text": row.request}], "Only the request.")
    monkeypatch.setitem(CONFIGS, "requests", config)
    run("export", write("rows.jsonl", numbered_rows(1)), "--config", "requests", "--out", "a.jsonl")
    assert read("a.jsonl") == [{"text": "Ring 0."}]
    run("build", "rows.jsonl", "--out", "out")
    assert "| `requests` | `text` | Only the request. |" in Path("out/README.md").read_text("utf-8")
    assert "requests" in COMMANDS["build"].format_help()


@pytest.mark.slow
def test_the_workflow_page_runs(serve, tiny, monkeypatch, caplog, capsys, request):
    from test_generation import GARDEN, diligent, marking

    server = serve(lambda r: marking(r) if "reference calls" in str(r) else diligent(r))
    monkeypatch.setenv("MODEL", "scripted")
    monkeypatch.setenv("BASE_URL", server.url)
    Path("garden.py").write_text(GARDEN)
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8").replace(SMOL, str(tiny))
    names = {}
    hub = Hub()
    request.addfinalizer(hub.close)
    monkeypatch.setattr("droidcall.dataset.push.HfApi", lambda: HfApi(hub.url))
    with caplog.at_level(logging.INFO, "droidcall"):  # the page changes the level
        for block in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
            exec(block, names)
    assert names["rows"].num_rows == {"train": 60, "test": 10}
    assert "would tag v1.0.0" in capsys.readouterr().out
    assert (names["scores"]["rows"], Path("merged/config.json").exists()) == (10, True)


def wrong_calls():
    """Every argument of every function, with each value of a kind that it can't take."""
    for name in [*COMMANDS, "load"]:
        function = audit if name == "audit" else getattr(droidcall, name)
        parameters = inspect.signature(function).parameters
        required = {key: "x" for key, each in parameters.items() if each.default is each.empty}
        for key in parameters:
            for value in [-1.5, b"x", *([None] if key in required else [])]:
                yield function, required | {key: value}, key


def test_a_wrong_argument_is_named_before_anything_is_done():
    for function, keywords, name in wrong_calls():
        with pytest.raises(droidcall.DroidCallError, match=f"^{name} is "):
            function(**keywords)
    with pytest.raises(droidcall.DroidCallError, match="num_test is -1"):
        droidcall.split("sample", "data", num_test=-1)
    assert os.listdir() == []


@pytest.mark.slow
def test_an_editor_knows_the_keywords():
    Path("use.py").write_text("import droidcall\nreveal_type(droidcall.build)\n")
    words = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, "use.py"]
    Path("pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    shown = subprocess.run(words, capture_output=True, text=True).stdout
    assert all(each in shown for each in ("out: str | Path", "seed: int = 0", "-> Report"))


@pytest.mark.parametrize("name", ["rows.jsonl.gz", "rows.parquet", "rows.xlsx"])
@pytest.mark.parametrize(
    "words",
    [
        "export sample --config raw",
        "dedupe sample",
        "generate mobile-actions --patterns mobile-actions",
    ],
)
def test_jsonl_is_not_written_under_another_formats_name(run, words, name):
    assert "Name a .jsonl file" in run(*words.split(), "--out", name, status=2).err
    assert not Path(name).exists()
