// The labelled texts on which the judge and the labels differ.
import { answerView, questionView } from "shared/answer.js";
import { $, el, fill, link, pill } from "shared/dom.js";

function levelView({ who, level, meaning, note }, quote) {
  return el(
    ".finding.tag",
    el(".row", el("b", who), pill("tag", `level ${level}`), meaning),
    note && el("p", note),
    quote && el("p.soft", el("q", quote)),
  );
}

function placeInRun({ id, sample }) {
  if (sample === null) return el("p.soft", "This text is not the case's output in this run.");
  return link(`#cases?${new URLSearchParams({ case: id, sample: sample + 1 })}`, "a", "Open this sample in the run");
}

function bodyView(each) {
  return el(
    ".stack",
    each.description && el("p", each.description),
    el(".sides", el(".stack.tight", each.raters.map((rater) => levelView(rater))), levelView(each.judge, each.quote)),
    questionView(each.question, [each.answer]),
    answerView(each.answer, { quotes: [each.quote] }),
    placeInRun(each),
  );
}

function disagreementView(each) {
  const levels = ` · ${each.criterion}: the label is ${each.label}, and the judge gave ${each.judge.level}`;
  const view = el("details", el("summary", el("b", each.id), levels));
  view.addEventListener("toggle", () => view.append(bodyView(each)), { once: true });
  return view;
}

export const showDisagreements = (all) => fill($("disagreements"), all.map(disagreementView));
