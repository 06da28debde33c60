// Screenshots, turn by turn, with each action drawn on the screen that came before it.

import { imageAddress } from "../api.js";
import { button, facts, h, replace } from "../dom.js";
import { number, signedNumber } from "../words.js";
import { markers } from "./markers.js";
import { messageParts } from "./parts.js";
import { ending } from "./transcript.js";
import { transport } from "./transport.js";
import { actionsOf, turnsOf } from "./turns.js";

const THUMBNAIL_WIDTH = 240;
const TURNS_PER_SECOND = 1.1;

export function player(episode, cursor, signal) {
  const turns = turnsOf(episode);
  const images = episode.frame_streams[0]?.images ?? [];
  const last = Math.max(turns.length, images.length) - 1;
  const stage = h("div.stage");
  const panel = h("div.turn-panel");
  const frames = Array.from({ length: last + 1 }, (_, turn) => frame(turn));
  const filmstrip = h("div.filmstrip", {}, frames);
  let shown = null;

  function frame(turn) {
    const src = images[turn] && imageAddress(episode, images[turn], THUMBNAIL_WIDTH);
    const kind = actionsOf(turns[turn]?.message)[0]?.kind.replaceAll("_", " ") ?? "";
    const content = [
      src ? h("img", { src, loading: "lazy", alt: "" }) : h("span.gap", {}, "not recorded"),
      h("span.name", {}, turn === last ? "Final state" : `${turn} ${kind}`),
    ];
    return button(".frame", content, () => cursor.set(turn), { tabindex: -1 });
  }

  async function show() {
    const turn = Math.min(cursor.turn, last);
    if (turn === shown) return;
    frames[shown]?.removeAttribute("aria-current");
    frames[(shown = turn)].setAttribute("aria-current", "true");
    reveal();
    const picture = images[turn] && h("img", { src: imageAddress(episode, images[turn]), alt: "Screenshot" });
    // The marker waits for its own screen, or it would sit on the previous one meanwhile.
    const failed = await picture?.decode().catch(() => true);
    if (turn !== shown) return;
    const lack = failed ? "This screen could not be loaded" : "This screen was not recorded";
    replace(stage, screen(turn, failed ? null : picture, lack));
    replace(panel, describe(episode, turns[turn], turn, turn === last));
    if (images[turn + 1]) new Image().src = imageAddress(episode, images[turn + 1]);
  }

  function screen(turn, picture, lack) {
    const actions = actionsOf(turns[turn]?.message);
    const known = images[turn] ?? images.find(Boolean);
    const size = known && [known.width, known.height];
    const [width, height] = size ?? actions.find((one) => one.viewport?.[0] > 1)?.viewport ?? [16, 9];
    return h(
      "div.screen",
      { style: `--aspect: ${width / height}`, "data-turn": turn },
      picture ?? h("div.missing", {}, lack),
      actions.map((action) => markers(action, size)),
    );
  }

  function reveal() {
    const { offsetLeft, offsetWidth } = frames[shown];
    filmstrip.scrollLeft = offsetLeft + (offsetWidth - filmstrip.clientWidth) / 2;
  }

  const controls = transport(cursor, last, TURNS_PER_SECOND, signal);
  cursor.watch(show);
  show();
  signal.addEventListener("shown", reveal);
  return h("div.player", {}, h("div.viewer", {}, stage, controls, filmstrip), panel);
}

function describe(episode, { before = [], message } = {}, turn, isLast) {
  const metrics = Object.entries(message?.metrics ?? {}).map(([name, value]) => [name, number(value)]);
  if (message?.reward != null) metrics.unshift(["Reward", signedNumber(message.reward)]);
  return [
    h("h2", {}, isLast ? "Final state" : `Turn ${turn}`),
    isLast && h("p", {}, ending(episode)),
    message && h("div.parts", {}, messageParts(episode, message)),
    metrics.length > 0 && facts(metrics),
    before.length > 0 && h("h2", {}, "What it was given"),
    before.map((seen) => h("div.parts", {}, messageParts(episode, seen))),
  ];
}
