// Draws the records of `answers.py`.
import { el, pill, titled } from "shared/dom.js";
import { FOLDS, marked, textView } from "shared/text.js";

const KNOWN_ROLES = ["user", "assistant"];

function callView(call, marks) {
  return el(
    ".call",
    el(".row", el("span.soft", "Calls"), el("b", marked(call.name, marks))),
    textView(call.arguments, marks, FOLDS.short),
    call.result !== undefined && [
      call.is_error ? pill("error", "The tool failed") : el("span.soft", "Returned"),
      textView(call.result, marks, FOLDS.short),
    ],
  );
}

function turnView(turn, marks, foldOfAnswer) {
  const kind = KNOWN_ROLES.includes(turn.role) ? turn.role : "other";
  const fold = turn.is_answer ? foldOfAnswer : kind === "other" ? FOLDS.short : FOLDS.medium;
  const calls = turn.calls ?? [];
  const view = el(
    `.turn.${kind}`,
    el("h3", turn.is_answer ? `${turn.role} · the answer` : turn.role),
    (turn.text || !calls.length) && textView(turn.text, marks, fold),
    calls.map((call) => callView(call, marks)),
  );
  view.classList.toggle("output", Boolean(turn.is_answer));
  return view;
}

const turnsView = (turns, marks, fold) => el(".turns", turns.map((turn) => turnView(turn, marks, fold)));

function passagesView(passages, marks) {
  const views = passages.map(([label, text], place) => {
    const supports = (marks.supports ?? []).filter((claim) => claim.passage === place).map((claim) => claim.support);
    const quotes = [...supports, ...(marks.quotes ?? [])];
    return el(".passage", el("span.soft", marked(label, marks)), textView(text, { ...marks, quotes }, FOLDS.medium));
  });
  return titled("Retrieved context", views.length ? views : el("p.soft", "Nothing was retrieved."));
}

/** Whether an answer's conversation already has all of the input. */
function repeatsInput(answer, question) {
  const said = new Set((answer.turns ?? []).map((turn) => turn.text));
  return said.size > 0 && (question.turns ?? [{ text: question.input }]).every((turn) => said.has(turn.text));
}

export function questionView(question, answers, marks = {}) {
  const block = (title, text) => text && titled(title, textView(text, marks));
  const isRepeated = answers.length > 0 && answers.every((answer) => repeatsInput(answer, question));
  const input = question.turns ? titled("Input", turnsView(question.turns, marks)) : block("Input", question.input);
  const blocks = [!isRepeated && input, block("The user's goal", question.goal), block("Reference answer", question.expected)];
  return blocks.some(Boolean) && el(".question", blocks);
}

/** `marks` may have `quotes`, a search `pattern`, and the claims whose `supports` stand in passages. */
export function answerView(answer, marks = {}, fold = FOLDS.long) {
  const said = el(
    ".stack",
    answer.turns && titled("Conversation", turnsView(answer.turns, marks, fold)),
    answer.calls && titled("Tool calls", answer.calls.map((call) => callView(call, marks))),
    answer.text !== undefined && el(".output", titled("Output", textView(answer.text, marks, fold))),
  );
  return el(".answer", said, answer.passages && passagesView(answer.passages, marks));
}
