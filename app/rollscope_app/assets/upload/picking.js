// What was dropped or chosen, as a list of { path, file }. The rules are those of rollscope.listing.

const CLUTTER = /(^|\/)(\.git|\.venv|\.ipynb_checkpoints|\.DS_Store|__MACOSX|__pycache__|\._[^/]*)(\/|$)/;
const WEIGHTS =
  /^(.*\.(safetensors|distcp|gguf)|pytorch_model.*\.bin|.*_(model|optim)_states\.pt|(model|optim|extra_state)_world_size_\d+_rank_\d+\.pt)$/;

export function isCheckpoint({ path, file }) {
  return path.includes("/") && WEIGHTS.test(file.name);
}

export function chosen(files) {
  const all = [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  return all.filter(({ path }) => !CLUTTER.test(path));
}

export async function dropped(transfer) {
  // The items are gone after the first await.
  const entries = [...transfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flatMap((files, item) => files.map((one) => ({ ...one, item }))) : chosen(transfer.files);
}

async function walk(entry) {
  const path = entry.fullPath.slice(1);
  if (CLUTTER.test(path)) return [];
  if (entry.isFile) return [{ path, file: await new Promise((ok, fail) => entry.file(ok, fail)) }];
  const reader = entry.createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (let batch; (batch = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length; ) {
    found.push(await Promise.all(batch.map(walk)));
  }
  return found.flat(2);
}

/** The names of what the user picked, not of everything within. */
export function roots(files) {
  return [...new Set(files.map(({ path }) => path.split("/")[0]))];
}

/** A name for the run that no other has, so that two trainers' `1.jsonl` never mix unasked. */
export function runName(files, taken) {
  const [first] = roots(files);
  const isFolder = files[0].path.includes("/");
  const stem = isFolder ? first : first.replace(/(?<=.)(\.tar|\.jsonl?)?\.[A-Za-z]\w*$/, "");
  const base = /^[\d_.-]*$/.test(stem) ? "rollouts" : stem;
  let name = base;
  for (let number = 2; taken.includes(name); number++) name = `${base} ${number}`;
  return name;
}
