// Markdown, code and maths, which the server turns into trees of harmless elements.

import { get } from "../api.js";
import { h, mathml } from "../dom.js";
import transcript from "./transcript.js";

const BATCH = 20;

export default function rendered(episode, cursor, signal) {
  return transcript(episode, cursor, signal, renderer(episode));
}

/** Gives a function from a message's index to a node for each of its parts, or null. */
function renderer(episode) {
  const batches = new Map();
  return async (index) => {
    const offset = index - (index % BATCH);
    if (!batches.has(offset)) batches.set(offset, get(`episodes/${episode.id}/rendered`, { offset, limit: BATCH }));
    return (await batches.get(offset))[index - offset].map((tree) => tree && h("div.markdown", {}, build(tree, h)));
  };
}

function build(tree, make) {
  if (typeof tree === "string") return tree;
  const [tag, attributes, children] = tree;
  const maker = tag === "math" ? mathml : make;
  return maker(tag, attributes, children.map((child) => build(child, maker)));
}
