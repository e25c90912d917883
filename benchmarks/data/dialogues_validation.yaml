# Model-written requests that lack a value. No row of these patterns is trained on, but a model's
# mistakes on them shaped the shipped patterns, so they only validate.
functions:
  create_calendar_event:
    - "jot {title} down in my calendar [for {datetime.day}]"
    - "my calendar needs {title} on it"
    - "let's get {title} on the books {datetime.day}"
    - "I'd love to have {title} scheduled"
    - "could we squeeze in {title} {datetime.day}?"
    - "stick something in the diary {datetime}"
    - "a new calendar item {datetime}, if you would"
  send_email:
    - "drop {first_name:_} an email about {subject}"
    - "fire off an email to {to}"
    - "I owe {person:_} an email regarding {subject}"
    - "get an email going to {to}"
  create_contact:
    - "{first_name} should go in my contacts"
    - "I've got a new contact to enter, {first_name}, on {phone_number}"
  show_map:
    - "bring up a place on the map for me"
    - "I could do with some directions"
answers:
  - "{value}"
  - "{value}, thanks"
  - "hmm, {value}"
  - "go with {value}"
  - "{value} would be it"
values:
  title: [violin practice, "tea with {first_name}", the boiler inspection, squash, "{first_name}'s leaving do",
    roof repair, physics tutorial, "supper with {first_name}", passport interview, allotment weeding]
  subject: [the spare keys, our holiday dates, the broken gate, next term, the refund, Sunday's match]
  query: ["{city}", "{address}", "{last_name} Gardens", Heathrow, "{company}"]
  to: ["{email}"]
