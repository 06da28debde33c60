// An accessibility tree that folds. A branch is drawn when it is opened, since a desktop has thousands.

import { button, disclosure, h } from "../dom.js";
import { count } from "../words.js";
import { outline } from "./outline.js";

const OPEN_DEPTH = 2;
const OPEN_WIDTH = 30;
const ROWS_AT_ONCE = 200;

/** Null if the text is no tree. */
export function accessibilityTree(text) {
  const tops = outline(text);
  if (!tops.length) return null;
  return h("div.tree", {}, branches(tops, 0), disclosure("Raw text", () => h("div.exact", {}, text)));
}

function branches(nodes, depth) {
  const list = h("ul");
  const add = (from) => {
    const [to, isOpen] = [from + ROWS_AT_ONCE, depth < OPEN_DEPTH && nodes.length <= OPEN_WIDTH];
    list.append(...nodes.slice(from, to).map((node) => h("li", {}, branch(node, depth, isOpen))));
    if (to >= nodes.length) return;
    const more = h("li", {}, button(".button", `${count(nodes.length - to)} more`, () => (more.remove(), add(to))));
    list.append(more);
  };
  add(0);
  return list;
}

function branch({ role, name, facts, children }, depth, isOpen) {
  const words = [role && h("span.role", {}, role), " ", name, " ", h("span.muted", {}, facts.join(" "))];
  const below = children();
  if (!below.length) return h("div.leaf", {}, words);
  const node = disclosure([words, h("span.muted", {}, ` (${count(below.length)})`)], () => branches(below, depth + 1));
  node.open = isOpen;
  return node;
}
