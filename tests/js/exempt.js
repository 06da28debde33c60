// The JavaScript and CSS files of release 0.1.0, which predate the checks. biome.json lists them.

import { readFileSync } from "node:fs";

/** @type {string[]} */
const patterns = JSON.parse(readFileSync(new URL("../../biome.json", import.meta.url), "utf8")).files.includes;

export const EXEMPT = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
