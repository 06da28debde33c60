// An episode's main view is chosen by what it holds, never by where it came from.

import { POLICY, actionsOf } from "./turns.js";

export function kindOf(episode) {
  const { messages, frame_streams: streams } = episode;
  const actions = messages.flatMap(actionsOf);
  if (episode.series.length || streams.some((stream) => stream.clip || stream.fps)) return "control";
  if (streams.length || actions.some((action) => action.x != null)) return "player";
  if (actions.some((action) => action.price != null)) return "negotiation";
  const turns = messages.filter((message) => message.role === POLICY).length;
  if (turns > 1 && messages.some((message) => message.role === "context")) return "memory";
  return "text";
}

/** Each takes (episode, cursor, signal). They load when they are first needed. */
export const VIEWS = {
  control: async (...given) => (await import("../control/control.js")).control(...given),
  player: async (...given) => (await import("./player.js")).player(...given),
  negotiation: async (...given) => (await import("./negotiation.js")).negotiation(...given),
  memory: async (...given) => (await import("../memory/memory.js")).memoryView(...given),
  tokens: async (...given) => (await import("../tokens/tokens.js")).tokenView(...given),
  text: async (...given) => (await import("./transcript.js")).transcript(...given),
  rendered: async (episode, ...given) => {
    const [{ transcript }, { renderer }] = await Promise.all([import("./transcript.js"), import("./rendered.js")]);
    return transcript(episode, ...given, renderer(episode));
  },
};
