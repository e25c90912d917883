"""push and diff."""

from pathlib import Path
from typing import Any

from droidcall.support.reports import Report, format_table


def push(
    folder: str | Path,
    repo: str,
    tag: str,
    *,
    private: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Report:
    """Publish a built folder on the Hub as one commit and a tag, and return the `steps` taken.

    Args:
        folder: What `build` wrote.
        repo: The data set, as "owner/name".
        tag: The version, such as "v1.0.0". A tag never moves.
        private: Create the repo as private, and refuse a public one.
        dry_run: Only list what would happen.
        overwrite: Replace a file in the repo that droidcall did not write.

    Example:
        >>> push("out", "you/repo", "v1.0.0")["steps"][0]  # doctest: +SKIP
        'create the repo you/repo'
    """
    from droidcall.publishing.push import push as push_folder

    steps = push_folder(folder, repo, tag, private, dry_run, overwrite)
    lines = [f"would {step}" if dry_run else step for step in steps]
    if not steps:
        lines.append(f"{repo}@{tag} already has this content.")
    elif not dry_run:
        lines.append(f'Open it with load_dataset("{repo}", revision="{tag}").')
    return Report({"steps": steps}, lines)


def diff(old: str | Path, new: str | Path, *, limit: int = 3) -> Report:
    """Compare two versions, and return the `differences` of each config and split.

    Args:
        old: A built folder, or "owner/repo@tag".
        new: The same, for the later version.
        limit: How many examples of each kind of change to give.

    Example:
        >>> from droidcall import build
        >>> _ = build("sample", "v1", configs="code"), build("sample", "v2", configs="code")
        >>> [each["unchanged"] for each in diff("v1", "v2")["differences"]]
        [64, 16]
    """
    from droidcall.publishing.diff import diff as compare

    differences = [vars(each) for each in compare(old, new, limit)]
    header = ["config", "split", "added", "removed", "changed", "reworded", "unchanged"]
    lines = [format_table(header, [[each[key] for key in header] for each in differences])]
    # A changed row shows in every config, and is told once.
    examples: dict[tuple[str, str, str], tuple[dict[str, Any], list[str]]] = {}
    for each in differences:
        for example in each["examples"]:
            key = (each["split"], example["kind"], example["identity"])
            examples.setdefault(key, (example, []))[1].append(each["config"])
    for (split, kind, _), (example, configs) in examples.items():
        names = ", ".join(dict.fromkeys(configs))
        lines.append(f"\n{kind}: row {example['row']} ({split}), in {names}")
        lines.append(f"  {' '.join(example['request'].split())[:200]}")
        lines += [f"  {change}" for change in example.get("changes", [])]
    return Report({"differences": differences}, lines)
