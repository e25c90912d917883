# HWU64's intents, for the ten functions of the home app. Its labels are noisy, so `only` and `unless`
# leave out the requests whose words do not bear their label out.
credit: HWU64 (Liu, Eshghi, Swietojanski and Rieser 2019)
license: cc-by-4.0
intents:
  alarm_set:
    function: setAlarm
    slots: {time: time, date: time, timeofday: time}
    only: \b(?:alarm|wake|get\s+(?:me\s+)?up)
    unless: \b(?:tone|following|remind\w*|event|calendar|day)\b|^alarm(?:\s+set)?$
  audio_volume_down:
    function: changeVolume
    arguments: {change: DOWN}
    ignore: [device_type]
    unless: \b(?:bass|start|repeat)\b|^down$
  audio_volume_up:
    function: changeVolume
    arguments: {change: UP}
    ignore: [device_type]
    unless: \b(?:softer|talking|yell|again|audio\s+on|on\s+google|to\s+hear)\b|^up$
  audio_volume_mute:
    function: changeVolume
    arguments: {change: MUTE}
    unless: \b(?:pause|unmute|until|hours|down|stop\s+the)\b
  iot_cleaning:
    function: startVacuum
    slots: {house_place: room}
    ignore: [device_type]
    only: 'vac|clean|hoover|…'
    unless: \b(?:how|while|if|freshener|bedroom)\b
  iot_coffee:
    function: makeCoffee
    slots: {coffee_type: kind}
    ignore: [device_type]
    unless: \b(?:explain|boil)\b
  iot_hue_lightchange:
    function: setLightColor
    slots: {color_type: color, house_place: room}
    only: 'colou?r|light.*…|….*light'
    unless: '\b(?:opacity|favorite|from|sleep|so)\b'
  iot_hue_lightdim:
    function: setLights
    arguments: {action: DIM}
    slots: {house_place: room}
    unless: \b(?:percent|level\s+two|mode|period)\b
  iot_hue_lightup:
    function: setLights
    arguments: {action: BRIGHTEN}
    slots: {house_place: room}
    unless: \b(?:colou?rs?|control|connect|out|spread)\b
  iot_hue_lightoff:
    function: setLights
    arguments: {action: "OFF"}
    slots: {house_place: room}
    only: \b(?:off|out|shut)\b
    unless: \b(?:did|and|outdoors?)\b
  iot_hue_lighton:
    function: setLights
    arguments: {action: "ON"}
    slots: {house_place: room}
    only: lights?\b.*\bon\b|\bon\b.*\blight
    unless: bright|high|outdoor|upstairs|overhead
  iot_wemo_off:
    function: setPlug
    arguments: {"on": false}
    ignore: [device_type]
    unless: \b(?:when|before|on|wifi|in)\b|^power\s+off\s+please
  iot_wemo_on:
    function: setPlug
    arguments: {"on": true}
    ignore: [device_type]
    only: '…|socket|plug'
    unless: \b(?:when|if|off)\b
  play_radio:
    function: playRadio
    slots: {radio_name: station, music_genre: station}
    only: 'radio|station|tune|fm'
    unless: \b(?:show|program\w*|when|howard|news)\b
  lists_createoradd:
    - function: addToList
      slots: {list_name: list}
      only: ^(?:please\s|can\syou\s)?(?:add|put)\s(?!something|(?:an?\s|new\s)*item|list\b)(?P<item>[\w\s]+?)\s(?:to|on|in)\s(?:my\s|the\s)?(?:…+\s)?list$
    - function: createList
      slots: {list_name: name}
      only: \b(?:create|make|start|begin|new)\b.*list
      unless: \b(?:add|update|delete|show|my|scenario|item)\b
decline: |
  alarm_query alarm_remove calendar_query calendar_remove calendar_set cooking_recipe datetime_convert
  datetime_query email_addcontact email_query email_querycontact email_sendemail general_affirm
  general_confirm general_explain general_joke general_praise general_repeat lists_query lists_remove
  music_likeness music_query music_settings news_query play_audiobook play_game play_music play_podcasts
  qa_currency qa_definition qa_factoid qa_maths qa_stock recommendation_events recommendation_locations
  recommendation_movies social_post social_query takeaway_order takeaway_query transport_query
  transport_taxi transport_ticket transport_traffic weather_query
