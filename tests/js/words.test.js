import assert from "node:assert/strict";
import { test } from "node:test";
import { bytes, count, counted, figure, logged, point } from "../../app/rollscope_app/assets/words.js";

test("a missing number is a dash, and zero is not missing", () => {
  assert.deepEqual([figure(null), figure(undefined), figure(0)], ["–", "–", "0"]);
});

test("a figure has three significant digits, without trailing zeros", () => {
  assert.deepEqual([figure(2 / 3), figure(123.456), figure(0.5)], ["0.667", "123", "0.5"]);
});

test("an exact tie rounds to the even digit, as in Python", () => {
  assert.deepEqual([figure(1.125), figure(1.375), figure(1234.5)], ["1.12", "1.38", "1,234"]);
});

test("large figures are whole, and extreme ones have an exponent", () => {
  assert.deepEqual([figure(999.96), figure(1234567.8)], ["1,000", "1,234,568"]);
  assert.deepEqual([figure(2.5e15), figure(0.00005), figure(0.0001)], ["2.5e+15", "5e-5", "0.0001"]);
});

test("a minus sign is typographic, and a plus sign is shown on request", () => {
  assert.deepEqual([-2, 0, 2].map((value) => figure(value, { signed: true })), ["−2", "0", "+2"]);
});

test("a mean just below 1 is not shown as 1", () => {
  assert.deepEqual([figure(0.9996), figure(0.99996)], ["0.9996", "0.99996"]);
});

test("a logged value looks neither whole nor equal to a neighbour when it is not", () => {
  assert.deepEqual([logged(0.9999999), logged(0.12341, [0.12344]), logged(0.12341)], ["0.9999999", "0.12341", "0.123"]);
});

test("counts have thousands separators and a noun that agrees", () => {
  assert.equal(count(1234567), "1,234,567");
  assert.deepEqual([0, 1, 2000].map((value) => counted(value, "turn")), ["0 turns", "1 turn", "2,000 turns"]);
});

test("sizes use decimal units and three digits", () => {
  assert.deepEqual([0, 999, 1000, 1_234_567, 5e15].map(bytes), ["0 B", "999 B", "1 kB", "1.23 MB", "5000 TB"]);
});

test("a point has no comma inside its coordinates", () => {
  assert.equal(point(1920, 0.25), "(1920, 0.25)");
});
