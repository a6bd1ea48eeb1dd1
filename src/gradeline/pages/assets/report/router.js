// Shows the page that the address names, and brings each one back as it was left.

export const PAGES = ["overview", "cases", "judge", "history"];

const sectionOf = (page) => document.querySelector(`[data-page=${page}]`);
const linkOf = (page) => document.querySelectorAll("nav a")[PAGES.indexOf(page)];
const address = () => location.hash.replace(/\?$/, "");

export class Router {
  page = null;
  #address = null;
  #places = new Map(); // where the window and the panes were scrolled to, by address
  #focused = new Map(); // by page

  /** `draw` gets the page's name and the address's query, and may be async. */
  constructor(draw) {
    this.draw = draw;
  }

  start() {
    history.scrollRestoration = "manual";
    addEventListener("hashchange", () => this.#route());
    for (const page of PAGES) {
      sectionOf(page).addEventListener("focusin", (event) => this.#focused.set(page, event.target));
    }
    this.#route();
  }

  /** Goes to a page where it was left. Back returns from there. */
  open(page) {
    if (page === this.page) return;
    history.pushState(null, "", linkOf(page).hash);
    this.#route();
  }

  /** For small steps, which Back should not have to retrace. */
  replace(hash) {
    history.replaceState(null, "", hash);
    this.#places.delete(address());
    return this.#route();
  }

  #rememberPlace() {
    const panes = [document.scrollingElement, ...sectionOf(this.page).querySelectorAll("#list, #detail")];
    this.#places.set(this.#address, panes.map((pane) => [pane, pane.scrollTop]));
  }

  async #route() {
    if (this.page) this.#rememberPlace();
    const [name, query] = location.hash.slice(1).split("?");
    const page = PAGES.includes(name) ? name : PAGES[0];
    const hasTurned = page !== this.page;
    this.page = page;
    this.#address = address();
    linkOf(page).href = location.hash || `#${page}`;
    for (const each of PAGES) {
      sectionOf(each).hidden = each !== page;
      linkOf(each).ariaCurrent = each === page ? "page" : null;
    }
    const place = this.#places.get(this.#address);
    if (hasTurned) this.#focus(page);
    await this.draw(page, new URLSearchParams(query));
    for (const [pane, top] of place ?? [[document.scrollingElement, 0]]) pane.scrollTop = top;
  }

  #focus(page) {
    const last = this.#focused.get(page);
    const first = sectionOf(page).querySelector("#detail") ?? sectionOf(page);
    (last?.isConnected ? last : first).focus({ preventScroll: true });
  }
}
