// Transcripts side by side. What all share is shown once, a shared prompt folded, and the rest differs from the first's.

import { h } from "../dom.js";
import { ending, messageHeader, turnButtons } from "../replay/message.js";
import { Nearby } from "../replay/nearby.js";
import { messageParts } from "../replay/parts.js";
import { highlight, textOf } from "../replay/ranges.js";
import { counted } from "../words.js";
import { differences } from "./differences.js";

export function aligned({ episodes, labels, rows, cursor, scrolls }, signal) {
  const marks = [highlight("only-first", signal), highlight("only-other", signal)];
  const nearby = new Nearby(signal);
  const root = h("div.aligned");
  const nodes = rows.map((row) => nearby.add(h(row.isShared ? "div.turn-row" : "div.turn-row.sides"), (node) => draw(node, row)));
  const ends = h("div.turn-row.sides", {}, episodes.map((one, side) => h("div.end", {}, labels[side](), " ", ending(one))));
  const opening = rows.findIndex((row) => row.isPolicy || !row.isShared);
  const prompt = nodes.slice(0, Math.max(opening, 0));
  const summary = h("summary", {}, `The same prompt in ${episodes.length > 2 ? "all" : "both"} (${counted(prompt.length, "message")})`);
  if (prompt.length) root.append(h("details.shared-prompt", {}, summary, h("div.aligned", {}, prompt)));
  root.append(...nodes.slice(prompt.length), ends);

  function draw(node, { turn, isPolicy, isShared, cells }) {
    // Equal actions can still be rewarded differently.
    const isOne = isShared && cells.every((message) => message.reward === cells[0].reward);
    node.classList.toggle("sides", !isOne);
    const drawn = (isOne ? cells.slice(0, 1) : cells).map((message, side) => {
      if (!message) return episodes.length === 2 ? h("div") : null;
      const label = isOne ? h("span.muted", {}, episodes.length > 2 ? "same in all" : "same in both") : labels[side]();
      const header = messageHeader(message, isPolicy && turnButtons(turn, () => cursor.set(turn, root)), label);
      return h("article.message", { "data-role": message.role }, header, h("div.parts", {}, messageParts(episodes[side], message)));
    });
    node.append(...drawn.filter(Boolean));
    if (!isShared && cells[0]) markDifferences(drawn[0], drawn.filter((_, side) => side && cells[side]));
  }

  function markDifferences(reference, others) {
    const first = textOf(reference);
    for (const other of others.map(textOf)) {
      const [lacking, extra] = differences(first.text, other.text);
      if (episodes.length === 2) lacking.forEach((span) => marks[0].add(first.range(...span)));
      extra.forEach((span) => marks[1].add(other.range(...span)));
    }
  }

  function follow(turn, origin) {
    const target = nodes[rows.findIndex((row) => row.isPolicy && row.turn === turn)] ?? ends;
    root.querySelector(".current")?.classList.remove("current");
    target.classList.add("current");
    if (scrolls && origin !== root) nearby.scrollTo(target);
  }

  cursor.watch(follow);
  signal.addEventListener("shown", () => cursor.turn != null && follow(cursor.turn));
  return root;
}
