// A memory agent's episode, one chunk at a time, so that its length costs nothing.

import { get } from "../api.js";
import { button, disclosure, facts, h, replace } from "../dom.js";
import { folded } from "../replay/text.js";
import { count, counted, figure, signedNumber } from "../words.js";
import { changes } from "./changes.js";
import { answerPattern, marked } from "./marking.js";
import { acceptedAnswers, boxed, stepsOf, trackOf } from "./steps.js";
import { fateWords, strip } from "./strip.js";

const GRADED_CHARACTERS = 300;

export function memoryView(episode, cursor, signal) {
  const steps = stepsOf(episode);
  const last = steps.chunks.length;
  const track = trackOf(episode, steps.chunks);
  const accepted = acceptedAnswers(episode);
  const pattern = answerPattern(accepted);
  const marker = h("i.here");
  const own = { id: episode.id, cursor, marker };
  const strips = h("div", {}, strip([track], own));
  const panes = h("div.memory-panes");
  const place = h("span.place");
  const slider = h("input.grow", { type: "range", min: 0, max: last, "aria-label": "Chunk", oninput: () => cursor.set(slider.valueAsNumber) });
  let shown = null;

  function update() {
    const turn = Math.min(cursor.turn, last);
    if (turn === shown) return;
    shown = slider.value = turn;
    place.textContent = turn === last ? "Answer" : `Chunk ${count(turn + 1)} of ${count(last)}`;
    marker.style.setProperty("--turn", turn);
    replace(panes, turn === last ? answerPanes(steps, pattern) : chunkPanes(steps.chunks, turn, pattern));
    revealAnswers(panes);
  }

  const source = track.in_section.indexOf(true) + 1;
  // Where the answer was lost, or else found or missed, is what the reader came for.
  cursor.turn ??= (track.lost_at ?? track.captured_at ?? (steps.isDecoded ? source || 1 : last + 1)) - 1;
  cursor.watch(update);
  update();
  signal?.addEventListener("shown", () => revealAnswers(panes));
  if (episode.group) {
    const draw = ({ tracks }) => tracks.length > 1 && replace(strips, strip(tracks, own));
    // The episode's own row is there already, and stays if the group cannot be had.
    get(`groups/${episode.group}/memory`).then(draw, () => {});
  }

  const move = (by) => () => cursor.set(Math.min(shown + by, last));
  const jump = (words, chunk) => chunk > 0 && button(".button", words, () => cursor.set(chunk - 1));
  return h(
    "div.memory",
    {},
    verdict(episode, steps, track, accepted),
    remarks(episode, steps, track),
    strips,
    h(
      "div.transport",
      {},
      button(".button", "←", move(-1), { "aria-label": "Previous chunk", title: "Left arrow" }),
      button(".button", "→", move(1), { "aria-label": "Next chunk", title: "Right arrow" }),
      slider,
      place,
      source !== track.captured_at && jump("First in a section", source),
      jump("Captured", track.captured_at),
      jump("Lost", track.lost_at),
      jump("Answer", last + 1),
    ),
    panes,
  );
}

function verdict(episode, { reply }, track, accepted) {
  const box = boxed(reply);
  const graded = episode.info.prediction;
  const isEarly = box && !graded && [...reply.slice(box.start)].length > GRADED_CHARACTERS;
  const early = h("span.badge.warning", { title: "MemAgent's grader searches only the last 300 characters." }, "too early to count");
  const perTurn = track.advantage_per_turn;
  const division = h("span.muted", { title: "As MemAgent's converter divides it." }, ` = ${figure(episode.advantage, { signed: true })} / ${counted(episode.turns, "turn")}`);
  const pairs = [
    ["Boxed answer", box ? [h("span.exact", {}, box.text), isEarly && [" ", early]] : h("span.badge.warning", {}, "none")],
    graded && graded !== box?.text && ["The grader read", h("span.exact", {}, graded)],
    ["Accepted", accepted.length ? accepted.map((answer) => h("span.badge", {}, answer)) : "–"],
    ["In memory", fateWords(track)],
    ["Advantage per turn", perTurn == null ? h("span.muted", {}, "not trained on") : [signedNumber(perTurn), division]],
  ];
  return h("div.memory-verdict", {}, facts(pairs.filter(Boolean)));
}

function remarks(episode, { isDecoded, unread }, track) {
  const notice = (...words) => h("div.notice", {}, words);
  const isNowhere = isDecoded && track.in_section.every((found) => found === false) && !unread?.hasAnswer;
  return [
    !isDecoded && notice("The sections and memories were saved as token ids, which no tokenizer has decoded.", remedy(episode)),
    episode.info.untraceable && notice(`The answer is not traced: ${episode.info.untraceable}.`),
    unread && notice(`The document goes on after the last chunk.${unread.hasAnswer ? " The answer is in the part that was never read." : ""}`),
    isNowhere && notice("No single section holds an accepted answer word for word."),
  ];
}

/** Only for a reader who may change the run. */
function remedy(episode) {
  const place = h("span");
  const words = [
    " Add the policy's tokenizer in ",
    h("a", { href: `settings?run=${episode.run_id}` }, "the run's settings"),
    ", or with ",
    h("code", {}, "rollscope tokenizer PATH_OR_MODEL --run NAME"),
    ".",
  ];
  const offer = ({ role }) => role !== "guest" && replace(place, role === "viewer" ? " An editor can add the policy's tokenizer." : words);
  get("me").then(offer, () => {});
  return place;
}

function chunkPanes(chunks, turn, pattern) {
  const chunk = chunks[turn];
  const unknown = h("p.muted", {}, "Saved as token ids only.");
  const before = turn ? chunks[turn - 1].memory : "";
  const { added, dropped } = before == null || chunk.memory == null ? { added: [], dropped: [] } : changes(before, chunk.memory);
  const had = turn ? chunks[turn - 1].inMemory : false;
  const event = { "false true": ["high", "+ answer captured"], "true false": ["low", "× answer lost"], "true true": ["high", "holds the answer"], "null true": ["high", "holds the answer"] }[`${had} ${chunk.inMemory}`];
  const isMissed = chunk.inSection && chunk.inMemory === false && !had;
  const reply = chunk.reply?.trim()
    ? disclosure("The reply, which differs from the memory passed on", () => folded(chunk.reply))
    : h("p.muted", {}, "The reply was empty.");
  return [
    pane(["Section read", chunk.inSection && badge("high", "holds the answer")], chunk.section == null ? unknown : marked(chunk.section, pattern)),
    h(
      "div.memory-side",
      {},
      pane(
        ["Memory after it", event && badge(...event), isMissed && badge("low", "answer missed"), h("span.grow"), added.length > 0 && h("ins.label", {}, "added"), chunk.tokens != null && h("span.label", {}, `${counted(chunk.tokens, "token")} written`)],
        chunk.memory == null ? unknown.cloneNode(true) : marked(chunk.memory, pattern, "ins", added),
        !chunk.isReplyPassedOn && reply,
      ),
      dropped.length > 0 && pane(["Dropped"], dropped.map(({ text, spans }) => marked(text, pattern, "del", spans))),
    ),
  ];
}

function answerPanes({ chunks, prompt, reply, unread }, pattern) {
  const { memory, inMemory } = chunks.at(-1);
  return [
    pane(
      ["Last memory", inMemory != null && (inMemory ? badge("high", "holds the answer") : badge("low", "lacks the answer"))],
      memory != null && marked(memory, pattern),
      disclosure("The whole prompt", () => folded(prompt)),
      unread && disclosure("The part of the document that was never read", () => folded(unread.text)),
    ),
    pane(["Final reply"], marked(reply, pattern)),
  ];
}

function badge(tone, words) {
  return h(`span.badge.${tone}`, {}, words);
}

function pane([title, ...labels], ...content) {
  return h("section.memory-pane", { "aria-label": title }, h("header", {}, h("h2", {}, title), labels), h("div.memory-text", { tabindex: 0 }, content));
}

/** A section is pages long, and the answer one line of it. */
function revealAnswers(panes) {
  for (const text of panes.querySelectorAll(".memory-text")) {
    const mark = text.querySelector("mark") ?? text.querySelector("ins");
    if (mark) text.scrollTop = mark.offsetTop - text.clientHeight / 2;
  }
}
