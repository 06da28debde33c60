// Sets the threshold past which a column's mean raises an alert.

import { attempt, request } from "../api.js";
import { button, h, replace } from "../dom.js";
import { refresh } from "../navigation.js";

/** @param {{path: string, threshold: string | null}} data */
export default function ({ path, threshold }) {
  const status = h("div");
  const node = h("div");
  const title = "Above or below a mean, in a live run. Empty removes the alert.";
  const input = h("input", { placeholder: ">0.2", size: 6, title, "aria-label": "Threshold" });
  input.value = threshold ?? "";

  async function save() {
    await request(path, { threshold: input.value }, { method: "PUT" });
    refresh();
  }

  function open() {
    const form = h("form.actions", {}, input, h("button.plain", {}, "Save"));
    form.addEventListener("submit", (/** @type {Event} */ event) => {
      event.preventDefault();
      attempt(status, save);
    });
    replace(node, form, status);
    input.focus();
  }

  node.append(button(".plain", "Alert", open));
  return node;
}
