import { $, el, titled } from "shared/dom.js";
import { textView } from "shared/text.js";
import { unpack } from "shared/unpack.js";

const ROWS_AT_ONCE = 200;
const WINNERS = { a: "A", b: "B", tie: "tie", flip: "tie: flips with the order", error: "error" };
const runs = [...document.querySelectorAll("#grid .run")].map((heading) => heading.textContent);
const cases = await unpack("data");
let matching = [];
let shown = 0;

function pill({ statuses }) {
  if (new Set(statuses).size === 1) return el(`span.pill.${statuses[0]}`, statuses[0]);
  return el("span.pill.flaky", `${statuses.filter((status) => status === "pass").length} of ${statuses.length} pass`);
}

function sideBySide(each) {
  const sides = each.cells.map((cell, at) => titled(runs[at], textView(cell.output), el("p.soft", cell.reason)));
  const choices = each.choices.map((choice) => el("p", choice));
  const cell = el("td", el(".stack", titled("Input", textView(each.input)), el(".sides", sides), choices));
  cell.colSpan = runs.length + 2;
  return el("tr.outputs", cell);
}

function rowOf(each) {
  const button = el("button", each.id);
  const cells = each.cells.map((cell) => el("td", pill(cell)));
  const row = el("tr", el("td", button), cells, each.winner && el("td", WINNERS[each.winner]));
  button.ariaExpanded = "false";
  button.onclick = () => {
    const wasOpen = button.ariaExpanded === "true";
    button.ariaExpanded = String(!wasOpen);
    if (wasOpen) row.nextElementSibling.remove();
    else row.after(sideBySide(each));
  };
  return row;
}

function showMore() {
  $("cases").append(...matching.slice(shown, shown + ROWS_AT_ONCE).map(rowOf));
  shown += ROWS_AT_ONCE;
  $("more").hidden = shown >= matching.length;
}

function filter() {
  const words = $("search").value.toLowerCase();
  const textsOf = (each) => [each.id, each.input, ...each.cells.map((cell) => cell.output)];
  const holdsWords = (each) => !words || textsOf(each).some((text) => text.toLowerCase().includes(words));
  matching = cases.filter((each) => (each.differs || !$("differ").checked) && holdsWords(each));
  $("count").textContent = `${matching.length} of ${cases.length} cases`;
  $("cases").replaceChildren();
  shown = 0;
  showMore();
}

$("search").oninput = $("differ").onchange = filter;
$("more").onclick = showMore;
filter();
