// A group's memories on one strip.

import { get } from "../api.js";
import { h } from "../dom.js";
import { strip } from "../memory/strip.js";

export default async function ({ id }) {
  const { tracks } = await get(`groups/${id}/memory`);
  return h("section.memory", {}, h("h2", {}, "The answer in memory"), strip(tracks));
}
