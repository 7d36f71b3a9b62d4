// Panning and zooming, by pointer, wheel, pinch and keys.

import { $, clamp } from "./dom.js";

const FAR = 0.42; // Below this scale the cards hide their small text.
const LEGIBLE = 0.9;
const LARGEST = 4;

export class Viewport {
  #view = $("#view");
  #pointers = new Map();
  #fitted = true;

  constructor({ width, height }) {
    this.size = [width, height];
    const view = this.#view;
    view.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    view.addEventListener("pointerdown", (event) => {
      if (event.button || event.target.closest("button, .chart")) return;
      view.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, this.#locate(event));
    });
    view.addEventListener("pointermove", (event) => this.#drag(event));
    view.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    view.addEventListener("keydown", (event) => {
      const steps = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
      const step = event.target === view && !event.altKey && steps[event.key];
      if (step) this.#place(this.x + 80 * step[0], this.y + 80 * step[1], this.scale);
    });
    new ResizeObserver(() => this.#fitted && this.fit()).observe(view);
    this.fit();
  }

  get #room() {
    return [this.#view.clientWidth, this.#view.clientHeight];
  }

  get #fittingScale() {
    const scales = this.#room.map((room, axis) => (room - 24) / this.size[axis]);
    return clamp(Math.min(...scales), 0.01, 1.6);
  }

  fit() {
    this.#centre([0, 0, ...this.size], this.#fittingScale);
    this.#fitted = true;
  }

  zoom(factor, [x, y] = this.#room.map((room) => room / 2)) {
    const scale = clamp(this.scale * factor, this.#fittingScale / 2, LARGEST);
    const ratio = scale / this.scale;
    this.#place(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Bring a box into view, large enough to read, unless it already is. */
  reveal(box) {
    const [x, y, width, height] = box.map((length) => length * this.scale);
    const [left, top, [across, down]] = [this.x + x, this.y + y, this.#room];
    const inside = left >= 0 && top >= 0 && left + width <= across && top + height <= down;
    if (!inside || this.scale < 0.6) this.#centre(box, Math.max(this.scale, LEGIBLE));
  }

  #centre([x, y, width, height], scale) {
    const [across, down] = this.#room;
    this.#place(across / 2 - (x + width / 2) * scale, down / 2 - (y + height / 2) * scale, scale);
  }

  #place(x, y, scale) {
    Object.assign(this, { x, y, scale });
    this.#fitted = false;
    $("#world").style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    this.#view.classList.toggle("far", scale < FAR);
  }

  #locate({ clientX, clientY }) {
    const { left, top } = this.#view.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  #wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    // A pinch on a touchpad arrives as small turns of the wheel, with Ctrl held.
    const rate = event.ctrlKey ? 0.01 : 0.002;
    this.zoom(Math.exp(-clamp(pixels * rate, -0.5, 0.5)), this.#locate(event));
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const now = this.#locate(event);
    const other = [...this.#pointers.values()].find((point) => point !== before);
    this.#pointers.set(event.pointerId, now);
    const distance = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    if (other) this.zoom(distance(now) / distance(before), other);
    else this.#place(this.x + now[0] - before[0], this.y + now[1] - before[1], this.scale);
  }
}
