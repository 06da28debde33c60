// Exact text, with its changes and the accepted answers marked.

import { h } from "../dom.js";
import { literal } from "../replay/ranges.js";

// The edges of analysis/facts.py: not within a word or a number, unless the script has no spaces.
const LETTER = "(?![\\u0e00-\\u0eff\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af])[\\p{L}\\p{N}]";
const EDGE = `(?!(?<=${LETTER})${LETTER}|(?<=\\d)[.,]\\d|(?<=\\d[.,])\\d)`;

export function answerPattern(answers) {
  const forms = answers
    .map((answer) => answer.replace(/^[\s.]+|[\s.]+$/g, ""))
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((form) => literal(form).replace(/['’]/g, "['’]"));
  return forms.length ? new RegExp(`${EDGE}(?:${forms.join("|")})${EDGE}`, "giu") : null;
}

/** `spans` are [from, to] offsets, to be wrapped in `tag`. */
export function marked(text, pattern, tag = null, spans = []) {
  const answers = pattern ? [...text.matchAll(pattern)].map((one) => [one.index, one.index + one[0].length]) : [];
  const cuts = [...new Set([0, text.length, ...answers.flat(), ...spans.flat()])].sort((a, b) => a - b);
  const covers = (list, at) => list.some(([from, to]) => from <= at && at < to);
  const pieces = cuts.slice(1).map((to, place) => {
    const from = cuts[place];
    const piece = covers(answers, from) ? h("mark", {}, text.slice(from, to)) : text.slice(from, to);
    return covers(spans, from) ? h(tag, {}, piece) : piece;
  });
  return h("div.exact", {}, pieces);
}
