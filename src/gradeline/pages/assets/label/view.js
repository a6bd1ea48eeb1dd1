// Draws what the server sends.
import { answerView, questionView } from "shared/answer.js";
import { $, button, counted, el, fill, number, pill, titled } from "shared/dom.js";
import { FOLDS, textView } from "shared/text.js";

// On a phone the controls cover part of the text, so they must stay low.
const NARROW = matchMedia("(max-width: 800px)");
const ONE_LINE = { characters: 70, lines: 1 };

let textOnScreen;

const withCode = (sentence) => sentence.split("`").map((part, at) => (at % 2 ? el("code", part) : part));

export const showProblem = (sentence) => fill($("problem"), withCode(sentence ?? ""));
export const showStatus = (sentence) => fill($("status"), sentence);
export const showWaiting = (isWaiting) => document.body.classList.toggle("is-waiting", isWaiting);

function showProgress({ total, labelled, skipped }) {
  Object.assign($("bar"), { max: total, value: labelled + skipped });
  const parts = [
    `${number(labelled)} of ${counted(total, "text")}`,
    skipped && `${number(skipped)} skipped`,
    `${number(total - labelled - skipped)} left`,
  ];
  $("count").textContent = parts.filter(Boolean).join(" · ");
}

function showText(text) {
  fill(
    $("text"),
    el(".row", el("span.soft", text.case_id), !text.is_in_round && pill("tag", "from an earlier round")),
    text.instructions && el("details", el("summary.soft", "What the judge is told"), textView(text.instructions)),
    questionView(text.question, [text.answer]),
    text.vars.map(([name, value]) => titled(name, textView(value, {}, FOLDS.medium))),
    answerView(text.answer, {}, FOLDS.never),
  );
}

function showCriteria(session) {
  const { criteria, asked } = session;
  const hadFocus = $("criteria").contains(document.activeElement);
  const chips = criteria.map(({ name, given }) => {
    const chip = button(() => session.ask(name), "button", name, given && el("b", ` ${given.level}`));
    chip.ariaPressed = String(name === asked.name);
    return chip;
  });
  const levels = asked.levels.map(([level, words]) => {
    // The second click of a double click would land on the next question.
    const give = (event) => event.detail < 2 && session.give(level, asked.name);
    const choice = button(give, "button.level", el("kbd", String(level)), el("span", words));
    choice.ariaPressed = String(level === asked.given?.level);
    return choice;
  });
  fill($("criteria"), chips);
  const description = textView(asked.description, {}, NARROW.matches ? ONE_LINE : FOLDS.never);
  fill($("asked"), el("h2", asked.name), asked.description && description, levels);
  $("asked").scrollTop = 0;
  const current = chips[criteria.indexOf(asked)];
  $("criteria").scrollTo(current.offsetLeft - 40, current.offsetTop - 40);
  if (hadFocus) current.focus({ preventScroll: true });
}

function showEnd(session) {
  const { progress, advice, file } = session.state;
  fill(
    $("finished"),
    el("h2", progress.skipped ? `Done, with ${counted(progress.skipped, "text")} skipped` : "All labelled"),
    el("p", "Your labels are saved in ", el("code", file), "."),
    el("p", withCode(advice)),
    el("p", button(() => session.goBack(), "button", "← Look through them")),
  );
}

export function showState(session, lastSaved) {
  const { text, progress, rater, previous } = session.state;
  showProgress(progress);
  $("rater").textContent = rater;
  $("undo").disabled = !lastSaved;
  $("undo").title = $("undo-words").textContent = `Undo ${lastSaved}`;
  $("work").hidden = !text;
  $("finished").hidden = Boolean(text);
  if (text?.id !== textOnScreen) {
    if (text) showText(text);
    scrollTo(0, 0);
  }
  textOnScreen = text?.id;
  if (!text) return showEnd(session);
  showCriteria(session);
  $("previous").disabled = !previous;
  $("following").disabled = !session.canGoOn;
  $("skip").disabled = text.state !== "open";
}

export function showList(texts, session) {
  const row = (text) => {
    const labels = Object.entries(text.given).map(([name, { level, note }]) => `${name} ${level}${note && ` (${note})`}`);
    const open = () => {
      $("list").close();
      session.open(text.id);
    };
    return button(open, "button", el("b", text.case_id), el("span.soft", ` ${labels.join(" · ") || "is next"}`));
  };
  const earlier = texts.filter((text) => !text.is_in_round);
  fill(
    $("listed"),
    el("h3", "This round"),
    texts.filter((text) => text.is_in_round).reverse().map(row),
    earlier.length > 0 && [el("h3", "Earlier"), earlier.reverse().map(row)],
  );
  $("list").showModal();
}
