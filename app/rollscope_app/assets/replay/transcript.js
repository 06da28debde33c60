// The messages in order. Those far from the screen are drawn when they come near it.

import { button, h } from "../dom.js";
import { figure, signedNumber } from "../words.js";
import { messageParts } from "./parts.js";
import { POLICY } from "./turns.js";

const DRAWN_AT_ONCE = 40;

/** With a signal, the transcript is the page's main view and scrolls with the cursor. */
export function transcript(episode, cursor, signal = null) {
  const root = h("div.transcript");
  if (!episode.messages.length) {
    return h("div.empty", {}, "This episode holds no messages, steps or pictures. Its source record has all that was saved.");
  }
  const waiting = new Map();
  const nearby = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && fill(entry.target)),
    { scrollMargin: "1500px", rootMargin: "1500px" },
  );
  const anchors = [];
  const nodes = episode.messages.map((message) => {
    const node = h("article.message.waiting", { "data-role": message.role });
    waiting.set(node, [message, message.role === POLICY ? anchors.push(node) - 1 : null]);
    return root.appendChild(node);
  });
  anchors.push(root.appendChild(h("div.end", {}, ending(episode))));
  nodes.forEach((node, index) => (index < DRAWN_AT_ONCE ? fill(node) : nearby.observe(node)));

  function fill(node) {
    if (!waiting.has(node)) return;
    const [message, turn] = waiting.get(node);
    waiting.delete(node);
    nearby.unobserve(node);
    const pick = turn != null && button(".turn", `Turn ${turn}`, () => cursor.set(turn, root), {
      title: "Make the link open this turn",
    });
    node.classList.remove("waiting");
    node.append(
      h("header", {}, h("span.role", {}, message.role), pick, h("span.grow"), figures(message)),
      h("div.parts", {}, messageParts(episode, message)),
    );
  }

  function follow(turn, origin) {
    const anchor = anchors[Math.min(turn, anchors.length - 1)];
    root.querySelector(".current")?.classList.remove("current");
    anchor.classList.add("current");
    if (!signal || origin === root) return;
    const index = anchor === anchors.at(-1) ? nodes.length : nodes.indexOf(anchor);
    nodes.slice(Math.max(index - 12, 0), index + 12).forEach(fill);
    anchor.scrollIntoView({ block: "start" });
  }

  cursor.watch(follow);
  if (cursor.turn != null && !signal) follow(cursor.turn);
  signal?.addEventListener("shown", () => cursor.turn != null && follow(cursor.turn));
  signal?.addEventListener("abort", () => nearby.disconnect());
  return root;
}

function figures(message) {
  return [
    Object.entries(message.metrics ?? {}).map(([name, value]) =>
      h("span.muted", { title: value }, `${name} ${figure(value)}`),
    ),
    message.reward != null && h("span", {}, "reward ", signedNumber(message.reward)),
  ];
}

export function ending({ outcome, stop_reason }) {
  const words = {
    completed: "The episode ended here",
    truncated: "The episode was cut off here",
    error: "The episode ended here with an error",
    unfinished: "The record stops here, before the episode ended",
  };
  const cause = stop_reason ? ` (${stop_reason.replaceAll("_", " ")})` : "";
  return `${words[outcome] ?? "The record ends here"}${cause}.`;
}
