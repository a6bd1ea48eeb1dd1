// The note's field. What the rater is typing is never overwritten, and is not read until it is finished.
import { $ } from "shared/dom.js";

let isTyped = false;
$("note").oninput = () => (isTyped = true);

export const hasTypedNote = () => isTyped;

export function takeTypedNote() {
  isTyped = false;
  return $("note").value.toWellFormed();
}

export function giveBackTypedNote(text) {
  showNote(text);
  isTyped = true;
}

export function showNote(text) {
  if (!isTyped) $("note").value = text;
}
