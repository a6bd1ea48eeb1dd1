// The list of cases. It draws a stretch around the open case, so that the last of 100,000 is as quick as the first.
import { $, button, el, fill, link } from "shared/dom.js";
import { excerpt } from "shared/text.js";
import { casePills } from "report/detail.js";
import { filtersHash } from "report/filters.js";

const ROWS_AT_ONCE = 100;
const ROWS_ABOVE = 10;
const ONE_LINE = { characters: 44, lines: 1 };

function previewOf(each) {
  const { question } = each;
  const asked = question.input ?? question.goal ?? question.turns?.findLast((turn) => turn.role === "user")?.text;
  return (each.name ?? asked ?? each.new?.samples[0].answer.text ?? "").slice(0, 200);
}

export class CaseList {
  #rows = new Map();

  constructor(report) {
    this.report = report;
  }

  reset(cases, search) {
    Object.assign(this, { cases, search });
    this.#drawFrom(0);
  }

  select(each) {
    const place = this.cases.indexOf(each);
    if (place === this.end) this.#addBelow();
    else if (place >= 0 && !this.#rows.has(each)) this.#drawFrom(Math.max(0, place - ROWS_ABOVE));
    const current = this.#rows.get(each);
    // One stop for Tab, so that the case is a key away from the list.
    const stop = current ?? this.#rows.get(this.cases[this.start]);
    for (const row of this.#rows.values()) {
      row.ariaCurrent = row === current ? "true" : null;
      row.tabIndex = row === stop ? 0 : -1;
    }
    current?.scrollIntoView({ block: "nearest" });
  }

  #row(each) {
    const hit = this.search.firstHit(each);
    const words = hit ? [`${hit.title}: `, excerpt(hit.text, this.search, ONE_LINE)] : previewOf(each);
    const heading = el(".row", el("b", each.id), casePills(each, this.report));
    const row = link(filtersHash(each.id), "a", heading, el(hit ? "div.soft" : "p.soft", words));
    row.tabIndex = -1;
    this.#rows.set(each, row);
    return row;
  }

  #drawFrom(start) {
    this.#rows.clear();
    this.start = this.end = start;
    this.earlier = button(() => this.#addAbove(), "button", "Show earlier");
    this.earlier.hidden = start === 0;
    this.more = button(() => this.#addBelow(), "button", "Show more");
    fill($("list"), this.earlier, this.more);
    $("list").scrollTop = 0;
    this.#addBelow();
  }

  #addBelow() {
    const top = $("list").scrollTop;
    const added = this.cases.slice(this.end, this.end + ROWS_AT_ONCE);
    this.end += added.length;
    this.more.before(...added.map((each) => this.#row(each)));
    this.more.hidden = this.end === this.cases.length;
    $("list").scrollTop = top;
  }

  #addAbove() {
    const added = this.cases.slice(Math.max(0, this.start - ROWS_AT_ONCE), this.start);
    this.start -= added.length;
    this.earlier.after(...added.map((each) => this.#row(each)));
    this.earlier.hidden = this.start === 0;
    this.#rows.get(added.at(-1)).scrollIntoView({ block: "center" });
  }
}
