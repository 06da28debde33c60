// The messages in order.

import { h, replace } from "../dom.js";
import { ending, messageHeader, turnButtons } from "./message.js";
import { Nearby } from "./nearby.js";
import { messageParts } from "./parts.js";
import { POLICY } from "./turns.js";

/** `render` is a function of rendered.js, for Markdown in place of the exact text. */
export default function transcript(episode, cursor, signal, render = null) {
  if (!episode.messages.length) {
    return h("div.empty", {}, "This episode has no messages, steps or images. Its source record has all that was saved.");
  }
  const root = h("div.transcript");
  const nearby = new Nearby(signal);
  const anchors = [];
  const nodes = episode.messages.map((message, index) => {
    const node = h("article.message", { "data-role": message.role });
    const turn = message.role === POLICY ? anchors.push(node) - 1 : null;
    return root.appendChild(nearby.add(node, () => draw(node, index, turn)));
  });
  anchors.push(root.appendChild(h("div.end", {}, ending(episode))));

  function draw(node, index, turn) {
    const message = episode.messages[index];
    const pick = turn != null && turnButtons(turn, () => cursor.set(turn, root));
    const parts = h("div.parts", {}, messageParts(episode, message));
    node.append(messageHeader(message, pick), parts);
    render?.(index).then(
      (rendered) => replace(parts, messageParts(episode, message, rendered)),
      () => parts.append(h("p.remark", {}, "This could not be rendered, so it is shown as raw text.")),
    );
  }

  function follow(turn, origin) {
    const anchor = anchors[Math.min(turn, anchors.length - 1)];
    root.querySelector(".current")?.classList.remove("current");
    anchor.classList.add("current");
    if (origin !== root && root.offsetParent) nearby.scrollTo(anchor);
  }

  root.scrollToMessage = (node) => nearby.scrollTo(node);
  /** For find.js: the messages that may hold the pattern, drawn in full. */
  root.messagesWith = async (pattern) => {
    const holds = (part) => Object.values(part).some((value) => String(value).search(pattern) >= 0);
    const mayHold = (part) => ["action", "tool_call", "json"].includes(part.type) || holds(part);
    const found = nodes.filter((_, index) => episode.messages[index].parts.some(mayHold));
    for (const node of found) {
      nearby.fill(node);
      node.querySelectorAll("details:not(.repeat)").forEach((one) => one.dispatchEvent(new Event("toggle")));
    }
    await new Promise((resolve) => setTimeout(resolve));
    return found;
  };
  cursor.watch(follow);
  signal.addEventListener("shown", () => cursor.turn != null && follow(cursor.turn));
  return root;
}
