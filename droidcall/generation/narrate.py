"""`droidcall narrate`: a teacher model writes the reasoning, results and answers that rows lack.

The state file has one line for each reply. Every run judges the saved replies again, and writes
all rows from the source, so a kill can neither lose a row nor double one.
"""

from collections import Counter, defaultdict
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Annotated

from droidcall.builders.configs import cleaned
from droidcall.builders.options import Context
from droidcall.core.conversation import Conversation
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import json_line, output_file, refuse_stdout, rejected_path
from droidcall.core.jsontext import Object, digest
from droidcall.core.options import Option, Overwrite, Seed, command
from droidcall.core.reports import Report, progress
from droidcall.core.stored import Journal, open_journal
from droidcall.dataset.tally import (
    Reject,
    check_row_output,
    describe_each,
    first_of,
    rejects_beside,
)
from droidcall.generation.blanks import Form, form_of, steps_by_turn
from droidcall.generation.filling import filled
from droidcall.generation.options import RequestBudget, Temperature, TokenBudget
from droidcall.generation.rounds import Rounds
from droidcall.models.inference.exchange import Request
from droidcall.models.inference.model import Model
from droidcall.models.inference.options import MaxTokens, ModelOptions
from droidcall.reading.catalog import Catalog, catalog_for
from droidcall.reading.files.records import record_from_value
from droidcall.reading.options import OneSource, SourceOptions
from droidcall.reading.shapes import unwrap_raw
from droidcall.reading.source import Origin, Source, keep_origin
from droidcall.validators.rows import examine, examine_source

STATE_VERSION = 1
_PROMPTS_SHOWN = 3
_OUTCOMES = {
    "narrated": "narrated",
    "complete": "lack nothing",
    "refused": "refused",
    "waiting": "waiting",
    "set_aside": "set aside",
}


@dataclass(frozen=True)
class NarrateOptions(SourceOptions, ModelOptions):
    """The arguments of `narrate`."""

    source: OneSource
    out: Annotated[
        str | Path | None, Option("The JSONL file. A second call goes on from its state.", "FILE")
    ] = None
    _: KW_ONLY
    max_tokens: MaxTokens = 512
    temperature: Temperature = 0.0
    seed: Seed = 0
    request_budget: RequestBudget = None
    token_budget: TokenBudget = None
    dry_run: Annotated[bool, Option("Give the first `prompts`, and ask nothing.")] = False
    overwrite: Overwrite = False


@dataclass
class _Row:
    """A valid row, and what has become of it."""

    place: tuple[str, int, int]  # its file, line and number
    conversation: Conversation
    form: Form
    key: str  # a hash of its prompt, by which the state file knows it
    written: Object  # its line of the output
    model: str | None = None  # that wrote its words
    refusal: Reject | None = None  # of the last reply, which is its text

    @property
    def outcome(self) -> str:
        if not self.form.blanks:
            return "complete"
        if self.model:
            return "narrated"
        return "refused" if self.refusal else "waiting"


@command(NarrateOptions)
def narrate(options: NarrateOptions) -> Report:
    """Have a model write the reasoning, results and answers that rows lack, and return the counts.

    Example:
        >>> len(narrate("sample", dry_run=True)["prompts"])
        3
    """
    source = options.open(options.source)
    catalog = catalog_for(source, options.catalog)
    if options.dry_run:
        return _dry_run(*_read(source, catalog))
    if not options.out:
        raise DroidCallError("There is nowhere to write. Pass --out FILE, or --dry-run.")
    model, out = Model.of(vars(options)), Path(options.out)
    refuse_stdout(out)
    rows, set_aside = _read(source, catalog)
    check_row_output(out, options.overwrite)
    rounds = Rounds(model, options.max_tokens, options.request_budget, options.token_budget)
    state = out.with_name(f"{out.name}.narrate.state")
    with open_journal(state, {"format_version": STATE_VERSION}) as journal:
        try:
            _Narration(rows, catalog, options, journal).run(rounds)
        except (DroidCallError, KeyboardInterrupt):
            if any(row.model for row in rows):
                _write(rows, set_aside, out, source, catalog)
            raise
        _write(rows, set_aside, out, source, catalog)
    rounds.warn_of_stops()
    return _report(rows, set_aside, out, rounds)


def _read(source: Source, catalog: Catalog) -> tuple[list[_Row], list[Reject]]:
    """The valid rows, and the rejects of the others."""
    rows: list[_Row] = []
    set_aside: list[Reject] = []
    for number, file, record, examined in examine_source(source, catalog):
        try:
            conversation = examined.valid()
            columns = unwrap_raw(record.value).items()
            own_keys = {key: value for key, value in columns if key in conversation.left_out}
            written = _as_cleaned(conversation, conversation, own_keys, catalog)
        except RowError as error:
            set_aside.append(Reject.of(file, number, record, error))
            continue
        form = form_of(conversation)
        key = digest(form.prompt())[:16].hex()
        rows.append(_Row((file, record.line, number), conversation, form, key, written))
    if not rows:
        raise DroidCallError(f"{source.name} has no good row.{first_of(set_aside)}")
    return rows, set_aside


def _as_cleaned(
    conversation: Conversation, original: Conversation, other_keys: Object, catalog: Catalog
) -> Object:
    """The row in the config `cleaned`. It must read back with the original's requests and calls."""
    row = other_keys | cleaned.build(conversation, Context())[0]
    read_back = examine(record_from_value("row", 1, row), "train", catalog).valid()
    if _labels(read_back) != _labels(original):
        raise RowError("not-representable", "Its requests or calls would read back changed.")
    return row


def _labels(conversation: Conversation) -> list[object]:
    arguments = [step.call.arguments for steps in steps_by_turn(conversation) for step in steps]
    return [conversation.identity, conversation.split, arguments]


class _Narration:
    """Gives each row its saved reply, and asks for the others."""

    def __init__(
        self, rows: list[_Row], catalog: Catalog, options: NarrateOptions, journal: Journal
    ) -> None:
        self.catalog, self.journal = catalog, journal
        self.sampling = options.pick("max_tokens temperature seed")
        self.rows: defaultdict[str, list[_Row]] = defaultdict(list)  # copies share a reply
        for row in rows:
            if row.form.blanks:
                self.rows[row.key].append(row)

    def run(self, rounds: Rounds) -> None:
        settings = digest([rounds.model.identity(), self.sampling])[:8].hex()
        for entry in self.journal.entries:
            self._apply(entry)
        waiting = self._waiting(settings)
        queue = iter(waiting)
        with progress("Narrating", len(waiting)) as bar:
            while keys := list(islice(queue, rounds.room())):
                requests = [self._request(self.rows[key][0].form) for key in keys]
                for key, reply in zip(keys, rounds.ask(requests), strict=True):
                    entry = {"row": key, "model": rounds.model.label, "settings": settings}
                    if not reply.error:
                        entry |= {"text": reply.text, "stopped": reply.stopped}
                    self.journal.append(entry)
                    self._apply(entry)
                    bar.update()
        if rounds.errors and not any("text" in entry for entry in self.journal.entries):
            raise rounds.failure()

    def _waiting(self, settings: str) -> list[str]:
        """The keys to ask for. Equal settings would only give a refused reply again."""
        entries = self.journal.entries
        done = {
            entry["row"] for entry in entries if "text" in entry and entry["settings"] == settings
        }
        keys = [key for key, rows in self.rows.items() if not (rows[0].model or key in done)]
        # Rows whose request failed go last, so that they can't stop every run at the same place.
        failures = Counter(entry["row"] for entry in entries if "text" not in entry)
        return sorted(keys, key=failures.__getitem__)

    def _request(self, form: Form) -> Request:
        messages = [{"role": "user", "content": form.prompt()}]
        return Request(messages, schema=form.schema(), **self.sampling)

    def _apply(self, entry: Object) -> None:
        """Judge one line of the state file. A row keeps the first reply that passes."""
        for row in self.rows.get(entry["row"], ()):
            if row.model or "text" not in entry:
                continue
            try:
                if entry["stopped"]:
                    raise RowError(entry["stopped"], "The model did not end its reply itself.")
                narrated = filled(row.form, entry["text"])
                row.written = _as_cleaned(narrated, row.conversation, row.written, self.catalog)
                row.model, row.refusal = entry["model"], None
            except RowError as error:
                row.refusal = Reject(*row.place, [], error.code, error.message, entry["text"])


def _write(
    rows: list[_Row], set_aside: list[Reject], out: Path, source: Source, catalog: Catalog
) -> None:
    refusals = [row.refusal for row in rows if row.refusal]
    with output_file(out) as file, rejects_beside(out) as rejects:
        file.writelines(json_line(row.written) for row in rows)
        for reject in sorted(set_aside + refusals, key=lambda reject: reject.row):
            rejects.add(reject)
    tools = [cleaned.full_declaration(tool) for tool in catalog.stated.values()]
    keep_origin(out, _credited(source.origin, rows), source.folder, tools=tools)


def _credited(origin: Origin, rows: list[_Row]) -> Origin:
    """The origin with each model that wrote words in its credit, which a build's card shows."""
    models = dict.fromkeys(row.model for row in rows if row.model)
    if not models:
        return origin
    credit = f"reasoning, results and answers model-written by {' and '.join(models)}"
    return replace(origin, credit="; ".join(filter(None, [origin.credit, credit])))


def _dry_run(rows: list[_Row], set_aside: list[Reject]) -> Report:
    forms = {row.key: row.form for row in rows if row.form.blanks}
    prompts = [form.prompt() for form in islice(forms.values(), _PROMPTS_SHOWN)]
    counts, summary = _counts(rows, set_aside)
    lines = [f"{prompt}\n" for prompt in prompts]
    lines += [summary, f"A first run would send {len(forms):,} requests."]
    return Report({**counts, "prompts": prompts}, lines)


def _counts(rows: list[_Row], set_aside: list[Reject]) -> tuple[Object, str]:
    """The number of rows with each outcome, as values and as a line."""
    outcomes = Counter(row.outcome for row in rows) + Counter(set_aside=len(set_aside))
    parts = [f"{outcomes[name]:,} {words}" for name, words in _OUTCOMES.items()]
    counts = {"read": outcomes.total()} | {name: outcomes[name] for name in _OUTCOMES}
    return counts, f"{outcomes.total():,} read: {', '.join(parts)}."


def _report(rows: list[_Row], set_aside: list[Reject], out: Path, rounds: Rounds) -> Report:
    counts, summary = _counts(rows, set_aside)
    refusals = dict(Counter(row.refusal.code for row in rows if row.refusal).most_common())
    lines = [summary, f"{len(rows):,} rows are in {out}."]
    if refusals:
        lines.append(f"Refused, and written without the model's words: {describe_each(refusals)}.")
    if set_aside:
        lines.append(f"Set aside: {describe_each(Counter(reject.code for reject in set_aside))}.")
    if refusals or set_aside:
        lines.append(f"The reasons are in {rejected_path(out)}.")
    if counts["waiting"]:
        cause = f"A request failed: {rounds.errors[-1]}" if rounds.errors else "A budget is spent."
        lines.append(f"{cause} Run this again for the waiting rows.")
    lines.append(rounds.describe_cost())
    return Report({**counts, "refusals": refusals, **rounds.cost()}, lines)
