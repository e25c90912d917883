"""Our words for the functions of Mobile Actions and DroidCall."""

from functools import lru_cache
from typing import NamedTuple

from droidcall.core.conversation import Tool


class Phrase(NamedTuple):
    """A function, known by its name and all of its parameters, and how to say what it does."""

    name: str
    parameters: str
    verb: str  # in the present and the past tense, as in "send/sent"
    # What follows the verb. The first that the call's arguments can fill is used.
    objects: str
    cue: str = ""  # a word of its description, where other functions have the same signature


_ON_THE_MAP = '"{query}" on the map|a place on the map'
_EMAIL = 'the email "{subject}" to {to}|an email'
_EVENT_PARAMETERS = (
    "TITLE DESCRIPTION EVENT_LOCATION EXTRA_EVENT_ALL_DAY EXTRA_EVENT_BEGIN_TIME "
    "EXTRA_EVENT_END_TIME EXTRA_EMAIL"
)
_ALARM_PARAMETERS = (
    "EXTRA_HOUR EXTRA_MINUTES EXTRA_MESSAGE EXTRA_DAYS EXTRA_RINGTONE EXTRA_VIBRATE EXTRA_SKIP_UI"
)
PHRASES = (
    Phrase(
        "create_calendar_event",
        "title datetime",
        "add/added",
        '"{title}" to the calendar for {datetime}|an event to the calendar',
    ),
    Phrase(
        "create_contact",
        "first_name last_name phone_number email",
        "save/saved",
        "{first_name} {last_name} as a contact|a new contact",
    ),
    Phrase("open_wifi_settings", "", "open/opened", "the Wi-Fi settings"),
    Phrase("send_email", "to subject body", "send/sent", _EMAIL),
    Phrase("show_map", "query", "look up/looked up", _ON_THE_MAP),
    Phrase("turn_off_flashlight", "", "turn off/turned off", "the flashlight"),
    Phrase("turn_on_flashlight", "", "turn on/turned on", "the flashlight"),
    Phrase(
        "ACTION_CREATE_DOCUMENT",
        "mime_type initial_name",
        "create/created",
        'the file "{initial_name}"|a file',
    ),
    Phrase(
        "ACTION_EDIT_CONTACT", "contact_uri contact_info", "open/opened", "the contact for editing"
    ),
    Phrase("ACTION_GET_CONTENT", "mime_type allow_multiple", "open/opened", "the file picker"),
    Phrase("ACTION_GET_RINGTONE", "", "open/opened", "the ringtone picker"),
    Phrase("ACTION_IMAGE_CAPTURE", "", "take/took", "a photo"),
    Phrase("ACTION_INSERT_CONTACT", "contact_info", "save/saved", "a new contact"),
    Phrase(
        "ACTION_INSERT_EVENT",
        _EVENT_PARAMETERS,
        "add/added",
        '"{TITLE}" to the calendar|an event to the calendar',
    ),
    Phrase(
        "ACTION_OPEN_DOCUMENT", "mime_types allow_multiple", "open/opened", "the document picker"
    ),
    Phrase("ACTION_PICK", "data_type", "open/opened", "the contact picker"),
    Phrase(
        "ACTION_SET_ALARM",
        _ALARM_PARAMETERS,
        "set/set",
        "an alarm for {EXTRA_HOUR}:{EXTRA_MINUTES}|an alarm",
    ),
    Phrase(
        "ACTION_SET_TIMER",
        "duration EXTRA_MESSAGE EXTRA_SKIP_UI",
        "start/started",
        "a timer for {duration}|a timer",
    ),
    Phrase("ACTION_SHOW_ALARMS", "", "open/opened", "the list of alarms"),
    Phrase("ACTION_VIDEO_CAPTURE", "", "record/recorded", "a video"),
    Phrase("ACTION_VIEW_CONTACT", "contact_uri", "open/opened", "the contact's card"),
    Phrase("INTENT_ACTION_STILL_IMAGE_CAMERA", "", "open/opened", "the camera in photo mode"),
    Phrase("INTENT_ACTION_VIDEO_CAMERA", "", "open/opened", "the camera in video mode"),
    Phrase("dial", "phone_number", "dial/dialed", "{phone_number}|a number"),
    Phrase("get_contact_info", "name key", "look up/looked up", "the {key} for {name}|a contact"),
    Phrase(
        "get_contact_info_from_uri",
        "contact_uri key",
        "look up/looked up",
        "the contact's {key}|a contact",
    ),
    Phrase(
        "open_settings", "setting_type", "open/opened", "the {setting_type} settings|the settings"
    ),
    Phrase("search_location", "query", "look up/looked up", _ON_THE_MAP, cue="map"),
    Phrase("send_email", "to subject body cc bcc attachments", "send/sent", _EMAIL),
    Phrase(
        "send_message",
        "phone_number subject body attachments",
        "send/sent",
        "the message to {phone_number}|a message",
    ),
    Phrase("web_search", "query engine", "search/searched", 'the web for "{query}"|the web'),
)
PHONE_FUNCTIONS = frozenset(phrase.name for phrase in PHRASES)
_BY_SIGNATURE = {(phrase.name, frozenset(phrase.parameters.split())): phrase for phrase in PHRASES}

# How the values of some parameters are said.
VALUE_NAMES = {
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


@lru_cache(maxsize=256)
def phone_phrase(tool: Tool) -> Phrase | None:
    """Our phrase for one of these functions. Another that only has its name gets none."""
    phrase = _BY_SIGNATURE.get((tool.name, frozenset(tool.properties)))
    return phrase if phrase and phrase.cue in tool.description.lower() else None
