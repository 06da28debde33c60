// Play, step and scrub.

import { button, h, select } from "../dom.js";
import { onKeys } from "../keys.js";
import { count } from "../words.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 16, 64];
const keyed = new WeakSet();

export function transport(cursor, last, turnsPerSecond, signal) {
  const start = () => cursor.play(turnsPerSecond * cursor.speed);
  const toggle = () => (cursor.isPlaying ? cursor.set(cursor.turn) : start());
  const onchange = () => {
    cursor.speed = Number(speed.value);
    speed.blur();
    cursor.isPlaying ? start() : cursor.set(cursor.turn);
  };
  const speed = select({ "aria-label": "Speed", onchange }, SPEEDS.map((one) => [one, `${one}×`]));
  const move = (by) => () => cursor.set((cursor.turn ?? 0) + by);
  const play = button(".button.play", "Play", toggle, { title: "Space" });
  const slider = h("input.grow", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": "Turn",
    oninput: () => cursor.set(slider.valueAsNumber),
  });
  const place = h("span.place");

  function update() {
    const turn = Math.min(cursor.turn ?? 0, last);
    slider.value = turn;
    if (document.activeElement !== speed) speed.value = cursor.speed;
    play.textContent = cursor.isPlaying ? "Pause" : "Play";
    place.textContent = turn === last ? "Final state" : `Turn ${count(turn)}`;
  }
  cursor.turn ??= 0;
  cursor.watch(update);
  update();
  if (!keyed.has(cursor)) onKeys({ " ": toggle }, signal);
  keyed.add(cursor);
  return h(
    "div.transport",
    {},
    play,
    button(".button", "←", move(-1), { "aria-label": "Previous turn", title: "Left arrow" }),
    button(".button", "→", move(1), { "aria-label": "Next turn", title: "Right arrow" }),
    slider,
    place,
    speed,
  );
}
