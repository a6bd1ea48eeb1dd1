// The keyboard. A level is typed as its own number, whatever the scale.
import { $, isShortcut } from "shared/dom.js";
import { showProblem, showStatus } from "label/view.js";

const NEXT_DIGIT_MS = 1200;
const NEXT_LETTER_MS = 300;
const WORD_MS = 1000;
const COMMANDS = ["n", "s", "u"];
const STRAY_WORDS = "Nothing was saved. To write a note, press `n` first.";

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
    else this.session.refuse(`${typed} is no level of ${this.session.asked.name}`);
  }
}

/** A letter acts only if it stands alone, so that a note typed outside its field undoes, skips and labels nothing. */
class Letters {
  #pending = null;
  #timer;
  #endOfWord = 0;

  /** Whether a key is part of stray words, which go on until the rater pauses. */
  isStray(key) {
    const followsOtherLetter = this.#pending && this.#pending.letter !== key;
    const startsWord = /\p{L}/u.test(key) && (followsOtherLetter || !COMMANDS.includes(key));
    if (!startsWord && performance.now() >= this.#endOfWord) return false;
    this.#cancel();
    this.#endOfWord = performance.now() + WORD_MS;
    return true;
  }

  actUnlessWordFollows(letter, action) {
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

  function act(event) {
    const { key } = event;
    const { textId } = session;
    if (/^[0-9]$/.test(key)) {
      event.target.blur(); // or an Enter that ends the number would also press the button that has the focus
      session.doOnText(textId, () => digits.add(key));
    } else if (key === "Enter") session.do(() => digits.finish());
    else if (key === "u") letters.actUnlessWordFollows(key, () => session.undo());
    else if (key === "s" && textId) letters.actUnlessWordFollows(key, () => session.skip(textId));
    else if (key === "ArrowLeft") session.goBack();
    else if (key === "ArrowRight") session.goOn();
    else if (key === "n") {
      event.preventDefault();
      session.startNote();
    }
  }

  addEventListener("keydown", (event) => {
    const { key } = event;
    if (event.target === $("note") && !event.isComposing && ["Enter", "Escape"].includes(key)) {
      $("note").blur();
      session.finishNote();
    }
    if (!isShortcut(event) || event.repeat || $("list").open) return;
    const isCharacter = [...key].length === 1;
    if (isCharacter && letters.isStray(key)) {
      event.preventDefault(); // a space would press the button that has the focus
      if (!session.connection.isStalled) showProblem(STRAY_WORDS);
      return;
    }
    letters.flush();
    act(event);
  });
}
