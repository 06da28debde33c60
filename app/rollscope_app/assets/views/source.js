// The record that an episode was read from, fetched when it is asked for.

import { address, attempt, request } from "../api.js";
import { button, h, replace } from "../dom.js";
import { indented } from "../replay/json.js";
import { folded } from "../replay/text.js";

export default function ({ id }, signal) {
  const path = `episodes/${id}/source`;
  const body = h("div.dialog-body");
  const dialog = h(
    "dialog.source",
    { "aria-label": "Source record", onclick: (event) => event.target === dialog && dialog.close() },
    h(
      "header.heading",
      {},
      h("h2.grow", {}, "Source record"),
      h("a.button", { href: address(path), target: "_blank" }, "Open raw"),
      button(".button", "Close", () => dialog.close()),
    ),
    body,
  );

  function open() {
    dialog.showModal();
    attempt(body, async () => {
      replace(body, "Loading…");
      const text = await (await request(path, {}, { signal })).text();
      replace(body, folded(indented(text), { lines: 600, characters: 100_000 }));
    });
  }
  return h("div", {}, button(".button", "Source record", open), dialog);
}
