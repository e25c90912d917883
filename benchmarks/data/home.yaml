# Model-written patterns for a smart home's eight functions, as a new user might write them in an hour.
rules:
  pl: "[please|can you|could you|I want you to]"
  lights: "(light|lights|lamp|lamps|lighting)"
  there: "([the] {room} <lights>|the <lights> in the {room})"
  deg: "{degrees} [degrees|degrees celsius|C]"
  clean: "(vacuum|hoover|clean|run the (vacuum|robot|robot vacuum) in)"
  where: "the {room:rooms} [and [the] {room:rooms}]"
functions:
  set_light:
    - "<pl> (turn|switch|put) ({on} <there>|<there> {on})"
    - "({room} <lights>|<lights> in the {room}|{room}) {on}"
    - "<pl> (turn|switch) {on} the <lights>"
    - sentences: ["<pl> (kill|cut|shut off) <there>", "(make the {room} dark|no more light in the {room})"]
      arguments: {on: false}
    - sentences:
        - "<pl> (dim|set|brighten|put|turn) (<there>|the {room}) (to|at|down to|up to) {brightness}(%| percent)"
        - "{room} [<lights>] [to|at] {brightness}(%| percent)"
        - "(light up the {room}|it's (too dark|dark) in the {room}|I need [some] light in the {room})"
      arguments: {on: true}
    - sentences: ["<pl> (make|turn|set) (<there>|the {room}) [to] {color}"]
      arguments: {on: true}
  set_thermostat:
    - "<pl> (set|put|turn|change) the (thermostat|temperature) (to|at|up to|down to) <deg> [(in|on) {mode} [mode]]"
    - "(make it|I want it|I'd like|keep it at|thermostat [to]) <deg> [in here|please]"
    - "<pl> (change|adjust|set) the (thermostat|temperature)"
    - sentences: ["<pl> (heat|warm) [up] (the house|the place|it) to <deg>", "[I'm cold,] [put the] heating (to|on at) <deg>"]
      arguments: {mode: heat}
    - sentences: ["<pl> cool [down] (the house|the place|it) to <deg>", "[I'm hot,] [set the] (AC|air conditioning) to <deg>"]
      arguments: {mode: cool}
  find_device:
    - "<pl> (find|look up|locate|search for) (my|the) {device:name}"
    - "(where is|where's|what's the id of|which device is) (my|the) {device:name}"
  lock_door:
    - "<pl> (lock|secure|bolt) [door|device] {device_id}"
  schedule_vacuum:
    - "<pl> (vacuum|hoover|clean [the house|the floors]|(run|start|schedule) the (vacuum|robot|hoover)) [{when}|{when}|{when.day}]"
    - "<pl> <clean> <where> ({when}|{when}|{when.day}|)"
    - "{when}[,] <clean> <where>"
    - "(have|get) the (robot|vacuum) (clean|do) <where> {when}"
  set_quiet_hours:
    - "<pl> (mute|silence) the (doorbell|bell) (from {hour:hours.start} (to|until|till)|between {hour:hours.start} and) {hour:hours.end}"
    - "[set] (quiet hours|no doorbell|do not disturb) [from] {hour:hours.start} (to|until) {hour:hours.end}"
  add_guest:
    - "<pl> give {person:guest.name} [the|a] [door|guest] (code|pin) {guest.pin} [for {1..30:guest.days} days]"
    - "<pl> (add|register|let in) [a guest,|guest] {person:guest.name}[,] [with] (code|pin|PIN) {guest.pin}[, for {1..30:guest.days} days]"
    - "{person:guest.name} is (staying|visiting) [for] {2..30:guest.days} days, (code|pin) {guest.pin}"
  get_temperature:
    - "(what's|what is|tell me|check|read) the (temperature|temp) [in the {room}]"
    - "how (warm|cold|hot) is (it|it in the {room}|the {room})"
    - "({room} temperature|is it (warm|cold) in the {room})"
decline:
  - "<pl> (open|close|unlock) the ({room} window|garage|front door|blinds)"
  - "<pl> (turn|switch) (on|off) the (TV|oven|kettle|radio)"
unserved: {without: [home]}
values:
  room: [kitchen, bedroom, {say: "(living room|lounge|sitting room)", value: living_room}]
  degrees: {from: 15, to: 27, step: 0.5}
  device: ["[front|back|garage|hall|kitchen|{word}] (door|door lock|lock|camera|speaker|sensor|plug|thermostat)"]
  device_id: ["(d|door-|lock-|dev_){1..99}"]
  color: [{say: red, value: {r: 255, g: 0, b: 0}}, {say: green, value: {r: 0, g: 255, b: 0}}, {say: blue, value: {r: 0, g: 0, b: 255}}]
  hour: [{say: "(9pm|21:00)", value: "21:00"}, {say: "(10pm|22:00|10 at night)", value: "22:00"}, {say: "(11pm|23:00)", value: "23:00"},
    {say: "(6am|06:00)", value: "06:00"}, {say: "(7am|07:00|7 in the morning)", value: "07:00"}, {say: "(8am|08:00)", value: "08:00"},
    {say: "(1pm|13:00)", value: "13:00"}, {say: "(3pm|15:00)", value: "15:00"}]
