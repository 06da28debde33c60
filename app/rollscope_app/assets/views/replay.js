// One episode's replay, with its turn kept in the address.

import { Cursor } from "../replay/cursor.js";
import { replay } from "../replay/replay.js";
import { lastTurn } from "../replay/turns.js";

export default function ({ episode }, signal) {
  return replay(episode, Cursor.inAddress(lastTurn(episode), signal), signal);
}
