// One case: what was asked, and its old and new samples side by side.
import { questionView } from "shared/answer.js";
import { button, el, fill, link, pill, titled } from "shared/dom.js";
import { marked } from "shared/text.js";
import { unpack } from "shared/unpack.js";
import { findingsView, sampleView } from "report/sample.js";

const DIFF_TAGS = { same: "span", removed: "del", added: "ins" };
const CUT = "Some of this case is cut to keep the page small. All of it is in data/run/outputs.jsonl, under this id.";

const passesOf = (statuses) => `${statuses.filter((status) => status === "pass").length} of ${statuses.length}`;

export function casePills(each, report) {
  const flags = (each.flags ?? []).filter((flag) => flag in report.flags && flag !== each.status);
  const telling = flags.filter((flag) => flag !== "verdict" || !flags.includes("broke"));
  const isMixed = new Set(each.new?.statuses).size > 1;
  const isImplied = each.status === "fail" && flags.includes("broke") && !isMixed;
  return [
    !isImplied && pill(each.status, isMixed ? `${passesOf(each.new.statuses)} pass` : each.status),
    telling.map((flag) => pill(flag, report.flags[flag])),
  ];
}

function sampleTitle(sample, place) {
  if (sample.times) return `Again: ${sample.status}${sample.times > 1 ? ` × ${sample.times}` : ""}`;
  return `${sample.trial ? `Trial ${sample.trial}` : place + 1}: ${sample.status}`;
}

function sideView(title, side, first, { report, marks, hasBothSides }) {
  const [findings, answer] = [el(".stack.tight"), el(".stack")];
  const tabs = side.samples.map((sample, place) =>
    button(() => open(place), `button.${sample.status}`, sampleTitle(sample, place)),
  );
  function open(place) {
    tabs.forEach((tab, at) => (tab.ariaPressed = String(at === place)));
    fill(findings, findingsView(side.samples[place], report.criteria, marks, hasBothSides));
    fill(answer, sampleView(side.samples[place], marks));
  }
  open(first);
  const again = side.rechecked ? `. Sampled again, ${passesOf(side.rechecked)} passed` : "";
  const heading = el(
    ".stack.tight",
    el(".row", el("h4", title), el("span.soft", `${passesOf(side.statuses)} passed${again}`)),
    tabs.length > 1 && el(".row.samples", tabs),
  );
  return el("section.side.stack", heading, findings, answer);
}

/** The one that the address names, or else one for which the case is in the list. */
function sampleToOpen(each, filter, named) {
  const { samples, first = 0 } = each.new;
  if (samples[named - 1]) return named - 1;
  const isWanted = (sample) =>
    (!filter.picksSamples || filter.picks(sample)) && filter.words.matches({ ...each, new: { samples: [sample] } });
  return isWanted(samples[first]) ? first : Math.max(0, samples.findIndex(isWanted));
}

let diffs;

async function diffOf(caseId) {
  diffs ??= unpack("case-data", 1).then((pairs) => new Map(pairs));
  return (await diffs).get(caseId);
}

function differencesView(each) {
  const hasSeveral = each.new.samples.length > 1 || each.old.samples.length > 1;
  const title = hasSeveral ? "From old to new, for the samples that this case opens with" : "From old to new";
  const words = el(".text");
  const view = titled(title, words);
  const toggle = button(flip, "button");
  toggle.id = "differences";
  async function flip() {
    if (view.hidden) fill(words, (await diffOf(each.id)).map(([kind, text]) => el(DIFF_TAGS[kind], text)));
    view.hidden = !view.hidden;
    toggle.textContent = view.hidden ? "Show the differences" : "Hide the differences";
  }
  flip();
  return { toggle, view };
}

export function detailView(each, report, filter, namedSample) {
  const marks = { pattern: filter.words.pattern };
  const hasOld = each.old?.samples.length > 0;
  const oldTitle = report.against === "baseline" ? "Baseline" : report.against;
  const answers = (each.new ?? each.old).samples.map((sample) => sample.answer);
  const shared = { report, marks, hasBothSides: hasOld && Boolean(each.new) };
  const sides = [
    hasOld && sideView(oldTitle, each.old, each.old.first ?? 0, shared),
    each.new && sideView("This run", each.new, sampleToOpen(each, filter, namedSample), shared),
  ];
  const differences = each.has_diff && differencesView(each);
  const heading = el(
    ".row",
    el("h2", marked(each.id, marks)),
    casePills(each, report),
    (each.tags ?? []).map((tag) => pill("tag", tag)),
    el(".row.push", differences?.toggle, link(`#cases?case=${encodeURIComponent(each.id)}`, "a", "Link")),
  );
  const oldOutput = each.has_diff ? "another output, left out here to save room" : "the same output";
  return [
    el(
      ".stack.tight",
      heading,
      each.name && el("p.soft", marked(each.name, marks)),
      each.old && !hasOld && el("p.soft", `${oldTitle} had ${oldOutput}, and ${passesOf(each.old.statuses)} passed.`),
      each.is_cut && el("p.soft", CUT),
    ),
    each.old_question && el("details", el("summary", "The case before its edit"), questionView(each.old_question, [])),
    differences?.view,
    questionView(each.question, answers, marks),
    el(".sides", sides),
  ];
}
