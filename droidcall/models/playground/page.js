// The dialogue, the requests to label, and the list of saved rows.
const newDialogue = () => String(Math.random());
let dialogue = newDialogue(), shownRows = 20, listed = "", offered = null, timer;

async function post(path, body) {
  const options = {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)};
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start `droidcall play` again, and then try once more.");
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), answer);
  return answer;
}

const leaves = (value) => value && typeof value === "object" ? Object.values(value).flatMap(leaves) : [value];

// The request, with the words marked that its calls copy.
function marked(request, calls) {
  const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const values = leaves(calls.map((call) => call.arguments)).map(String).filter((text) => text && text !== MISSING);
  const longestFirst = values.sort((a, b) => b.length - a.length).map(escaped);
  const pattern = new RegExp(`(?<![a-z0-9])(${longestFirst.join("|")})(?![a-z0-9])`, "i");
  const pieces = values.length ? request.split(pattern) : [request];
  return element("p", "request", ...pieces.map((text, place) => place % 2 ? element("mark", "", text) : text));
}

function shownValue(value, said) {
  if (value === MISSING) return said && said !== MISSING ? `${said.slice(0, -2)}, but the time is missing` : "missing";
  if (typeof value !== "string") return JSON.stringify(value);
  if (!said || said === value) return value;
  const time = new Date(value.includes("T") ? value : `${value}T00:00`);
  const clock = value.includes("T") ? {timeStyle: "short"} : {};
  return `${isNaN(time) ? value : time.toLocaleString("en", {dateStyle: "full", ...clock})} (said as “${said}”)`;
}

function shownCalls({calls, as_said}) {
  return calls.map((call, place) => element("div", "call", element("b", "", call.name),
    element("dl", "", ...Object.entries(call.arguments).flatMap(([name, value]) =>
      [element("dt", "", name), element("dd", "", shownValue(value, as_said[place]?.arguments[name]))]))));
}

const shownEarlier = (reply) => reply.uses_earlier ? reply.earlier.map(({request}) => element("p", "quiet", `After “${request}”`)) : [];

function summaryOf(reply) {
  if (reply.kind === "ask") return `It asks: ${reply.text}`;
  if (reply.kind === "call") return reply.is_correction ? "It corrects the last call." : "";
  if (reply.kind === "decline") return reply.drops_question ? "It drops the question." : "It declines.";
  return reply.kind === "invalid" ? `Its reply can't be used: ${reply.text}` : `It says: ${reply.text}`;
}

async function save(reply, calls, usesEarlier) {
  const exchanges = [...(usesEarlier ? reply.earlier : []), {request: reply.request, calls, as_said: reply.as_said}];
  const {warning} = await post("/save", {exchanges, now: reply.now, replaces: reply.id});
  return warning ? `Saved. ${warning}` : "Saved.";
}

// Puts the form in place of `shown` until it is saved or cancelled.
function mend(reply, shown, done) {
  const form = mendingForm(reply, async (calls, usesEarlier) => done(await save(reply, calls, usesEarlier), calls), () => {
    form.replaceWith(shown);
    shown.querySelector("button").focus();
  });
  shown.replaceWith(form);
  form.querySelector("select, button").focus();
}

// A reply with its buttons. `done(message, calls)` gets the calls only if they were mended.
function card(reply, done, ...moreButtons) {
  const error = Object.assign(element("p", "error"), {role: "alert"});
  const accept = async () => {
    try { done(await save(reply, reply.calls, reply.uses_earlier)); } catch (refusal) { error.textContent = refusal.message; }
  };
  const canBeRight = reply.calls.length || reply.kind === "decline";
  const confidence = reply.confidence === null ? "" : `Confidence ${reply.confidence.toFixed(2)} · `;
  const shown = element("div", "", ...shownCalls(reply), element("p", "", summaryOf(reply)),
    element("p", "quiet", `${confidence}${reply.milliseconds} ms`), error,
    element("div", "line", canBeRight ? button("Right", accept, "first") : "", button("Mend", () => mend(reply, shown, done)), ...moreButtons));
  return element("article", "", ...shownEarlier(reply), marked(reply.request, reply.calls), shown);
}

function startAgain() {
  dialogue = newDialogue();
  $("anew").hidden = true;
  $("request").placeholder = "What should the phone do?";
  $("request").focus();
}

async function say(request) {
  $("said").textContent = "";
  let reply;
  try { reply = await post("/say", {request, dialogue}); } catch (refusal) { return $("said").textContent = refusal.message; }
  if ($("request").value === request) $("request").value = "";
  $("request").placeholder = reply.kind === "ask" ? "Your answer" : "A correction, or another request";
  $("request").focus();
  $("suggestions").hidden = true;
  $("anew").hidden = false;
  $("reply").replaceChildren(card(reply, (message, calls) => {
    if (calls) startAgain();  // the model must not go on from a reply that was wrong
    const saved = shownCalls(calls ? {calls, as_said: []} : reply);
    $("reply").replaceChildren(element("article", "", marked(reply.request, calls ?? reply.calls), ...saved, element("p", "", message)));
    $("request").focus();
    refresh();
  }));
}

function offer(backlog) {
  const waits = backlog.to_score > 0 && !backlog.failure;
  $("backlog").hidden = !backlog.total;
  Object.assign($("backlog").querySelector("progress"), {max: backlog.total || 1, value: backlog.done});
  $("counts").textContent = `${number(backlog.done)} of ${number(backlog.total)} done. ` + (backlog.skipped ? `${number(backlog.skipped)} skipped. ` : "") +
    (waits ? `${number(backlog.scored)} scored so far. ` : "") + (backlog.failure || "The least certain comes first.");
  clearTimeout(timer);
  if (waits) timer = setTimeout(refresh, offered ? 2000 : 300);
  if (offered) return;  // a request does not change while someone is reading it
  offered = backlog.next;
  if (!offered) return $("next").replaceChildren(element("p", "", waits ? "Scoring…" : "No request is left."));
  const next = async (choice, message) => {
    $("next").replaceChildren();
    $("status").textContent = message;
    const {request} = offered;
    await refresh(choice(request), true);
    $("next").querySelector("button")?.focus();
  };
  const skip = button("Skip", () => next((request) => ({skip: request}), ""));
  $("next").replaceChildren(card(offered, (message) => next(() => ({}), message), skip));
  for (const node of $("next").querySelectorAll("button")) {
    node.ariaKeyShortcuts = node.textContent[0];
    node.append(Object.assign(element("kbd", "", node.textContent[0]), {ariaHidden: true}));
  }
}

function savedRow(row) {
  const remove = button("Remove", async () => {
    if (remove.textContent === "Remove") return remove.textContent = "Really remove?";
    await refresh({remove: row.id});
    ($("rows").querySelector("button") ?? $("request")).focus();
  });
  const done = async (message) => {
    $("status").textContent = message;
    $("rows").replaceChildren();
    listed = "";
    await refresh();
    $("rows").querySelector("button").focus();
  };
  const calls = row.calls.length ? shownCalls(row) : [element("p", "quiet", "Declined")];
  const buttons = element("div", "line", button("Change", () => mend(row, buttons, done)), remove);
  return element("article", "", element("div", "", ...shownEarlier(row), marked(row.request, row.calls), ...calls), buttons);
}

async function refresh(choice = {}, needsNext = false) {
  let state;
  try {
    state = await post("/state", {...choice, rows: shownRows});
  } catch (refusal) {
    $("status").textContent = refusal.message;
    if (needsNext) offered = null;
    return choice.remove && refresh();
  }
  if (needsNext) offered = null;
  offer(state.backlog);
  $("total").textContent = state.count ? `${data.out} has ${number(state.count)} ${state.count > 1 ? "rows" : "row"}. This trains on them too:`
    : `None yet. They will go to ${data.out}.`;
  $("train").hidden = !state.count;
  $("more").hidden = state.count <= shownRows;
  const ids = state.rows.map((row) => row.id).join();
  if (ids === listed || $("rows").querySelector("form")) return;
  listed = ids;
  $("rows").replaceChildren(...state.rows.map(savedRow));
}

$("model").textContent = data.model;
$("command").textContent = data.command;
$("suggestions").append(...data.suggestions.map((request) => button(request, () => say(request))));
$("say").addEventListener("submit", (event) => { event.preventDefault(); say($("request").value); });
$("anew").addEventListener("click", () => { $("reply").replaceChildren(); startAgain(); });
$("more").addEventListener("click", () => { shownRows *= 5; refresh(); });
addEventListener("focus", () => refresh());  // another tab may have saved rows
// R, M and S press the buttons of the request to label, unless someone is typing.
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form, #reply, #rows")) return;
  const node = [...$("next").querySelectorAll("button")].find((other) => other.ariaKeyShortcuts === event.key.toUpperCase());
  if (node) { event.preventDefault(); node.click(); }
});
refresh().then(() => offered && $("next").querySelector("button").focus());
