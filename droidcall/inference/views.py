"""A config's row as a model sees it. Training and evaluation both go through here."""

from droidcall.builders.config import View
from droidcall.builders.configs import CONFIGS, chat, config_named
from droidcall.builders.options import Context, Options
from droidcall.conversation.model import Conversation, Tool
from droidcall.support.errors import DroidCallError
from droidcall.syntax.gbnf import PROSE

TRAINABLE = tuple(name for name, config in CONFIGS.items() if config.view)


def syntax_of(config: str) -> str:
    """The syntax in which a model replies to the config's prompts."""
    return config_named(config).syntax


def view_of(conversation: Conversation, config: str, context: Context) -> View:
    """A config without a view of its own differs from chat only in how it is stored."""
    return (config_named(config).view or chat.view)(conversation, context)


def grammar_of(config: str, tools: list[Tool], options: Options) -> str:
    """The GBNF that holds a model's reply to calls of these tools, or to words."""
    write = config_named(config).grammar
    if write is None:
        fitting = ", ".join(name for name, each in CONFIGS.items() if each.grammar)
        raise DroidCallError(
            f"`{config}` has no syntax of its own to constrain. These do: {fitting}."
        )
    return (
        write(sorted(tools, key=lambda tool: tool.name), options)
        if tools
        else f"root ::= {PROSE}\n"
    )
