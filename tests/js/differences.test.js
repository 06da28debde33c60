import assert from "node:assert/strict";
import { test } from "node:test";
import { differences } from "../../app/rollscope_app/assets/side_by_side/differences.js";

test("equal texts have no differences", () => {
  assert.deepEqual(differences("a b", "a b"), [[], []]);
});

test("a replaced word is marked whole, at its offsets in each text", () => {
  assert.deepEqual(differences("the cat sat", "the cattle sat"), [[[4, 7]], [[4, 10]]]);
});

test("inserted words are marked in one text only", () => {
  assert.deepEqual(differences("one four", "one two three four"), [[], [[4, 13]]]);
  assert.deepEqual(differences("", "new"), [[], [[0, 3]]]);
});

test("a shared word of under four letters joins two changes, and a longer one does not", () => {
  assert.deepEqual(differences("red and blue", "tan and pink")[0], [[0, 12]]);
  assert.deepEqual(differences("red with blue", "tan with pink")[0], [[0, 3], [9, 13]]);
});

test("white space is compared only when the words are equal", () => {
  assert.deepEqual(differences("if x:\n  y", "if x:\n    y"), [[[5, 8]], [[5, 10]]]);
  assert.deepEqual(differences("a  b c", "a b d"), [[[5, 6]], [[4, 5]]]);
});

test("Chinese is compared character by character", () => {
  assert.deepEqual(differences("我喜欢猫", "我喜欢狗"), [[[3, 4]], [[3, 4]]]);
});

test("texts too long for one table still have only their changes marked", () => {
  // 3,000 words of five characters, each followed by a space: 17,999 characters in all.
  const words = Array.from({ length: 3000 }, (_, index) => `w${1000 + index}`);
  const changed = ["first", ...words.slice(1, -1), "final"];
  const ends = [[0, 5], [17_994, 17_999]];
  assert.deepEqual(differences(words.join(" "), changed.join(" ")), [ends, ends]);
});
