# Model-written requests that lack a value, by a model that had not seen the shipped patterns.
functions:
  create_calendar_event:
    - "(put {title} on|add {title} to) my calendar[ please]"
    - "(can|could) you (schedule|pencil in) <an_event> for me?"
    - "I need {title} (in|on) my calendar"
    - "new [calendar] event[,] {title}"
    - "(make|create) (an event|a calendar entry) (called|named) {title}"
    - "(schedule|put down) {title} {datetime.day}"
    - "I've got <an_event> {datetime.day}, can you (put it in|add it to) the calendar?"
    - "{title} {datetime.day}, add [it] to my calendar"
    - "I'd like to get <an_event> on the calendar {datetime.day}"
    - "(add|create|set up) (an|a new|a calendar) event {datetime}"
    - "(can|could) you put something (in|on) my calendar {datetime}?"
    - "I have something (planned|coming up) {datetime}, (make|add) a calendar entry for it"
    - "I (want|need) to add (something|an event) to my calendar"
  send_email:
    - "(email|send an email to) {first_name:_} about {subject}"
    - "(can|could) you (shoot|send) {person:_} an email with the subject {subject}?"
    - "I need to (send|get out) an email (about|regarding) {subject}"
    - "email my (boss|sister|landlord|accountant), subject {subject}, and say {body}"
    - "(send|write) [an] email to {to}[ please]"
    - "I'd like to (email|send a quick email to) {to}"
    - "email {to} (and say|saying) {body}"
    - "(can|could) you (drop|send) {to} an email that says {body}"
    - "(new email|start an email for me|help me send an email)"
  create_contact:
    - "(add {first_name} to|save {first_name} in) my contacts"
    - "(save|store) {phone_number} (as|under) {first_name}"
    - "(can|could) you (make|create) a contact for {first_name} with the number {phone_number}?"
    - "new contact[,] {first_name}, email {email}"
    - "I (need|want) (Mr.|Mrs.|Dr.) {last_name} in my contacts[, phone {phone_number}]"
    - "(put this number in|add this number to) my contacts(,|:) {phone_number}"
    - "(I'd like to|I need to|let's) add (a new contact|someone to my contacts)"
  show_map:
    - "(can|could) you (find|look up) (a place|an address) on the map for me?"
    - "I (want|need) to see where (something|a place) is on the map"
    - "(show me|pull up) a (location|place) on (the|a) map"
answers:
  - "{value}"
  - "{value}"
  - "{value}"
  - "it's {value}"
  - "oh, {value}"
  - "{value}, please"
  - "sorry, {value}"
  - "(um|uh), {value}"
  - "that would be {value}"
  - "(yeah|right), {value}, thanks"
rules:
  an_event: "(a {counted:title}|{uncounted:title})"
values:
  counted: [dentist appointment, team meeting, budget review, piano lesson, car inspection, family dinner]
  uncounted: ["lunch with {first_name}", soccer practice, book club, choir rehearsal, physical therapy]
  to: ["{email}"]
  title:
    - dentist appointment
    - "lunch with {first_name}"
    - team meeting
    - soccer practice
    - parent-teacher conference
    - book club
    - "coffee with {first_name}"
    - yoga class
    - budget review
    - "{first_name}'s birthday party"
    - piano lesson
    - eye exam
    - date night
    - "interview with {person}"
    - car inspection
    - choir rehearsal
    - family dinner
    - physical therapy
    - project kickoff
    - "flight to {city}"
  subject:
    - overdue rent
    - vacation plans
    - "invoice {1000..9999}"
    - parking permits
    - quarterly sales figures
    - lease renewal
    - wedding photos
    - travel expenses
    - schedule changes
    - kitchen repairs
    - concert tickets
    - insurance paperwork
    - volunteer shifts
    - "hotels in {city}"
    - contract terms
  body:
    - I'll get back to you by Friday
    - thanks for all your help
    - the documents are ready to sign
    - please call me when you get a chance
    - I have a few questions before we go ahead
    - everything looks good to me
    - sorry for the slow response
    - we should talk this over next week
    - I sent the payment this morning
    - let me know what you think
  query:
    - Central Park
    - "{address}"
    - Union Station
    - "downtown {city}"
    - Heathrow Airport
    - St. Mary's Hospital
    - Pike Place Market
    - "{street}"
    - Lake Tahoe
    - "Costco in {city}"
    - Trafalgar Square
    - Luigi's Pizzeria
