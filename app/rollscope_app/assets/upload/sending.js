// Sends files in pieces, so that memory stays flat and a dropped connection costs one piece.

import { Refusal, post, request } from "../api.js";

const PIECE = 8 << 20;
const AT_ONCE = 4;
const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 15, 30];

/** Returns the import, once it has been started. */
export async function send(files, newImport, onProgress, signal) {
  const job = await post("imports", newImport);
  const queue = files.values();
  const failure = new AbortController();
  const stop = AbortSignal.any([signal, failure.signal]);
  let sent = 0;

  async function work() {
    for (const { path, file } of queue) {
      for (let offset = 0; offset < file.size || !offset; offset += PIECE) {
        const body = await file.slice(offset, offset + PIECE).arrayBuffer().catch(() => {
          throw new Refusal(`${path} changed or went away after it was chosen. Choose it again.`);
        });
        const options = { method: "PUT", body, signal: stop };
        await patiently(() => request(`imports/${job.id}/files`, { path, offset }, options));
        onProgress((sent += body.byteLength));
      }
    }
  }

  try {
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return await patiently(() => post(`imports/${job.id}/start`));
  } catch (error) {
    failure.abort();
    post(`imports/${job.id}/undo`).catch(() => {});
    throw error;
  }
}

async function patiently(call) {
  for (const seconds of RETRY_SECONDS) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    }
  }
  return call();
}
