// The filters above the list. The address holds their values, so that any view can be linked to.
import { $, fill } from "shared/dom.js";
import { FIELDS, Search } from "report/search.js";

const NAMES = ["search", "field", "status", "flag", "failed", "tag"];

export function addSearchFields() {
  const fields = Object.entries(FIELDS).map(([name, field]) => new Option(field.title, name));
  fill($("field"), new Option("Any field", ""), fields);
}

export function setFilters(query) {
  for (const name of NAMES) {
    const value = query.get(name) ?? "";
    if ($(name).value !== value) $(name).value = value;
  }
}

export function onFilterInput(listener) {
  for (const name of NAMES) $(name).oninput = listener;
}

export function filtersHash(caseId) {
  const query = new URLSearchParams(NAMES.map((name) => [name, $(name).value]).filter(([, value]) => value));
  if (caseId !== undefined) query.set("case", caseId);
  return `#cases?${query}`;
}

export class Filter {
  constructor(query, criteria) {
    for (const name of NAMES) this[name] = query.get(name) ?? "";
    this.key = JSON.stringify(NAMES.map((name) => this[name]));
    this.words = new Search(this.search, this.field, criteria);
    this.criteria = criteria;
  }

  get picksSamples() {
    return Boolean(this.status || this.failed);
  }

  #failuresOf(sample) {
    const checks = (sample.checks ?? []).filter((check) => check.status === "fail");
    const scores = (sample.scores ?? []).filter((score) => !score.passed);
    return [
      ...checks.map((check) => `check:${check.name}`),
      ...scores.map((score) => `criterion:${this.criteria[score.criterion].name}`),
    ];
  }

  /** The gate's further samples are no part of the run's counts. */
  picks(sample) {
    if (sample.times || (this.status && sample.status !== this.status)) return false;
    return !this.failed || this.#failuresOf(sample).includes(this.failed);
  }

  samplesOf(each) {
    return (each.new?.samples ?? []).filter((sample) => this.picks(sample));
  }

  allowsApartFromSearch(each) {
    if (this.tag && !each.tags?.includes(this.tag)) return false;
    if (this.flag && !each.flags?.includes(this.flag)) return false;
    return !this.picksSamples || this.samplesOf(each).length > 0;
  }
}
