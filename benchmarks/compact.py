"""The `compact` adapter that `phone.py` packages, and the tokens of a Mobile Actions prompt.

    python benchmarks/compact.py --out DIR [--source dataset.jsonl] [--steps N]

Training resumes, so a run that was cut short can be started again.
"""

import argparse
from pathlib import Path
from statistics import fmean

import droidcall
from droidcall.builders.options import Context
from droidcall.core.tokenizers import load_tokenizer
from droidcall.dataset.rows import read_valid
from droidcall.models.evaluation.trial import first_request
from droidcall.models.inference.template import Template

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def count_tokens(source: str) -> None:
    template, rows = Template(load_tokenizer(MODEL)), read_valid(source).of_split("test")
    for config in ("compact", "functiongemma"):
        asked = [first_request(row, [], config, Context()) for _, row in rows]
        texts = [each.text or template.render(each.messages, [], True) for each in asked]
        print(f"prompt tokens, {config}: {fmean(len(template.encode(t)) for t in texts):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="mobile-actions")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=750, help="of 4 rows each")
    given = parser.parse_args()
    count_tokens(given.source)
    settings = {"learning_rate": 1e-3, "validation": 0.01, "max_steps": given.steps}
    adapter = given.out / "adapter"
    print(droidcall.train(given.source, "compact", MODEL, adapter, save_steps=250, **settings))


if __name__ == "__main__":
    main()
