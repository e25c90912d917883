"""push and diff."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.shared import at_least, command, printable


def add_commands(commands: Any) -> None:
    summary = "publish a built folder on the Hub, under a tag"
    parser = command(commands, "push", _push, summary, "out you/repo --tag v1.0.0 --dry-run")
    parser.add_argument("folder", type=Path, metavar="DIR", help="what `build` wrote")
    parser.add_argument("repo", metavar="REPO", help="owner/name")
    parser.add_argument("--tag", required=True, help="the version, such as v1.0.0")
    parser.add_argument("--private", action="store_true", help="the repo must be private")
    parser.add_argument("--dry-run", action="store_true", help="only list what would happen")
    shared.add_overwrite(parser)

    summary = "list the rows added, removed and changed between two versions"
    parser = command(commands, "diff", _diff, summary, "you/repo@v1.0.0 out")
    parser.add_argument("old", metavar="OLD", help="a built folder, or owner/repo@tag")
    parser.add_argument("new", metavar="NEW", help="likewise")
    parser.add_argument(
        "--limit",
        type=at_least(0),
        default=3,
        metavar="N",
        help="examples of each kind (default: 3)",
    )
    shared.add_json(parser)


def _push(arguments: Namespace) -> None:
    from droidcall.publishing.push import push

    repo, tag = arguments.repo, arguments.tag
    steps = push(
        arguments.folder, repo, tag, arguments.private, arguments.dry_run, arguments.overwrite
    )
    for step in steps:
        print(f"would {step}" if arguments.dry_run else step)
    if not steps:
        print(f"{repo}@{tag} already has this content.")
    elif not arguments.dry_run:
        print(f'Open it with load_dataset("{repo}", revision="{tag}").')


def _diff(arguments: Namespace) -> None:
    from droidcall.publishing.diff import diff

    differences = diff(arguments.old, arguments.new, arguments.limit)
    if arguments.json:
        shared.print_json({"differences": [vars(each) for each in differences]})
        return
    header = ["config", "split", "added", "removed", "changed", "unchanged"]
    shared.print_table(header, [[getattr(each, key) for key in header] for each in differences])
    # A changed row shows in every config, and is told once.
    examples: dict[tuple[str, str, str], tuple[dict[str, Any], list[str]]] = {}
    for each in differences:
        for example in each.examples:
            key = (each.split, example["kind"], example["identity"])
            examples.setdefault(key, (example, []))[1].append(each.config)
    for (split, kind, _), (example, configs) in examples.items():
        print(f"\n{kind}: row {example['row']} ({split}), in {', '.join(dict.fromkeys(configs))}")
        print(f"  {printable(' '.join(example['request'].split())[:200])}")
        if kind == "changed":
            print(printable(f"  - …{example['old']}…\n  + …{example['new']}…"))
