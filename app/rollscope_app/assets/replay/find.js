// Find within an episode, also in what is folded or not yet drawn.

import { button, h } from "../dom.js";
import { onKeys } from "../keys.js";
import { parameter, remember } from "../navigation.js";
import { count } from "../words.js";
import { highlight, literal, reveal, textOf } from "./ranges.js";

const MARKED_AT_ONCE = 2000;

/** `candidates(pattern)` gives the drawn messages that may hold it. */
export function findBox(candidates, signal) {
  const [all, current] = [highlight("found", signal), highlight("found-current", signal)];
  const input = h("input", {
    type: "search",
    placeholder: "Find  ( / )",
    "aria-label": "Find in this episode",
    value: parameter("find"),
    oninput: () => (clearTimeout(timer), (timer = setTimeout(search, 150))),
    onkeydown: (event) => {
      if (event.key === "Enter") move(event.shiftKey ? -1 : 1);
      if (event.key === "Escape") (event.preventDefault(), input.blur());
    },
  });
  const tally = h("span.muted", { role: "status" });
  const steps = h(
    "span.row",
    { hidden: true },
    button(".button", "↑", () => move(-1), { "aria-label": "Previous match" }),
    button(".button", "↓", () => move(1), { "aria-label": "Next match" }),
  );
  let matches = [];
  let index = 0;
  let timer = null;

  async function search() {
    const wanted = input.value;
    const pattern = new RegExp(literal(wanted), "gi");
    const nodes = wanted.trim() ? await candidates(pattern) : [];
    if (wanted !== input.value || signal.aborted) return;
    remember("find", wanted || null);
    matches = nodes.flatMap((node) => {
      const { text, range } = textOf(node);
      return Array.from(text.matchAll(pattern), (one) => () => range(one.index, one.index + one[0].length));
    });
    index = 0;
    move(0);
  }

  function move(by) {
    all.clear();
    current.clear();
    steps.hidden = !matches.length;
    if (!matches.length) return void (tally.textContent = input.value.trim() && "No match");
    index = (index + by + matches.length) % matches.length;
    tally.textContent = `${count(index + 1)} of ${count(matches.length)}`;
    const first = Math.max(index - MARKED_AT_ONCE / 2, 0);
    matches.slice(first, first + MARKED_AT_ONCE).forEach((range) => all.add(range()));
    current.add(matches[index]());
    reveal(matches[index]());
  }

  current.priority = 1;
  onKeys({ "/": () => input.select() }, signal);
  signal.addEventListener("shown", () => input.value && search());
  return h("div.row.field.find", {}, tally, steps, input);
}
