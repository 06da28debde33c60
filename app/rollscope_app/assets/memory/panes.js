// One chunk's section and memory, or the last memory and the answer.

import { disclosure, h } from "../dom.js";
import { folded } from "../replay/text.js";
import { counted } from "../words.js";
import { changes } from "./changes.js";
import { marked } from "./marking.js";

export function chunkPanes(chunks, turn, pattern) {
  const chunk = chunks[turn];
  const unknown = h("p.muted", {}, "Saved as token ids only.");
  const before = turn ? chunks[turn - 1].memory : "";
  const { added, dropped } = before == null || chunk.memory == null ? { added: [], dropped: [] } : changes(before, chunk.memory);
  const had = turn ? chunks[turn - 1].inMemory : false;
  const labels = [
    answerBadge(had, chunk),
    h("span.grow"),
    added.length > 0 && h("ins.label", {}, "added"),
    chunk.tokens != null && h("span.label", {}, `${counted(chunk.tokens, "token")} written`),
  ];
  const reply = chunk.reply?.trim()
    ? disclosure("The reply, which differs from the memory passed on", () => folded(chunk.reply))
    : h("p.muted", {}, "The reply was empty.");
  return [
    pane(["Document chunk", chunk.inSection && badge("high", "contains the answer")], chunk.section == null ? unknown : marked(chunk.section, pattern)),
    h(
      "div.memory-side",
      {},
      pane(
        ["Updated memory", labels],
        chunk.memory == null ? unknown.cloneNode(true) : marked(chunk.memory, pattern, "ins", added),
        !chunk.isReplyPassedOn && reply,
      ),
      dropped.length > 0 && pane(["Dropped from memory"], dropped.map(({ text, spans }) => marked(text, pattern, "del", spans))),
    ),
  ];
}

export function answerPanes({ chunks, prompt, reply, unread }, pattern) {
  const { memory, inMemory } = chunks.at(-1);
  return [
    pane(
      ["Final memory", inMemory != null && (inMemory ? badge("high", "contains the answer") : badge("low", "lacks the answer"))],
      memory != null && marked(memory, pattern),
      disclosure("Full prompt", () => folded(prompt)),
      unread && disclosure("The part of the document that was never read", () => folded(unread.text)),
    ),
    pane(["Final reply"], marked(reply, pattern)),
  ];
}

/** Each flag is null where it is not known. */
function answerBadge(had, { inMemory, inSection }) {
  if (inMemory) return badge("high", had === false ? "+ answer captured" : "contains the answer");
  if (inMemory == null) return null;
  return had ? badge("low", "× answer lost") : inSection && badge("low", "answer missed");
}

function badge(tone, words) {
  return h(`span.badge.${tone}`, {}, words);
}

function pane([title, ...labels], ...content) {
  return h("section.memory-pane", { "aria-label": title }, h("header", {}, h("h2", {}, title), labels), h("div.memory-text", { tabindex: 0 }, content));
}

/** A section is pages long, and the answer one line of it. */
export function revealAnswers(panes) {
  for (const text of panes.querySelectorAll(".memory-text")) {
    const mark = text.querySelector("mark") ?? text.querySelector("ins");
    if (mark) text.scrollTop = mark.offsetTop - text.clientHeight / 2;
  }
}
