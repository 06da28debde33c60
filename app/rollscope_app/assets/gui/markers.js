// An action drawn over the screen that the agent saw.

import { h, svg } from "../dom.js";
import { spaced } from "../words.js";
import { actionWords } from "../replay/parts.js";

const ARROWS = { up: "↑", down: "↓", left: "←", right: "→" };
const CAPTION_LENGTH = 120;

/** `size` is the screenshot's, if there is one. */
export function markers(action, size) {
  const start = place(action.x, action.y, action.viewport ?? size);
  const end = place(action.end_x, action.end_y, action.viewport ?? size);
  const isOutside = [start, end].some((point) => point?.some((part) => part < 0 || part > 100));
  const words = caption(action, start) + (isOutside ? " (outside the screen)" : "");
  if (!start) return h("div.caption.loose", {}, words);
  const [x, y] = start.map(inside);
  const [x2, y2] = end?.map(inside) ?? [];
  const at = `left: ${x}%; top: ${y}%`;
  return [
    end && svg("svg.drag", {}, svg("line", { x1: `${x}%`, y1: `${y}%`, x2: `${x2}%`, y2: `${y2}%` })),
    end && h("div.marker.drop", { style: `left: ${x2}%; top: ${y2}%` }),
    h(isOutside ? "div.marker.outside" : "div.marker", { style: at }),
    h(`div.caption${x > 60 ? ".leftward" : ""}${y > 80 ? ".upward" : ""}`, { style: at }, words),
  ];
}

/** As percentages of the screen. */
function place(x, y, size) {
  if (x == null || y == null || !size?.[0] || !size[1]) return null;
  return [(100 * x) / size[0], (100 * y) / size[1]];
}

function inside(percentage) {
  return Math.max(0, Math.min(percentage, 100));
}

function caption(action, isPlaced) {
  const rest = isPlaced ? { ...action, x: null, end_x: null } : action;
  const text = [...(action.text ?? "").slice(0, 2 * CAPTION_LENGTH)];
  const typed = text.slice(0, CAPTION_LENGTH).join("") + (text.length > CAPTION_LENGTH ? "…" : "");
  const arrow = Object.hasOwn(ARROWS, action.direction) && ARROWS[action.direction];
  const words = [arrow, spaced(action.kind), actionWords(rest), typed && `“${typed}”`];
  return words.filter(Boolean).join(" ");
}
