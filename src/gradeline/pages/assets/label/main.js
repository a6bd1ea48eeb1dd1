import { $ } from "shared/dom.js";
import { listenToKeys } from "label/keys.js";
import { Session } from "label/session.js";

const session = new Session(JSON.parse($("state").textContent));

$("undo").onclick = (event) => event.detail < 2 && session.undo();
$("skip").onclick = (event) => event.detail < 2 && session.skip();
$("previous").onclick = () => session.goBack();
$("following").onclick = () => session.goOn();
$("open-list").onclick = () => session.list();
listenToKeys(session);
addEventListener("beforeunload", (event) => session.connection.isBusy && event.preventDefault());
