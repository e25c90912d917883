"""What an earlier release stored opens whole. Never regenerate these files: add a new version."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from helpers import ROOT, read

import droidcall
from droidcall.core.conversation import Turn
from droidcall.core.stored import open_journal
from droidcall.models.evaluation.diagnosis import validation_run
from droidcall.models.evaluation.tasks import Task
from droidcall.models.inference.exchange import Reply
from droidcall.models.inference.model import Model
from droidcall.models.inference.recipe import earlier_run, read_package, read_recipe
from droidcall.models.shipping.app import App
from droidcall.models.training.trainer import TrainingOptions


@pytest.fixture
def of_0_1():
    shutil.copytree(ROOT / "tests/stored/v1", ".", dirs_exist_ok=True)


@pytest.fixture
def of_0_2():
    shutil.copytree(ROOT / "tests/stored/2e94f6c", ".", dirs_exist_ok=True)


@pytest.fixture
def of_0_3():
    shutil.copytree(ROOT / "tests/stored/283b14e", ".", dirs_exist_ok=True)


def test_a_built_folder_is_read_compared_and_replaced(of_0_1, run):
    run("build", "built", "--out", "again", "--config", "cleaned")
    (difference,) = run("diff", "built", "again", "--json").json()["differences"]
    assert (difference["unchanged"], difference["examples"]) == (1, [])
    run("build", "test.jsonl", "--out", "built")


def test_a_generation_goes_on(of_0_1, run, serve):
    server = serve(lambda _: 500)
    run("generate", "api.jsonl", "--out", "rows.jsonl", "--rows", "1", *server.words)
    assert ([row["query"] for row in read("rows.jsonl")], server.requests) == (["Ring 1."], [])


def test_a_run_is_shown_and_its_replies_are_read(of_0_1, run):
    assert "scripted  100.0% (20.7% to 100.0%)" in run("results", "run").out
    with open_journal(Path("run/replies.jsonl"), {"format_version": 1}) as journal:
        assert [Reply(**each["reply"]).text for each in journal.entries] == ['dial(number="1")']


def test_an_adapter_is_prompted_as_it_was_trained(of_0_1):
    config, options = Task("sample").prompting(Model("base", adapter="adapter"))
    assert (config, options.separators, options.tools_to_show) == ("code_short", ("$", "$"), 4)


def test_a_run_that_had_no_distractors_gets_none(of_0_1):
    path = Path("adapter/droidcall.json")
    path.write_text(path.read_text().replace('"code_short"', '"chat"'))
    model = Model("base", adapter="adapter")
    assert Task("sample").prompting(model)[1].num_tools == 0
    assert Task("sample", config="code").prompting(model)[1].tools_to_show == 4


@pytest.mark.parametrize("release", ["of_0_1", "of_0_2", "of_0_3"])
def test_a_training_goes_on_only_with_the_same_rows(release, request):
    request.getfixturevalue(release)
    begun = read_recipe("adapter")
    defaults = asdict(TrainingOptions())
    settings = {name: begun["settings"].get(name, usual) for name, usual in defaults.items()}
    longer = {**begun, "settings": settings | {"max_steps": 9}}
    assert earlier_run(Path("adapter"), longer, defaults) == begun | {"settings": settings}
    with pytest.raises(droidcall.DroidCallError, match="another data"):
        earlier_run(Path("adapter"), {**longer, "data_hash": "worded otherwise"}, defaults)


def test_corrections_and_row_ids_name_the_same_rows(of_0_2):
    options = {"corrections": "corrections.jsonl", "columns": "row_id", "failures": 1.0}
    droidcall.build("source", "again", configs="cleaned", **options)
    differences = droidcall.diff("built", "again")["differences"]
    # The two twins' answers are in today's words.
    counts = [(split["unchanged"], split["reworded"], split["examples"]) for split in differences]
    assert counts == [(2, 2, []), (1, 0, []), (1, 0, [])]
    droidcall.build("source", "built")


def test_the_note_beside_an_export_gives_its_licence(of_0_2):
    assert droidcall.build("chat.jsonl", "out", configs="cleaned")["sources"][0]["license"] == "mit"


def test_a_validation_run_gives_its_held_out_requests(of_0_2, run):
    assert validation_run("run")[1] == {
        "validation": ["Get 5553 on the line."],
        "test": ["Phone 5554 now."],
    }
    assert "gets number wrong" in run("generate", "api.jsonl", "--like", "run", "--dry-run").out
    assert "0.0% (0.0% to 79.3%)" in run("results", "run", "--html", "run.html").out


def test_a_run_asks_nothing_again(of_0_2, serve):
    def evaluate():
        options = {"config": "compact", "split": "validation"}
        return droidcall.evaluate("source", model="scripted", base_url=server.url, **options)

    server = serve(lambda _: "No.")
    shutil.copy("run/replies.jsonl", evaluate()["folder"])  # the folder is named for the server
    assert (evaluate()["by_mistake"], len(server.requests)) == ({"wrong-value": 1}, 1)


@pytest.mark.parametrize("folder", ["adapter", "package"])
def test_a_model_is_prompted_as_its_package_says(of_0_2, folder):
    (example,) = read("package/examples.jsonl")
    app, blanks = App.of(folder), {key: example[key] for key in ("date", "time", "weekday")}
    system, request = app.request([Turn("user", example["request"])], blanks).messages
    assert system["content"] == "The current date is 2030-01-15, a Tuesday."
    assert all(each["content"] in example["prompt"] for each in (system, request))
    stored = Path("package/grammar.gbnf").read_text(encoding="utf-8")
    assert app.grammar().splitlines()[:-1] == stored.splitlines()[:-1]  # the last has the words


@pytest.mark.parametrize("release", ["of_0_2", "of_0_3"])
def test_a_packages_manifest_is_read(release, request):
    request.getfixturevalue(release)
    stored = json.loads(Path("package/droidcall-package.json").read_bytes())
    with open("package/model.gguf", "wb") as weights:  # they are not kept in the repository
        weights.truncate(stored["model_bytes"])
    assert read_package("package") == stored


def test_a_plan_with_an_intents_file_builds_the_same_rows_again(of_0_3):
    droidcall.build(plan="plan.toml", out="again")
    differences = droidcall.diff("built", "again")["differences"]
    assert [(each["unchanged"], each["examples"]) for each in differences] == [
        (4, []),
        (2, []),
        (1, []),
    ] * 2
    droidcall.build(plan="plan.toml", out="built")


def test_a_patterns_file_draws_each_of_its_sentences(of_0_3):
    droidcall.generate("api.jsonl", "again.jsonl", patterns="patterns.yaml", rows=600)
    requests = " ".join(json.dumps(row["messages"]) for row in read("again.jsonl")).lower()
    assert all(words in requests for words in ("the office", "pay rent", "nag me", "the hatch"))
    assert droidcall.validate("again.jsonl").ok


def test_drawn_rows_and_an_export_are_read_whole(of_0_3):
    assert droidcall.export("drawn.jsonl", "app", "app.jsonl")["rows_written"] == 12
    (source,) = droidcall.build("chat.jsonl", "out", configs="cleaned")["sources"]
    assert source["license"] == "cc0-1.0"


@pytest.mark.parametrize("folder", ["adapter", "package"])
def test_an_app_model_keeps_its_prompt_and_its_functions(of_0_3, folder):
    app = App.of(folder)
    assert app.request([Turn("user", "Ring 5551")], {}).messages == [
        {"role": "user", "content": "Ring 5551"}
    ]
    assert [tool.name for tool in app.tools] == ["dial", "remind"]


def test_an_app_run_is_shown_and_asks_nothing_again(of_0_3, run, serve):
    def evaluate():
        options = {"config": "app", "split": "validation", "catalog": "api.jsonl"}
        return droidcall.evaluate("rows.jsonl", model="scripted", base_url=server.url, **options)

    assert "50.0% (9.5% to 90.5%)" in run("results", "run", "--html", "run.html").out
    assert validation_run("run")[1]["test"] == ["Sing to me."]
    server = serve(lambda _: "[]")
    shutil.copy("run/replies.jsonl", evaluate()["folder"])
    assert (evaluate()["by_mistake"], len(server.requests)) == ({"false-call": 1}, 2)
