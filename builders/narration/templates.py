"""The synthetic sentences. `{do}` is an action to come, and `{did}` what has been done."""

BEFORE_FIRST_CALL = (
    "To handle this request, I need to {do}.",
    "I can take care of this. I will {do}.",
    "The request calls for an action, so I will {do}.",
    "Going by what the user wrote, I should {do}.",
    "My next step is to {do}.",
    "I have what I need in order to {do}.",
    "A reply alone is not enough. I have to {do}.",
    "The way to do this is to {do}.",
    "Let me {do}, as the request requires.",
    "The right move here is to {do}.",
    "I will start on this request now and {do}.",
    "From the user's message, it is clear that I should {do}.",
)
BETWEEN_CALLS = (
    "I {did}. Next I need to {do}.",
    "I {did}, but there is more to do. I will now {do}.",
    "The last step worked: I {did}. I still have to {do}.",
    "I {did}, so I can move on and {do}.",
    "The request has another part. I {did}, and now I should {do}.",
    "So far I {did}. The next step is to {do}.",
    "I {did}. Before I reply, I also have to {do}.",
    "Good, I {did}. Now I will {do}.",
    "I just {did}. Let me {do} as well.",
    "I am not finished yet. I {did}, and I must still {do}.",
    "I {did} without trouble. Now it is time to {do}.",
    "One step is behind me: I {did}. I will go on and {do}.",
)
AFTER_LAST_RESULT = (
    "I {did}. Nothing else was asked, so I can reply.",
    "I {did}, which covers the whole request.",
    "The work is done: I {did}. I should tell the user.",
    "I {did}. No further call is needed.",
    "No error came back when I {did}, so I can confirm it.",
    "I {did}. All that remains is to let the user know.",
    "The request is complete, because I {did}.",
    "I {did}, and that is everything the user wanted.",
    "There is nothing left to do now. I {did}, and I will say so.",
    "I {did}. A short confirmation will finish this.",
    "I {did}. No part of the request is left.",
    "I {did}, so it is time to report back.",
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
POOLS = (BEFORE_FIRST_CALL, BETWEEN_CALLS, AFTER_LAST_RESULT, CONFIRMATION)

ASKING_WORDS = 'The words "{words}" call for {name}.'

# The pools all claim success, so these stand in where a real result reports an error.
AFTER_FAILURE = "The last call reported an error. I will now {do}."
BEFORE_BAD_NEWS = "A call reported an error, so I should tell the user where things stand."
BEFORE_NAMED_FAILURE = (
    'When I tried to {do}, the tool reported "{error}". I must not claim that it worked.',
    'My call to {do} failed with "{error}", so I should tell the user.',
    'I could not {do}, because of the error "{error}". I will say so plainly.',
    'The error "{error}" came back when I tried to {do}. The user needs to know that.',
)
BAD_NEWS = "I tried to {do}, but got an error."

# These stand in where a look-up has no result, so that nothing is answered as though it had one.
AFTER_NO_DATA = (
    "The last call returned no data. I still need to {do}.",
    "No data came back, but the request has another part. I will {do}.",
    "The last call gave me nothing to report. Next I will {do}.",
)
BEFORE_NO_DATA = (
    "No data came back. I must not make any up, so I will say that.",
    "The result holds no data, so I can't answer the question, and should tell the user.",
    "I have a status and no data. It would be wrong to invent an answer.",
)
NO_DATA = (
    "I tried to {do}, but no data came back.",
    "I made a request to {do}, but it returned no data, so I have nothing to report.",
    "Sorry, I got no data back when I tried to {do}.",
)

# These stand in where nothing says whether a call worked. They claim neither.
AFTER_A_RESULT = "The last call has returned. I will now {do}."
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
    "I'm afraid I have no way to do that on this device.",
)
