// An episode's messages, seen as turns.

export const POLICY = "assistant";

export function actionsOf(message) {
  return message?.parts.filter((part) => part.type === "action") ?? [];
}

/** A video may hold more frames than its source has actions. */
export function lastTurn({ turns, frame_streams }) {
  return Math.max(turns, ...frame_streams.map((stream) => streamLength(stream) - 1));
}

function streamLength(stream) {
  return stream.clip?.frames ?? stream.images?.length ?? 0;
}

/** Item N has action N, and what came before it. The last has only the final state. */
export function turnsOf(episode) {
  const turns = [{ before: [] }];
  for (const message of episode.messages) {
    if (message.role === POLICY) {
      turns.at(-1).message = message;
      turns.push({ before: [] });
    } else {
      turns.at(-1).before.push(message);
    }
  }
  return turns;
}

/** Item N is the screen before action N, or null where it was not recorded. */
export function screensOf(episode) {
  return episode.frame_streams[0]?.images ?? [];
}

export function firstRecorded(episode) {
  return Math.max(screensOf(episode).findIndex(Boolean), 0);
}

export function frameRate(stream) {
  return stream.fps ?? stream.clip?.video.fps ?? 2;
}
