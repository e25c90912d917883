"""The table of dialogues that `predict`, `evaluate` and the Kotlin client must all carry alike."""

import json

from helpers import TEXT, WHEN, call, function

ROOM = {"anyOf": [TEXT, {"type": "null"}]}
FUNCTIONS = [
    function("lamp", ["state"], state={"enum": ["ON", "OFF"]}, room=ROOM),
    function("buy", ["item"], item=TEXT, count={"type": "integer", "maximum": 9}),
    function("wake", ["when"], when=WHEN),
    function("brew"),
]
OFF, DEN = call("lamp", state="OFF", room="kitchen"), call("lamp", state="OFF", room="den")
WHAT, TEA = call("buy", item="?", count=2), call("buy", item="tea", count=2)
FRIDAY, AT_SIX = call("wake", when="friday 7:00am"), call("wake", when="friday 6:00am")
# What the model writes for the user's turns. It declines all others.
MODEL = {
    "Kitchen off": [OFF],
    "Kitchen off / No, the den": [DEN],
    "Kitchen off / No, the den / I mean on": [call("lamp", state="ON", room="den")],
    "Kitchen off / Thanks": [OFF],
    "Kitchen off / Read my mail": [call("lamp", state="OFF", room="garage")],
    "Kitchen off / Sing": [call("brew")],
    "Kitchen off / Den off": [DEN],
    "Den off": [DEN],
    "No, switch it on": [call("lamp", state="ON")],
    "Kitchen off / No, switch it on": [call("lamp", state="ON", room="kitchen")],
    "Switch on": [call("lamp", state="ON")],
    "Kitchen off / Switch on": [call("lamp", state="ON", room="kitchen")],
    "Buy two": [WHAT],
    "Buy two / Tea": [TEA],
    "Buy two / Coffee": [call("buy", item="Coffee", count=2)],
    "Coffee": [call("brew")],
    "Buy two / Oh, never mind!": [call("buy", item="never mind", count=2)],
    "Buy two / Kitchen off": [call("lamp", state="ON")],
    "Buy two / Hm": [WHAT],
    "Buy two / Something": [call("buy", item="soap", count=2)],
    "Buy two / Ten teas": [call("buy", item="teas", count=10)],
    "Buy two / jo at example dot org": [call("buy", item="jo@example.org", count=2)],
    "Buy it": [call("buy", item=" ")],
    "Wake me Friday at 7": [FRIDAY],
    "Wake me Friday at 7 / Make it six": [AT_SIX],
    "Saturday instead": [call("wake", when="saturday ?")],
    "Wake me Friday at 7 / Saturday instead": [call("wake", when="saturday 7:00am")],
}
# The user's turns, where a number is a pause in seconds, and then the last reply and its mark.
CASES = {
    "an answer": (["Buy two", "Tea"], [TEA], ""),
    "an answer that could be a request": (["Buy two", "Coffee"], MODEL["Buy two / Coffee"], ""),
    "an answer that is spelled": (
        ["Buy two", "jo at example dot org"],
        MODEL["Buy two / jo at example dot org"],
        "",
    ),
    "an answer after a pause": (["Buy two", 300, "Tea"], [TEA], ""),
    "an answer too late": (["Buy two", 301, "Tea"], [], ""),
    "an answer out of bounds": (["Buy two", "Ten teas"], MODEL["Buy two / Ten teas"], "invalid"),
    "an answer with a text that was not said": (["Buy two", "Something"], [], "dropped"),
    "a cancel that the model takes for a value": (["Buy two", "Oh, never mind!"], [], "dropped"),
    "a cancel in other words": (["Buy two", "Leave it"], [], "dropped"),
    "an answer after a cancel": (["Buy two", "Leave it", "Tea"], [], ""),
    "words that answer nothing": (["Buy two", "Hm"], [], "dropped"),
    "another request after a question": (["Buy two", "Kitchen off"], [OFF], ""),
    "an empty required text": (["Buy it"], MODEL["Buy it"], "ask"),
    "a correction": (["Kitchen off", "No, the den"], [DEN], "correction"),
    "a second correction": (
        ["Kitchen off", "No, the den", "I mean on"],
        [call("lamp", state="ON", room="den")],
        "correction",
    ),
    "a correction of a time": (["Wake me Friday at 7", 60, "Make it six"], [AT_SIX], "correction"),
    "a correction that alone would ask": (
        ["Wake me Friday at 7", "Saturday instead"],
        [call("wake", when="saturday 7:00am")],
        "correction",
    ),
    "a correction that alone would call": (
        ["Kitchen off", "No, switch it on"],
        MODEL["Kitchen off / No, switch it on"],
        "correction",
    ),
    "a whole request of the same function": (["Kitchen off", "Switch on"], MODEL["Switch on"], ""),
    "a correction too late": (["Wake me Friday at 7", 61, "Make it six"], [], ""),
    "a correction that changes nothing": (["Kitchen off", "Thanks"], [], ""),
    "a correction with a text that was not said": (["Kitchen off", "Read my mail"], [], ""),
    "a correction of another function": (["Kitchen off", "Sing"], [], ""),
    "another request after a call": (["Kitchen off", "Den off"], [DEN], ""),
    "a correction after another request": (["Kitchen off", "Sing", "No, the den"], [], ""),
}
REPLIES = {turns: json.dumps(calls) for turns, calls in MODEL.items()}


def reply_to(messages):
    turns = [message["content"] for message in messages if message["role"] == "user"]
    return REPLIES.get(" / ".join(turns), "[]")


def mark_of(kind, is_correction, drops_question):
    if kind in ("ask", "invalid"):
        return kind
    return "correction" if is_correction else "dropped" * (kind == "decline" and drops_question)
