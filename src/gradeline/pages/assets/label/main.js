import { $ } from "shared/dom.js";
import { listenToKeys } from "label/keys.js";
import { hasTypedNote } from "label/note.js";
import { Session } from "label/session.js";

const session = new Session(JSON.parse($("state").textContent));

$("undo").onclick = (event) => event.detail < 2 && session.undo();
$("skip").onclick = (event) => event.detail < 2 && session.skip();
$("previous").onclick = () => session.goBack();
$("following").onclick = () => session.goOn();
$("open-list").onclick = () => session.list();
listenToKeys(session);
// After a click with the mouse, the space bar should scroll, and not skip or undo again.
addEventListener("click", (event) => event.detail > 0 && event.target.closest("button")?.blur());
addEventListener("beforeunload", (event) => {
  if (session.connection.isBusy || hasTypedNote()) event.preventDefault();
});
