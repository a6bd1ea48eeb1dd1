// One sample: what checks and judges found, and then the answer.
import { answerView } from "shared/answer.js";
import { el, number, pill, titled } from "shared/dom.js";
import { FOLDS, marked, textView } from "shared/text.js";

const finding = (status, ...content) => ({ status, view: el(`.finding.${status}`, content) });
const reasonView = (text, marks) => text && textView(text, marks, FOLDS.medium);

function checkFinding(check, marks) {
  const words = el("span.soft", marked(check.words, marks));
  const heading = el(".row", el("b", check.name), pill(check.status), check.status === "pass" && words);
  return finding(check.status, heading, check.status !== "pass" && reasonView(check.words, marks));
}

function claimView(claim, marks) {
  const missing = !claim.supported && claim.support && " This quote is not in the context, or is too short to count.";
  return el(
    ".claim",
    claim.supported ? pill("pass", "supported") : pill("fail", "unsupported"),
    el("span", marked(claim.claim, marks)),
    claim.support && el("span"),
    claim.support && el("span.soft", el("q", claim.supported ? el("mark", claim.support) : claim.support), missing),
  );
}

function scoreFinding(score, criterion, marks) {
  const status = score.passed ? "pass" : "fail";
  const level = criterion.top_level === undefined ? `level ${criterion.level}` : `${criterion.level} of ${criterion.top_level}`;
  const isInvented = score.quote_found === false && !score.claims;
  const heading = [el("b", criterion.name), " ", pill(status, level), " ", criterion.meaning];
  return finding(
    status,
    // The description is the same in every case, and would push the answer off the screen.
    criterion.description ? el("details", el("summary", heading), el("p.soft", criterion.description)) : el("p", heading),
    score.claims ? score.claims.map((claim) => claimView(claim, marks)) : reasonView(score.reason, marks),
    el("p.soft", score.quote && el("q", score.quote), isInvented && [" ", pill("error", "quote not found")]),
    score.votes && el("p.soft", score.votes),
  );
}

/** What did not pass comes first. What passed is folded away, unless there is nothing else to read. */
export function findingsView(sample, criteria, marks, hasOtherSide) {
  const findings = [
    sample.error && finding("error", el("b", "Error"), reasonView(sample.error, marks)),
    ...(sample.reasons ?? []).map((reason) => finding(sample.status, reasonView(reason, marks))),
    ...(sample.checks ?? []).map((check) => checkFinding(check, marks)),
    ...(sample.scores ?? []).map((score) => scoreFinding(score, criteria[score.criterion], marks)),
  ].filter(Boolean);
  const views = (passed) => findings.filter((each) => (each.status === "pass") === passed).map((each) => each.view);
  const [failures, passes] = [views(false), views(true)];
  const fold = el("details.passes", el("summary.soft", `${passes.length} passed`), el(".stack.tight", passes));
  fold.open = !(failures.length || hasOtherSide) || Boolean(fold.querySelector("mark.match"));
  return [failures, passes.length > 0 && fold];
}

export function sampleView(sample, marks) {
  const scores = sample.scores ?? [];
  const quotes = scores.filter((score) => score.quote_found !== false).map((score) => score.quote);
  const supports = scores.flatMap((score) => score.claims ?? []);
  const part = (title, text) => text && titled(title, textView(text, marks, FOLDS.short));
  const facts = [sample.score !== undefined && `Score ${Math.round(sample.score)}`, sample.ms !== undefined && `${number(sample.ms)} ms`];
  return [
    answerView(sample.answer, { ...marks, quotes, supports }),
    part("Thinking", sample.thinking),
    part("Metadata", sample.metadata),
    part("The judge's last reply", sample.reply),
    el("p.soft", facts.filter(Boolean).join(" · ")),
  ];
}
