import assert from "node:assert/strict";
import { test } from "node:test";
import { changes } from "../../app/rollscope_app/assets/memory/changes.js";

const NOTHING = { added: [], dropped: [] };

test("reordered or renumbered notes are no change", () => {
  assert.deepEqual(changes("Ann ran. Bob hid.", "Bob hid. Ann ran."), NOTHING);
  assert.deepEqual(changes("1. Ann ran\n2. Bob hid", "1. Bob hid\n- Ann ran"), NOTHING);
});

test("unrelated sentences are added and dropped whole", () => {
  assert.deepEqual(changes("Ann ran. Bob hid.", "Ann ran. Cy swam."), {
    added: [[9, 17]],
    dropped: [{ text: "Bob hid.", spans: [[0, 8]] }],
  });
});

test("a reworded sentence has only its changed words marked", () => {
  // The sentences share 6 of their 8 distinct words, which is over the threshold of 0.7.
  assert.deepEqual(changes("Hi. The old mill was built in 1820.", "Hi. The old mill was built in 1902."), {
    added: [[30, 34]],
    dropped: [{ text: "The old mill was built in 1820.", spans: [[26, 30]] }],
  });
});

test("a sentence that only gains a word drops nothing", () => {
  assert.deepEqual(changes("The mill was built.", "The old mill was built."), { added: [[4, 7]], dropped: [] });
});

test("a decimal point does not end a sentence", () => {
  assert.deepEqual(changes("", "Pi is 3.14 or so.").added, [[0, 17]]);
});
