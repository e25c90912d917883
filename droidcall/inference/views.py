"""A config's row as a model sees it. Training and evaluation both go through here."""

from droidcall.builders import chat
from droidcall.builders.config import View
from droidcall.builders.configs import CONFIGS, config_named
from droidcall.builders.options import Context
from droidcall.conversation.model import Conversation

TRAINABLE = tuple(name for name, config in CONFIGS.items() if config.view)


def syntax_of(config: str) -> str:
    """The syntax in which a model replies to the config's prompts."""
    return config_named(config).syntax


def view_of(conversation: Conversation, config: str, context: Context) -> View:
    """A config without a view of its own differs from chat only in how it is stored."""
    return (config_named(config).view or chat.view)(conversation, context)
