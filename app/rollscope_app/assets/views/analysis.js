// Redraws the page when a newer analysis of its run has been stored.

import { get } from "../api.js";
import { h } from "../dom.js";
import { isInUse } from "../in_use.js";
import { refresh } from "../navigation.js";

const POLL_MS = 1500;

/**
 * @param {{run: string, split: string, seen: number | null}} data `seen` is in Unix seconds.
 * @param {AbortSignal} signal
 */
export default function ({ run, split, seen }, signal) {
  let asking = false;

  async function look() {
    if (document.hidden || asking) return;
    asking = true;
    const found = await get(`runs/${run}/findings`, { split }).catch(() => null);
    asking = false;
    if (!found || signal.aborted || isInUse()) return;
    const isNewer = Date.parse(found.analysed_at) / 1000 > (seen ?? 0) + 0.001;
    if (isNewer || found.status === "done" || found.status === "failed") refresh();
  }

  const timer = setInterval(look, POLL_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  return h("span");
}
