"""Whether length or wording tells the chosen reply of a pair, and how fast the reward is.

python benchmarks/preferences.py dataset.jsonl [--rows 2000]
"""

import argparse
import json
import logging
import math
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

import droidcall


def exported(source: object, config: str, folder: Path, **options: object) -> list[dict]:
    droidcall.export(source, config, folder / "rows.jsonl", **options)
    return [json.loads(line) for line in (folder / "rows.jsonl").read_text("utf-8").splitlines()]


def right_share(leads: list[float]) -> float:
    """How often a rule picks the chosen reply. A tie counts half."""
    return fmean((lead > 0) + (lead == 0) / 2 for lead in leads)


def by_wording(pairs: list[tuple[str, str]]) -> float:
    """Naive Bayes on the replies' words, without their prompts. It learns from every other pair."""
    words = [[set(re.findall(r"[^\W_]+|\[\]|\?", text.lower())) for text in pair] for pair in pairs]
    chosen, rejected = (Counter(w for p in words[::2] for w in p[n] - p[1 - n]) for n in (0, 1))

    def weight(text: set[str]) -> float:
        return sum(math.log((chosen[word] + 1) / (rejected[word] + 1)) for word in sorted(text))

    return right_share([weight(a - b) - weight(b - a) for a, b in words[1::2]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--rows", type=int, default=2000)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    lines = given.source.read_text("utf-8").splitlines()
    real = list(map(json.loads, random.Random(0).sample(lines, given.rows)))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        drawn = folder / "drawn.jsonl"
        droidcall.generate("mobile-actions", drawn, patterns="mobile-actions", rows=given.rows)
        print("| rows | pairs | the longer is chosen | told by wording |\n|---|---|---|---|")
        for title, source, options in [
            ("Mobile Actions", real, {}),
            ("The same with negatives", real, {"negatives": 0.2}),
            ("Patterns, in `app`", drawn, {"reply_config": "app"}),
        ]:
            rows = exported(source, "preferences", folder, **options)
            pairs = [(json.dumps(row["chosen"]), json.dumps(row["rejected"])) for row in rows]
            longer = right_share([len(chosen) - len(rejected) for chosen, rejected in pairs])
            print(f"| {title} | {len(rows):,} | {longer:.0%} | {by_wording(pairs):.0%} |")
        rows = exported(real, "prompts", folder)
    calls = [json.loads(row["answer"])["calls"] for row in rows]
    texts = ["".join(f"<tool_call>{json.dumps(c)}</tool_call>" for c in each) for each in calls]
    # As in GRPO, a row has eight replies. Half of these have a wrong value.
    replies = [
        [{"role": "assistant", "content": text.replace('"}}', f'{wrong}"}}}}')}]
        for text in texts
        for wrong in ("", "x") * 4
    ]
    columns = {key: [row[key] for row in rows for _ in range(8)] for key in ("answer", "tools")}
    start = time.process_time()
    droidcall.reward()(completions=replies, **columns)
    print(
        f"\nThe reward scores {len(replies) / (time.process_time() - start):,.0f} replies a second."
    )


if __name__ == "__main__":
    main()
