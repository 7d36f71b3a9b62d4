// The body of a card with few states: a row for each, with its bar.

import { button, html, setAttributes, setText, showTip } from "./dom.js";
import { finePercent, percent } from "./numbers.js";

export class Rows {
  #hover;

  constructor(variable, session) {
    this.variable = variable;
    this.rows = variable.states.map((state, place) => {
      const [prior, bar] = [html("i", { class: "prior" }), html("i", { class: "now" })];
      prior.style.width = `${100 * variable.prior.shares[place]}%`;
      const number = html("span", { class: "number" });
      const row = button(
        { class: "state", tabindex: place ? -1 : 0 },
        (event) => session.toggle(variable.name, state, event.shiftKey),
        html("span", { class: "label clip" }, state),
        html("span", { class: "track" }, prior, bar),
        number,
      );
      row.addEventListener("pointerenter", () => this.#read(place));
      row.addEventListener("keydown", (event) => this.#step(event, place));
      return { row, bar, number };
    });
    this.element = html("div", {}, ...this.rows.map(({ row }) => row));
    this.element.style.setProperty("--label", `${variable.labelWidth}px`);
    this.element.addEventListener("pointerleave", () => this.#read());
  }

  show({ shares }, finding) {
    this.shares = shares;
    this.rows.forEach(({ row, bar, number }, place) => {
      bar.style.width = `${(100 * shares[place]).toFixed(1)}%`;
      setText(number, percent(shares[place]));
      row.classList.toggle("never", shares[place] === 0);
      const chosen = finding?.states.includes(this.variable.states[place]) ?? false;
      setAttributes(row, { "aria-pressed": chosen });
    });
    if (this.#hover !== undefined) this.#read(this.#hover);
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
    const next = this.rows.at((place + step) % this.rows.length).row;
    this.rows.forEach(({ row }) => (row.tabIndex = row === next ? 0 : -1));
    next.focus();
  }
}

export const stateReading = ({ name, states, prior }, shares, place) => [
  `${name} = ${states[place]}`,
  `${finePercent(shares[place])} (prior ${finePercent(prior.shares[place])})`,
];
