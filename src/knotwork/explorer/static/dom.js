// Elements are built from nodes and text, never from markup, so a user's labels stay text.

export const $ = (selector) => document.querySelector(selector);

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
  return element;
}

function filled(element, attributes, children) {
  element.append(...children);
  return setAttributes(element, attributes);
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function button(attributes, action, ...children) {
  const element = html("button", attributes, ...children);
  element.addEventListener("click", action);
  return element;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Show lines of text beside the pointer, or hide them if there are none. */
export function showTip(pointer, ...lines) {
  const tip = $("#tip");
  tip.hidden = !lines.length;
  if (tip.hidden) return;
  setText(tip, lines.join("\n"));
  const side = (at, room) => (at > room ? `calc(${at - 14}px - 100%)` : `${at + 14}px`);
  const [x, y] = [side(pointer.clientX, innerWidth - 340), side(pointer.clientY, innerHeight - 120)];
  tip.style.transform = `translate(${x}, ${y})`;
}
