// What the charts of a density and of many states share: a row of places to point at, drag across
// and step through. A subclass says where each place is, and what choosing some of them means.

import { clamp, html, setAttributes, setText, showTip, svg } from "./dom.js";

export const HEIGHT = 56;
const STRIP = 17; // The axis under the chart. A drag that starts there chooses a range.
const GRIP = 5; // A press this near to the end of a range takes hold of that end.

export class Chart {
  #hover;
  #drag;
  #keyed;

  /** `xs` is each place's share of the width, and `labels` has a [share, text] for each tick. */
  constructor(variable, session, xs, labels) {
    Object.assign(this, { variable, session, width: variable.box[2] - 18 });
    this.xs = xs.map((share) => share * this.width);
    const names = ["band", "prior", "area", "curve", "axis", "cursor", "marker"];
    this.paths = Object.fromEntries(names.map((name) => [name, svg("path", { class: name })]));
    const marks = labels.map(([share]) => `M${share * this.width} ${HEIGHT}v3`);
    this.draw({ axis: `M0 ${HEIGHT}H${this.width}${marks.join("")}` });
    this.chart = svg(
      "svg",
      { class: "chart", width: this.width, height: HEIGHT + STRIP, tabindex: 0, role: "slider" },
      svg("rect", { class: "strip", y: HEIGHT, width: this.width, height: STRIP, rx: 3 }),
      ...Object.values(this.paths),
      ...labels.map(([share, text]) => this.#label(share * this.width, text)),
    );
    setAttributes(this.chart, { "aria-label": variable.name, "aria-valuemax": xs.length - 1 });
    this.caption = html("p", { class: "caption clip" });
    this.element = html("div", {}, this.caption, this.chart);
    this.chart.addEventListener("pointerdown", (event) => this.#press(event));
    this.chart.addEventListener("pointermove", (event) => this.#move(event));
    this.chart.addEventListener("lostpointercapture", () => this.#release());
    this.chart.addEventListener("pointerleave", () => this.#read());
    this.chart.addEventListener("keydown", (event) => this.#step(event));
  }

  show(belief, finding) {
    this.belief = belief;
    const caption = this.paint(belief, finding);
    setText(this.caption, caption);
    this.mark(this.#drag ? this.session.finding(this.variable.name) : finding);
    const now = finding ? this.places(finding)[0] : this.middle();
    setAttributes(this.chart, { "aria-valuetext": caption, "aria-valuenow": now });
    if (this.#hover !== undefined) this.#read(this.#hover);
  }

  draw(shapes) {
    for (const [name, d] of Object.entries(shapes)) setAttributes(this.paths[name], { d });
  }

  /** The corners of a line through some heights, as a path's coordinates. */
  trace(xs, heights, tallest) {
    const y = (height) => HEIGHT * (1 - (0.94 * height) / (tallest || 1));
    return xs.map((x, place) => `${x.toFixed(1)} ${y(heights[place]).toFixed(1)}`).join("L");
  }

  filled(trace) {
    return `M0 ${HEIGHT}L${trace}L${this.width} ${HEIGHT}Z`;
  }

  nearest(x) {
    const after = this.xs.findIndex((other) => other >= x);
    if (after <= 0) return after ? this.xs.length - 1 : 0;
    return this.xs[after] - x < x - this.xs[after - 1] ? after : after - 1;
  }

  #label(x, text) {
    const half = 2.8 * text.length;
    const at = { x: clamp(x, half - 3, this.width - half + 3), y: HEIGHT + 13 };
    return svg("text", { ...at, "text-anchor": "middle" }, text);
  }

  #locate(pointer) {
    const box = this.chart.getBoundingClientRect();
    const scale = box.width / this.width;
    return [(pointer.clientX - box.left) / scale, (pointer.clientY - box.top) / scale];
  }

  /** The first and last place of the variable's finding, if it has one. */
  #chosen() {
    const finding = this.session.finding(this.variable.name);
    return finding && this.places(finding);
  }

  /** Choose one place, or with an `anchor` all from there to here. */
  #choose(place, anchor) {
    const ends = anchor === undefined || this.session.forcing ? [place, place] : [place, anchor];
    this.session.set(this.variable.name, this.finding(Math.min(...ends), Math.max(...ends)));
    this.mark(this.session.finding(this.variable.name)); // At once, however long the answer takes.
  }

  #press(event) {
    if (event.button) return;
    const [x, y] = this.#locate(event);
    const [first, last] = this.#chosen() ?? [];
    let anchor = event.shiftKey || y > HEIGHT ? this.nearest(x) : undefined;
    if (first !== last && Math.abs(this.xs[first] - x) < GRIP) anchor = last;
    else if (first !== last && Math.abs(this.xs[last] - x) < GRIP) anchor = first;
    this.#drag = { anchor };
    this.session.dragging = true;
    this.chart.setPointerCapture(event.pointerId);
    this.#read();
    this.#move(event);
  }

  #move(pointer) {
    const [x, y] = this.#locate(pointer);
    const place = this.nearest(x);
    if (this.#drag) return this.#choose(place, this.#drag.anchor);
    this.#read(place);
    const ranged = (pointer.shiftKey || y > HEIGHT) && !this.session.forcing;
    const middle = this.xs.length >> 1;
    this.session.rehearse(this.variable.name, this.finding(middle - ranged, middle));
  }

  #release() {
    this.#drag = undefined;
    this.session.dragging = false;
  }

  #read(place) {
    this.#hover = place;
    this.draw({ cursor: place === undefined ? "" : `M${this.xs[place]} 0V${HEIGHT}` });
    if (place === undefined) showTip();
    else showTip(this.element, ...this.reading(place));
  }

  #step(event) {
    const count = this.xs.length;
    const leap = Math.ceil(count / 10);
    const steps = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, " ": 0, Enter: 0 };
    const step = { ...steps, PageDown: -leap, PageUp: leap, Home: -count, End: count }[event.key];
    if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [first, last] = this.#chosen() ?? [this.middle(), this.middle()];
    const [anchor, moving] = this.#keyed === first ? [last, first] : [first, last];
    this.#keyed = clamp(moving + step, 0, count - 1);
    this.#choose(this.#keyed, event.shiftKey ? anchor : undefined);
  }
}
