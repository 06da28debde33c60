// The parts of one message.

import { imageAddress } from "../api.js";
import { disclosure, h } from "../dom.js";
import { accessibilityTree } from "../gui/tree.js";
import { count, point, spaced } from "../words.js";
import { indented, membersOf } from "./json.js";
import { LONG, SHORT, folded } from "./text.js";
import { POLICY } from "./turns.js";

/** `rendered` has a node for each part that is to be shown as Markdown. */
export function messageParts(episode, message, rendered = []) {
  const limit = message.role === POLICY ? LONG : SHORT;
  const parts = message.parts.map((part, index) => draw(episode, part, limit, rendered[index]));
  if (message.note) parts.push(h("p.remark", {}, message.note));
  return parts.length ? parts : h("p.remark", {}, "This message is empty.");
}

export function actionWords(action) {
  const at = (x, y) => x != null && y != null && point(x, y);
  const end = at(action.end_x, action.end_y);
  const numbers = [action.amount, action.price].filter((value) => value != null).map(count);
  const words = [action.target, at(action.x, action.y), end && `to ${end}`, action.key];
  return [...words, action.direction, ...numbers].filter(Boolean).join(" ");
}

function draw(episode, part, limit, rendered) {
  switch (part.type) {
    case "reasoning":
      return labelled("reasoning", "Reasoning", rendered ?? folded(part.text, limit));
    case "tool_call":
      return labelled("call", `Tool call · ${part.name}`, toolArguments(part, limit));
    case "tool_result": {
      const label = [part.is_error ? "Tool error" : "Tool result", part.name].filter(Boolean);
      return labelled(part.is_error ? "failure" : "result", label.join(" · "), folded(part.text, limit));
    }
    case "image": {
      const src = imageAddress(episode, part);
      const { width, height } = part;
      const image = h("img.inline", { src, width, height, loading: "lazy", alt: "Image in the message" });
      return h("a", { href: src, target: "_blank" }, image);
    }
    case "action":
      return h(
        "div.action",
        {},
        h("span.action-words", {}, h("strong", {}, spaced(part.kind)), ` ${actionWords(part)}`),
        part.text != null && folded(part.text, limit),
      );
    case "json": {
      const tree = /accessibility|a11y|ax_?tree/i.test(part.label) && accessibilityTree(part.text);
      if (tree) return labelled("data", part.label, tree);
      const text = () => memberList(part.text, limit) ?? folded(indented(part.text), limit);
      if (part.text.length > 400) return disclosure(part.label ?? "Data", text);
      return part.label ? labelled("data", part.label, text()) : text();
    }
    default:
      return rendered ?? folded(part.text, limit);
  }
}

function toolArguments(call, limit) {
  const written = () => folded(call.text ?? call.arguments, limit);
  const list = memberList(call.arguments, limit);
  if (!list) return written();
  const exact = disclosure("Raw text", written);
  exact.classList.add("repeat");
  return [list, exact];
}

/** A JSON object's values by name, with strings unescaped so that code reads as code. Else null. */
function memberList(text, limit) {
  const rows = membersOf(text)?.map(([name, value]) => [h("dt.exact", {}, name), h("dd", {}, folded(value, limit))]);
  return rows?.length ? h("dl.arguments", {}, rows) : null;
}

function labelled(kind, label, content) {
  return h(`div.part.${kind}`, {}, h("span.label", {}, label), content);
}
