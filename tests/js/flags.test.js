import assert from "node:assert/strict";
import { test } from "node:test";
import { inPageWords } from "../../app/rollscope_app/assets/upload/flags.js";

const REMEMBERED =
  "The run remembers these options from earlier imports: --group-size 4 --map reward=my pts --map group=. --reset-options reads the files without them.";

test("remembered options are listed in words", () => {
  assert.equal(inPageWords(REMEMBERED), "Remembered from the run's earlier imports: episodes per group 4, reward from “my pts”, no group.");
});

test("a flag becomes the form's option", () => {
  assert.equal(inPageWords("Give it with --obs-size."), "Give it with the option “Observation size”.");
  assert.equal(inPageWords("It is `f1`. --reward-key names another."), "It is `f1`. The option “Reward key” names another.");
  assert.equal(inPageWords("no reward field. Name it with --map reward=pts."), "no reward field. Choose it under Fields.");
  assert.equal(inPageWords("choose Replace, or import them with --replace."), "choose Replace.");
});

test("a file name that looks like a flag stays as it is", () => {
  const text = "Copies: run--replace/1.jsonl, --split.jsonl, --envs-8/2.jsonl.";
  assert.equal(inPageWords(text), text);
});
