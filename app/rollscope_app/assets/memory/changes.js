// What an update added to a memory and dropped from it. Notes get reordered, so order plays no part.

import { differences } from "../side_by_side/differences.js";

const SENTENCE = /\S.*?(?:[.!?](?=\s)(?<!^\s*\d+\.)|[。！？]|$)/gm;
const REWORDED = 0.7;
const MOST_PAIRS = 40_000;

/** `added` are offsets in `after`. Each of `dropped` is a sentence of `before`, with the offsets that are gone. */
export function changes(before, after) {
  const [old, now] = [before, after].map((text) => [...text.matchAll(SENTENCE)].map(sentence));
  const gone = without(old, now);
  const fresh = without(now, old);
  const canPair = gone.length * fresh.length <= MOST_PAIRS;
  const added = fresh.flatMap((one) => {
    const twin = canPair && gone.find((other) => !other.spans && likeness(one, other) >= REWORDED);
    if (!twin) return [[one.at, one.at + one.text.length]];
    const [lost, gained] = differences(twin.text, one.text);
    twin.spans = lost;
    return gained.map(([from, to]) => [one.at + from, one.at + to]);
  });
  const dropped = gone.map(({ text, spans }) => ({ text, spans: spans ?? [[0, text.length]] }));
  return { added, dropped: dropped.filter(({ spans }) => spans.length) };
}

function sentence(match) {
  const text = match[0].trimEnd();
  const key = text.replace(/^(?:[-*•]|\d+[.)])\s+/, "");
  return { text, key, at: match.index, words: new Set(key.toLowerCase().match(/[\p{L}\p{N}]+/gu)) };
}

function without(sentences, others) {
  const known = new Set(others.map((one) => one.key));
  return sentences.filter((one) => !known.has(one.key));
}

function likeness(one, other) {
  const shared = [...one.words].filter((word) => other.words.has(word)).length;
  return shared / (one.words.size + other.words.size - shared);
}
