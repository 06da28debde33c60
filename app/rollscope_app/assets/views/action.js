// A button that sends one request to the API, and then draws the page again.

import { attempt, request } from "../api.js";
import { button, h } from "../dom.js";
import { refresh } from "../navigation.js";

/** @param {{label: string, method: string, path: string, body?: object, query?: object}} data */
export default function ({ label, method, path, body, query }) {
  const status = h("div");
  const headers = { "Content-Type": "application/json" };
  async function send() {
    await request(path, query ?? {}, { method, headers, body: body && JSON.stringify(body) });
    refresh();
  }
  return h("div", {}, button(".plain", label, () => attempt(status, send)), status);
}
