import { $, isShortcut } from "shared/dom.js";
import { unpack } from "shared/unpack.js";
import { CasesPage } from "report/cases.js";
import { showDisagreements } from "report/disagreements.js";
import { addSearchFields, filtersHash, onFilterInput, setFilters } from "report/filters.js";
import { PAGES, Router } from "report/router.js";

addSearchFields();
const casesPage = unpack("case-data").then((report) => new CasesPage(report));
const router = new Router(async (page, query) => {
  if (page !== "cases") return;
  setFilters(query); // at once, or typing that starts while the cases load would be lost
  (await casesPage).show(query);
});

async function step(by) {
  if (router.page !== "cases") return router.open("cases");
  const hash = (await casesPage).hashOfNeighbour(by);
  if (hash) await router.replace(hash);
  $("detail").focus({ preventScroll: true });
}

function startSearch(event) {
  event.preventDefault();
  router.open("cases");
  $("search").select();
  $("search").focus();
}

const SHORTCUTS = {
  ...Object.fromEntries(PAGES.map((page, at) => [at + 1, () => router.open(page)])),
  j: () => step(1),
  k: () => step(-1),
  d: () => router.page === "cases" && $("differences")?.click(),
  "/": startSearch,
};

addEventListener("keydown", (event) => {
  if (event.target === $("search") && ["Enter", "Escape"].includes(event.key)) {
    event.preventDefault();
    $("search").blur();
    $("detail").focus({ preventScroll: true });
  } else if (isShortcut(event)) SHORTCUTS[event.key]?.(event);
});
onFilterInput(() => router.replace(filtersHash()));
router.start();
if ($("disagreements")) unpack("disagreement-data").then(showDisagreements);
