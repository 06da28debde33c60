import assert from "node:assert/strict";
import { test } from "node:test";
import { answerPattern } from "../../app/rollscope_app/assets/memory/marking.js";
import { literal } from "../../app/rollscope_app/assets/replay/ranges.js";

const found = (answers, text) => text.match(answerPattern(answers)) ?? [];

test("a literal pattern matches special characters as themselves", () => {
  const text = String.raw`^(a|b)*.[c]{2}+?$/\d`;
  assert.match(text, new RegExp(`^${literal(text)}$`, "u"));
  assert.doesNotMatch("axb", new RegExp(literal("a.b")));
});

test("a literal pattern accepts any white space between words, but not none", () => {
  assert.match("a\n\t b", new RegExp(literal("a b")));
  assert.doesNotMatch("ab", new RegExp(literal("a b")));
});

test("an answer is found in any case, but not inside a word or a number", () => {
  assert.deepEqual(found(["art"], "Art, party, arts, ART."), ["Art", "ART"]);
  assert.deepEqual(found(["14"], "3.14, 14.5, 140, 14,000 and 14."), ["14"]);
});

test("an answer is found inside text that is written without spaces", () => {
  assert.deepEqual(found(["北京"], "他在北京工作"), ["北京"]);
});

test("the longest answer wins, and either apostrophe matches", () => {
  assert.deepEqual(found(["New York", "New York City"], "in New York City"), ["New York City"]);
  assert.deepEqual(found(["O'Neil"], "Ms O’Neil"), ["O’Neil"]);
});

test("blank answers give no pattern", () => {
  assert.equal(answerPattern(["", " . "]), null);
});
