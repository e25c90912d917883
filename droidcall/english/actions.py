"""A call in plain English: "turn on the flashlight", "turned on the flashlight"."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from droidcall.conversation.model import Call, Tool
from droidcall.conversation.times import parse_time
from droidcall.english.clocks import spoken_clock
from droidcall.english.dates import spoken_date
from droidcall.english.descriptions import phrase_of, words_of
from droidcall.support.jsontext import Object

# For each function: its verb, that verb's past tense, and objects, of which the first whose
# arguments are all present is used.
_PHRASES = {
    "create_calendar_event": (
        "add",
        "added",
        '"{title}" to the calendar for {datetime}',
        "the event to the calendar",
    ),
    "create_contact": ("save", "saved", "{first_name} {last_name} as a contact", "the new contact"),
    "open_wifi_settings": ("open", "opened", "the Wi-Fi settings"),
    "send_email": ("send", "sent", 'the email "{subject}" to {to}', "the email"),
    "show_map": ("look up", "looked up", '"{query}" on the map', "the place on the map"),
    "turn_off_flashlight": ("turn off", "turned off", "the flashlight"),
    "turn_on_flashlight": ("turn on", "turned on", "the flashlight"),
    "ACTION_CREATE_DOCUMENT": ("create", "created", 'the file "{initial_name}"', "the file"),
    "ACTION_EDIT_CONTACT": ("open", "opened", "the contact for editing"),
    "ACTION_GET_CONTENT": ("open", "opened", "the file picker"),
    "ACTION_GET_RINGTONE": ("open", "opened", "the ringtone picker"),
    "ACTION_IMAGE_CAPTURE": ("take", "took", "a photo"),
    "ACTION_INSERT_CONTACT": ("save", "saved", "the new contact"),
    "ACTION_INSERT_EVENT": (
        "add",
        "added",
        '"{TITLE}" to the calendar',
        "the event to the calendar",
    ),
    "ACTION_OPEN_DOCUMENT": ("open", "opened", "the document picker"),
    "ACTION_PICK": ("open", "opened", "the contact picker"),
    "ACTION_SET_ALARM": ("set", "set", "an alarm for {EXTRA_HOUR}:{EXTRA_MINUTES}", "the alarm"),
    "ACTION_SET_TIMER": ("start", "started", "a timer for {duration}", "the timer"),
    "ACTION_SHOW_ALARMS": ("open", "opened", "the list of alarms"),
    "ACTION_VIDEO_CAPTURE": ("record", "recorded", "a video"),
    "ACTION_VIEW_CONTACT": ("open", "opened", "the contact's card"),
    "INTENT_ACTION_STILL_IMAGE_CAMERA": ("open", "opened", "the camera in photo mode"),
    "INTENT_ACTION_VIDEO_CAMERA": ("open", "opened", "the camera in video mode"),
    "dial": ("dial", "dialed", "{phone_number}", "the number"),
    "get_contact_info": ("look up", "looked up", "the {key} for {name}", "the contact"),
    "get_contact_info_from_uri": ("look up", "looked up", "the contact's {key}", "the contact"),
    "open_settings": ("open", "opened", "the {setting_type} settings", "the settings"),
    "search_location": ("look up", "looked up", '"{query}" on the map', "the place on the map"),
    "send_message": ("send", "sent", "the message to {phone_number}", "the message"),
    "web_search": ("search", "searched", 'the web for "{query}"', "the web"),
}
PHONE_FUNCTIONS = frozenset(_PHRASES)
_WORDS = {
    "key": {"email": "email address", "phone": "phone number", "uri": "contact link"},
    "setting_type": {
        "airplane_mode": "airplane mode",
        "apn": "APN",
        "bluetooth": "Bluetooth",
        "input_method": "input method",
        "internal_storage": "internal storage",
        "memory_card": "memory card",
        "wifi": "Wi-Fi",
    },
}
_LONGEST_VALUE = 100
_MOST_DETAILS = 4
_MOST_ITEMS = 6
_LIKE_DATA = re.compile(r"""[{}]|\[\s*["'\d[]""")


class Action(NamedTuple):
    """A call in words: `do` in the present tense, and `did` in the past."""

    do: str
    did: str
    details: str = ""  # the end of both, which tells two calls of one tool apart
    looks_up: bool | None = False  # its result is wanted, and not its effect; None: unknown


def describe(call: Call, tool: Tool | None = None) -> Action:
    """Put a call into words: by the tool's own `phrases`, by ours, or from its description."""
    action, stated = _worded(call, tool), stated_look_up(tool) if tool and tool.extras else None
    return action if stated is None else action._replace(looks_up=stated)


def stated_look_up(tool: Tool) -> bool | None:
    """Whether a tool looks something up, if it says so: as we ask, or as MCP does."""
    places = [tool.extras.get("phrases"), tool.extras, tool.extras.get("annotations")]
    keys = ("looks_up", "readOnlyHint")
    stated = (each.get(key) for each in places if isinstance(each, dict) for key in keys)
    return next((each for each in stated if isinstance(each, bool)), None)


def _worded(call: Call, tool: Tool | None) -> Action:
    own = tool.extras.get("phrases") if tool else None
    if own and (do := _filled(own["do"], call)) and (did := _filled(own["did"], call)):
        return Action(do, did)
    do, did, *objects = _PHRASES.get(call.name) or ("", "")
    for pattern in objects:
        if target := _filled(pattern, call):
            return Action(f"{do} {target}", f"{did} {target}")
    do, did, looks_up = phrase_of(call.name, tool.description if tool else "")
    details = _details(call.arguments)
    return Action(do + details, did + details, details, looks_up)


def _filled(pattern: str, call: Call) -> str:
    """The pattern with the call's arguments in it, or "" if one of them can't be said."""
    if "{" not in pattern:
        return pattern
    parts = _parts(pattern)
    values = [spoken(name, call.arguments.get(name)) for name in parts[1::2]]
    if not all(values):
        return ""
    return "".join([text + value for text, value in zip(parts[::2], [*values, ""], strict=True)])


def _details(arguments: Object) -> str:
    """The first few arguments that a sentence can hold: ` (city: "Oslo", days: 3)`."""
    said = _members(arguments)
    return f" ({', '.join(said[:_MOST_DETAILS])})" if said else ""


def _members(data: Object) -> list[str]:
    said = []
    for name, value in data.items():
        if isinstance(value, dict):  # its own names say enough
            said += _members(value)
        elif (
            (text := _item(name, value)) and len(text) <= _LONGEST_VALUE and "<" not in text + name
        ):
            said.append(f"{' '.join(words_of(name)) or 'value'}: {text}")
    return said


def _item(name: str, value: Any) -> str:
    if isinstance(value, list):
        items = ["" if isinstance(each, list | dict) else _item(name, each) for each in value]
        is_short = 0 < len(items) <= _MOST_ITEMS and all(items)
        return join(items) if is_short else f"{len(items)} item{'' if len(items) == 1 else 's'}"
    if isinstance(value, str):
        text = " ".join(value.split())
        quoted = f'"{text}"' if text and not _LIKE_DATA.search(text) else ""
        return spoken(name, value) if parse_time(value) else quoted
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def in_words(result: Any) -> str:
    """A result that is JSON, without its syntax, or "" if it is too large to be said whole.

    >>> in_words({"room": {"celsius": 14}, "days": ["Sat", "Sun"]})
    'celsius: 14, days: "Sat" and "Sun"'
    """
    if isinstance(result, list) and len(result) == 1:
        result = result[0]
    said = _members(result) if isinstance(result, dict) else [_item("", result)]
    return ", ".join(said) if len(said) <= _MOST_ITEMS else ""


@lru_cache(maxsize=1024)
def _parts(pattern: str) -> list[str]:
    return re.split(r"\{([^{}]+)\}", pattern)


def spoken(name: str, value: Any) -> str:
    """A value as a sentence can hold it, or "" where it can't."""
    if isinstance(value, list):
        parts = [spoken(name, item) for item in value]
        return join(parts) if 0 < len(parts) <= 3 and all(parts) else ""
    if type(value) in (int, float):
        return f"{value:02}" if name == "EXTRA_MINUTES" else str(value)
    if not isinstance(value, str) or len(value) > _LONGEST_VALUE or "<" in value:
        return ""
    if value[4:5] == "-" and (when := parse_time(value)):
        has_clock = len(value) > len("YYYY-MM-DD")
        clock = f" at {spoken_clock(when.hour, when.minute)}" if has_clock else ""
        return spoken_date(when) + clock
    if name in _WORDS:
        value = _WORDS[name].get(value, value)
    return "" if name == "datetime" else " ".join(value.split()).rstrip(".")


def join(parts: list[str]) -> str:
    """Join phrases as English does: "a, b, and c"."""
    if len(parts) <= 2:
        return " and ".join(parts)
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"
