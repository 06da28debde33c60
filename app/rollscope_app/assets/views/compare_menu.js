// The Compare button: with a sibling, or with any episode of any run.

import { button, field, h, menu } from "../dom.js";
import { go } from "../navigation.js";

const KEY = "rollscope.picked";
const ID = /\b[0-9a-z]+-\d+(?=$|[?&#])/;

/** `ids` are compared already. `choices` are [words, ids]. */
export default function ({ ids, choices, label }, signal) {
  const href = (all) => `compare?${new URLSearchParams(all.map((id) => ["id", id]))}`;
  const picked = localStorage.getItem(KEY);
  const offered = picked && !ids.includes(picked) ? [...choices, ["With the one picked earlier", [...ids, picked]]] : choices;
  const other = h("input", { required: true, placeholder: "Paste it, then Enter", oninput: () => other.setCustomValidity("") });
  const pick = ({ currentTarget }) => {
    localStorage.setItem(KEY, ids[0]);
    currentTarget.textContent = "Picked. Now open another episode";
  };

  function add(event) {
    event.preventDefault();
    const [id] = ID.exec(other.value.trim()) ?? [];
    if (id) return go(href([...ids, id]));
    other.setCustomValidity("That is neither an episode's link nor its id.");
    other.reportValidity();
  }

  const panel = h(
    "form.menu-panel",
    { onsubmit: add },
    offered.map(([words, all]) => h("a.button", { href: href(all) }, words)),
    ids.length === 1 && button(".button", "Pick this one for later", pick),
    field("Another episode's link or id", other),
  );
  return menu(label, panel, signal);
}
