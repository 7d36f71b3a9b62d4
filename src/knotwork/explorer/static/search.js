// The box that finds a variable by a part of its name.

import { $, html, setAttributes } from "./dom.js";

const MOST = 10;

/** `go` is called with the position of the variable that is chosen. */
export function connectSearch(variables, graph, go) {
  const [input, list] = [$("#search"), $("#matches")];
  const names = variables.map(({ name }) => name.toLowerCase());
  let [matches, active] = [[], 0];

  function refresh() {
    const text = input.value.trim().toLowerCase();
    const found = names.flatMap((name, place) => (text && name.includes(text) ? [place] : []));
    const rank = (place) => 1000 * names[place].indexOf(text) + names[place].length;
    matches = found.sort((a, b) => rank(a) - rank(b)).slice(0, MOST);
    graph.mark("unmatched", (_, place) => !names[place].includes(text));
    const options = matches.map((place, row) => {
      const attributes = { id: `match-${row}`, class: "clip", role: "option", "aria-selected": row === active };
      const option = html("li", attributes, variables[place].name);
      option.addEventListener("mousedown", (event) => choose(event, place));
      return option;
    });
    list.replaceChildren(...(options.length ? options : [html("li", {}, "No variable matches.")]));
    list.hidden = !text;
    setAttributes(input, { "aria-expanded": !list.hidden, "aria-activedescendant": options[active]?.id ?? "" });
  }

  function choose(event, place) {
    event.preventDefault();
    go(place);
  }

  input.addEventListener("input", () => {
    active = 0;
    refresh();
  });
  input.addEventListener("blur", () => {
    input.value = "";
    refresh();
  });
  input.addEventListener("keydown", (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!matches.length) return;
    if (event.key === "Enter") choose(event, matches[active]);
    if (!step) return;
    event.preventDefault();
    active = (active + step + matches.length) % matches.length;
    refresh();
  });
}
