const $ = (id) => document.getElementById(id);

// Children that are strings become text nodes, so nothing that a user wrote is ever parsed as HTML.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const titled = (title, ...content) => el(".stack.tight", el("h3", title), ...content);
const textBlock = (title, text) => text && titled(title, el(".text", text));
const isShortcut = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select"));
