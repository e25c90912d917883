"""The table of commands, in the groups and the order of `droidcall --help`."""

from collections.abc import Callable
from dataclasses import dataclass

from droidcall.cli import runners


@dataclass(frozen=True)
class Command:
    """What the command line adds to the public function of the same name."""

    summary: str
    example: str
    has_json: bool = False
    run: Callable[..., int] = runners.call


_SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_TEACHER = "--backend openai --model gpt-4o-mini"

GROUPS = {
    "data": {
        "build": Command(
            "Convert sources into a folder that `load_dataset` opens.",
            "sample --out out --config rectified",
        ),
        "export": Command(
            "Write one split of one config as JSONL.", "sample --config chat --out chat.jsonl"
        ),
        "show": Command("Show one row in a config.", "sample --row 3"),
        "validate": Command(
            "Check each row, and each call against its function.",
            "rows.jsonl --json",
            has_json=True,
            run=runners.validate,
        ),
        "audit": Command(
            "Find duplicates, leaks and doubtful labels.", "sample --html audit.html", has_json=True
        ),
        "check": Command(
            "Find what a chat template would drop or mangle.",
            f"chat.jsonl --tokenizer {_SMOL} --max-length 1024",
            has_json=True,
        ),
        "diff": Command(
            "Compare two versions of a data set.", "you/repo@v1.0.0 out", has_json=True
        ),
        "push": Command(
            "Publish a built folder on the Hub as a tagged version.",
            "out you/repo --tag v1.0.0 --dry-run",
        ),
    },
    "rows for your app": {
        "extract": Command(
            "Turn Python or Kotlin functions into a catalogue.", "functions.py --out api.jsonl"
        ),
        "annotate": Command(
            "Have a model mark the arguments that are free text.", f"api.jsonl {_TEACHER}"
        ),
        "generate": Command(
            "Write rows from sentence patterns, or with a teacher model.",
            f"api.jsonl --out rows.jsonl {_TEACHER} --rows 50",
        ),
        "narrate": Command(
            "Have a model write the reasoning, results and answers that rows lack.",
            f"sample --out narrated.jsonl {_TEACHER}",
        ),
        "dedupe": Command(
            "Copy a source without the rows that resemble an earlier one.",
            "sample --out distinct.jsonl",
        ),
        "split": Command(
            "Join sources and hold out a test split.", "rows.jsonl --out data --num-test 20"
        ),
    },
    "models": {
        "train": Command(
            "Fine-tune a language model, or make a tagger of a sentence encoder.",
            f"sample --config code_short --model {_SMOL} --out adapter",
        ),
        "merge": Command("Fold an adapter into its base model.", "adapter --out merged"),
        "predict": Command(
            "Ask a trained model as its app would.",
            'adapter "Wake me at seven"',
            has_json=True,
            run=runners.predict,
        ),
        "play": Command(
            "Try a model in the browser, and label real requests.",
            "tagger --out real.jsonl --requests requests.txt",
        ),
        "evaluate": Command(
            "Ask a model each test row, and score its replies.",
            f"sample --model {_SMOL} --config code --limit 8",
            has_json=True,
            run=runners.evaluate,
        ),
        "score": Command(
            "Score predictions that were made elsewhere.",
            "predictions.jsonl --metric exact",
            has_json=True,
        ),
        "results": Command(
            "Show the saved runs, or compare two.",
            "runs --csv results.csv",
            has_json=True,
            run=runners.results,
        ),
        "package": Command(
            "Convert a trained model for a phone.",
            "adapter --format gguf --out phone",
            has_json=True,
        ),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
