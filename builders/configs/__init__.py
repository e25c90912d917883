"""The table of configs. A new config is one module and one line here."""

from droidcall.builders.config import Config
from droidcall.builders.configs import (
    chat,
    cleaned,
    compact,
    functiongemma,
    openai,
    prompted,
    raw,
    rectified,
    sharegpt,
)
from droidcall.support.errors import DroidCallError

DEFAULT = "rectified"
CONFIGS = {
    "raw": raw.CONFIG,
    "cleaned": cleaned.CONFIG,
    "rectified": rectified.CONFIG,
    "code": prompted.config("code", short=False),
    "code_short": prompted.config("code", short=True),
    "json": prompted.config("json", short=False),
    "json_short": prompted.config("json", short=True),
    "chat": chat.CONFIG,
    "functiongemma": functiongemma.CONFIG,
    "openai": openai.CONFIG,
    "sharegpt": sharegpt.CONFIG,
    "compact": compact.CONFIG,
    "chat_text": chat.TEXT_CONFIG,
    "rectified_chat": rectified.CHAT_CONFIG,
}


def config_named(name: str) -> Config:
    """The config of this name. An unknown name raises an error that lists the choices."""
    if name not in CONFIGS:
        raise DroidCallError(f"There is no config {name!r}. Choose from {', '.join(CONFIGS)}.")
    return CONFIGS[name]
