// The cards and the arcs between them.

import { Columns } from "./columns.js";
import { Density } from "./density.js";
import { $, button, html, svg } from "./dom.js";
import { Rows } from "./rows.js";

const BODIES = { rows: Rows, columns: Columns, density: Density };

export class Graph {
  /** `select` is called with a variable's position when its card is pressed or focused. */
  constructor(model, session, select) {
    this.arcs = model.arcs.map(({ start, end, thickness, paths: [line, head] }) => {
      const element = svg("g", {}, svg("path", { class: "line", d: line, "stroke-width": thickness }));
      if (model.directed) element.append(svg("path", { class: "head", d: head }));
      return { start, end, element };
    });
    $("#arcs").append(...this.arcs.map(({ element }) => element));
    this.cards = model.cards.map((variable, place) => {
      const card = makeCard(variable, session);
      card.element.addEventListener("pointerdown", () => select(place));
      card.element.addEventListener("focusin", () => select(place));
      return card;
    });
    // The Tab key follows the page's order, so make that the order in which people read.
    const line = ({ box: [, y, , height] }) => Math.round((y + height / 2) / 40);
    const read = this.cards.toSorted((a, b) => line(a) - line(b) || a.box[0] - b.box[0]);
    $("#world").append(...read.map(({ element }) => element));
  }

  /** `findings` maps names to findings. */
  show(findings, beliefs) {
    this.cards.forEach(({ name, element, body }, place) => {
      const finding = findings.get(name);
      element.classList.toggle("observed", finding?.forced === false);
      element.classList.toggle("forced", finding?.forced === true);
      body.show(beliefs[place], finding);
    });
    for (const { end, element } of this.arcs) {
      element.classList.toggle("cut", findings.get(this.cards[end].name)?.forced === true);
    }
  }

  /** Give a class to the cards that pass a test, and take it from the others. */
  mark(style, test) {
    this.cards.forEach(({ name, element }, place) => element.classList.toggle(style, test(name, place)));
  }

  select(chosen) {
    this.mark("selected", (_, place) => place === chosen);
    for (const { start, end, element } of this.arcs) {
      element.classList.toggle("near", start === chosen || end === chosen);
    }
  }

  focus(place) {
    this.cards[place].element.querySelector('[tabindex="0"]').focus({ preventScroll: true });
  }
}

function makeCard(variable, session) {
  const { name, kind, box } = variable;
  const body = new BODIES[kind](variable, session);
  const element = html(
    "section",
    { class: `card ${kind}`, role: "group", "aria-label": name },
    html("h3", { class: "clip", title: name }, name),
    button({ class: "icon", tabindex: -1, "aria-label": `Clear ${name}` }, () => session.clear(name), "×"),
    body.element,
  );
  const [left, top, width, height] = box.map((length) => `${length}px`);
  Object.assign(element.style, { left, top, width, height });
  element.addEventListener("keydown", ({ key }) => {
    if (key === "Delete" || key === "Backspace") session.clear(name);
  });
  return { name, box, element, body };
}
