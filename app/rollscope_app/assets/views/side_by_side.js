// Several episodes on one cursor.

import { button, h } from "../dom.js";
import { Cursor } from "../replay/cursor.js";
import { VIEWS, drawView, kindOf, paceOf } from "../replay/kinds.js";
import { transport } from "../replay/transport.js";
import { firstRecorded, lastTurn } from "../replay/turns.js";
import { aligned } from "../side_by_side/aligned.js";
import { alignedRows, parting } from "../side_by_side/alignment.js";
import { count, logged } from "../words.js";

export default async function ({ episodes, names }, signal) {
  const cursor = Cursor.inAddress(Math.max(...episodes.map(lastTurn)), signal);
  const kinds = episodes.map(kindOf);
  const rows = alignedRows(episodes);
  const parted = parting(rows, episodes);
  const labels = episodes.map((one, side) => () => h(`span.keyed.s${side % 8}`, {}, `${names[side]} · reward ${logged(one.reward, episodes.map((other) => other.reward))}`));
  const root = h("div.comparison.marked", { "data-count": episodes.length > 2 ? "many" : "two" });
  const bar = h("div.row.toolbar", {}, episodes.length > 1 && rows.length > 0 && partingButton(parted, cursor));
  root.append(bar);

  const isPlayed = kinds.map((kind) => VIEWS[kind].isPlayed);
  if (isPlayed.some(Boolean)) {
    // Beside a transcript, a later turn would scroll the figures away.
    if (isPlayed.every(Boolean)) cursor.turn ??= Math.max(parted ?? 0, firstRecorded(episodes[0]));
    bar.append(transport(cursor, cursor.last, paceOf(episodes[0]), signal));
    const sides = episodes.map((one, side) => played(one, kinds[side], labels[side](), cursor, signal));
    root.append(h("div.sides", {}, await Promise.all(sides)));
    return root;
  }
  const isOffers = kinds.every((kind) => kind === "negotiation");
  if (isOffers) root.append((await import("../negotiation/negotiation.js")).overlaid(episodes, names, cursor));
  if (kinds.every((kind) => kind === "memory")) root.prepend(await memories(episodes, names));
  const onchange = ({ target }) => root.classList.toggle("marked", target.checked);
  const what = episodes.length > 2 ? `Highlight differences from ${names[0]}` : "Highlight differences";
  if (episodes.length > 1) bar.append(h("label.check", {}, h("input", { type: "checkbox", checked: true, onchange }), what));
  root.append(aligned({ episodes, labels, rows, cursor, scrolls: !isOffers }, signal));
  return root;
}

async function memories(episodes, names) {
  const [{ stepsOf, trackOf }, { strip }] = await Promise.all([import("../memory/steps.js"), import("../memory/strip.js")]);
  return h("div.memory", {}, strip(episodes.map((one) => trackOf(one, stepsOf(one).chunks)), { names }));
}

function partingButton(turn, cursor) {
  if (turn == null) return h("span.muted", {}, "No divergence: the policy acted the same in every turn.");
  return button(".button", `First divergence: turn ${count(turn)}`, () => cursor.set(turn), { title: "Go to this turn (p)", "data-key": "p" });
}

async function played(episode, kind, label, cursor, signal) {
  const over = h("span.muted", {}, `ended at turn ${count(lastTurn(episode))}`);
  const follow = () => (over.hidden = cursor.turn <= lastTurn(episode));
  cursor.watch(follow);
  follow();
  return h("div.replay", {}, h("div.row", {}, label, over), await drawView(kind, episode, cursor, signal));
}
