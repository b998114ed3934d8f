// Element factories. String children become text nodes, never markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);

function populateElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

/** Make `node` display `disc`, a board digit: 1 to 7, 8 for solid gray or 9 for cracked. */
export function setDisc(node, disc) {
  node.dataset.disc = disc;
  node.textContent = disc < 8 ? disc : "";
  return node;
}

export const createDisc = (disc) => setDisc(html("span", { class: "disc" }), disc);

/** Create a progress message that shows `text`, or that it waits while the server is offline. */
export const createPendingText = (text) =>
  html(
    "span",
    {},
    html("span", { class: "when-online" }, text),
    html("span", { class: "when-offline" }, "Waiting for the server…"),
  );
