// The form in which a reply is mended. An editor has a `node`, and `read()` gives its value, or
// undefined if it is empty.
const MISSING = "?";

function button(text, action, className = "") {
  const node = element("button", className, text);
  node.type = "button";
  node.addEventListener("click", action);
  return node;
}

function input(type, value, label) {
  const node = element("input");
  Object.assign(node, {type, value: value ?? "", ariaLabel: label, autocomplete: "off"});
  return node;
}

function checkbox(text, isChecked) {
  const box = Object.assign(element("input"), {type: "checkbox", checked: isChecked});
  return {box, node: element("label", "", box, text)};
}

const withSeconds = (clock) => clock.length === 5 ? `${clock}:00` : clock;

function clockInput(clock, label) {
  const node = input("time", clock?.replace(/^(\d\d:\d\d):00$/, "$1"), label);
  if (node.value.length > 5) node.step = 1;
  return node;
}

// The request's words as buttons. One click takes a word, and a click beside it takes those between too.
function wordsFor(box, request) {
  const words = [...request.matchAll(/\p{sc=Han}|\p{sc=Hiragana}|\p{sc=Katakana}|\S+/gu)];
  let first = -1, last = -1;
  const buttons = words.map((word, place) => button(word[0], () => {
    const startsAnew = first < 0 || (first <= place && place <= last);
    [first, last] = startsAnew ? [place, place] : [Math.min(first, place), Math.max(last, place)];
    const text = request.slice(words[first].index, words[last].index + words[last][0].length);
    box.value = text.replace(/^["'“‘(]+|["'”’).,!?;:]+$/g, "");
    buttons.forEach((other, at) => other.ariaPressed = first <= at && at <= last);
  }));
  // They are one stop for the Tab key, and the arrows move among them.
  buttons.forEach((node, place) => {
    node.tabIndex = place ? -1 : 0;
    node.addEventListener("keydown", ({key}) => buttons[place + ({ArrowRight: 1, ArrowLeft: -1}[key] ?? 0)]?.focus());
  });
  return Object.assign(element("div", "line words", ...buttons), {role: "group", ariaLabel: `Words for ${box.ariaLabel}`});
}

const EDITORS = {
  choice(field, value) {
    const node = element("select", "", new Option(field.required ? "Choose…" : "(not given)", ""),
      ...field.choices.map((choice, place) => new Option(String(choice), place, false, choice === value)));
    node.ariaLabel = field.name;
    return {node, read: () => field.choices[node.value]};
  },
  text(field, value, request) {
    const box = input("text", value, field.name);
    return {node: box, below: wordsFor(box, request), read: () => box.value.trim() || undefined};
  },
  // What is no number is sent as it is, so that the server can say why it is wrong.
  number(field, value) {
    const node = Object.assign(input("text", value, field.name), {inputMode: "decimal"});
    const read = (text) => text === "" ? undefined : Number.isFinite(Number(text)) ? Number(text) : text;
    return {node, read: () => read(node.value.trim())};
  },
  json(field, value) {
    const node = input("text", JSON.stringify(value), field.name);
    const read = () => { try { return JSON.parse(node.value); } catch { return node.value.trim() || undefined; } };
    return {node, read};
  },
  date(field, value) {
    const node = input("date", value, field.name);
    return {node, read: () => node.value || undefined};
  },
  time(field, value) {
    const node = clockInput(value, field.name);
    return {node, read: () => withSeconds(node.value) || undefined};
  },
  "date-time"(field, value) {
    const day = input("date", value?.slice(0, 10), `${field.name}, day`);
    const clock = clockInput(value?.slice(11, 19), `${field.name}, time`);
    const read = () => [day.value, withSeconds(clock.value)].filter(Boolean).join("T") || undefined;
    return {node: element("span", "line", day, clock), read};
  },
  object(field, value, request) {
    const members = field.fields.map((member) => fieldEditor(member, value?.[member.name], request));
    const read = () => {
      const entries = members.map((member) => [member.name, member.read()]).filter(([, given]) => given !== undefined);
      return entries.length ? Object.fromEntries(entries) : undefined;
    };
    return {node: "", below: element("div", "", ...members.map((member) => member.node)), members, read};
  },
  list(field, value, request) {
    const items = new Set(), below = element("div");
    const add = (given) => {
      const item = editorOf(field.item, given, request);
      const remove = button("Remove", () => { items.delete(item); row.remove(); more.focus(); });
      const row = element("div", "field", element("div", "line", item.node, remove), item.below ?? "");
      items.add(item);
      below.append(row);
      return row;
    };
    const more = button(`Add to ${field.name}`, () => add().querySelector("input, select, button").focus());
    value?.forEach(add);
    const read = () => [...items].map((item) => item.read()).filter((given) => given !== undefined);
    return {node: more, below, read: () => read().length ? read() : undefined};
  },
};

// A value that its field can't hold, such as another call's result "#0", is edited as JSON.
function editorOf(field, value, request) {
  const fits = value === undefined || ({
    choice: () => field.choices.includes(value),
    list: () => Array.isArray(value) && value.length,
    object: () => typeof value === "object",
    date: () => /^\d{4}-/.test(value),
    time: () => /^\d\d:/.test(value),
    "date-time": () => /^\d{4}-/.test(value),
  }[field.kind]?.() ?? true);
  return EDITORS[fits ? field.kind : "json"](field, value, request);
}

function fieldEditor(field, value, request) {
  const missing = checkbox("missing, so ask", value === MISSING);
  const editor = editorOf(field, value === MISSING ? undefined : value ?? undefined, request);
  const error = element("p", "error");
  const parts = [editor.node, editor.below].filter(Boolean);
  const update = () => parts.forEach((part) => part.hidden = missing.box.checked);
  missing.box.addEventListener("change", update);
  missing.box.ariaLabel = `${field.name} is missing`;
  update();
  const node = element("div", "field",
    element("b", "", field.name), element("span", "quiet", ` ${field.description}`),
    element("div", "line", editor.node, field.required ? missing.node : ""), editor.below ?? "", error);
  return {name: field.name, node, error, read: () => missing.box.checked ? MISSING : editor.read()};
}

function callEditor(call, request, remove) {
  const names = element("select", "", ...data.tools.map(({name}) => new Option(name, name, false, name === call.name)));
  names.ariaLabel = "Function";
  const body = element("div"), editor = {};
  let members;
  const draw = (values) => {
    members = EDITORS.object(data.tools[names.selectedIndex], values, request);
    editor.fields = members.members;
    body.replaceChildren(members.below);
  };
  names.addEventListener("change", () => draw(members.read()));  // values of the same name stay
  draw(call.arguments);
  editor.node = element("fieldset", "", element("div", "line", names, button("Remove this call", remove)), body);
  editor.read = () => ({name: names.value, arguments: members.read() ?? {}});
  return editor;
}

// `save(calls, usesEarlier)` throws an error, perhaps with `fields`, if the server refuses the row.
function mendingForm(reply, save, cancel) {
  const editors = [], calls = element("div"), error = element("p", "error");
  const none = element("p", "quiet", "Without a call, the row declines the request.");
  const words = [...reply.earlier, reply].map(({request}) => request).join(" ");
  const add = (call) => {
    const editor = callEditor(call, words, () => {
      editors.splice(editors.indexOf(editor), 1);
      editor.node.remove();
      none.hidden = editors.length > 0;
      more.focus();
    });
    editors.push(editor);
    calls.append(editor.node);
    none.hidden = true;
    return editor.node;
  };
  const more = button("Add a call", () => add({}).querySelector("select").focus());
  const earlier = checkbox(`It follows “${reply.earlier.at(-1)?.request}”`, reply.uses_earlier);
  const submit = async (values) => {
    form.querySelectorAll(".error").forEach((node) => node.textContent = "");
    try {
      await save(values, earlier.box.checked);
    } catch (refusal) {
      error.textContent = refusal.message;
      const wrong = (refusal.fields ?? []).flatMap(({call, name, message}) => {
        const field = editors[call].fields.find((other) => other.name === name);
        if (field) field.error.textContent = message;
        return field ?? [];
      });
      wrong[0]?.node.querySelector("input:not([hidden]), select:not([hidden])")?.focus();
    }
  };
  error.role = "alert";
  reply.calls.forEach(add);
  const form = element("form", "", reply.earlier.length ? earlier.node : "", calls, none, error,
    element("div", "line", element("button", "first", "Save"), more,
      button("Decline it", () => submit([])), button("Cancel", cancel)));
  form.noValidate = true;
  form.addEventListener("submit", (event) => { event.preventDefault(); submit(editors.map((editor) => editor.read())); });
  form.addEventListener("keydown", ({key}) => key === "Escape" && cancel());
  return form;
}
