// What the rater can do, and what this tab remembers: the criterion that is asked, and its own labels to undo.
import { $ } from "shared/dom.js";
import { Connection } from "label/connection.js";
import { draftNote, setDraft, showSavedNote } from "label/note.js";
import { showList, showProblem, showState, showStatus } from "label/view.js";

const isOpen = (criterion) => !criterion.given || criterion.given.level === "skip";

function inWords({ criterion, level, caseId }) {
  return level === "skip" ? `the skip of ${caseId}` : `${criterion} ${level} on ${caseId}`;
}

export class Session {
  connection = new Connection();
  screens = 0; // counts what was shown, so that a digit can tell that its question has gone
  #saved = [];

  constructor(state) {
    this.#show(state);
  }

  get criteria() {
    return this.state.text?.criteria ?? [];
  }

  #show(state, askedName) {
    this.state = state;
    this.screens += 1;
    this.asked = this.criteria.find((each) => each.name === askedName) ?? this.criteria.find(isOpen) ?? this.criteria[0];
    showSavedNote(this.asked?.given?.note);
    showState(this, this.#saved.length ? inWords(this.#saved.at(-1)) : "");
  }

  /** A label takes the draft of a note with it. */
  async save(level, criterion = this.asked) {
    const { text } = this.state;
    const note = draftNote();
    const before = criterion.given;
    const change = { text: text.id, criterion: criterion.name, level, note: note ?? before?.note ?? "" };
    const answer = await this.connection.ask("label", { ...change, was: before?.level ?? null, advance: isOpen(criterion) });
    if (answer.problem) {
      if (answer.progress) this.#show(answer, criterion.name);
      return;
    }
    if (draftNote() === note) setDraft(null);
    this.#saved.push({ ...change, before, caseId: text.case_id });
    // On a text that is finished, the rater is looking through its criteria in turn.
    const next = this.criteria[this.criteria.indexOf(criterion) + 1] ?? criterion;
    const isRevising = answer.text?.id === text.id && answer.text.state === "labelled";
    this.#show(answer, isRevising ? next.name : undefined);
    showStatus(`Saved ${inWords(this.#saved.at(-1))}.`);
  }

  give(level) {
    this.connection.queue(() => this.asked && this.save(level));
  }

  skip() {
    this.connection.queue(() => this.state.text?.state === "open" && this.save("skip", this.criteria.find(isOpen)));
  }

  /** A note on a label that is already given is saved at once. Any other waits for its level. */
  finishNote() {
    $("note").blur();
    this.connection.queue(() => draftNote() !== null && this.asked?.given && this.save(this.asked.given.level));
  }

  startNote() {
    const last = this.#saved.at(-1);
    if (this.state.text) $("note").focus();
    else if (last) this.connection.queue(() => this.#open(last.text, last.criterion).then(() => $("note").focus()));
  }

  undo() {
    this.connection.queue(async () => {
      const last = this.#saved.at(-1);
      if (!last) return;
      const { text, criterion, before } = last;
      const change = { text, criterion, level: before?.level ?? null, note: before?.note ?? "", was: last.level };
      const answer = await this.connection.ask("label", change);
      if (!answer.progress) return;
      this.#saved.pop();
      if (!answer.problem && !before && !draftNote()) setDraft(last.note);
      this.#show(answer, criterion);
      showStatus(answer.problem ? "" : `Took back ${inWords(last)}.`);
    });
  }

  ask(name) {
    this.connection.queue(() => this.#show(this.state, name));
  }

  async #open(textId, askedName) {
    const answer = await this.connection.ask(`text?id=${textId ?? ""}`);
    if (answer.progress) this.#show(answer, askedName);
    showStatus("");
  }

  open(textId) {
    this.connection.queue(() => this.#open(textId));
  }

  goBack() {
    this.connection.queue(() => this.state.previous && this.#open(this.state.previous));
  }

  get canGoOn() {
    const { text, following } = this.state;
    return Boolean(text && (following || text.state !== "open" || !text.is_in_round));
  }

  goOn() {
    this.connection.queue(() => this.canGoOn && this.#open(this.state.following));
  }

  list() {
    this.connection.queue(async () => {
      const { texts } = await this.connection.ask("labels");
      if (texts) showList(texts, this);
    });
  }

  refuse(typed) {
    showProblem(`Not saved: ${typed} is no level of ${this.asked.name}.`);
    this.connection.dropQueued();
  }
}
