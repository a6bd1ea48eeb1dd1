// Users' text, with quotes and search matches marked, and folded if it is long.
import { button, el, fill, number } from "shared/dom.js";

export const FOLDS = {
  never: { characters: Infinity, lines: Infinity },
  long: { characters: 2000, lines: 30 },
  medium: { characters: 700, lines: 10 },
  short: { characters: 220, lines: 3 },
};
const MOST_MATCHES = 500;

/** `quotes` stand in the text exactly. `pattern` is a global regular expression. Matches come first. */
function spansIn(text, { quotes = [], pattern }) {
  const spans = [];
  for (const match of pattern ? text.matchAll(pattern) : []) {
    if (spans.push({ start: match.index, end: match.index + match[0].length, kind: "match" }) === MOST_MATCHES) break;
  }
  for (const quote of quotes) {
    const start = quote ? text.indexOf(quote) : -1;
    if (start >= 0) spans.push({ start, end: start + quote.length, kind: "quote" });
  }
  return spans;
}

function markedPart(text, spans, from, to) {
  const inside = spans.flatMap((span) => [span.start, span.end]).filter((edge) => from < edge && edge < to);
  const edges = [...new Set([from, ...inside, to])].sort((a, b) => a - b);
  return edges.slice(1).map((end, at) => {
    const start = edges[at];
    const span = spans.find((each) => each.start <= start && end <= each.end);
    return span ? el(`mark.${span.kind}`, text.slice(start, end)) : text.slice(start, end);
  });
}

export const marked = (text, marks = {}) => markedPart(text, spansIn(text, marks), 0, text.length);

function endOfFold(text, from, fold) {
  const lines = text.slice(from, from + fold.characters).split("\n");
  return from + lines.slice(0, fold.lines).join("\n").length;
}

/** The start of a text, or the part around its first mark if the start would hide that. */
export function excerpt(text, marks, fold) {
  const spans = spansIn(text, marks);
  let from = 0;
  if (spans.length && spans[0].end > endOfFold(text, 0, fold)) {
    const startOfLine = text.lastIndexOf("\n", spans[0].start) + 1;
    from = Math.max(startOfLine, spans[0].start - Math.floor(fold.characters / 4));
  }
  const to = endOfFold(text, from, fold);
  return [from > 0 && "… ", markedPart(text, spans, from, to), to < text.length && " …"];
}

export function textView(text, marks = {}, fold = FOLDS.long) {
  const view = el(".text");
  // Folding away a last few words would save nothing.
  if (text.length <= 1.25 * endOfFold(text, 0, fold)) return fill(view, marked(text, marks));
  let isOpen = true;
  const toggle = button(flip, "button.fold");
  function flip() {
    isOpen = !isOpen;
    fill(view, isOpen ? marked(text, marks) : excerpt(text, marks, fold));
    toggle.textContent = isOpen ? "Fold" : `Show all ${number(text.length)} characters`;
    toggle.ariaExpanded = String(isOpen);
    if (!isOpen && toggle.isConnected) toggle.scrollIntoView({ block: "nearest" });
  }
  flip();
  return el(".folding", view, toggle);
}
