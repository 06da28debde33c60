// A memory agent's episode, one chunk at a time, so that its length costs nothing.

import { get } from "../api.js";
import { button, h, replace } from "../dom.js";
import { scrubber } from "../replay/transport.js";
import { count } from "../words.js";
import { answerPattern } from "./marking.js";
import { answerPanes, chunkPanes, revealAnswers } from "./panes.js";
import { acceptedAnswers, stepsOf, trackOf } from "./steps.js";
import { strip } from "./strip.js";
import { remarks, verdict } from "./verdict.js";

export default function memoryView(episode, cursor, signal) {
  const steps = stepsOf(episode);
  const last = steps.chunks.length;
  const track = trackOf(episode, steps.chunks);
  const accepted = acceptedAnswers(episode);
  const pattern = answerPattern(accepted);
  const marker = h("i.here");
  const own = { id: episode.id, cursor, marker };
  const strips = h("div", {}, strip([track], { own }));
  const panes = h("div.memory-panes");
  let shown = null;

  function update() {
    const turn = Math.min(cursor.turn, last);
    if (turn === shown) return;
    shown = turn;
    marker.style.setProperty("--turn", turn);
    replace(panes, turn === last ? answerPanes(steps, pattern) : chunkPanes(steps.chunks, turn, pattern));
    revealAnswers(panes);
  }

  const source = track.in_section.indexOf(true) + 1;
  // Where the answer was lost or cut off, or else found or missed, is what the reader came for.
  const cutOffAt = episode.outcome === "truncated" ? last + 1 : null;
  cursor.turn ??= (track.lost_at ?? cutOffAt ?? track.captured_at ?? (steps.isDecoded ? source || 1 : last + 1)) - 1;
  cursor.watch(update);
  update();
  signal.addEventListener("shown", () => revealAnswers(panes));
  if (episode.group) {
    const draw = ({ tracks }) => tracks.length > 1 && replace(strips, strip(tracks, { own }));
    // The episode's own row is there already, and stays if the group cannot be had.
    get(`groups/${episode.group}/memory`).then(draw, () => {});
  }

  const nameOf = (turn) => (turn === last ? "Answer" : `Chunk ${count(turn + 1)} of ${count(last)}`);
  const jump = (words, chunk) => chunk > 0 && button(".button", words, () => cursor.set(chunk - 1));
  const controls = h(
    "div.transport",
    {},
    scrubber(cursor, last, "Chunk", nameOf),
    source !== track.captured_at && jump("First in the document", source),
    jump("Captured", track.captured_at),
    jump("Lost", track.lost_at),
    jump("Answer", last + 1),
  );
  return h("div.memory", {}, verdict(episode, steps, track, accepted), remarks(episode, steps, track), strips, controls, panes);
}
