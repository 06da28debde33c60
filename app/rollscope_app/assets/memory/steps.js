// A memory agent's messages, seen as one step for each chunk and a last one for the answer.

import { turnsOf } from "../replay/turns.js";

const textOf = (message) => message.parts.map((part) => part.text ?? "").join("");
const flag = (message) => (message?.metrics?.has_answer == null ? null : message.metrics.has_answer === 1);

/** A section or a memory is null where the record holds only its token ids. */
export function stepsOf(episode) {
  const turns = turnsOf(episode).slice(0, -1);
  const isDecoded = episode.metrics.decoded_chunks != null;
  const last = turns.at(-1);
  const chunks = turns.slice(0, -1).map(({ before, message }, turn) => {
    const section = isDecoded ? before.at(-1) : null;
    const reply = message.parts.length ? textOf(message) : null;
    const passedOn = turns[turn + 1].before.find((one) => one.role === "memory");
    return {
      section: section && textOf(section),
      reply,
      memory: passedOn ? textOf(passedOn) : reply,
      isReplyPassedOn: !passedOn,
      tokens: message.metrics?.tokens,
      inSection: flag(section),
      inMemory: flag(message),
    };
  });
  const prompt = last.before.length ? textOf(last.before.at(-1)) : "";
  chunks.at(-1).memory ??= /<\/problem>[^]*?<memory>\n?([^]*?)\n?<\/memory>(?![^]*<\/memory>)/.exec(prompt)?.[1] ?? null;
  const unread = last.before.find((one) => one.role === "context");
  return {
    isDecoded,
    chunks,
    prompt,
    reply: textOf(last.message),
    unread: unread && { text: textOf(unread), hasAnswer: flag(unread) },
  };
}

export function acceptedAnswers(episode) {
  try {
    const listed = JSON.parse(episode.info.accepted_answers);
    if (Array.isArray(listed)) return listed.map(String);
  } catch {
    // Another source may give one answer as plain text.
  }
  return [episode.info.accepted_answers ?? episode.reference].filter(Boolean);
}

/** The last \boxed{...} whose braces close, and where it starts. */
export function boxed(reply) {
  const start = reply.lastIndexOf("\\boxed{");
  const from = start + "\\boxed{".length;
  for (let [at, depth] = [from, 1]; start >= 0 && at < reply.length; at++) {
    depth += { "{": 1, "}": -1 }[reply[at]] ?? 0;
    if (!depth) return { text: reply.slice(from, at), start };
  }
  return null;
}

/** The same shape as a track of the group's strip. */
export function trackOf(episode, chunks) {
  const { metrics } = episode;
  const isTrained = episode.advantage != null && episode.outcome !== "error" && !episode.info.removed;
  return {
    id: episode.id,
    reward: episode.reward,
    outcome: episode.outcome,
    advantage_per_turn: isTrained ? episode.advantage / episode.turns : null,
    fate: ["never_captured", "lost", "kept_wrong", "kept_right", "untraceable"].find((fate) => metrics[`fact_${fate}`]),
    captured_at: metrics.fact_captured_at_chunk,
    lost_at: metrics.fact_lost_at_chunk,
    in_section: chunks.map((chunk) => chunk.inSection),
    in_memory: chunks.map((chunk) => chunk.inMemory),
  };
}
