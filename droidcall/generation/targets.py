"""Targets: how many rows of which kind are wanted, and the request that asks for more of them."""

import math
import random
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from droidcall.core.conversation import ASK, CALL, DECLINE, Tool, whole_references
from droidcall.core.english.language import telling_words
from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import Object, digest
from droidcall.core.options import as_list
from droidcall.core.reports import say
from droidcall.core.schemas import items_of, types_of
from droidcall.generation import prompts
from droidcall.generation.options import GenerationOptions
from droidcall.models.inference.exchange import Request

Link = tuple[Tool, Tool]  # a function, and one that can take its result

_OWN_EXAMPLES, _OTHER_EXAMPLES = 8, 3  # how many rows a prompt shows
_FIRST_DAY, _DAYS = datetime(2025, 1, 1), 4 * 365  # the current dates that rows get


def find_links(tools: list[Tool]) -> list[Link]:
    """Pairs whose types fit and whose descriptions share a word, or else all whose types fit."""
    shares_a_word: dict[Link, bool] = {}
    for producer in tools:
        if producer.returns is None:
            continue
        result_words = telling_words(producer.returns.get("description", ""))
        # A look-up quotes what it can return in a parameter's description: "phone" or "email".
        result_words |= telling_words(re.findall(r'"(\w+)"', str(producer.properties)))
        for consumer in tools:
            if consumer is producer:
                continue
            link = (producer, consumer)
            for name, schema in consumer.properties.items():
                if _value_types(producer.returns) & _value_types(schema) and "enum" not in schema:
                    parameter_words = telling_words(f"{name} {schema.get('description', '')}")
                    shares_a_word.setdefault(link, False)
                    shares_a_word[link] |= bool(result_words & parameter_words)
    return [link for link in shares_a_word if shares_a_word[link]] or list(shares_a_word)


def _value_types(schema: Object) -> set[str]:
    """The types of a value, or of a list's items, that are worth passing to another call."""
    return set(types_of(items_of(schema)) or types_of(schema)) - {"null", "boolean"}


def _draw_chain(links: list[Link], rng: random.Random) -> list[Tool]:
    """Two to four functions, each linked to another of them."""
    chain = list(rng.choice(links))
    for _ in range(rng.choice([0, 0, 1, 2])):
        joining = [link for link in links if (link[0] in chain) != (link[1] in chain)]
        if joining:
            producer, consumer = rng.choice(joining)
            chain = [*chain, consumer] if producer in chain else [producer, *chain]
    return chain


@dataclass
class Target:
    """The rows wanted for a function, for a given combination, or for any chain of `links`."""

    name: str
    wanted: int
    tools: list[Tool] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    rows: list[Object] = field(default_factory=list)
    requests: int = 0
    fruitless: int = 0  # requests since the last one that gave a row
    kind: str = CALL
    focus: str = ""  # further lines of the prompt

    def useful_requests(self, options: GenerationOptions) -> int:
        """How many requests it can use at once. Until it has rows to show as examples, only one."""
        missing = self.wanted - len(self.rows)
        if missing <= 0 or self.fruitless >= options.patience:
            return 0
        needed = math.ceil(missing / options.rows_per_request)
        return min(needed, options.patience - self.fruitless) if self.rows else 1

    def request(
        self, ahead: int, examples: list[Object], options: GenerationOptions
    ) -> tuple[Request, list[Tool]]:
        """The request after `ahead` others that are in flight, and the functions that it offers."""
        rng = random.Random(digest([options.seed, self.name, self.requests + ahead]))
        tools = self.tools or _draw_chain(self.links, rng)
        names = {tool.name for tool in tools}
        own = [row for row in self.rows if {call["name"] for call in row["answers"]} <= names]
        if own:
            shown = rng.sample(own, min(len(own), _OWN_EXAMPLES))
        else:
            alike = [row for row in examples if _is_complex(row) == (len(tools) > 1)] or examples
            shown = rng.sample(alike, min(len(alike), _OTHER_EXAMPLES))
            if self.kind != CALL:  # after the draw above, on which a seed's later draws depend
                shown = [prompts.EXAMPLES[self.kind]]
        now = _FIRST_DAY + timedelta(minutes=rng.randrange(_DAYS * 24 * 60))
        request = Request(
            prompts.request_for_rows(
                tools, shown, bool(own), options.rows_per_request, self.kind, now, self.focus
            ),
            schema=prompts.reply_schema(tools, self.kind),
            max_tokens=options.max_tokens,
            temperature=options.temperature,
            seed=rng.getrandbits(31),
        )
        return request, tools


def _is_complex(row: Object) -> bool:
    return bool(whole_references(row["answers"]))


def make_targets(tools: list[Tool], options: GenerationOptions) -> list[Target]:
    """A target for each chosen function, and those for complex rows."""
    by_name = {tool.name: tool for tool in tools}
    chained = [name for names in options.combinations for name in names]
    for name in as_list(options.functions) + chained:
        if name not in by_name:
            raise DroidCallError(f"The catalogue has no {name!r}. It has {', '.join(by_name)}.")
    chosen = [by_name[name] for name in as_list(options.functions) or by_name]
    targets = [Target(tool.name, options.rows, [tool]) for tool in chosen]
    wanted = options.rows if options.complex_rows is None else options.complex_rows
    for names in dict.fromkeys(map(tuple, options.combinations)):
        combined = [by_name[name] for name in dict.fromkeys(names)]
        if not 2 <= len(combined) <= 4 or all(tool.returns is None for tool in combined):
            fix = "Name 2 to 4 functions, of which one returns a value."
            raise DroidCallError(f"{','.join(names)} can't be chained. {fix}")
        targets.append(Target("+".join(names), wanted, combined))
    if wanted and not options.combinations:
        if links := find_links(chosen):
            targets.append(Target("(complex)", wanted, links=links))
        else:
            say("No function's result fits another's parameter, so there are no complex rows.")
    calling_rows = sum(target.wanted for target in targets)
    return targets + _ask_and_decline_targets(tools, chosen, calling_rows, options)


def _ask_and_decline_targets(
    tools: list[Tool], chosen: list[Tool], calling_rows: int, options: GenerationOptions
) -> list[Target]:
    """Rows that ask and rows that decline, in their shares of all rows."""
    shares = (options.ask_share, options.decline_share)
    if sum(shares) >= 1:
        raise DroidCallError("The shares that ask and decline must add up to under 1.")
    asks, declines = (round(calling_rows * share / (1 - sum(shares))) for share in shares)
    askable = [tool for tool in chosen if tool.required]
    if asks and not askable:
        raise DroidCallError("No function has a required parameter to ask for. Drop --ask-share.")
    targets = []
    for index, tool in enumerate(askable):
        per_tool, remainder = divmod(asks, len(askable))
        wanted = per_tool + 1 if index < remainder else per_tool
        targets.append(Target(f"{tool.name} (ask)", wanted, [tool], kind=ASK))
    targets.append(Target("(decline)", declines, tools, kind=DECLINE))
    return [target for target in targets if target.wanted]
