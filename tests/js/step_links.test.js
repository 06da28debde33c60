import assert from "node:assert/strict";
import { test } from "node:test";

import { draggedSteps, withHidden, withSteps } from "../../app/rollscope_app/assets/step_links.js";

/** @param {string} href */
const conditions = (href) => new URLSearchParams(href.split("?")[1]).getAll("where");

test("a range replaces a single step, and keeps the other conditions", () => {
  const href = withSteps("groups?run=r&where=train_step%3D3&where=task%3Da%3Fb&page=2", 3, 7);
  assert.deepEqual(conditions(href), ["task=a?b", "train_step>=3", "train_step<=7"]);
  assert.ok(href.startsWith("groups?run=r&where="));
  assert.deepEqual(conditions(withSteps("?run=r", 4, 4)), ["train_step=4"]);
});

test("a range never widens the one that the link has", () => {
  const href = withSteps("?run=r", 10, 20);
  assert.deepEqual(conditions(withSteps(href, 15, null)), ["train_step>=15", "train_step<=20"]);
  assert.deepEqual(conditions(withSteps(href, 5, 12)), ["train_step>=10", "train_step<=12"]);
});

test("a drag takes whole steps, and is open where it passes the data", () => {
  const steps = [1, 2, 3, 4, 5];
  assert.deepEqual(draggedSteps([4.2, 1.5], steps), [2, 4]);
  assert.deepEqual(draggedSteps([2.5, 5.3], steps), [3, null]);
  assert.equal(draggedSteps([2.1, 2.9], steps), null);
  assert.equal(draggedSteps([0, 6], steps), null);
});

test("each chart keeps its own hidden series", () => {
  const query = withHidden("?run=r&hide=reward:Eval&hide=length:Eval", "reward", ["Train", "Train"]);
  assert.deepEqual(new URLSearchParams(query).getAll("hide"), ["length:Eval", "reward:Train"]);
});
