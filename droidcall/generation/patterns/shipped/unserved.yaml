# Model-written requests that a given app is unlikely to serve, by topic.
rules:
  pl: "(|||please|can you|could you|I need you to|I want to|hey,)"
  tell: "(what is|what's|tell me|do you know|can you tell me|I'd like to know)"
values:
  dish: [lasagna, pancakes, chili, fried rice, banana bread, an omelette, chicken curry, tomato soup, brownies]
  genre: [jazz, rock, country, classical, hip hop, pop, reggae, something relaxing, workout music]
  tongue: [French, Spanish, German, Japanese, Italian, Korean, Swahili, Arabic]
  item: [milk, eggs, batteries, paper towels, dog food, coffee, shampoo, a phone charger, socks]
  room: [kitchen, bedroom, living room, hall, garage, bathroom, office]
  sport: [football, baseball, basketball, hockey, cricket, tennis]
  n: {range: {from: 2, to: 500}}
topics:
  alarms:
    - "<pl> (set an alarm|wake me up) for {clock}"
    - "<pl> (start|set) a timer for {duration}"
    - "<pl> (snooze|stop|cancel|delete) (the|my) (alarm|timer)"
    - "how much time is left on (the|my) timer"
  banking:
    - "<tell> my (checking|savings|account|credit card) balance"
    - "<pl> (send|transfer|pay) {n} (dollars|euros|pounds) to {person}"
    - "<pl> (freeze|block|replace) my (debit|credit) card"
    - "how much did I spend on {item} (last month|this week)"
    - "when is my (rent|phone bill|electric bill) due"
  calendar:
    - "<pl> (schedule|book|add) (a meeting|lunch|a call) with {person} {time}"
    - "what do I have (planned|on my calendar) {day}"
    - "<pl> (cancel|move) my next (meeting|appointment)"
  calls:
    - "<pl> (call|ring|phone) ({person}|my (mom|boss|dentist))"
    - "<pl> (redial the last number|answer the call|hang up|check my voicemail)"
  camera:
    - "<pl> (take a (photo|selfie|screenshot)|record a video|scan this code)"
    - "<pl> show me my (photos|pictures) from ({city}|last summer|yesterday)"
  cars:
    - "(how much|do I have enough) (fuel|gas|charge) [is left] in the car"
    - "<pl> (start|lock|unlock|warm up) (my|the) car"
    - "when (should I|did I last) (change the oil|rotate the tires)"
  chat:
    - "(hello|hi there|good morning|good night|hey|goodbye|thanks a lot|thank you|well done|never mind|yes|no|maybe|okay)"
    - "(how are you|who are you|who made you|how old are you|are you a robot|what can you do|do you like {word})"
    - "<pl> (tell me (a joke|a story|something funny|a fun fact)|sing a song|flip a coin|roll a die)"
    - "I (am|feel) [so|a bit] (bored|tired|happy|sad|hungry|lonely) [today]"
    - "(I had a long day|my {word} is broken|that was not what I wanted|it is what it is)"
  contacts:
    - "<pl> (add|save) {person} to my contacts"
    - "<tell> {person}'s (number|address|birthday)"
  cooking:
    - "(how do I make|give me a recipe for|what goes into|how long do I cook) {dish}"
    - "how many calories are in {dish}"
    - "what (should I (cook|eat) tonight|can I use in place of (butter|eggs|sugar))"
  email:
    - "<pl> (email|send an email to) {person} [about the {word}]"
    - "(do I have any new|read my latest|check my) (email|mail)"
  events:
    - "(what|are there any) (concerts|festivals|events|shows) (are on|coming up|happening) (in {city}|near me|this weekend)"
    - "(what movies are playing|what is there to do) (tonight|this weekend|in {city})"
  facts:
    - "<tell> the (capital|population|currency|size) of {country}"
    - "who (is|was) {first_name} {last_name}"
    - "(what does {word} mean|define {word}|how do you spell {word}|give me another word for {word})"
    - "(why is the sky blue|how far away is the moon|how tall is a giraffe|who invented the radio|where do penguins live)"
    - "<pl> search the web for {word} {word}"
  flashlight:
    - "<pl> (turn|switch) (on|off) the (flashlight|torch)"
  health:
    - "how many (steps|miles) (did I walk|have I done) today"
    - "<pl> (log|track|start) (my (run|weight|sleep)|a workout)"
    - "what (helps against|should I take for) a (headache|cold|sore throat)"
  home:
    - "<pl> (turn|switch) (on|off) the {room} (light|lights|fan|heater)"
    - "<pl> (dim|brighten) the lights [in the {room}]"
    - "<pl> set the (thermostat|heating) to {15..26:_} [degrees]"
    - "<pl> ((lock|unlock) the (front|back) door|start the (vacuum|dishwasher|coffee maker)|close the blinds)"
  lists:
    - "<pl> (add|put) {item} (to|on) my (shopping|grocery) list"
    - "(what's on|read me|clear) my (shopping|to-do) list"
    - "<pl> (take|make) a note (that|saying) {sentence}"
  maps:
    - "(how do I get|give me directions|navigate) to ({city}|{address}|the (airport|station))"
    - "(where is|find) the nearest (pharmacy|bank|gas station|cafe)"
  maths:
    - "<tell> {n} (times|plus|minus|divided by) {n}"
    - "<pl> convert {n} (miles to kilometers|pounds to kilos|dollars to euros|cups to liters)"
    - "<tell> {5..30:_} percent of {n}"
  messages:
    - "<pl> (text|message|send a text to) {person} [(that|saying) (I'm late|see you soon|{sentence})]"
    - "(read|do I have|show) (my|any) [new] (texts|messages) [from {first_name}]"
    - "<pl> (post|tweet|share) (that|this:) {sentence}"
  music:
    - "<pl> (play|put on) ([some] {genre}|something by {person}|my {word} playlist|the radio|a podcast)"
    - "<pl> (skip this song|pause the music|go back a track|shuffle my songs|stop playing)"
    - "(what song is this|who sings this|I love this song)"
  news:
    - "(what's|read me|give me) the [latest] (news|headlines) [about {country}]"
    - "(who won|what was the score of|when is) the {sport} (game|match) [last night]"
    - "how (is|are) ({company} stock|the markets) doing"
  reminders:
    - "<pl> remind me to (buy {item}|call {first_name}|water the plants) [{time}]"
    - "(what are|read|delete) my reminders"
  settings:
    - "<pl> turn the (volume|brightness) (up|down)"
    - "<pl> (mute|restart|silence|update|find) my phone"
    - "<pl> (turn|switch) (on|off) (bluetooth|airplane mode|do not disturb)"
    - "how much (battery|storage) (do I have|is) left"
  shopping:
    - "<pl> (order|buy|reorder) [some more] {item}"
    - "(where is|track|cancel|when will I get) my (order|package|delivery)"
    - "<pl> order (a pizza|takeout|{dish}) [for delivery]"
  time:
    - "what (time|day) is it [in {city}]"
    - "(what's the date|what day of the week is it) {day}"
    - "how many days until (Christmas|my birthday|the weekend)"
  translation:
    - "(how do you say|what is) {word} in {tongue}"
    - "<pl> translate ({word}|good morning|where is the station) (to|into) {tongue}"
  travel:
    - "<pl> (book|find) (a flight to|a hotel in|a rental car in|a train to) {city} [{day}]"
    - "<pl> (get|call|order) me (a taxi|a cab|a ride)"
    - "(is my flight on time|when is the next (train|bus) to {city}|do I need a visa for {country})"
    - "(how bad is|what's) the traffic [on {street}|to work]"
  weather:
    - "(what's|how is|what will be) the (weather|forecast) [in {city}] [{day}]"
    - "(will it|is it going to) (rain|snow|be sunny|be windy) [in {city}] [{day}]"
    - "(do I need (an umbrella|a coat) {day}|when is (sunset|sunrise))"
  wifi:
    - "<pl> (open the wifi settings|connect to the wifi|turn off the wifi)"
