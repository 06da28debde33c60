// The lint and type checks themselves, run on a copy of the project's JavaScript.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { EXEMPT } from "./exempt.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const ASSETS = "app/rollscope_app/assets";
// SHA-256 of the sorted paths of release 0.1.0's .js and .css files, one on each line.
const RELEASED = "87e5b1c077e6d91451e6a778240bd6f8a714512855ece393d8188bfd1f78b8f7";

/** Returns the exit status and output of each check, for a copy with these new asset files. */
function checkWith(context, files) {
  const copy = mkdtempSync(join(tmpdir(), "rollscope-js-"));
  context.after(() => rmSync(copy, { recursive: true }));
  for (const path of [ASSETS, "tests/js", ".gitignore", "biome.json", "package.json", "tsconfig.json"]) {
    cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  }
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(copy, ASSETS, name), text);
  const [lint, types] = ["lint", "types"].map((script) => {
    const { status, stdout, stderr } = spawnSync("npm", ["run", "--silent", script], { cwd: copy, encoding: "utf8" });
    return { status, output: stdout + stderr };
  });
  return { lint, types };
}

test("the exempt list is closed: it names the files of release 0.1.0 and no others", () => {
  const lines = EXEMPT.toSorted().map((path) => `${path}\n`);
  assert.equal(createHash("sha256").update(lines.join("")).digest("hex"), RELEASED);
});

test("a bad new file fails both checks, and the exempt module that it imports is not reported", (context) => {
  const { lint, types } = checkWith(context, {
    "bad.js": 'import { figure } from "./words.js";\ndebugger;\nexport const size = figure(1).lenght + process.pid;\n',
    "bad.css": "a { colr: red; }\n",
  });
  assert.equal(lint.status, 1);
  assert.match(lint.output, /bad\.js.*noDebugger/);
  assert.match(lint.output, /bad\.css.*noUnknownProperty/);
  assert.equal(types.status, 1);
  assert.match(types.output, /bad\.js\(3,\d+\).*'lenght'/);
  assert.match(types.output, /bad\.js\(3,\d+\).*'process'/);
  assert.doesNotMatch(types.output, /(words|dom)\.js\(/);
});

test("a good new file that imports an exempt module passes both checks", (context) => {
  const { lint, types } = checkWith(context, {
    "good.js": 'import { figure } from "./words.js";\nexport const size = figure(1).length;\n',
  });
  assert.equal(lint.status, 0, lint.output);
  assert.equal(types.status, 0, types.output);
});
