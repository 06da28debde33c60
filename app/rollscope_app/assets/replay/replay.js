// Chooses the views of an episode by what it holds, never by where it came from.

import { disclosure, h } from "../dom.js";
import { transcript } from "./transcript.js";
import { actionsOf } from "./turns.js";

export async function replay(episode, cursor, signal) {
  const actions = episode.messages.flatMap(actionsOf);
  const aside = () => disclosure("Transcript", () => transcript(episode, cursor));
  if (episode.series.length || episode.frame_streams.some((stream) => stream.clip || stream.fps)) {
    const { control } = await import("../control/control.js");
    return h("div.replay.wide", {}, control(episode, cursor, signal), episode.messages.length > 0 && aside());
  }
  if (episode.frame_streams.length || actions.some((action) => action.x != null)) {
    const { player } = await import("./player.js");
    return h("div.replay.wide", {}, player(episode, cursor, signal), aside());
  }
  if (actions.some((action) => action.price != null)) {
    const { negotiation } = await import("./negotiation.js");
    return h("div.replay", {}, negotiation(episode, cursor, signal), aside());
  }
  return h("div.replay", {}, transcript(episode, cursor, signal));
}
