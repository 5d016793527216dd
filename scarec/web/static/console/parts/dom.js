// Pages are built from nodes and never from markup, so whatever a portal sends stays text.

const SVG = "http://www.w3.org/2000/svg";

/** h("a.quiet", {href, onclick, style: {"--share": 0.4}}, ...children). Absent values and children are left out. */
export const h = (selector, ...rest) => build((tag) => document.createElement(tag), selector, rest);
export const svg = (selector, ...rest) => build((tag) => document.createElementNS(SVG, tag), selector, rest);

function build(create, selector, children) {
  const [tag, ...classes] = selector.split(".");
  const node = create(tag);
  if (classes.length) node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) node.style.setProperty(...rule);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/** The address if it is a web address, and otherwise null: a `javascript:` URL must never become a link. */
export const webAddress = (url) => (/^https?:\/\//i.test(url ?? "") ? url : null);

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
