// Talks to `gradeline label`, one step at a time. No step starts until the one before it is saved.
import { showProblem, showWaiting } from "label/view.js";

const SLOW_MS = 700;
const TIME_OUT_MS = 5000;
const RETRY_MS = 1000;
const LEAST_WARNING_MS = 1000;
const SLOW = "Not saved yet: waiting for `gradeline label`. Keys do nothing until it answers.";
const STOPPED = "Not saved yet: `gradeline label` does not answer. Start it again, and this page goes on by itself.";

const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

export class Connection {
  #steps = [];
  isStalled = false;
  isBusy = false;

  /** Runs a step after those before it, so that quick typing loses nothing. `onDrop` is called if it will not run. */
  queue(run, onDrop = () => {}) {
    if (this.isStalled) return onDrop();
    this.#steps.push({ run, onDrop });
    if (!this.isBusy) this.#work();
  }

  /** Keys that were pressed ahead were meant for a screen that did not come. */
  dropQueued() {
    for (const step of this.#steps.splice(0)) step.onDrop();
  }

  async #work() {
    this.isBusy = true;
    try {
      while (this.#steps.length) await this.#steps.shift().run();
    } finally {
      this.isBusy = false;
    }
  }

  #stall(problem) {
    this.isStalled = true;
    this.dropQueued();
    showProblem(problem);
    showWaiting(true);
  }

  /** Asks until there is an answer. The server takes the same label twice as once. */
  async ask(path, body) {
    const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const slow = setTimeout(() => this.isStalled || this.#stall(SLOW), SLOW_MS);
    for (;;) {
      try {
        const response = await fetch(path, { ...post, signal: AbortSignal.timeout(TIME_OUT_MS) });
        const answer = await response.json();
        clearTimeout(slow);
        // A warning that only flashed would go unread, and the rest of a run of keys would land one criterion early.
        if (this.isStalled) await pause(LEAST_WARNING_MS);
        this.isStalled = false;
        showWaiting(false);
        showProblem(answer.problem);
        if (answer.problem) this.dropQueued();
        return answer;
      } catch {
        this.#stall(STOPPED);
        await pause(RETRY_MS);
      }
    }
  }
}
