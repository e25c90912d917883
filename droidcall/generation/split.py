"""`droidcall split`: a seeded test split that covers the functions and shares no near duplicate."""

from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from droidcall.audit.similarity import DisjointSets, Similarity, words
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import check_output, output_file, refuse_stdout, write_jsonl
from droidcall.core.jsontext import digest
from droidcall.core.options import Option, Overwrite, Seed, command
from droidcall.core.reports import Report, warn
from droidcall.dataset.rows import collector_paused
from droidcall.dataset.tally import Reject
from droidcall.generation.dedupe import Entry, line_in_split, read_requests
from droidcall.generation.options import SimilarityOptions
from droidcall.reading.files.records import SPLITS
from droidcall.reading.options import SourceOptions, Sources
from droidcall.reading.source import Source, keep_origin, merged

_LEAK = RowError("leak", "A held-out row has the same request, so this one is not trained on.")


@dataclass(frozen=True)
class SplitOptions(SourceOptions, SimilarityOptions):
    """The arguments of `split`."""

    sources: Sources
    out: Annotated[str | Path, Option("The folder for train.jsonl and test.jsonl.", "DIR")]
    _: KW_ONLY
    num_test: Annotated[
        int,
        Option("How many rows to hold out, unless real test rows come with drawn ones.", lowest=0),
    ] = 200
    seed: Seed = 0
    overwrite: Overwrite = False


@command(SplitOptions)
def split(options: SplitOptions) -> Report:
    """Join sources and hold out a test split, and return the number of rows in each file.

    Example:
        >>> dict(split("sample", "data", num_test=20))
        {'train': 60, 'test': 20}
    """
    sources = options.open_all(options.sources)
    paths = _output_paths(options, sources)
    with collector_paused():
        requests = read_requests(sources, options.catalog)
        entries, rejects = requests.entries, requests.unreadable
        is_drawn = any(entry.patterns for entry in entries)
        has_real_test = any(entry.split == "test" and not entry.patterns for entry in entries)
        assign = _around_real_test if is_drawn and has_real_test else _assign_splits
        split_of = assign(entries, options)
        counts = Counter(split_of.values()) + Counter(rejected=len(rejects))
        with ExitStack() as stack:
            files = {
                name: stack.enter_context(output_file(paths[name]))
                for name in SPLITS
                if counts[name]
            }
            for number, file, _, record, _ in requests.records():
                if (name := split_of.get(number)) == "rejected":
                    rejects.append(Reject.of(file, number, record, _LEAK))
                elif name:
                    files[name].write(line_in_split(record, name, name))
    if rejects:
        write_jsonl(paths["rejected"], map(vars, rejects), receipt=True)
    for name in paths.keys() - counts.keys():
        paths[name].unlink(missing_ok=True)  # from an earlier split
    for name in SPLITS:
        keep_origin(paths[name], merged(source.origin for source in sources))
    written = {name: counts[name] for name in paths if counts[name]}
    lines = [f"{paths[name]}: {rows:,} rows" for name, rows in written.items()]
    if any(entry.patterns and split_of[entry.number] == "test" for entry in entries):
        lines.append(
            "Test has whole patterns, whose wordings train lacks. Train the model that you ship on "
            "all rows."
        )
    return Report(written, lines)


def _output_paths(options: SplitOptions, sources: list[Source]) -> dict[str, Path]:
    """The file of each split and of the rejects, once it is safe to write them all."""
    refuse_stdout(options.out)
    for folder in filter(None, (source.folder for source in sources)):
        if Path(options.out).resolve().is_relative_to(folder.resolve()):
            raise DroidCallError(f"{folder} would hold its rows twice. Choose an --out outside it.")
    paths = {name: Path(options.out, f"{name}.jsonl") for name in (*SPLITS, "rejected")}
    for path in paths.values():
        check_output(path, options.overwrite)
    return paths


def _around_real_test(entries: list[Entry], options: SplitOptions) -> dict[int, str]:
    """Real test rows are the whole test. Train keeps its wordings, and loses only their copies."""
    if "num_test" in options.named:
        warn("--num-test is not used, since the test rows that you gave are the test.")

    def turns(entry: Entry) -> set[tuple[str, ...]]:
        return {tuple(words(text)) for text in (entry.request, *entry.request.split("\n"))}

    tested = {tuple(words(entry.request)) for entry in entries if entry.split != "train"}
    return {
        entry.number: "rejected"
        if entry.split == "train" and turns(entry) & tested
        else entry.split
        for entry in entries
    }


class _Group:
    """Rows that similar requests or a pattern link. They all go to one split."""

    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.functions = {name for entry in entries for name in entry.functions}
        # A row that is already held out stays so, and takes the others with it.
        self.split = max((entry.split for entry in entries), key=SPLITS.index)


def _assign_splits(entries: list[Entry], options: SplitOptions) -> dict[int, str]:
    """Each row's split, by the row's number."""
    if options.num_test >= len(entries):
        cause = f"{options.num_test} test rows would leave none of the {len(entries)} to train on"
        raise DroidCallError(f"{cause}. Lower --num-test.")
    groups = _link(entries, Similarity(options.threshold, options.load_tokenize()))
    # A seeded shuffle that does not depend on the order of the rows.
    groups.sort(key=lambda group: digest([options.seed, min(row.request for row in group.entries)]))
    _choose_test(groups, options.num_test)
    tested = sum(len(group.entries) for group in groups if group.split == "test")
    if tested != options.num_test:
        warn(
            f"test has {tested:,} rows, not {options.num_test:,}. Similar rows stay together, as "
            "do those of a pattern. Held-out rows stay so, and each function keeps a train row."
        )
    return {entry.number: group.split for group in groups for entry in group.entries}


def _link(entries: list[Entry], similarity: Similarity) -> list[_Group]:
    """Group similar requests, and the rows of a pattern: a test must not repeat learned wording."""
    linked = DisjointSets(len(entries))
    first_similar = similarity.groups([entry.request for entry in entries])
    first_of_pattern: dict[str, int] = {}
    for position, entry in enumerate(entries):
        linked.join(position, first_similar[position])
        for pattern in entry.patterns:
            linked.join(position, first_of_pattern.setdefault(pattern, position))
    members = defaultdict(list)
    for position, entry in enumerate(entries):
        members[linked.find(position)].append(entry)
    return [_Group(group) for group in members.values()]


def _choose_test(groups: list[_Group], num_test: int) -> None:
    """Move groups from train to test: first one for each function, and then any that fit."""
    train = [group for group in groups if group.split == "train"]
    test = [group for group in groups if group.split == "test"]
    train_groups_with = Counter(name for group in train for name in group.functions)
    tested = {name for group in test for name in group.functions}
    room = num_test - sum(len(group.entries) for group in test)

    def move_if_allowed(group: _Group) -> None:
        nonlocal room
        is_last_in_train = any(train_groups_with[name] == 1 for name in group.functions)
        if group.split == "train" and len(group.entries) <= room and not is_last_in_train:
            group.split = "test"
            room -= len(group.entries)
            train_groups_with.subtract(group.functions)
            tested.update(group.functions)

    smallest_first = sorted(train, key=lambda group: len(group.entries))
    rarest_first = sorted(train_groups_with, key=lambda name: (train_groups_with[name], name))
    for name in rarest_first:
        for group in smallest_first:
            if name in tested:
                break
            if name in group.functions:
                move_if_allowed(group)
    for group in train:
        move_if_allowed(group)
    if missing := sorted(train_groups_with.keys() - tested):
        warn(f"test lacks {', '.join(missing[:20])}. Add rows that call them, or raise --num-test.")
