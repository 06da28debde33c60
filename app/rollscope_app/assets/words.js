// Numbers as words.py and parts/marks.py write them.

import { h } from "./dom.js";

// Python rounds a number's exact digits, and a tie to the even one. toPrecision rounds a tie up.
const FOUR_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4, roundingMode: "halfEven", useGrouping: false });
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0, roundingMode: "halfEven" });

export function figure(value, { signed = false } = {}) {
  if (value == null) return "–";
  const size = Math.abs(value);
  const rounded = Number(FOUR_DIGITS.format(size.toPrecision(100)));
  let digits = String(rounded);
  if (size >= 1e12 || (size && rounded < 1e-4)) digits = rounded.toExponential();
  else if (size >= 999.95) digits = WHOLE.format(size);
  return (value < 0 ? "−" : signed && value > 0 ? "+" : "") + digits;
}

export function count(value) {
  return value.toLocaleString("en-US", { maximumFractionDigits: 6 });
}

export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function bytes(value) {
  const power = Math.min(Math.floor(Math.log10(Math.max(value, 1)) / 3), 4);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function number(value) {
  return h("span", { title: value }, figure(value));
}

/** Without commas in its numbers, which would read as more coordinates. */
export function point(x, y) {
  return `(${[x, y].map((value) => figure(value).replaceAll(",", "")).join(", ")})`;
}

export function signedNumber(value) {
  const tone = value > 0 ? ".high" : value < 0 ? ".low" : "";
  return h(`span.advantage${tone}`, { title: value }, figure(value, { signed: true }));
}

export function moment(iso) {
  const words = new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h("time", { datetime: iso }, words);
}

/** A source's snake_case name, as words. */
export function spaced(name) {
  return name.replaceAll("_", " ");
}
