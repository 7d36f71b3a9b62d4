// The body of a continuous variable's card. A belief has the probability `below` each point.

import { Chart, HEIGHT } from "./chart.js";
import { clamp } from "./dom.js";
import { predicate } from "./findings.js";
import { percent, rounded, short, ticks } from "./numbers.js";

const WORTH_SAYING = 0.02; // The caption tells of this much probability beyond the axis.

export class Density extends Chart {
  constructor(variable, session) {
    const [low, high] = [variable.points[0], variable.points.at(-1)];
    const share = (value) => (value - low) / (high - low);
    const labels = ticks(low, high).map((value) => [share(value), short(value)]);
    super(variable, session, variable.points.map(share), labels);
    this.x = (value) => clamp(share(value), 0, 1) * this.width;
    this.middles = [0, ...this.xs.slice(1).map((x, cell) => (x + this.xs[cell]) / 2), this.width];
    this.priorHeights = this.#heights(variable.prior);
  }

  /** The mean height over each cell between two points, and again at both ends. */
  #heights({ below }) {
    const cells = this.xs.slice(1).map((x, cell) => {
      return (below[cell + 1] - below[cell]) / Math.max(x - this.xs[cell], 0.05);
    });
    return [cells[0], ...cells, cells.at(-1)];
  }

  paint(belief, finding) {
    const heights = belief && this.#heights(belief);
    const tallest = Math.max(...this.priorHeights, ...(heights ?? []));
    const now = belief && this.trace(this.middles, heights, tallest);
    this.draw({
      prior: this.filled(this.trace(this.middles, this.priorHeights, tallest)),
      area: now ? this.filled(now) : "",
      curve: now ? `M${now}` : "",
    });
    if (finding) return predicate(finding);
    const beyond = belief.below[0] + 1 - belief.below.at(-1);
    const note = beyond > WORTH_SAYING ? `, ${percent(beyond)} off the axis` : "";
    return `${rounded(belief.mean, belief.std)} ± ${rounded(belief.std, belief.std)}${note}`;
  }

  mark(finding) {
    const ends = this.#ends(finding).map(this.x);
    const handle = (x) => `M${x} 2V${HEIGHT - 3.5}a3.5 3.5 0 1 0 .01 0`;
    this.draw({
      band: ends.length === 2 ? `M${ends[0]} 2H${ends[1]}V${HEIGHT}H${ends[0]}Z` : "",
      marker: ends.map(handle).join(""),
    });
  }

  #ends(finding) {
    if (!finding?.range) return finding ? [finding.value] : [];
    return [finding.range[0] ?? -Infinity, finding.range[1] ?? Infinity];
  }

  places(finding) {
    const places = this.#ends(finding).map((end) => this.nearest(this.x(end)));
    return [places[0], places.at(-1)];
  }

  middle() {
    return this.nearest(this.x((this.belief ?? this.variable.prior).quantiles[2]));
  }

  /** A range that reaches an end of the axis is open there. */
  finding(first, last) {
    const { points } = this.variable;
    if (first === last) return { value: points[first] };
    return { range: [first ? points[first] : null, last < points.length - 1 ? points[last] : null] };
  }

  reading(place) {
    const { name, points, prior } = this.variable;
    const title = `${name} ≤ ${short(points[place])}`;
    const before = `prior ${percent(prior.below[place])}`;
    if (!this.belief) return [title, before];
    const { below, quantiles, std } = this.belief;
    const [low, , median, , high] = quantiles.map((value) => rounded(value, std));
    const chance = `${percent(below[place])} (${before})`;
    return [title, chance, `median ${median}`, `90% from ${low} to ${high}`];
  }
}
