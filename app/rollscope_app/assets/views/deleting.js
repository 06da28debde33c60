// A button that deletes what its row of a table stands for.

import { attempt, remove } from "../api.js";
import { confirming, h } from "../dom.js";

export default function ({ path }) {
  const status = h("div");
  const erase = () => attempt(status, () => remove(path).then(() => status.closest("tr").remove()));
  return h("div", {}, confirming(".plain", "Delete", erase), status);
}
