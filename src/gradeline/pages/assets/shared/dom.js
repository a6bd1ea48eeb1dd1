export const $ = (id) => document.getElementById(id);

/** Makes an element from "tag.class.class". Strings become text nodes, so users' text is never parsed as HTML. */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  return fill(node, ...children);
}

/** Replaces a node's children. Lists are flattened, and what is empty or false is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const titled = (title, ...content) => el(".stack.tight", el("h3", title), content);
export const pill = (tone, words = tone) => el(`span.pill.${tone}`, words);
export const link = (href, spec, ...content) => Object.assign(el(spec, content), { href });
export const button = (onclick, spec, ...content) => Object.assign(el(spec, content), { onclick });
export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function isShortcut(event) {
  const isTyping = event.target.matches("input, select");
  return !(event.ctrlKey || event.metaKey || event.altKey || isTyping);
}
