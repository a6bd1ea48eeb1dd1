// The note's field. It holds either a draft for the next label, or the note that the asked label has.
import { $ } from "shared/dom.js";

let isDraft = false;
$("note").oninput = () => (isDraft = true);

export const draftNote = () => (isDraft ? $("note").value.toWellFormed() : null);

export function setDraft(text) {
  $("note").value = text ?? "";
  isDraft = Boolean(text);
}

export function showSavedNote(text) {
  if (!isDraft) $("note").value = text ?? "";
}
