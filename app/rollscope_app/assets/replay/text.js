// Text exactly as it was written. Long text folds in the middle, since hacks and loops sit at the end.

import { button, h } from "../dom.js";
import { counted } from "../words.js";

export const LONG = { lines: 90, characters: 7000 };
export const SHORT = { lines: 18, characters: 1600 };

export function folded(text, limit = LONG) {
  const [start, end] = fold(text, limit);
  if (start >= end) return h("div.exact", {}, text);
  const middle = text.slice(start, end);
  // It is in the page though hidden, so that find and differences see the whole text.
  const rest = h("span.folded", { hidden: true }, middle);
  const label = `Show ${counted(characters(middle), "more character")}`;
  const unfold = button(".fold", null, () => ((rest.hidden = false), unfold.remove()), { "aria-label": label });
  return h("div.exact", {}, text.slice(0, start), unfold, rest, text.slice(end));
}

function fold(text, limit) {
  let start = 0;
  let end = text.length;
  for (let line = 0; line < limit.lines / 2; line++) {
    start = text.indexOf("\n", start) + 1 || text.length;
    end = end > 0 ? Math.max(text.lastIndexOf("\n", end - 1), 0) : 0;
  }
  start = whole(text, Math.min(start, limit.characters / 2));
  end = whole(text, Math.max(end, text.length - limit.characters / 2));
  return end - start < limit.characters / 8 ? [0, 0] : [start, end];
}

/** Never between the halves of a surrogate pair. */
function whole(text, index) {
  return text.codePointAt(index - 1) > 0xffff ? index + 1 : index;
}

function characters(text) {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}
