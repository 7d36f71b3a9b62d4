// A finding is {name, forced} with one of `states`, `value` or `range`. An open end is null.

import { short } from "./numbers.js";

export function describe({ name, forced, ...finding }) {
  return forced ? `do(${name} ${predicate(finding)})` : `${name} ${predicate(finding)}`;
}

/** A finding as it reads after its variable's name. */
export function predicate({ states, value, range }) {
  if (states) return `= ${states.join(" or ")}`;
  if (!range) return `= ${short(value)}`;
  const [low, high] = range;
  if (low === null) return high === null ? "is anything" : `≤ ${short(high)}`;
  return high === null ? `≥ ${short(low)}` : `from ${short(low)} to ${short(high)}`;
}

/** What typed texts say of a variable. Text that is no number goes on for the server to refuse. */
export function parse(variable, texts) {
  if (!variable?.points) return { states: texts };
  const number = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);
  const text = texts.at(-1);
  const ends = text.split("..");
  if (ends.length !== 2 || text.includes("...")) return { value: number(text) };
  return { range: ends.map((end) => (end.trim() ? number(end) : null)) };
}

/** The findings as the part of an address after "#", such as see:age=40..60&do:smoke=no. */
export function toFragment(findings) {
  const pairs = findings.flatMap(({ name, forced, states, value, range }) => {
    const texts = states ?? [range ? range.map((end) => end ?? "").join("..") : value];
    const key = `${forced ? "do" : "see"}:${encodeURIComponent(name)}`;
    return texts.map((text) => `${key}=${encodeURIComponent(text)}`);
  });
  return pairs.join("&");
}

export function fromFragment(fragment, variables) {
  const pairs = new URLSearchParams(fragment);
  return [...new Set(pairs.keys())].map((key) => {
    const name = key.replace(/^(see|do):/, "");
    const variable = variables.find((candidate) => candidate.name === name);
    return { name, forced: key.startsWith("do:"), ...parse(variable, pairs.getAll(key)) };
  });
}
