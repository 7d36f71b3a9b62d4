// The panel beside the network: the findings, one variable's figures, and what moved most.

import { $, button, html, setText } from "./dom.js";
import { describe, parse } from "./findings.js";
import { finePercent, fromLog, rounded, short } from "./numbers.js";

const MOST_MOVED = 6;
const MOST_STATES = 12;

export class Panel {
  #selected;

  /** `go` is called with the position of a variable that the user wants to see. */
  constructor(model, session, go) {
    Object.assign(this, { model, session, go });
    $("#entry").addEventListener("submit", (event) => {
      event.preventDefault();
      const [variable, text] = [model.cards[this.#selected], $("#typed").value];
      if (text) session.set(variable.name, parse(variable, [text]));
      else session.clear(variable.name);
      $("#typed").select();
    });
  }

  show(findings, { logEvidence, beliefs }) {
    Object.assign(this, { findings, beliefs });
    this.#listFindings();
    const observed = [...findings.values()].filter(({ forced }) => !forced);
    const exact = observed.some((finding) => "value" in finding);
    $("#chance").hidden = !observed.length;
    $("#chance").title = `Natural logarithm: ${logEvidence.toFixed(6)}`;
    setText($("#chance span"), `${exact ? "Density" : "Probability"} of the evidence`);
    setText($("#chance output"), fromLog(logEvidence));
    this.#listMoved();
    if (this.#selected !== undefined) this.#tabulate();
  }

  select(place) {
    if (place === this.#selected) return;
    this.#selected = place;
    const { name, states, prior } = this.model.cards[place];
    $("#detail").hidden = false;
    setText($("#detail-name"), name);
    const [, low, median, high] = prior.quantiles?.map((q) => rounded(q, 10 * prior.std)) ?? [];
    const placeholder = states ? "Type a state" : `${median}, or ${low}..${high}`;
    Object.assign($("#typed"), { value: "", placeholder });
    const choices = (states ?? []).slice(0, 1000).map((value) => html("option", { value }));
    $("#choices").replaceChildren(...choices);
    this.#tabulate();
  }

  #listFindings() {
    const rows = [...this.findings.values()].map((finding) => {
      const { name, forced } = finding;
      const place = this.model.cards.findIndex((card) => card.name === name);
      const remove = () => {
        $("#clear").focus(); // This row is about to go, and the keyboard's place with it.
        this.session.clear(name);
      };
      return html(
        "li",
        { class: forced ? "forced" : "observed" },
        button({ class: "clip", title: describe(finding) }, () => this.go(place), describe(finding)),
        button({ class: "icon", "aria-label": `Clear ${name}` }, remove, "×"),
      );
    });
    $("#findings").replaceChildren(...rows);
    $("#hint").hidden = rows.length > 0;
    $("#clear").disabled = !rows.length;
  }

  #listMoved() {
    const moved = this.model.cards
      .map(({ name, prior }, place) => {
        return { name, place, far: this.findings.has(name) ? 0 : distance(prior, this.beliefs[place]) };
      })
      .filter(({ far }) => far > 0.0005)
      .sort((a, b) => b.far - a.far);
    const rows = moved.slice(0, MOST_MOVED).map(({ name, place, far }) => {
      const bar = html("i");
      bar.style.width = `${(100 * far).toFixed(1)}%`;
      const label = html("span", { class: "clip" }, name);
      return html("li", {}, button({ title: far.toFixed(3) }, () => this.go(place), label, bar));
    });
    $("#moved").hidden = !rows.length;
    $("#moved ul").replaceChildren(...rows);
  }

  #tabulate() {
    const [variable, belief] = [this.model.cards[this.#selected], this.beliefs[this.#selected]];
    const figures = variable.states ? stateFigures(variable, belief) : this.#figures(variable, belief);
    const rows = [["", "prior", "now"], ...figures].map(([label, ...cells]) => {
      const heading = html("th", { class: "clip", title: label }, label);
      return html("tr", {}, heading, ...cells.map((cell) => html("td", { class: "clip" }, cell)));
    });
    $("#figures").replaceChildren(...rows);
  }

  #figures({ name, prior }, belief) {
    const labels = this.model.quantiles.map((q) => (q === 0.5 ? "median" : `${100 * q}% quantile`));
    const column = ({ mean, std, quantiles }) => [mean, std, ...quantiles].map((x) => rounded(x, std));
    const before = column(prior);
    const now = belief ? column(belief) : [short(this.findings.get(name).value)];
    return ["mean", "std. deviation", ...labels].map((label, row) => [label, before[row], now[row] ?? ""]);
  }
}

/** The most probable states, in their own order. */
function stateFigures({ states, prior }, { shares }) {
  const likeliest = [...states.keys()].sort((a, b) => shares[b] - shares[a]).slice(0, MOST_STATES);
  const rows = likeliest
    .sort((a, b) => a - b)
    .map((place) => [states[place], finePercent(prior.shares[place]), finePercent(shares[place])]);
  const left = states.length - rows.length;
  return left ? [...rows, [`and ${left} more`]] : rows;
}

/** The total variation distance between two beliefs, over states or over the cells of the axis. */
function distance(one, other) {
  const masses = ({ shares, below }) => shares ?? [...below, 1].map((p, at) => p - (below[at - 1] ?? 0));
  const [a, b] = [masses(one), masses(other)];
  return a.reduce((sum, mass, at) => sum + Math.abs(mass - b[at]), 0) / 2;
}
