"""What a trained model expects of the app around it: its prompt, its tools and its syntax."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from droidcall.builders.configs import config_named
from droidcall.builders.options import Context, RowSettings
from droidcall.core import conversation as references
from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Conversation, Tool, Turn
from droidcall.core.english import dates
from droidcall.core.english.parameters import question_for
from droidcall.core.english.present import with_blanks
from droidcall.core.errors import DroidCallError, Problem
from droidcall.core.jsontext import Object
from droidcall.core.stored import read_stored
from droidcall.models.evaluation.trial import first_request
from droidcall.models.inference.dialogue import INVALID
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.model import Model
from droidcall.models.inference.recipe import (
    PACKAGE_MANIFEST,
    PACKAGE_VERSION,
    RECIPE,
    base_model_of,
    read_recipe,
)
from droidcall.models.inference.template import grammar_of
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.catalogs.tools import read_tools
from droidcall.reading.shapes.transcript import DECLINING_REPLY
from droidcall.scoring.kinds import SILENCE, kind_of_attempt, spoken_text
from droidcall.scoring.replies import read_reply
from droidcall.scoring.verdict import CUT_OFF
from droidcall.validators.checks import check_calls, check_draft


def model_in(folder: str | Path, trust_remote_code: bool = False) -> Model:
    """The model of an adapter's folder, a merged one or a package."""
    is_adapter = Path(folder, "adapter_config.json").is_file()
    name, adapter = (base_model_of(folder), str(folder)) if is_adapter else (str(folder), None)
    return Model(name, adapter=adapter, trust_remote_code=trust_remote_code)


def blanks_at(now: datetime) -> dict[str, str]:
    """The values of a prompt's blanks for the present."""
    weekday = dates.DAYS[now.weekday()]
    return {"date": now.date().isoformat(), "time": f"{now:%H:%M:%S}", "weekday": weekday}


def fill_blanks(template: str, values: dict[str, str]) -> str:
    """Replace each {{name}} in one pass, so that braces in a value stay text."""
    return re.sub(r"\{\{(\w+)\}\}", lambda match: values.get(match[1], match[0]), template)


@dataclass(frozen=True)
class App:
    """How a model was trained to be asked."""

    config: str
    options: RowSettings
    tools: list[Tool]
    system: str  # with blanks for the present
    special_tokens: tuple[str, ...] = ()  # as a package lists them
    is_tagger: bool = False

    @classmethod
    def of(cls, folder: str | Path, catalog: str | Path | None = None) -> "App":
        """Read a folder's record. `catalog` replaces the tools that it has."""
        recipe = read_recipe(folder) or {}
        if "config" not in recipe:
            raise DroidCallError(
                f"{folder} has no {RECIPE} that says how it was trained. Name a folder that "
                "`droidcall train`, `merge` or `package` wrote."
            )
        tools = read_catalog(catalog) if catalog else read_tools(recipe.get("tools"), set())
        if not tools:
            raise DroidCallError(f"{folder} does not record its tools. Pass --catalog.")
        system = with_blanks(recipe.get("system", ""))
        manifest = read_stored(Path(folder, PACKAGE_MANIFEST), PACKAGE_VERSION) or {}
        special_tokens = tuple(manifest.get("special_tokens", ()))
        options = RowSettings.from_json(recipe["options"])
        return cls(recipe["config"], options, tools, system, special_tokens, "tagger" in recipe)

    def plain(self, text: str) -> str:
        """The text without special tokens, which would end its turn or start another's."""
        without = text
        for token in self.special_tokens:
            without = without.replace(token, " ")
        # Taking one token out may join the halves of another.
        return text.strip() if without == text else self.plain(without)

    @property
    def is_as_said(self) -> bool:
        """Whether its replies leave times to be resolved, and ask by an unfinished call."""
        return config_named(self.config).is_as_said

    def request(self, turns: list[Turn], blanks: dict[str, str], max_tokens: int = 512) -> Request:
        """The prompt for a dialogue that ends with the user's turn."""
        if self.is_as_said:  # the model's own earlier replies stand as it wrote them
            messages = [{"role": turn.role, "content": turn.text} for turn in turns]
            return Request(messages, max_tokens=max_tokens)
        system = fill_blanks(self.system, blanks)
        row = Conversation(system, self.tools, [*turns, Turn("assistant", "…")])
        context = Context(self.options, tools_are_chosen=True)
        return replace(first_request(row, [], self.config, context), max_tokens=max_tokens)

    def grammar(self) -> str:
        """The GBNF of a reply."""
        return grammar_of(self.config, self.tools, self.options)

    def read(self, reply: Reply, now: datetime | None = None) -> Object:
        """A reply's `kind`, with its validated `calls`, its words, or why it is invalid."""
        if reply.error:
            return _invalid(reply.error)
        if reply.stopped == CUT_OFF:
            return _invalid("The reply was cut off. Raise --max-tokens, or try --constrain.")
        if reply.stopped:
            return _invalid("The reply was refused.")
        tools = {tool.name: tool for tool in self.tools}
        syntax = config_named(self.config).syntax_name
        attempt = read_reply(reply.calls or reply.text, syntax, tools, now=now or datetime.now())
        if cause := attempt.error or self._first_error(attempt.calls, attempt.question):
            return _invalid(cause)
        if attempt.calls:
            calls = [{"name": call.name, "arguments": call.arguments} for call in attempt.calls]
            as_said = {"as_said": [call.to_json() for call in attempt.as_said]}
            return {"kind": CALL, "calls": calls, "text": ""} | (as_said if self.is_as_said else {})
        if attempt.question:
            missing = drafts.missing_in(attempt.question, tools)
            return {
                "kind": ASK,
                "calls": [],
                "text": question_for(missing, attempt.question),
                "missing": missing,
                "draft": [call.to_json() for call in attempt.question],
            }
        if self.is_as_said:
            return {"kind": DECLINE, "calls": [], "text": DECLINING_REPLY}
        kind = kind_of_attempt(attempt)
        if kind == SILENCE:
            return _invalid("The reply is empty.")
        return {"kind": kind, "calls": [], "text": spoken_text(reply.text)}

    def _first_error(self, calls: list[Call], question: list[Call]) -> str | None:
        """Why the tools' schemas don't allow these calls, or a question's unfinished ones."""
        problems: list[Problem] = []
        if question:
            problems = check_draft(Conversation(tools=self.tools), question)
        elif calls:
            if config_named(self.config).one_reply and not references.numbered(calls):
                calls = references.with_ids(calls)
            row = Conversation("", self.tools, [Turn("user", "…"), Turn("assistant", "", calls)])
            problems = check_calls(row, calls)
        return next((problem.message for problem in problems if problem.severity == "error"), None)


def _invalid(cause: str) -> Object:
    return {"kind": INVALID, "calls": [], "text": cause}
