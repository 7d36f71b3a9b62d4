// The body of a card with too many states to list: a column for each.

import { Chart, HEIGHT } from "./chart.js";
import { predicate } from "./findings.js";
import { percent } from "./numbers.js";
import { stateReading } from "./rows.js";

const tallest = (shares) => shares.reduce((a, b) => Math.max(a, b));

export class Columns extends Chart {
  constructor(variable, session) {
    const { states } = variable;
    const xs = states.map((_, place) => (place + 0.5) / states.length);
    super(variable, session, xs, [0, -1].map((end) => [xs.at(end), variable.briefs.at(end)]));
    const half = (0.42 * this.width) / states.length;
    this.corners = this.xs.flatMap((x) => [x - half, x - half, x + half, x + half]);
    this.placeOf = new Map(states.map((state, place) => [state, place]));
  }

  paint({ shares }, finding) {
    const { prior, states } = this.variable;
    const top = Math.max(tallest(shares), tallest(prior.shares));
    const columns = (values) =>
      this.filled(this.trace(this.corners, values.flatMap((value) => [0, value, value, 0]), top));
    this.draw({ prior: columns(prior.shares), area: columns(shares) });
    if (finding) return predicate(finding);
    return `${states[this.middle()]}: ${percent(shares[this.middle()])}`;
  }

  mark(finding) {
    const dots = (finding?.states ?? []).map((state) => this.xs[this.placeOf.get(state)]);
    this.draw({ marker: dots.map((x) => `M${x - 1} ${HEIGHT + 2}h2`).join("") });
  }

  places({ states }) {
    const places = states.map((state) => this.placeOf.get(state)).sort((a, b) => a - b);
    return [places[0], places.at(-1)];
  }

  middle() {
    return this.belief.shares.indexOf(tallest(this.belief.shares));
  }

  finding(first, last) {
    return { states: this.variable.states.slice(first, last + 1) };
  }

  reading(place) {
    return stateReading(this.variable, this.belief.shares, place);
  }
}
