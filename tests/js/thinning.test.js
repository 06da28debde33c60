import assert from "node:assert/strict";
import { test } from "node:test";
import { range, thinned } from "../../app/rollscope_app/assets/control/thinning.js";

test("every row in the window is kept when there are enough buckets", () => {
  assert.deepEqual(thinned([9, 8, 7, 6, 5], 1, 4, 10), [1, 2, 3]);
});

test("each bucket keeps its first, lowest, highest and last rows, in order", () => {
  const values = [1, 1, 9, 1, -9, 1, 2, 2, 2, 7, 2, 2];
  assert.deepEqual(thinned(values, 0, 12, 2), [0, 2, 4, 5, 6, 9, 11]);
});

test("a gap is kept, and does not hide its bucket's extremes", () => {
  assert.deepEqual(thinned([NaN, 2, 5, 2, NaN, 0, 2, 2], 0, 8, 1), [0, 2, 4, 5, 7]);
});

test("a range covers all lists and ignores NaN", () => {
  assert.deepEqual(range([[3, NaN], [-1, 2]]), [-1, 3]);
});

test("a range is never empty", () => {
  assert.deepEqual(range([[-4, -4]]), [-8, 0]);
  assert.deepEqual(range([[0]]), [-1, 1]);
  assert.deepEqual(range([[NaN], []]), [0, 1]);
});
