// What a search looks through.

const samplesOf = (side) => side?.samples ?? [];
const turnsOf = (answer) => answer.turns ?? [];
const callsOf = (answer) => [...turnsOf(answer).flatMap((turn) => turn.calls ?? []), ...(answer.calls ?? [])];

const saidIn = ({ answer }) => [answer.text, ...turnsOf(answer).map((turn) => turn.text)];
const toolsIn = ({ answer }) => callsOf(answer).flatMap((call) => [call.name, call.arguments, call.result]);
const contextIn = ({ answer }) => (answer.passages ?? []).flat();
const notesIn = (sample) => [sample.thinking, sample.metadata];

function failuresIn(sample, criteria) {
  const checks = (sample.checks ?? []).filter((check) => check.status !== "pass");
  const scores = (sample.scores ?? []).filter((score) => !score.passed);
  return [
    sample.error,
    ...(sample.reasons ?? []),
    ...checks.map((check) => `${check.name}: ${check.words}`),
    ...scores.map((score) => `${criteria[score.criterion].name}: ${score.reason ?? ""}`),
  ];
}

function passesIn(sample) {
  const checks = (sample.checks ?? []).filter((check) => check.status === "pass");
  const scores = (sample.scores ?? []).filter((score) => score.passed);
  return [...checks.map((check) => check.words), ...scores.map((score) => score.reason)];
}

const inputOf = ({ question }) => [question.input, question.goal, ...turnsOf(question).map((turn) => turn.text)];
const ofNew = (textsIn) => (each, criteria) => samplesOf(each.new).flatMap((sample) => textsIn(sample, criteria));
const oldOf = (each) => samplesOf(each.old).flatMap((sample) => [...saidIn(sample), ...toolsIn(sample)]);

/** Those that are not `byDefault` hold words that a case need not have, such as those that a check bans. */
export const FIELDS = {
  id: { title: "Id", byDefault: true, texts: (each) => [each.id, each.name] },
  input: { title: "Input", byDefault: true, texts: inputOf },
  output: { title: "Output", byDefault: true, texts: ofNew(saidIn) },
  tools: { title: "Tool calls", byDefault: true, texts: ofNew(toolsIn) },
  context: { title: "Context", byDefault: true, texts: ofNew(contextIn) },
  failures: { title: "Why it failed", byDefault: true, texts: ofNew(failuresIn) },
  passes: { title: "Why it passed", texts: ofNew(passesIn) },
  expected: { title: "Reference answer", texts: (each) => [each.question.expected] },
  metadata: { title: "Thinking, metadata", texts: ofNew(notesIn) },
  old: { title: "Old output", texts: oldOf },
};

const CUT_MARK = /… \[cut\]$/;
const asLiteral = (words) => words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** Each word, and each phrase in quotation marks, must stand somewhere in the fields. */
export class Search {
  constructor(query, field, criteria) {
    const terms = [...query.matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) => asLiteral(phrase ?? word));
    this.terms = terms.map((term) => new RegExp(term, "i"));
    this.pattern = terms.length ? new RegExp(terms.join("|"), "gi") : undefined;
    this.fields = Object.hasOwn(FIELDS, field) ? [FIELDS[field]] : Object.values(FIELDS).filter((f) => f.byDefault);
    this.criteria = criteria;
  }

  #find(term, each) {
    for (const field of this.fields) {
      const holdsTerm = (text) => text && term.test(each.is_cut ? text.replace(CUT_MARK, "") : text);
      const text = field.texts(each, this.criteria).find(holdsTerm);
      if (text) return { title: field.title, text };
    }
    return null;
  }

  matches(each) {
    return this.terms.every((term) => this.#find(term, each));
  }

  /** The field and the text in which the first term stands. */
  firstHit(each) {
    return this.terms.length ? this.#find(this.terms[0], each) : null;
  }
}
