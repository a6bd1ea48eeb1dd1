const { cases, texts } = JSON.parse($("data").textContent);
const against = $("data").dataset.against;
const PAGES = ["overview", "cases", "judge", "history"];
const FILTERS = ["search", "status", "tag", "flag"];
const PAGE_SIZE = 100;

const urgency = (c) => (c.flags?.includes("broke") ? 0 : { error: 1, fail: 2, pass: 3 }[c.status]);
cases.sort((a, b) => urgency(a) - urgency(b));
const byId = new Map(cases.map((c) => [c.id, c]));
let matching = [];
let shown = PAGE_SIZE;
let selected;

const pill = (kind, words = kind) => el(`span.pill.${kind}`, words);
const pills = (c) => [pill(c.status), ...(c.flags ?? []).map((flag) => pill(flag))];

function linkTo(c) {
  const chosen = FILTERS.map((name) => [name, $(name).value]).filter(([, value]) => value);
  return `#cases?${new URLSearchParams(c ? [...chosen, ["case", c.id]] : chosen)}`;
}

function searchable(c) {
  const reasons = [...(c.checks ?? []).map((check) => check[2]), ...(c.criteria ?? []).map((row) => row[4])];
  return (c.words ??= [c.id, c.name, c.input, c.output.join(""), c.error, ...reasons].join("\n").toLowerCase());
}

function filter() {
  const [search, status, tag, flag] = FILTERS.map((name) => $(name).value);
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  matching = cases.filter(
    (c) =>
      (!status || c.status === status) &&
      (!tag || c.tags?.includes(tag)) &&
      (!flag || c.flags?.includes(flag)) &&
      words.every((word) => searchable(c).includes(word)),
  );
  $("count").textContent = `${matching.length.toLocaleString("en")} of ${cases.length.toLocaleString("en")}`;
}

function showList() {
  // A window around the selected case, so that a link to the last of 100,000 draws no more than any other.
  const first = Math.max(0, matching.indexOf(selected) - shown + 10);
  const rows = matching.slice(first, first + shown).map((c) => {
    const row = el("a", el(".row", el("b", c.id), pills(c)), el("p.soft", (c.name ?? c.input ?? c.output.join("")).slice(0, 200)));
    row.href = linkTo(c);
    if (c === selected) row.ariaCurrent = "true";
    return row;
  });
  const more = el("button", "Show more");
  more.onclick = () => {
    shown += 3 * PAGE_SIZE;
    showList();
  };
  const end = !matching.length ? [el("p.soft", "No case matches.")] : rows.length < matching.length ? [more] : [];
  $("list").replaceChildren(...rows, ...end);
}

function criterion([about, level, top, passed, reason, quote, found, votes]) {
  const [name, description, meaning] = about.map((index) => texts[index]);
  const status = passed ? "pass" : "fail";
  return el(
    `.finding.${status}`,
    el(".row", el("b", name), pill(status, `${level} of ${top}`), meaning),
    description && el("p.soft", description),
    reason && el("p", reason),
    el("p.soft", quote && el("q", quote), " ", !found && pill("error", "quote not found")),
    votes && el("p.soft", votes),
  );
}

function showDetail(c) {
  if (!c) return $("detail").replaceChildren();
  const facts = [
    c.name,
    c.score !== undefined && `score ${Math.round(c.score)}`,
    c.ms !== undefined && `${c.ms} ms`,
    c.samples && `samples: ${c.samples.join(", ")}`,
    c.was && `${against}: ${c.was.join(", ")}`,
  ];
  const link = Object.assign(el("a.push.soft", "Link"), { href: `#cases?case=${encodeURIComponent(c.id)}` });
  const output = el(".text", c.output.map((part, index) => (index % 2 ? el("mark", part) : part)));
  const whole = c.full && el("p.soft", `Cut. All ${c.full.toLocaleString("en")} characters are in data/run/outputs.jsonl, under this id.`);
  const marks = { same: "span", removed: "del", added: "ins" };
  const check = ([type, status, reason]) => el(`.finding.row.${status}`, el("b", type), pill(status), reason);
  const parts = [
    el(".stack.tight", el(".row", el("h2", c.id), pills(c), (c.tags ?? []).map((tag) => pill("tag", tag)), link), el("p.soft", facts.filter(Boolean).join(" · "))),
    textBlock("Input", c.input),
    ...(c.parts ?? []).map(([title, text]) => textBlock(title, text)),
    titled("Output", output, whole),
    c.diff && titled(`Against ${against}`, el(".text", c.diff.map(([kind, text]) => el(marks[kind], text)))),
    textBlock("Reference answer", c.expected),
    textBlock("Error", c.error),
    textBlock("The judge's last reply", c.reply),
    c.checks && titled("Checks", c.checks.map(check)),
    c.criteria && titled("Criteria", el(".stack", c.criteria.map(criterion))),
  ];
  $("detail").replaceChildren(...parts.filter(Boolean));
  $("detail").scrollTop = 0;
}

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const page = PAGES.includes(name) ? name : PAGES[0];
  for (const section of document.querySelectorAll("[data-page]")) section.hidden = section.dataset.page !== page;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${page}` ? "page" : null;
  if (page !== "cases") return;
  const given = new URLSearchParams(query);
  for (const filterName of FILTERS) $(filterName).value = given.get(filterName) ?? "";
  filter();
  selected = byId.get(given.get("case")) ?? matching[0];
  showList();
  showDetail(selected);
  $("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
}

function go(hash) {
  history.replaceState(null, "", hash);
  route();
}

for (const name of FILTERS) $(name).oninput = () => go(linkTo());
addEventListener("hashchange", route);
addEventListener("keydown", (event) => {
  if (event.target === $("search") && ["Enter", "Escape"].includes(event.key)) return $("search").blur();
  if (!isShortcut(event)) return;
  const onCases = location.hash.startsWith("#cases");
  const step = { j: 1, k: -1 }[event.key];
  if (PAGES[event.key - 1]) go(`#${PAGES[event.key - 1]}`);
  else if (step) go(onCases ? linkTo(matching[matching.indexOf(selected) + step] ?? selected) : "#cases");
  else if (event.key === "/") {
    event.preventDefault();
    if (!onCases) go("#cases");
    $("search").focus();
  }
});
route();
