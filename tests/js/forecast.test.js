import assert from "node:assert/strict";
import { test } from "node:test";
import { changesInWords, defaultRun } from "../../app/rollscope_app/assets/upload/forecast.js";

const words = (updated, superseded, complete) => changesInWords({ updated, superseded, complete, held_by: [] });

test("changes are counted, as lower bounds if time ran out", () => {
  assert.equal(words(1, 2000, true), "This import updates 1 stored episode and supersedes 2,000 stored episodes.");
  assert.equal(words(0, 3, false), "This import supersedes at least 3 stored episodes.");
});

test("only a complete forecast of no change needs no confirmation", () => {
  assert.equal(words(0, 0, true), "");
  assert.match(words(0, 0, false), /may change stored episodes/);
});

test("the run that is named after the files is the default among those that hold them", () => {
  assert.deepEqual([["b", "a"], ["b", "c"], []].map((holders) => defaultRun(holders, "a")), ["a", "b", undefined]);
});
