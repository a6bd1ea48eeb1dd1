// The page of cases: which match, and which one is open.
import { $, counted, el, fill, link, number } from "shared/dom.js";
import { detailView } from "report/detail.js";
import { Filter, filtersHash } from "report/filters.js";
import { CaseList } from "report/list.js";

const STATUS_ORDER = ["error", "fail", "removed", "pass"];

function urgency(each) {
  if (each.flags?.includes("broke")) return 0;
  return each.flags?.includes("verdict") ? 1 : 2 + STATUS_ORDER.indexOf(each.status);
}

export class CasesPage {
  #filter = null;
  #matching = [];
  #selected;
  #drawn = null;

  constructor(report) {
    this.report = report;
    this.cases = report.cases.sort((a, b) => urgency(a) - urgency(b));
    this.byId = new Map(this.cases.map((each) => [each.id, each]));
    this.list = new CaseList(report);
  }

  show(query) {
    const filter = new Filter(query, this.report.criteria);
    if (filter.key !== this.#filter?.key) this.#apply(filter);
    const wanted = query.get("case");
    this.#selected = wanted === null ? this.#matching[0] : this.byId.get(wanted);
    $("split").parentElement.classList.toggle("has-case", wanted !== null);
    this.list.select(this.#selected);
    if (String(query) === this.#drawn) return;
    this.#drawn = String(query);
    const hadFocus = $("split").contains(document.activeElement);
    fill($("detail"), link(filtersHash(), "a.back", "← The list"), this.#detail(wanted, query.get("sample")));
    $("detail").scrollTop = 0;
    if (hadFocus && wanted !== null) $("detail").focus({ preventScroll: true });
  }

  hashOfNeighbour(by) {
    const neighbour = this.#matching[this.#matching.indexOf(this.#selected) + by];
    return neighbour && filtersHash(neighbour.id);
  }

  #detail(wanted, sample) {
    if (this.#selected) return detailView(this.#selected, this.report, this.#filter, sample);
    return el("p", wanted === null ? "No case matches." : ["This report has no case ", el("code", wanted), "."]);
  }

  #apply(filter) {
    const searched = this.cases.filter((each) => filter.allowsApartFromSearch(each));
    this.#filter = filter;
    this.#matching = searched.filter((each) => filter.words.matches(each));
    this.list.reset(this.#matching, filter.words);
    $("count").textContent = this.#countInWords(searched);
  }

  #countInWords(searched) {
    let words = `${number(this.#matching.length)} of ${counted(this.cases.length, "case")}`;
    const samples = this.#matching.reduce((sum, each) => sum + this.#filter.samplesOf(each).length, 0);
    if (this.#filter.picksSamples && samples > this.#matching.length) words += `, with ${number(samples)} such samples`;
    const cut = this.#filter.words.pattern ? searched.filter((each) => each.is_cut).length : 0;
    return cut ? `${words}. Text was cut in ${counted(cut, "case")}, and what was cut is not searched.` : words;
  }
}
