"""A config's row as a model sees it. Training and evaluation both go through here."""

from dataclasses import dataclass, field

from droidcall.builders import chat, functiongemma, rectified
from droidcall.builders.configs import CONFIGS, config_named
from droidcall.builders.options import Context
from droidcall.conversation.model import Conversation
from droidcall.support.jsontext import Object

# The syntax in which a model replies. The other configs differ from chat only in how they are
# stored: a trainer or a server puts them through the model's own template.
SYNTAX = {
    "code": "code",
    "code_short": "code",
    "json": "json",
    "json_short": "json",
    "rectified": "tags",
    "functiongemma": "functiongemma",
}
NATIVE = "native"
ONE_REPLY = ("code", "json")  # the others go turn by turn
TRAINABLE = (*SYNTAX, "chat")

_STOCK_ROLES = {
    "reasoning": "assistant",
    "tool_call": "assistant",
    "answer": "assistant",
    "tool_output": "user",  # not `tool`: many templates lack it, and others add tags of their own
}


@dataclass(frozen=True)
class View:
    messages: list[Object] = field(default_factory=list)
    tools: list[Object] = field(default_factory=list)
    rendered: list[Object] = field(default_factory=list)  # functiongemma's prompts and completions


def syntax_of(config: str) -> str:
    config_named(config)
    return SYNTAX.get(config, NATIVE)


def view_of(conversation: Conversation, config: str, context: Context) -> View:
    syntax = syntax_of(config)
    if syntax == "functiongemma":
        return View(rendered=functiongemma.build(conversation, context))
    if syntax == "tags":
        return View(to_stock_roles(rectified.messages(conversation, context)))
    build = chat.build if syntax == NATIVE else CONFIGS[config].build
    assert build is not None
    return View(**build(conversation, context)[0])


def to_stock_roles(messages: list[Object]) -> list[Object]:
    """Map rectified's six roles onto system, user and assistant. The tags keep them apart.

    reasoning + tool_call -> assistant;  tool_output -> user;  reasoning + answer -> assistant
    """
    mapped: list[Object] = []
    for message in messages:
        role = _STOCK_ROLES.get(message["role"], message["role"])
        if role == "assistant" and mapped[-1]["role"] == role:
            mapped[-1]["content"] += f"\n{message['content']}"
        else:
            mapped.append({"role": role, "content": message["content"]})
    return mapped
