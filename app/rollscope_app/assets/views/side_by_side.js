// Several episodes on one cursor.

import { aligned } from "../side_by_side/aligned.js";
import { alignedRows, parting } from "../side_by_side/alignment.js";
import { button, h } from "../dom.js";
import { Cursor } from "../replay/cursor.js";
import { VIEWS, kindOf } from "../replay/kinds.js";
import { transport } from "../replay/transport.js";
import { lastTurn } from "../replay/turns.js";
import { count, figure } from "../words.js";

const PLAYED = ["control", "player"];

export default async function ({ episodes, names }, signal) {
  const cursor = Cursor.inAddress(Math.max(...episodes.map(lastTurn)), signal);
  const kinds = episodes.map(kindOf);
  const rows = alignedRows(episodes);
  const labels = episodes.map((one, side) => () => h(`span.keyed.s${side % 8}`, {}, `${names[side]} · reward ${figure(one.reward)}`));
  const root = h("div.comparison.marked", { "data-count": episodes.length > 2 ? "many" : "two" });
  const bar = h("div.row.toolbar", {}, rows.length > 0 && partingButton(parting(rows, episodes), cursor));
  root.append(bar);

  if (kinds.some((kind) => PLAYED.includes(kind))) {
    const { frameRate } = await import("../control/cameras.js");
    const [stream] = episodes[0].frame_streams;
    bar.append(transport(cursor, cursor.last, kinds[0] !== "control" ? 1.1 : stream ? frameRate(stream) : 20, signal));
    const sides = episodes.map((one, side) => played(one, kinds[side], labels[side](), cursor, signal));
    root.append(h("div.sides", {}, await Promise.all(sides)));
    return root;
  }
  const isOffers = kinds.every((kind) => kind === "negotiation");
  if (isOffers) root.append((await import("../replay/negotiation.js")).overlaid(episodes, names, cursor));
  const onchange = ({ target }) => root.classList.toggle("marked", target.checked);
  const what = episodes.length > 2 ? `Mark the words that ${names[0]} lacks` : "Mark the words that differ";
  bar.append(h("label.check", {}, h("input", { type: "checkbox", checked: true, onchange }), what));
  root.append(aligned({ episodes, labels, rows, cursor, scrolls: !isOffers }, signal));
  return root;
}

function partingButton(turn, cursor) {
  if (turn == null) return h("span.muted", {}, "The policy did the same in every turn.");
  return button(".button", `They part at turn ${count(turn)}`, () => cursor.set(turn), { title: "Go there (p)", "data-key": "p" });
}

async function played(episode, kind, label, cursor, signal) {
  const over = h("span.muted", {}, `ended at turn ${count(lastTurn(episode))}`);
  const follow = () => (over.hidden = cursor.turn <= lastTurn(episode));
  cursor.watch(follow);
  follow();
  return h("div.replay", {}, h("div.row", {}, label, over), await VIEWS[kind](episode, cursor, signal));
}
