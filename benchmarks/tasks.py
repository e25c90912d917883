"""The rows on which a model for an app is trained, tuned and tested.

DATA is a folder with `apps/home`, `apps/snips`, `people` and `mobile_actions/dataset.jsonl.gz`.
"""

import json
from pathlib import Path
from random import Random
from typing import NamedTuple

from mix import CATALOG, DATA, read, write_mix

import droidcall
from droidcall.audit.similarity import Similarity
from droidcall.core.files import read_toml, write_jsonl

DRAWN_ROWS = 2400
SNIPS_VALIDATION = 280
DECLINES = 0.35  # the share of refusals among the home app's test requests
# The labels of the test rows take these for no room, where HWU64 marks them as one.
NO_ROOMS = ("room", "house", "home", "here", "floor", "flat", "carpet")


class Task(NamedTuple):
    catalog: Path | str
    train: Path
    scored: dict[str, tuple[Path, str]]  # by name, the validation or test rows and their metric


def real_home_requests(data: Path, catalog: Path, out: Path) -> list[dict]:
    """HWU64's requests with their own labels, in a seeded order. None is like a test request."""
    exported = out / "hwu64.jsonl"
    if not exported.exists():
        intents = DATA / "home_intents.yaml"
        droidcall.export(data / "people/hwu64", "raw", exported, intents=intents, catalog=catalog)
    rows = [json.loads(row["record"]) for row in read(exported)]
    tests = Similarity()
    tests.add([row["request"] for row in read(data / "apps/home/test.jsonl")])
    matches = tests.nearest([row["request"] for row in rows])
    rows = [row for row, match in zip(rows, matches, strict=True) if not match]
    rows = [row for row in rows if not any(map(has_no_real_room, row["calls"]))]
    rng = Random(0)
    served = [row for row in rows if row["calls"]]
    refused = [row for row in rows if not row["calls"]]
    rows = served + rng.sample(refused, round(len(served) * DECLINES / (1 - DECLINES)))
    return rng.sample(rows, len(rows))


def has_no_real_room(call: dict) -> bool:
    room = call["arguments"].get("room", "").removeprefix("the ").removeprefix("this ")
    return room.removeprefix("whole ").startswith(NO_ROOMS)


def with_dialogues(requests: Path, app: str, out: Path, is_test: bool) -> dict:
    """People's requests alone and after an unrelated turn, and each group of our own dialogues."""
    split, rng = "test" if is_test else "validation", Random(0)
    own = read(DATA / f"turns_{app}_{split}.jsonl")

    def after(group: str, row: dict) -> dict:
        functions = {call["name"] for call in row["calls"]}
        leads = [lead for lead in own if lead["group"] == group]
        unrelated = [lead for lead in leads if lead["calls"][0]["name"] not in functions]
        return row | {"before": rng.choice(unrelated)["before"]}

    people = read(requests)
    sets = {
        "people": people,
        "after a call": [after("correction", row) for row in people],
        "after a question": [after("answer", row) for row in people],
        "cancels and negations": [row for row in own if not row["calls"]],
        "answers and corrections": [row for row in own if row["calls"]],
    }
    files = {name: out / f"{split}-{name.replace(' ', '_')}.jsonl" for name in sets}
    for name, rows in sets.items():
        write_jsonl(files[name], rows)
    return {name: (file, "matched") for name, file in files.items()}


def home(data: Path, out: Path, is_test: bool) -> Task:
    app, catalog, rows = data / "apps/home", out / "api.jsonl", out / "rows.jsonl"
    validation = out / "validation.jsonl"
    if not validation.exists():
        droidcall.extract(app / "HomeFunctions.kt", catalog)
        droidcall.generate(catalog, rows, patterns=app / "patterns.yaml", rows=DRAWN_ROWS)
        write_jsonl(validation, real_home_requests(data, catalog, out))
    requests = app / "test.jsonl" if is_test else validation
    return Task(catalog, rows, with_dialogues(requests, "home", out, is_test))


def german(data: Path, out: Path, is_test: bool) -> Task:
    """The home app's English rows, and German requests too."""
    task = home(data, out, is_test)
    return task._replace(scored=task.scored | {"German": (DATA / "home_german.jsonl", "matched")})


def snips(data: Path, out: Path, is_test: bool) -> Task:
    app = data / "apps/snips"
    train, scored = app / "train.jsonl", app / "test.jsonl"
    if not is_test:
        rows = read(train)
        Random(0).shuffle(rows)
        train, scored = out / "tuning.jsonl", out / "validation.jsonl"
        write_jsonl(train, rows[SNIPS_VALIDATION:])
        write_jsonl(scored, rows[:SNIPS_VALIDATION])
    return Task(app / "api.json", train, {"SNIPS": (scored, "exact")})


def mix(data: Path, out: Path, is_test: bool) -> Task:
    google, people = data / "mobile_actions/dataset.jsonl.gz", data / "people/test.jsonl"
    if not (out / "train.jsonl").exists():
        write_mix(read_toml(DATA.with_name("mix.toml")), str(google), people.parent, 1.0, out)
    if not is_test:
        google, people = out / "validation_mobile_actions.jsonl", out / "validation_people.jsonl"
    scored = with_dialogues(people, "mobile", out, is_test) | {"Mobile Actions": (google, "exact")}
    return Task(CATALOG, out / "train.jsonl", scored)


TASKS = {"home": home, "german": german, "snips": snips, "mix": mix}
