"""The plain `datasets` recipe that `droidcall build` is measured against. It validates nothing.

python benchmarks/recipe.py ROWS.jsonl OUT.parquet
"""

import json
import sys
from datetime import datetime


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [without_nulls(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


def rectify(row: dict) -> dict:
    row = without_nulls(dict(row))
    system, user, assistant = row["messages"]
    said = [("system", f"Call these tools.\n{json.dumps(row['tools'])}\n{system['content']}")]
    said.append(("user", user["content"]))
    for call in assistant["tool_calls"]:
        said += [
            ("reasoning", f"<think>I need to call {call['function']['name']}.</think>"),
            ("tool_call", f"<tool_call>{json.dumps(call['function'])}</tool_call>"),
            ("tool_output", '<tool_response>{"status": "success"}</tool_response>'),
        ]
    said += [("reasoning", "<think>That is all.</think>"), ("answer", "<answer>Done.</answer>")]
    messages = [{"role": role, "content": content} for role, content in said]
    return {"messages": json.dumps(messages), "split": row["metadata"]}


def recipe(source: str, out: str) -> None:
    """What a user would write: load_dataset("json"), a map, and to_parquet."""
    from datasets import Features, Value, load_dataset

    rows = load_dataset("json", data_files=source, split="train")
    features = Features({"messages": Value("string"), "split": Value("string")})
    rows.map(rectify, remove_columns=rows.column_names, features=features).to_parquet(out)


if __name__ == "__main__":
    recipe(*sys.argv[1:])
