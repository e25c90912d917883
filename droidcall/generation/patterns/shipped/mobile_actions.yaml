# Model-written patterns for the seven functions of Mobile Actions.
#
# An event without a clock time lacks `datetime`. "Meeting" is a title, and "event" is not. A span of
# time gives its start. A map's query keeps "nearest", as in Mobile Actions, and has no "the" or "near
# me". A name is no address, so `to` is then asked for. What an email should say is its body, and only a
# stated topic is its subject.
#
# A model declines whatever looks unfamiliar. So each function has statements, questions and fragments
# beside its commands, and the refusals begin with the same words.
most_joined: 3
rules:
  lead: "(hey|hi|ok|okay|so|right|alright|oh|um|now|listen|quick one|one more thing|before I forget|when you get a chance|real quick)[,]"
  polite: "(would you be able to|is it possible to|do me a favor and|be a dear and|see if you can|any chance you could|do you think you could|I was hoping you could|I wonder if you could|why don't you|make sure to|don't forget to|remember to|kindly|just|quickly)"
  pl: "(||||||please|can you|could you|can you please|would you|will you|I need you to|I want you to|I'd like you to|go ahead and|<lead>|<lead> (can you|could you|please)|<polite>|<polite>)"
  urge: "(I have to|I've got to|I gotta|I wanna|I should|I must|I ought to|I'd better|I'd love to|I'm trying to|I was going to|I forgot to|I still need to|need to|want to|we need to|we should|can I|could I|can we|could we|shall we|may I|let me|time to|it's time to|how about we|I think I'll)"
  wish: "(<pl>|<pl>|<pl>|<pl>|I need to|I want to|I'd like to|I would like to|let's|help me|<urge>|<urge>|<lead> <urge>)"
  want: "(I need|I want|I'd like|I would like|I'd love|I could use|I'm going to need|I'll need|we need|need|can I get|can I have|could I get|could we have|let's have|let's get|how about|give me|get me)"
  end: "(||||||||||||please|please|for me|, please|, thanks|<tail>|<tail>)"
  tail: "(, will you|, would you|, ok|, thank you|if you can|if possible|if you don't mind|real quick|when you can|as well|too|so I don't forget|while I remember)"
  stop: "(,|,|.| -|, so|and)"
  add: "(add|add|put|schedule|schedule|book|set up|create|make|plan|enter|pencil in|put in|put down|set|<note>|<note>|<note>)"
  note: "(note down|write down|write in|mark down|fit in|slot in|book in|plug in|key in|lock in|line up|arrange|organize|record|save|insert|register|reserve|fix up|sort out|block out time for|make time for|make room for|set aside time for|make an entry for)"
  put: "(add|add|put|put|get|pop|stick|throw|write|enter|slot|fit|log|note|save|place|mark|pencil|plug|include|record|insert|book|schedule|jot|squeeze|drop)"
  done: "(added|put|entered|written|saved|booked|noted|marked|)"
  make: "(create|create|make|add|schedule|set up|set|book|put in|start)"
  event: "(an event|an event|a new event|a calendar event|event|a calendar entry|an entry|something|a new entry|an item|a calendar invite|a slot|a thing)"
  cal: "(to|on|in|into) (my|my|the) (calendar|calendar|calendar|calendar|schedule|diary|agenda|planner|work calendar)"
  ever: "(||<when>|<when>|[for] {datetime.day})"
  addit: "<pl> (<put> (it|that|this) <cal>|(add|book|schedule|save|note|log) (it|that)|(put|pencil|write) (it|that) (in|down)|get (it|that) <cal>)"
  called: "(called|named|titled|for|for)"
  it: "({title}|{title}|{title}|(a|a|my|my|the|our) {plan:title}|(a|a|the) {meeting:title})"
  when: "({datetime}|{datetime}|{datetime}|for {datetime}|for {datetime}|<span>)"
  span: "({datetime.day} {span:datetime.clock}|{span:datetime.clock} {datetime.day})"
  long: "(for {duration:_}|for {duration:_}|lasting {duration:_})"
  folks: "({person:_}|{person:_}|{first_name:_} and {first_name:_}|my {relative:_}|my team|{first_name:_}, {first_name:_} and {first_name:_})"
  spot: "(at {venue:_}|in {room:_})"
  extra: "(|||||||<long>|with <folks>|<spot>)"
  near: "(near me|nearby|near here|around here|round here|near by|close by|close to me|in the area|in my area|around me|near my location|in town)"
  nearest: "(the {closest:query}|the {closest:query}|{closest:query}|(a nearby|a local|the local) ({spot:query}|{chain:query}))"
  good: "(|||good|decent|nice)"
  best: "(the best|the best|a good|a nice|the most popular|a highly rated|a great|the top)"
  to: "({place:query}|{place:query}|the {landmark:query}|the {spot:query}|a {spot:query}|<nearest>|<nearest>)"
  way: "(directions|directions|driving directions|the directions|walking directions|a route|the route|the way|the (best|fastest|quickest|shortest) (way|route))"
  by: "(||||||||from here|by car|on foot|by bus|by bike|right now|avoiding (tolls|highways|traffic))"
  maps: "(the map|a map|maps|the maps app|my map|navigation|the GPS)"
  somewhere: "(a place|somewhere|something|a location|an address|a spot|a destination|this place|someplace|where I'm going)"
  mail: "(an email|an email|an email|a mail|email|an e-mail|a new email|a quick email|a short email|another email|an email message)"
  send: "(send|send|send|send|write|compose|draft|shoot|start|create|<pen>|<pen>)"
  pen: "(send off|send out|send over|write up|type up|type|put together|prepare|begin|make|do|get|dash off|shoot off|knock out|whip up|set up|open|dictate|fire off|pop|drop)"
  whom: "(<who>|<who>|{to})"
  topic: "(about|about|about|regarding|concerning|re|re:|on the subject of|to ask about|asking about|with the subject) {subject}"
  gist: "(||<topic>|<topic>|<saying> {body})"
  who: "({person:_}|{first_name:_}|my {relative:_}|{parent:_}|the {office:_})"
  saying: "(saying|saying that|that says|and say|to say|and tell them|telling them|and let them know)"
  about: "(about|about|regarding|with the subject|with subject|titled|subject)"
  book: "(to|to|in|into) (contacts|my (contacts|contacts|contacts|address book|phone book|contact list|phone))"
  save: "(add|add|add|save|save|store|put|enter|get|keep|pop|stick|file|record|register|input|program)"
  card: "(a contact|a new contact|a new contact|new contact|a contact card|another contact|a contact entry|an address book entry)"
  new: "(create|add|make|save|set up|start|enter|store|put in|open)"
  given: "({first_name}|{first_name}|{first_name}|{first_name}|my (friend|neighbor|coworker|colleague|cousin|plumber|dentist|new boss) {first_name})"
  their: "(his|her|their|the)"
  reach: "(<detail>|<detail>|<their> <number> is {phone_number}|<their> email is {email}|(on|at|with) {phone_number}|(at|with) {email})"
  keep: "<pl> (<save> (him|her|them|it|that) <book>|(save|add|store) (him|her|them|it|that)|<new> <card>)"
  full: "{first_name} {last_name}"
  number: "(number|phone number|phone|mobile|cell|cell number)"
  detail: "(<number> {phone_number}|{phone_number}|email {email}|<number> {phone_number} [and] email {email}|email [address] {email} and <number> {phone_number})"
  torch: "[the|my] (flashlight|flashlight|torch|flash light|phone light|phone's light)"
  wifi: "(wifi|Wi-Fi|wi-fi|WiFi|wireless)"
functions:
  create_calendar_event:
    - weight: 3
      sentences:
        - "<wish> <add> <it> <when> <extra> <end>"
        - "<wish> <add> {title} <when> <extra>"
        - "<wish> (add|put) ({title}|{title}|my {activity:title}) <cal> <when> <end>"
        - "<wish> (add|put|enter) ({title}|{title}|my {activity:title}) <when> <cal>"
        - "<wish> <make> <event> <called> {title} <when> <extra>"
        - "<wish> (schedule|set up|book|create|make|arrange|plan|add) [a] {meeting:title} <when> <extra>"
        - "<wish> <make> <event> <when> <called> {title}"
    - "{title} <when>"
    - "{datetime}[,] {title}"
    - "{datetime}[,] <wish> <add> <it> [<cal>]"
    - "<wish> <make> <event> (called|named|titled) \"{title}\" <when>"
    - "<wish> <add> '{title}' [<cal>] <when>"
    - "(I have|I've got|there is|there's|we have|I'm going to|I'm having) ({title}|a {activity:title}) {datetime}[(,|.) <pl> (add|put) (it|that) <cal>]"
    - "I (have to|need to|am going to|want to|plan to|must) {errand:title} {datetime}[(,|.) <pl> (add|put) (it|that) <cal>]"
    - "<wish> <make> (<event>|an appointment|time) to {errand:title} <when>"
    - "<wish> <make> (<event>|an appointment) <when> to {errand:title}"
    - "I (need|want|would like) (a {activity:title}|a {meeting:title}|an event for {title}) <when> <extra>"
    - "(block|block off|block out|reserve|hold|mark|save) {datetime} for <it>"
    - "(put|mark|have) me down for {title} <when>"
    - "(new event|new calendar entry|calendar|add to calendar|add to my calendar|event)[:|,] {title} <when>"
    - "<wish> <add> <it> for {datetime.day}[,] [starting] at {datetime.clock} <extra>"
    - "<wish> <make> <event> {datetime.day} <called> {title} at {datetime.clock}"
    - "<wish> <add> <it> at {datetime.clock} (with <folks>|<spot>|<cal>) {datetime.day}"
    - "<wish> (schedule|set up|book|add|create) a {datetime.clock} {meeting:title} [for] {datetime.day}"
    - "<wish> (schedule|set up|book|add|create) a (30 minute|one hour|2 hour|15 minute|half hour) {meeting:title} <when>"
    - "<wish> <make> <event> <when>(.|,) [and] (call it|name it|title it|it's for|the title is) {title}"
    - "<wish> <add> <it> <when> and (invite|include|add) <folks>"
    - "(my|the) {activity:title} is {datetime}[,] <pl> (add|put) it <cal>"
    - "<wish> (make|create|add|set up|schedule) a {activity:title} event <when> <extra>"
    # With or without a time.
    - weight: 2
      sentences:
        - "<wish> <put> <it> (<cal> <ever>|<ever> <cal>) <end>"
        - "<want> <it> (<done> <cal> <ever>|<ever> <done> <cal>|(scheduled|booked|set up|planned|arranged|pencilled in|put in) <ever>)"
        - "(I have|I've got|there's|we have|we've got|we're having|got|I've booked|I signed up for|I'm doing|don't let me miss) <it> [coming up] [{datetime}] <stop> <addit>"
        - "<wish> <note> <it> <ever> <end>"
    - "{title} [{datetime}] (needs to|has to|should|ought to|must|can) (go|be|be added|be put|get) <cal>"
    - "{title} (goes|belongs|is missing from my calendar, put it|isn't in my calendar yet, add it) <cal> <ever>"
    - "(my|the) (calendar|schedule|diary|agenda) (should (have|show|say|include)|is missing|could use|has to have|needs an entry for) <it> <ever>"
    - "(would|do) you mind (adding|putting|scheduling|booking|entering) <it> [<cal>] <ever>"
    - "<wish> (get|have) <it> (scheduled|booked|booked in|set up|planned|sorted|arranged|written down|in the diary) <ever>"
    - "<wish> (pencil|book|slot|fit|write|put|work|squeeze|lock) <it> in <ever> <end>"
    - "<wish> (put|write|note|mark|jot) <it> down <ever> [<cal>]"
    - "<wish> (update|mark|fill in) my (calendar|schedule|diary) (with|for) <it> <ever>"
    - "<wish> (add|put|enter|save) <cal>[:|,] <it> <ever>"
    - "(book|put|sign|pencil|count) me (in|down|up) for <it> <ever>"
    - "<wish> (block|block off|block out|reserve|set aside|save|keep|find|make) (time|some time|a slot|an hour|the date) for <it> <ever>"
    - "({title}|{title} {datetime}|{title} is {datetime}|{title} is coming up) <stop> <addit>"
    - "({title} <ever> <cal>|<cal>[,] {title} <ever>|{title} {datetime.day}) <end>"
    - "(new|another) (event|calendar event|calendar entry|entry|calendar item) (<called> {title} <ever>|<ever>) <end>"
    - "I'm (planning|hosting|organizing|setting up|booking|scheduling) <it> <ever>"
    # No clock time, or no title.
    - "<wish> <put> <event> (<cal> <ever>|<ever> <cal>) <end>"
    - "<want> (an event|a new event|a calendar event|a calendar entry|something <cal>) [(added|set up|created)] <ever>"
    - "(I have|I've got|there's) (something|a thing|an event|plans) [on|happening|coming up] [{datetime}] <stop> <addit>"
    - "(I have|I've got|there's) (something|an event|a new entry) to (add|put|go) <cal> <ever>"
    - "<wish> (schedule|book|plan|pencil in|arrange) something <ever> <end>"
    - weight: 2
      sentences:
        - "<wish> <add> <it> [<cal>] <end>"
        - "<wish> (schedule|set up|book|create|make|arrange|plan) [a] {meeting:title} <end>"
        - "<wish> <add> <it> [<cal>] (|for) {datetime.day} [morning|afternoon|evening|night]"
        - "<wish> <make> <event> [<cal>] <when> <end>"
    - "<wish> <make> <event> [<cal>] <end>"
    - "<wish> (block|block off|block out|reserve|hold|keep) [time] {datetime} [(on|in) my calendar]"
    - "<wish> <make> <event> <called> {title} [{vague:_}]"
    - "<wish> <add> <it> {vague:_}"
    - "<wish> <add> <it> {datetime.day} (after|before) (lunch|work|my {activity:_})"
    - "I (need|want|would like) a {meeting:title} [{vague:_}]"
    - "<wish> <make> (<event>|an appointment) to {errand:title} [{vague:_}]"
  show_map:
    - weight: 5
      sentences:
        - "<pl> (give me|get me|get|show me|find|find me|pull up|look up|tell me) <way> to <to> <by>"
        - "(how do I|how can I|how would I|what's the best way to|what is the (fastest|quickest) way to|tell me how to|how to) get to <to> <by>"
        - "<wish> (find|find|locate|search for|look for|look up) (<nearest>|<nearest>|a <good> {spot_in:query}|a <good> {spot:query} <near>|{spots:query} <near>)"
        - "(where is|where's) (<to>|<to>|<to> located|a {spot:query} <near>)"
    - weight: 3
      sentences:
        - "(directions|driving directions|route|best route|fastest route|shortest way|navigation) to <to> <by> <end>"
        - "(I need|I want|I'd like|can I get|can I have|what are|what's) <way> to <to> <by>"
        - "<pl> (navigate|take me|get me|guide me|direct me|route me|lead me|drive me) to <to> <end>"
        - "<pl> (show|show me|list|give me|find me|tell me) [some|all the|the|the best|good] {spots:query} [<near>]"
        - "(are there [any] <good> {spots:query}|is there a <good> {spot:query}|is there a {chain:query}) <near>"
        - "<pl> (show|show me|find|pull up|locate|display|open) <to> on (the|a) map"
    - "(what|which) {spots:query} are <near>"
    - "what (are some <good> {spots:query} <near>|is <nearest>)"
    - "({spots:query}|{spot:query}|{chain:query}) <near>"
    - "<nearest> <end>"
    - "(what's|what is|where is|find|show me|recommend|suggest|tell me) <best> ({spot_in:query}|{spot:query} <near>)"
    - "(what are|where are|which are|recommend|suggest|show|list) [some|the|some good|the best] ({spots_in:query}|{spots:query} <near>)"
    - "(is there (a|any) ({spot_in:query}|{spot:query} <near>)|are there any {spots_in:query}|any <good> {spots:query} <near>)"
    - "(where can I (get|find|buy|eat)|what's a good place for|who sells|where should I go for) {goods_in:query}"
    - "(I'm looking for|I need|I am trying to find|I want|I need to find) (a <good> {spot:query}|<nearest>|{spots:query}) <near>"
    - "where can I (find|get to) (a <good> {spot:query}|{spots:query}|<to>) [<near>]"
    - "where can I (get|buy|find) [some] {goods:query} [<near>]"
    - "(I want|I'm in the mood for|I need) [some] {goods:query}(,|.) (what's|what is|find something) <near>"
    - "<pl> (show me|tell me|find out) where <to> is"
    - "(map of|a map of|map|show me a map of|open a map of|open maps and search for) {place:query}"
    - "(I need|I want|I have|I'm trying) to (get|go|drive|walk) to <to>[(,|.) (how do I get there|show me the way|which way is it)]"
    - "(which way is|what's the location of|what is the address of|which road do I take to|what route should I take to) <to>"
    - "<want> (<way> to <to>|a map of {place:query}|<to> on <maps>) <end>"
    - "<wish> (see|check|find out|know|look at) (where <to> is|how to get to <to>|<to> on <maps>)"
    - "(whereabouts is|do you know where to find|any idea where I can find|point me to|help me get to|I can't find|I'm lost, where is|map out a route to) <to>"
    - "(I'm|we're) (heading|going|driving|off|on the way) to <to> <stop> (show me the way|pull up the map|get me directions|map it|where is it)"
    # No place.
    - weight: 3
      sentences:
        - "<wish> (show|find|look up|pull up|bring up|search for|locate|see|check|put|look for) <somewhere> (on|in) <maps> <end>"
        - "<wish> (open|open up|pull up|bring up|launch|start|see|look at|use|search|check|view) <maps> <end>"
        - "(<want>|<pl> (get|find|show me|look up|pull up)) (directions|some directions|a route|a map|driving directions|help finding <somewhere>) <end>"
    - "<pl> (give me directions|start navigation|show me on the map|find it on the map|navigate|map it|show me the way|take me there)"
    - "<wish> (find|get to|navigate to|get directions to|locate|look up where to find) (a place|somewhere|an address|a location|someplace)"
    - "(how do I get there|where is (it|that|this place) [on the map]|which way do I go|I'm lost[, show me <maps>]|(map|maps|directions|map search) [please]|<pl> show me (<maps>|<somewhere> on <maps>))"
  send_email:
    - weight: 2
      sentences:
        - "<wish> <send> <mail> to {to} <about> {subject} <saying> {body}"
        - "<wish> email {to} (about|regarding) {subject} [<saying> {body}]"
        - "<wish> <send> <mail> to <who> <about> {subject}"
        - "<wish> <send> <mail> to <who> <saying> {body}"
        - "<wish> <send> <mail> to <who> <end>"
    - "<wish> <send> <mail> to {to} <about> {subject}"
    - "(email|mail|write to|message) {to}(,|:) subject[:] {subject}(,|.) (body|message|text)[:] {body}"
    - "<wish> (send|write) {to} <mail> <about> \"{subject}\" [<saying> \"{body}\"]"
    - "<wish> <send> <mail> to {person:_} at {to} <about> {subject}"
    - "<wish> (email|<send> <mail> to) {to} [<saying> {body}]"
    - "<wish> email <who> [(about|regarding) {subject}]"
    - "<wish> email <who> (that|<saying>|and ask|) {body}"
    - "<wish> (send|write) <who> <mail> [(about|regarding) {subject}|<saying> {body}]"
    - "<wish> <send> <mail> [(about|regarding) {subject}] <end>"
    - "<wish> <send> <mail> (about|regarding) {subject} to (<who>|{to})"
    - weight: 3
      sentences:
        - "<wish> <send> <mail> (to|to|for|over to|out to|off to) <whom> <gist> <end>"
        - "<wish> (send|write|shoot|drop|get|ping|pop|flick) <whom> (<mail>|<mail>|a (line|note|message) (by|via|over) email) <gist> <end>"
        - "<wish> (email|e-mail|mail) <whom> <gist> <end>"
    - weight: 2
      sentences:
        - "<want> <mail> (sent|written|drafted|going out|to go|to go out|started|) to <whom> <gist>"
        - "<wish> (contact|reach|reach out to|write to|message|get in touch with|follow up with|get hold of) <whom> (by|via|over|through) email <gist>"
        - "(new email|email|new mail|quick email|an email|mail) (to|for) <whom>[,] <gist> <end>"
        - "<wish> <send> <mail> [to (someone|somebody)] <gist> <end>"
    - "<wish> (let <who> know|tell <who>) (by email [that] {body}|(by|in an|via) email about {subject}|about {subject} (by|over) email)"
    - "<whom> (needs|should get|is waiting for|is expecting|has to get|is owed|asked for) <mail> [from me] [<topic>]"
    - "<mail> (needs to|has to|should|must) (go|go out|be sent) [to <whom>] [<topic>]"
    - "(I have|I've got|there's) <mail> (to (send|write)|I need to (send|write)) [to <whom>] [<topic>]"
    - "I (promised|never sent|haven't sent|still owe|meant to send) <who> <mail> [<topic>]"
    - "(would|do) you mind (emailing|sending <mail> to|writing <mail> to) <whom> <gist>"
    - "<wish> (get|have) <mail> (started|ready|written|drafted|sent|out) [(to|for) <whom>] [<topic>]"
    - "(new email|email|compose email|new mail|email time|<want> <mail>) [<topic>] <end>"
    - "<wish> (email|mail) (someone|somebody) <gist>"
  create_contact:
    - weight: 2
      sentences:
        - "<wish> <save> <full> <book>[(,| with) <detail>]"
        - "<wish> (create|add|make|save) a [new] contact (for|named|called) <full>[(,| with) <detail>]"
    - "(new contact|add contact|save contact|contact)[:|,] <full>[,] [<detail>]"
    - "<wish> <save> <full>[,] <detail>[,] [<book>|as a contact]"
    - "<wish> (save|store) ({phone_number}|{email}) (as|under|for) <full>"
    - "<full>'s (<number> is {phone_number}|email is {email})(,|.) <pl> (save|add) (it|them) [<book>]"
    - "I (just met|have a new colleague,|need a contact for) <full>(,|.) (save|add) (the contact|them)[(,| with) <detail>]"
    - "(<full>|<full>[,] <detail>[,]) (needs to|should|has to) (go|be|be added|be saved) <book>"
    - "(<want> <card> for|I just met|this is|I ran into) <full>[(,|.) <reach>] <stop> <keep>"
    # No last name, or no name.
    - weight: 3
      sentences:
        - "<wish> <save> <given> (<book>|<book>|as a [new] contact) [[,] <reach>] <end>"
        - "<wish> <new> <card> (for <given>|for <given>|(named|called|under) {first_name}) [[,] <reach>] <end>"
        - "<wish> (save|add|store|keep|put in) {first_name}'s ((number|details|contact|info|contact details) [<book>]|<number>[,] {phone_number} [<book>]|email[,] {email} [<book>])"
    - weight: 2
      sentences:
        - "<wish> <new> <card> [(with|for) <detail>] <end>"
        - "<wish> (save|store|add|put) ({phone_number}|{email}|this number) [<book>] (as|under|for) {first_name}"
        - "(new contact|add contact|save contact|contact card|another contact)[[:|,] {first_name} [[,] <reach>]] <end>"
        - "(I just met|I met|I ran into|this is|I have a new (friend|colleague|client|neighbor),|there's someone called) {first_name} [[,] <reach>] <stop> <keep>"
        - "<wish> (save|add|store) <given>[,] <reach>"
    - "<given> (needs to|should|has to|ought to|can) (go|be|be added|be saved) <book> [[,] <reach>]"
    - "<given> (isn't in my (contacts|phone) [yet]|gave me <their> number|is new here) <stop> <keep>"
    - "{first_name}'s (<number> is {phone_number}|email is {email}) <stop> <keep>"
    - "<want> (<given> (added|saved|put|stored|) <book>|<card> [made|set up] [for <given>]) [[,] <reach>]"
    - "(I have|I've got|there's|here's) (<card>|someone|a new number) [(to|for you to) (add|save|put in)] [<book>][[:|,] {first_name}] [[,] <reach>]"
    - "(would|do) you mind (adding|saving|putting) <given> <book> [[,] <reach>]"
    - "<wish> <save> (someone|somebody|a person|someone new|a friend|my {relative:_}|a new number) <book> <end>"
    - "my (contacts|address book|phone book) (should have|could use|should include) <given> [[,] <reach>]"
    - "<wish> (save|add) (this email|a new email|an email|email|an email address|a number|this number|{phone_number}|{email}) (<book>|as a [new] contact)"
  turn_on_flashlight:
    - "<pl> ((turn|switch|put|flip) on <torch>|(turn|switch|put|flip) <torch> on) <end>"
    - "<pl> (activate|enable|start|light|fire up|open) <torch>"
    - "(flashlight|torch) (on|on|please)"
    - "(I need|give me|I could use) (<torch>|a flashlight|some light from my phone)"
    - "(it's [too|so|pitch] dark [in here|out here]|I can't see [a thing|anything]|the power is out)(,|.) (<torch> on|turn on <torch>|I need <torch>|give me some light)"
  turn_off_flashlight:
    - "<pl> ((turn|switch|shut) off <torch>|(turn|switch|shut) <torch> off) <end>"
    - "<pl> (deactivate|disable|stop|kill|cut|put out|close) <torch>"
    - "(flashlight|torch) (off|off|out)"
    - "(I'm done with|I don't need|that's enough of|no more) <torch> [now|anymore]"
    - "(<torch> is still on|I left <torch> on|found it)(,|.) (turn it off|switch <torch> off|kill <torch>)"
  open_wifi_settings:
    - "<wish> (open|open up|pull up|bring up|go to|show|launch|see) [the|my] <wifi> (settings|settings|options|menu|setup|networks) <end>"
    - "(take me to|show me|get me to|where are) [the|my] <wifi> settings"
    - "<wifi> settings <end>"
    - "(I need to|I want to|help me|let me) (connect to|join|change|switch|pick|choose) (a|the|another|a different|the hotel's|the guest) <wifi> [network]"
    - "(my|the) (<wifi>|internet|connection) (keeps dropping|is down|is slow|isn't working)(,|.) (open|show me|take me to|let me see) the [<wifi>|network] settings"
decline:
  - "<wish> (cancel|delete|remove|erase|drop|call off) (my|the) ({activity:_}|{meeting:_}) [{day}] [from my calendar]"
  - "<wish> (remove|delete|erase|clear|take|strike) [the|my] [event called|event] {title:_} [{day}] (from|off|off of) (my|the) (calendar|schedule) [{day}]"
  - "(I'm not going to|I won't make|I can't go to|I no longer have|forget about) [the|my] {title:_} [{day}]"
  - "<pl> (find|look for|search for|get me the details of|tell me about|remind me when I have) (my|the|my next|my last) {title:_} [{day}]"
  - "<wish> (sync|share|print|export|open|clear) my (calendar|schedule|contacts) [with {first_name}]"
  - "(do I have|is there) (time|free time|an opening|room) [{day}] (for|to fit in) a {activity:_}"
  - "<pl> (tell|ask|ping) <who> [that] {body}"
  - "<wish> (move|reschedule|push|shift|change|postpone) (my|the) ({activity:_}|{meeting:_}) to ({time}|{clock}|{day})"
  - "<wish> (change|update|rename|edit|extend|shorten) (my|the) [{day}] {title:_} [to be {duration} long|to <spot>]"
  - "(when is|what time is|where is|who is coming to|how long is|who organized|when was) (my|my next|my last) {activity:_} [{day}]"
  - "(do I have|is there|have I got) (anything|any meetings|any events|a {activity:_}|plans) [scheduled|planned|on my calendar] ({day}|{time}|{vague})"
  - "(what's|what is|what do I have) (on my calendar|on my schedule|planned|happening|scheduled) [for] ({day}|{vague})"
  - "<pl> (show me|list|find|tell me about|check|read|look up) (my|all my) (events|meetings|appointments|schedule|calendar) [{day}|{vague}|with {person}]"
  - "(am I|is {person}|is my {relative}) (free|busy|available) ({time}|{day}|{vague})"
  - "<wish> (add|invite) <folks> to (my|the) {activity:_} [{day}]"
  - "<wish> (accept|decline|clear) (the invitation to the {activity:_}|my calendar {day}|all my meetings {day})"
  - "who is ({person}'s|my) (manager|boss|assistant)"
  - "(do I have|did I get|are there|check for) any [new|unread] (emails|mail) [from <who>] [today]"
  - "<pl> (read|open|check|delete|show|find|archive) (my inbox|my email|my [latest|last] email from <who>|the email about {subject})"
  - "<wish> (text|message|send a text to|send a message to|send an SMS to|WhatsApp) <who> [(that|<saying>) {body}]"
  - "<wish> (call|ring|phone|dial|video call) (<who>|{phone_number})"
  - "(what is|what's|find|tell me|look up) {person}'s (email|email address|number|phone number|address)"
  - "<wish> (delete|remove|block) {person} [from my contacts]"
  - "(how is|how's|what's|is there [any|much]|check [the]) traffic [like] (to|on the way to|near|in|around) ({place}|the {spot}) [{day}|right now]"
  - "are there any (accidents|delays|road closures|road works) (on {street}|on the way to {place}|near me)"
  - "<pl> (turn|switch) (on|off) (the lights|the {room} light[s]|the lamp|the lights in the {room}|the TV|the fan)"
  - "<pl> (turn|switch) (the lights|the {room} light[s]|the lamp) (on|off|up|down)"
  - "<pl> (turn (on|off)|enable|disable|open) (bluetooth|airplane mode|do not disturb|dark mode|the camera|the display settings|the sound settings)"
  - "what (is|will be) the weather [like] [in {city}|at my {activity:_}] [{day}]"
  - "(what time does|when does) (the {spot}|{chain}) (open|close) [{day}]"
  - "<wish> (book|reserve|get) (a table at {venue}|a taxi to {place}|a flight to {city}|a train ticket to {city}|a hotel in {city}) [{time}]"
  - "(my|the) {activity:_} [{day}] (needs to|has to|should) (be (moved|cancelled|deleted)|come off my calendar)"
  - "<want> ((my|the) {activity:_} (cancelled|moved|removed|taken off my calendar)|a text sent to <who>|a taxi|some music|a recipe|the news)"
  - "(would|do) you mind (calling <who>|texting <who>|cancelling my {activity:_}|reading my email|checking my calendar|playing a song)"
  - "<wish> <put> {goods} (on|to) my (shopping|grocery) list <end>"
  - "<wish> (play some music|take a photo|order {goods}|check the weather|hear a joke|turn the volume up|check my balance) <end>"
unserved:
  without: [calendar, email, maps, flashlight, wifi, contacts, reminders, alarms]
values:
  title:
    - "{activity}"
    - "{activity}"
    - "{activity}"
    - "{Activity}"
    - "{Activity}"
    - "{meeting}"
    - "{social} with {company_of}"
    - "{social} with {company_of}"
    - "{social} at {venue}"
    - "{first_name}'s {occasion}"
    - "{word} (review|class|workshop|training|session|party|club|practice|event planning)"
    - "{company} (call|demo|interview|visit|pitch)"
    - "{thing} {doing}"
    - "{thing} {doing}"
  plan: ["{activity}", "{activity}", "{thing} {doing}"]
  thing: [guitar, chess, garden, kitchen, furnace, bike, visa, mortgage, insurance, pension, puppy, ballet, chemistry,
    history, salsa, fence, window, carpet, laptop, sofa, hockey, rugby, karate, museum, library, charity, school, office,
    product, website, payroll, lease, blood, hearing, skin, tyre, gutter, piano, camping, ski, "{word}", "{word}"]
  doing: [lesson, class, practice, repair, delivery, pickup, fitting, cleaning, check, test, renewal, consultation, tour, trip,
    match, tryouts, rehearsal, seminar, briefing, launch, deadline, audit, installation, fundraiser, meetup, night, viewing]
  activity: [dentist appointment, doctor's appointment, haircut, yoga, yoga class, workout, gym, piano lesson,
    soccer practice, team meeting, staff meeting, budget review, oil change, vet appointment, book club,
    movie night, game night, date night, birthday party, conference call, job interview, lunch, dinner,
    brunch, breakfast, coffee break, study group, car service, eye exam, massage, therapy session, swim
    lesson, parent teacher conference, board meeting, happy hour, sales presentation, grocery shopping,
    choir rehearsal, tennis, golf, bowling, hike, picnic, barbecue, baby shower, wedding rehearsal, nail
    appointment, tax appointment, project kickoff, standup, one on one, code review, dance recital, basketball
    game, football game, concert, church, bible study, flight, school pickup, dog walk, morning run, pilates,
    spin class, physio, checkup, flu shot, open house, house viewing, webinar, training, lecture, exam,
    volunteering, karaoke, poker night, laundry, nap, fishing trip, lunch date, family dinner, pizza party,
    appointment, meeting, driving lesson, plumber visit, orientation, performance review, art class]
  Activity: [Dentist, Team Lunch, Weekly Sync, Spanish Class, Trivia Night, Sprint Planning, Q3 Review, Family
    Reunion, Gym Time, Town Hall, Client Call, Beach Day, Pottery, Marketing Meeting, Holiday Party, Bake
    Sale, Band Practice, Quiz Night, Farewell Drinks, Design Review, Car Wash, Science Fair, Wine Tasting,
    PTA meeting, HR training, Zumba, Focus Time, Lunch and Learn, Doctor Visit, Girls Night]
  meeting: [meeting, meeting, "meeting with {company_of}", "meeting with {company_of}", "meeting with {company_of}",
    "call with {company_of}", "appointment with Dr. {last_name}", "{social} with {company_of}", "lunch meeting",
    "(team|staff|sales|project|planning|budget|status) meeting", "(doctor|dentist|hair|vet) appointment"]
  social: [lunch, lunch, dinner, dinner, coffee, drinks, breakfast, brunch, tennis, golf, movie, shopping, date, walk,
    catch-up, interview, study session, phone call, chat, Lunch, Dinner, Coffee]
  company_of: ["{first_name}", "{first_name}", "{person}", "{first_name} and {first_name}", "my {relative}", "{parent}",
    "the {office}", "my team", "{first_name}, {first_name}, and {first_name}"]
  occasion: [birthday, birthday party, wedding, graduation, recital, game, party, baby shower, retirement party, visit]
  errand: ["pick up {first_name} [from (school|the airport|practice)]", "go to the {spot}", "meet {company_of}",
    "meet with {company_of}", "(call|visit|see) {company_of}", "take the (dog|cat) to the vet", "get (a haircut|groceries|my car washed)",
    "go (shopping|running|swimming|fishing|bowling|to the movies)", "(clean|paint) the {room}", "mow the lawn", "pay the (rent|bills)",
    "work out", "have {social} with {company_of}", "play (tennis|golf|cards) [with {first_name}]", "walk the dog", "study for the exam",
    "drop off the (car|keys|dry cleaning)", "watch the game"]
  vague: [next week, this week, this weekend, next weekend, next month, sometime soon, later, later this week]
  relative: [mom, dad, sister, brother, wife, husband, boss, manager, friend, aunt, uncle, son, daughter, coworker,
    neighbor, cousin, teacher, landlord, accountant, family, parents, supervisor]
  parent: [mom, dad, Mom, Dad, grandma, grandpa]
  office: [team, sales team, client, contractor, landlord, school, bank, new hires, designers]
  room: [kitchen, bedroom, living room, bathroom, garage, hall, office, conference room, break room, basement]
  venue: ["{chain}", "{last_name}'s", "the {spot}", "{last_name} (Park|Hall|Cafe|Grill)", "my house", "the office"]
  spot: [gas station, pharmacy, coffee shop, grocery store, supermarket, bank, ATM, hospital, library, post office,
    train station, bus stop, airport, mall, park, beach, gym, hotel, restaurant, bar, pub, bakery, bookstore,
    hardware store, car wash, dentist, urgent care, movie theater, zoo, museum, stadium, subway station, parking
    garage, dry cleaner, pet store, florist, liquor store, barber, playground, police station, church, high school,
    shoe store, clothing store, mechanic, charging station, farmers market, convention center, pizza place, diner,
    "{cuisine} restaurant", "{cuisine} restaurant", "{cuisine} place", "{word} (shop|store)"]
  spots: [restaurants, restaurants, bars, pubs, shops, stores, hotels, cafes, coffee shops, gas stations, parks, banks,
    pharmacies, museums, supermarkets, shopping centers, gyms, bakeries, places to eat, clothing stores, bookstores,
    hiking trails, tourist attractions, "{cuisine} restaurants", "{cuisine} restaurants", "{cuisine} food",
    "{word} (shops|stores)"]
  closest: ["(nearest|nearest|closest) ({spot}|{spot}|{spot}|{chain})"]
  area: ["in {town}", "in {town}", "in {city}", "(near|on|around) {street}", "near the {spot}", downtown]
  spot_in: ["{spot} {area}", "{spot} {area}", "(place to eat|place|shop|store) {area}", "(shop|store|place) that sells {goods}"]
  spots_in: ["{spots} {area}"]
  goods_in: ["{goods} {area}"]
  cuisine: [Italian, Mexican, Chinese, Thai, Indian, Japanese, Greek, Korean, vegan, seafood, sushi, burger, fast food,
    barbecue, Vietnamese, French, curry, noodle, italian, mexican, chinese, steak]
  goods: [coffee, pizza, sushi, gas, ice cream, groceries, tacos, flowers, breakfast, "{cuisine} food", batteries, beer]
  chain: [Starbucks, Walmart, Target, McDonald's, Costco, IKEA, Home Depot, Walgreens, CVS, Taco Bell, Subway, Whole Foods,
    Best Buy, Olive Garden, Tesco, Aldi, Chipotle, Burger King, Trader Joe's, Shell station, Apple Store, Chase bank]
  landmark: ["{last_name} (Museum|Bridge|Center|Arena|Library|Hotel|Theater|Building|Memorial)",
    "{city} (airport|Zoo|mall|train station|Aquarium|Convention Center|public library)", "{spot} (in {city}|on {street})",
    Eiffel Tower, Grand Canyon, Golden Gate Bridge, Empire State Building, Space Needle, British Museum]
  place: ["{city}", "{city}", "{town}", "{town}", "{town}, {state}", "downtown [{town}]", "{address}", "{address}[,] {city}", "{street}",
    "{chain}", "{chain} (on {street}|in {town})", "{last_name} (Park|Beach|Stadium|University|High School|Square|Lake|Field)",
    "{last_name}'s (Diner|Pizza|Bakery|Garage)", "{company}", "{first_name}'s house", "(Lake|Mount|Fort) {last_name}"]
  town: [Chicago, Boston, Denver, Seattle, Miami, Atlanta, Dallas, Houston, Phoenix, Portland, Orlando, Nashville, New York,
    Los Angeles, San Diego, San Francisco, Las Vegas, St. Louis, London, Leeds, Glasgow, Toronto, Sydney, Paris, Berlin, Lisbon]
  state: [Texas, Ohio, Florida, Oregon, Maine, Georgia, CA, NY, TX, North Carolina]
  subject: ["[the] {activity}", "{Activity}", "the {word} (report|project|plan|order|contract|invoice)", "{word} {word}",
    "(tomorrow's|today's|Friday's|next week's) {activity}", "my (leave|order|application|trip|rent|resignation)",
    "[the|our|my] {thing} {doing}", "[the|our|my] [new|late|missing|updated|final] {thing} (bill|quote|schedule|photos|plans|payment|form|keys)",
    "[the] (budget|rent|invoice|contract|agenda|deposit|report|proposal|timesheet|parking|travel dates|meeting notes)",
    "(Invoice|Order|Ticket) {2..999:_}", "Running late", "Thank you", "Quick question", "the weather", "weekend plans", "Update"]
  body: ["I (will be|am|might be) (late|there soon|out sick|working from home|on my way|{duration} late) [today]",
    "(the|our) {activity} is (cancelled|confirmed|moved to {day}|at {clock})", "I (can't|can|won't) (make it|come|attend) [{day}]",
    "(thanks|thank you) for (the {word}|your help|dinner|coming)", "please (send|sign|review|bring) the {word} [(report|form|file)]",
    "(see you|let's meet|call me) (at {clock}|{day}|soon)", "happy birthday", "we need to talk about the {word}",
    "(are you|is {first_name}) (free|coming) {day}", "I (miss|love) you", "{sentence}", "{sentence}"]
  to: ["{email}"]
