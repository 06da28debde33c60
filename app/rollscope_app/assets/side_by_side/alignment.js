// Episodes' messages as rows, aligned by turn.

import { actionsOf, screensOf, turnsOf } from "../replay/turns.js";

/** A row is { turn, isPolicy, isShared, cells }, with a message or nothing for each episode. */
export function alignedRows(episodes) {
  const all = episodes.map(turnsOf);
  const rows = [];
  for (let turn = 0; all.some((turns) => turns[turn]); turn++) {
    const given = all.map((turns) => [...(turns[turn]?.before ?? [])]);
    for (let next; (next = given.find((messages) => messages.length)); ) {
      const { role } = next[0];
      rows.push(row(turn, false, given.map((messages) => (messages[0]?.role === role ? messages.shift() : undefined))));
    }
    const actions = all.map((turns) => turns[turn]?.message);
    if (actions.some(Boolean)) rows.push(row(turn, true, actions));
  }
  return rows;
}

/** The first turn in which the policy did not do the same in all. Null if there is none. */
export function parting(rows, episodes) {
  return rows.find((one) => one.isPolicy && !one.isShared && !isSameOnScreen(one, episodes))?.turn ?? null;
}

/** Two clicks a few pixels apart are the same action if they led to the same screen. */
function isSameOnScreen({ turn, cells }, episodes) {
  const place = { x: null, y: null, end_x: null, end_y: null };
  const effects = cells.map((message, side) => {
    const screen = screensOf(episodes[side])[turn + 1]?.blob;
    return message && screen && JSON.stringify([screen, actionsOf(message).map((action) => ({ ...action, ...place }))]);
  });
  return effects.every((effect) => effect && effect === effects[0]);
}

function row(turn, isPolicy, cells) {
  // A call's id is random, and says nothing about what was done.
  const content = (message) =>
    JSON.stringify(message && [message.role, message.parts.map((part) => ({ ...part, call_id: null }))]);
  const first = content(cells[0]);
  // Messages whose text was not saved may well differ.
  const isShared = cells.every((message) => message?.parts.length && content(message) === first);
  return { turn, isPolicy, isShared, cells };
}
