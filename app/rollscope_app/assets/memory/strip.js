// One row for each rollout: the chunks after which its memory held the answer.

import { h } from "../dom.js";
import { go, pageLink } from "../navigation.js";
import { count, figure, logged, signedNumber } from "../words.js";

const FEW_CHUNKS = 40;

export function fateWords({ fate, captured_at, lost_at, in_memory, outcome }) {
  if (!in_memory.length) return outcome === "error" ? "Failed, with no turns" : "No memory updates";
  if (fate === "lost") return `Lost at chunk ${count(lost_at)}`;
  const words = {
    never_captured: "Never captured",
    kept_wrong: "Kept, wrong reply",
    kept_right: "Kept, correct reply",
    untraceable: "Cannot be traced",
  };
  if (fate) return words[fate];
  if (captured_at) return "Kept, unscored";
  return { true: "In the final memory", false: "Not in the final memory" }[in_memory.at(-1)] ?? "Not decoded";
}

/** With `own`, a click on that rollout's row moves the cursor. Any other opens its episode. */
export function strip(tracks, { own, names } = {}) {
  const chunks = Math.max(...tracks.map((track) => track.in_memory.length));
  const share = (amount) => `${(100 * amount) / (chunks + 1)}%`;
  const box = (kind, from, to = from + 1, words) => h(`i.${kind}`, { style: `left: ${share(from)}; width: ${share(to - from)}` }, words);
  const sign = (kind, chunk, words) => h(`b.${kind}`, { style: `left: ${share(chunk + 0.5)}` }, words);

  function bar(track) {
    const length = track.in_memory.length;
    const turnAt = ({ clientX }) => {
      const { left, width } = node.getBoundingClientRect();
      return Math.max(0, Math.min(Math.floor(((clientX - left) / width) * (chunks + 1)), length));
    };
    const open = (turn) => (track.id === own?.id ? own.cursor.set(turn) : go(pageLink("episode", { id: track.id, turn })));
    const node = h(
      "div.memory-bar",
      {
        role: "img",
        "aria-label": fateWords(track),
        onclick: (event) => open(turnAt(event)),
        onpointermove: (event) => (node.title = chunkWords(track, turnAt(event))),
      },
      runs(track.in_memory).map(([value, from, to]) => box({ true: "held", false: "absent" }[value] ?? "unknown", from, to)),
      track.in_memory.flatMap((held, chunk) => {
        const before = track.in_memory[chunk - 1];
        if (held && (before === false || !chunk)) return sign("captured", chunk, "+");
        return held === false && before ? sign("lost", chunk, "×") : [];
      }),
      runs(track.in_section).map(([value, from, to]) => value && box("source", from, to)),
      length > 0 && box("answer", length, length + 1, chunks <= FEW_CHUNKS && "A"),
      track.id === own?.id && own.marker,
    );
    return node;
  }

  const rows = tracks.map((track, place) =>
    h(
      "div.memory-row",
      { "aria-current": track.id === own?.id && tracks.length > 1 && "true" },
      h("a", { href: pageLink("episode", { id: track.id }) }, names?.[place] ?? (tracks.length > 1 ? `Episode ${place + 1}` : "Episode")),
      bar(track),
      h("span.fate", {}, fateWords(track)),
      h("span.numeric", { title: track.reward }, logged(track.reward, tracks.map((one) => one.reward))),
      h("span.numeric.per-turn", {}, signedNumber(track.advantage_per_turn, figure(track.advantage_per_turn, { signed: true }))),
    ),
  );
  const every = [1, 2, 5, 10, 20, 50, 100].find((step) => chunks / step <= 12) ?? Math.ceil(chunks / 1000) * 100;
  const ticks = Array.from({ length: Math.floor(chunks / every) }, (_, n) => sign("tick", (n + 1) * every - 1, count((n + 1) * every)));
  const head = h(
    "div.memory-row.label",
    {},
    h("span", {}, "Chunk"),
    h("div.memory-axis", {}, ticks),
    h("span.fate", {}, "The answer"),
    h("span.numeric", {}, "Reward"),
    h("span.numeric.per-turn", { title: "The advantage that each turn trains on" }, "Adv. / turn"),
  );
  const key = (kind, words) => h("span", {}, h(`i.${kind}`), words);
  const legend = h(
    "div.memory-legend.label",
    {},
    key("held", "Answer in memory"),
    h("span", {}, "+ captured"),
    h("span", {}, "× lost"),
    key("source", "Answer in the chunk"),
    tracks.some((track) => track.in_memory.includes(null)) && key("unknown", "Not known"),
    h("span", {}, "Inferred by matching accepted answers as whole words"),
  );
  const node = h("div.memory-strip", { style: `--cell: ${share(1)}` }, head, h("div.memory-rows", {}, rows), legend);
  node.classList.toggle("few", chunks <= FEW_CHUNKS);
  return node;
}

function chunkWords({ in_memory, in_section }, turn) {
  if (turn === in_memory.length) return "The final reply";
  const memory = { true: "in the memory", false: "not in the memory" }[in_memory[turn]] ?? "not known";
  return `Chunk ${count(turn + 1)}: ${in_section[turn] ? "in the chunk, " : ""}${memory}`;
}

/** [value, from, to] for each stretch of equal values. */
function runs(values) {
  const found = [];
  values.forEach((value, at) => (at && value === values[at - 1] ? found.at(-1)[2]++ : found.push([value, at, at + 1])));
  return found;
}
