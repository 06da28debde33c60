// An episode's messages, seen as turns.

export const POLICY = "assistant";

export function actionsOf(message) {
  return message?.parts.filter((part) => part.type === "action") ?? [];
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
