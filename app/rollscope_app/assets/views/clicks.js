// Where a group's clicks fell. Its episodes are fetched after the rest of the page is drawn.

import { attempt, get } from "../api.js";
import { h, replace } from "../dom.js";
import { clickMap } from "../gui/clicks.js";

export default function ({ members, mean, size }) {
  const body = h("div");
  attempt(body, async () => {
    replace(body, h("p.muted", {}, "Loading the clicks…"));
    const load = async (member) => ({ ...member, episode: await get(`episodes/${member.id}`) });
    replace(body, clickMap(await Promise.all(members.map(load)), mean));
  });
  const part = members.length < size && h("p.muted", {}, `The best and the worst ${members.length / 2} of ${size} episodes.`);
  return h("section.click-map", {}, h("h2", {}, "Click map"), part, body);
}
