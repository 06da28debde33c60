// What the Import page says before an import starts: which run holds the files, and what changes.

import { button, h } from "../dom.js";
import { counted } from "../words.js";

/** @typedef {{ updated: number, superseded: number, complete: boolean, held_by: string[] }} Forecast */

const RUNS_OFFERED = 3;

/**
 * Says what would change among the stored episodes. Empty if it is certain that nothing would.
 * @param {Forecast} forecast
 * @returns {string}
 */
export function changesInWords({ updated, superseded, complete }) {
  const episodes = (/** @type {number} */ count) => `${complete ? "" : "at least "}${counted(count, "stored episode")}`;
  const parts = [updated && `updates ${episodes(updated)}`, superseded && `supersedes ${episodes(superseded)}`].filter(Boolean);
  if (parts.length) return `This import ${parts.join(" and ")}.`;
  return complete ? "" : "This import may change stored episodes: there was no time to compare every file.";
}

/**
 * Chooses among the runs that hold the files: the one named after them, or else the first.
 * @param {string[]} holders
 * @param {string} usualName
 * @returns {string | undefined}
 */
export function defaultRun(holders, usualName) {
  return holders.includes(usualName) ? usualName : holders[0];
}

/**
 * @param {string[]} holders The runs that hold the files.
 * @param {string} run The one in the form.
 * @param {string} unused A name for a new run.
 * @param {(name: string) => void} choose
 */
export function holdersNotice(holders, run, unused, choose) {
  if (!holders.length) return null;
  const offer = (/** @type {string} */ label, /** @type {string} */ name) => button(".button", label, () => choose(name));
  const isHolder = holders.includes(run);
  const others = holders.filter((name) => name !== run).slice(0, RUNS_OFFERED);
  const held = `The run “${isHolder ? run : holders[0]}” already holds some or all of these records. `;
  return h(
    "div.notice.choice",
    {},
    h("p", {}, h("strong", {}, held), isHolder ? "Importing there does not store them again." : `Importing into “${run}” stores them there too.`),
    others.map((name) => offer(`Use “${name}”`, name)),
    isHolder && offer("Use a new run", unused),
  );
}

/**
 * @param {Forecast} forecast
 * @param {() => void} confirm
 */
export function changesNotice(forecast, confirm) {
  const words = changesInWords(forecast);
  if (!words) return null;
  const kept = forecast.superseded ? " Superseded episodes are kept, but left out of lists, counts and groups." : "";
  return h(
    "div.notice.bad.choice",
    { role: "alert" },
    h("p", {}, h("strong", {}, words), kept, " Undo restores them."),
    button(".button.primary", "Confirm import", confirm),
  );
}
