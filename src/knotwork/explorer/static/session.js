// The findings, and the exchange with the server. What is shown is always the last good answer.

import { describe, fromFragment, toFragment } from "./findings.js";

const QUIET = 300; // Changes closer than this many milliseconds make one step of the history.
const COSTLY = 500; // A network that has taken this long is asked nothing in advance.

export const GONE = "The explorer has stopped. Start it again, and reload this page.";

export class Session {
  /** Whether a new finding is an intervention. */
  forcing = false;
  #accepted = [];
  #answer;
  #wanted = [];
  #asking = false;
  #dragging = false;
  #recorded = -Infinity;
  #timer;
  #rehearsal;
  #rehearsed;
  #costly = false;

  /** `page` has show(findings, answer), refuse(message, names) and busy(flag). */
  constructor(model, page) {
    Object.assign(this, { model, page });
    this.#answer = { logEvidence: 0, beliefs: model.cards.map(({ prior }) => prior) };
  }

  /** Show the priors, and from then on follow the findings in the address. */
  start() {
    const load = () => this.#propose(fromFragment(location.hash.slice(1), this.model.cards));
    addEventListener("hashchange", load);
    this.page.show([], this.#answer);
    load();
  }

  /** The newest finding on a variable, even if its answer is still on the way. */
  finding(name) {
    return this.#wanted.find((finding) => finding.name === name);
  }

  /** Observe or force a variable. `what` has `states`, `value` or `range`. */
  set(name, what) {
    const finding = { name, forced: this.forcing, ...what };
    const old = this.finding(name);
    if (JSON.stringify(old) === JSON.stringify(finding)) return;
    const replaced = this.#wanted.map((other) => (other === old ? finding : other));
    this.#propose(old ? replaced : [...replaced, finding]);
  }

  /** Ask in advance what a press would. The first question of a kind takes longest, to be planned. */
  async rehearse(name, what) {
    const kind = [name, this.forcing, ...Object.keys(what), toFragment(this.#wanted)].join();
    if (this.#asking || this.#rehearsal || this.#costly || kind === this.#rehearsed) return;
    this.#rehearsed = kind;
    const others = this.#wanted.filter((finding) => finding.name !== name);
    const started = performance.now();
    await (this.#rehearsal = ask(this.model, [...others, { name, forced: this.forcing, ...what }]));
    this.#rehearsal = undefined;
    this.#costly = performance.now() - started > COSTLY;
  }

  /** Choose a state, alone or as one more. Choosing it again takes it back. */
  toggle(name, state, several) {
    const old = this.finding(name);
    const before = old?.forced === this.forcing ? old.states : [];
    const others = before.filter((other) => other !== state);
    let states = others.length < before.length ? others : [...before, state];
    if (!several || this.forcing) states = before.length === 1 && !others.length ? [] : [state];
    if (states.length) this.set(name, { states });
    else this.clear(name);
  }

  clear(name) {
    this.#propose(this.#wanted.filter((finding) => finding.name !== name));
  }

  clearAll() {
    this.#propose([]);
  }

  /** A whole drag is one step of the history. */
  set dragging(flag) {
    this.#dragging = flag;
    if (!flag && !this.#asking) this.#record();
  }

  /** One question is in flight at a time, and the next is whatever is newest by then. */
  async #propose(findings) {
    this.#wanted = findings;
    if (this.#asking) return;
    this.#asking = true;
    this.page.busy(true);
    let asked, answer;
    await this.#rehearsal;
    while (asked !== this.#wanted) {
      asked = this.#wanted;
      answer = await ask(this.model, asked);
      if (answer.beliefs) {
        [this.#accepted, this.#answer] = [asked, answer];
        this.page.show(asked, answer);
      }
    }
    this.#wanted = this.#accepted;
    if (!answer.beliefs) {
      this.page.show(this.#accepted, this.#answer); // Takes back the marker that went ahead.
      this.page.refuse(answer.error ?? explain(asked, answer), answer.conflict);
    }
    this.#asking = false;
    if (!this.#dragging) this.#record(!answer.beliefs);
    this.page.busy(false);
  }

  /** Keep the findings in the address. Browsers limit how often that may be done. */
  #record(correcting = false) {
    clearTimeout(this.#timer);
    const fragment = toFragment(this.#accepted);
    const address = new URL(fragment ? `#${fragment}` : location.pathname, location.href);
    const pairs = (url) => String(new URLSearchParams(url.hash.slice(1)));
    if (pairs(address) === pairs(location)) return;
    const soon = performance.now() - this.#recorded < QUIET;
    this.#recorded = performance.now();
    if (soon) this.#timer = setTimeout(() => history.replaceState(null, "", address), QUIET / 3);
    else history[correcting ? "replaceState" : "pushState"](null, "", address);
  }
}

async function ask({ id }, findings) {
  try {
    const body = JSON.stringify(findings);
    const response = await fetch(`beliefs?model=${id}`, { method: "POST", body });
    if (response.status === 500) return { error: "That failed. The terminal has the reason." };
    return await response.json();
  } catch {
    return { error: GONE };
  }
}

function explain(findings, { conflict }) {
  const texts = findings.filter(({ name }) => conflict.includes(name)).map(describe);
  const last = texts.pop();
  const others = texts.length > 8 ? [...texts.slice(0, 8), `${texts.length - 8} more`] : texts;
  const company = others.length ? ` together with ${new Intl.ListFormat("en").format(others)}` : "";
  return `${last} is impossible${company}: the network gives that no probability. The page shows the last evidence that was possible.`;
}
