// Keeps a finding as a column, and then links to it.

import { attempt, request } from "../api.js";
import { button, h, replace } from "../dom.js";

/** @param {{path: string, split: string, name: string, href: string}} data */
export default function ({ path, split, name, href }) {
  const status = h("div");
  const node = h("div");
  async function keep() {
    await request(path, { split }, { method: "POST" });
    replace(node, h("a", { href, title: name }, "Kept in Columns"));
  }
  node.append(
    button(".plain", "Keep as a column", () => attempt(status, keep)),
    status,
  );
  return node;
}
