// Wait for the network, then join the parts of the page together.

import { $, setAttributes, setText } from "./dom.js";
import { Graph } from "./graph.js";
import { Panel } from "./panel.js";
import { connectSearch } from "./search.js";
import { GONE, Session } from "./session.js";
import { Viewport } from "./viewport.js";

const POLL = 200;
const SLOW = 250;

/** Show the progress of learning until there is a model. Gives nothing if there will be none. */
async function awaitModel() {
  for (;;) {
    const status = await fetch("model").then((response) => response.json(), () => ({ error: GONE }));
    if (status.title) {
      setText($("#title"), status.title);
      document.title = `${status.title} · knotwork`;
    }
    if (status.model) return status.model;
    setText($("#doing"), status.error ?? status.doing);
    setText($("#elapsed"), status.error ? "" : `${Math.floor(performance.now() / 1000)} s`);
    if (status.error) {
      $("#doing").classList.add("wrong");
      $("#progress").hidden = true;
      return null;
    }
    if (status.share) $("#progress").value = status.share;
    else $("#progress").removeAttribute("value");
    await new Promise((resolve) => setTimeout(resolve, POLL));
  }
}

function start(model) {
  document.body.classList.remove("waiting");
  const count = (items, noun) => `${items.length.toLocaleString("en")} ${noun}${items.length === 1 ? "" : "s"}`;
  setText($("#size"), `${count(model.cards, "variable")}, ${count(model.arcs, model.directed ? "arc" : "edge")}`);

  let slow;
  const session = new Session(model, { show, refuse: notify, busy });
  const viewport = new Viewport(model);
  const graph = new Graph(model, session, select);
  const panel = new Panel(model, session, go);
  connectSearch(model.cards, graph, go);

  function show(findings, answer) {
    const byName = new Map(findings.map((finding) => [finding.name, finding]));
    graph.show(byName, answer.beliefs);
    panel.show(byName, answer);
    notify("");
  }

  function notify(message, conflict = []) {
    setText($("#notice p"), message);
    $("#notice").hidden = !message;
    graph.mark("conflict", (name) => conflict.includes(name));
  }

  function busy(flag) {
    setAttributes($("main"), { "aria-busy": flag });
    clearTimeout(slow);
    $("main").classList.remove("slow");
    if (flag) slow = setTimeout(() => $("main").classList.add("slow"), SLOW);
  }

  function select(place) {
    graph.select(place);
    panel.select(place);
  }

  function go(place) {
    viewport.reveal(model.cards[place].box);
    graph.focus(place);
  }

  function setMode(forcing) {
    session.forcing = forcing && model.directed;
    setAttributes($("#observe"), { "aria-pressed": !session.forcing });
    setAttributes($("#intervene"), { "aria-pressed": session.forcing });
  }

  // A card that is reached by Tab comes into view. One that is pressed must stay under the pointer.
  addEventListener("keyup", ({ key, target }) => {
    const card = key === "Tab" && graph.cards.find(({ element }) => element.contains(target));
    if (card) viewport.reveal(card.box);
  });

  const actions = [
    ["o", "#observe", () => setMode(false)],
    ["i", "#intervene", () => setMode(true)],
    ["+", "#zoom-in", () => viewport.zoom(1.3)],
    ["-", "#zoom-out", () => viewport.zoom(1 / 1.3)],
    ["0", "#fit", () => viewport.fit()],
    ["escape", "#notice button", () => notify("")],
    ["c", "#clear", () => session.clearAll()],
    ["/", null, () => $("#search").focus()],
    ["=", null, () => $("#typed").focus()],
  ];
  for (const [, control, action] of actions) if (control) $(control).addEventListener("click", action);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input")) {
      if (event.key === "Escape") ($(".card.selected [tabindex='0']") ?? $("#view")).focus();
      return;
    }
    const [, , action] = actions.find(([key]) => key === event.key.toLowerCase()) ?? [];
    if (action) event.preventDefault();
    action?.();
  });

  if (!model.directed) {
    setAttributes($("#intervene"), { disabled: "", title: "A Markov network has no causes to cut." });
  }
  session.start();
}

const model = await awaitModel();
if (model) start(model);
