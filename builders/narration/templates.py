"""The synthetic sentences.

`{do}` is an action to come, `{did}` what has been done, and `{steps}` how the next call's values
are worked out, if any has to be.
"""

BEFORE_FIRST_CALL = (
    "{steps}To handle this request, I need to {do}.",
    "{steps}I can do this with a tool. I will {do}.",
    "{steps}This needs a tool, so I will {do}.",
    "{steps}Going by what the user wrote, I should {do}.",
    "{steps}I will start now and {do}.",
    "{steps}I have what I need to {do}.",
    "{steps}To help the user, I have to {do}.",
    "{steps}The first thing to do is to {do}.",
    "{steps}Let me {do}.",
    "{steps}For this request, I will {do}.",
    "{steps}I can go ahead and {do}.",
    "{steps}From the user's message, I should {do}.",
)
BETWEEN_CALLS = (
    "I {did}. {steps}Next I need to {do}.",
    "I {did}, but there is more to do. {steps}I will now {do}.",
    "That worked: I {did}. {steps}I still have to {do}.",
    "I {did}, so I can move on. {steps}Now I will {do}.",
    "I {did}, and the request needs another call. {steps}I should {do}.",
    "I {did}. {steps}The next step is to {do}.",
    "I {did}. {steps}Before I reply, I also have to {do}.",
    "Good, I {did}. {steps}Now I will {do}.",
    "I just {did}. {steps}Now let me {do}.",
    "I {did}, but I am not finished yet. {steps}I still need to {do}.",
    "I {did} without an error. {steps}Now I can {do}.",
    "That part is done: I {did}. {steps}Next I will {do}.",
)
AFTER_LAST_RESULT = (
    "I {did}. Nothing else was asked, so I can reply.",
    "I {did}, which covers the whole request.",
    "The work is done: I {did}. I should tell the user.",
    "I {did}. No further call is needed.",
    "No error came back when I {did}, so I can confirm it.",
    "I {did}. Now I just need to let the user know.",
    "I {did}, so the request is complete.",
    "I {did}, and that is everything the user wanted.",
    "I {did}, and there is nothing left to do. I will say so.",
    "I {did}. Now I can confirm that to the user.",
    "I {did}. No part of the request is left.",
    "I {did}, so I can report back.",
)
CONFIRMATION = (
    "Done. I {did}.",
    "I {did}.",
    "All set. I {did}.",
    "As you asked, I {did}.",
    "I {did}. Is there anything else you need?",
    "That's taken care of. I {did}.",
    "Okay, I {did}.",
    "I just {did}.",
    "Sure. I {did}.",
    "I {did}. Let me know if you need anything more.",
    "It's done: I {did}.",
    "No problem. I {did}.",
)

# The four pools above claim success, so these stand in where a real result reports an error.
AFTER_FAILURE = "The last call reported an error. {steps}I will now {do}."
BEFORE_BAD_NEWS = "A call reported an error, so I should tell the user where things stand."
BEFORE_NAMED_FAILURE = (
    'When I tried to {do}, the tool reported "{error}". I must not claim that it worked.',
    'My call to {do} failed with "{error}", so I should tell the user.',
    'I could not {do}, because of the error "{error}". I will say so plainly.',
    'The error "{error}" came back when I tried to {do}. The user needs to know that.',
)
BAD_NEWS = "I tried to {do}, but got an error."

# These stand in where nothing says whether a call worked, or what it found. They claim neither.
AFTER_A_RESULT = (
    "The last call has returned. {steps}I will now {do}.",
    "That call has returned, and the request needs another. {steps}I will {do}.",
    "I have the result of that call. {steps}Next I need to {do}.",
)
BEFORE_REPORT = "I will tell the user what came back, and claim no more than that."
REPORT = "I {asked}, and {result}."
BEFORE_OWN_REPLY = "I have made the calls, so I can reply."

BEFORE_ANY_REPLY = "I will make no call here, and reply in words."
BEFORE_PLAIN_REPLY = "No tool call would help here, so I will reply directly."
BEFORE_DECLINE = "None of my tools can do this, so I should say so and call nothing."
BEFORE_NAMED_DECLINE = (
    "The user wants me to {do}. None of my tools can, so I should say so and call nothing.",
    "I would need a tool to {do}, and I have none. I will decline.",
    "No tool in my list can {do}. Calling another would not help, so I will say that.",
    "This request asks me to {do}, which is beyond my tools. I must not pretend otherwise.",
)
BEFORE_QUESTION_FOR_A_CALL = (
    "To {do}, I need {wanted}, which the user has not given. I will ask, and not guess.",
    "The user wants me to {do}, but does not give {wanted}. I should ask first.",
    "I can't {do} without {wanted}. A guess could be wrong, so I will ask.",
    "The request lacks {wanted}, which I need in order to {do}. I will ask the user.",
)
BEFORE_QUESTION = "I need more from the user before I can go on. I will ask, and not guess."
BEFORE_NAMED_QUESTION = "The request does not give {wanted}. I will ask, and not guess."
DECLINES = (
    "I can't do that, because none of my tools is made for it.",
    "Sorry, I don't have a tool for that.",
    "That isn't something I can do with the tools I have.",
    "I'm not able to help with that. The tool it needs isn't available to me.",
    "None of the available tools can do that, so I haven't changed anything.",
    "I'm afraid I have no way to do that here.",
)
