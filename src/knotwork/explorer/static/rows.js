// The body of a card with few states: a row for each, with its bar.

import { button, html, setAttributes, setText, showTip, svg } from "./dom.js";
import { finePercent, percent } from "./numbers.js";

const ROW = 17;
const NUMBER = 42; // The column of percentages.

export class Rows {
  #hover;

  // All the bars are one path and all the numbers one text. With an element for each, the browser
  // takes twice as long over an update.
  constructor(variable, session) {
    this.variable = variable;
    const { name, states, labelWidth, box, prior } = variable;
    this.start = labelWidth + 6;
    this.length = box[2] - 18 - NUMBER - this.start;
    this.rows = states.map((state, place) => {
      const toggle = (event) => session.toggle(name, state, event.shiftKey);
      const row = button({ class: "state", tabindex: place ? -1 : 0 }, toggle, variable.briefs[place]);
      row.addEventListener("pointerenter", () => this.#read(place));
      row.addEventListener("keydown", (event) => this.#step(event, place));
      return row;
    });
    this.bars = svg("path", { class: "bars" });
    this.numbers = html("p", { class: "numbers", "aria-hidden": true });
    const track = svg(
      "svg",
      { class: "track", "aria-hidden": true },
      svg("path", { class: "prior", d: this.#outline(prior.shares, 13) }),
      svg("path", { class: "axis", d: `M${this.start} 0v${ROW * states.length}` }),
      this.bars,
    );
    this.element = html("div", {}, ...this.rows, track, this.numbers);
    this.element.addEventListener("pointerleave", () => this.#read());
  }

  show({ shares }, finding) {
    this.shares = shares;
    const numbers = shares.map(percent);
    setAttributes(this.bars, { d: this.#outline(shares, 7) });
    setText(this.numbers, numbers.join("\n"));
    this.variable.states.forEach((state, place) => {
      setAttributes(this.rows[place], {
        "aria-label": `${state}, ${numbers[place]}`,
        "aria-pressed": finding?.states.includes(state) ?? false,
      });
    });
    if (this.#hover !== undefined) this.#read(this.#hover);
  }

  #outline(shares, height) {
    const bar = (share, place) =>
      `M${this.start} ${ROW * (place + 0.5) - height / 2}h${(share * this.length).toFixed(1)}v${height}H${this.start}Z`;
    return shares.map(bar).join("");
  }

  #read(place) {
    this.#hover = place;
    if (place === undefined) showTip();
    else showTip(this.element, ...stateReading(this.variable, this.shares, place));
  }

  #step(event, place) {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const next = this.rows.at((place + step) % this.rows.length);
    for (const row of this.rows) row.tabIndex = row === next ? 0 : -1;
    next.focus();
  }
}

export const stateReading = ({ name, states, prior }, shares, place) => [
  `${name} = ${states[place]}`,
  `${finePercent(shares[place])} (prior ${finePercent(prior.shares[place])})`,
];
