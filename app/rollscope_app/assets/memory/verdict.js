// What a memory agent answered, and what became of the accepted answer.

import { facts, h } from "../dom.js";
import { tokenizerAdvice } from "../tokens/advice.js";
import { counted, figure, signedNumber } from "../words.js";
import { boxed } from "./steps.js";
import { fateWords } from "./strip.js";

const GRADED_CHARACTERS = 300;

export function verdict(episode, { reply }, track, accepted) {
  const box = boxed(reply);
  const graded = episode.info.prediction;
  const isEarly = box && !graded && [...reply.slice(box.start)].length > GRADED_CHARACTERS;
  const early = h("span.badge.warning", { title: "MemAgent's grader searches only the last 300 characters." }, "too early for the grader");
  const perTurn = track.advantage_per_turn;
  const division = h("span.muted", { title: "MemAgent's converter divides an episode's advantage by its number of turns." }, ` = ${figure(episode.advantage, { signed: true })} / ${counted(episode.turns, "turn")}`);
  const pairs = [
    ["Boxed answer", box ? [h("span.exact", {}, box.text), isEarly && [" ", early]] : h("span.badge.warning", {}, "none")],
    graded && graded !== box?.text && ["Graded answer", h("span.exact", {}, graded)],
    ["Accepted answers", accepted.length ? accepted.map((answer) => h("span.badge", {}, answer)) : "–"],
    ["In memory", fateWords(track)],
    ["Advantage per turn", perTurn == null ? h("span.muted", {}, "not trained on") : [signedNumber(perTurn, figure(perTurn, { signed: true })), division]],
  ];
  return h("div.memory-verdict", {}, facts(pairs.filter(Boolean)));
}

export function remarks(episode, { isDecoded, unread }, track) {
  const notice = (...words) => h("div.notice", {}, words);
  const isNowhere = isDecoded && track.in_section.every((found) => found === false) && !unread?.hasAnswer;
  return [
    !isDecoded && tokenizerAdvice(episode, "The chunks and memories were saved as token ids, which no tokenizer has decoded."),
    episode.info.untraceable && notice(`The answer is not traced: ${episode.info.untraceable}.`),
    unread && notice(`The document goes on after the last chunk.${unread.hasAnswer ? " The answer is in the part that was never read." : ""}`),
    isNowhere && notice("No single chunk contains an accepted answer word for word."),
  ];
}
