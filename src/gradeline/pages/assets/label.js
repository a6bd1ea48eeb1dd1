const KEYS = "1234567890abcdefghijklmopqrstvwxyz"; // n and u are taken
let state = JSON.parse($("state").textContent);
let queue = Promise.resolve();
let usedNote = ""; // keys pressed before its label was saved must not send it again

const asked = () => state.criteria.find((criterion) => criterion.name === state.asked);
const keyOf = (levels, index) => (levels.at(-1)[0] <= 9 ? String(levels[index][0]) : KEYS[index]);

// Keys are handled in turn, each on the state that the one before it left, so quick typing loses nothing.
function send(path, makeBody) {
  queue = queue.then(async () => {
    const body = makeBody();
    if (!body) return;
    try {
      const init = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
      const response = await fetch(path, init);
      const textBefore = state.done;
      state = await response.json();
      if (response.ok && body.note) {
        usedNote = body.note;
        $("note").value = "";
      }
      if (state.done !== textBefore) scrollTo(0, 0);
    } catch {
      state.problem = "Not saved: `gradeline label` has stopped. Start it again, and it goes on from here.";
    }
    show();
  });
}

function give(key, level) {
  const note = $("note").value;
  send("label", () => {
    if (!state.text) return null;
    const chosen = level ?? asked().levels.find((_, index) => keyOf(asked().levels, index) === key)?.[0];
    return chosen === undefined ? null : { done: state.done, criterion: state.asked, level: chosen, note: note === usedNote ? "" : note };
  });
}

function criterionCard({ name, description, levels, given }) {
  const title = el(".row", el("h2", name), given !== null && el("span.pill.tag", `level ${given}`));
  if (name !== state.asked) return el(".card.soft", title);
  const buttons = levels.map(([level, words], index) => {
    const key = keyOf(levels, index);
    const button = el("button.level", key && el("kbd", key), key === String(level) ? words : `${level}: ${words}`);
    button.onclick = (event) => event.detail < 2 && give(null, level);
    return button;
  });
  return el(".card.asked.stack.tight", title, description && el("p", description), buttons);
}

function show() {
  const { text, done, total } = state;
  Object.assign($("bar"), { max: total, value: done });
  $("count").textContent = `${done} of ${total} texts`;
  $("saving").textContent = `${state.rater} · ${state.file}`;
  $("problem").textContent = state.problem ?? "";
  $("undo").disabled = !state.can_undo;
  $("work").hidden = !text;
  $("finished").hidden = Boolean(text);
  if (!text) return;
  const output = el(".output", titled("Output", el(".text", text.output)));
  const parts = [textBlock("Input", text.input), textBlock("Reference answer", text.expected), ...text.parts.map(([title, part]) => textBlock(title, part))];
  $("text").replaceChildren(el("p.soft", text.id), ...parts.filter(Boolean), output);
  $("criteria").replaceChildren(...state.criteria.map(criterionCard));
}

$("note").oninput = () => (usedNote = "");
$("undo").onclick = () => send("undo", () => ({}));
addEventListener("keydown", (event) => {
  if (event.target === $("note") && ["Enter", "Escape"].includes(event.key)) return $("note").blur();
  if (!isShortcut(event) || event.repeat) return;
  if (event.key === "n") {
    event.preventDefault();
    $("note").focus();
  } else if (event.key === "u") send("undo", () => ({}));
  else give(event.key);
});
show();
