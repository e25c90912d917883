"""Ask a teacher model for rows until each function has its share.

The state file has one line for each request, with the rows that it gave. The rows and
rejects are written out from it, so a kill can neither lose a row nor double one.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from droidcall.audit.similarity import Similarity
from droidcall.core.conversation import Tool
from droidcall.core.english.present import current_time
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import json_line, refuse_input, refuse_stdout, rejected_path, write_jsonl
from droidcall.core.jsontext import Object
from droidcall.core.reports import Report, format_table, progress
from droidcall.core.stored import Journal, open_journal
from droidcall.core.syntax.replies import after_reasoning
from droidcall.dataset.rows import read_valid
from droidcall.dataset.tally import describe_each
from droidcall.generation.acceptance import REASONS, accept
from droidcall.generation.options import GenerationOptions
from droidcall.generation.prompts import find_candidates
from droidcall.generation.remedies import targets_for_failures
from droidcall.generation.rounds import Rounds
from droidcall.generation.targets import Target, make_targets
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.model import Model
from droidcall.reading.catalogs.entries import read_catalog

STATE_VERSION = 1
_MOST_EXAMPLES = 2000


def first_prompts(catalog: str | Path, options: GenerationOptions) -> dict[str, list[Object]]:
    """The messages of each target's first request, for a dry run."""
    examples = _examples(options)
    targets, _ = _targets(catalog, options)
    return {
        target.name: target.request(0, examples, options)[0].messages
        for target in targets
        if target.wanted
    }


def generate_rows(
    catalog: str | Path, model: Model, out: Path, options: GenerationOptions, overwrite: bool
) -> Report:
    """Write rows in DroidCall's shape to `out`, going on from `<out>.state` if there is one."""
    refuse_stdout(out)
    targets, held_out = _targets(catalog, options)
    state = out.with_name(f"{out.name}.state")
    with open_journal(state, {"format_version": STATE_VERSION}) as journal:
        files = {out: "accepted", rejected_path(out): "rejected"}
        for path, kind in files.items():
            refuse_input(path)
            saved = b"".join(map(json_line, _saved(journal, kind)))
            if path.exists() and not overwrite and not saved.startswith(path.read_bytes()):
                fix = "Choose another --out, or pass --overwrite."
                raise DroidCallError(f"{path} holds lines that this run did not write. {fix}")
        try:
            generator = _Generator(targets, held_out, model, options, journal)
            generator.run()
        finally:
            for path, kind in files.items():
                if journal.entries:
                    write_jsonl(path, _saved(journal, kind))
    generator.rounds.warn_of_stops()
    return generator.report(out)


def _targets(catalog: str | Path, options: GenerationOptions) -> tuple[list[Target], list[str]]:
    """The targets, and the held-out requests."""
    if options.like:
        return targets_for_failures(read_catalog(catalog), options)
    if options.held_out is not None:
        raise DroidCallError("--held-out goes with --like. Otherwise `split` keeps the rows apart.")
    return make_targets(read_catalog(catalog), options), []


def _saved(journal: Journal, kind: str) -> Iterator[Object]:
    """The state file's "accepted" or "rejected" rows."""
    return (row for entry in journal.entries for row in entry[kind])


def _examples(options: GenerationOptions) -> list[Object]:
    """The rows that a prompt shows until its target has rows of its own."""
    valid = read_valid(options.examples)
    usable = [row for _, row in valid.of_split("train") if len(row.turns) == 2 and row.calls]
    if not usable:
        raise DroidCallError(f"{valid.source.name} has no train rows. Pass other --examples.")
    # A label that rests on a system text would teach the model to make values up.
    usable = [row for row in usable if not row.system] or usable
    return [
        {
            "query": row.request,
            "answers": [{"id": index, **call.to_json()} for index, call in enumerate(row.calls)],
        }
        for row in usable[:_MOST_EXAMPLES]
    ]


class _Generator:
    """Sends rounds of requests, judges the replies, and appends each to the state file."""

    def __init__(
        self,
        targets: list[Target],
        held_out: list[str],
        model: Model,
        options: GenerationOptions,
        journal: Journal,
    ) -> None:
        self.targets, self.options, self.journal = targets, options, journal
        self.rounds = Rounds(
            model, options.max_tokens, options.request_budget, options.token_budget
        )
        self.rejects: Counter[str] = Counter()  # by code, of the earlier runs too
        self.examples = _examples(options)
        self.similarity = Similarity(options.threshold, options.load_tokenize())
        known = [*self.examples, *_saved(journal, "accepted")]
        self.similarity.add([row["query"] for row in known])
        self.similarity.add(held_out)
        by_name = {target.name: target for target in targets}
        for entry in journal.entries:
            if entry["target"] in by_name:
                self._count(by_name[entry["target"]], entry)

    def _count(self, target: Target, entry: Object) -> None:
        """Add one line of the state file to the totals."""
        target.rows += entry["accepted"]
        target.requests += 1
        target.fruitless = 0 if entry["accepted"] else target.fruitless + 1
        self.rejects.update(reject["code"] for reject in entry["rejected"])

    def run(self) -> None:
        wanted = sum(target.wanted for target in self.targets)
        accepted = sum(len(target.rows) for target in self.targets)
        with progress("Accepted", wanted, initial=accepted) as bar:
            while planned := self._plan():
                replies = self.rounds.ask([request for _, request, _ in planned])
                for (target, request, tools), reply in zip(planned, replies, strict=True):
                    if reply.error:
                        continue
                    entry = self._judge(target, tools, request, reply)
                    self.journal.append(entry)
                    self._count(target, entry)
                    rejects = self.rejects.total()
                    bar.set_postfix(rejects=rejects, tokens=self.rounds.tokens, refresh=False)
                    bar.update(len(entry["accepted"]))

    def _plan(self) -> list[tuple[Target, Request, list[Tool]]]:
        """The next round's requests, each with its functions. The targets asked least go first."""
        options, room = self.options, self.rounds.room()
        queue = [
            (target, ahead)
            for target in self.targets
            for ahead in range(min(target.useful_requests(options), room))
        ]
        queue.sort(key=lambda queued: (queued[1], queued[0].requests))
        return [
            (target, *target.request(ahead, self.examples, options))
            for target, ahead in queue[:room]
        ]

    def _judge(self, target: Target, tools: list[Tool], request: Request, reply: Reply) -> Object:
        """The state file's line for a reply: its accepted rows, and its rejects."""
        now = current_time(request.messages[-1]["content"])
        model = self.rounds.model.label
        accepted: list[Object] = []
        rejected: list[Object] = []

        def reject(code: str, message: str, **evidence: object) -> None:
            about = {"target": target.name, "model": model}
            rejected.append({**about, "code": code, "message": message, **evidence})

        candidates, is_broken = find_candidates(after_reasoning(reply.text) or "")
        if reply.stopped:
            reject(reply.stopped, REASONS[reply.stopped], text=reply.text)
        elif is_broken:
            reject("broken-json", "The JSON breaks off.", text=reply.text)
        elif not candidates:
            reject("no-rows", REASONS["no-rows"], text=reply.text)
        for candidate in candidates:
            try:
                if len(target.rows) + len(accepted) >= target.wanted:
                    raise RowError("surplus", "The number of rows is reached.")
                accepted.append(accept(candidate, tools, self.similarity, model, target.kind, now))
            except RowError as error:
                reject(error.code, error.message, row=candidate)
        return {"target": target.name, "accepted": accepted, "rejected": rejected}

    def report(self, out: Path) -> Report:
        """The rows and rejects of all runs so far, and the cost of this one."""
        header = ["function", "rows", "wanted", "stopped"]
        table = []
        for target in self.targets:
            if len(target.rows) >= target.wanted:
                stopped = "done"
            elif target.fruitless >= self.options.patience:
                stopped = "nothing new; raise --patience"
            else:
                stopped = "budget spent"
            table.append([target.name, len(target.rows), target.wanted, stopped])
        # The file also has the rows of functions that this run was not asked for.
        rows = sum(len(entry["accepted"]) for entry in self.journal.entries)
        lines = [format_table(header, table), f"\n{rows:,} rows are in {out}."]
        if rejects := dict(self.rejects.most_common()):
            place = f"{self.rejects.total():,} rejects are in {rejected_path(out)}"
            lines.append(f"{place}: {describe_each(rejects)}.")
        targets = [dict(zip(header, cells, strict=True)) for cells in table]
        values = {"rows": rows, "targets": targets, "rejects": rejects, **self.rounds.cost()}
        return Report(values, [*lines, self.rounds.describe_cost()])
