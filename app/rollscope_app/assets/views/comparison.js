// Several replays on one cursor.

import { h } from "../dom.js";
import { Cursor } from "../replay/cursor.js";
import { replay } from "../replay/replay.js";
import { lastTurn } from "../replay/turns.js";

export default async function ({ episodes }, signal) {
  const cursor = Cursor.inAddress(Math.max(...episodes.map(lastTurn)), signal);
  return h("div.sides", {}, await Promise.all(episodes.map((one) => replay(one, cursor, signal))));
}
