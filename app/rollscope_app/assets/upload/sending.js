// Sends files in pieces, so that memory stays flat and a dropped connection costs one piece.

import { Refusal, post, request } from "../api.js";

const PIECE = 8 << 20;
const AT_ONCE = 4;
const RETRY_SECONDS = [0.5, 1, 2, 4, 8, 15, 30];

/** Returns the import, whose files then wait on the server to be previewed or started. */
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
          throw new Refusal(`${path} was changed or removed after it was chosen. Choose it again.`);
        });
        const options = { method: "PUT", body, signal: stop };
        await patiently(() => request(`imports/${job.id}/files`, { path, offset }, options));
        onProgress((sent += body.byteLength));
      }
    }
  }

  try {
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return job;
  } catch (error) {
    failure.abort();
    discard(job);
    throw error;
  }
}

export function start(job, newImport) {
  return patiently(() => post(`imports/${job.id}/start`, newImport));
}

export function preview(job, { run, replace, reset_options, options }, onlyIfUnclear = false) {
  const query = new URLSearchParams({ seconds: 0.5, only_if_unclear: onlyIfUnclear, run, replace, reset_options });
  return patiently(() => post(`imports/${job.id}/preview?${query}`, options));
}

/** It outlives the page. If it fails, the server drops the files after a day. */
export function discard(job) {
  request(`imports/${job.id}`, {}, { method: "DELETE", keepalive: true }).catch(() => {});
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
