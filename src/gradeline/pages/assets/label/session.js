// What the rater can do, and what this tab remembers: the criterion that is asked, and its own labels to undo.
import { $ } from "shared/dom.js";
import { Connection } from "label/connection.js";
import { giveBackTypedNote, hasTypedNote, showNote, takeTypedNote } from "label/note.js";
import { showList, showProblem, showState, showStatus } from "label/view.js";

const isOpen = (criterion) => !criterion.given || criterion.given.level === "skip";
const labelKey = (textId, criterionName) => `${textId} ${criterionName}`;

function inWords({ criterion, level, caseId, before }) {
  if (level === before?.level) return `the note for ${criterion} on ${caseId}`;
  return level === "skip" ? `the skip of ${caseId}` : `${criterion} ${level} on ${caseId}`;
}

export class Session {
  connection = new Connection();
  screens = 0; // counts what was shown, so that a digit can tell that its question has gone
  #saved = [];
  #drafts = new Map(); // notes that wait for a level, by label

  constructor(state) {
    this.#show(state);
  }

  get criteria() {
    return this.state.text?.criteria ?? [];
  }

  get textId() {
    return this.state.text?.id;
  }

  #noteOf(criterion) {
    return this.#drafts.get(labelKey(this.textId, criterion.name)) ?? criterion.given?.note ?? "";
  }

  #show(state, askedName) {
    this.state = state;
    this.screens += 1;
    this.asked = this.criteria.find((each) => each.name === askedName) ?? this.criteria.find(isOpen) ?? this.criteria[0];
    showNote(this.asked ? this.#noteOf(this.asked) : "");
    showState(this, this.#saved.length ? inWords(this.#saved.at(-1)) : "");
  }

  /** Takes a step in its turn, after the note that was typed before it. */
  do(step) {
    this.finishNote();
    this.connection.queue(step);
  }

  /** For a step that labels. It counts only for the text that was on screen when the rater asked for it. */
  doOnText(textId, step) {
    if (!textId) return;
    this.do(() => (this.textId === textId ? step() : this.refuse("that key was pressed for another text")));
  }

  refuse(cause) {
    showProblem(`Not saved: ${cause}.`);
    this.connection.dropQueued();
  }

  /** Gives the server's answer if the label was saved. */
  async #send(level, criterion, advance) {
    const { text } = this.state;
    const before = criterion.given;
    const change = { text: text.id, criterion: criterion.name, level, note: this.#noteOf(criterion).trim() };
    const answer = await this.connection.ask("label", { ...change, was: before?.level ?? null, advance });
    if (answer.problem) {
      if (answer.progress) this.#show(answer, criterion.name);
      return null;
    }
    this.#drafts.delete(labelKey(text.id, criterion.name));
    const saved = { ...change, before, caseId: text.case_id };
    const isChanged = level !== before?.level || change.note !== before.note;
    if (isChanged) this.#saved.push(saved);
    showStatus(isChanged ? `Saved ${inWords(saved)}.` : "");
    return answer;
  }

  async save(level, criterion = this.asked) {
    const answer = await this.#send(level, criterion, isOpen(criterion));
    if (!answer) return;
    // On a text that is finished, the rater is looking through its criteria in turn.
    const next = this.criteria[this.criteria.indexOf(criterion) + 1] ?? criterion;
    const isRevising = answer.text?.id === this.textId && answer.text.state === "labelled";
    this.#show(answer, isRevising ? next.name : undefined);
  }

  /** A click is on a button of one criterion, even if another is asked by the time that its turn comes. */
  give(level, criterionName) {
    this.doOnText(this.textId, () => this.save(level, this.criteria.find((each) => each.name === criterionName)));
  }

  skip(textId = this.textId) {
    this.doOnText(textId, () => {
      const criterion = [this.asked, ...this.criteria].find(isOpen);
      return this.state.text.state === "open" && this.save("skip", criterion);
    });
  }

  startNote() {
    // The field may still show a note that belongs to a label on its way.
    if (this.connection.isBusy) showNote("");
    const last = this.#saved.at(-1);
    if (this.state.text) $("note").focus();
    else if (last) this.do(() => this.#open(last.text, last.criterion).then(() => $("note").focus()));
  }

  finishNote() {
    if (!hasTypedNote()) return;
    const note = takeTypedNote();
    this.connection.queue(() => this.#keepNote(note), () => giveBackTypedNote(note));
  }

  /** A note on a label that is already given is saved at once. Any other waits for its level. */
  async #keepNote(note) {
    const last = this.#saved.at(-1);
    if (!this.asked && last) await this.#open(last.text, last.criterion);
    const { asked } = this;
    if (!asked) return;
    this.#drafts.set(labelKey(this.textId, asked.name), note);
    showNote(note);
    if (!asked.given) return showStatus(note && "The note will be saved with the level that you give.");
    const answer = await this.#send(asked.given.level, asked, false);
    if (answer) this.#show(answer, asked.name);
  }

  undo() {
    this.do(async () => {
      const last = this.#saved.at(-1);
      if (!last) return;
      const { text, criterion, before } = last;
      const change = { text, criterion, level: before?.level ?? null, note: before?.note ?? "", was: last.level };
      const answer = await this.connection.ask("label", change);
      if (!answer.progress) return;
      this.#saved.pop();
      if (!answer.problem && !before) this.#drafts.set(labelKey(text, criterion), last.note);
      this.#show(answer, criterion);
      showStatus(answer.problem ? "" : `Took back ${inWords(last)}.`);
    });
  }

  ask(name) {
    this.do(() => this.#show(this.state, name));
  }

  async #open(textId, askedName) {
    const answer = await this.connection.ask(`text?id=${textId ?? ""}`);
    if (answer.progress) this.#show(answer, askedName);
    showStatus("");
  }

  open(textId) {
    this.do(() => this.#open(textId));
  }

  goBack() {
    this.do(() => this.state.previous && this.#open(this.state.previous));
  }

  get canGoOn() {
    const { text, following } = this.state;
    return Boolean(text && (following || text.state !== "open" || !text.is_in_round));
  }

  goOn() {
    this.do(() => this.canGoOn && this.#open(this.state.following));
  }

  list() {
    this.do(async () => {
      const { texts } = await this.connection.ask("labels");
      if (texts) showList(texts, this);
    });
  }
}
