"""A call in plain English: "turn on the flashlight", "turned on the flashlight"."""

import re
from functools import cache
from typing import Any, NamedTuple

from droidcall.conversation.model import Call
from droidcall.conversation.times import parse_time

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
    "ACTION_SET_ALARM": (
        "set",
        "set",
        "an alarm for {EXTRA_HOUR}:{EXTRA_MINUTES:0>2}",
        "the alarm",
    ),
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
# Not strftime, whose month names follow the machine's locale.
_MONTHS = "January February March April May June July August September October November December"
_MONTH_NAMES = _MONTHS.split()
_LONGEST_VALUE = 100


class Action(NamedTuple):
    """A call in words: `do` in the present tense, and `did` in the past."""

    do: str
    did: str


def describe(call: Call) -> Action:
    """Put a call into words. An unknown function is named as it is: "use the get_weather tool"."""
    do, did, *objects = _PHRASES.get(call.name) or ("", "")
    for pattern in objects:
        values = {name: _spoken(name, call.arguments.get(name)) for name in _fields(pattern)}
        if all(values.values()):
            target = pattern.format_map(values)
            return Action(f"{do} {target}", f"{did} {target}")
    tool = f"the {_spoken('', call.name) or 'requested'} tool"
    return Action(f"use {tool}", f"used {tool}")


@cache
def _fields(pattern: str) -> list[str]:
    return re.findall(r"\{(\w+)", pattern)


def _spoken(name: str, value: Any) -> str:
    """A value as a sentence can hold it, or "" where it can't."""
    if isinstance(value, list):
        parts = [_spoken(name, item) for item in value]
        return join(parts) if 0 < len(parts) <= 3 and all(parts) else ""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str) or len(value) > _LONGEST_VALUE or "<" in value:
        return ""
    if name == "datetime":
        when = parse_time(value)
        if when is None:
            return ""
        clock = f"{when.hour % 12 or 12}:{when.minute:02} {'AM' if when.hour < 12 else 'PM'}"
        return f"{_MONTH_NAMES[when.month - 1]} {when.day}, {when.year} at {clock}"
    if name in _WORDS:
        value = _WORDS[name].get(value, value)
    return " ".join(value.split()).rstrip(".")


def join(parts: list[str]) -> str:
    """Join phrases as English does: "a, b, and c"."""
    if len(parts) <= 2:
        return " and ".join(parts)
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"
