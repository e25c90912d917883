# The phrases that an English patterns file has unless it gives its own. All are model-written.
answers:
  - "{value}"
  - "{value}"
  - "{value}"
  - "{value} please"
  - "(it's|it is|that's|make it|use|let's say|say) {value}"
  - "(um|uh|oh|okay|right|sorry)[,] {value}"
  - "(the {name} is|{name}|the {name} should be|for the {name}, use) {value}"
corrections:
  - "[no,|actually,|wait,|sorry,|oh,] make (it|that) {value}"
  - "[no,|actually,|sorry,|oops,] I (meant|said|mean) {value}"
  - "[no,|actually,] (change|switch) (it|that) to {value}"
  - "(no|actually|sorry|wait)[,] {value} [instead]"
  - "[no,|actually,|sorry,] (change|set|switch) the {name} to {value}"
  - "[no,|wait,|sorry,] the {name} (is|should be) {value}"
joins:
  - "and"
  - "[,] and [then|also]"
  - ", then"
  - "(.|,) also[,]"
  - "(,|.)"
