// The keyboard. A level is typed as its own number, whatever the scale.
import { $, isShortcut } from "shared/dom.js";
import { showStatus } from "label/view.js";

const NEXT_DIGIT_MS = 1200;
const NEXT_LETTER_MS = 300;
const WORD_MS = 1000;

/** Waits for more digits only where they could make another level, as 1 could be the start of 10. */
class Digits {
  #digits = "";
  #screen;
  #timer;

  constructor(session) {
    this.session = session;
  }

  get #typed() {
    return this.#screen === this.session.screens ? this.#digits : "";
  }

  get #levels() {
    return this.session.asked?.levels.map(([level]) => String(level)) ?? [];
  }

  async add(digit) {
    const typed = this.#typed + digit;
    this.#digits = typed;
    this.#screen = this.session.screens;
    clearTimeout(this.#timer);
    if (!this.#levels.some((level) => level !== typed && level.startsWith(typed))) return this.finish();
    showStatus(`${typed}… Type the next digit, or Enter.`);
    this.#timer = setTimeout(() => this.session.connection.queue(() => this.finish()), NEXT_DIGIT_MS);
  }

  async finish() {
    const typed = this.#typed;
    this.#digits = "";
    if (!typed || !this.session.asked) return;
    if (this.#levels.includes(typed)) await this.session.save(Number(typed));
    else this.session.refuse(typed);
  }
}

/** A letter acts only if it stands alone, so that a note typed outside its field undoes and skips nothing. */
class Letters {
  #pending = null;
  #timer;
  #endOfWord = 0;

  press(letter, action) {
    if (this.#pending?.letter === letter) this.flush();
    const isInWord = this.#pending || !action || performance.now() < this.#endOfWord;
    this.#cancel();
    if (isInWord) {
      this.#endOfWord = performance.now() + WORD_MS;
      return;
    }
    this.#pending = { letter, action };
    this.#timer = setTimeout(() => this.flush(), NEXT_LETTER_MS);
  }

  flush() {
    const action = this.#pending?.action;
    this.#cancel();
    action?.();
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#pending = null;
  }
}

export function listenToKeys(session) {
  const [digits, letters] = [new Digits(session), new Letters()];
  const ofLetters = { u: () => session.undo(), s: () => session.skip() };
  const ofOthers = { ArrowLeft: () => session.goBack(), ArrowRight: () => session.goOn() };

  addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.target === $("note") && !event.isComposing && ["Enter", "Escape"].includes(key)) session.finishNote();
    if (!isShortcut(event) || event.repeat || $("list").open) return;
    if (key !== "n" && /^\p{L}$/u.test(key)) return letters.press(key, ofLetters[key]);
    letters.flush();
    if (/^[0-9]$/.test(key)) session.connection.queue(() => digits.add(key));
    else if (key === "Enter") session.connection.queue(() => digits.finish());
    else if (key === "n") {
      event.preventDefault();
      session.startNote();
    } else ofOthers[key]?.();
  });
}
