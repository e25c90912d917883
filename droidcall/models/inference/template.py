"""A row fitted to a model's chat template, in the same way for training and evaluation."""

import re
from datetime import datetime
from functools import cached_property
from typing import Any

from droidcall.builders.config import View
from droidcall.builders.configs import CONFIGS, chat, config_named
from droidcall.builders.options import Context, RowSettings
from droidcall.core.conversation import Conversation, Tool
from droidcall.core.errors import DroidCallError, RowError, require
from droidcall.core.jsontext import Object
from droidcall.core.syntax.grammar import PROSE
from droidcall.core.tokenizers import render
from droidcall.models.inference.exchange import Request

TRAINABLE = tuple(name for name, config in CONFIGS.items() if config.view)
THINK = "<think>"
_TODAY = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")  # strftime_now("%d %b %Y")
_FIXED_DAY = datetime(2024, 7, 26)  # the one that Llama's templates write where they have no clock
_PROBE = "a probe of the template"
_HELLO = {"role": "user", "content": "Hello"}


def opens_thought(prompt: str) -> bool:
    """Whether a prompt ends inside a thought, as those of DeepSeek-R1 and Nemotron do."""
    return prompt.rstrip().endswith(THINK)


class Template:
    """A tokenizer's chat template, with the system text moved where the template would lose it."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    @cached_property
    def has_system_role(self) -> bool:
        """Whether the template keeps a system message."""
        probe = [{"role": "system", "content": _PROBE}, _HELLO]
        try:
            return _PROBE in render(self.tokenizer, probe, None)
        except RowError:  # Gemma 2's template raises
            return False

    @cached_property
    def _opens_thoughts(self) -> bool:
        return opens_thought(render(self.tokenizer, [_HELLO], None, open_reply=True))

    @cached_property
    def missing_end(self) -> str:
        """The end token, if the template writes nothing after a reply, as GLM's does. Else ""."""
        whole = render(self.tokenizer, [_HELLO, {"role": "assistant", "content": _PROBE}], None)
        return str(self.tokenizer.eos_token or "") if whole.rstrip().endswith(_PROBE) else ""

    def _with_whole_thought(self, message: Object) -> Object:
        """A model's earlier reply with the `<think>` that its prompt had written for it."""
        thought, closing, _ = str(message.get("content")).partition("</think>")
        lacks_opening = message["role"] == "assistant" and closing and THINK not in thought
        if lacks_opening and self._opens_thoughts:
            return {**message, "content": THINK + message["content"]}
        return message

    def fit(self, messages: list[Object]) -> list[Object]:
        """Move the system text into the first user turn if the template has no system role."""
        messages = [*map(self._with_whole_thought, messages[:-1]), messages[-1]]
        if self.has_system_role or messages[0]["role"] != "system":
            return messages
        system, first, *rest = messages
        return [{**first, "content": f"{system['content']}\n\n{first['content']}"}, *rest]

    def render(self, messages: list[Object], tools: list[Object], open_reply: bool = False) -> str:
        """The messages as text. `open_reply` adds the start of the assistant's turn."""
        return render(self.tokenizer, self.fit(messages), tools, open_reply)

    def encode(self, text: str, add_bos: bool = False) -> list[int]:
        """Tokenize text. `add_bos` is for text that did not come from a chat template."""
        tokens = self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"]
        bos = self.tokenizer.bos_token_id
        if add_bos and self.tokenizer("a")["input_ids"][0] == bos:  # some tokenizers add none
            return [bos, *tokens]
        return list(tokens)

    def special_tokens(self) -> tuple[str, ...]:
        """The texts that the tokenizer reads as control tokens."""
        added = self.tokenizer.added_tokens_decoder.values()
        return tuple(token.content for token in added if token.special)

    def prompt_text(self, request: Request) -> str:
        """The text that the model reads."""
        return request.text or self.render(request.messages, request.tools, open_reply=True)

    def prompt_tokens(self, request: Request) -> list[int]:
        """The tokens that the model reads."""
        return self.encode(self.prompt_text(request), add_bos=request.text is not None)

    def reply_grammar(self, request: Request) -> str:
        """The request's grammar, without a first `<think>` that the prompt has written already."""
        grammar = str(request.grammar)
        opening = f'::= "{THINK}" '
        if opening in grammar and opens_thought(self.prompt_text(request)):
            return grammar.replace(opening, "::= ", 1)
        return grammar


def drop_stock_system(tokenizer: Any) -> None:
    """Take out of the chat template the system text that it adds where a row has none.

    That of SmolLM2 is half of a short request's prompt, and a tuned model has no use for it.
    """
    if not isinstance(tokenizer.chat_template, str) or not Template(tokenizer).has_system_role:
        return
    plain = render(tokenizer, [_HELLO], None)
    probed = render(tokenizer, [{"role": "system", "content": _PROBE}, _HELLO], None)
    before, _, after = probed.partition(_PROBE)
    if stock := re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", plain, re.DOTALL):
        # The whole quoted text goes, as in {{ '<|im_start|>system\nYou are SmolLM<|im_end|>' }}.
        for _, kind, text in require("jinja2", "train").Environment().lex(tokenizer.chat_template):
            if kind == "string" and stock[1] in text:
                tokenizer.chat_template = tokenizer.chat_template.replace(text, "''")


def fix_todays_date(tokenizer: Any) -> None:
    """Put one fixed day into a chat template that writes today's, as Llama 3.2's does.

    Otherwise a run's rows would change at midnight, and so would a phone's prompt.
    """
    if isinstance(template := tokenizer.chat_template, str):
        template = _TODAY.sub(lambda call: repr(_FIXED_DAY.strftime(call[2])), template)
        if "date_string" in template:  # llama-server sets it to today
            template = f'{{%- set date_string = "{_FIXED_DAY:%d %b %Y}" -%}}{template}'
        tokenizer.chat_template = template.replace("strftime_now is defined", "true")


def prompt_with_empty_thought(tokenizer: Any) -> None:
    """Make the prompt end where the reply starts, if the template puts an empty thought between.

    A grammar demands the reply's first character at once, and a model must have learned just that.
    """
    if not isinstance(template := tokenizer.chat_template, str):
        return
    if "enable_thinking" in template:  # a runtime may set it otherwise than transformers does
        template = tokenizer.chat_template = "{%- set enable_thinking = false -%}" + template
    prompt = render(tokenizer, [_HELLO], None, open_reply=True)
    whole = render(tokenizer, [_HELLO, {"role": "assistant", "content": _PROBE}], None)
    up_to_reply = whole.partition(_PROBE)[0]
    ending = up_to_reply[len(prompt) :] if up_to_reply.startswith(prompt) else ""
    if opens_thought(prompt) and "</think>" not in ending:  # DeepSeek-R1 drops a finished thought
        ending = "\n</think>\n\n"
    if ending:
        opened = f"{{% if add_generation_prompt %}}{{{{ {ending!r} }}}}{{% endif %}}"
        tokenizer.chat_template = template.removesuffix("\n") + opened


def view_of(conversation: Conversation, config: str, context: Context) -> View:
    """A row as a model sees it in this config.

    A config without a view of its own gets that of `chat`, since it is only stored differently.
    """
    return (config_named(config).view or chat.view)(conversation, context)


def grammar_of(config: str, tools: list[Tool], options: RowSettings) -> str:
    """The GBNF that holds a model's reply to calls of these tools, or to words."""
    syntax = config_named(config).syntax
    if syntax is None:
        with_syntax = ", ".join(name for name in CONFIGS if CONFIGS[name].syntax)
        raise DroidCallError(
            f"`{config}` has no syntax of its own to constrain. These do: {with_syntax}."
        )
    if not (tools or syntax.is_as_said):
        return f"root ::= {PROSE}\n"
    return syntax.grammar(sorted(tools, key=lambda tool: tool.name), options.separators)
