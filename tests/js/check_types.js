// Runs tsc and reports every error that is not in an exempt file. `npm run types` runs this.
// tsc cannot exclude a file that another file imports, so its output is filtered instead.

import { spawnSync } from "node:child_process";
import { EXEMPT } from "./exempt.js";

// Browser code has a project of its own, so that Node's globals are errors there.
for (const project of ["tsconfig.json", "tests/js/tsconfig.json"]) {
  const tsc = spawnSync("tsc", ["--project", project, "--pretty", "false"], { encoding: "utf8", maxBuffer: Infinity });
  if (tsc.error) throw tsc.error;
  // An error starts with "path(line,column): ", and its further lines are indented.
  const errors = tsc.stdout.split(/\n(?=\S)/).filter((error) => error.trim());
  const reported = errors.filter((error) => !EXEMPT.some((path) => error.startsWith(`${path}(`)));
  const crashed = tsc.status !== 0 && (errors.length === 0 || tsc.signal || tsc.stderr);
  if (reported.length || crashed) {
    console.error([...reported, tsc.stderr].join("\n").trim() || `tsc failed on ${project}.`);
    process.exitCode = 1;
  }
}
