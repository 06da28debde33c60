import assert from "node:assert/strict";
import { test } from "node:test";
import { alignedRows, parting } from "../../app/rollscope_app/assets/side_by_side/alignment.js";

const says = (role, text) => ({ role, parts: [{ type: "text", text }] });
const episode = (...messages) => ({ messages, frame_streams: [] });
const outline = (rows) => rows.map(({ turn, isPolicy, isShared }) => [turn, isPolicy, isShared]);

test("episodes diverge at the first turn in which the policy's messages differ", () => {
  const start = [says("user", "2+2?"), says("assistant", "Let me see."), says("user", "Go on.")];
  const episodes = [episode(...start, says("assistant", "4")), episode(...start, says("assistant", "5"))];
  const rows = alignedRows(episodes);
  assert.deepEqual(outline(rows), [[0, false, true], [0, true, true], [1, false, true], [1, true, false]]);
  assert.equal(parting(rows, episodes), 1);
});

test("a message that only one episode has gets a row of its own, and is no divergence", () => {
  const shared = [says("user", "Hi"), says("assistant", "Hello")];
  const episodes = [episode(says("system", "Be brief."), ...shared), episode(...shared)];
  const rows = alignedRows(episodes);
  assert.deepEqual(
    rows.map(({ cells }) => cells.map((message) => message?.role)),
    [["system", undefined], ["user", "user"], ["assistant", "assistant"]],
  );
  assert.equal(parting(rows, episodes), null);
});

test("an episode that ends early diverges at the turn that it lacks", () => {
  const episodes = [episode(says("assistant", "a")), episode(says("assistant", "a"), says("assistant", "b"))];
  assert.equal(parting(alignedRows(episodes), episodes), 1);
});

test("tool calls that differ only in their ids are shared", () => {
  const call = (call_id) => episode({ role: "assistant", parts: [{ type: "tool_call", name: "ls", call_id }] });
  assert.deepEqual(outline(alignedRows([call("a"), call("b")])), [[0, true, true]]);
});

test("messages whose text was not saved are not taken to be the same", () => {
  const unsaved = episode({ role: "assistant", parts: [] });
  assert.deepEqual(outline(alignedRows([unsaved, unsaved])), [[0, true, false]]);
});
