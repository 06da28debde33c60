// The previous and the next episode: of the list that this one was opened from, else of the run.

import { get } from "../api.js";
import { button, h } from "../dom.js";
import { go, pageLink } from "../navigation.js";
import { keepTrail, trailTo } from "../trail.js";

export default function ({ id, run }) {
  const trail = trailTo(id);
  const number = id.split("-").at(-1);

  async function move(by, control) {
    const inRun = by > 0 ? { where: `number>${number}` } : { where: `number<${number}`, sort: "-number" };
    const query = trail ? { ...trail.query, offset: trail.place + by } : inRun;
    const [next] = query.offset < 0 ? [] : (await get(`runs/${run}/episodes`, { ...query, limit: 1 })).episodes;
    if (!next) return void (control.disabled = true);
    if (trail) keepTrail({ ...trail, id: next.id, place: trail.place + by });
    go(pageLink("episode", { id: next.id, find: next.snippet?.match.slice(0, 200) }));
  }

  const step = (by, label, words, key) => {
    const title = `${words} episode of ${trail ? "the list" : "the run"} (${key})`;
    return button(".button", label, (event) => move(by, event.currentTarget), { title, "aria-label": title, "data-key": key });
  };
  return h("div.pair", {}, step(-1, "‹", "Previous", "k"), step(1, "›", "Next", "j"));
}
